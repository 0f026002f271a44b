use std::fs;

use vesper_fuzz::{damaged, import, protobuf};

use super::perf::record;
use super::{export, with_orders};
use crate::support::have;

/// Each damaged copy is refused, or gives a profile that can be saved, read and shown.
fn survive(original: &[u8], cases: u64) {
    assert!(import(original));
    (0..cases).for_each(|seed| _ = import(&damaged(original, seed, 5)));
}

#[test]
fn damaged_files_never_crash_an_import() {
    if !have(&["perf"]) {
        return;
    }
    // With no shared C library, there is no large debug file to read for each case.
    let scratch = with_orders(&["-static", "-s"]);
    for options in ["-g ./orders", "--call-graph dwarf,1024 ./orders", "-z -g -o - ./orders > perf.data"] {
        record(&scratch, &format!("-e cpu-clock:u -F 199 {options}"));
        survive(&fs::read(scratch.path("perf.data")).unwrap(), 40);
    }
    scratch.vesper(&["import", "perf.data"]).success();
    for format in ["pprof", "folded"] {
        export(&scratch, format, &[]);
    }
    scratch.tool("sh", &["-c", "gzip -dc < pprof > plain"]);
    for file in ["pprof", "plain", "folded"] {
        survive(&fs::read(scratch.path(file)).unwrap(), 300);
    }
    let plain = fs::read(scratch.path("plain")).unwrap();
    assert!((0..100).filter(|&seed| import(&protobuf::damaged(&plain, seed))).count() > 10);
}
