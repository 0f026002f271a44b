use super::*;

#[test]
fn a_change_is_in_effect_when_the_command_returns() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&["--paused"]);
        let (mut one, mut other) = (bench.worker(), bench.worker());
        let mut all_work =
            |job| [&mut one, &mut other].map(|worker| (worker.work(job), worker.pid.clone()).1);
        let [pid, other_pid] = all_work("first");
        bench.session(&["on", "--pid", &pid]);
        all_work("second");
        bench.session(&["off"]);
        all_work("third");
        bench.session(&["on"]);
        bench.session(&["suspend", "--pid", &pid]);
        all_work("aside");
        bench.session(&["stop"]);
        assert_eq!(bench.jobs(&["--process", &pid]), ["second"], "{method}");
        assert_eq!(bench.jobs(&["--process", &other_pid]), ["aside"], "{method}");
    }
}

#[test]
fn status_names_the_switch_that_decides() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&[]);
        let mut worker = bench.worker();
        let (pid, helper) = (worker.pid.clone(), worker.helper.clone());
        let after = |command: &[&str]| {
            bench.session(command);
            let status = bench.status();
            assert_eq!(status["processes"][0]["pid"].to_string(), pid);
            let threads = status["processes"][0]["threads"].as_array().unwrap().iter();
            let describe = |thread: &Value| {
                assert_eq!(thread["recorded"], thread["state"] == "on");
                ["name", "decided_by", "state"].map(|field| thread[field].as_str().unwrap()).join(" ")
            };
            threads.map(describe).collect::<Vec<_>>()
        };
        assert_eq!(after(&["off", "--tid", &helper]), ["worker session on", "helper thread off"]);
        worker.work("first");
        worker.work("aside");
        assert_says(&bench.session(&["status"]).stdout, &format!("{helper} no thread: off helper"));
        assert_eq!(after(&["on", "--pid", &pid]), ["worker process on", "helper thread off"]);
        assert_eq!(after(&["reset", "--tid", &helper]), ["worker process on", "helper process on"]);
        assert_eq!(after(&["suspend"]), ["worker session suspended", "helper session suspended"]);
        assert_eq!(after(&["off"]), ["worker session off", "helper session off"]);
        bench.session(&["stop"]);
        assert_eq!(bench.jobs(&[]), ["first"]);
    }
}

#[test]
fn a_result_that_would_surprise_is_warned_of() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&[]);
        let (worker, outsider) = (bench.worker(), Worker::start(&mut bench.scratch.command("./plain")));
        let said = |command: &[&str]| bench.session(command).stderr;
        assert_eq!(said(&["on", "--pid", &worker.pid]), "");
        assert_says(&said(&["on", "--pid", &outsider.pid]), "is not in the session");
        assert_says(&said(&["resume"]), "was not suspended");
        assert_eq!(said(&["suspend"]), "");
        assert_says(&said(&["suspend"]), "needs 2 resumes");
        assert_says(&said(&["on", "--tid", &worker.helper]), "the session is suspended");
        assert_says(&said(&["resume"]), "it is suspended");
        assert_eq!(said(&["resume"]), "");
        assert_eq!(said(&["off", "--pid", &worker.pid]), "");
        assert_says(&said(&["on"]), &format!("process {} is still off", worker.pid));
        bench.assert_refused(&["on", "--tid", "4194305"], "there is no thread 4194305");
        bench.assert_refused(&["off", "--pid", "0"], "there is no process 0");
        bench.assert_refused(&["on", "--pid", &worker.helper], "is a thread of process");
        bench.assert_refused(&["reset"], "--pid or --tid");
    }
}

#[test]
fn a_thread_that_is_left_off_is_named() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&["--paused"]);
        let mut worker = bench.worker();
        let pid = worker.pid.clone();
        bench.session(&["off", "--tid", &pid]);
        assert_says(&bench.session(&["on"]).stderr, &format!("Thread {pid} is still off"));
        assert_says(&bench.session(&["on", "--pid", &pid]).stderr, &format!("Thread {pid} is still off"));
        worker.work("first");
        bench.session(&["stop"]);
        assert_says(&bench.notices(), &format!("because thread {pid} was switched off"));
    }
}
