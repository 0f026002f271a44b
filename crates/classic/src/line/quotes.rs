//! What a value keeps of Windows when no shell has read it: its quotes and its backslashes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::LineError;

/// Without a pair of quotes around the whole. `"a","b"` has no such pair.
pub fn unwrapped(value: &OsStr) -> &OsStr {
    match value.as_bytes() {
        [b'"', inner @ .., b'"'] if !inner.contains(&b'"') => OsStr::from_bytes(inner),
        _ => value,
    }
}

pub fn split(text: &str, separator: char, most: usize) -> Vec<&str> {
    if text.is_empty() {
        return Vec::new();
    }
    let mut is_quoted = false;
    let fields = text.splitn(most, |character| {
        is_quoted ^= character == '"';
        character == separator && !is_quoted
    });
    fields.map(|field| unwrapped(field.trim().as_ref()).to_str().unwrap_or_default()).collect()
}

/// A backslash separates folders, unless a file really has it in its name.
pub fn path(value: &OsStr) -> Result<PathBuf, LineError> {
    let value = unwrapped(value);
    match value.as_bytes() {
        _ if Path::new(value).exists() => Ok(value.into()),
        [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic() => {
            Err(LineError::WindowsPath(value.to_string_lossy().into_owned()))
        }
        bytes => {
            let bytes = bytes.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte });
            Ok(OsString::from_vec(bytes.collect()).into())
        }
    }
}
