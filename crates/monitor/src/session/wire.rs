//! What goes over the commands' socket: on each connection, one line of JSON each way.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use serde::{Deserialize, Serialize};
use vesper_control::SessionName;
use vesper_instrumenter::Selection;
use vesper_kernel::Pid;
use vesper_sampler::Rate;

use super::{Change, Sampling, Scope, SessionError, Which};
use crate::surroundings::Hooks;

pub const LONGEST_COMMAND: usize = 64 << 10;
pub const LONGEST_ANSWER: u64 = 64 << 20;

pub type Answer = Result<serde_json::Value, SessionError>;

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    /// The sender's own idea of its id.
    pub pid: Pid,
    pub command: Command,
}

#[derive(Serialize, Deserialize)]
pub enum Command {
    Describe,
    /// An unused session takes up that method.
    RecordMemory,
    /// Of a child that is held before its `exec`.
    Launch {
        pid: Pid,
        choice: Option<Choice>,
        changes_python: bool,
    },
    Attach(Vec<Which>, Option<Choice>),
    Detach(Vec<Which>),
    Change(Scope, Change),
    Mark(u32, String),
    Status,
    Targets,
    Stop,
    /// It is answered as a stop is, whenever the session ends.
    AwaitEnd,
}

/// A [`Sampling`].
#[derive(Serialize, Deserialize)]
pub struct Choice {
    event: String,
    frequency: Option<u64>,
    period: Option<u64>,
}

/// What a launch needs to know.
#[derive(Clone, Serialize, Deserialize)]
pub struct Description {
    /// The value of `VESPER_MONITOR`.
    pub address: String,
    pub program: Option<String>,
    /// `None` under sampling.
    pub probes: Option<Probes>,
    pub hooks: Option<Hooks>,
}

/// The part of a [`Selection`] that a command line can give.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Probes {
    include: Vec<String>,
    exclude: Vec<String>,
    include_small: bool,
    modules: Vec<String>,
}

pub fn address(name: &SessionName, owner: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{}/commands", name.socket(owner)))
}

/// With a time limit, since a stopped monitor's queue can be full.
pub fn connect(name: &SessionName, owner: u32) -> io::Result<UnixStream> {
    use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType, sockopt};
    let address = address(name, owner)?;
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    sockopt::set_socket_timeout(&socket, sockopt::Timeout::Send, Some(super::client::PATIENCE))?;
    net::connect(
        &socket,
        &SocketAddrUnix::new_abstract_name(address.as_abstract_name().unwrap_or_default())?,
    )?;
    Ok(socket.into())
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(message).unwrap_or_default();
    bytes.push(b'\n');
    bytes
}

pub fn answer(result: Result<impl Serialize, SessionError>) -> Answer {
    serde_json::to_value(result?).map_err(|error| SessionError::Other(error.to_string()))
}

pub fn too_long() -> SessionError {
    SessionError::Invalid(format!("a command to a session holds at most {} KiB", LONGEST_COMMAND >> 10))
}

impl Envelope {
    /// `sender` is the id that the monitor sees.
    pub fn open(bytes: &[u8], sender: Pid) -> Result<Command, SessionError> {
        let Envelope { pid, command } = serde_json::from_slice(bytes).map_err(|_| {
            SessionError::Invalid(
                "the monitor does not know this command. Use the Vesper that started it".into(),
            )
        })?;
        let may_have_ids = match &command {
            Command::Launch { .. }
            | Command::Attach(..)
            | Command::Change(Scope::Process(_) | Scope::Thread(_), _) => true,
            Command::Detach(which) => !which.is_empty(),
            _ => false,
        };
        match may_have_ids && pid != sender {
            true => Err(SessionError::Invalid(
                "the monitor is in another process namespace, where ids differ. Give this command from there"
                    .into(),
            )),
            false => Ok(command),
        }
    }
}

impl Description {
    /// Whether the user has chosen what gets probes.
    pub fn has_choices(&self) -> bool {
        self.probes.as_ref().is_some_and(|probes| self.program.is_some() || *probes != Probes::default())
    }
}

impl From<Sampling> for Choice {
    fn from(Sampling { event, rate }: Sampling) -> Choice {
        let (frequency, period) = match rate {
            Some(Rate::Frequency(hertz)) => (Some(hertz), None),
            Some(Rate::Period(period)) => (None, Some(period)),
            None => (None, None),
        };
        Choice { event: event.name().to_owned(), frequency, period }
    }
}

impl Choice {
    pub fn into_sampling(self) -> Result<Sampling, SessionError> {
        let rate = self.frequency.map(Rate::Frequency).or(self.period.map(Rate::Period));
        Ok(Sampling { event: self.event.parse()?, rate })
    }
}

impl From<&Selection> for Probes {
    fn from(Selection { include, exclude, include_small, modules, .. }: &Selection) -> Probes {
        let [include, exclude] =
            [include, exclude].map(|specs| specs.iter().map(ToString::to_string).collect());
        Probes { include, exclude, include_small: *include_small, modules: modules.clone() }
    }
}

impl Probes {
    pub fn into_selection(self) -> Selection {
        let Probes { include, exclude, include_small, modules } = self;
        let [include, exclude] =
            [include, exclude].map(|specs| specs.iter().flat_map(|it| it.parse()).collect());
        Selection { include, exclude, include_small, modules, insertions: Vec::new() }
    }
}

/// A path as its bytes, which need not be UTF-8.
pub mod raw_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
