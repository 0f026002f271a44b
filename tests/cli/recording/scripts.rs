//! Runtimes that name their code in a perf map or a jitdump.

use std::fs;
use std::path::Path;

use super::*;
use crate::support::have;

/// Each script spends its time in `leaf`, under `outer`. Also gives what it printed: its process id.
fn record_script(options: &[&str], script: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    fs::copy(Scratch::source(&format!("recording/{script}")), scratch.path(script)).unwrap();
    let pid = scratch.record(&[options, &[script]].concat()).stdout;
    let verdict = Verdict::of(&scratch.report("call-tree", &[]), "leaf", &["outer"]);
    let functions = scratch.report("functions", &[]);
    // With no tables, the way out of a frame is worked out from the code, and a rare one can be mistaken.
    let wrong = functions.row("leaf")["inclusive_samples"].as_u64().unwrap() - verdict.whole - verdict.cut;
    assert!(verdict.whole >= (2 * verdict.cut).max(50).max(50 * wrong), "{options:?}: {verdict:?}");
    assert_eq!(functions.rows().iter().filter(|row| row["function"] == "leaf").count(), 1);
    assert!(functions.row("leaf")["file"].as_str().unwrap().ends_with(script));
    let summary = scratch.report("summary", &[]).0;
    assert!(
        summary["own_code"][0]["file"].as_str().is_some_and(|file| file.ends_with(script)),
        "{summary:#}"
    );
    assert!(summary["next"].as_str().unwrap().contains("caller-callee"), "{summary:#}");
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
fn short_javascript_calls_keep_their_callers_and_built_in_code_has_one_name() {
    if have(&["node"]) {
        let (scratch, _) = record_script(&["--", "node", "--no-turbo-inlining"], "short_calls.js");
        scratch.record(&["--", "node", "--no-opt", "short_calls.js"]);
        let functions = scratch.report("functions", &[]);
        let names = functions.rows().iter().map(|row| row["function"].as_str().unwrap());
        // The first is the perf map's spelling, and the second that of the ELF symbols.
        let share = |prefix| {
            names.clone().filter(|it| it.starts_with(prefix)).map(|it| functions.share(it)).sum::<f64>()
        };
        assert!(share("Builtin:") > 30.0 && share("Builtins_") < 10.0, "{:#}", functions.0);
    }
}

#[test]
fn a_workers_log_is_removed_from_whichever_folder_is_current() {
    if have(&["node"]) {
        let scratch = Scratch::new();
        fs::copy(Scratch::source("recording/worker.js"), scratch.path("worker.mjs")).unwrap();
        assert_eq!(scratch.record(&["--", "node", "worker.mjs"]).stdout, "[]\n");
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
fn a_jitdump_names_code_and_a_function_without_its_frame_hides_no_caller() {
    let scratch = built("jitdump", &[]);
    for sampler in SAMPLERS {
        scratch.record(&["--sampler", sampler, "--", "./jitdump"]);
        let tree = scratch.report("call-tree", &[]);
        for function in ["leaf", "leaving"] {
            Verdict::of(&tree, function, &["main", "outer"]).assert_whole(sampler);
        }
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
