//! What a monitor tells.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use vesper_kernel::Pid;

use super::wire::raw_path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Started {
    pub name: String,
    pub monitor: Pid,
    /// Absolute.
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    /// Fallbacks, in whole sentences.
    pub warnings: Vec<String>,
}

/// Of a monitor in the foreground.
#[derive(Clone, Debug)]
pub enum Event {
    Ready(Started),
    /// It was launched or attached to, or it joined by itself.
    Entered(Target),
    /// It ended or was detached.
    Left(Target),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub pid: Pid,
    pub name: String,
}

/// Of a command that was carried out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Those that were attached or detached.
    pub targets: Vec<Target>,
    /// Where the result is not what the user would think, in whole sentences.
    pub warnings: Vec<String>,
}

/// The profile is whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    /// Why it holds no figures, and what to type. The profile has this among its notices too.
    pub why_empty: Option<String>,
    /// Why `path` is in the temporary folder, or else which of the user's names matched nothing.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub session: String,
    pub monitor: Pid,
    pub file: String,
    /// `sample` or `instrument`.
    pub method: String,
    pub event: Option<String>,
    pub owner: String,
    /// Those admitted beside the owner.
    pub users: Vec<String>,
    pub elapsed_ns: u64,
    pub marks: usize,
    /// For a process with no switch of its own.
    #[serde(flatten)]
    pub verdict: Verdict,
    pub processes: Vec<ProcessStatus>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProcessStatus {
    pub pid: Pid,
    pub name: String,
    /// For a thread with no switch of its own.
    #[serde(flatten)]
    pub verdict: Verdict,
    pub threads: Vec<ThreadStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadStatus {
    pub tid: Pid,
    pub name: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub recorded: bool,
    pub state: State,
    /// The switch that `state` is of.
    pub decided_by: Level,
    /// At this very level.
    pub suspends: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Session,
    Process,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    On,
    Off,
    /// By the API's Stop.
    Stopped,
    Suspended,
    /// Under sampling, also a process that uses the API and was never attached.
    Detached,
    /// Under instrumentation: a launcher, or a program that could not be given any.
    NoProbes,
}
