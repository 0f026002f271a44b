//! Whole builds: many short processes, and tools that cannot bear to be traced.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::denied::DENY_PERF;
use super::*;
use crate::support::{Finished, finish};

/// With perf events, and with them denied.
const LAUNCHERS: [&[&str]; 2] = [&["env"], &DENY_PERF];

fn project(makefile: &str) -> Scratch {
    let scratch = built("job", &[]);
    build(&scratch, "deny", "deny", &[]);
    fs::write(scratch.path("Makefile"), makefile).unwrap();
    scratch
}

fn run(scratch: &Scratch, launcher: &[&str], command: &[&str]) -> Finished {
    finish(scratch.command(launcher[0]).args(&launcher[1..]).args(command).env_remove("MAKEFLAGS")).success()
}

fn record(scratch: &Scratch, launcher: &[&str], command: &[&str]) -> Finished {
    run(scratch, launcher, &[&["./.vesper", "record", "--"], command].concat())
}

fn number(object: &Value, field: &str) -> u64 {
    object[field].as_u64().unwrap_or_else(|| panic!("no {field} in {object}"))
}

#[track_caller]
fn named<'a>(rows: &'a [Value], name: &str) -> &'a Value {
    rows.iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {rows:#?}"))
}

#[test]
fn every_short_process_is_listed_and_their_cpu_time_agrees_with_time() {
    const JOBS: usize = 600;
    let targets: Vec<String> = (0..JOBS).map(|job| format!("t{job}")).collect();
    let scratch = project(&format!("all: {}\nt%:\n\t@./job $@\n", targets.join(" ")));
    for launcher in LAUNCHERS {
        let timed = "TIMEFORMAT='%3U %3S'; { time make -rj2; } 2>&1";
        let outcome = record(&scratch, launcher, &["bash", "-c", timed]);
        let report = scratch.report("build", &[]);
        let make = named(report.rows(), "make");
        let jobs: Vec<&Value> = report.rows().iter().filter(|row| row["name"] == "job").collect();
        assert_eq!(jobs.len(), JOBS, "{launcher:?}");
        assert!(jobs.iter().all(|job| job["parent_pid"] == make["pid"] && job["cpu_ns"].is_u64()));

        let by_time: f64 =
            outcome.stdout.split_whitespace().map(|seconds| seconds.parse::<f64>().unwrap()).sum();
        let ratio = number(make, "total_cpu_ns") as f64 / 1e9 / by_time;
        assert!((0.95..1.05).contains(&ratio), "{launcher:?}: {ratio} of {by_time} s");

        let (known, missed): (Vec<&Value>, Vec<&Value>) =
            jobs.iter().partition(|job| job["arguments"].is_array());
        let distinct: BTreeSet<&str> =
            known.iter().map(|job| job["arguments"][1].as_str().unwrap()).collect();
        assert_eq!(distinct.len(), known.len());
        assert!(distinct.iter().all(|target| targets.iter().any(|wanted| wanted == target)));
        assert!(missed.iter().all(|job| job["unknown"]["arguments"].is_string()));
        // Only tracing is sure to be in time, and on a busy machine nothing else can be counted on.
        assert!(missed.len() <= if launcher == DENY_PERF { 0 } else { JOBS / 2 }, "{} missed", missed.len());
        if !missed.is_empty() {
            assert_says(&outcome.stderr, "ended before their arguments could be read");
        }
    }
}

#[test]
fn a_chain_of_execs_never_lends_one_program_the_arguments_of_the_next() {
    let scratch = project("");
    record(&scratch, LAUNCHERS[0], &["sh", "-c", "for i in $(seq 100); do env nice ./job $i; done"]);
    let report = scratch.report("build", &[]);
    for name in ["env", "nice", "job"] {
        let rows: Vec<&Value> = report.rows().iter().filter(|row| row["name"] == name).collect();
        assert_eq!(rows.len(), 100);
        let firsts: BTreeSet<&str> = rows.iter().filter_map(|row| row["arguments"][0].as_str()).collect();
        assert_eq!(Vec::from_iter(firsts), [if name == "job" { "./job" } else { name }]);
    }
}

#[test]
fn a_late_look_at_an_exec_leaves_the_new_program_its_cpu_time_or_says_so() {
    let scratch = project("");
    // The inner shell outlives Vesper's pause, so its clock is read long after both of its `exec`s.
    let work = "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; kill -CONT $0; sleep 0.2";
    for (wait, is_in_doubt) in [(":", false), ("sleep 0.2", true)] {
        let script = format!("sleep 0.1; kill -STOP $PPID; {wait}; exec env sh -c '{work}' $PPID");
        let script = if is_in_doubt { script } else { format!("({script}); :") };
        let outcome = scratch.vesper(&["record", "--sampler", "perf", "sh", "-c", &script]).success();
        let report = scratch.report("build", &[]);
        for row in report.rows().iter().filter(|row| row["replaced"] == true) {
            assert!(number(row, "cpu_ns") <= number(row, "wall_ns"), "{row}");
        }
        let ratio =
            number(&report.0["build"], "cpu_ns") as f64 / number(&report.0["build"], "waited_cpu_ns") as f64;
        assert!((0.9..1.3).contains(&ratio), "{ratio}");
        if is_in_doubt {
            assert_says(&outcome.stderr, "Vesper was held up as sh was replaced");
        }
    }
}

#[test]
fn the_view_says_why_it_has_more_cpu_time_than_time() {
    let scratch = project("");
    // `cat` ends with the orphan, which nobody waits for.
    record(&scratch, LAUNCHERS[0], &["sh", "-c", "(./job spin 100 &) | cat"]);
    let text = scratch.vesper(&["report", "--view", "build"]).success().stdout;
    assert_says(&text, "more CPU time than `time` would say");
}

#[test]
fn the_summary_leads_with_programs_and_idle_cores() {
    // A compiler runs last, or the build would be one that ends by running the user's program.
    let scratch = project(
        "all: a b c\n\t@sleep 0.4\n\t-@./job fail\n\t@cc -E -x c /dev/null -o /dev/null\na b c:\n\t@./job spin 80\n",
    );
    for launcher in LAUNCHERS {
        let summary = record(&scratch, launcher, &["make", "-j2"]).stderr;
        let lines: Vec<&str> = summary.lines().skip_while(|line| *line != "Programs").collect();
        assert!(lines.get(2).is_some_and(|first| first.ends_with("4  job")), "{summary}");
        assert_says(&summary, "Next vesper report --view build");

        let report = scratch.report("build", &[]);
        let build = &report.0["build"];
        assert_eq!(scratch.report("summary", &[]).0["build"], *build);
        let job = named(build["programs"].as_array().unwrap(), "job");
        assert!((240_000_000..290_000_000).contains(&number(job, "cpu_ns")), "{job}");
        assert!(number(job, "wall_ns") >= 240_000_000);

        let sleep = named(report.rows(), "sleep");
        let middle = number(sleep, "start_ns") + number(sleep, "wall_ns") / 2;
        let mut stretches = build["idle"].as_array().unwrap().iter();
        let idle = stretches.find(|it| (number(it, "from_ns")..number(it, "to_ns")).contains(&middle));
        assert_eq!(idle.map(|it| &it["id"]), Some(&sleep["id"]), "{build}");

        let text = scratch.vesper(&["report", "--view", "build"]).success().stdout;
        ["├ job spin 80", "━ ├ sleep 0.4"].iter().for_each(|phrase| assert_says(&text, phrase));
        let failed = report.rows().iter().find(|row| row["exit_code"] == 3);
        assert!(
            launcher != DENY_PERF || failed.is_some_and(|row| row["arguments"] == json!(["./job", "fail"]))
        );

        let during = scratch
            .report("build", &["--from", &format!("{middle}ns"), "--to", &format!("{}ns", middle + 1)]);
        assert_eq!(Vec::from_iter(during.rows().iter().map(|row| &row["name"])), ["make", "sleep"]);
    }
}

#[test]
fn debuggers_sanitizers_and_set_uid_programs_keep_working() {
    let recipe = [
        "gdb -nx -batch -ex 'break main' -ex run -ex 'print argv[1][0]' -ex continue --args ./job x 2>&1 | grep '^\\$$1'",
        "strace -f -e trace=exit_group ./job fail 2>&1 | grep -o 'exit_group(3)'",
        "./sanitized leak 2>&1 | grep -o 'ERROR: LeakSanitizer: detected memory leaks'",
        "./sanitized clean",
        "./privileged -u",
        "./nap 0.1",
        "sleep 0.1",
    ];
    let scratch = project(&format!("all:\n\t@{}\n", recipe.join("\n\t@")));
    build(&scratch, "job", "sanitized", &["-fsanitize=address"]);
    for (program, copy) in [("/usr/bin/id", "privileged"), ("/bin/sleep", "nap")] {
        scratch.tool("cp", &[program, copy]);
        fs::set_permissions(scratch.path(copy), fs::Permissions::from_mode(0o4755)).unwrap();
    }
    // A seccomp filter rules out set-uid programs by itself, so the timer sampler is also asked for by name.
    for (launcher, option) in [(LAUNCHERS[0], "--"), (LAUNCHERS[0], "--sampler=timer"), (LAUNCHERS[1], "--")]
    {
        let plain = run(&scratch, launcher, &["make"]).stdout;
        assert!(plain.starts_with("$1 = 120 'x'\nexit_group(3)\nERROR: LeakSanitizer"), "{plain}");
        let recorded = run(&scratch, launcher, &["./.vesper", "record", option, "make"]);
        assert_eq!(recorded.stdout, plain, "{launcher:?} {option}");
        let report = scratch.report("build", &[]);
        let traced =
            ["gdb", "strace", "sanitized"].into_iter().filter(|_| report.0["run"]["sampler"] == "timer");
        // Only root can make a program that gains privileges.
        for name in traced.chain(plain.ends_with("\n0\n").then_some("nap")) {
            let row = named(report.rows(), name);
            assert!(row["unknown"]["children"].is_string(), "{row}");
            assert!(row["cpu_ns"].is_u64() || row["unknown"]["cpu_ns"].is_string(), "{row}");
            assert!(number(row, "end_ns") < number(named(report.rows(), "sleep"), "end_ns"), "{row}");
        }
        assert!(number(named(report.rows(), "nap"), "wall_ns") >= 100_000_000);
    }
}
