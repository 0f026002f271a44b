use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

const PATIENCE: Duration = Duration::from_secs(60);

/// A process that a test talks to. It is killed if the test ends first.
pub struct Running {
    child: Child,
    pub output: Lines,
    pub errors: Lines,
}

pub struct Lines {
    receiver: Receiver<String>,
    pub seen: String,
}

impl Lines {
    pub fn of(stream: impl Read + Send + 'static) -> Lines {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Lines { receiver, seen: String::new() }
    }

    /// Skips to the next line that holds `text`, and returns what follows that.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        loop {
            let line = self.receiver.recv_timeout(PATIENCE);
            let line = line.unwrap_or_else(|_| panic!("no \"{text}\" after:\n{}", self.seen));
            self.seen += &format!("{line}\n");
            if let Some((_, rest)) = line.split_once(text) {
                return rest.trim().to_owned();
            }
        }
    }

    pub fn expect_end(&mut self) {
        assert_eq!(self.receiver.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
    }

    pub fn rest(&mut self) -> String {
        std::iter::from_fn(|| self.receiver.recv_timeout(PATIENCE).ok()).map(|line| line + "\n").collect()
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (output, errors) =
            (Lines::of(child.stdout.take().unwrap()), Lines::of(child.stderr.take().unwrap()));
        Running { child, output, errors }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn send_line(&mut self) {
        self.send("");
    }

    pub fn send(&mut self, line: &str) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Closes its input, and returns its exit code.
    pub fn wait(&mut self) -> Option<i32> {
        drop(self.child.stdin.take());
        until("the process ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn signal(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// A field of `/proc/PID/status`.
pub fn status(pid: u32, field: &str) -> String {
    let text = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap().trim().to_owned()
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
