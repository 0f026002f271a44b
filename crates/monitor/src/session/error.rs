use std::io;

use serde::{Deserialize, Serialize};
use vesper_collector::CollectError;
use vesper_kernel::Pid;
use vesper_sampler::{Event, SampleError};

use super::Which;
use crate::RecordError;

/// It can cross from the monitor to the command, so causes are held as text.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum SessionError {
    #[error("no session named {name} is running. {advice}")]
    NoSession { name: String, advice: String },
    #[error(
        "a session named {name} is already running. End it with `vesper session stop{flag}`, or choose another name \
         with --session"
    )]
    AlreadyRunning { name: String, flag: String },
    #[error("{0}")]
    BadName(String),
    /// The caller is neither the owner nor root, or the socket is not the owner's.
    #[error("{0}")]
    Denied(String),
    #[error("there is no user named '{0}'; check the name with `getent passwd`")]
    UnknownUser(String),
    #[error("only root can admit another user, such as {0}. Start the session with sudo, or as that user")]
    NeedsRoot(String),
    /// A hardware counter does not work here.
    #[error("{0}")]
    CounterUnavailable(String),
    #[error("{0}")]
    EventUnavailable(String),
    #[error(
        "the session already samples {0}, and only its first launch or attach can choose the event and the rate. \
         Leave them out, or start another session"
    )]
    EventAlreadyChosen(String),
    #[error(
        "the session is for instrumentation, so it has no sampling event. Leave out the event and the rate"
    )]
    NotSampling,
    #[error("there is no process {0} running; check with `ps -e`")]
    NoSuchProcess(Which),
    #[error("there is no thread {0}; `vesper session status` lists the session's threads")]
    NoSuchThread(Pid),
    #[error("no process {0} is in the session; `vesper session status` lists those that are")]
    NotInSession(Which),
    #[error(
        "process {pid} ({name}) has no probes that this session can reach, and a running process cannot be given \
         any. Start it again with `vesper session launch`, or after `vesper instrument FILE`; or sample it"
    )]
    NoProbes { pid: Pid, name: String },
    #[error("{0}")]
    CannotAttach(String),
    /// The `exec` failed. The code is 126 or 127, as a shell gives them.
    #[error("{message}")]
    CannotRun { message: String, exit_code: u8 },
    /// The profile's file cannot be written.
    #[error("{0}")]
    Output(String),
    #[error("the session has {0} marks, and takes no more")]
    TooManyMarks(usize),
    /// A value that is out of range.
    #[error("{0}")]
    Invalid(String),
    #[error("the monitor of session {name} {what}")]
    Unanswered { name: String, what: String },
    #[error("{0}")]
    Other(String),
}

impl From<RecordError> for SessionError {
    fn from(error: RecordError) -> SessionError {
        let message = error.to_string();
        match error {
            RecordError::Sample(SampleError::Unavailable { event, .. }) => match event.parse() {
                Ok(Event::Hardware { .. }) => SessionError::CounterUnavailable(message),
                _ => SessionError::EventUnavailable(message),
            },
            RecordError::Collect(CollectError::Unavailable { .. }) => {
                SessionError::CounterUnavailable(message)
            }
            RecordError::Sample(SampleError::NoSuchProcess(pid)) => {
                SessionError::NoSuchProcess(Which::Id(pid))
            }
            RecordError::Sample(SampleError::CannotAttach { .. } | SampleError::Unsupported { .. }) => {
                SessionError::CannotAttach(message)
            }
            RecordError::Launch { .. } => SessionError::CannotRun { message, exit_code: error.exit_code() },
            RecordError::Output { .. } | RecordError::WouldOverwrite(_) | RecordError::OutputInUse(_) => {
                SessionError::Output(message)
            }
            _ => SessionError::Other(message),
        }
    }
}

impl From<SampleError> for SessionError {
    fn from(error: SampleError) -> SessionError {
        RecordError::from(error).into()
    }
}

impl From<CollectError> for SessionError {
    fn from(error: CollectError) -> SessionError {
        RecordError::from(error).into()
    }
}

impl From<io::Error> for SessionError {
    fn from(error: io::Error) -> SessionError {
        RecordError::from(error).into()
    }
}
