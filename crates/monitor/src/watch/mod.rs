//! The recording thread's loop. It must be the one thread to trace and to reap.
//!
//! `begin` and `end` stand on either side of it. It carries out `commands`, with `targets`, `switches` and `status`,
//! serves the `api`, makes marks (`marking`), and sends `batches` to the other thread.

mod api;
mod batches;
mod begin;
mod commands;
mod end;
mod marking;
mod memory;
mod status;
mod switches;
mod targets;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use vesper_control::Switchboard;
use vesper_kernel::signal::SignalQueue;
use vesper_kernel::{Pid, clock};
use vesper_profile::{Notice, Run};

use self::api::Named;
use self::batches::Batches;
pub use self::batches::Message;
pub use self::end::Watched;
use crate::desk::Caller;
use crate::doors::Doors;
use crate::emptiness::History;
use crate::marks::Marks;
use crate::meter::Meter;
use crate::monitor::Monitor;
use crate::relay::asks_to_detach;
use crate::root::Root;
use crate::session::wire::Description;
use crate::source::Source;
use crate::{RecordError, Rotation};

/// The switchboard must be tended this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

struct Watch<'a> {
    doors: Doors,
    board: Switchboard,
    source: Source,
    origin_ns: u64,
    run: Run,
    file: PathBuf,
    description: Description,
    root: Option<&'a mut Root>,
    /// Why the root's `exec` failed.
    failure: Option<io::Error>,
    /// No batch is sent before, so that a mistyped command does not replace an older profile.
    has_started: bool,
    has_launched: bool,
    is_ending: bool,
    /// They are answered when the file is whole.
    stoppers: Vec<Caller>,
    /// By id, with their names, since looking one up can be slow.
    refused_users: BTreeMap<u32, String>,
    batches: Batches,
    marks: Marks,
    rotation: Option<Rotation>,
    next_seam_ns: u64,
    meter: Meter,
    last_usage: marking::LastUsage,
    named: HashSet<Named>,
    history: History,
    notices: Vec<Notice>,
}

/// Records until a stop, a signal, the root's end, or the end of its time. Fails if nothing could be recorded.
pub fn watch(
    monitor: Monitor,
    file: PathBuf,
    messages: Sender<Message>,
    signals: &SignalQueue,
) -> Result<Watched, RecordError> {
    let mut watch = Watch::begin(monitor, file, messages)?;
    while !watch.is_ending {
        watch.sleep(signals);
        watch.take_signals(signals);
        watch.turn();
    }
    watch.end()
}

impl Watch<'_> {
    fn turn(&mut self) {
        // Gathered first, so that the source knows of all that happened before each.
        let (requests, commands) = (self.doors.targets.requests(), self.doors.commands.commands());
        self.step();
        if self.failure.is_some() {
            self.is_ending = true;
            return;
        }
        let is_unknown = !self.history.was_recording && self.history.hindrance.is_none();
        let may_be_first = is_unknown && !requests.is_empty();
        requests.into_iter().for_each(|request| self.serve(request));
        if may_be_first {
            // A process that joins can be gone before the next batch.
            self.note_switches();
        }
        commands.into_iter().for_each(|(command, caller)| self.obey(command, caller));
        self.board.tend();
        let now = self.now_ns();
        self.is_ending |= self.root.as_mut().is_some_and(|root| root.is_done(now));
        if self.has_started && !self.is_ending {
            self.mark_if_due(now);
            self.flush_if_due(now);
            self.rotate_if_due(now);
        }
    }

    fn step(&mut self) {
        let changes = self.source.step();
        let Some(root) = self.root.as_mut().filter(|_| self.failure.is_none()) else { return };
        match root.has_started() {
            Ok(has_started) => {
                self.has_started = has_started;
                root.note(&changes);
            }
            Err(error) => self.failure = Some(error),
        }
    }

    fn take_signals(&mut self, signals: &SignalQueue) {
        while let Some(received) = signals.receive() {
            match self.root.as_mut().and_then(|root| root.relay.as_mut()) {
                Some(relay) => relay.pass_on(received, |pid| self.source.is_target(pid)),
                None => self.is_ending |= asks_to_detach(received.signal),
            }
        }
    }

    fn sleep(&self, signals: &SignalQueue) {
        let deadline = self.root.as_ref().map_or(u64::MAX, |root| root.deadline_ns());
        let until =
            deadline.min(self.marks.next_automatic_ns()).min(self.next_seam_ns).saturating_sub(self.now_ns());
        let timeout = self.source.timeout().min(Duration::from_nanos(until)).min(LONGEST_SLEEP);
        let doors = self.doors.targets.descriptors().chain(self.doors.commands.descriptors());
        let descriptors = self.source.descriptors().into_iter().chain(doors).chain([signals.as_fd()]);
        let mut descriptors: Vec<_> =
            descriptors.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        // Waking early is harmless.
        let _ = rustix::event::poll(&mut descriptors, Timespec::try_from(timeout).ok().as_ref());
    }

    /// The time in the run.
    fn now_ns(&self) -> u64 {
        clock::now_ns() - self.origin_ns
    }

    /// The live processes that can give figures. Under instrumentation that includes launchers, and those that
    /// were woken and have run no probe yet.
    fn targets(&self) -> Vec<Pid> {
        let mut pids = self.source.processes();
        if self.source.has_probes() {
            pids.extend(self.with_probes());
        }
        pids.sort_unstable();
        pids.dedup();
        pids
    }

    /// One that has joined and that the collector does not know only uses the API.
    fn with_probes(&self) -> Vec<Pid> {
        let members = self.board.processes().into_iter();
        members.filter(|it| !it.has_joined || self.source.is_target(it.pid)).map(|it| it.pid).collect()
    }
}
