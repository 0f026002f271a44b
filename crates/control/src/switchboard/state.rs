//! The board, and what the monitor knows beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::OwnedFd;

use rustc_hash::FxHashMap;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::segment::SegmentId;
use vesper_kernel::shared::SharedMemory;
use vesper_kernel::{Pid, clock};
use vesper_protocol::area::ticks;
use vesper_protocol::board::{Board, Key};
use vesper_protocol::switch::{Change, Decision, Switch};

use super::SwitchError;
use super::history::History;
use super::log::Log;
use super::members::Members;
use crate::SessionName;
use crate::family::Family;

const MOST_NOTICES: usize = 10;
const SWEEP_NS: u64 = 100_000_000;
/// History is kept for at least this long.
const MEMORY_NS: u64 = 3_000_000_000;

pub struct State {
    pub name: SessionName,
    memory: SharedMemory,
    /// The error is why no process can join, as under `ulimit -f`. Commands still move the switches.
    pub descriptor: io::Result<OwnedFd>,
    pub log: Log,
    /// The board's start, and its first switch.
    pub origin: (u64, Switch),
    pub is_over: bool,
    /// A target has written over the board or a doorbell.
    pub is_damaged: bool,
    pub history: History,
    pub members: Members,
    pub families: FxHashMap<SegmentId, Family>,
    pub wants_probes: bool,
    pub was_ever_on: bool,
    pub was_ever_off: bool,
    /// The time whose changes were lost.
    pub unknown_ns: u64,
    /// Why some processes were not let in, in whole sentences.
    pub left_out: BTreeSet<String>,
    /// The names of processes that have been rung and switched on, and have not joined.
    pub awaited: BTreeMap<Pid, String>,
    next_sweep: u64,
    remembers_from: u64,
}

fn board(memory: &SharedMemory) -> &Board {
    Board::new(memory.words()).expect("it was made to fit")
}

impl State {
    pub fn new(name: &SessionName, is_on: bool) -> io::Result<State> {
        let (memory, descriptor) = match SharedMemory::new("vesper-switches", size_of::<Board>()) {
            Ok((memory, descriptor)) => (memory, Ok(descriptor)),
            Err(error) => (SharedMemory::unshared(size_of::<Board>())?, Err(error)),
        };
        let (board, mut history) = (board(&memory), History::default());
        let first = Switch::default().after(if is_on { Change::On } else { Change::Off }, 1);
        board.epoch.set(ticks());
        board.started.set(ticks());
        board.find(Key::SESSION).inspect(|switch| switch.set(first));
        board.first.set(first);
        board.stamp.set(1);
        history.change(Key::SESSION, 0, |_| first);
        Ok(State {
            name: name.clone(),
            log: Log::after(1),
            origin: (board.started.get(), first),
            is_over: false,
            is_damaged: false,
            memory,
            descriptor,
            history,
            members: Members::default(),
            families: FxHashMap::default(),
            wants_probes: false,
            was_ever_on: is_on,
            awaited: BTreeMap::new(),
            was_ever_off: !is_on,
            unknown_ns: 0,
            left_out: BTreeSet::new(),
            next_sweep: 0,
            remembers_from: 0,
        })
    }

    pub fn board(&self) -> &Board {
        board(&self.memory)
    }

    pub fn note_left_out(&mut self, text: String) {
        let has_room = self.left_out.len() < MOST_NOTICES || self.left_out.contains(&text);
        self.left_out.insert(if has_room { text } else { "Yet more processes were left out.".to_owned() });
    }

    pub fn catch_up(&mut self) {
        self.repair_header();
        let State { log, memory, history, members, was_ever_on, was_ever_off, .. } = self;
        let gap = log.read(board(memory), |entry, stamp, time| {
            history.change(entry.key, time, |switch| switch.after(entry.change, stamp));
            *was_ever_on = *was_ever_on || decision(history, entry.key).is_recorded();
            *was_ever_off |= !entry.change.may_start_recording();
            if let (Change::Suspend | Change::Resume, Some(actor)) =
                (entry.change, members.known.get_mut(&entry.actor))
            {
                let held = actor.suspends.entry(entry.key).or_default();
                *held = held.saturating_add_signed(if entry.change == Change::Suspend { 1 } else { -1 });
            }
        });
        if let Some(gap) = gap {
            self.unknown_ns += gap.end - gap.start;
            (self.was_ever_on, self.was_ever_off) = (true, true);
            self.read_board().into_iter().for_each(|(key, now)| self.history.change(key, gap.end, |_| now));
            self.history.add_gap(gap);
        }
    }

    fn read_board(&mut self) -> Vec<(Key, Switch)> {
        self.repair_switches();
        self.board().keys().map(|key| (key, self.board().switch(key))).collect()
    }

    pub fn change(&mut self, key: Key, change: Change) -> Result<(), SwitchError> {
        let switch = self.board().find_or_add(key).ok_or(SwitchError::NoRoom)?;
        self.board().change(switch, key, change, 0);
        self.catch_up();
        Ok(())
    }

    /// Whether anything at or beneath the switch is on for its sake.
    pub fn is_on(&self, key: Key) -> bool {
        decision(&self.history, key).is_recorded()
    }

    /// Gives the process a switch, unless it has one: what its nearest known ancestor had when that forked.
    pub fn enrol(&mut self, pid: Pid) -> Result<(), SwitchError> {
        if self.members.known.contains_key(&pid) {
            return Ok(());
        }
        self.catch_up();
        let mut lineage =
            std::iter::successors(Some((pid, pid)), |&(_, pid)| Some((pid, Status::of(pid).ok()?.parent)));
        let inherited =
            lineage.find(|(_, ancestor)| self.members.known.contains_key(ancestor)).map(|(child, parent)| {
                self.history
                    .at(Key::process(parent), proc::start_ns(child).map_or(u64::MAX, |start| start.end))
            });
        self.enrol_with(
            pid,
            inherited.unwrap_or_default(),
            proc::start_ns(pid).map_or(0, |start| start.start),
        )
    }

    pub fn enrol_with(&mut self, pid: Pid, parents: Switch, since_ns: u64) -> Result<(), SwitchError> {
        if !self.members.known.contains_key(&pid) {
            self.board().find_or_add(Key::process(pid)).ok_or(SwitchError::NoRoom)?.set(parents.inherited());
            self.history.change(Key::process(pid), since_ns, |_| parents.inherited());
            self.members.add(pid);
        }
        Ok(())
    }

    /// Before a process's switch is changed, so that only later children get the change.
    pub fn enrol_children(&mut self, pid: Pid) {
        let switch = self.history.latest(Key::process(pid));
        for child in proc::children(pid) {
            // One that has no room gets the change after all.
            let _ = self.enrol_with(child, switch, 0);
        }
    }

    /// Forgets those that have ended. With `is_urgent`, or now and then, it does the slower work too.
    pub fn bury(&mut self, is_urgent: bool) {
        let now = clock::now_ns();
        let is_due = is_urgent || now >= self.next_sweep;
        let ended = self.members.ended(is_due);
        self.catch_up();
        for known in ended.iter().filter_map(|pid| self.members.known.remove(pid)).collect::<Vec<_>>() {
            for (key, held) in known.suspends {
                // It has a place, so there is room.
                (0..held.min(self.board().switch(key).suspends()))
                    .for_each(|_| _ = self.change(key, Change::Resume));
            }
        }
        ended.into_iter().for_each(|pid| self.remove(Key::process(pid), now));
        if is_due {
            self.sweep(now);
            self.next_sweep = now + SWEEP_NS;
        }
    }

    fn remove(&mut self, key: Key, now: u64) {
        self.board().remove(key);
        self.history.change(key, now, |_| Switch::default());
    }

    fn sweep(&mut self, now: u64) {
        for (&pid, known) in self.members.known.iter().filter(|_| self.wants_probes) {
            if known.family.is_some() && !known.has_joined && self.is_on(Key::process(pid)) {
                self.awaited.entry(pid).or_insert_with(|| proc::name(pid).unwrap_or_default());
            }
        }
        let switches = self.read_board();
        self.families.retain(|_, family| !family.is_gone());
        let is_settled = self.log.is_current(self.board());
        for (key, switch) in switches {
            if key.tid() != 0 && !self.members.has_thread(key) {
                self.remove(key, now);
                self.members.known.values_mut().for_each(|known| _ = known.suspends.remove(&key));
            } else if is_settled {
                // It differs only if a writer died halfway.
                self.history.change(key, now, |_| switch);
            }
        }
        if now >= self.remembers_from + MEMORY_NS {
            self.history.forget_before(std::mem::replace(&mut self.remembers_from, now));
        }
    }
}

fn decision(history: &History, key: Key) -> Decision {
    let [session, process, thread] = Key::levels(key.pid(), key.tid());
    let beneath = |key: Key, above: Key| if key == above { Switch::default() } else { history.latest(key) };
    Decision::of([history.latest(session), beneath(process, session), beneath(thread, process)])
}
