//! What the probes of one call cost, measured in the process that will pay it.

use vesper_protocol::area::{Cost, Header, MOST_COUNTERS, NO_FRAME, Node, Thread, Word, ticks};

use crate::thread::Recording;
use crate::x86_64::{self, EXERCISE_KEY, PROCESS, locals};
use crate::{clocks, clr, counters, tree};

const ROUNDS: usize = 15;
const CALLS: u64 = 200;

fn costs(header: &Header) -> impl Iterator<Item = &Cost> {
    [&header.cost].into_iter().chain(header.counters.iter().map(|counter| &counter.cost))
}

fn figures(node: &Node) -> impl Iterator<Item = &Word> {
    [&node.own].into_iter().chain(&node.counted)
}

/// For a thread that is off, and holds signals.
pub fn measure_once(recording: &Recording) {
    if recording.header().is_calibrated.exchange(0, 1) {
        let locals = locals();
        locals.is_calibrating.set(1);
        locals.thread.set(recording.thread as *const Thread as u64);
        measure(recording);
        crate::thread::forget();
        locals.is_calibrating.set(0);
    }
}

#[inline(never)]
fn measure(recording: &Recording) {
    let (caller, callee) = (Node::default(), Node::default());
    caller.frame.set(NO_FRAME);
    callee.key.set(EXERCISE_KEY | Node::TIMED);
    callee.parent.set(tree::address(&caller));
    tree::link(tree::way(&caller, EXERCISE_KEY), &callee);

    let current = recording.current();
    recording.set_current(&caller);
    let mut rounds = [[[0; ROUNDS]; 2]; 1 + MOST_COUNTERS];
    let (mut bare, mut untimed) = ([0; ROUNDS], [0; ROUNDS]);
    let slots = x86_64::slots(PROCESS.has_quick_probes());
    // SAFETY: the count is above zero, and the slots are the probes'.
    let exercise = || unsafe {
        if clr::is_present() { x86_64::exercise_hooks(CALLS) } else { x86_64::exercise(CALLS, &slots) }
    };
    for round in 0..ROUNDS {
        let before = ticks();
        // SAFETY: the count is above zero.
        unsafe { x86_64::exercise_bare(CALLS) };
        bare[round] = ticks().wrapping_sub(before);
        counters::skip(recording, true);
        clocks::skip(recording);
        exercise();
        for (side, node) in [&callee, &caller].into_iter().enumerate() {
            for (figure, rounds) in figures(node).zip(&mut rounds) {
                rounds[side][round] = figure.get();
                figure.set(0);
            }
        }
    }
    callee.key.set(EXERCISE_KEY);
    for time in untimed.iter_mut().filter(|_| PROCESS.has_quick_probes()) {
        let before = ticks();
        exercise();
        *time = 1000 * ticks().wrapping_sub(before);
    }
    recording.set_current(current);

    let header = recording.header();
    for (cost, [inner, outer]) in costs(header).zip(rounds).take(1 + header.counter_count.get() as usize) {
        cost.inner.set(per_call(inner));
        cost.outer.set(per_call(outer));
    }
    header.untimed_cost.set(per_call(untimed).saturating_sub(per_call(bare.map(|time| 1000 * time))));
    // The call and the return are the program's own work.
    let bare = per_call(bare);
    header.cost.inner.set(header.cost.inner.get().saturating_sub(bare / 2));
    header.cost.outer.set(header.cost.outer.get().saturating_sub(bare - bare / 2));
    apply(header);
}

/// From the median round, since a round that was interrupted says nothing.
fn per_call(mut rounds: [u64; ROUNDS]) -> u64 {
    rounds.sort_unstable();
    (rounds[ROUNDS / 2] + CALLS / 2) / CALLS
}

pub fn inherit(header: &Header, parent: Option<&Header>) {
    for (cost, known) in costs(header).zip(parent.into_iter().flat_map(costs)) {
        cost.inner.set(known.inner.get());
        cost.outer.set(known.outer.get());
    }
    header.untimed_cost.set(parent.map_or(0, |parent| parent.untimed_cost.get()));
    header.is_calibrated.set((header.cost.inner.get() != 0).into());
    apply(header);
}

fn apply(header: &Header) {
    PROCESS.call_cost.set(header.cost.inner.get() + header.cost.outer.get());
}
