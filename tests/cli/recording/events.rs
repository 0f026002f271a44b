use super::*;

fn events_under(scratch: &Scratch, function: &str) -> f64 {
    scratch.report("functions", &[]).row(function)["inclusive_events"].as_f64().unwrap()
}

#[test]
fn system_calls_are_counted_exactly_or_by_period() {
    let scratch = built("events", &[]);
    for (options, tolerance) in
        [(&[][..], 0.0), (&["--period", "10"], 10.0), (&["--frequency", "2000"], 500.0)]
    {
        scratch.record(&[options, &["--event", "syscalls", "./events", "syscalls"]].concat());
        for (function, calls) in [("few", 1000.0), ("many", 3000.0)] {
            assert!((events_under(&scratch, function) - calls).abs() <= tolerance, "{options:?}: {function}");
        }
    }
}

#[test]
fn page_faults_are_charged_to_the_code_that_takes_them() {
    let scratch = built("events", &[]);
    for (options, tolerance) in [(&[][..], 50.0), (&["--period", "20"], 80.0)] {
        scratch.record(&[options, &["--event", "page-faults", "./events", "page-faults"]].concat());
        for (function, faults) in [("few", 1000.0), ("many", 3000.0)] {
            let counted = events_under(&scratch, function);
            assert!((counted - faults).abs() <= tolerance, "{options:?}: {counted} in {function}");
        }
    }
    let summary = scratch.record(&["--event", "page-faults", "./events", "kernel-faults"]).stderr;
    assert_says(&summary, "page faults are not in the samples");
    let refused = scratch.vesper(&["record", "--event", "page-faults", "--frequency", "1000", "true"]);
    assert_says(&refused.stderr, "Use --period");
}

#[test]
fn wall_gives_waiting_and_working_their_true_times() {
    for (sampler, flag) in [("perf", "-O2"), ("perf", "-fno-omit-frame-pointer"), ("timer", "-O0")] {
        let scratch = built("events", &["-fno-omit-frame-pointer", "-fomit-frame-pointer", flag]);
        let timings = scratch.record(&["--event", "wall", "--sampler", sampler, "./events", "wall"]).stdout;
        let tree = scratch.report("call-tree", &[]);
        for (function, ms) in timings.lines().map(|line| line.split_once(' ').unwrap()) {
            let verdict = Verdict::of(&tree, function, &["_start", "main"]);
            verdict.assert_whole(flag);
            let ratio = verdict.whole as f64 / ms.parse::<f64>().unwrap();
            assert!((0.75..1.25).contains(&ratio), "{sampler} {flag}: {function} took {ms} ms: {verdict:?}");
        }
    }
}

#[test]
fn wall_cuts_a_blocked_stack_rather_than_guess_a_variable_frame() {
    let scratch = built("events", &[]);
    scratch.record(&["--event", "wall", "./events", "alloca"]);
    let verdict = Verdict::of(&scratch.report("call-tree", &[]), "nap_with_alloca", &["_start", "main"]);
    // It is whole where the C library happens to have saved the frame pointer.
    assert!(verdict.wrong.is_empty() && verdict.whole + verdict.cut >= 50, "{verdict:?}");
}

#[test]
fn kernel_time_is_charged_to_its_caller_or_declared_missing() {
    let scratch = built("events", &[]);
    scratch.record(&["--sampler", "timer", "./events", "kernel"]);
    Verdict::of(&scratch.report("call-tree", &[]), "[kernel]", &[]).assert_whole("timer");
    assert!(scratch.report("functions", &[]).share("copy_in_kernel") > 90.0);

    let summary = scratch.record(&["./events", "kernel"]).stderr;
    if scratch.report("functions", &[]).share("[kernel]") < 50.0 {
        assert_says(&summary, "--sampler timer");
    }
    if rustix::process::geteuid().is_root() {
        scratch.tool("./.vesper", &["record", "./events", "kernel"]);
        let functions = scratch.report("functions", &[]);
        assert!(
            functions.share("[kernel]").min(functions.share("copy_in_kernel")) > 80.0,
            "{:#}",
            functions.0
        );
    }
}

#[test]
fn frequency_and_period_set_the_rate_of_a_clock() {
    let scratch = built("stacks", &[]);
    for options in [["--frequency", "200"], ["--period", "5000000"]] {
        scratch.record(&[&options[..], &["./stacks", "deep", "1"]].concat());
        let samples = scratch.report("functions", &[]).samples();
        assert!((45..90).contains(&samples), "{options:?}: {samples}");
    }
}

#[test]
fn a_hardware_counter_works_or_the_error_says_why_and_what_does() {
    let scratch = built("stacks", &[]);
    let doctor = scratch.vesper(&["doctor"]).success().stdout;
    let outcome =
        scratch.vesper(&["record", "--event", "instructions", "sh", "-c", "echo ran; ./stacks deep 1"]);
    if doctor.contains("instructions") {
        outcome.success();
        assert!(scratch.report("functions", &[]).share("leaf") > 50.0);
    } else {
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(125), ""));
        assert_says(&outcome.stderr, "cpu, wall, page-faults, syscalls");
        let is_virtual = std::fs::read_to_string("/proc/cpuinfo").unwrap().contains(" hypervisor");
        assert_eq!([&outcome.stderr, &doctor].map(|text| text.contains("virtual machine")), [is_virtual; 2]);
    }
}
