//! The tree of call paths, which all threads share. Nodes are only ever added, each by one exchange.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use vesper_protocol::tallies::{INTERRUPTED, MANAGED, MORE_PATHS, Node, OVERFLOW, SITE, Tallies};

use super::{loads, x86_64};
use crate::clr::memory::{is_in_runtime, known_place};

/// Only a plugin that is loaded again and again makes a search long.
const LONGEST_SEARCH: usize = 1 << 16;

/// `address` is an unwinder's tag. The runtime's own frames are left out, and .NET's.
#[inline]
pub fn frame(tallies: &Tallies, parent: u32, address: u64) -> u32 {
    let plain = address & !INTERRUPTED;
    if x86_64::own_addresses().contains(&plain) || is_in_runtime(plain) || parent == MORE_PATHS {
        return parent;
    }
    let found = match known_place(address).filter(|place| place.frame != 0) {
        Some(place) => child(tallies, parent, MANAGED | u64::from(place.frame), |_| true, || Some(0)),
        None => child(tallies, parent, address & !(SITE | MANAGED), loads::is_loaded, || {
            Some(loads::of(plain - 1))
        }),
    };
    found.map_or(MORE_PATHS, |(index, _)| index)
}

#[inline]
pub fn site(tallies: &Tallies, node: u32, thread: u32, class: u32) -> u32 {
    let new = || {
        let (index, site) = take(tallies.sites, tallies.allot(&tallies.header.sites_used, 1)?)?;
        site.thread.set(thread.into());
        site.class.set(class.into());
        site.node.set(node.into());
        Some(index)
    };
    intern(tallies, node, u64::from(thread) << 32 | u64::from(class), new).unwrap_or(OVERFLOW)
}

/// The value that is kept beneath a node for a key, which is no frame's.
#[inline(always)]
pub fn intern(tallies: &Tallies, node: u32, key: u64, new: impl Fn() -> Option<u32>) -> Option<u32> {
    child(tallies, node, SITE | key, |_| true, new).map(|(_, value)| value)
}

/// The node's index and its value.
#[inline(always)]
fn child(
    tallies: &Tallies,
    parent: u32,
    key: u64,
    is_current: impl Fn(u32) -> bool,
    new_value: impl Fn() -> Option<u32>,
) -> Option<(u32, u32)> {
    let mut link = &tallies.nodes.get(parent as usize)?.children;
    let (mut bits, mut fresh) = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15), 0);
    for _ in 0..LONGEST_SEARCH {
        let mut index = link.load(Acquire);
        if index == 0 {
            if fresh == 0 {
                fresh = make(tallies, parent, key, &new_value)?;
            }
            index = link.compare_exchange(0, fresh, AcqRel, Acquire).map_or_else(|other| other, |_| fresh);
        }
        let node = tallies.nodes.get(index as usize)?;
        let value = node.value.load(Relaxed);
        if node.key.get() == key && is_current(value) {
            return Some((index, value));
        }
        link = &node.siblings[(bits >> 63) as usize];
        bits = bits.rotate_left(1);
    }
    None
}

#[cold]
#[inline(never)]
fn make(tallies: &Tallies, parent: u32, key: u64, value: &dyn Fn() -> Option<u32>) -> Option<u32> {
    let index = tallies.allot(&tallies.header.nodes_used, vesper_protocol::tallies::NODES_PER_SITE)?;
    let (index, node): (u32, &Node) = take(tallies.nodes, index)?;
    node.key.set(key);
    node.parent.store(parent, Relaxed);
    node.value.store(value()?, Relaxed);
    Some(index)
}

fn take<T>(table: &[T], index: u64) -> Option<(u32, &T)> {
    Some((index as u32, table.get(index as usize)?))
}
