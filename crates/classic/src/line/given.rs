use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::str::FromStr;

use super::{Flag, LineError, quotes};

/// A flag on a line, with its value.
#[derive(Debug)]
pub struct Given<K: 'static> {
    pub key: K,
    flag: &'static Flag<K>,
    value: OsString,
}

impl<K: Copy> Given<K> {
    pub(super) fn new(key: K, flag: &'static Flag<K>, value: Option<&OsStr>) -> Given<K> {
        Given { key, flag, value: value.unwrap_or_default().into() }
    }

    /// As the table spells it, without the slash.
    pub fn name(&self) -> &'static str {
        self.flag.name
    }

    pub fn has_value(&self) -> bool {
        !quotes::unwrapped(&self.value).is_empty()
    }

    /// The value with any quotes that the shell left.
    pub fn raw(&self) -> &OsStr {
        &self.value
    }

    /// Empty if there is no value.
    pub fn text(&self) -> Result<&str, LineError> {
        quotes::unwrapped(&self.value).to_str().ok_or_else(|| self.bad("it is not UTF-8 text"))
    }

    pub fn path(&self) -> Result<PathBuf, LineError> {
        quotes::path(&self.value)
    }

    /// The items of a list, without the spaces and quotes around them. There are none if there is no value.
    pub fn list(&self, separator: char) -> Result<Vec<&str>, LineError> {
        self.fields(separator, usize::MAX)
    }

    /// A [`list`](Self::list) of programs' names, in which U+FFFD stands for what is not UTF-8, as in a profile.
    pub fn names(&self) -> Vec<String> {
        let text = quotes::unwrapped(&self.value).to_string_lossy();
        quotes::split(&text, ',', usize::MAX).into_iter().map(str::to_owned).collect()
    }

    /// Like [`list`](Self::list), but the last of `most` fields takes all that is left.
    pub fn fields(&self, separator: char, most: usize) -> Result<Vec<&str>, LineError> {
        Ok(quotes::split(self.text()?, separator, most))
    }

    /// Reads the value, or a field of it.
    pub fn number<T: FromStr>(&self, text: &str) -> Result<T, LineError> {
        text.trim().parse().map_err(|_| match text.trim() {
            "" => self.bad("a number is missing"),
            text if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                self.bad(format!("{text} is out of range"))
            }
            text => self.bad(format!("{text} is not a number in plain digits")),
        })
    }

    pub fn mark_id(&self, text: &str) -> Result<u32, LineError> {
        let id = self.number::<u32>(text)?;
        let is_valid = id > 0 && i32::try_from(id).is_ok();
        if is_valid { Ok(id) } else { Err(self.bad(format!("a mark's id is from 1 to {}", i32::MAX))) }
    }

    /// Looks up the value, or a field of it, in any case.
    pub fn choice<T: Copy>(&self, text: &str, choices: &[(&str, T)]) -> Result<T, LineError> {
        let choice = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        choice.map(|(_, choice)| *choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.bad(format!("'{text}' is not one of {}", names.join(", ")))
        })
    }

    pub fn bad(&self, why: impl ToString) -> LineError {
        LineError::BadValue { given: self.to_string(), why: why.to_string(), form: self.flag.form() }
    }

    /// For a flag that works, but not with this value.
    pub fn refused(&self, why: impl ToString) -> LineError {
        LineError::Refused { flag: self.to_string(), why: why.to_string() }
    }
}

impl<K> std::fmt::Display for Given<K> {
    fn fmt(&self, output: &mut std::fmt::Formatter) -> std::fmt::Result {
        let colon = if self.value.is_empty() { "" } else { ":" };
        write!(output, "/{}{colon}{}", self.flag.name, self.value.display())
    }
}
