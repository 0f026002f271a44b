//! Under `--timing adaptive`, a path whose calls have proved many and short is no longer timed.

use vesper_protocol::area::{Node, TRIAL_CALLS, Thread};

use crate::thread::Recording;
use crate::{clocks, tree};

const SHORT_NS: u64 = 2_000;
/// Timing these costs little each, but a whole chain of callers can be as short.
const FAIRLY_SHORT_NS: u64 = 20_000;
const MANY_CALLS: u64 = 4096;
/// No system call is as quick. Samples do not see the kernel, so one that enters it stays timed.
const SHORT_IMPORT_NS: u64 = 60;

/// A younger thread may end with too few samples to go by.
const LEAST_AGE_NS: u64 = 3_000_000;

/// For a node whose call has just ended.
pub fn consider(recording: &Recording, node: &Node, is_import: bool) {
    let (header, calls) = (recording.header(), node.calls.get());
    // A call that was found open has not been counted.
    let tried = calls.saturating_sub(node.timed_calls().get());
    if header.is_adaptive.get() == 0 || tried < TRIAL_CALLS || !node.is_timed() {
        return;
    }
    let mean = node.trial_time().get() / tried;
    node.timed_calls().set(calls);
    let limit_ns = match calls {
        _ if is_import => SHORT_IMPORT_NS,
        ..MANY_CALLS => SHORT_NS,
        _ => FAIRLY_SHORT_NS,
    };
    let is_short = !node.is_watched() && mean < clocks::in_ticks(header, limit_ns) + header.cost.inner.get();
    // An outermost call has no timed caller whose time it could share.
    let parent = tree::node_at(&node.parent).filter(|parent| parent.parent.get() != 0);
    let Some(parent) = parent.filter(|_| is_short && is_observed(recording)) else {
        return node.trial_time().set(0);
    };
    node.trial_time().set(mean);
    node.key.set(node.function_key());
    tree::move_to_front(tree::way(parent, node.function_key()), node);
}

/// Asks for that, if it is not.
fn is_observed(recording: &Recording) -> bool {
    let (thread, header) = (recording.thread, recording.header());
    let is_old =
        || thread.last.get().saturating_sub(thread.started.get()) > clocks::in_ticks(header, LEAST_AGE_NS);
    if thread.observation.get() == 0 && is_old() {
        thread.observation.set(Thread::ASKED);
        header.has_hot_paths.set(1);
    }
    thread.observation.get() == Thread::OBSERVED
}
