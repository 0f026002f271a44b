use super::*;
use crate::support::{Dotnet, have};

fn kinds(summary: &Value) -> Vec<&str> {
    let findings = summary["findings"].as_array().unwrap();
    assert!(findings.len() <= 3);
    findings.iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[track_caller]
fn found<'s>(summary: &'s Value, kind: &str) -> &'s Value {
    let at = kinds(summary).iter().position(|found| *found == kind);
    &summary["findings"][at.unwrap_or_else(|| panic!("no {kind} in {summary:#}"))]
}

/// On a busy machine any program may mostly wait for a core, and a fast one may have few samples.
#[track_caller]
fn assert_only(summary: &Value, allowed: &[&str]) {
    let is_allowed = |kind: &&str| allowed.contains(kind) || ["waiting", "few-samples"].contains(kind);
    assert!(kinds(summary).iter().all(is_allowed), "{summary:#}");
}

/// Runs its command as if it were pasted into a shell, and returns all that it prints.
#[track_caller]
fn follow(scratch: &Scratch, finding: &Value) -> String {
    let script = format!("vesper() {{ ./.vesper \"$@\"; }}\n{} 2>&1", finding["command"].as_str().unwrap());
    finish(scratch.command("bash").args(["-c", &script])).success().stdout
}

#[test]
fn a_healthy_program_has_none() {
    let scratch = built("faults");
    for options in ["--sampler perf", "--sampler timer", "--method instrument", "--method memory"] {
        assert_only(&summary(&scratch, &format!("{options} ./faults healthy")), &[]);
    }
    assert!(kinds(&summary(&scratch, "--event wall ./faults parallel")).is_empty());
}

#[test]
fn a_build_without_optimisation_is_known_with_or_without_debug_information() {
    let scratch = Scratch::new();
    let source = Scratch::source("waiting/faults.c");
    for compiler in ["gcc", "clang"].into_iter().filter(|compiler| have(&[compiler])) {
        for flags in ["-g", "-O0", "-O1 -fno-omit-frame-pointer"] {
            let usual = [&source, "-w", "-pthread", "-o", "faults"];
            scratch.tool(compiler, &[&usual[..], &flags.split(' ').collect::<Vec<_>>()].concat());
            let summary = summary(&scratch, "./faults healthy");
            assert_eq!(kinds(&summary).contains(&"unoptimised"), flags.len() <= 3, "{compiler} {flags}");
        }
    }
    scratch.tool("gcc", &[&source, "-w", "-pthread", "-o", "faults"]);
    found(&summary(&scratch, "--method instrument ./faults healthy"), "unoptimised");
}

#[test]
fn the_allocator_leads_to_a_memory_profile() {
    let scratch = built("faults");
    let summary = summary(&scratch, "./faults allocating");
    assert_only(&summary, &["allocator"]);
    assert_eq!(found(&summary, "allocator")["function"], "allocating");
    follow(&scratch, found(&summary, "allocator"));
    assert_eq!(scratch.report("summary", &[]).0["method"], "memory");
}

#[test]
fn kernel_time_is_told_from_paging_and_said_once() {
    let scratch = built("faults");
    let copying = summary(&scratch, "./faults copying");
    assert_only(&copying, &["kernel"]);
    assert!(!copying["quality"]["caveats"].to_string().contains("kernel"));
    follow(&scratch, found(&copying, "kernel"));
    assert_eq!(
        found(&summary(&scratch, "--sampler timer ./faults copying"), "kernel")["function"],
        "copying"
    );

    let faulting = summary(&scratch, "./faults faulting");
    assert_only(&faulting, &["paging"]);
    assert!(follow(&scratch, found(&faulting, "paging")).contains("of page-faults"));
}

#[test]
fn a_cpu_profile_of_a_sleeper_leads_to_wall_time() {
    let scratch = built("faults");
    scratch.record(&["./faults", "sleeping", "it's $(a word)"]);
    let sleeping = scratch.report("summary", &[]).0;
    assert_eq!(kinds(&sleeping), ["waiting"]);
    assert!(follow(&scratch, found(&sleeping, "waiting")).contains("% sleeping"));
    assert_eq!(scratch.report("summary", &[]).0["run"]["command"], sleeping["run"]["command"]);

    let busy = summary(&scratch, "./faults healthy");
    let [wall_ns, user_ns] = ["wall_ns", "user_ns"].map(|time| busy["times"][time].as_u64().unwrap());
    assert!(2 * user_ns < wall_ns || !kinds(&busy).contains(&"waiting"), "{busy:#}");
}

#[test]
fn waits_for_a_lock_lead_to_the_contention_method() {
    let scratch = built("faults");
    let summary = summary(&scratch, "--event wall ./faults contending");
    let finding = found(&summary, "contention");
    assert_eq!(finding["function"], "contending");
    assert_eq!(finding["command"], "vesper record --method contention -- ./faults contending");
    follow(&scratch, finding);
    assert_eq!(scratch.report("summary", &[]).0["waiters"][0]["function"], "contending");
}

#[test]
fn one_busy_thread_is_named_where_there_are_cores_to_spare() {
    let scratch = built("faults");
    let summary = summary(&scratch, "--event wall ./faults lopsided");
    match summary["run"]["cores"].as_u64() {
        Some(1) => assert!(kinds(&summary).is_empty()),
        _ => assert!(follow(&scratch, found(&summary, "single-thread")).contains("mix")),
    }
}

#[test]
fn too_few_samples_lead_to_a_rate_that_gives_enough() {
    let scratch = built("faults");
    let sparse = summary(&scratch, "--event wall --frequency 10 ./faults sleeping");
    follow(&scratch, found(&sparse, "few-samples"));
    let ample = scratch.report("summary", &[]).0;
    assert!(ample["totals"]["samples"].as_u64() >= Some(300), "{ample:#}");
    let ample = summary(&scratch, "--frequency 2000 ./faults healthy");
    assert!(!kinds(&ample).contains(&"few-samples"), "{ample:#}");
}

#[test]
fn exceptions_are_a_finding_only_when_they_are_many() {
    let scratch = Scratch::new();
    scratch.compile("c++", "waiting/parse.cpp", "parse", &["-w"]);
    assert_only(&summary(&scratch, "./parse"), &[]);
    let throwing = summary(&scratch, "./parse always");
    assert!(follow(&scratch, found(&throwing, "exceptions")).contains("parse(int, int)"));
}

#[test]
fn rust_has_debug_builds_panics_and_locks() {
    let scratch = Scratch::new();
    build_rust(&scratch, "debug", &["-g"]);
    found(&summary(&scratch, "./debug"), "unoptimised");
    build_rust(&scratch, "release", &["-O"]);
    assert_only(&summary(&scratch, "./release"), &[]);
    assert_eq!(found(&summary(&scratch, "./release panics"), "exceptions")["function"], "faults::parse");
    let contending = summary(&scratch, "--event wall ./release contends");
    assert_eq!(found(&contending, "contention")["function"], "faults::contend");

    let pool = summary(&scratch, "--event wall ./release pool");
    assert_only(&pool, &["single-thread"]);
    assert!(waited(&pool["quality"]["set_aside"]["waits"], "lock") > 0, "{pool:#}");
}

#[test]
fn dotnet_has_debug_builds_exceptions_a_collector_and_locks() {
    let Some(dotnet) = Dotnet::find() else { return };
    let scratch = Scratch::new();
    dotnet.compile(&scratch, "debug", &["waiting/faults.cs"], &["-o-"]);
    found(&summary(&scratch, "dotnet debug.dll works"), "unoptimised");
    dotnet.compile(&scratch, "app", &["waiting/faults.cs"], &[]);
    assert_only(&summary(&scratch, "dotnet app.dll works"), &["jit", "kernel", "paging"]);
    assert_eq!(
        found(&summary(&scratch, "dotnet app.dll collects"), "collector")["function"],
        "Program.Collect()"
    );
    // Earlier versions throw and lock in native code that has no names.
    if dotnet.newest("shared/Microsoft.NETCore.App").to_string_lossy().contains("App/1") {
        found(&summary(&scratch, "dotnet app.dll throws"), "exceptions");
        let contending = summary(&scratch, "--event wall dotnet app.dll contends");
        assert_eq!(found(&contending, "contention")["function"], "Program.Contend()");
    }
}
