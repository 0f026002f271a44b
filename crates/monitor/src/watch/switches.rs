//! Commands that move a switch, and warnings where the result is not what the user would think.

use vesper_control::Subject;
use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Status};
use vesper_protocol::switch::{self, Decision, Level, State};

use super::Watch;
use crate::doors::session_flag;
use crate::session::{Change, Outcome, Scope, SessionError, Which};

impl Watch<'_> {
    pub(super) fn change(&mut self, scope: Scope, change: Change) -> Result<Outcome, SessionError> {
        let (subject, pid, tid) = resolve(scope)?;
        let made = match change {
            Change::On => switch::Change::On,
            Change::Off => switch::Change::Off,
            Change::Suspend => switch::Change::Suspend,
            Change::Resume => switch::Change::Resume,
            Change::Reset if scope == Scope::Session => {
                return Err(SessionError::Invalid(
                    "the session's switch is always on or off. Name the switch to unset with --pid or --tid"
                        .into(),
                ));
            }
            Change::Reset => switch::Change::Reset,
        };
        let was_suspended = self.board.suspends(subject) > 0;
        self.note_switches();
        self.move_switch(subject, made)?;
        self.step();
        self.note_switches();

        let mut warnings = Vec::new();
        match (change, self.board.suspends(subject)) {
            (Change::Resume, _) if !was_suspended => {
                warnings.push(format!("Nothing changed, since {scope} was not suspended."));
            }
            (Change::Suspend, count @ 2..) => {
                warnings.push(format!("Suspends nest: {scope} now needs {count} resumes."));
            }
            _ => {}
        }
        if matches!(change, Change::On | Change::Resume) {
            warnings.extend(self.hindrance(scope, pid, tid));
        }
        if scope == Scope::Session && change == Change::On {
            warnings.extend(self.left_off());
        }
        if matches!(change, Change::On | Change::Resume) && tid.is_none() {
            let pids = if scope == Scope::Session { self.targets() } else { vec![pid] };
            warnings.extend(self.threads_left_off(&pids));
        }
        if scope != Scope::Session && !self.targets().contains(&pid) {
            warnings.push(self.outsider(pid));
        }
        Ok(Outcome { targets: Vec::new(), warnings })
    }

    pub(super) fn move_switch(&self, subject: Subject, change: switch::Change) -> Result<(), SessionError> {
        self.board.change(subject, change).map_err(|error| SessionError::Other(error.to_string()))
    }

    /// Keeps what will explain an empty profile.
    pub(super) fn note_switches(&mut self) {
        if !self.history.has_figures {
            let targets = self.targets();
            self.history.had_targets |= !targets.is_empty();
            targets.iter().for_each(|&pid| self.history.note(self.board.decision(pid, None)));
            for (tid, decision) in self.decided_by_thread(&targets) {
                match decision.is_recorded() {
                    true => self.history.note(decision),
                    false => self.history.thread_left_off = Some((tid, decision.state)),
                }
            }
        }
    }

    /// The threads whose own switch decides.
    fn decided_by_thread(&self, pids: &[Pid]) -> Vec<(Pid, Decision)> {
        let threads = pids.iter().flat_map(|&pid| proc::threads(pid).into_iter().map(move |tid| (pid, tid)));
        let decisions = threads.map(|(pid, tid)| (tid, self.board.decision(pid, Some(tid))));
        decisions.filter(|(_, decision)| decision.level == Level::Thread).collect()
    }

    fn threads_left_off(&self, pids: &[Pid]) -> Option<String> {
        let mut off = self.decided_by_thread(pids);
        off.retain(|(_, decision)| !decision.is_recorded());
        let (&(tid, Decision { state, .. }), flag) = (off.first()?, session_flag(&self.doors.name));
        let (condition, remedy) =
            if state == State::Suspended { ("suspended", "resume") } else { ("off", "on") };
        let others = match off.len() - 1 {
            0 => String::new(),
            more => format!(", and {more} more are not recorded either"),
        };
        Some(format!(
            "Thread {tid} is still {condition}{others}. Type `vesper session {remedy}{flag} --tid {tid}`."
        ))
    }

    fn hindrance(&self, scope: Scope, pid: Pid, tid: Option<Pid>) -> Option<String> {
        let Decision { level, state } = match scope {
            Scope::Session => self.board.session_decision(),
            _ => self.board.decision(pid, tid),
        };
        let flag = session_flag(&self.doors.name);
        let (culprit, id) = match (level, tid) {
            (Level::Session, _) => (Scope::Session, String::new()),
            (Level::Thread, Some(tid)) => (Scope::Thread(tid), format!(" --tid {tid}")),
            _ => (Scope::Process(pid), format!(" --pid {pid}")),
        };
        let (condition, remedy) = match state {
            State::On => return None,
            State::Off => ("switched off", format!("on{flag}{id}")),
            State::Stopped => ("stopped by the program, through the API", format!("on{flag}{id}")),
            State::Suspended => ("suspended", format!("resume{flag}{id}")),
            State::Detached => ("detached", format!("attach{flag} {pid}")),
        };
        let culprit = if culprit == scope { "it".to_owned() } else { culprit.to_string() };
        Some(format!(
            "This does not start the recording of {scope}, since {culprit} is {condition}. Type `vesper session {remedy}`."
        ))
    }

    fn left_off(&self) -> Option<String> {
        let is_off = |pid: &Pid| matches!(self.board.decision(*pid, None).state, State::Off | State::Stopped);
        let off: Vec<Pid> = self.targets().into_iter().filter(is_off).collect();
        let (first, flag) = (off.first()?, session_flag(&self.doors.name));
        let others = if off.len() > 1 {
            format!(", and so are those of {} more", off.len() - 1)
        } else {
            String::new()
        };
        Some(format!(
            "The switch of process {first} is still off{others}. Type `vesper session reset{flag} --pid {first}` to \
             have it follow the session."
        ))
    }

    fn outsider(&self, pid: Pid) -> String {
        let remedy = match self.source.has_probes() {
            true if self.source.has_hooks() => "only what `vesper session launch` starts can join".to_owned(),
            true => "it joins if it runs a file that `vesper instrument` has prepared".to_owned(),
            false => format!("type `vesper session attach{} {pid}`", session_flag(&self.doors.name)),
        };
        format!(
            "Process {pid} is not in the session, so nothing of it is recorded. The switch is kept; {remedy}."
        )
    }
}

/// With the process, which for the session is zero, and the thread.
fn resolve(scope: Scope) -> Result<(Subject, Pid, Option<Pid>), SessionError> {
    match scope {
        Scope::Session => Ok((Subject::Session, 0, None)),
        Scope::Process(id) => {
            match Status::of(id).map_err(|_| SessionError::NoSuchProcess(Which::Id(id)))?.pid {
                pid if pid == id => Ok((Subject::Process(pid), pid, None)),
                pid => Err(SessionError::Invalid(format!(
                    "{id} is a thread of process {pid}. Use --tid {id} or --pid {pid}"
                ))),
            }
        }
        Scope::Thread(tid) => {
            let pid = Status::of(tid).map_err(|_| SessionError::NoSuchThread(tid))?.pid;
            Ok((Subject::Thread(tid), pid, Some(tid)))
        }
    }
}
