//! The on/off rule.
//!
//! Each change has a *stamp*, which counts up through the session. Turning a level off does not visit the
//! switches beneath it: it leaves its stamp, and an "on" with an older one counts as unset. So a change touches
//! one switch, and two that race give the same result in either order.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Session = 0,
    Process = 1,
    Thread = 2,
}

impl Level {
    pub const ALL: [Level; 3] = [Level::Session, Level::Process, Level::Thread];

    pub fn from_number(number: u32) -> Option<Level> {
        Level::ALL.get(number as usize).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    On,
    Off,
    Reset,
    Suspend,
    Resume,
    /// The API's Stop of a process or a thread, and the Start that undoes it.
    Stop,
    Undo,
    /// A detached process counts as suspended.
    Detach,
    Attach,
}

impl Change {
    pub const ALL: [Change; 9] = [
        Change::On,
        Change::Off,
        Change::Reset,
        Change::Suspend,
        Change::Resume,
        Change::Stop,
        Change::Undo,
        Change::Detach,
        Change::Attach,
    ];

    pub fn may_start_recording(self) -> bool {
        !matches!(self, Change::Off | Change::Suspend | Change::Stop | Change::Detach)
    }

    /// What it makes of the word at `index` of a [`Switch`].
    #[inline]
    pub fn of_word(self, index: usize, word: u64, stamp: u64) -> u64 {
        match (self, index) {
            (Change::On, SETTING) => word.max(stamp << 2 | ON),
            (Change::Off, SETTING) => word.max(stamp << 2 | OFF),
            (Change::Reset, SETTING) => word.max(stamp << 2),
            (Change::Off, LAST_OFF) => word.max(stamp),
            (Change::Stop, BRACKET) => word.max(stamp << 1 | 1),
            (Change::Undo, BRACKET) => word.max(stamp << 1),
            (Change::Suspend, SUSPENDS) => word.wrapping_add(TURN + 2),
            (Change::Resume, SUSPENDS) if word as u32 >= 2 => word.wrapping_add(TURN - 2),
            (Change::Detach, SUSPENDS) => word.wrapping_add(TURN) | 1,
            (Change::Attach, SUSPENDS) => word.wrapping_add(TURN) & !1,
            _ => word,
        }
    }
}

pub const SWITCH_WORDS: usize = 4;
const SETTING: usize = 0;
const LAST_OFF: usize = 1;
const BRACKET: usize = 2;
const SUSPENDS: usize = 3;
/// The upper half of that word counts its changes, so that a suspend and a resume leave a trace.
const TURN: u64 = 1 << 32;
const ON: u64 = 1;
const OFF: u64 = 2;

/// All zero is unset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switch(pub [u64; SWITCH_WORDS]);

impl Switch {
    #[inline]
    pub fn after(self, change: Change, stamp: u64) -> Switch {
        Switch(core::array::from_fn(|index| change.of_word(index, self.0[index], stamp)))
    }

    /// What a forked child gets. Not the suspends, which no one would resume.
    pub fn inherited(mut self) -> Switch {
        self.0[SUSPENDS] = 0;
        self
    }

    /// Whether the API's next Start only undoes its Stop.
    pub fn is_stopped(self) -> bool {
        self.0[BRACKET] & 1 != 0
    }

    pub fn suspends(self) -> u64 {
        self.0[SUSPENDS] % TURN / 2
    }

    pub fn is_detached(self) -> bool {
        self.0[SUSPENDS] & 1 != 0
    }

    /// Whether changes with stamps up to this one can have made it.
    pub fn could_be_at(self, stamp: u64) -> bool {
        let stamps = [self.0[SETTING] >> 2, self.0[LAST_OFF], self.0[BRACKET] >> 1, self.0[SUSPENDS] / TURN];
        stamps.iter().all(|&own| own <= stamp) && self.suspends() <= stamp
    }

    /// Whether any changes can have made it of an `earlier` one.
    pub fn could_follow(self, earlier: Switch) -> bool {
        [SETTING, LAST_OFF, BRACKET].iter().all(|&index| self.0[index] >= earlier.0[index])
    }

    fn stop_stamp(self) -> u64 {
        if self.is_stopped() { self.0[BRACKET] >> 1 } else { 0 }
    }
}

/// Whether a thread is recorded, and which switch decides that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub level: Level,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    On,
    Off,
    /// By the API's Stop.
    Stopped,
    Suspended,
    Detached,
}

impl Decision {
    /// From the switches of the session, a process and one of its threads.
    #[inline]
    pub fn of(switches: [Switch; 3]) -> Decision {
        let (mut decision, mut last_off) = (Decision { level: Level::Session, state: State::Off }, 0);
        for (switch, level) in switches.into_iter().zip(Level::ALL) {
            let stamp = switch.0[SETTING] >> 2;
            let state = match switch.0[SETTING] & 3 {
                _ if switch.stop_stamp() > stamp => Some(State::Stopped),
                ON if stamp > last_off => Some(State::On),
                OFF => Some(State::Off),
                _ => None,
            };
            decision = state.map_or(decision, |state| Decision { level, state });
            last_off = last_off.max(switch.0[LAST_OFF]).max(switch.stop_stamp());
        }
        match switches.into_iter().zip(Level::ALL).rev().find(|(switch, _)| switch.0[SUSPENDS] as u32 != 0) {
            Some((switch, level)) if switch.is_detached() => Decision { level, state: State::Detached },
            Some((_, level)) if decision.is_recorded() => Decision { level, state: State::Suspended },
            _ => decision,
        }
    }

    pub fn is_recorded(self) -> bool {
        self.state == State::On
    }
}
