//! Folded stacks have no escapes, so a character that would be taken for syntax is written as its look-alike.

use vesper_render::printable;

const SEMICOLON: &str = "\u{ff1b}";
const SPACE: char = '\u{a0}';
const HASH: char = '\u{ff03}';

pub fn disguise(name: &str) -> String {
    let mut name = printable(name.trim()).replace(';', SEMICOLON);
    // Two numbers at the end of a line are the two sides of a comparison.
    if let Some((start, last)) = name.rsplit_once(' ').filter(|(_, last)| is_number(last)) {
        name = format!("{start}{SPACE}{last}");
    }
    match name.strip_prefix('#') {
        Some(rest) => format!("{HASH}{rest}"),
        None if name.is_empty() => "[unknown]".to_owned(),
        None => name,
    }
}

pub fn reveal(name: &str) -> String {
    name.replace(SEMICOLON, ";").replace(SPACE, " ").replace(HASH, "#")
}

pub fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}
