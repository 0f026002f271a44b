//! Counts and call paths, against known answers.

use std::collections::BTreeMap;

use super::probed::*;
use crate::support::{Scratch, have};

#[test]
fn every_kind_of_call_is_counted_with_either_timing() {
    let scratch = built("gcc", "counts.c", &[]);
    for timing in ["exact", "counts"] {
        let compares = printed(&record_unchanged(&scratch, &["--timing", timing], &["./counts"]))["compare"];
        assert_calls(
            &scratch,
            &[
                ("main", 1),
                ("leaf", 0),
                ("fib", 1973),
                ("even", 500_001),
                ("odd", 500_000),
                ("snprintf", 200),
            ],
        );
        assert_calls(&scratch, &[("compare", compares), ("strcmp", compares), ("fflush", 7)]);
        assert_paths(&scratch, &[("main outer looping", 2000)]);
        assert_paths(&scratch, &[("main qsort compare", compares)]);
        assert_paths(&scratch, &[("main odd", 500_000)]);
        let functions = scratch.report("functions", &[]);
        assert_eq!(functions.row("qsort")["module"], "libc.so.6");
        assert_eq!(functions.row("fib")["elapsed_inclusive_ns"].is_null(), timing == "counts");
        assert_eq!(notices(&scratch).contains("strcmp are counted but not timed"), timing == "exact");
    }
    record_unchanged(&scratch, &["--include-small"], &["./counts"]);
    assert_calls(&scratch, &[("leaf", 1000)]);
}

#[test]
fn random_calls_and_jumps_give_the_paths_that_the_program_knows() {
    let scratch = built("gcc", "walk.c", &[]);
    for (seed, timing) in [("1", "exact"), ("2", "counts"), ("3", "exact")] {
        let run = record_unchanged(&scratch, &["--timing", timing], &["./walk", seed]);
        let (mut known, mut found) = (BTreeMap::new(), BTreeMap::new());
        run.stdout.lines().for_each(|path| *known.entry(path.to_owned()).or_insert(0) += 1);
        for (path, calls) in ["a", "b", "c"].into_iter().flat_map(|function| paths_to(&scratch, function)) {
            *found.entry(path.split(' ').filter(|name| name.len() == 1).collect::<String>()).or_insert(0) +=
                calls;
        }
        assert!(known.len() > 100);
        assert_eq!(found, known);
    }
}

#[test]
fn compilers_linkers_and_layouts_agree() {
    if !have(&["clang", "ld.lld", "ld.mold"]) {
        return;
    }
    let builds: [(&str, &[&str]); 4] = [
        ("gcc", &["-no-pie", "-fno-pic", "-fcf-protection=full"]),
        ("gcc", &["-fuse-ld=mold", "-fno-plt", "-Os"]),
        ("clang", &["-fuse-ld=lld", "-Wl,-z,now"]),
        ("clang", &["-Os", "-fno-omit-frame-pointer"]),
    ];
    for (compiler, flags) in builds {
        let scratch = built(compiler, "counts.c", flags);
        record_unchanged(&scratch, &[], &["./counts"]);
        assert_calls(
            &scratch,
            &[("outer", 1), ("looping", 2000), ("fib", 1973), ("snprintf", 200), ("fflush", 7)],
        );
    }
}

#[test]
fn a_call_into_a_probed_library_counts_once_and_reloaded_plugins_stay_apart() {
    let scratch = Scratch::new();
    for (file, entry, inner) in
        [("liblinked.so", "linked", "in_linked"), ("a.so", "entry", "in_a"), ("b.so", "entry", "in_b")]
    {
        let names = [&*format!("-DENTRY={entry}"), &format!("-DINNER={inner}"), "-shared", "-fPIC"];
        scratch.compile("gcc", "instrumenting/plugin.c", file, &names);
    }
    scratch.compile("gcc", "instrumenting/plugin_host.c", "host", &["-L.", "-llinked", "-Wl,-rpath,$ORIGIN"]);
    record_unchanged(&scratch, &[], &["./host", "./a.so", "./b.so", "./a.so"]);
    assert_calls(&scratch, &[("linked", 5), ("in_a", 400), ("in_b", 200)]);
    assert_paths(&scratch, &[("main linked in_linked", 10)]);
    assert_paths(&scratch, &[("main entry in_b", 200)]);
}

#[test]
fn an_import_goes_to_the_plugins_own_library_when_two_have_its_name() {
    let scratch = Scratch::new();
    let library = |file, flags: &[&str]| {
        scratch.compile("gcc", "instrumenting/plugin.c", file, &[&["-shared", "-fPIC"], flags].concat())
    };
    library("liblinked.so", &["-DENTRY=linked", "-DINNER=in_linked"]);
    library("libprobed.so", &["-DENTRY=unused", "-DINNER=helper"]);
    library("libsmall.so", &["-DENTRY=unused", "-DINNER=helper", "-DSMALL"]);
    for name in ["probed", "small"] {
        let link = [
            "-DENTRY=entry",
            "-DINNER=helper",
            "-DIMPORTED",
            "-L.",
            &format!("-l{name}"),
            "-Wl,-rpath,$ORIGIN,-z,nodelete",
        ];
        scratch.compile(
            "gcc",
            "instrumenting/plugin.c",
            &format!("{name}.so"),
            &[&["-shared", "-fPIC"], &link[..]].concat(),
        );
    }
    scratch.compile("gcc", "instrumenting/plugin_host.c", "host", &["-L.", "-llinked", "-Wl,-rpath,$ORIGIN"]);
    for [first, second] in [["probed", "small"], ["small", "probed"]] {
        record_unchanged(&scratch, &[], &["./host", &format!("./{first}.so"), &format!("./{second}.so")]);
        // The small one has no row, as if it were the plugin's own.
        assert_paths(&scratch, &[("main entry helper", if first == "probed" { 100 } else { 200 })]);
    }
}

#[test]
fn calls_from_a_librarys_constructor_into_the_program_are_counted() {
    let scratch = Scratch::new();
    let library = ["-DENTRY=linked", "-DINNER=in_host", "-DIMPORTED", "-DEARLY=7", "-shared", "-fPIC"];
    scratch.compile("gcc", "instrumenting/plugin.c", "liblinked.so", &library);
    scratch.compile("gcc", "instrumenting/plugin_host.c", "host", &["-L.", "-llinked", "-Wl,-rpath,$ORIGIN"]);
    record_unchanged(&scratch, &[], &["./host"]);
    assert_calls(&scratch, &[("in_host", 7 + 10)]);
}

#[test]
fn deep_recursion_keeps_every_level() {
    let scratch = built("gcc", "tree.c", &[]);
    record_unchanged(&scratch, &[], &["./tree", "deep"]);
    assert_calls(&scratch, &[("down", 100_000), ("rests", 1)]);
    let functions = scratch.report("functions", &[]);
    assert!(
        figure(&functions, "down", "elapsed_inclusive_ns")
            <= figure(&functions, "main", "elapsed_inclusive_ns")
    );
    assert!(figure(&functions, "down", "elapsed_min_ns") >= 50_000_000);
}

#[test]
fn a_full_tree_keeps_counts_and_own_times_and_says_so() {
    let scratch = built("gcc", "tree.c", &[]);
    for (shape, expected) in [
        ("wide", [("left", 65_536), ("right", 65_535), ("down", 4)]),
        ("deep", [("left", 0), ("right", 0), ("down", 100_000)]),
    ] {
        let run = record_unchanged(&scratch, &["--tree-limit", "1"], &["./tree", shape]);
        assert_calls(&scratch, &expected);
        assert_paths(&scratch, &[("[more call paths] usleep", 1)]);
        assert!(figure(&scratch.report("functions", &[]), "usleep", "elapsed_exclusive_ns") >= 50_000_000);
        assert!(run.stderr.contains("--tree-limit"), "{}", run.stderr);
        assert!(scratch.report("call-tree", &[]).rows().len() <= 4096);
    }
}

#[test]
fn a_killed_or_crashed_program_loses_no_call() {
    let scratch = built("gcc", "dies.c", &[]);
    for (how, code) in [("kill", 137), ("crash", 139)] {
        assert_eq!(record(&scratch, &[], &["./dies", how]).code, Some(code));
        assert_calls(&scratch, &[("counted", 12_345), ("doomed", 1)]);
        let functions = scratch.report("functions", &[]);
        let open = |field| figure(&functions, "doomed", field);
        assert!(open("elapsed_exclusive_ns") > 280_000_000 && open("elapsed_max_ns") > 280_000_000);
        assert!(
            (150_000_000..450_000_000).contains(&open("application_exclusive_ns")),
            "{:#}",
            functions.row("doomed")
        );
    }
}

#[test]
fn a_program_that_writes_over_the_shared_memory_leaves_a_profile_that_says_so() {
    let scratch = built("gcc", "dies.c", &[]);
    let run = record(&scratch, &["--exclude", "scribble"], &["./dies", "scribble"]).success();
    assert!(notices(&scratch).contains("wrote over Vesper's memory"), "{}", run.stderr);
}
