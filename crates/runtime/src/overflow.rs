//! Calls that find no room in the tree.
//!
//! Each function gets one node for each thread, which keeps its count and its own time. The open calls are
//! on a separate stack, and their nodes have a frame that sends every probe down the slow path.

use vesper_protocol::area::{MORE_PATHS_KEY, Node, Word};

use crate::thread::Recording;
use crate::x86_64::PROCESS;
use crate::{kernel, tree};

const BUCKETS: usize = 1 << 16;
/// Deeper calls are counted, and their time goes to the deepest one here.
const DEEPEST: usize = 1 << 19;
const ALWAYS_SLOW: u64 = 1;

#[repr(C)]
struct Call {
    frame: Word,
    caller: Word,
}

static NODES: Word = Word::new(0);

/// For a new area, since the buckets lead to the old one's nodes.
pub fn forget_all() {
    if NODES.get() != 0 {
        // SAFETY: no thread has a place yet, so none is using it.
        unsafe { kernel::clear(NODES.get(), size_of::<[Word; BUCKETS]>()) };
    }
}

pub fn count(recording: &Recording, key: u64) -> Option<&'static Node> {
    let node = node(recording, key);
    node.map_or(&recording.header().calls_missed, |node| &node.calls).increment();
    node
}

fn node(recording: &Recording, key: u64) -> Option<&'static Node> {
    let thread = recording.thread;
    // SAFETY: it holds only words.
    let buckets = unsafe { kernel::table::<Word, BUCKETS>(&NODES) }?;
    let bucket = &buckets[key.wrapping_add(recording.index() * 7919) as usize % BUCKETS];
    let known =
        tree::siblings(bucket).find(|node| node.function_key() == key && tree::belongs_to(node, recording));
    known.or_else(|| {
        let above = tree::node_at(&thread.more_paths)
            .or_else(|| tree::spare_node(recording, tree::node_at(&thread.root), MORE_PATHS_KEY))?;
        thread.more_paths.set(tree::address(above));
        let node = tree::spare_node(recording, Some(above), key)?;
        node.frame.set(ALWAYS_SLOW);
        tree::link(bucket, node);
        Some(node)
    })
}

fn stack(recording: &Recording) -> Option<&'static [Call; DEEPEST]> {
    // SAFETY: a call holds only words.
    unsafe { kernel::table(&recording.thread.overflow_stack) }
}

fn innermost(recording: &Recording) -> Option<(u64, &'static Call)> {
    let index = recording.thread.overflow_depth.get().checked_sub(1)?;
    Some((index, stack(recording)?.get(index as usize)?))
}

pub fn open(recording: &Recording, key: u64, frame: u64) {
    let depth = recording.thread.overflow_depth.get();
    let Some(node) = count(recording, key) else { return };
    let Some(call) = stack(recording).and_then(|stack| stack.get(depth as usize)) else { return };
    let caller = recording.thread.current.get();
    let write = || {
        call.frame.set(frame);
        call.caller.set(caller);
    };
    // A signal handler may take the same place until the depth is raised.
    write();
    recording.thread.overflow_depth.set(depth + 1);
    write();
    recording.thread.skew.add(PROCESS.call_cost.get());
    recording.set_current(node);
}

/// Whether the call at this frame may be one of those here.
pub fn holds(recording: &Recording, frame: u64) -> bool {
    innermost(recording).and_then(|_| stack(recording)).is_some_and(|stack| frame <= stack[0].frame.get())
}

/// Closes the calls at or below the frame, and says whether any is still open.
pub fn close(recording: &Recording, frame: u64) -> bool {
    while let Some((index, call)) = innermost(recording) {
        if call.frame.get() > frame {
            return true;
        }
        let caller = call.caller.get();
        recording.thread.overflow_depth.set(index);
        recording.thread.current.set(caller);
    }
    false
}
