use std::fs;

use super::*;
use crate::support::finish;

#[test]
fn the_streams_and_the_exit_status_are_the_targets() {
    let scratch = Scratch::new();
    for sampler in SAMPLERS {
        let piped =
            format!("echo in | ./.vesper record --sampler {sampler} -- sh -c 'cat; echo err >&2; exit 9'");
        let outcome = finish(scratch.command("sh").args(["-c", &piped]));
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(9), "in\n"));
        assert!(outcome.stderr.starts_with("err\n"));
        assert_eq!(
            scratch.vesper(&["record", "--sampler", sampler, "sh", "-c", "kill -SEGV $$"]).code,
            Some(139)
        );
    }
}

#[test]
fn a_failure_to_start_has_the_shells_codes_and_saves_nothing() {
    let scratch = Scratch::new();
    fs::write(scratch.path("data"), "").unwrap();
    let cases: [(&[&str], i32, &str); 8] = [
        (&["no-such-program"], 127, "cannot run no-such-program"),
        (&["--sampler", "timer", "data"], 127, "use ./data"),
        (&["./data"], 126, "chmod +x"),
        (&["--event", "cylces", "true"], 125, "there is no event named"),
        (&["--frequency", "0", "true"], 125, "from 1 to"),
        (&["--period", "10", "true"], 125, "nanoseconds"),
        (&["-o", "missing/out.vsp", "echo", "ran"], 125, "cannot write missing/out.vsp"),
        (&[], 125, "PROGRAM"),
    ];
    for (arguments, code, phrase) in cases {
        let outcome = scratch.vesper(&[&["record"], arguments].concat());
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(code), ""), "{arguments:?}");
        assert_says(&outcome.stderr, phrase);
    }
    assert!(fs::read_dir(scratch.path("")).unwrap().all(|entry| entry.unwrap().path().extension().is_none()));
}

#[test]
fn profiles_are_numbered_after_the_highest() {
    let scratch = Scratch::new();
    scratch.record(&["/bin/true"]);
    fs::rename(scratch.path("true-1.vsp"), scratch.path("true-7.vsp")).unwrap();
    assert_says(&scratch.record(&["true"]).stderr, "true-8.vsp");
}

#[test]
fn only_a_profile_is_overwritten_and_only_by_a_run_that_started() {
    let scratch = Scratch::new();
    finish(scratch.command("sh").args(["-c", "echo precious > main.c"])).success();
    assert_eq!(scratch.vesper(&["record", "-o", "main.c", "true"]).code, Some(125));
    assert_eq!(fs::read_to_string(scratch.path("main.c")).unwrap(), "precious\n");

    scratch.record(&["-o", "out.vsp", "true"]);
    let first = fs::read(scratch.path("out.vsp")).unwrap();
    assert_eq!(scratch.vesper(&["record", "-o", "out.vsp", "no-such-program"]).code, Some(127));
    assert_eq!(fs::read(scratch.path("out.vsp")).unwrap(), first);
    scratch.record(&["-o", "out.vsp", "sleep", "0"]);
    assert_says(&scratch.vesper(&["report"]).success().stdout, "sleep");
}

#[test]
fn a_profile_survives_a_target_that_cleans_the_folder() {
    let scratch = Scratch::new();
    scratch.record(&["sh", "-c", "rm sh-1.vsp"]);
    assert_eq!(scratch.vesper(&["report", "sh-1.vsp"]).success().stderr, "");
}

#[test]
fn a_file_that_takes_the_profiles_name_meanwhile_is_kept_and_so_is_the_profile() {
    let scratch = Scratch::new();
    for options in [&[][..], &["--repeat", "2"]] {
        let script = ["-o", "out.vsp", "sh", "-c", "rm out.vsp; echo precious >out.vsp"];
        let mut command = scratch.vesper_command(&[&["record"], options, &script].concat());
        let outcome = crate::support::finish(command.env("TMPDIR", scratch.path("")));
        assert_says(&outcome.stderr, "another file now has its name");
        assert_eq!(fs::read_to_string(scratch.path("out.vsp")).unwrap(), "precious\n");
        fs::remove_file(scratch.path("out.vsp")).unwrap();
        assert_says(&scratch.vesper(&["report"]).success().stdout, "sh");
    }
}

#[test]
fn a_full_disk_spares_the_target_and_the_profile() {
    let scratch = Scratch::new();
    let mut command =
        scratch.vesper_command(&["record", "-o", "/dev/full", "sh", "-c", "sleep 0.2; echo whole"]);
    let outcome = finish(command.env("TMPDIR", scratch.path("")));
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(125), "whole\n"));
    assert_says(&outcome.stderr, "cannot write /dev/full");
    assert_eq!(scratch.report("processes", &[]).rows()[0]["exit_code"], 0);
}

#[test]
fn a_launched_program_runs_to_its_end_after_the_duration() {
    let scratch = built("stacks", &[]);
    for sampler in SAMPLERS {
        let script = "./stacks deep; sleep 0.3; echo end; exit 5";
        let outcome =
            scratch.vesper(&["record", "--sampler", sampler, "--duration", "0.1", "sh", "-c", script]);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(5), "end\n"));
        assert!(scratch.report("functions", &[]).samples() < 280);
    }
}

#[test]
fn a_descendant_that_outlives_the_program_runs_on_and_is_mentioned() {
    let scratch = built("stacks", &[]);
    for sampler in SAMPLERS {
        let outcome = scratch.record(&[
            "--sampler",
            sampler,
            "sh",
            "-c",
            "(./stacks deep; sleep 1; echo late) & sleep 0.1",
        ]);
        assert_eq!(outcome.stdout, "late\n");
        assert_says(&outcome.stderr, "ran on");
    }
}
