//! How much more memory this process and its children may use.

use std::fs;
use std::path::Path;

/// Where each version of control groups is mounted, the controller that it names, and the file with the limit.
const HIERARCHIES: [(&str, &str, &str); 2] =
    [("/sys/fs/cgroup", "", "memory.max"), ("/sys/fs/cgroup/memory", "memory", "memory.limit_in_bytes")];

/// In bytes: what the machine has available, or the limit of a container or a service if that is lower.
pub fn free_memory() -> Option<u64> {
    by_files(|path| fs::read_to_string(path).ok())
}

fn by_files(read: impl Fn(&Path) -> Option<String>) -> Option<u64> {
    let machine = read(Path::new("/proc/meminfo"))?;
    let available = machine.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let available = available.split_whitespace().next()?.parse::<u64>().ok()? << 10;
    let groups = read(Path::new("/proc/self/cgroup")).unwrap_or_default();
    let limits = HIERARCHIES.into_iter().flat_map(|(mount, controller, file)| {
        let group = groups.lines().find_map(|line| line.split_once(&format!(":{controller}:/")));
        let ancestors = Path::new(group.map_or("", |(_, path)| path)).ancestors();
        ancestors.map(move |group| Path::new(mount).join(group).join(file))
    });
    limits.filter_map(|file| read(&file)?.trim().parse().ok()).chain([available]).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_holds() {
        let free = |group: &str| {
            let files = [
                ("/proc/meminfo", "MemTotal: 16 kB\nMemAvailable:   8 kB\n"),
                ("/proc/self/cgroup", group),
                ("/sys/fs/cgroup/a/b/memory.max", "max\n"),
                ("/sys/fs/cgroup/a/memory.max", "5000\n"),
                ("/sys/fs/cgroup/memory/old/memory.limit_in_bytes", "3000\n"),
            ];
            by_files(|path| files.iter().find(|it| Path::new(it.0) == path).map(|it| it.1.to_owned()))
        };
        assert_eq!(["0::/\n", "0::/a/b\n", "4:memory:/old\n0::/\n"].map(free), [8192, 5000, 3000].map(Some));
    }
}
