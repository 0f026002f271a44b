use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde::Serialize;
use serde_json::{Value, json};
use vesper_monitor::session::{Session, Status};
use vesper_project::PastProfile;

use super::leaders::Leaders;
use super::locked;
use super::output::Output;
use crate::Profiles;

/// A recorder that is still there this long after saving is waiting for its program.
const SUMMARY_TIME: Duration = Duration::from_secs(2);
/// A file that has not changed for this long is taken to be closed.
const SAVING_TIME: Duration = Duration::from_secs(60);

/// A session that the Explorer shows, from its start until the user dismisses it.
pub struct Recording {
    pub id: u64,
    pub title: String,
    pub origin: Origin,
    pub session: String,
    /// The target of `vesper.toml`, and the profiles that it had before.
    pub target: Option<(String, Vec<PastProfile>)>,
    recorder: Option<(Mutex<Child>, Output)>,
    file: Mutex<Option<PathBuf>>,
    leaders: Mutex<Leaders>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Launched,
    Attached,
    /// Started from a terminal, or by an earlier server.
    Found,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Starting,
    Recording,
    Paused,
    Saving,
    /// The profile is saved, and the program has not ended.
    RunsOn,
    Ended,
}

impl Recording {
    /// `command` is, or becomes, `vesper record`.
    pub fn start(title: &str, origin: Origin, command: &mut Command) -> io::Result<Recording> {
        let output = Output::new()?;
        vesper_kernel::daemon::leave_terminal(command);
        let child = command.stdin(Stdio::null()).stdout(output.stream()?).stderr(output.stream()?).spawn()?;
        let recording = Recording::new(title, origin, format!("record-{}", child.id()));
        Ok(Recording { recorder: Some((Mutex::new(child), output)), ..recording })
    }

    /// The session that is writing the profile, if it is this user's.
    pub fn find(profile: &PastProfile) -> Option<Recording> {
        let pid = writer_of(&profile.path)?;
        let session = profile.run()?.session.unwrap_or_else(|| format!("record-{pid}"));
        let title = profile.path.file_stem()?.to_string_lossy();
        let recording = Recording::new(&title, Origin::Found, session);
        *locked(&recording.file) = Some(profile.path.clone());
        let name = profile.path.file_name()?.to_string_lossy();
        recording.status().filter(|it| Path::new(&it.file).ends_with(&*name))?;
        Some(recording)
    }

    fn new(title: &str, origin: Origin, session: String) -> Recording {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, (file, leaders)) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), Default::default());
        Recording {
            id,
            title: title.to_owned(),
            origin,
            session,
            target: None,
            recorder: None,
            file,
            leaders,
        }
    }

    pub fn file(&self) -> Option<PathBuf> {
        locked(&self.file).clone()
    }

    pub fn set_file(&self, file: PathBuf) {
        *locked(&self.file) = Some(file);
    }

    pub fn is_running(&self) -> bool {
        match &self.recorder {
            Some((child, _)) => matches!(locked(child).try_wait(), Ok(None)),
            None => {
                let is_saving = |file: PathBuf| age(&file) < SAVING_TIME && writer_of(&file).is_some();
                self.has_session() || self.file().is_some_and(is_saving)
            }
        }
    }

    pub fn has_session(&self) -> bool {
        Session::find(Some(&self.session)).is_ok()
    }

    /// Signals the recorder and all that it started. Its id is not free for reuse before it is reaped here.
    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        let Some((child, _)) = &self.recorder else { return Ok(()) };
        let mut child = locked(child);
        match child.try_wait()? {
            None => Ok(rustix::process::kill_process_group(Pid::from_child(&child), signal)?),
            Some(_) => Ok(()),
        }
    }

    /// For the page. `folder` is the one that a recorder's own names lead from.
    pub fn describe(&self, folder: &Path, profiles: &Profiles) -> Value {
        let is_running = self.is_running();
        let status = is_running.then(|| self.status()).flatten();
        if let Some(status) = &status {
            locked(&self.file).get_or_insert_with(|| folder.join(&status.file));
        }
        let file = self.file().filter(|file| file.is_file());
        let stage = match (&status, &file) {
            (Some(status), _) if is_recording(status) => Stage::Recording,
            (Some(_), _) => Stage::Paused,
            _ if !is_running => Stage::Ended,
            (None, None) => Stage::Starting,
            (None, Some(file)) if age(file) > SAVING_TIME => Stage::RunsOn,
            (None, Some(file)) if age(file) > SUMMARY_TIME && writer_of(file).is_none() => Stage::RunsOn,
            (None, Some(_)) => Stage::Saving,
        };
        let ending = self.recorder.as_ref().and_then(|(child, _)| locked(child).try_wait().ok()?);
        json!({
            "id": self.id,
            "title": self.title,
            "origin": self.origin,
            "target": self.target.as_ref().map(|(name, _)| name),
            "stage": stage,
            "status": status,
            "exit_code": ending.and_then(|ending| ending.code()),
            "output": self.recorder.as_ref().map(|(_, output)| output.tail()),
            "profile": file.as_ref().map(|file| profiles.add(file)),
            "file": file.as_ref().map(|file| file.strip_prefix(folder).unwrap_or(file).to_string_lossy()),
            "leaders": file.map(|file| locked(&self.leaders).of(&file, status.is_some())).unwrap_or_default(),
        })
    }

    fn status(&self) -> Option<Status> {
        Session::find(Some(&self.session)).and_then(|session| session.status()).ok()
    }
}

fn is_recording(status: &Status) -> bool {
    let mut threads = status.processes.iter().flat_map(|process| &process.threads);
    status.verdict.recorded || threads.any(|thread| thread.verdict.recorded)
}

fn age(file: &Path) -> Duration {
    file.metadata()
        .and_then(|file| file.modified())
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}

/// A recorder locks its file. Trying the lock from here could take it from one that is just starting. Reading
/// the kernel's list holds up every program's locks for a moment, so it is not for each poll of a recording.
pub fn writer_of(file: &Path) -> Option<u32> {
    let inode = format!(":{}", file.metadata().ok()?.ino());
    fs::read_to_string("/proc/locks").ok()?.lines().find_map(|line| {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "FLOCK", _, "WRITE", pid, place, ..] if place.ends_with(&inode) => pid.parse().ok(),
            _ => None,
        }
    })
}
