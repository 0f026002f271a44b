//! A thread follows its switches.
//!
//! Nothing stops a thread when a switch changes. Its next probe finds that the board's epoch has moved, and
//! works out from the log when the thread was switched off, and for how long it has been on again.

use vesper_protocol::area::{Thread, ticks};
use vesper_protocol::board::Key;
use vesper_protocol::switch::Decision;

use crate::kernel::SignalsHeld;
use crate::session::Session;
use crate::slow::{Probe, Site};
use crate::spent::{self, Guess, Spent};
use crate::stretches::{self, Stretches};
use crate::thread::Recording;
use crate::x86_64::{DOORBELL, PROCESS, epoch, locals};
use crate::{area, calls, clocks, counters, inserted, open_calls, parked, single_calls, tree};

/// The calling thread, if it is recorded. With no `site` it is not switched on, since its calls could not be found.
#[inline]
pub fn recording(now: u64, site: Option<&Site>) -> Option<Recording> {
    let (locals, epoch) = (locals(), epoch());
    if epoch != locals.epoch_known.get() || PROCESS.state.get() == 0 {
        look(epoch, now, site);
    }
    let (thread, epoch) =
        if inserted::are_pending() { (0, 0) } else { (locals.thread.get(), locals.epoch_known.get()) };
    locals.quick_thread.set(thread);
    locals.epoch_passed.set(epoch);
    Recording::on()
}

#[inline(never)]
fn look(epoch: u64, now: u64, site: Option<&Site>) {
    let locals = locals();
    if locals.is_calibrating.get() != 0 {
        return locals.epoch_known.set(epoch);
    }
    let session = Session::get();
    let placed = session.and(area::current()).and_then(Recording::place_in);
    let Some((session, (recording, is_new))) = session.zip(placed) else {
        // A `vfork` child leaves its parent's thread as it is.
        if crate::session::is_own_process() {
            locals.thread.set(0);
            locals.epoch_known.set(epoch);
        }
        return;
    };
    let (thread, board) = (recording.thread, session.board);
    if is_new {
        thread.stamp.set(board.settled_stamp());
        if site.is_none_or(open_calls::exist) {
            stretches::go_back_to_origin(&recording);
        }
    }
    if site.is_none() && Recording::on().is_none() {
        return;
    }
    let keys = Key::levels(session.pid, thread.tid.get() as u32);
    let read = || (board.settled_stamp(), keys.map(|key| board.switch(key)));
    let is_settled = |switches| Decision::of(switches).is_recorded() == Recording::on().is_some();
    let (stamp, mut switches) = read();
    if switches == thread.known_switches() && is_settled(switches) {
        thread.stamp.set(stamp);
    } else {
        let (_held, stamp);
        // Again, since a signal handler may have looked meanwhile.
        (_held, (stamp, switches)) = (SignalsHeld::new(), read());
        let (is_on, now) = (Decision::of(switches).is_recorded(), if is_new { now } else { ticks() });
        let now = now.max(thread.last.get());
        let stretches = Stretches::of(&recording, board, keys, (stamp, is_on), now);
        if !is_on || stretches.first.is_some() {
            parked::outdate();
        }
        follow(&recording, stretches, is_on && site.is_some(), now, site);
        thread.stamp.set(stamp);
        thread.switches.iter().zip(switches).for_each(|(place, switch)| place.set(switch));
    }
    if is_settled(switches) {
        locals.epoch_known.set(epoch);
    }
}

fn follow(
    recording: &Recording,
    Stretches { first, later }: Stretches,
    is_on: bool,
    now: u64,
    site: Option<&Site>,
) {
    let thread = recording.thread;
    let stays_on = Recording::on().is_some() && first.is_none();
    if stays_on || first.is_none() && later == 0 && !is_on {
        return;
    }
    let has_moved = DOORBELL.opened_at.get() > thread.last.get();
    let spent = if recording.is_timed() { spent::until(recording, now) } else { Spent::default() };
    if let Some(first) = first {
        if !has_moved && recording.is_timed() {
            counters::charge(recording);
        }
        spent.charge(recording, first, if has_moved { Guess::Waiting } else { Guess::Even });
        calls::close_all(recording, false);
    }
    match site {
        Some(site) if is_on || later > 0 => {
            open_calls::reopen(recording, site);
            let guess = if let Probe::Resume = site.probe { Guess::Waiting } else { Guess::Working };
            spent.charge(recording, later, guess);
            if stretches::is_notable(recording, later) && recording.current().parent.get() != 0 {
                recording.header().longest_late.update(|longest| longest.max(later));
            }
            if !is_on {
                calls::close_all(recording, false);
            }
        }
        _ => stretches::note_lost(recording, later),
    }
    thread.is_on.set(is_on.into());
    clocks::leave_out(recording, ticks().wrapping_sub(thread.last.get()));
    if is_on && recording.is_timed() {
        tree::chain(recording.current()).for_each(|node| single_calls::taken_up(recording, node, later));
        counters::skip(recording, true);
    }
    locals().thread.set(if is_on { thread as *const Thread as u64 } else { 0 });
}

/// Leaves the time of `work`, which is the runtime's own, out of the open calls.
pub fn unmeasured<T>(work: impl FnOnce() -> T) -> T {
    let timed = recording(ticks(), None).filter(Recording::is_timed);
    if let Some(recording) = &timed {
        counters::charge(recording);
        clocks::charge(recording, ticks());
        // Or the monitor would charge the wait, if it looks meanwhile.
        recording.thread.is_on.set(0);
    }
    let result = work();
    if let Some(recording) = &timed {
        counters::skip(recording, true);
        clocks::start(recording);
        recording.thread.is_on.set(Recording::on().is_some().into());
    }
    result
}
