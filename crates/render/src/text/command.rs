//! The suggested next command, in a form that a shell reads back as it was meant.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use vesper_analysis::NextStep;
use vesper_profile::Run;

use super::page::width;
use crate::Invocation;
use crate::printable::is_unsafe;

/// Quoted for a shell. A flag and its value are one item.
pub(crate) fn words(next: &NextStep, invocation: &Invocation) -> Vec<String> {
    let mut flags = vec![("--view", next.view)];
    flags.extend(next.function.iter().map(|spec| ("--function", &**spec)));
    flags.extend(next.processes.iter().map(|name| ("--process", &**name)));
    let filters =
        invocation.filters.iter().filter(|(name, _)| *name != "--process" || next.processes.is_empty());
    flags.extend(filters.map(|(name, value)| (*name, &**value)));
    let mut words = with_flags(&flags, invocation);
    words.extend(next.hides_idle.then(|| "--hide-idle".to_owned()));
    words
}

/// Records `command`, which is the run's or made from it, with these options. `None` if the profile does not
/// tell how the run was started.
pub(crate) fn record(run: &Run, options: Vec<String>, command: &[String]) -> Option<Vec<String>> {
    // The profile keeps neither `--paused` nor the bytes of an argument that is not UTF-8.
    let is_garbled = command.iter().any(|word| word.contains(char::REPLACEMENT_CHARACTER));
    if run.attached || run.was_switched || run.imported_from.is_some() || command.is_empty() || is_garbled {
        return None;
    }
    let mut words = vec!["vesper record".to_owned()];
    words.extend(options.into_iter().chain(run.program.iter().map(|name| flag("--program", name))));
    words.push("--".to_owned());
    words.extend(command.iter().map(|word| quoted(word.as_bytes())));
    Some(words)
}

/// As [`words`], with only these flags.
pub(super) fn with_flags(flags: &[(&str, &str)], invocation: &Invocation) -> Vec<String> {
    let mut words = vec!["vesper report".to_owned()];
    if !invocation.is_newest {
        words.push(path(invocation.file.as_os_str().as_bytes()));
    }
    words.extend(flags.iter().map(|(name, value)| flag(name, value)));
    words
}

pub(crate) fn path(file: &[u8]) -> String {
    if file.starts_with(b"-") { quoted(&[b"./", file].concat()) } else { quoted(file) }
}

/// A path that a shell will neither split nor look for in `PATH`.
pub fn shell_word(file: &Path) -> String {
    let bytes = file.as_os_str().as_bytes();
    if bytes.contains(&b'/') { path(bytes) } else { quoted(&[b"./", bytes].concat()) }
}

pub(crate) fn flag(name: &str, value: &str) -> String {
    let joint = if value.starts_with('-') { '=' } else { ' ' };
    format!("{name}{joint}{}", quoted(value.as_bytes()))
}

/// Lines that end in a backslash, but for the last.
pub(super) fn wrapped(words: &[String], columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let continuation = if index + 1 < words.len() { 2 } else { 0 };
        match lines.last_mut() {
            Some(line) if width(line) + 1 + width(word) + continuation <= columns => line.extend([" ", word]),
            Some(line) => {
                line.push_str(" \\");
                lines.push(word.clone());
            }
            None => lines.push(word.clone()),
        }
    }
    lines
}

pub(crate) fn quoted(word: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+./:@,%".contains(byte);
    match std::str::from_utf8(word) {
        Ok(text) if !word.is_empty() && word.iter().all(is_plain) => text.to_owned(),
        Ok(text) if !text.chars().any(is_unsafe) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => format!("$'{}'", word.escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_quoted_only_as_far_as_they_need() {
        let words = [&b"wc::is_stop"[..], b"a b;$(c)", b"it's", b"\x1b[2J\xff"].map(quoted);
        assert_eq!(words, ["wc::is_stop", "'a b;$(c)'", r"'it'\''s'", r"$'\x1b[2J\xff'"]);
    }
}
