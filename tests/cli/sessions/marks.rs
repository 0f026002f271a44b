use super::*;
use crate::support::running::until;

fn launched(bench: &Bench) -> Worker {
    Worker::start(&mut bench.scratch.vesper_command(&["session", "launch", "--wait", "./plain"]))
}

fn column(bench: &Bench, field: &str) -> Vec<u64> {
    let marks = bench.scratch.report("marks", &[]);
    marks
        .rows()
        .iter()
        .map(|row| row[field].as_u64().unwrap_or_else(|| panic!("no {field} in {row}")))
        .collect()
}

#[test]
fn marks_cut_the_profile_exactly() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&[]);
        let mut worker = bench.worker();
        worker.work("first");
        bench.session(&["mark", "1", "=\u{1b}[2J"]);
        worker.work("second");
        assert_says(&bench.session(&["mark", "2", &"é".repeat(600)]).stderr, "cut to 1023 bytes");
        worker.work("third");
        bench.assert_refused(&["mark", "0"], "from 1 to");
        bench.assert_refused(&["mark", "3", &"x".repeat(70_000)], "at most 64 KiB");
        bench.session(&["stop"]);
        assert_eq!(bench.jobs(&["--from", "mark:1", "--to", "mark:2"]), ["second"]);
        assert_eq!(bench.jobs(&["--from", "mark:2"]), ["third"]);
        let marks = bench.scratch.report("marks", &[]);
        let texts: Vec<_> = marks.rows().iter().map(|row| row["text"].as_str().unwrap()).collect();
        assert_eq!(texts, ["=\u{1b}[2J", &"é".repeat(511)]);
    }
}

#[test]
fn usage_counts_only_the_session_and_outlasts_its_targets() {
    for method in METHODS {
        let bench = Bench::new(method);
        let mut worker = bench.outsider();
        worker.work("write");
        // The kernel dates a process only to the tick, and this one must be clearly older than the session.
        worker.work("aside");
        bench.start(&[]);
        if method == "sample" {
            bench.session(&["attach", &worker.pid]);
        }
        for job in ["", "write", "child writes", "first", "grow"] {
            worker.work(job);
            bench.session(&["mark", "1"]);
        }
        worker.running.wait();
        bench.session(&["mark", "2"]);
        bench.session(&["stop"]);
        // The view gives what was used since the mark before.
        let megabytes =
            |field| column(&bench, field).into_iter().map(|bytes| bytes / 1_000_000).collect::<Vec<_>>();
        assert_eq!(megabytes("written_bytes"), [0, 1, 1, 0, 0, 0], "{method}");
        let (resident, cpu) = (megabytes("resident_bytes"), column(&bench, "cpu_ns"));
        assert!(resident[4] >= resident[3] + 50 && resident[5] == 0, "{method} {resident:?}");
        assert!(cpu[3] >= 50_000_000 && cpu[5] < 50_000_000, "{method} {cpu:?}");
        let switches = column(&bench, "context_switches");
        assert!(switches[1..5].iter().sum::<u64>() >= 3, "{method} {switches:?}");
    }
}

#[test]
fn automatic_marks_come_only_on_request() {
    let bench = Bench::new("sample");
    bench.start(&["--auto-mark", "20ms"]);
    until("there are marks", || bench.scratch.report("marks", &[]).rows().len() >= 3);
    bench.session(&["stop"]);
    assert!(bench.scratch.report("marks", &[]).rows().iter().all(|row| row["id"].is_null()));
    assert!(column(&bench, "time_ns").into_iter().zip(1..).all(|(time, number)| time >= number * 20_000_000));
    bench.scratch.record(&["sleep", "0.1"]);
    assert!(bench.scratch.report("marks", &[]).rows().is_empty());
}

#[test]
fn a_flood_of_marks_is_kept_without_cuts() {
    for method in METHODS {
        let bench = Bench::plain(method);
        bench.start(&[]);
        let mut worker = launched(&bench);
        assert_eq!(worker.work("marks 1005"), 1005);
        assert_says(&bench.session(&["mark", "1"]).stderr, "only the first 1000 cut");
        bench.session(&["stop"]);
        assert_eq!(column(&bench, "cpu_ns").len(), 1006);
        assert_says(&bench.notices(), "6 more did not");
    }
}

#[test]
fn the_first_name_stays() {
    const ALREADY_NAMED: u32 = 6;
    for method in METHODS {
        let bench = Bench::plain(method);
        bench.start(&[]);
        let mut worker = launched(&bench);
        worker.work("first");
        bench.session(&["mark", "1"]);
        for (level, name) in ["trial", "shop", "till"].into_iter().enumerate() {
            let answers = [name, "other"].map(|name| worker.work(&format!("name {level} {name}")));
            assert_eq!(answers, [0, ALREADY_NAMED]);
        }
        worker.work("aside");
        worker.running.wait();
        assert_says(&bench.session(&["stop"]).stderr, "trial");
        assert_eq!(bench.jobs(&["--process", "shop"]), ["first", "aside"]);
        assert_eq!(bench.jobs(&["--thread", "till"]), ["first"]);
    }
}

#[test]
fn cpu_time_stays_with_its_mark_when_processes_come_and_go() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&[]);
        let mut steady = bench.worker();
        bench.session(&["mark", "1"]);
        for _ in 0..3 {
            let mut brief = launched(&bench);
            brief.work("first");
            brief.running.wait();
            bench.session(&["mark", "2"]);
            steady.work("first");
            bench.session(&["mark", "3"]);
            bench.session(&["mark", "4"]);
        }
        bench.session(&["stop"]);
        let cpu = column(&bench, "cpu_ns");
        let is_busy: Vec<bool> = cpu[1..10].iter().map(|&ns| ns >= 40_000_000).collect();
        assert_eq!(is_busy, [true, true, false].repeat(3), "{method} {cpu:?}");
    }
}
