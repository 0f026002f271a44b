//! Finding and making nodes.
//!
//! A signal handler may make the same child at the same time, and one of the two links may be lost. That
//! is harmless: the monitor reads every node, linked or not, and joins those of one path.

use core::iter::successors;

use vesper_protocol::area::{NO_FRAME, Node, WAYS, Word};

use crate::single_calls;
use crate::thread::Recording;

/// The share of the nodes that is kept for roots and for `overflow`.
const SPARE_DIVISOR: usize = 8;

pub fn node_at(link: &Word) -> Option<&'static Node> {
    // SAFETY: links are written only from `address`, and nodes are never freed.
    unsafe { (link.get() as *const Node).as_ref() }
}

pub fn address(node: &Node) -> u64 {
    node as *const Node as u64
}

/// The node and its callers, up to but without the root.
pub fn chain(node: &'static Node) -> impl Iterator<Item = &'static Node> + Clone {
    successors(Some(node), |node| node_at(&node.parent)).take_while(|node| node.parent.get() != 0)
}

pub fn belongs_to(node: &Node, recording: &Recording) -> bool {
    node.thread.get() as u32 == recording.index() as u32
}

pub fn siblings(first: &Word) -> impl Iterator<Item = &'static Node> {
    successors(node_at(first), |node| node_at(&node.next))
}

pub fn link(first: &Word, node: &Node) {
    node.next.set(first.get());
    first.set(address(node));
}

pub fn move_to_front(first: &Word, node: &Node) {
    if let Some(before) = siblings(first).find(|before| before.next.get() == address(node)) {
        before.next.set(node.next.get());
        link(first, node);
    }
}

pub fn way(parent: &Node, key: u64) -> &Word {
    &parent.ways[key as usize % WAYS]
}

/// `None` when it is new and the tree is full.
pub fn child(recording: &Recording, parent: &'static Node, key: u64) -> Option<&'static Node> {
    let known = siblings(way(parent, key)).find(|child| child.function_key() == key);
    known.or_else(|| single_calls::watched_child(recording, parent, key)).or_else(|| {
        let capacity = recording.area.nodes.len();
        if recording.header().nodes_used.get() as usize >= capacity - capacity / SPARE_DIVISOR {
            return None;
        }
        let child = spare_node(recording, Some(parent), key)?;
        if !single_calls::adopt(recording, parent, child) {
            link(way(parent, key), child);
        }
        Some(child)
    })
}

/// A node that nothing links to yet. It may come from the part that is kept back.
pub fn spare_node(recording: &Recording, parent: Option<&Node>, key: u64) -> Option<&'static Node> {
    let node = recording.area.nodes.get(recording.header().nodes_used.increment() as usize)?;
    node.parent.set(parent.map_or(0, address));
    node.thread.set(recording.index());
    node.frame.set(NO_FRAME);
    node.min.set(Node::NO_MIN);
    node.max.set(Node::NO_MAX);
    node.key.set(if recording.is_timed() { key | Node::TIMED } else { key });
    Some(node)
}
