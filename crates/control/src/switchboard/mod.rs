//! A session's switches, for the monitor and what it collects with.

mod gates;
mod history;
mod log;
mod members;
mod repair;
mod requests;
mod state;

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Status};
use vesper_profile::Notice;
use vesper_protocol::board::{Key, PLACES};
use vesper_protocol::switch::{Change, Decision, Switch};

use self::state::State;
use crate::{Request, SessionName};

const DAMAGED: &str =
    "A program wrote over Vesper's switches, so figures may be missing or wrong. Look for a stray pointer.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Session,
    Process(Pid),
    Thread(Pid),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SwitchError {
    #[error("there is no process {0}")]
    NoSuchProcess(Pid),
    #[error("there is no thread {0}")]
    NoSuchThread(Pid),
    #[error("{thread} is a thread of process {process}. Name the process, or switch the thread with --tid")]
    IsThread { thread: Pid, process: Pid },
    #[error("the session has no room for another switch; it holds about {PLACES} at a time")]
    NoRoom,
}

/// A process that has the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub pid: Pid,
    /// Otherwise it joins at its next probe or call of the API.
    pub has_joined: bool,
}

/// A handle. Ids are as the monitor sees them, and times are on the monotonic clock.
#[derive(Clone)]
pub struct Switchboard(Arc<Mutex<State>>);

impl Switchboard {
    pub fn new(name: &SessionName, is_on: bool) -> io::Result<Switchboard> {
        Ok(Switchboard(Arc::new(Mutex::new(State::new(name, is_on)?))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Without this every gate is kept closed, since probes would only slow what is sampled.
    pub fn want_probes(&self) {
        self.state().wants_probes = true;
    }

    /// Wakes the processes that were started before the session. Call it once the listener is bound.
    pub fn ring(&self, admitted: &[u32]) {
        self.state().ring(admitted);
    }

    /// Gives back a request that is not about switches.
    pub fn serve(&self, request: Request) -> Option<Request> {
        self.state().serve(request)
    }

    /// Call it at least every 20 ms.
    pub fn tend(&self) {
        let mut state = self.state();
        state.bury(false);
        state.mind_gates();
    }

    /// Looks now for what a target has written over, as [`Switchboard::tend`] does now and then.
    pub fn inspect(&self) {
        let mut state = self.state();
        state.catch_up();
        state.repair_switches();
    }

    /// Learns of all changes up to now.
    pub fn catch_up(&self) {
        self.state().catch_up();
    }

    /// For a time in the last few seconds.
    pub fn records(&self, pid: Pid, tid: Pid, time_ns: u64) -> bool {
        let state = self.state();
        state.history.records(Key::levels(pid, state.members.inner_tid(pid, tid)), time_ns)
    }

    /// The parts of the range in which the thread was recorded, in order.
    pub fn stretches(&self, pid: Pid, tid: Pid, range: Range<u64>, each: impl FnMut(Range<u64>)) {
        let state = self.state();
        state.history.stretches(Key::levels(pid, state.members.inner_tid(pid, tid)), range, each);
    }

    pub fn recorded_ns(&self, pid: Pid, tid: Pid, range: Range<u64>) -> u64 {
        let mut sum = 0;
        self.stretches(pid, tid, range, |stretch| sum += stretch.end - stretch.start);
        sum
    }

    pub fn forked(&self, child: Pid, parent: Pid, time_ns: u64) {
        let mut state = self.state();
        let switch = state.history.at(Key::process(parent), time_ns);
        if switch.inherited() != Switch::default() {
            // With no room it goes by the session's switch.
            let _ = state.enrol_with(child, switch, time_ns);
        }
    }

    /// Nothing is on, and only a command or a process that has yet to join can change that.
    pub fn is_idle(&self) -> bool {
        let state = self.state();
        !state.history.keys().any(|key| state.is_on(key))
            && !state.members.known.values().any(|it| it.has_joined)
    }

    pub fn change(&self, subject: Subject, change: Change) -> Result<(), SwitchError> {
        let mut state = self.state();
        state.bury(true);
        let (pid, tid) = locate(subject)?;
        if subject != Subject::Session {
            state.enrol(pid)?;
        }
        if let Subject::Process(_) = subject {
            state.enrol_children(pid);
        }
        let key = Key::thread(pid, tid);
        state.change(key, change)?;
        state.mind_gates();
        Ok(())
    }

    /// With no thread, for one whose own switch is unset.
    pub fn decision(&self, pid: Pid, tid: Option<Pid>) -> Decision {
        let mut state = self.state();
        // With no room it goes by the session's switch.
        let _ = state.enrol(pid);
        let thread = tid.map(|tid| state.board().switch(Key::thread(pid, state.members.inner_tid(pid, tid))));
        let [session, process] = [Key::SESSION, Key::process(pid)].map(|key| state.board().switch(key));
        Decision::of([session, process, thread.unwrap_or_default()])
    }

    /// For a process that has no switch set.
    pub fn session_decision(&self) -> Decision {
        Decision::of([self.state().board().switch(Key::SESSION), Switch::default(), Switch::default()])
    }

    pub fn suspends(&self, subject: Subject) -> u64 {
        locate(subject).map_or(0, |(pid, tid)| self.state().board().switch(Key::thread(pid, tid)).suspends())
    }

    /// In order of id. It looks for new forks in `/proc`, so it is not for every turn of a loop.
    pub fn processes(&self) -> Vec<Member> {
        let mut state = self.state();
        state.bury(true);
        let parents = state.members.known.iter().filter(|(_, known)| known.family.is_some());
        let children = parents.flat_map(|(&pid, _)| proc::children(pid)).collect();
        state.find_waiting(children);
        let known =
            state.members.known.iter().filter(|(_, known)| known.has_joined || known.family.is_some());
        let mut members: Vec<_> =
            known.map(|(&pid, known)| Member { pid, has_joined: known.has_joined }).collect();
        members.sort_unstable_by_key(|member| member.pid);
        members
    }

    pub fn was_waiting(&self, pid: Pid) -> bool {
        self.state().members.known.get(&pid).is_some_and(|known| known.was_waiting)
    }

    pub fn was_ever_on(&self) -> bool {
        self.state().was_ever_on
    }

    /// Whether any switch has been off, suspended or detached.
    pub fn was_ever_off(&self) -> bool {
        self.state().was_ever_off
    }

    pub fn notices(&self) -> Vec<Notice> {
        let state = self.state();
        let lost = (state.unknown_ns > 0).then(|| {
            format!(
                "The switches changed faster than Vesper could follow, for {} ms in all. Samples and waits of that \
                 time are left out; counts of calls hold. Call the API less often.",
                state.unknown_ns.div_ceil(1_000_000)
            )
        });
        let awaited = state.awaited.first_key_value().map(|(pid, name)| {
            let others = match state.awaited.len() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            format!(
                "{name} ({pid}){others} never joined, and so the profile lacks that time. A process joins at its first \
                 probe, which one that sleeps throughout does not reach, and needs a free descriptor for it."
            )
        });
        let damaged = state.is_damaged.then(|| DAMAGED.to_owned());
        damaged
            .into_iter()
            .chain(lost)
            .chain(awaited)
            .chain(state.left_out.iter().cloned())
            .map(Notice::warning)
            .collect()
    }

    /// Ends the session for its processes, whose probes fall silent. Drop the listener first, or one may join anew.
    pub fn close(&self) {
        let mut state = self.state();
        state.is_over = true;
        state.board().is_over.set(1);
        state.board().epoch.increment();
        state.families.drain().for_each(|(_, family)| family.let_go());
    }
}

/// The process, and the thread's id within it or zero.
fn locate(subject: Subject) -> Result<(Pid, Pid), SwitchError> {
    match subject {
        Subject::Session => Ok((0, 0)),
        Subject::Process(id) => {
            match Status::of(id).ok().filter(|status| proc::has_live_thread(status.pid)) {
                Some(status) if status.pid == id => Ok((id, 0)),
                Some(status) => Err(SwitchError::IsThread { thread: id, process: status.pid }),
                None => Err(SwitchError::NoSuchProcess(id)),
            }
        }
        Subject::Thread(id) => {
            let status = Status::of(id).map_err(|_| SwitchError::NoSuchThread(id))?;
            Ok((status.pid, status.inner_tid))
        }
    }
}
