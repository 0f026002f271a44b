use rustix::process::Signal;

use super::running::{Running, signal, status};
use super::*;

pub fn with_service() -> Scratch {
    let scratch = Scratch::new();
    build_plugin(&scratch, "libwork.so", "work");
    build(&scratch, "service", "service", &["-L.", "-lwork", "-Wl,-rpath,$ORIGIN"]);
    scratch
}

#[test]
fn an_attached_process_is_sampled_and_left_as_it_was() {
    let scratch = with_service();
    let mut service = Running::start(&mut scratch.command("./service"));
    service.output.expect("timers");
    let pid = service.pid().to_string();
    let cases: [(&[&str], &str); 5] = [
        (&[], "serve"),
        (&["--sampler", "timer"], "serve"),
        (&["--event", "wall"], "doze"),
        (&["--event", "wall", "--sampler", "timer"], "doze"),
        (&["--event", "syscalls"], "serve"),
    ];
    for (options, function) in cases {
        scratch.record(&[options, &["--pid", &pid, "--duration", "700ms"]].concat());
        Verdict::of(&scratch.report("call-tree", &[]), function, &[]).assert_whole(&options.join(" "));
        assert_eq!(status(service.pid(), "TracerPid"), "0");
        service.send_line();
        service.output.expect("0 timers");
    }
    assert!(scratch.path("service-5.vsp").exists());
    assert_eq!(service.wait(), Some(0));
}

#[test]
fn ctrl_c_detaches_and_saves() {
    let scratch = with_service();
    let mut service = Running::start(&mut scratch.command("./service"));
    service.output.expect("timers");
    let mut vesper =
        Running::start(&mut scratch.vesper_command(&["record", "--pid", &service.pid().to_string()]));
    vesper.errors.expect("Ctrl-C detaches");
    std::thread::sleep(std::time::Duration::from_millis(500));
    signal(vesper.pid(), Signal::INT);
    assert_eq!(vesper.wait(), Some(0));
    assert!(scratch.report("functions", &[]).share("work") > 80.0);
    assert_eq!(service.wait(), Some(0));
}

#[test]
fn the_recording_ends_with_the_attached_process() {
    let scratch = with_service();
    for sampler in SAMPLERS {
        let mut service = Running::start(&mut scratch.command("./service"));
        service.output.expect("timers");
        let arguments = ["record", "--sampler", sampler, "--pid", &service.pid().to_string()];
        let mut vesper = Running::start(&mut scratch.vesper_command(&arguments));
        vesper.errors.expect("recording process");
        assert_eq!((service.wait(), vesper.wait()), (Some(0), Some(0)));
        vesper.errors.expect("Saved");
    }
}

#[test]
fn a_process_that_is_missing_or_another_users_is_refused_and_leaves_no_file() {
    let scratch = Scratch::new();
    let missing = scratch.vesper(&["record", "--pid", "4194305", "-o", "out.vsp"]);
    assert_eq!(missing.code, Some(125));
    assert_says(&missing.stderr, "there is no process 4194305");
    if rustix::process::geteuid().is_root() {
        let roots = Running::start(&mut std::process::Command::new("cat"));
        let refused = scratch.vesper(&["record", "--pid", &roots.pid().to_string(), "-o", "out.vsp"]);
        assert_eq!(refused.code, Some(125));
        assert_says(&refused.stderr, "belongs to another user");
    }
    assert!(!scratch.path("out.vsp").exists());
}
