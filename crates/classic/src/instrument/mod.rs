//! `VSInstr`: a line → files to rewrite, and the numbered warnings about them.

mod flags;
mod request;
#[cfg(test)]
mod tests;
pub mod warnings;

pub use flags::{INSTR, Key};
pub use request::{Request, Silenced, request};
