//! Arguments that name a program, a library or a thread, whose names need not be UTF-8.

use clap::builder::{OsStringValueParser, TypedValueParser};

/// A profile has U+FFFD for the bytes that are not UTF-8, so a name that is read the same way matches.
pub fn parser() -> impl TypedValueParser<Value = String> {
    OsStringValueParser::new().map(|name| name.to_string_lossy().into_owned())
}
