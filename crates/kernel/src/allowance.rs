//! How much of the machine a process may use, given the limits of a container or a service.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Pid;

/// Where version 2 of control groups is mounted. Version 1 has a directory in it for each controller.
const MOUNT: &str = "/sys/fs/cgroup";

/// In bytes, for this process and its children: what the machine has available, or a limit if that is lower.
pub fn free_memory() -> Option<u64> {
    memory_by_files(|path| fs::read_to_string(path).ok())
}

/// The process's quota of CPU time, rounded up to whole cores. `None` if it has none.
pub fn core_quota(pid: Pid) -> Option<u32> {
    cores_by_files(pid, |path| fs::read_to_string(path).ok())
}

fn memory_by_files(read: impl Fn(&Path) -> Option<String>) -> Option<u64> {
    let machine = read(Path::new("/proc/meminfo"))?;
    let available = machine.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let available = available.split_whitespace().next()?.parse::<u64>().ok()? << 10;
    let membership = read(Path::new("/proc/self/cgroup")).unwrap_or_default();
    let new = groups(&membership, "").map(|group| group.join("memory.max"));
    let old = groups(&membership, "memory").map(|group| group.join("memory.limit_in_bytes"));
    new.chain(old).filter_map(|file| read(&file)?.trim().parse().ok()).chain([available]).min()
}

fn cores_by_files(pid: Pid, read: impl Fn(&Path) -> Option<String>) -> Option<u32> {
    let membership = read(Path::new(&format!("/proc/{pid}/cgroup")))?;
    // Where there is no quota, it reads "max" or "-1".
    let cores = |quota: &str, period: &str| {
        let [quota, period] = [quota, period].map(|text| text.trim().parse::<u64>().ok());
        u32::try_from(quota?.div_ceil(period.filter(|&period| period > 0)?)).ok()
    };
    let new = groups(&membership, "").filter_map(|group| {
        read(&group.join("cpu.max"))?.split_once(' ').and_then(|(quota, period)| cores(quota, period))
    });
    let old = groups(&membership, "cpu").filter_map(|group| {
        cores(&read(&group.join("cpu.cfs_quota_us"))?, &read(&group.join("cpu.cfs_period_us"))?)
    });
    new.chain(old).min()
}

/// The directories of a process's group and of those above it. Version 2 names no controller.
fn groups<'a>(membership: &'a str, controller: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    let own = membership.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
        controllers.split(',').any(|named| named == controller).then_some(path)
    });
    Path::new(own.unwrap_or("")).ancestors().map(move |group| Path::new(MOUNT).join(controller).join(group))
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
            memory_by_files(|path| files.iter().find(|it| Path::new(it.0) == path).map(|it| it.1.to_owned()))
        };
        assert_eq!(["0::/\n", "0::/a/b\n", "4:memory:/old\n0::/\n"].map(free), [8192, 5000, 3000].map(Some));
    }

    #[test]
    fn the_lowest_quota_holds_and_is_rounded_up() {
        let quota = |group: &str| {
            let files = [
                ("/proc/7/cgroup", group),
                ("/sys/fs/cgroup/a/b/cpu.max", "max 100000\n"),
                ("/sys/fs/cgroup/a/c/cpu.max", "800000 100000\n"),
                ("/sys/fs/cgroup/a/cpu.max", "250000 100000\n"),
                ("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"),
                ("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"),
                ("/sys/fs/cgroup/cpu/old/cpu.cfs_quota_us", "50000\n"),
                ("/sys/fs/cgroup/cpu/old/cpu.cfs_period_us", "100000\n"),
            ];
            cores_by_files(7, |path| {
                files.iter().find(|it| Path::new(it.0) == path).map(|it| it.1.to_owned())
            })
        };
        let groups = ["0::/\n", "0::/a/b\n", "0::/a/c\n", "5:cpuset:/\n4:cpu,cpuacct:/old\n0::/\n"];
        assert_eq!(groups.map(quota), [None, Some(3), Some(3), Some(1)]);
    }
}
