//! What is recorded of single calls, in the area's annex: their lengths, the slowest with their trees, and the timeline.

mod histograms;
mod slowest;
mod timeline;

use core::sync::atomic::AtomicU64;

use vesper_protocol::annex::{Annex, Shadow};
use vesper_protocol::area::Node;

pub use self::slowest::watched_child;
use crate::thread::Recording;
use crate::tree;

#[inline]
fn annex(recording: &Recording) -> Option<Annex<'static>> {
    let shape = recording.header().annex.get();
    let start = recording.area.nodes.as_ptr_range().end.cast::<AtomicU64>();
    // SAFETY: the monitor has put it after the nodes, in the same mapping.
    Annex::new(unsafe { core::slice::from_raw_parts(start, shape.size() / size_of::<u64>()) }, shape)
}

#[inline]
fn index_of(recording: &Recording, node: &Node) -> u64 {
    tree::address(node).wrapping_sub(recording.area.nodes.as_ptr() as u64) / size_of::<Node>() as u64
}

/// `None` also for the nodes of the calibration, which are not in the area.
#[inline]
fn shadow(recording: &Recording, annex: Annex<'static>, node: &Node) -> Option<&'static Shadow> {
    annex.shadows.get(index_of(recording, node) as usize)
}

/// The shadow of a node whose calls are followed one by one.
#[inline]
fn followed(recording: &Recording, node: &Node) -> Option<(Annex<'static>, &'static Shadow)> {
    (node.is_watched() || recording.header().annex.has_ring() && node.is_timed()).then_some(())?;
    let annex = annex(recording)?;
    Some((annex, shadow(recording, annex, node)?))
}

/// For a timed thread, before its first probe.
pub fn prepare(recording: &Recording) {
    recording.thread.histograms.set(annex(recording).map_or(0, |annex| annex.histograms.as_ptr() as u64));
}

/// For a new node that nothing links to yet. Returns whether it is watched, and so must stay out of its way.
pub fn adopt(recording: &Recording, parent: &Node, node: &Node) -> bool {
    let Some(annex) = annex(recording) else { return false };
    let key = node.function_key();
    let histogram = histograms::find(recording, annex, key).map_or(Node::TIMED, |index| index << 32);
    let is_watched = slowest::adopt(recording, annex, parent, node);
    node.key.set(key | histogram | if is_watched { Node::WATCHED } else { 0 });
    is_watched
}

#[inline]
pub fn opened(recording: &Recording, node: &Node) {
    if let Some((_, shadow)) = followed(recording, node) {
        shadow.began.set(recording.thread.last.get());
        shadow.was_taken_up.set(0);
    }
}

/// A call goes on that began out of sight, or on a stack that has been switched out since.
pub fn taken_up(recording: &Recording, node: &Node, ago: u64) {
    if let Some((_, shadow)) = followed(recording, node) {
        shadow.began.set(recording.thread.last.get().wrapping_sub(ago));
        shadow.was_taken_up.set(1);
    }
}

/// A call is no longer open. It has a `length` if it was timed from its start to its end.
#[inline]
pub fn left(recording: &Recording, node: &'static Node, length: Option<i64>) {
    length.inspect(|&length| histograms::count(recording, node, length));
    if let Some((annex, shadow)) = followed(recording, node) {
        finish(recording, annex, (node, shadow), length);
    }
}

#[inline(never)]
fn finish(
    recording: &Recording,
    annex: Annex<'static>,
    (node, shadow): (&'static Node, &Shadow),
    length: Option<i64>,
) {
    let (began, length) = (shadow.began.get(), length.filter(|_| shadow.was_taken_up.get() == 0));
    if began == 0 {
        return;
    }
    shadow.began.set(0);
    timeline::add(recording, annex, node, began, length);
    if node.is_watched() {
        slowest::judge(recording, annex, node, began, length);
    }
}
