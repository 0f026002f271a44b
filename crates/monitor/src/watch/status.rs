use vesper_control::Subject;
use vesper_kernel::{Pid, proc, users};
use vesper_protocol::switch::{self, Decision};

use super::Watch;
use crate::processes;
use crate::session::{Level, ProcessStatus, State, Status, ThreadStatus, Verdict};

impl Watch<'_> {
    /// The caller is left out, which is a target if its shell is.
    pub(super) fn status(&mut self, caller: Pid) -> Status {
        let own_notices = self.own_notices();
        let (targets, probed) = (self.targets(), self.with_probes());
        let mut pids = targets.clone();
        pids.extend(self.board.processes().into_iter().map(|member| member.pid));
        pids.sort_unstable();
        pids.dedup();
        pids.retain(|&pid| pid != caller && proc::has_live_thread(pid));
        let obstacle = |pid| match self.source.has_probes() {
            true => (!probed.contains(&pid)).then_some(State::NoProbes),
            false => (!targets.contains(&pid)).then_some(State::Detached),
        };
        Status {
            session: self.doors.name.to_string(),
            monitor: std::process::id(),
            file: self.file.to_string_lossy().into_owned(),
            method: self.run.method().name().to_owned(),
            event: self.run.sampling.as_ref().map(|sampling| sampling.event.clone()),
            owner: users::name_of(users::current()),
            users: self.doors.admitted.iter().copied().map(users::name_of).collect(),
            elapsed_ns: self.now_ns(),
            marks: self.marks.count(),
            verdict: self.verdict(Subject::Session, self.board.session_decision(), None),
            processes: pids.into_iter().map(|pid| self.process_status(pid, obstacle(pid))).collect(),
            warnings: self.source.notices().iter().chain(&own_notices).map(|it| it.text.clone()).collect(),
        }
    }

    /// With an obstacle, no switch can have it recorded.
    fn process_status(&self, pid: Pid, obstacle: Option<State>) -> ProcessStatus {
        let thread = |tid| {
            let verdict = self.verdict(Subject::Thread(tid), self.board.decision(pid, Some(tid)), obstacle);
            Some(ThreadStatus { tid, name: proc::name(tid)?, verdict })
        };
        ProcessStatus {
            pid,
            name: processes::target(pid).name,
            verdict: self.verdict(Subject::Process(pid), self.board.decision(pid, None), obstacle),
            threads: proc::threads(pid).into_iter().filter_map(thread).collect(),
        }
    }

    fn verdict(&self, subject: Subject, decision: Decision, obstacle: Option<State>) -> Verdict {
        let state = obstacle.unwrap_or(match decision.state {
            switch::State::On => State::On,
            switch::State::Off => State::Off,
            switch::State::Stopped => State::Stopped,
            switch::State::Suspended => State::Suspended,
            switch::State::Detached => State::Detached,
        });
        let decided_by = match decision.level {
            _ if obstacle.is_some() => Level::Process,
            switch::Level::Session => Level::Session,
            switch::Level::Process => Level::Process,
            switch::Level::Thread => Level::Thread,
        };
        Verdict { recorded: state == State::On, state, decided_by, suspends: self.board.suspends(subject) }
    }
}
