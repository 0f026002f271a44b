//! From registers and a memory reader to a stack.
//!
//! [`Unwinder::unwind`] walks from a thread's [`Registers`] to the root of its stack, asking an
//! [`AddressSpace`] which module holds an address and a [`Memory`] for words of the stack. It ends at a
//! frame that is known to be a root, or with the [`Cut`] that stopped it. It never searches the stack for
//! something that looks like a return address: stale frames pass every check of that kind.
//!
//! `rule` picks the way out of a frame, `step` applies a row of an unwind table, and `x86_64` holds all
//! that is known of the instruction set. For a JIT compiler's code, the address space gives the [`Exit`] itself.

#![forbid(unsafe_code)]

mod expression;
mod frame;
mod generated;
mod rule;
mod step;
mod target;
mod unwinder;
mod x86_64;

pub use frame::{CodeAddress, Cut, Frame, Unwound};
pub use generated::{Exit, Generated};
pub use target::{AddressSpace, Code, Memory, StackCopy};
pub use unwinder::Unwinder;
pub use x86_64::{CodeSlice, Register, Registers, direct_calls, references};
