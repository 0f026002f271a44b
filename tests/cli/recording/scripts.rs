//! Runtimes that name their code in a perf map or a jitdump.

use std::fs;
use std::path::Path;

use super::*;
use crate::support::have;

/// Each script prints its process id, and spends its time in `leaf`, under `outer`.
fn record_script(options: &[&str], script: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    fs::copy(Scratch::source(&format!("recording/{script}")), scratch.path(script)).unwrap();
    let pid = scratch.record(&[options, &[script]].concat()).stdout;
    Verdict::of(&scratch.report("call-tree", &[]), "leaf", &["outer"])
        .assert_mostly_whole(&options.join(" "));
    let functions = scratch.report("functions", &[]);
    assert_eq!(functions.rows().iter().filter(|row| row["function"] == "leaf").count(), 1);
    assert!(functions.row("leaf")["file"].as_str().unwrap().ends_with(script));
    (scratch, pid.trim().to_owned())
}

#[test]
fn node_and_python_are_named_with_no_flag_and_leave_no_file() {
    let python = std::env::var("TEST_PYTHON").unwrap_or_else(|_| "python3.13".to_owned());
    for (program, script) in [("node", "busy.js"), (&python, "busy.py")] {
        for sampler in SAMPLERS.into_iter().filter(|_| have(&[program])) {
            let (scratch, pid) = record_script(&["--sampler", sampler, "--", program], script);
            assert!(!Path::new(&format!("/tmp/perf-{pid}.map")).exists());
            let mut files = fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().file_name());
            assert_eq!(files.find(|name| name.to_string_lossy().ends_with(".log")), None);
        }
    }
}

#[test]
fn a_jitdump_that_the_user_asked_for_is_kept() {
    if have(&["node"]) {
        let (scratch, pid) = record_script(&["--", "node", "--perf-prof"], "busy.js");
        assert!(scratch.path(format!("jit-{pid}.dump")).exists());
    }
}

#[test]
fn a_jitdump_names_code_and_a_frameless_function_hides_no_caller() {
    let scratch = built("jitdump", &[]);
    for sampler in SAMPLERS {
        scratch.record(&["--sampler", sampler, "--", "./jitdump"]);
        Verdict::of(&scratch.report("call-tree", &[]), "leaf", &["main", "outer"]).assert_whole(sampler);
    }
    // A record that is past the limit ends the reading.
    scratch.record(&["--", "./jitdump", "huge"]);
    assert!(scratch.report("functions", &[]).find("leaf").is_none());
}

#[test]
fn the_setting_for_python_is_noted_unless_the_user_has_chosen() {
    let scratch = Scratch::new();
    let is_noted = |file: &str| {
        scratch.report("processes", &[file]).0["quality"]["notices"]
            .to_string()
            .contains("PYTHONPERFSUPPORT=0")
    };
    scratch.record(&["-o", "set.vsp", "--", "true", "python3"]);
    scratch.record(&["-o", "own.vsp", "--", "env", "PYTHONPERFSUPPORT=0", "true", "python3"]);
    scratch.vesper(&["session", "start", "-o", "session.vsp"]).success();
    scratch.vesper(&["session", "launch", "--wait", "--", "true", "python3"]).success();
    scratch.vesper(&["session", "stop"]).success();
    assert_eq!(["set.vsp", "own.vsp", "session.vsp"].map(is_noted), [true, false, true]);
}
