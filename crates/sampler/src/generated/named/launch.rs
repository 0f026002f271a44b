//! Asking Node.js and Python for a perf map, and clearing up after them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, proc};

use super::perf_map_path;
use crate::code::find;

/// Names the runtime whose perf maps are there only because Vesper asked for them.
const ASKED: &str = "VESPER_PERF_MAP";
const NODE_MAP: &str = "--perf-basic-prof";
const NODE_FLAGS: &str = "--perf-basic-prof --interpreted-frames-native-stack";
/// Between two searches for workers' logs: so long, and so many times the last one's length.
const LEAST_REST: Duration = Duration::from_millis(5);
const REST_FACTOR: u32 = 50;
const FIRST_LINE: u64 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runtime {
    Node,
    Python,
}

impl Runtime {
    fn of(program: &[u8]) -> Option<Runtime> {
        let name = find::file_name(program);
        let is_version = |rest: &[u8]| rest.first().is_none_or(u8::is_ascii_digit);
        let python = name.strip_prefix(b"python").is_some_and(is_version).then_some(Runtime::Python);
        python.or(matches!(name, b"node" | b"nodejs").then_some(Runtime::Node))
    }

    fn name(self) -> &'static str {
        match self {
            Runtime::Node => "node",
            Runtime::Python => "python",
        }
    }
}

/// What makes a command name its generated code: one that runs Node.js or Python, or a script for either.
/// A setting of the user's own is left as it is.
pub fn variables(command: &[OsString]) -> Vec<(OsString, OsString)> {
    let named = command.iter().find_map(|word| Runtime::of(word.as_bytes()));
    let Some(runtime) = named.or_else(|| interpreter(command.first()?)) else { return Vec::new() };
    // It may be inside a word, as in `env NODE_OPTIONS=--perf-basic-prof node`.
    let has_flag = |flag: &str| command.iter().any(|word| word.to_string_lossy().contains(flag));
    let setting = match runtime {
        Runtime::Node => {
            let mut options = env::var_os("NODE_OPTIONS").unwrap_or_default();
            let is_set = has_flag(NODE_MAP) || options.to_string_lossy().contains(NODE_MAP);
            options.push(if options.is_empty() { "" } else { " " });
            options.push(NODE_FLAGS);
            (!is_set).then_some(("NODE_OPTIONS", options))
        }
        Runtime::Python => {
            let has_option = command
                .array_windows()
                .any(|[x, option]| x == "-X" && option.as_bytes().starts_with(b"perf"));
            let has_variable = ["PYTHONPERFSUPPORT", "PYTHON_PERF_JIT_SUPPORT"]
                .iter()
                .any(|it| env::var_os(it).is_some() || has_flag(it));
            (!has_option && !has_flag("-Xperf") && !has_variable).then_some(("PYTHONPERFSUPPORT", "1".into()))
        }
    };
    let with_mark =
        |(name, value): (&str, OsString)| vec![(name.into(), value), (ASKED.into(), runtime.name().into())];
    setting.map(with_mark).unwrap_or_default()
}

/// By the script's `#!` line.
fn interpreter(program: &OsStr) -> Option<Runtime> {
    let path = match program.as_bytes().contains(&b'/') {
        true => Some(PathBuf::from(program)).filter(|path| path.is_file()),
        false => env::split_paths(&env::var_os("PATH")?)
            .map(|folder| folder.join(program))
            .find(|path| path.is_file()),
    };
    let mut start = Vec::new();
    File::open(path?).ok()?.take(FIRST_LINE).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    line.split(u8::is_ascii_whitespace).find_map(Runtime::of)
}

/// The files that a process writes only because Vesper asked. Dropping this removes them.
pub struct Litter {
    pid: Pid,
    perf_map: PathBuf,
    /// Where Node.js starts a log as well.
    folder: Option<PathBuf>,
    rights: Rights,
    has_new_code: bool,
    rests_until: Option<Instant>,
}

impl Litter {
    /// For a process that has just begun `program`.
    pub fn update(litter: &mut Option<Litter>, pid: Pid, program: &str) {
        let new = Runtime::of(program.as_bytes()).and_then(|runtime| Litter::of(pid, runtime));
        // The new one has the same files in its care, and they may be there already.
        if let Some(old) = litter.as_mut().filter(|_| new.is_some()) {
            (old.perf_map, old.folder) = Default::default();
        }
        *litter = new;
    }

    fn of(pid: Pid, runtime: Runtime) -> Option<Litter> {
        let (environment, mark) =
            (fs::read(proc::path(pid, "environ")).ok()?, format!("{ASKED}={}", runtime.name()));
        environment.split(|&byte| byte == 0).find(|variable| *variable == mark.as_bytes())?;
        let folder = fs::read_link(proc::path(pid, "cwd")).ok().filter(|_| runtime == Runtime::Node);
        Some(Litter::new(pid, folder, Rights::of(pid)?))
    }

    fn new(pid: Pid, folder: Option<PathBuf>, rights: Rights) -> Litter {
        Litter { pid, perf_map: perf_map_path(pid), folder, rights, has_new_code: false, rests_until: None }
    }

    pub fn of_child(&self, pid: Pid) -> Litter {
        Litter::new(pid, self.folder.clone(), self.rights.clone())
    }

    /// The process keeps them open, so they may go as soon as Vesper has the map open too.
    pub fn remove(&self) {
        self.rights.lend(|| _ = fs::remove_file(&self.perf_map));
        self.remove_logs();
    }

    /// New code in the map may be a new worker's, which has started a log of its own.
    pub fn tidy(&mut self, has_new_code: bool) {
        self.has_new_code |= has_new_code && self.folder.is_some();
        if self.has_new_code && self.rests_until.is_none_or(|until| until <= Instant::now()) {
            let began = Instant::now();
            self.remove_logs();
            self.has_new_code = false;
            self.rests_until = Some(began + LEAST_REST.max(began.elapsed() * REST_FACTOR));
        }
    }

    /// A worker's is in the working folder of the moment.
    fn remove_logs(&self) {
        let Some(first) = &self.folder else { return };
        self.rights.lend(|| {
            let logs = [first, &proc::path(self.pid, "cwd")].map(|folder| self.logs_in(folder));
            logs.iter().flatten().for_each(|file| _ = fs::remove_file(file));
        });
    }

    fn logs_in(&self, folder: &Path) -> Vec<PathBuf> {
        let end = format!("-{}-v8.log", self.pid);
        let is_log = |name: &str| name.starts_with("isolate-0x") && name.ends_with(&end);
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_str().is_some_and(is_log))
            .map(|entry| entry.path())
            .collect()
    }
}

impl Drop for Litter {
    fn drop(&mut self) {
        self.remove();
    }
}
