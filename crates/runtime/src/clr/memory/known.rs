//! The monitor's answers, by address: a return address, or a class, which is the address of a method table.

use vesper_protocol::Plain;
use vesper_protocol::area::Word;
use vesper_protocol::message::Kind;
use vesper_protocol::objects::{MOST_TYPE_PARTS, Place, TypePart};
use vesper_protocol::tallies::NO_CLASS;

use crate::clr::info::Info;
use crate::{kernel, session, unwind};

const ENTRIES: usize = 1 << 20;
const LONGEST_SEARCH: usize = 1 << 10;
const MOST_ARGUMENTS: usize = 24;
const MOST_DEPTH: usize = 16;

/// Its address never changes once it is set.
struct Entry {
    address: Word,
    answer: Word,
    /// It is written last. Its lowest bit says that the answer outlasts dynamic methods.
    era: Word,
}

static TABLE: Word = Word::new(0);
/// It grows by two whenever an address may have come to mean something else.
static ERA: Word = Word::new(2);
/// No earlier answer holds.
static FIRST_ERA: Word = Word::new(2);
/// The monitor reads the mappings again when this has changed.
static LOADS: Word = Word::new(0);

pub fn note_load() {
    LOADS.increment();
}

pub fn forget_dynamic_code() {
    ERA.update(|era| era + 2);
    unwind::forget_steps();
}

/// For new tallies too, whose monitor has other numbers.
pub fn forget_all() {
    if super::is_at_work() {
        forget_dynamic_code();
        FIRST_ERA.update(|first| first.max(ERA.get()));
    }
}

/// Neighbours stay neighbours, so that few of the table's pages are touched.
#[inline(always)]
fn search(address: u64) -> impl Iterator<Item = &'static Entry> {
    // SAFETY: an entry holds only words.
    let table = unsafe { kernel::table::<Entry, ENTRIES>(&TABLE) };
    (0..LONGEST_SEARCH).map_while(move |step| Some(&table?[((address >> 3) as usize + step) % ENTRIES]))
}

#[inline(always)]
fn recall(address: u64) -> Option<u64> {
    let entry = search(address).find(|entry| [address, 0].contains(&entry.address.get()))?;
    let era = entry.era.get();
    let holds = era == ERA.get() || era & 1 != 0 && era > FIRST_ERA.get();
    (holds && entry.address.get() == address).then(|| entry.answer.get())
}

/// `ask` also tells whether its answer is lasting.
#[cold]
#[inline(never)]
fn learn(address: u64, ask: &dyn Fn() -> (u64, bool)) -> u64 {
    let era = ERA.get();
    let (answer, is_lasting) = ask();
    let is_its = |entry: &&Entry| entry.address.exchange(0, address) || entry.address.get() == address;
    if let Some(entry) = search(address).find(is_its) {
        entry.answer.set(answer);
        entry.era.set(era | u64::from(is_lasting));
    }
    answer
}

/// `address` is an unwinder's tag.
#[inline]
pub fn known_place(address: u64) -> Option<Place> {
    super::is_at_work().then(|| recall(address))?.map(Place::unpack)
}

/// For an address in no native module.
pub fn place(address: u64) -> Option<Place> {
    let ask = || {
        let answer = session::ask((Kind::Code, address), &LOADS.get().to_ne_bytes()).map_or(0, |it| it.value);
        (answer, Place::unpack(answer).is_lasting)
    };
    super::is_at_work().then(|| Place::unpack(learn(address, &ask)))
}

/// The number that sites have for it.
#[inline]
pub fn class(class: u64) -> u32 {
    recall(class).unwrap_or_else(|| learn(class, &|| (ask_about(class).unwrap_or(NO_CLASS.into()), true)))
        as u32
}

struct Question {
    bytes: [u8; 8 + MOST_TYPE_PARTS * size_of::<TypePart>()],
    length: usize,
}

fn ask_about(class: u64) -> Option<u64> {
    let mut question = Question { bytes: [0; _], length: 0 };
    question.push(&LOADS.get().to_ne_bytes());
    // The monitor writes what has no room as a question mark.
    question.describe(Info::get()?, class, 0);
    Some(session::ask((Kind::Type, 0), &question.bytes[..question.length])?.value)
}

impl Question {
    fn push(&mut self, bytes: &[u8]) -> Option<()> {
        self.bytes.get_mut(self.length..self.length + bytes.len())?.copy_from_slice(bytes);
        self.length += bytes.len();
        Some(())
    }

    fn describe(&mut self, info: Info, class: u64, depth: usize) -> Option<()> {
        let mut room = [0; MOST_ARGUMENTS];
        let (part, arguments): (TypePart, &[u64]) = if class == 0 || depth == MOST_DEPTH {
            (TypePart::default(), &[])
        } else if let Some((element, rank)) = info.array(class) {
            room[0] = element;
            (TypePart { rank: rank as u16, ..TypePart::default() }, &room[..1])
        } else if let Some((module, token, arguments)) = info.class(class, &mut room) {
            let assembly = info.module_base(module).unwrap_or(0);
            (TypePart { assembly, token, ..TypePart::default() }, arguments)
        } else {
            (TypePart::default(), &[])
        };
        self.push(TypePart { arguments: arguments.len() as u16, ..part }.as_bytes())?;
        arguments.iter().try_for_each(|&argument| self.describe(info, argument, depth + 1))
    }
}
