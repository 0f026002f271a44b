//! Unwind and exception tables. They are read here, and not by gimli, because copying needs their raw bytes.

mod lsda;
mod program;
mod read;
mod write;

pub(crate) use lsda::Lsda;
pub(crate) use program::{Frame, Rows};
pub(crate) use read::{Cie, Fde, Tables};
pub(crate) use write::{FrameWriter, advance};
