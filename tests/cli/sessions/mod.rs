mod lifetime;
mod marks;
mod permissions;
mod recordings;
mod rotation;
mod switches;
mod targets;

use std::process::Command;

use serde_json::Value;

use crate::support::running::Running;
use crate::support::{Finished, Scratch};

const METHODS: [&str; 2] = ["sample", "instrument"];
const JOBS: [&str; 4] = ["first", "second", "third", "aside"];

/// A folder with `worker`, which under instrumentation has its probes on disk.
struct Bench {
    scratch: Scratch,
    method: &'static str,
}

struct Worker {
    running: Running,
    pid: String,
    helper: String,
}

impl Bench {
    fn new(method: &'static str) -> Bench {
        let bench = Bench::plain(method);
        if method == "instrument" {
            bench.scratch.vesper(&["instrument", "plain", "--output-dir", "probed"]).success();
            bench.scratch.tool("cp", &["probed/plain", "worker"]);
        }
        bench
    }

    /// `worker` has no probes. In either case `plain` has none.
    fn plain(method: &'static str) -> Bench {
        let scratch = Scratch::new();
        scratch.compile("cc", "sessions/worker.c", "plain", &["-ldl"]);
        scratch.tool("cp", &["plain", "worker"]);
        Bench { scratch, method }
    }

    #[track_caller]
    fn start(&self, options: &[&str]) -> Finished {
        self.session(&[&["start", "--method", self.method], options].concat())
    }

    /// Runs `vesper session ARGUMENTS`, which must succeed.
    #[track_caller]
    fn session(&self, arguments: &[&str]) -> Finished {
        self.attempt(arguments).success()
    }

    fn attempt(&self, arguments: &[&str]) -> Finished {
        self.scratch.vesper(&[&["session"], arguments].concat())
    }

    #[track_caller]
    fn assert_refused(&self, arguments: &[&str], phrase: &str) {
        assert_error(&self.attempt(arguments), phrase);
    }

    fn outsider(&self) -> Worker {
        Worker::start(&mut self.scratch.command("./worker"))
    }

    /// One that is in the session.
    fn worker(&self) -> Worker {
        let worker = self.outsider();
        if self.method == "sample" {
            self.session(&["attach", &worker.pid]);
        }
        worker
    }

    fn status(&self) -> Value {
        serde_json::from_str(&self.session(&["status", "--format", "json"]).stdout).unwrap()
    }

    /// The jobs that the newest profile has figures for.
    #[track_caller]
    fn jobs(&self, filters: &[&str]) -> Vec<&'static str> {
        let functions = self.scratch.report("functions", filters);
        JOBS.into_iter().filter(|job| functions.find(job).is_some()).collect()
    }

    fn notices(&self) -> String {
        self.scratch.report("functions", &[]).0["quality"]["notices"].to_string()
    }
}

impl Worker {
    fn start(command: &mut Command) -> Worker {
        let mut running = Running::start(command);
        let ids = running.output.expect("ready");
        let (pid, helper) = ids.split_once(' ').unwrap();
        Worker { running, pid: pid.to_owned(), helper: helper.to_owned() }
    }

    /// Returns when it is done, with the number that it answered.
    #[track_caller]
    fn work(&mut self, job: &str) -> u32 {
        self.running.send(job);
        self.running.output.expect("done").parse().unwrap()
    }
}

#[track_caller]
fn assert_says(text: &str, phrase: &str) {
    let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(unwrapped.contains(phrase), "no \"{phrase}\" in:\n{text}");
}

#[track_caller]
fn assert_error(outcome: &Finished, phrase: &str) {
    assert_eq!(outcome.code, Some(2), "{outcome:?}");
    assert_says(&outcome.stderr, phrase);
}
