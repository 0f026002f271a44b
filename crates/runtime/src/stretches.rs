//! The recorded parts of the time since a thread's last probe, from the board's log.

use vesper_protocol::area::{LEAST_NOTABLE_NS, Word};
use vesper_protocol::board::{Board, Key, LOG_LENGTH, SharedSwitch};
use vesper_protocol::switch::{Decision, Switch};

use crate::clocks;
use crate::thread::Recording;
use crate::x86_64::DOORBELL;

/// Where the log begins for this process: its time in ticks and its stamp, and the two wider switches then.
static ORIGIN: [Word; 2] = [const { Word::new(0) }; 2];
static ORIGINAL_SWITCHES: [SharedSwitch; 2] = [const { SharedSwitch::unset() }; 2];

/// One that `was_running` before the session has been under its switches from the start.
pub fn note_join(board: &Board, pid: u32, was_running: bool, now: u64) {
    let (origin, switches) = match was_running {
        true => ([board.started.get(), 1], [board.first.get(), Switch::default()]),
        false => {
            ([now, board.settled_stamp()], [Key::SESSION, Key::process(pid)].map(|key| board.switch(key)))
        }
    };
    ORIGIN.iter().zip(origin).for_each(|(word, value)| word.set(value));
    ORIGINAL_SWITCHES.iter().zip(switches).for_each(|(place, switch)| place.set(switch));
}

/// For a thread with a new place, which may have run unseen behind a closed gate.
pub fn go_back_to_origin(recording: &Recording) {
    let thread = recording.thread;
    thread.switches.iter().zip(&ORIGINAL_SWITCHES).for_each(|(place, switch)| place.set(switch.get()));
    thread.stamp.set(ORIGIN[1].get());
    clocks::leave_out(recording, ORIGIN[0].get().wrapping_sub(thread.last.get()));
}

pub fn is_notable(recording: &Recording, time: u64) -> bool {
    time >= clocks::in_ticks(recording.header(), LEAST_NOTABLE_NS)
}

pub fn note_lost(recording: &Recording, time: u64) {
    if is_notable(recording, time) {
        recording.header().waits_missed.set(1);
    }
}

/// In ticks.
#[derive(Default)]
pub struct Stretches {
    /// If it was on then and has been off since: how long it stayed on.
    pub first: Option<u64>,
    /// The rest, as far as the gate was open. All that time it ran no probe, so it was where it is now.
    pub later: u64,
}

impl Stretches {
    /// `is_on` is what the switches say now, as of `stamp`.
    pub fn of(
        recording: &Recording,
        board: &Board,
        keys: [Key; 3],
        (stamp, is_on): (u64, bool),
        now: u64,
    ) -> Stretches {
        let (thread, was_on) = (recording.thread, Recording::on().is_some());
        let (last, opened) = (thread.last.get(), DOORBELL.opened_at.get());
        if stamp.saturating_sub(thread.stamp.get()) >= LOG_LENGTH {
            note_lost(recording, now - last);
            return Stretches { first: was_on.then_some(0), later: 0 };
        }
        let (mut stretches, mut switches, mut time) = (Stretches::default(), thread.known_switches(), last);
        let mut on_since = (was_on || Decision::of(switches).is_recorded()).then_some(last);
        let mut end = |since: u64, at: u64| match stretches.first {
            None if was_on => stretches.first = Some(at - since),
            _ if at < opened => note_lost(recording, at - since),
            _ => stretches.later += at - since.max(opened),
        };
        for stamp in thread.stamp.get().wrapping_add(1)..=stamp {
            let Some(entry) = board.entry(stamp) else { continue };
            let Some(level) = keys.iter().position(|&key| key == entry.key) else { continue };
            switches[level] = switches[level].after(entry.change, stamp);
            time = entry.at_ticks.min(now).max(time);
            match Decision::of(switches).is_recorded() {
                true => on_since = on_since.or(Some(time)),
                false => on_since.take().into_iter().for_each(|since| end(since, time)),
            }
        }
        if let Some(since) = on_since.filter(|&since| !(was_on && is_on && since == last)) {
            end(since, now);
        }
        stretches
    }
}
