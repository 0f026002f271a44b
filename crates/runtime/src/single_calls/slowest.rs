//! The calls that `--slowest` watches.
//!
//! The nodes beneath a watched one change only while it is open. So what they have gained since it last ended is the
//! tree of one call, and the probes in between do nothing more than usual.

use core::iter::successors;
use core::ops::Range;

use vesper_protocol::annex::{Annex, Keeper, KeptCall, KeptRow, MOST_ROWS, SAMPLE_PLACES, SLOWEST_PLACES};
use vesper_protocol::area::{Node, Word};

use super::{annex, index_of, shadow};
use crate::thread::Recording;
use crate::tree;

/// Once half of the rows are used, a subtree stays only if it has this part of the call's time.
const LEAST_PART: u64 = 1024;

fn keeper(annex: Annex<'static>, key: u64) -> Option<&'static Keeper> {
    annex.keepers.iter().zip(&annex.index.watched).find(|(_, watched)| watched.get() == key).map(|(it, _)| it)
}

/// Returns whether the node is to be watched. One inside a watched call is only a part of that.
pub fn adopt(recording: &Recording, annex: Annex<'static>, parent: &Node, node: &Node) -> bool {
    let is_inside = parent.is_watched() || parent.thread.get() & Node::INSIDE_WATCHED != 0;
    if !is_inside && keeper(annex, node.function_key()).is_none() {
        return false;
    }
    let Some((above, own)) = shadow(recording, annex, parent).zip(shadow(recording, annex, node)) else {
        return false;
    };
    own.next.set(above.first_child.get());
    above.first_child.set(tree::address(node));
    if is_inside {
        node.thread.set(node.thread.get() | Node::INSIDE_WATCHED);
    }
    !is_inside
}

/// The assembly cannot find such a node, so each of its calls begins on the slow path.
pub fn watched_child(recording: &Recording, parent: &Node, key: u64) -> Option<&'static Node> {
    let annex = annex(recording).filter(|&annex| keeper(annex, key).is_some())?;
    let first = tree::node_at(&shadow(recording, annex, parent)?.first_child);
    successors(first, |child| tree::node_at(&shadow(recording, annex, child)?.next))
        .find(|child| child.function_key() == key)
}

/// Keeps the call that has just been left, if it is slow or has drawn a high lot.
pub fn judge(
    recording: &Recording,
    annex: Annex<'static>,
    node: &'static Node,
    began: u64,
    length: Option<i64>,
) {
    let Some((keeper, length)) = keeper(annex, node.function_key()).zip(length) else {
        annex.index.broken_calls.increment();
        return walk(recording, annex, node, false, &mut None);
    };
    let length = length.max(1) as u64;
    let claims = [
        Claim::new(keeper, 0..SLOWEST_PLACES, length),
        Claim::new(keeper, SLOWEST_PLACES..SLOWEST_PLACES + SAMPLE_PLACES, lot(began)),
    ];
    let mut places = claims.iter().flatten().map(|claim| claim.place);
    let mut writer = places.next().map(|place| Writer::new(place, length));
    walk(recording, annex, node, true, &mut writer);
    let Some(Writer { place: first, used, is_abridged, .. }) = writer else { return };
    for row in places.flat_map(|second| second.rows.iter().zip(&first.rows).take(used)) {
        let [copy, original] = [row.0, row.1].map(|row| [&row.place, &row.calls, &row.own, &row.off_core]);
        copy.into_iter().zip(original).for_each(|(copy, original)| copy.set(original.get()));
    }
    for Claim { place, rank_word, rank } in claims.into_iter().flatten() {
        place.tid.set(recording.thread.tid.get());
        place.began.set(began);
        place.length.set(length);
        place.rows_used.set(used as u64);
        place.is_abridged.set(is_abridged.into());
        rank_word.set(rank);
    }
}

/// The time is mixed as in SplitMix64, so that no rhythm of the program shows in the sample.
fn lot(time: u64) -> u64 {
    let mixed = (time ^ time >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((mixed ^ mixed >> 31) >> 1) + 1
}

struct Claim {
    place: &'static KeptCall,
    rank_word: &'static Word,
    rank: u64,
}

impl Claim {
    /// Takes the lowest of these places, if the rank is higher. It never waits: a busy place ranks highest.
    #[inline]
    fn new(keeper: &'static Keeper, among: Range<usize>, rank: u64) -> Option<Claim> {
        loop {
            let places = keeper.ranks.get(among.clone())?.iter().zip(keeper.places.get(among.clone())?);
            let ranked = places.map(|(word, place)| (word.get(), word, place));
            let (lowest, rank_word, place) = ranked.min_by_key(|it| it.0).filter(|it| it.0 < rank)?;
            if rank_word.exchange(lowest, Keeper::BUSY) {
                return Some(Claim { place, rank_word, rank });
            }
        }
    }
}

/// Brings the shadows up to date. In a call that `is_whole`, a node has gained nothing unless it has been called.
fn walk(
    recording: &Recording,
    annex: Annex<'static>,
    root: &'static Node,
    is_whole: bool,
    writer: &mut Option<Writer>,
) {
    let mut node = root;
    while let Some(mut own) = shadow(recording, annex, node) {
        if !is_whole || node.calls.get() != own.calls.get() {
            let gain = |sum: &Word, known: &Word| {
                let (now, before) = (sum.get(), known.get());
                known.set(now);
                now.wrapping_sub(before)
            };
            let (calls, time) = (gain(&node.calls, &own.calls), gain(&node.own, &own.own));
            // Most nodes are untimed and gain no time, which spares reading a second cache line.
            let gains = [calls, time, if time == 0 { 0 } else { gain(&node.off_core, &own.off_core) }];
            writer.iter_mut().for_each(|writer| writer.enter(index_of(recording, node), gains));
            if let Some(child) = tree::node_at(&own.first_child) {
                node = child;
                continue;
            }
            writer.iter_mut().for_each(Writer::leave);
        }
        node = loop {
            if core::ptr::eq(node, root) {
                return;
            }
            if let Some(sibling) = tree::node_at(&own.next) {
                break sibling;
            }
            let Some(parent) = tree::node_at(&node.parent) else { return };
            let Some(above) = shadow(recording, annex, parent) else { return };
            (node, own) = (parent, above);
            writer.iter_mut().for_each(Writer::leave);
        };
    }
}

struct Writer {
    place: &'static KeptCall,
    length: u64,
    used: usize,
    /// The row of the node that the walk is in, or of its nearest caller that has one.
    current: usize,
    /// How far beneath that row the walk is.
    unwritten_depth: usize,
    is_abridged: bool,
}

impl Writer {
    fn new(place: &'static KeptCall, length: u64) -> Writer {
        Writer { place, length, used: 0, current: 0, unwritten_depth: 0, is_abridged: false }
    }

    fn enter(&mut self, node: u64, [calls, own, off_core]: [u64; 3]) {
        let Some(row) = self.place.rows.get(self.used) else {
            self.unwritten_depth += 1;
            return self.absorb(own, off_core);
        };
        row.place.set((self.current as u64) << 32 | node);
        row.calls.set(calls);
        row.own.set(own);
        row.off_core.set(off_core);
        (self.current, self.used) = (self.used, self.used + 1);
    }

    fn leave(&mut self) {
        if self.unwritten_depth > 0 {
            self.unwritten_depth -= 1;
            return;
        }
        let (left, Some(subtree @ [first, ..])) =
            (self.current, self.place.rows.get(self.current..self.used))
        else {
            return;
        };
        self.current = (first.place.get() >> 32) as usize;
        // A subtree that has stayed makes all its callers stay, so only single rows need judging.
        if let [KeptRow { own, off_core, .. }] = subtree
            && left >= MOST_ROWS / 2
            && own.get() < self.length / LEAST_PART
        {
            self.used = left;
            self.absorb(own.get(), off_core.get());
        }
    }

    fn absorb(&mut self, own: u64, off_core: u64) {
        self.is_abridged = true;
        if let Some(row) = self.place.rows.get(self.current) {
            row.own.add(own);
            row.off_core.add(off_core);
        }
    }
}
