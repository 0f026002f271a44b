//! Hardware counters, under the names that perf gives them. The numbers are those of perf_event_open(2).

use vesper_kernel::perf::Counter;

const GENERAL: [(&str, u64); 12] = [
    ("cycles", 0),
    ("cpu-cycles", 0),
    ("instructions", 1),
    ("cache-references", 2),
    ("cache-misses", 3),
    ("branches", 4),
    ("branch-instructions", 4),
    ("branch-misses", 5),
    ("bus-cycles", 6),
    ("stalled-cycles-frontend", 7),
    ("stalled-cycles-backend", 8),
    ("ref-cycles", 9),
];

const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
const OPERATIONS: [[&str; 2]; 3] =
    [["loads", "load-misses"], ["stores", "store-misses"], ["prefetches", "prefetch-misses"]];

pub fn all() -> impl Iterator<Item = (String, Counter)> {
    let general = GENERAL.into_iter().map(|(name, config)| (name.to_owned(), Counter::hardware(config)));
    let caches = CACHES.into_iter().zip(0..).flat_map(|(cache_name, cache)| {
        OPERATIONS.into_iter().zip(0..).flat_map(move |(names, operation)| {
            let counter = move |(name, misses)| {
                (format!("{cache_name}-{name}"), Counter::cache(cache, operation, misses))
            };
            names.into_iter().zip([false, true]).map(counter)
        })
    });
    general.chain(caches)
}

/// By name, or as `r` and the processor's own event code in hexadecimal.
pub fn find(name: &str) -> Option<Counter> {
    let raw = || u64::from_str_radix(name.strip_prefix('r')?, 16).ok().map(Counter::raw);
    all().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, counter)| counter).or_else(raw)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_codes_that_perf_uses() {
        let codes =
            ["instructions", "LLC-load-misses", "dTLB-stores", "r01c2"].map(|name| find(name).unwrap());
        assert_eq!(
            codes.map(|counter| (counter.kind, counter.config)),
            [(0, 1), (3, 0x10002), (3, 0x103), (4, 0x1c2)]
        );
        assert_eq!(find("reads"), None);
    }
}
