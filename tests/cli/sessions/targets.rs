use super::*;
use crate::support::finish;
use crate::support::running::status;

#[test]
fn a_launched_program_has_the_commands_surroundings_and_is_recorded() {
    for method in METHODS {
        let bench = Bench::plain(method);
        bench.start(&[]);
        let script = "mkdir -p below; cd below; echo in | WORD=mine ../.vesper session launch --wait -- \
                      sh -c 'cat; echo $WORD ${PWD##*/}; exit 9'";
        let outcome = finish(bench.scratch.command("sh").args(["-c", script]));
        assert_eq!(
            (outcome.code, outcome.stdout.as_str()),
            (Some(9), "in\nmine below\n"),
            "{}",
            outcome.stderr
        );

        let outcome = finish(
            bench.scratch.command("sh").args(["-c", "echo first | ./.vesper session launch ./worker"]),
        );
        let pid = outcome.stdout.lines().find(|line| line.parse::<u32>().is_ok()).unwrap();
        assert_says(&outcome.stdout, &format!("ready {pid}"));
        bench.session(&["stop", "--wait"]);
        assert_eq!(bench.jobs(&["--process", pid]), ["first"]);
    }
}

#[test]
fn a_launch_that_fails_has_the_shells_codes_and_spares_the_session() {
    for method in METHODS {
        let bench = Bench::plain(method);
        std::fs::write(bench.scratch.path("data"), "").unwrap();
        bench.start(&[]);
        assert_eq!(bench.attempt(&["launch", "no-such-program"]).code, Some(127));
        assert_eq!(bench.attempt(&["launch", "./data"]).code, Some(126));
        assert_eq!(bench.status()["processes"], serde_json::json!([]));
    }
}

#[test]
fn a_mistake_in_the_selection_is_found_before_the_program_runs() {
    let bench = Bench::plain("instrument");
    bench.scratch.compile("cc", "reports/shop.c", "shop", &[]);
    bench.start(&["--include", "no_such_function"]);
    let outcome = bench.attempt(&["launch", "./shop"]);
    assert_error(&outcome, "no_such_function");
    assert_eq!(outcome.stdout, "");
    assert_says(&bench.session(&["stop"]).stderr, "none was launched");
}

#[test]
fn detached_work_is_left_out_and_a_process_can_come_back() {
    for (method, options) in [("sample", &[][..]), ("sample", &["--sampler", "timer"]), ("instrument", &[])] {
        let bench = Bench::new(method);
        bench.start(options);
        let (mut one, mut other) = (bench.worker(), bench.worker());
        one.work("first");
        assert_says(&bench.session(&["detach", &one.pid]).stderr, &format!("detached worker ({})", one.pid));
        assert_eq!(status(one.running.pid(), "TracerPid"), "0");
        bench.assert_refused(&["detach", &one.pid], "is in the session");
        one.work("second");
        other.work("second");
        bench.session(&["attach", &one.pid]);
        assert_says(&bench.session(&["attach", &one.pid]).stderr, "already in the session");
        one.work("third");
        bench.session(&["detach"]);
        one.work("aside");
        other.work("aside");
        bench.session(&["stop", "--wait"]);
        assert_eq!(bench.jobs(&["--process", &one.pid]), ["first", "third"], "{method} {options:?}");
        assert_eq!(bench.jobs(&["--process", &other.pid]), ["second"], "{method} {options:?}");
    }
}

#[test]
fn a_name_attaches_all_that_have_it_and_never_vesper() {
    let bench = Bench::plain("sample");
    // Longer than the kernel keeps, and no other test's.
    let name = format!("{}-worker", bench.scratch.session());
    bench.scratch.tool("cp", &["worker", &name]);
    let mut workers = [(); 2].map(|()| Worker::start(&mut bench.scratch.command(format!("./{name}"))));
    let own_name = format!("{}-own", bench.scratch.session());
    bench.scratch.tool("ln", &[".vesper", &own_name]);
    finish(bench.scratch.command(format!("./{own_name}")).args(["session", "start"])).success();

    bench.assert_refused(&["attach", &name, "4194305"], "there is no process 4194305");
    bench.assert_refused(&["attach", &own_name], "there is no process named");
    bench.assert_refused(&["attach", &bench.status()["monitor"].to_string()], "is Vesper itself");
    assert_says(&bench.session(&["attach", &name]).stderr, "2 processes are named");
    workers[0].work("first");
    workers[1].work("second");
    bench.session(&["detach", &name]);
    workers[1].work("third");
    bench.session(&["stop"]);
    assert_eq!(bench.jobs(&[]), ["first", "second"]);
}

#[test]
fn a_process_without_probes_cannot_be_attached() {
    let bench = Bench::plain("instrument");
    bench.start(&[]);
    bench.assert_refused(&["attach", &bench.outsider().pid], "Start it again with `vesper session launch`");
}

#[test]
fn only_the_first_target_chooses_the_event() {
    let bench = Bench::plain("sample");
    bench.start(&[]);
    bench.session(&["mark", "1"]);
    let (mut one, other) = (bench.outsider(), bench.outsider());
    bench
        .assert_refused(&["attach", "--event", "cpu", "--frequency", "0", &one.pid], "the frequency must be");
    bench.session(&["attach", "--event", "page-faults", "--period", "100", &one.pid]);
    bench.assert_refused(&["attach", "--event", "cpu", &other.pid], "already samples page-faults");
    one.work("grow");
    assert_eq!(bench.status()["event"], "page-faults");
    bench.session(&["stop"]);
    assert!(bench.scratch.report("functions", &[]).row("main")["inclusive_events"].as_u64() >= Some(100));
}
