use std::fs;
use std::io::{self, Cursor};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use vesper_analysis::{Analysis, Filter};
use vesper_interchange::export::{Export, Format};
use vesper_interchange::import::{Options, import};

use super::perf::record;
use super::{export, with_orders};
use crate::support::have;

/// Each damaged copy is refused, or gives a profile that can be saved, read and shown.
fn survive(original: &[u8], cases: u32) {
    assert!(import(Cursor::new(original), &Options::default()).is_ok());
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    };
    // Headers lie at the two ends.
    let edit = (any::<Index>(), 0..3u8, prop_oneof![Just(0u8), Just(0xff), any::<u8>()], 1..9usize);
    let damage = (prop::collection::vec(edit, 1..6), prop::option::weighted(0.2, any::<Index>()));
    let outcome = TestRunner::new(config).run(&damage, |(edits, cut)| {
        let (mut bytes, length) = (original.to_vec(), original.len());
        for (index, zone, byte, run) in edits {
            let near = |span: usize| index.index(length.min(span));
            let at = [near(400), length - 1 - near(6000), near(length)][usize::from(zone)];
            bytes[at..length.min(at + run)].fill(byte);
        }
        bytes.truncate(cut.map_or(length, |cut| cut.index(length)));
        let Ok(profile) = import(Cursor::new(bytes), &Options::default()) else { return Ok(()) };
        let mut saved = Vec::new();
        vesper_profile::write(&profile, &mut saved).unwrap();
        prop_assert_eq!(vesper_profile::read(&saved[..]).unwrap().damage, None);
        let analysis = Analysis::new(&profile);
        let selection = analysis.select(&Filter::default(), None).unwrap();
        selection.summary(None, None).unwrap();
        for format in [Format::Chrome, Format::Firefox, Format::Callgrind] {
            Export::new(&selection, None, format, Vec::new()).unwrap().write(&mut io::sink()).unwrap();
        }
        Ok(())
    });
    outcome.unwrap();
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
}
