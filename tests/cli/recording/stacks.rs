use super::*;
use crate::support::have;

fn verdict(scratch: &Scratch, sampler: &str, command: &[&str], function: &str, callers: &[&str]) -> Verdict {
    scratch.record(&[&["--sampler", sampler], command].concat());
    Verdict::of(&scratch.report("call-tree", &[]), function, callers)
}

#[test]
fn stacks_are_whole_past_the_kernels_copy() {
    let scratch = built("stacks", &[]);
    let deep = [&["_start", "main"][..], &["down"; 1001]].concat();
    let cases: [(&str, &[&str]); 4] = [
        ("deep", &deep),
        ("large", &["main", "one_large_frame"]),
        ("thread", &["deep_thread", "down"]),
        ("alternate", &["main", "interrupted", "handler"]),
    ];
    for (shape, callers) in cases {
        verdict(&scratch, "perf", &["./stacks", shape], "leaf", callers).assert_mostly_whole(shape);
        verdict(&scratch, "timer", &["./stacks", shape], "leaf", callers).assert_whole(shape);
    }
}

#[test]
fn a_deep_stack_never_gets_the_root_of_an_earlier_one() {
    let scratch = built("stacks", &[]);
    for phases in [&["1"][..], &["100"], &["100", "longjmp"]] {
        scratch.record(&[&["./stacks", "roots"], phases].concat());
        let tree = scratch.report("call-tree", &[]);
        for (leaf, root) in [("left_leaf", "left_root"), ("right_leaf", "right_root")] {
            Verdict::of(&tree, leaf, &["main", root]).assert_mostly_whole(&phases.join(" "));
        }
    }
}

#[test]
fn stacks_are_whole_through_odd_frames() {
    let scratch = built("stacks", &[]);
    let cases: [(&str, &str, &[&str]); 5] = [
        ("realigned", "leaf", &["main", "realigned"]),
        ("vdso", "read_clock", &["main"]),
        ("alarm", "leaf", &["main", "interrupted", "handler"]),
        ("fault", "leaf", &["main", "faults_at_once", "handler"]),
        ("bare", "bare", &["_start", "main"]),
    ];
    for (shape, function, callers) in cases {
        for sampler in SAMPLERS {
            verdict(&scratch, sampler, &["./stacks", shape], function, callers).assert_whole(shape);
            let functions = scratch.report("functions", &[]);
            assert!(functions.share(function) > 80.0, "{shape}: {:#}", functions.0);
            assert!(functions.find("first_neighbour").or(functions.find("second_neighbour")).is_none());
        }
    }
}

#[test]
fn a_stack_that_cannot_be_finished_is_marked_and_explained() {
    let scratch = built("stacks", &[]);
    for (shape, function, reason) in
        [("hopeless", "hopeless", "no unwind information"), ("blocked", "leaf", "blocks SIGURG")]
    {
        assert_says(&scratch.record(&["./stacks", shape]).stderr, reason);
        Verdict::of(&scratch.report("call-tree", &[]), function, &[]).assert_cut(shape);
    }
}

#[test]
fn a_program_with_leak_sanitizer_is_never_traced() {
    let scratch = built("stacks", &["-fsanitize=leak"]);
    assert_says(&scratch.record(&["./stacks", "deep"]).stderr, "LeakSanitizer");
    Verdict::of(&scratch.report("call-tree", &[]), "leaf", &[]).assert_cut("perf");
    let summary = scratch.record(&["--sampler", "timer", "./stacks", "deep"]).stderr;
    assert_says(&summary, "were not sampled: its LeakSanitizer");
    assert!(!summary.contains("too short"), "{summary}");
}

#[test]
fn a_thread_that_another_tracer_holds_is_left_to_it() {
    if have(&["strace"]) {
        let scratch = built("stacks", &[]);
        let command = ["strace", "-o", "/dev/null", "-e", "trace=none", "./stacks", "deep"];
        scratch.record(&command);
        let tree = scratch.report("call-tree", &[]);
        Verdict::of(&tree, "leaf", &[]).assert_cut("strace");
        assert_says(&tree.0["quality"].to_string(), "a debugger holds the thread");
        assert_says(
            &scratch.record(&[&["--sampler", "timer"][..], &command].concat()).stderr,
            "uses ptrace itself",
        );
    }
}

#[test]
fn every_linker_gives_the_same_tree_through_its_plt() {
    let scratch = Scratch::new();
    build_plugin(&scratch, "libempty.so", "unused");
    let variants: [&[&str]; 3] = [&[], &["-no-pie", "-Wl,-z,now"], &["-fcf-protection=full", "-Wl,-z,now"]];
    for linker in ["bfd", "lld", "mold"].into_iter().filter(|linker| have(&[&format!("ld.{linker}")])) {
        for variant in variants {
            let link = [&format!("-fuse-ld={linker}"), "-L.", "-lempty", "-Wl,-rpath,$ORIGIN"];
            build(&scratch, "through_plt", "program", &[&link, variant].concat());
            verdict(&scratch, "perf", &["./program"], "caller", &["_start", "main"]).assert_whole(linker);
            let functions = scratch.report("functions", &[]);
            assert!(functions.share("caller") > 95.0, "{linker} {variant:?}: {:#}", functions.0);
        }
    }
}

#[test]
fn debug_frame_alone_and_a_static_link_both_unwind() {
    for flag in ["-fno-asynchronous-unwind-tables", "-static"] {
        let scratch = built("stacks", &[flag]);
        verdict(&scratch, "perf", &["./stacks", "deep", "10"], "leaf", &["_start", "main", "down"])
            .assert_whole(flag);
    }
}

#[test]
fn musl_unwinds_although_it_has_no_tables() {
    if have(&["musl-gcc"]) {
        let scratch = Scratch::new();
        scratch.compile("musl-gcc", "recording/stacks.c", "stacks", &[]);
        let cases: [(&str, &[&str]); 2] =
            [("alarm", &["main", "interrupted", "handler"]), ("fault", &["main", "faults_at_once"])];
        for (shape, callers) in cases {
            verdict(&scratch, "perf", &["./stacks", shape], "leaf", callers).assert_whole(shape);
        }
        verdict(&scratch, "timer", &["./stacks", "thread"], "leaf", &["deep_thread", "down"])
            .assert_whole("thread");
    }
}

#[test]
fn go_stacks_reach_the_root_of_their_goroutine() {
    if have(&["go"]) {
        let scratch = Scratch::new();
        let source = Scratch::source("recording/whole.go");
        scratch.tool("go", &["build", "-ldflags=-s -w", "-o", "whole", &source]);
        for sampler in SAMPLERS {
            verdict(&scratch, sampler, &["./whole"], "main.down", &["runtime.goexit", "main.main.func1"])
                .assert_mostly_whole(sampler);
        }
        assert!(scratch.report("functions", &[]).share("[truncated]") < 3.0);
    }
}
