use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::quotes;

/// An argument, split as a flag if it has the shape of one.
pub struct Word<'a> {
    pub whole: &'a OsStr,
    pub name: Option<&'a str>,
    pub value: Option<&'a OsStr>,
}

impl<'a> Word<'a> {
    pub fn new(word: &'a OsStr) -> Word<'a> {
        let whole = quotes::unwrapped(word);
        let [b'/' | b'-', rest @ ..] = whole.as_bytes() else {
            return Word { whole, name: None, value: None };
        };
        let mut halves = rest.splitn(2, |&byte| byte == b':');
        // A second slash makes it a path, such as /output/app.
        let name =
            halves.next().and_then(|name| str::from_utf8(name).ok()).filter(|name| !name.contains('/'));
        Word { whole, name, value: halves.next().map(OsStr::from_bytes) }
    }

    pub fn asks_for_help(&self) -> bool {
        let is_help = |name: &str| ["?", "h", "help", "-help"].contains(&name.to_ascii_lowercase().as_str());
        self.value.is_none() && self.name.is_some_and(is_help)
    }

    /// Such as /app.
    pub fn is_bare_root_name(&self) -> bool {
        self.whole.as_bytes().starts_with(b"/") && self.value.is_none()
    }

    /// In lower case, what may have been meant as a flag's name: also in `--output=/tmp/x`, or after the long
    /// dash that web pages make of a hyphen.
    pub fn intended_name(&self) -> Option<String> {
        let word = self.whole.to_string_lossy().to_lowercase();
        let rest = word.strip_prefix(['/', '-', '–', '—'])?.trim_start_matches('-');
        let name = rest.split([':', '=', ' ']).next()?;
        (!name.contains(['/', '.'])).then(|| name.to_owned())
    }
}
