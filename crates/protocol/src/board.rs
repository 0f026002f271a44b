//! A session's switches, in memory that the monitor and every target share, and a log of their changes.
//!
//! Nothing here is a lock or a pointer: a process may die in the middle of a change, or write anything.

use core::sync::atomic::AtomicU64;

use crate::area::{Word, ticks};
use crate::switch::{Change, Level, SWITCH_WORDS, Switch};

pub const PLACES: usize = 1 << 14;
/// A switch lies within this many places of its key's first.
const REACH: usize = 16;
pub const LOG_LENGTH: u64 = 1 << 18;

/// Names a switch: by the monitor's id for the process, and the process's own id for the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u64);

impl Key {
    pub const SESSION: Key = Key(0);

    pub fn process(pid: u32) -> Key {
        Key::thread(pid, 0)
    }

    pub fn thread(pid: u32, tid: u32) -> Key {
        Key(u64::from(pid) << 32 | u64::from(tid))
    }

    /// The switches that bear on the thread, widest first.
    pub fn levels(pid: u32, tid: u32) -> [Key; 3] {
        [Key::SESSION, Key::process(pid), Key::thread(pid, tid)]
    }

    pub fn pid(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn tid(self) -> u32 {
        self.0 as u32
    }

    pub fn level(self) -> Level {
        match (self.pid(), self.tid()) {
            (0, 0) => Level::Session,
            (_, 0) => Level::Process,
            _ => Level::Thread,
        }
    }
}

#[repr(transparent)]
pub struct SharedSwitch([Word; SWITCH_WORDS]);

impl SharedSwitch {
    pub const fn unset() -> SharedSwitch {
        SharedSwitch([const { Word::new(0) }; SWITCH_WORDS])
    }

    #[inline]
    pub fn get(&self) -> Switch {
        Switch(self.0.each_ref().map(Word::get))
    }

    pub fn set(&self, switch: Switch) {
        self.0.iter().zip(switch.0).for_each(|(word, value)| word.set(value));
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub at_ticks: u64,
    pub key: Key,
    pub change: Change,
    /// The process that made it, or zero for a command.
    pub actor: u32,
}

#[repr(C)]
struct SharedEntry {
    /// Written last.
    stamp: Word,
    at_ticks: Word,
    key: Word,
    actor_and_change: Word,
}

#[repr(C, align(4096))]
pub struct Board {
    /// Moves after every change, and no two sessions have the same. The probes expect it first.
    pub epoch: Word,
    /// The stamp of the latest change.
    pub stamp: Word,
    /// In ticks.
    pub started: Word,
    /// The session's switch then, which has the first stamp.
    pub first: SharedSwitch,
    pub is_over: Word,
    session: SharedSwitch,
    /// Zero for a free place.
    keys: [Word; PLACES + REACH],
    switches: [SharedSwitch; PLACES + REACH],
    log: [SharedEntry; LOG_LENGTH as usize],
}

impl Board {
    /// `None` unless the memory is aligned and large enough.
    pub fn new(memory: &[AtomicU64]) -> Option<&Board> {
        let start = memory.as_ptr().cast::<Board>();
        // SAFETY: it lies within `memory`, and holds only atomic words and padding.
        (start.is_aligned() && size_of_val(memory) >= size_of::<Board>()).then(|| unsafe { &*start })
    }

    fn places(&self, key: Key) -> impl Iterator<Item = (&Word, &SharedSwitch)> + Clone {
        const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
        let first = (key.0.wrapping_mul(SPREAD) >> 40) as usize % PLACES;
        self.keys[first..first + REACH].iter().zip(&self.switches[first..first + REACH])
    }

    #[inline]
    pub fn find(&self, key: Key) -> Option<&SharedSwitch> {
        if key == Key::SESSION {
            return Some(&self.session);
        }
        self.places(key).find(|(place, _)| place.get() == key.0).map(|(_, switch)| switch)
    }

    /// `None` when there is no room.
    pub fn find_or_add(&self, key: Key) -> Option<&SharedSwitch> {
        let claim = |(place, _): &(&Word, _)| place.exchange(0, key.0) || place.get() == key.0;
        self.find(key).or_else(|| self.places(key).find(claim).map(|(_, switch)| switch))
    }

    /// For the monitor, once the process or thread is gone.
    pub fn remove(&self, key: Key) {
        for (place, switch) in self.places(key).filter(|(place, _)| place.get() == key.0) {
            switch.set(Switch::default());
            place.set(0);
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.keys.iter().map(|key| Key(key.get())).filter(|&key| key != Key::SESSION).chain([Key::SESSION])
    }

    #[inline]
    pub fn switch(&self, key: Key) -> Switch {
        self.find(key).map(SharedSwitch::get).unwrap_or_default()
    }

    /// `switch` is the one for `key`.
    #[inline]
    pub fn change(&self, switch: &SharedSwitch, key: Key, change: Change, actor: u32) {
        let stamp = self.stamp.increment().wrapping_add(1);
        for (index, word) in switch.0.iter().enumerate() {
            word.update(|old| change.of_word(index, old, stamp));
        }
        let entry = &self.log[(stamp % LOG_LENGTH) as usize];
        entry.stamp.set(0);
        entry.at_ticks.set(ticks());
        entry.key.set(key.0);
        entry.actor_and_change.set(u64::from(actor) << 32 | change as u64);
        entry.stamp.set(stamp);
        self.epoch.increment();
    }

    /// The latest stamp, without those whose changes are still being made.
    #[inline]
    pub fn settled_stamp(&self) -> u64 {
        const MOST_WRITERS: u64 = 8;
        let latest = self.stamp.get();
        let is_written = |&stamp: &u64| self.log[(stamp % LOG_LENGTH) as usize].stamp.get() == stamp;
        let earliest = latest.saturating_sub(MOST_WRITERS);
        (earliest..=latest).rev().find(is_written).unwrap_or(earliest)
    }

    /// `None` if it is not written yet, or has been overwritten.
    #[inline]
    pub fn entry(&self, stamp: u64) -> Option<Entry> {
        let entry = &self.log[(stamp % LOG_LENGTH) as usize];
        let is_there = || (entry.stamp.get() == stamp).then_some(());
        is_there()?;
        let (at_ticks, key, rest) =
            (entry.at_ticks.get(), Key(entry.key.get()), entry.actor_and_change.get());
        is_there()?;
        Some(Entry {
            at_ticks,
            key,
            change: *Change::ALL.get(rest as u32 as usize)?,
            actor: (rest >> 32) as u32,
        })
    }
}
