use super::running::Running;
use super::*;
use crate::support::{finish, have};

fn with_plugins() -> Scratch {
    let scratch = built("host", &["-ldl"]);
    build_plugin(&scratch, "a.so", "first");
    build_plugin(&scratch, "b.so", "other");
    scratch
}

fn assert_two_to_one(scratch: &Scratch, case: &str) {
    let functions = scratch.report("functions", &["--process", "host"]);
    let (first, other) = (functions.share("first"), functions.share("other"));
    assert!((first - 66.7).abs() < 10.0 && (other - 33.3).abs() < 10.0, "{case}: {:#}", functions.0);
}

#[test]
fn plugins_that_share_an_address_keep_their_own_names() {
    let scratch = with_plugins();
    for sampler in SAMPLERS {
        scratch.record(&["--sampler", sampler, "./host", "./a.so", "./b.so", "./a.so"]);
        assert_two_to_one(&scratch, sampler);
    }
}

#[test]
fn a_plugin_that_is_overwritten_or_deleted_keeps_its_names() {
    let scratch = with_plugins();
    for sampler in SAMPLERS {
        let steps = [
            "!cp a.so p.so",
            "./p.so",
            "!cp b.so p.so",
            "./p.so",
            "!rm p.so; cp a.so p.so",
            "./p.so",
            "!rm p.so",
        ];
        scratch.record(&[&["--sampler", sampler, "./host"][..], &steps].concat());
        assert_two_to_one(&scratch, sampler);
    }
}

#[test]
fn attaching_names_a_program_and_a_library_that_were_replaced() {
    let scratch = attach::with_service();
    let mut service = Running::start(&mut scratch.command("./service"));
    service.output.expect("timers");
    build_plugin(&scratch, "new.so", "impostor");
    scratch.tool("mv", &["new.so", "libwork.so"]);
    scratch.tool("rm", &["service"]);
    scratch.record(&["--pid", &service.pid().to_string(), "--duration", "1s"]);
    Verdict::of(&scratch.report("call-tree", &[]), "work", &["serve", "run"]).assert_whole("replaced");
}

#[test]
fn attaching_names_a_process_in_another_container() {
    let scratch = attach::with_service();
    let unshare = ["-Urmpf", "--mount-proc", "--kill-child"];
    if !have(&["unshare"]) || finish(scratch.command("unshare").args(unshare).arg("true")).code != Some(0) {
        return eprintln!("skipped: this machine allows no user namespaces");
    }
    let script = "mkdir -p private && mount -t tmpfs none private && cp service libwork.so private && exec private/service";
    let mut container = Running::start(scratch.command("unshare").args(unshare).args(["sh", "-c", script]));
    container.output.expect("timers");
    for sampler in SAMPLERS {
        scratch.record(&["--sampler", sampler, "--pid", &container.pid().to_string(), "--duration", "1s"]);
        Verdict::of(&scratch.report("call-tree", &[]), "work", &["serve", "run"]).assert_whole(sampler);
    }
    assert_eq!(container.wait(), Some(0));
}
