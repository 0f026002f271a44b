use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::*;

#[test]
fn it_leads_with_own_code_and_its_next_command_works() {
    let scratch = built_shop();
    let summary = scratch.record(&["--", "./shop"]).stderr;
    let first_row = summary.lines().skip_while(|line| !line.starts_with("Your code")).nth(2);
    assert_has(first_row.unwrap_or(&summary), "lookup src/shop.c:23");
    assert_has(&summary, "Saved shop-1.vsp");
    assert!(summary.lines().count() <= 24, "{summary}");
    assert_has(&run_next_command(&scratch, &summary).stdout, "/* costly */");
}

#[test]
fn under_a_script_it_leads_with_the_program_and_says_what_it_hid() {
    let scratch = built_shop();
    let script = "#!/bin/sh\ni=0\nwhile [ $i -lt 30000 ]; do i=$((i + 1)); done\nenv A=1 ./shop\nexit 0\n";
    fs::write(scratch.path("go.sh"), script).unwrap();
    scratch.tool("cp", &["go.sh", "run.sh"]);
    fs::set_permissions(scratch.path("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(scratch.path("out")).unwrap();
    fs::set_permissions(scratch.path("out"), fs::Permissions::from_mode(0o777)).unwrap();

    let summary = scratch.record(&["-o", "out/my run.vsp", "--", "./run.sh"]).stderr;
    assert_has(&summary, "shop, under run.sh");
    assert_has(&summary, "in run.sh");
    assert_has(&run_next_command(&scratch, &summary).stdout, "process shop");
    assert_eq!(scratch.report("summary", &["out/my run.vsp", "--program", "run.sh"]).0["program"], "run.sh");
}

#[test]
fn under_cargo_run_the_build_is_hidden() {
    let scratch = Scratch::new();
    fs::copy(Scratch::source("reports/spin.rs"), scratch.path("main.rs")).unwrap();
    let manifest = "[package]\nname = 'spin'\nedition = '2021'\n[[bin]]\nname = 'spin'\npath = 'main.rs'\n\
                    [profile.dev]\nopt-level = 1\n[workspace]\n";
    fs::write(scratch.path("Cargo.toml"), manifest).unwrap();
    // The toolchain is within the reach only of the user who runs the tests.
    let mut command = Command::new(scratch.path(".vesper"));
    command.args(["record", "--", env!("CARGO"), "run", "--offline", "--target-dir", "target"]);
    let summary = finish(command.current_dir(scratch.path(""))).success().stderr;
    assert_has(&summary, "spin, under cargo run");
    assert_has(&summary, "of build (");

    let json = scratch.report("summary", &[]).0;
    assert_eq!(json["own_code"][0]["function"], "spin::churn");
    assert_eq!(json["next"], "vesper report --view lines --function churn --process spin");
}

#[test]
fn without_samples_it_says_why() {
    let scratch = Scratch::new();
    assert_has(&scratch.record(&["--", "sleep", "0.3"]).stderr, "vesper record --event wall -- sleep 0.3");
    let summary = scratch.record(&["--frequency", "10", "--", "true"]).stderr;
    assert_has(&summary, "no samples");
    for view in VIEWS {
        // On a busy machine the reason may be the wait for a core, which the summary has as a finding.
        let json = scratch.report(view, &[]).0;
        assert!(json["quality"]["caveats"][0].is_string() || json["findings"][0].is_object(), "{json:#}");
    }
}

#[test]
fn kernel_time_is_charged_or_said_to_be_missing() {
    let scratch = Scratch::new();
    let summary =
        scratch.record(&["--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100"]).stderr;
    let includes_kernel = scratch.report("summary", &[]).0["run"]["includes_kernel"] == true;
    assert_has(
        &summary,
        if includes_kernel { "[kernel]" } else { "spent in the kernel, and is not in these shares" },
    );
}

#[test]
fn a_stripped_program_gets_a_list_and_the_way_to_names() {
    let scratch = built_shop();
    scratch.tool("strip", &["shop"]);
    let summary = scratch.record(&["--", "./shop"]).stderr;
    assert_has(&summary, "shop+0x");
    assert_has(&summary, "`vesper symbolize`");
    assert_has(&run_next_command(&scratch, &summary).stdout, "Called by");
}

#[test]
fn times_that_a_filter_cannot_narrow_say_so() {
    let scratch = built_shop();
    assert!(!scratch.record(&["--", "./shop"]).stderr.contains("unfiltered"));
    for filter in [["--thread", "shop"], ["--to", "100ms"]] {
        assert_has(&scratch.vesper(&["report", filter[0], filter[1]]).stdout, "unfiltered: wall");
    }
}

#[test]
fn in_wall_time_the_worker_leads_and_not_the_thread_that_waits_for_it() {
    let scratch = Scratch::new();
    // The toolchain is within the reach only of the user who runs the tests.
    let arguments = ["--edition=2021", "-O", &Scratch::source("reports/join.rs")];
    finish(Command::new("rustc").args(arguments).current_dir(scratch.path(""))).success();
    for way in ["join", "scope"] {
        let summary = scratch.record(&["--event", "wall", "--", "./join", way]).stderr;
        assert_has(&summary, "Hot path join::work");
        assert_has(&summary, "Set aside as idle");
        assert_has(&summary, "--function work");
    }
}
