//! `vesper instrument --start`, `--suspend` and `--insert`.

use std::fs;

use super::probed::{assert_calls, assert_paths, built, figure, record};
use crate::support::{Finished, Scratch, finish};

fn instrument(scratch: &Scratch, options: &str) -> Finished {
    scratch.vesper(&["instrument", "stages"].into_iter().chain(options.split(' ')).collect::<Vec<_>>())
}

#[test]
fn a_function_with_an_insertion_is_always_probed() {
    let scratch = built("gcc", "stages.c", &["-O2"]);
    let listing = instrument(&scratch, "--list --exclude solve --suspend solve --insert top,mark:1,tiny")
        .success()
        .stdout;
    for function in ["solve", "tiny", "load"] {
        assert!(listing.contains(&format!("probed    {function}\n")), "{listing}");
    }
}

#[test]
fn a_bad_insertion_leaves_the_file_alone() {
    let scratch = built("gcc", "stages.c", &["-O2"]);
    let original = fs::read(scratch.path("stages")).unwrap();
    for (options, words) in [
        ("--start slove", "slove matches no function in stages. Near names: solve"),
        ("--start load;slove", "slove matches no function"),
        ("--suspend by_hand", "cannot insert a call into by_hand in stages, because it has no unwind table"),
        ("--insert top,solve", "three parts"),
        ("--insert middle,start,solve", "before, top, bottom or after"),
        ("--insert top,pause,solve", "start, stop, suspend, resume or mark:ID"),
        ("--insert top,mark:0,solve", "from 1 to 2147483647"),
        ("--insert top,mark:2147483648,solve", "from 1 to 2147483647"),
        ("--control process --insert top,mark:1,solve", "--control has no call"),
        ("--undo --start solve", "cannot be used with"),
    ] {
        let refused = instrument(&scratch, options);
        assert!(refused.code == Some(2) && refused.stderr.contains(words), "{options}: {}", refused.stderr);
        assert!(
            fs::read(scratch.path("stages")).unwrap() == original && !scratch.path("stages.orig").exists()
        );
    }
}

#[test]
fn inlined_copies_are_warned_of_and_the_file_runs_with_no_session() {
    let scratch = built("gcc", "stages.c", &["-O2", "-g"]);
    let expected = scratch.tool("./stages", &[]).stdout;
    let said = instrument(&scratch, "--start also_inlined;save --insert after,mark:2,solve").success();
    assert!(said.stderr.contains("stages has also_inlined at 1 place. "), "{}", said.stderr);
    assert!(said.stdout.contains("instrument --paused -- ./stages\n"), "{}", said.stdout);
    let ran = finish(&mut scratch.command("./stages")).success();
    assert_eq!((ran.stdout, ran.stderr), (expected, String::new()));
    scratch.vesper(&["instrument", "--undo", "stages"]).success();
}

fn recorded(insertions: &str, options: &[&str]) -> Scratch {
    let scratch = built("gcc", "stages.c", &["-O2"]);
    instrument(&scratch, insertions).success();
    record(&scratch, options, &["./stages"]).success();
    scratch
}

#[test]
fn start_records_a_function_and_its_callees_even_through_a_tail_jump() {
    for level in ["thread", "process", "session"] {
        let scratch = recorded(&format!("--start solve;save --control {level}"), &["--paused"]);
        assert_calls(&scratch, &[("main", 0), ("load", 0), ("solve", 1), ("save", 1), ("steps", 2)]);
        assert_paths(&scratch, &[("main solve steps step", 20), ("main steps step", 300)]);
    }
}

#[test]
fn a_start_at_the_top_finds_its_function_already_open() {
    let scratch = recorded("--insert top,start,solve --insert bottom,stop,solve", &["--paused"]);
    assert_calls(&scratch, &[("solve", 0), ("steps", 1)]);
    assert_paths(&scratch, &[("main solve steps step", 20)]);
}

#[test]
fn suspend_leaves_out_a_function_and_its_callees() {
    for level in ["thread", "session"] {
        let scratch = recorded(&format!("--suspend solve --suspend save --control {level}"), &[]);
        assert_calls(&scratch, &[("main", 1), ("load", 1), ("solve", 0), ("save", 0), ("steps", 3)]);
        assert_paths(&scratch, &[("main load steps step", 1), ("main steps step", 54_000)]);
    }
}

#[test]
fn a_tail_jump_into_unprobed_code_ends_in_time() {
    let scratch = recorded("--start save --exclude steps", &["--paused"]);
    assert_paths(&scratch, &[("main step", 300)]);
}

#[test]
fn inserted_marks_cut_the_profile() {
    let scratch = recorded("--insert before,mark:1,solve --insert after,mark:2,save", &[]);
    let between = scratch.report("functions", &["--from", "mark:1", "--to", "mark:2"]);
    assert_eq!(figure(&between, "step", "calls"), 4320);
}
