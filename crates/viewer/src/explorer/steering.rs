//! What the user does to a recording.

use std::error::Error;

use rustix::process::Signal;
use serde::Deserialize;
use vesper_monitor::session::{Change, Scope, Session, SessionError, State, Which};

use super::recording::{Origin, Recording};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Pause,
    Resume,
    Mark {
        text: String,
    },
    Attach {
        pid: u32,
    },
    /// With no `pid`, or for the last process, it saves the profile. Nothing is ended.
    Detach {
        pid: Option<u32>,
    },
    /// Saves the profile, and ends a program that the Explorer launched.
    Stop,
    /// For a launched program that will not end.
    Kill,
}

impl Recording {
    /// Returns what to tell the user.
    pub fn steer(&self, action: Action) -> Result<Vec<String>, Box<dyn Error>> {
        let session = || Session::find(Some(&self.session)).map_err(|_| "It is not being recorded just now.");
        Ok(match action {
            // Unlike `off`, it leaves the switches that the target has set.
            Action::Pause => session()?.change(Scope::Session, Change::Suspend)?.warnings,
            Action::Resume => {
                let session = session()?;
                let is_suspended = session.status()?.verdict.suspends > 0;
                session
                    .change(Scope::Session, if is_suspended { Change::Resume } else { Change::On })?
                    .warnings
            }
            Action::Mark { text } => {
                let session = session()?;
                session.mark(session.status()?.marks as u32 + 1, &text)?.warnings
            }
            Action::Attach { pid } => session()?.attach(&[Which::Id(pid)], None)?.warnings,
            Action::Detach { pid: None } => self.save(session()?)?,
            Action::Detach { pid: Some(pid) } => {
                let session = session()?;
                let warnings = session.detach(&[Which::Id(pid)])?.warnings;
                let is_empty =
                    session.status()?.processes.iter().all(|it| it.verdict.state == State::Detached);
                if is_empty && self.origin == Origin::Attached { self.save(session)? } else { warnings }
            }
            Action::Stop => {
                // The profile comes first, since a program may take its time to end, or refuse to.
                let saved = session().ok().map(|session| self.save(session));
                if self.origin == Origin::Launched || saved.is_none() {
                    self.signal(Signal::TERM)?;
                }
                match saved {
                    None | Some(Err(SessionError::NoSession { .. })) => Vec::new(),
                    Some(saved) => saved?,
                }
            }
            Action::Kill if self.origin == Origin::Launched && session().is_err() => {
                self.signal(Signal::KILL).map(|()| Vec::new())?
            }
            Action::Kill => {
                return Err("Only a launched program whose profile is saved can be killed.".into());
            }
        })
    }

    /// For a server that is closing. Returns what to tell the user.
    pub fn leave(&self) -> Option<String> {
        let Recording { title, session: name, .. } = self;
        match (self.origin, self.is_running().then(|| Session::find(Some(name)))?) {
            (Origin::Found, _) => None,
            (Origin::Attached, Ok(session)) => Some(match session.stop() {
                Ok(saved) => format!("detached from {title}, and saved {}", saved.path.display()),
                Err(error) => error.to_string(),
            }),
            (Origin::Attached, Err(_)) => self.signal(Signal::TERM).err().map(|error| error.to_string()),
            (Origin::Launched, Ok(_)) => Some(format!(
                "{title} runs on, and its profile is saved when it ends. To save it sooner, open the Explorer again, \
                 or type: vesper session stop --session {name}"
            )),
            (Origin::Launched, Err(_)) => Some(format!("{title} runs on")),
        }
    }

    fn save(&self, session: Session) -> Result<Vec<String>, SessionError> {
        let saved = session.stop()?;
        if saved.path.is_absolute() {
            self.set_file(saved.path);
        }
        Ok(saved.why_empty.into_iter().chain(saved.error).collect())
    }
}
