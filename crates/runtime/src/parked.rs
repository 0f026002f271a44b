//! The open calls of stacks that are not running, by frame.
//!
//! All threads share the table, since a fiber may move between them. A record may be lost to another with
//! the same hash, or be torn by a race; the fiber's calls then hang under the code that resumed it.

use core::iter::successors;

use vesper_protocol::area::{NO_FRAME, Node, Word};

use crate::path::{self, OpenCall, Path};
use crate::thread::Recording;
use crate::{kernel, single_calls, tree};

const RECORDS: usize = 1 << 18;
/// A stack lies no higher. The rest of the word tells when the record was made.
const FRAME_BITS: u64 = (1 << 47) - 1;

#[repr(C)]
struct Record {
    frame: Word,
    node: Word,
    caller_frame: Word,
    /// How long the call had lasted.
    age: Word,
}

static TABLE: Word = Word::new(0);
static GENERATION: Word = Word::new(0);
static STACKS_ARE_SWITCHED: Word = Word::new(0);

pub fn note_switch() {
    STACKS_ARE_SWITCHED.set(1);
}

pub fn stacks_are_switched() -> bool {
    STACKS_ARE_SWITCHED.get() != 0
}

/// After calls have been made and left unseen.
pub fn outdate() {
    GENERATION.increment();
}

fn dated(frame: u64) -> u64 {
    frame | GENERATION.get() << FRAME_BITS.count_ones()
}

/// For a new area, since the records lead to the old one's nodes.
pub fn forget_all() {
    if TABLE.get() != 0 {
        // SAFETY: no thread has a place yet, so none is using it.
        unsafe { kernel::clear(TABLE.get(), size_of::<[Record; RECORDS]>()) };
    }
}

/// Near frames get near records, so that one stack touches few pages.
fn place(frame: u64) -> Option<&'static Record> {
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    // SAFETY: a record holds only words.
    let table = unsafe { kernel::table::<Record, RECORDS>(&TABLE) }?;
    Some(&table[(((frame >> 12).wrapping_mul(SPREAD) >> 40) + (frame >> 4 & 0xff)) as usize % RECORDS])
}

fn find(frame: u64) -> Option<&'static Record> {
    place(frame).filter(|record| record.frame.get() == dated(frame))
}

pub fn park(recording: &Recording, node: &'static Node) {
    single_calls::left(recording, node, None);
    let frame = node.frame.get();
    let Some(record) = place(frame).filter(|_| frame != NO_FRAME) else { return };
    record.node.set(tree::address(node));
    record.caller_frame.set(tree::node_at(&node.parent).map_or(NO_FRAME, |parent| parent.frame.get()));
    record.age.set(recording.now().wrapping_sub(node.start.get()));
    record.frame.set(dated(frame));
}

/// Parks the running calls, and goes on with the parked one at `frame`, if there is one. Its callee, at
/// `callee`, is over.
pub fn take_up(recording: &Recording, frame: u64, callee: u64) -> bool {
    let Some(innermost) = find(frame).and_then(|record| tree::node_at(&record.node)) else { return false };
    note_switch();
    tree::chain(recording.current()).for_each(|node| park(recording, node));
    if let Some(record) = find(callee).filter(|_| callee != frame) {
        record.frame.set(0);
    }

    // The outer calls may be on the stack that started the fiber, and long over. Their path still holds.
    let record_of =
        |node: &Node, frame| find(frame).filter(|record| record.node.get() == tree::address(node));
    let records = successors(Some((innermost, record_of(innermost, frame))), |(node, record)| {
        let parent = tree::node_at(&node.parent).filter(|parent| parent.parent.get() != 0)?;
        Some((parent, record.and_then(|record| record_of(parent, record.caller_frame.get()))))
    });
    let calls = records.map(|(node, record)| {
        let (frame, age) =
            record.map_or((NO_FRAME, 0), |record| (record.frame.get() & FRAME_BITS, record.age.get()));
        (node, OpenCall { key: node.function_key(), frame, age })
    });
    if tree::belongs_to(innermost, recording) {
        calls.for_each(|(node, call)| call.reopen(recording, node));
        recording.set_current(innermost);
    } else if let Some(path) = Path::new(tree::chain(innermost).count(), calls.map(|(_, call)| call)) {
        path::reopen(path.0, recording);
    }
    recording.current().frame.get() == frame
}
