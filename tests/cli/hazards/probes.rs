use crate::instrumenting::probed::{assert_calls, assert_paths, record, record_unchanged};
use crate::support::{Scratch, have};

#[test]
fn exceptions_leave_first_instructions_faults_and_threads() {
    let scratch = Scratch::new();
    for flags in [&["-static-libstdc++", "-static-libgcc"][..], &["-no-pie", "-fno-pie", "-mcmodel=large"]] {
        scratch.compile("g++", "hazards/throws.cc", "throws", &[flags, &["-fnon-call-exceptions"]].concat());
        let run = record_unchanged(&scratch, &["--include-small"], &["./throws"]).success();
        assert_eq!(run.stdout, "1\n2\n".repeat(10));
        assert_calls(&scratch, &[("starts_with_call", 10), ("faults", 10), ("leaves", 1), ("released", 21)]);
    }
}

#[test]
fn a_rust_test_that_should_panic_passes_with_every_function_probed() {
    let scratch = Scratch::new();
    scratch.tool("rustc", &["--test", &Scratch::source("instrumenting/panics.rs")]);
    let run = record(&scratch, &["--include-small"], &["env", "RUST_BACKTRACE=1", "./panics"]).success();
    assert!(run.stdout.contains("1 passed"), "{}", run.stdout);
    assert_calls(&scratch, &[("panics::fails", 1), ("<panics::Guard as core::ops::drop::Drop>::drop", 1)]);
}

#[test]
fn wide_and_x87_values_pass_through_probes() {
    let scratch = Scratch::new();
    let flags = match (is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("avx")) {
        (true, _) => ["-DWIDTH=64", "-mavx512f"],
        (_, true) => ["-DWIDTH=32", "-mavx"],
        _ => ["-DWIDTH=16", "-msse2"],
    };
    scratch.compile("gcc", "hazards/floats.c", "floats", &flags);
    record_unchanged(&scratch, &[], &["./floats"]).success();
    assert_calls(&scratch, &[("wide", 10_000), ("extended", 20_000)]);
}

#[test]
fn a_thread_forks_among_busy_ones_and_its_children_exec_with_no_environment() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "hazards/crowded_forks.c", "forks", &[]);
    record(&scratch, &[], &["./forks", "50"]).success();
    assert_calls(&scratch, &[("in_child", 500), ("main", 1)]);
}

#[test]
fn a_program_with_split_stacks_is_refused() {
    if have(&["ld.gold"]) {
        let scratch = Scratch::new();
        scratch.compile("gcc", "instrumenting/counts.c", "counts", &["-fsplit-stack", "-fuse-ld=gold"]);
        let refused = record(&scratch, &[], &["./counts"]);
        assert!(
            refused.code == Some(125) && refused.stderr.contains("built with -fsplit-stack"),
            "{refused:?}"
        );
    }
}

#[test]
fn the_runtime_raises_no_floating_point_exception() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "hazards/unusual.c", "unusual", &["-lm"]);
    for method in ["instrument", "memory", "contention"] {
        assert_eq!(scratch.record(&["--method", method, "./unusual"]).stdout, "flags 0\neven 1\nstatus 0\n");
    }
}

#[test]
fn hardened_loads_run_unprobed_and_blocks_in_sections_are_no_functions() {
    if !have(&["clang"]) {
        return;
    }
    let scratch = Scratch::new();
    for placement in [&[][..], &["-no-pie", "-fno-pie"]] {
        let flags = [placement, &["-lm", "-mspeculative-load-hardening"]].concat();
        scratch.compile("clang", "hazards/unusual.c", "unusual", &flags);
        let run = record_unchanged(&scratch, &["--include-small"], &["./unusual"]).success();
        assert!(run.stderr.contains("speculation"), "{}", run.stderr);
    }
    scratch.compile("clang", "hazards/unusual.c", "unusual", &["-lm", "-fbasic-block-sections=all"]);
    record_unchanged(&scratch, &["--include-small"], &["./unusual"]).success();
    assert_paths(&scratch, &[("main even", 501)]);
    assert_paths(&scratch, &[("main odd", 500)]);
}
