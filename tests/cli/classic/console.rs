use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

use super::assert_says;
use crate::support::running::Running;
use crate::support::{Finished, Report, Scratch, finish};

/// A folder with the links on the `PATH`, and a session name of its own. Dropping it stops that session.
pub struct Console {
    pub scratch: Scratch,
    session: String,
    /// Where lines are typed as root.
    roots_home: Option<TempDir>,
}

impl Console {
    pub fn new() -> Console {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let session = format!("classic-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let console = Console { scratch: Scratch::new(), session, roots_home: None };
        console.run("./.vesper classic --install bin && ln -s ../.vesper bin/vesper");
        console
    }

    /// With `tests/programs/classic/NAME.c` built as `NAME`.
    pub fn with(name: &str) -> Console {
        let console = Console::new();
        console.build(&format!("classic/{name}.c"), name, &[]);
        console
    }

    /// The file is the user's own, as one that they built would be.
    pub fn build(&self, source: &str, name: &str, flags: &[&str]) {
        self.scratch.compile("gcc", source, ".built", flags);
        self.run(&format!("cp .built {name}"));
    }

    /// What is [started](Self::start) still runs as the ordinary user.
    pub fn become_root(&mut self) {
        self.roots_home = Some(TempDir::new().unwrap());
    }

    fn shell(&self, line: &str, roots_home: Option<&TempDir>) -> Command {
        let mut command = self.scratch.command("sh");
        if let Some(home) = roots_home {
            command.uid(0).gid(0).env("HOME", home.path());
        }
        let path = format!("{}:/usr/bin:/bin", self.scratch.path("bin").display());
        command.args(["-c", line]).env("PATH", path).env("VESPER_SESSION", &self.session);
        command
    }

    pub fn attempt(&self, line: &str) -> Finished {
        finish(&mut self.shell(line, self.roots_home.as_ref()))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        let finished = self.attempt(line);
        assert_eq!(finished.code, Some(0), "{line}\n{}{}", finished.stdout, finished.stderr);
        finished
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, words: &str) -> Finished {
        let finished = self.attempt(line);
        assert_eq!(finished.code, Some(2), "{line}\n{}{}", finished.stdout, finished.stderr);
        assert_says(&finished.stderr, words);
        finished
    }

    pub fn start(&self, line: &str) -> Running {
        Running::start(&mut self.shell(&format!("exec {line}"), None))
    }

    /// Starts `./service`, and waits for the end of its start-up.
    pub fn service(&self) -> Running {
        let mut service = self.start("./service");
        service.output.expect("ready");
        service
    }

    #[track_caller]
    pub fn report(&self, arguments: &str) -> Report {
        Report(
            serde_json::from_str(&self.run(&format!("vesper report --format json {arguments}")).stdout)
                .unwrap(),
        )
    }

    #[track_caller]
    pub fn calls<const N: usize>(&self, arguments: &str, functions: [&str; N]) -> [u64; N] {
        let report = self.report(&format!("--view functions {arguments}"));
        functions.map(|name| report.find(name).map_or(0, |row| row["calls"].as_u64().unwrap()))
    }

    pub fn has_counters(&self) -> bool {
        let doctor = self.run("vesper doctor").stdout;
        doctor.lines().any(|line| line.starts_with("hardware counters") && line.contains("instructions"))
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.attempt("vesper session stop");
    }
}

/// Has the service take that many steps.
#[track_caller]
pub fn request(service: &mut Running, steps: u64) {
    service.send(&steps.to_string());
    service.output.expect("done");
}

/// Closes its input, and waits for it to succeed.
#[track_caller]
pub fn end(mut running: Running) {
    assert_eq!(running.wait(), Some(0), "{}", running.errors.rest());
}
