//! What a command asks for.

use std::convert::Infallible;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vesper_kernel::Pid;
use vesper_sampler::{Event, Rate};

use crate::{Measure, Rotation};

/// A session to start.
pub struct Plan {
    /// `None` is `VESPER_SESSION`, or else `default`.
    pub name: Option<String>,
    pub measure: Measure,
    /// Under a launcher, the descendant to profile.
    pub program: Option<String>,
    /// `None` is `NAME-N.vsp` in the working folder.
    pub output: Option<PathBuf>,
    /// Whether the session's switch starts off.
    pub is_paused: bool,
    /// Names or ids of users whose processes may join.
    pub users: Vec<String>,
    /// The time between automatic marks.
    pub auto_mark: Option<Duration>,
    pub rotation: Option<Rotation>,
}

/// What the first launch or attach may choose in place of the session's own event and rate.
#[derive(Clone, Debug)]
pub struct Sampling {
    pub event: Event,
    pub rate: Option<Rate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Which {
    Id(Pid),
    /// Every process that has it.
    Name(String),
}

impl Which {
    /// Fails as an attach would, if there is no such process.
    pub fn check_running(&self) -> Result<(), super::SessionError> {
        crate::processes::find(self, std::process::id()).map(drop)
    }
}

impl FromStr for Which {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Which, Infallible> {
        Ok(text.parse().map_or_else(|_| Which::Name(text.to_owned()), Which::Id))
    }
}

impl fmt::Display for Which {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Which::Id(pid) => write!(formatter, "{pid}"),
            Which::Name(name) => write!(formatter, "named {name}"),
        }
    }
}

/// Whose switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Session,
    Process(Pid),
    Thread(Pid),
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Scope::Session => write!(formatter, "the session"),
            Scope::Process(pid) => write!(formatter, "process {pid}"),
            Scope::Thread(tid) => write!(formatter, "thread {tid}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    On,
    Off,
    Suspend,
    Resume,
    Reset,
}
