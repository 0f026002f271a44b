//! The fuzzers' bodies on seeded damage to their seeds, and input that was made to exhaust memory. Imports, assemblies
//! and the rewriter have theirs beside their other tests.

mod bombs;

use std::collections::BTreeSet;
use std::fs;
use std::panic::{RefUnwindSafe, catch_unwind};

use vesper_fuzz::monitor::Client;
use vesper_fuzz::{damaged, protobuf, updates_of_file};

use crate::support::{Scratch, finish, have};

/// A folder in which Vesper runs as the user who runs the tests, since it has to reach this one's files and sockets.
struct Bench {
    scratch: Scratch,
    home: tempfile::TempDir,
}

impl Bench {
    fn new() -> Bench {
        Bench { scratch: Scratch::new(), home: tempfile::TempDir::new().unwrap() }
    }

    #[track_caller]
    fn run(&self, program: &str, arguments: &[&str]) {
        let mut command = self.scratch.command_as_tester(program);
        finish(command.args(arguments).env("HOME", self.home.path()).current_dir(&self.home)).success();
    }

    fn seeds(&self, target: &str) -> Vec<Vec<u8>> {
        self.run(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds/make"), &[VESPER, ".", target]);
        let files = fs::read_dir(self.home.path().join(target)).unwrap();
        let files = BTreeSet::from_iter(files.map(|file| file.unwrap().path()));
        files.iter().map(|file| fs::read(file).unwrap()).collect()
    }
}

const VESPER: &str = env!("CARGO_BIN_EXE_vesper");

/// Each seed must be accepted, and so must some of the damaged copies.
#[track_caller]
fn survive(
    seeds: &[Vec<u8>],
    cases: u64,
    damage: fn(&[u8], u64) -> Vec<u8>,
    body: impl Fn(&[u8]) -> bool + RefUnwindSafe,
) {
    let accepts = |bytes: &Vec<u8>| {
        catch_unwind(|| body(bytes)).unwrap_or_else(|_| panic!("the input was b\"{}\"", bytes.escape_ascii()))
    };
    seeds.iter().for_each(|seed| assert!(accepts(seed), "{}", seed.escape_ascii()));
    let copies =
        seeds.iter().cycle().zip(0..cases * seeds.len() as u64).map(|(seed, case)| damage(seed, case));
    assert!(copies.filter(accepts).count() > 0);
}

fn few_edits(bytes: &[u8], seed: u64) -> Vec<u8> {
    damaged(bytes, seed, 3)
}

#[test]
fn a_damaged_profile_is_refused_or_has_every_view() {
    let files = Bench::new().seeds("vsp_file");
    survive(&files, 2, few_edits, vesper_fuzz::vsp_file);
    let updates = Vec::from_iter(files.iter().map(|file| updates_of_file(file).unwrap()));
    survive(&updates, 4, protobuf::damaged, vesper_fuzz::vsp_updates);
}

#[test]
fn damaged_text_is_taken_or_refused() {
    let bench = Bench::new();
    survive(&bench.seeds("classic"), 40, few_edits, vesper_fuzz::classic);
    survive(&bench.seeds("spec"), 100, few_edits, vesper_fuzz::spec);
    survive(&bench.seeds("project"), 40, few_edits, vesper_fuzz::project);
}

#[test]
fn damaged_descriptions_of_code_are_survived() {
    if !have(&["clang++", "ld.lld", "xz"]) {
        return;
    }
    let bench = Bench::new();
    survive(&bench.seeds("jit"), 500, few_edits, vesper_fuzz::jit);
    survive(&bench.seeds("symbols"), 20, |bytes, seed| damaged(bytes, seed, 20), vesper_fuzz::symbols);
}

#[test]
fn a_monitor_outlives_damaged_messages_and_saves_a_whole_profile() {
    for method in ["instrument", "memory"] {
        let bench = Bench::new();
        let seeds = bench.seeds("monitor_probes");
        bench.run(VESPER, &["session", "start", "--method", method, "-o", "out.vsp"]);
        let client = Client::of(&bench.scratch.session());
        survive(&seeds, 10, |bytes, seed| damaged(bytes, seed, 20), |bytes| client.send(bytes));
        bench.run(VESPER, &["session", "stop"]);
        assert_eq!(vesper_profile::open(&bench.home.path().join("out.vsp")).unwrap().damage, None);
    }
}
