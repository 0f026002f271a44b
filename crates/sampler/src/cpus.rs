//! The CPUs that are online.

use std::fs;

use vesper_kernel::promptness;

/// In order. In a container the lists may be made up, as LXCFS's are, so the scheduler is asked too.
pub fn online_cpus() -> Vec<u32> {
    let mut cpus = [listed_cpus(), promptness::usable_cpus()].concat();
    cpus.sort_unstable();
    cpus.dedup();
    cpus
}

fn listed_cpus() -> Vec<u32> {
    let listed =
        fs::read_to_string("/sys/devices/system/cpu/online").ok().and_then(|list| parse_cpu_list(&list));
    // A sandbox may hide /sys.
    listed.unwrap_or_else(|| {
        let statistics = fs::read_to_string("/proc/stat").unwrap_or_default();
        statistics
            .lines()
            .filter_map(|line| line.strip_prefix("cpu")?.split(' ').next()?.parse().ok())
            .collect()
    })
}

fn parse_cpu_list(list: &str) -> Option<Vec<u32>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    Some(list.trim().split(',').map(range).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cpu_list_may_have_gaps() {
        assert_eq!(super::parse_cpu_list("0-2,5,8-9\n"), Some(vec![0, 1, 2, 5, 8, 9]));
    }
}
