use std::cell::OnceCell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use vesper_control::SessionName;
use vesper_kernel::peer::Peer;
use vesper_kernel::{Pid, users};
use vesper_protocol::message::{DEFAULT_SESSION, SESSION_VARIABLE};

use super::wire::{self, Command, Envelope, LONGEST_ANSWER, LONGEST_COMMAND};
use super::{Change, Outcome, Sampling, Saved, Scope, SessionError, Status, Target, Which};
use crate::doors::session_flag;

pub(super) const PATIENCE: Duration = Duration::from_secs(30);
const TARGETS_POLL: Duration = Duration::from_millis(20);

/// A session that was running when it was found.
pub struct Session {
    name: String,
    pub(super) checked_name: SessionName,
    pub(super) owner: u32,
    pub(super) monitor: Pid,
    /// Where a session tells of its file if it ends by itself during a wait, as `record` does.
    end: OnceCell<UnixStream>,
}

/// `None` is `VESPER_SESSION`, or else `default`.
pub(super) fn chosen_name(name: Option<&str>) -> String {
    let variable = SESSION_VARIABLE.to_str().ok().and_then(std::env::var_os).filter(|name| !name.is_empty());
    let inherited = variable.map(|name| name.to_string_lossy().into_owned());
    name.map(str::to_owned).or(inherited).unwrap_or_else(|| DEFAULT_SESSION.to_owned())
}

pub(super) fn checked(name: &str) -> Result<SessionName, SessionError> {
    name.parse::<SessionName>().map_err(|error| SessionError::BadName(error.to_string()))
}

impl Session {
    /// `name` is `NAME` or `USER/NAME`. `None` is `VESPER_SESSION`, or else `default`.
    pub fn find(name: Option<&str>) -> Result<Session, SessionError> {
        vesper_control::clean_up_stale();
        let name = chosen_name(name);
        let (owner, own_name) = match name.split_once('/') {
            Some((user, rest)) => {
                (users::id_of(user).ok_or_else(|| SessionError::UnknownUser(user.into()))?, rest)
            }
            None => (users::current(), name.as_str()),
        };
        let mut session =
            Session { checked_name: checked(own_name)?, name, owner, monitor: 0, end: OnceCell::new() };
        session.monitor = session.connect()?.1;
        Ok(session)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whatever its method was, if it has had no target yet.
    pub fn record_memory(&self) -> Result<Outcome, SessionError> {
        self.ask(Command::RecordMemory)
    }

    pub fn attach(&self, which: &[Which], sampling: Option<Sampling>) -> Result<Outcome, SessionError> {
        self.ask(Command::Attach(which.to_vec(), sampling.map(Into::into)))
    }

    /// None means all.
    pub fn detach(&self, which: &[Which]) -> Result<Outcome, SessionError> {
        self.ask(Command::Detach(which.to_vec()))
    }

    /// It is in effect on return.
    pub fn change(&self, scope: Scope, change: Change) -> Result<Outcome, SessionError> {
        self.ask(Command::Change(scope, change))
    }

    /// The id is from 1 to `i32::MAX`.
    pub fn mark(&self, id: u32, text: &str) -> Result<Outcome, SessionError> {
        self.ask(Command::Mark(id, text.to_owned()))
    }

    pub fn status(&self) -> Result<Status, SessionError> {
        self.ask(Command::Status)
    }

    /// Waits until every target has ended or been detached. Returns those that are left when the time is up.
    pub fn await_targets(&self, limit: Option<Duration>) -> Result<Vec<Target>, SessionError> {
        if self.end.get().is_none() {
            let _ = self.end.set(self.send(Command::AwaitEnd)?);
        }
        let start = Instant::now();
        loop {
            let targets: Vec<Target> = match self.ask(Command::Targets) {
                Err(SessionError::NoSession { .. }) => Vec::new(),
                answer => answer?,
            };
            if targets.is_empty() || limit.is_some_and(|limit| start.elapsed() >= limit) {
                return Ok(targets);
            }
            std::thread::sleep(TARGETS_POLL);
        }
    }

    /// Returns once the file is whole. The targets run on.
    pub fn stop(self) -> Result<Saved, SessionError> {
        // Reading symbols can take any time, so first see that the monitor answers at all.
        let asked = self.ask::<wire::Description>(Command::Describe).and_then(|_| self.send(Command::Stop));
        match (asked.and_then(|stream| self.receive(&stream, None)), self.end.get()) {
            (Err(SessionError::NoSession { .. }), Some(end)) => self.receive(end, None),
            (answer, _) => answer,
        }
    }

    pub(super) fn ask<T: DeserializeOwned>(&self, command: Command) -> Result<T, SessionError> {
        self.receive(&self.send(command)?, Some(PATIENCE))
    }

    fn send(&self, command: Command) -> Result<UnixStream, SessionError> {
        let command = wire::line(&Envelope { pid: std::process::id(), command });
        if command.len() > LONGEST_COMMAND {
            return Err(wire::too_long());
        }
        let (mut stream, _) = self.connect()?;
        // A monitor that refuses the caller does not listen, but has left its reason.
        let _ = stream.write_all(&command);
        Ok(stream)
    }

    fn receive<T: DeserializeOwned>(
        &self,
        stream: &UnixStream,
        limit: Option<Duration>,
    ) -> Result<T, SessionError> {
        let mut answer = Vec::new();
        stream
            .set_read_timeout(limit)
            .and_then(|()| BufReader::new(stream.take(LONGEST_ANSWER)).read_until(b'\n', &mut answer))
            .map_err(|error| self.unanswered(&error))?;
        if answer.is_empty() {
            return Err(self.unanswered(&ErrorKind::UnexpectedEof.into()));
        }
        serde_json::from_slice(&answer).map_err(|_| self.unanswered(&ErrorKind::InvalidData.into()))?
    }

    /// Anyone can take an abstract socket's name, so it checks who has.
    fn connect(&self) -> Result<(UnixStream, Pid), SessionError> {
        let stream = wire::connect(&self.checked_name, self.owner).map_err(|error| match error.kind() {
            ErrorKind::ConnectionRefused => self.absent(),
            _ => self.unanswered(&error),
        })?;
        match Peer::of(&stream).map_err(|error| self.unanswered(&error))? {
            Peer { uid, pid } if uid == self.owner => Ok((stream, pid)),
            Peer { uid, pid } => Err(SessionError::Denied(format!(
                "the name of session {} is held by process {pid} of the user {}, so nothing was sent to it. Choose \
                 another name with --session",
                self.name,
                users::name_of(uid)
            ))),
        }
    }

    fn absent(&self) -> SessionError {
        let is_roots =
            wire::connect(&self.checked_name, 0).and_then(Peer::of).is_ok_and(|peer| peer.uid == 0);
        let advice = match is_roots {
            true => "Root has one of that name, which takes commands only from root".to_owned(),
            false => format!("Start one with `vesper session start{}`", session_flag(&self.checked_name)),
        };
        SessionError::NoSession { name: self.name.clone(), advice }
    }

    fn unanswered(&self, error: &io::Error) -> SessionError {
        let what = match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                format!("has not answered for {} s. If it is stopped, continue it", PATIENCE.as_secs())
            }
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => {
                let advice = "Its monitor ended just now, and its file holds what was recorded".to_owned();
                return SessionError::NoSession { name: self.name.clone(), advice };
            }
            ErrorKind::InvalidData => {
                "gave an answer that is not known. Use the Vesper that started it".to_owned()
            }
            _ => format!("cannot be reached: {error}"),
        };
        SessionError::Unanswered { name: self.name.clone(), what }
    }
}
