//! An ELF file to instrumented bytes, and an account of each function. Nothing here reads or writes a file.
//!
//! [`Survey::of`] reads the file (`elf`) and its unwind tables (`frames`), decodes its code (`x86_64`), and
//! finds its [`Function`]s (`survey`). [`Survey::rewrite`] copies those that the [`Plan`] chooses, with probe
//! sites, and appends the copies to the file (`output`). `docs/rewriting.md` tells the whole story.

mod account;
mod elf;
mod frames;
mod function;
mod keys;
mod output;
mod plan;
mod reader;
mod refusal;
mod survey;
mod writer;
mod x86_64;

pub use account::{Account, Import, Unprobed};
pub use function::{Function, Obstacle};
pub use plan::{Choice, Inserted, Plan, Position, Rewritten};
pub use refusal::Refusal;
pub use survey::Survey;
pub use x86_64::{LONGEST_SITE, ends_in_site};
