//! Whole stacks, for hooks that take one at every call.
//!
//! A thread keeps its last stack. The outer part of that still holds if each return address, and each `rbp` that a
//! frame depends on, is still in its place. Checking so takes loads that do not wait for each other, where
//! unwinding takes a chain of look-ups. So only the frames that are new are unwound and interned.

use vesper_protocol::area::Word;
use vesper_protocol::tallies::{ROOT, TRUNCATED};

use super::stack::Stack;
use super::step::{Address, Cfa, SavedFp};
use super::{MOST_SIGNALS, Position, SIGNAL_RBP, SIGNAL_RIP, SIGNAL_RSP, WORD, cache, hijack, modules};
use crate::hooked::Growing;

const MOST_FRAMES: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Frame {
    /// An [`Address`]'s tag.
    address: u64,
    sp: u64,
    fp: u64,
    /// Where its callee saved `fp`, or zero.
    fp_slot: u64,
    node: u32,
    /// Its caller, or one further out, is found by way of `fp`.
    needs_fp: bool,
    /// Its caller has the same `fp`.
    passes_fp: bool,
}

/// All zero is an empty one.
pub struct Trail {
    /// The kept frames from the root on. A walk puts new ones at the far end, the innermost last.
    frames: Growing<Frame>,
    kept: usize,
    /// This many of those have their places in the part of the stack that is known to be readable.
    checkable: usize,
    generation: u32,
    readable: [Word; 2],
}

enum End {
    /// Beneath this many kept frames.
    Joined(usize),
    Root(u32),
    Full,
}

impl Trail {
    /// For another thread, or other nodes.
    pub fn forget(&mut self) {
        self.kept = 0;
        self.readable.iter().for_each(|word| word.set(0));
    }

    /// As much as has been seen of it.
    pub fn own_stack(&self) -> core::ops::Range<u64> {
        self.readable[0].get()..self.readable[1].get()
    }

    /// The node of the innermost frame. `child` gives the node of an address beneath another node.
    #[inline]
    pub fn follow(&mut self, at: Position, mut child: impl FnMut(u32, u64) -> u32) -> u32 {
        let generation = modules::generation();
        if core::mem::replace(&mut self.generation, generation) != generation {
            self.kept = 0;
        }
        let (first_new, end) = loop {
            match self.walk(at) {
                (_, End::Full) if self.frames.all().len() < MOST_FRAMES && self.frames.grow() => {}
                found => break found,
            }
        };
        let frames = self.frames.all();
        let (mut kept, mut node, mut needs_fp) = match end {
            End::Joined(kept) => (kept, frames[kept - 1].node, frames[kept - 1].needs_fp),
            End::Root(root) => (0, root, false),
            End::Full => (0, TRUNCATED, false),
        };
        // The frame that was joined may have its `rbp` in a new place.
        self.checkable = self.checkable.min(kept.saturating_sub(1));
        for index in first_new..frames.len() {
            let frame = frames[index];
            (node, needs_fp) = (child(node, frame.address), frame.needs_fp || frame.passes_fp && needs_fp);
            frames[kept] = Frame { node, needs_fp, ..frame };
            kept += 1;
        }
        self.kept = kept;
        node
    }

    /// Also gives the index of the outermost new frame.
    #[inline]
    fn walk(&mut self, Position { ip, mut sp, mut fp }: Position) -> (usize, End) {
        let (frames, stack) = (self.frames.all(), &mut Stack::new(&self.readable));
        let has_saved_fp = |frame: &Frame| frame.needs_fp && frame.fp_slot != 0;
        let is_checkable = |frame: &&Frame| {
            stack.known_word(frame.sp.wrapping_sub(WORD)).is_some()
                && (!has_saved_fp(frame) || stack.known_word(frame.fp_slot).is_some())
        };
        let checked = self.checkable.min(self.kept);
        self.checkable = checked + frames[checked..self.kept].iter().take_while(is_checkable).count();
        // SAFETY: the places of a checkable frame are readable.
        let word = |address: u64| unsafe { (address as *const u64).read_unaligned() };
        let holds = |frame: &&Frame| {
            word(frame.sp - WORD) == frame.address
                && (!has_saved_fp(frame) || word(frame.fp_slot) == frame.fp)
        };
        // The walk may join any frame whose callers all hold.
        let mut candidates = self.kept.min(frames[..self.checkable].iter().take_while(holds).count() + 1);
        let (mut place, mut fp_slot, mut signals, mut is_callee_in_c_library) = (frames.len(), 0, 0, false);
        let mut next = Address::returned_to(ip);
        while let Some(address) = next {
            while candidates > 0 && frames[candidates - 1].sp < sp {
                candidates -= 1;
            }
            if let Some(old) = frames.get_mut(candidates.wrapping_sub(1))
                && (old.sp, old.address) == (sp, address.tag())
                && (!old.needs_fp || old.fp == fp)
            {
                (old.fp, old.fp_slot) = (fp, fp_slot);
                stack.extend(sp);
                return (place, End::Joined(candidates));
            }
            if place <= self.kept {
                return (place, End::Full);
            }
            place -= 1;
            let step = cache::step_at(address);
            let needs_fp =
                matches!(step.cfa, Cfa::Rbp | Cfa::AtRbp) || matches!(step.saved_fp, SavedFp::FromRbp);
            let passes_fp = matches!(step.saved_fp, SavedFp::Same) && step.cfa != Cfa::Signal;
            frames[place] = Frame { address: address.tag(), sp, fp, fp_slot, node: 0, needs_fp, passes_fp };
            if step.cfa == Cfa::Root {
                // Any other root may be a fiber's, whose stack can be freed.
                if is_callee_in_c_library {
                    stack.remember();
                }
                return (place, End::Root(ROOT));
            }
            let mut step_out = || {
                if step.cfa == Cfa::Signal && signals < MOST_SIGNALS {
                    let mut saved = |register| stack.word(sp.wrapping_add(register));
                    let caller = Address::interrupted_at(saved(SIGNAL_RIP)?);
                    (fp, sp, fp_slot, signals) = (saved(SIGNAL_RBP)?, saved(SIGNAL_RSP)?, 0, signals + 1);
                    stack.may_change();
                    return caller;
                }
                let cfa = step.cfa_from(sp, fp, stack)?;
                let caller = stack.word(cfa.checked_sub(WORD).filter(|&slot| slot >= sp)?)?;
                (fp, fp_slot) = step.callers_fp(cfa, fp, stack)?;
                sp = cfa;
                Address::returned_to(hijack::true_return_address(cfa - WORD, caller))
            };
            (next, is_callee_in_c_library) = (step_out(), step.is_in_c_library);
        }
        (place, End::Root(TRUNCATED))
    }
}
