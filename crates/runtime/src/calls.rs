//! Opening and closing calls.
//!
//! A probe knows its own frame. Where that is not the current call's, frames have been left without their
//! probes: for good, by a `longjmp` or an exception, or for now, by a switch of stacks. The two look
//! alike, so such calls are parked, and are taken up again if one of their probes ever runs.

use vesper_protocol::area::{NO_FRAME, Node};

use crate::callers::Caller;
use crate::slow::Site;
use crate::thread::Recording;
use crate::x86_64::PROCESS;
use crate::{demotion, open_calls, overflow, parked, single_calls, tree};

/// Frames that lie further apart may be on different stacks.
const LARGEST_FRAME: u64 = 8 << 10;
/// Fibers that start one another would nest without end, and each switch would have to walk them all.
const MOST_NESTED_STACKS: usize = 16;

pub fn open(recording: &Recording, key: u64, frame: u64, caller: Caller) {
    let Some(node) = count(recording, key, frame, caller) else {
        return overflow::open(recording, key, frame);
    };
    if node.is_timed() {
        recording.thread.skew.add(PROCESS.call_cost.get());
    }
    node.start.set(recording.now());
    node.frame.set(frame);
    single_calls::opened(recording, node);
    recording.set_current(node);
}

pub fn count_only(recording: &Recording, key: u64, frame: u64, caller: Caller) {
    if let Some(node) = count(recording, key, frame, caller).or_else(|| overflow::count(recording, key)) {
        node.thread.set(node.thread.get() | Node::UNENDED);
    }
}

/// `None` when the call has no room in the tree.
fn count(recording: &Recording, key: u64, frame: u64, caller: Caller) -> Option<&'static Node> {
    if overflow::close(recording, frame) {
        return None;
    }
    make_room(recording, frame, caller);
    let node = tree::child(recording, recording.current(), key)?;
    node.calls.increment();
    Some(node)
}

/// Leaves the calls that a new one at `frame` shows to be over, or to be on another stack.
fn make_room(recording: &Recording, frame: u64, caller: Caller) {
    let current = recording.current();
    let chain = tree::chain(current);
    let is_far = frame.abs_diff(current.frame.get()) > LARGEST_FRAME;
    let nested_stacks =
        || chain.clone().filter(|node| !is_near_caller(node)).take(MOST_NESTED_STACKS).count();
    match caller {
        _ if current.frame.get() == frame => close_current(recording),
        // Its stack may lie anywhere, even inside a frame that it interrupts.
        Caller::Signal => {}
        Caller::FiberStart => start_stack(recording),
        Caller::Other if is_far && nested_stacks() == MOST_NESTED_STACKS => start_stack(recording),
        _ => {
            let Some(outermost) = chain.take_while(|node| node.frame.get() <= frame).last() else { return };
            // A frame far above them all is on a new stack, and ends none of them.
            if caller_frame(outermost) != NO_FRAME || frame - outermost.frame.get() <= LARGEST_FRAME {
                abandon_up_to(recording, frame);
            }
        }
    }
}

fn start_stack(recording: &Recording) {
    parked::note_switch();
    abandon_while(recording, |_| true);
}

fn caller_frame(node: &Node) -> u64 {
    tree::node_at(&node.parent).map_or(NO_FRAME, |parent| parent.frame.get())
}

fn is_near_caller(node: &Node) -> bool {
    caller_frame(node) == NO_FRAME || caller_frame(node).wrapping_sub(node.frame.get()) <= LARGEST_FRAME
}

pub fn close(recording: &Recording, site: &Site, frame: u64) {
    let was_overflowing = overflow::holds(recording, frame);
    if !overflow::close(recording, frame) && !was_overflowing && return_to(recording, site, frame, frame) {
        close_and_judge(recording, false);
    }
}

/// For managed code, which has one stack: every call at or below the frame has ended.
pub fn close_through(recording: &Recording, frame: u64, is_import: bool) {
    if overflow::close(recording, frame) {
        return;
    }
    while recording.current().frame.get() < frame {
        close_current(recording);
    }
    if recording.current().frame.get() == frame {
        close_and_judge(recording, is_import);
    }
}

/// `own` is the frame of the function that goes on, or zero; `callee` is that of the call it made.
pub fn resume(recording: &Recording, site: &Site, own: u64, callee: u64) {
    if overflow::close(recording, callee) {
        return;
    }
    if recording.current().frame.get() == callee {
        close_and_judge(recording, true);
    } else {
        return_to(recording, site, own, callee);
    }
}

/// Makes the call at `frame` the current one. If none is known, leaves those at or below `dead`.
fn return_to(recording: &Recording, site: &Site, frame: u64, dead: u64) -> bool {
    let open = || tree::chain(recording.current()).find(|node| node.frame.get() == frame);
    if let Some(node) = (frame != 0).then(open).flatten() {
        abandon_while(recording, |inner| !core::ptr::eq(inner, node));
        return true;
    }
    let was_parked = frame != 0
        && (parked::take_up(recording, frame, dead) || open_calls::take_up(recording, site, frame));
    if !was_parked {
        abandon_up_to(recording, dead);
    }
    was_parked
}

fn abandon_up_to(recording: &Recording, frame: u64) {
    abandon_while(recording, |node| node.frame.get() <= frame);
}

fn abandon_while(recording: &Recording, is_left: impl Fn(&Node) -> bool) {
    let left = tree::chain(recording.current()).take_while(|node| is_left(node));
    // A call that may yet go on has lasted at least this long, but that is no minimum.
    let have_ended = !parked::stacks_are_switched() && left.clone().all(is_near_caller);
    for node in left {
        note_duration(recording, node, have_ended);
        parked::park(recording, node);
        recording.thread.current.set(node.parent.get());
    }
}

/// Unless they `have_ended`, they go on unrecorded.
pub fn close_all(recording: &Recording, have_ended: bool) {
    overflow::close(recording, NO_FRAME);
    for node in tree::chain(recording.current()) {
        note_duration(recording, node, have_ended);
        recording.thread.current.set(node.parent.get());
    }
}

fn close_and_judge(recording: &Recording, is_import: bool) {
    let node = recording.current();
    close_current(recording);
    demotion::consider(recording, node, is_import);
}

fn close_current(recording: &Recording) {
    if let Some(node) = tree::chain(recording.current()).next() {
        note_duration(recording, node, true);
        recording.thread.current.set(node.parent.get());
    }
}

fn note_duration(recording: &Recording, node: &'static Node, has_ended: bool) {
    let duration = node.age(recording.now()).filter(|_| node.frame.get() != NO_FRAME && node.is_timed());
    single_calls::left(recording, node, duration.filter(|_| has_ended));
    let Some(duration) = duration else { return };
    if recording.header().is_adaptive.get() != 0 {
        node.trial_time().add(duration.max(0) as u64);
    }
    node.max.set(duration.max(node.max.get() as i64) as u64);
    if has_ended {
        node.min.set(duration.min(node.min.get() as i64) as u64);
    }
}
