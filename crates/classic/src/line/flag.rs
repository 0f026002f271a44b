use std::ffi::OsStr;

use super::{LineError, quotes};

pub const NO_COVERAGE: &str = "Vesper measures no coverage of lines or blocks. A trace counts each function's \
                               calls; for lines, use gcov or llvm-cov";

/// A row of a tool's table.
#[derive(Debug)]
pub struct Flag<K> {
    pub name: &'static str,
    alias: Option<&'static str>,
    pub(super) takes: Takes,
    pub(super) repeats: bool,
    pub(super) effect: Effect<K>,
    pub(super) help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Takes {
    Nothing,
    Optional(&'static str),
    Required(&'static str),
    Text(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Effect<K> {
    Does(K),
    AlwaysSo,
    Noted,
    Refused,
}

impl<K: Copy> Flag<K> {
    pub const UNICODE: Flag<K> = Flag::noted("U", "the output is always UTF-8");
    pub const COVERAGE: Flag<K> = Flag::refused("Coverage", NO_COVERAGE);

    pub const fn new(key: K, name: &'static str, help: &'static str) -> Flag<K> {
        Flag::with(Effect::Does(key), name, help)
    }

    /// It asks for what Vesper does anyway, so there is nothing to say.
    pub const fn always_so(name: &'static str, help: &'static str) -> Flag<K> {
        Flag::with(Effect::AlwaysSo, name, help)
    }

    /// It is accepted, with a note that continues "/Name has no effect: ".
    pub const fn noted(name: &'static str, why: &'static str) -> Flag<K> {
        Flag::with(Effect::Noted, name, why)
    }

    /// `why` continues "/Name is refused: ", and ends with the nearest equivalent.
    pub const fn refused(name: &'static str, why: &'static str) -> Flag<K> {
        Flag::with(Effect::Refused, name, why)
    }

    const fn with(effect: Effect<K>, name: &'static str, help: &'static str) -> Flag<K> {
        Flag { name, alias: None, takes: Takes::Nothing, repeats: false, effect, help }
    }

    pub const fn takes(self, value: &'static str) -> Flag<K> {
        Flag { takes: Takes::Required(value), ..self }
    }

    /// Unlike other values, this one may be empty.
    pub const fn takes_text(self, value: &'static str) -> Flag<K> {
        Flag { takes: Takes::Text(value), ..self }
    }

    pub const fn may_take(self, value: &'static str) -> Flag<K> {
        Flag { takes: Takes::Optional(value), ..self }
    }

    pub const fn repeats(self) -> Flag<K> {
        Flag { repeats: true, ..self }
    }

    pub const fn alias(self, name: &'static str) -> Flag<K> {
        Flag { alias: Some(name), ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<K> {
        [self.name].into_iter().chain(self.alias)
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.effect, Effect::Refused)
    }

    /// Such as `/Shutdown[:SECONDS]`.
    pub fn form(&self) -> String {
        match self.takes {
            Takes::Nothing => format!("/{}", self.name),
            Takes::Optional(value) => format!("/{}[:{value}]", self.name),
            Takes::Required(value) | Takes::Text(value) => format!("/{}:{value}", self.name),
        }
    }

    pub(super) fn check(&self, value: Option<&OsStr>) -> Result<(), LineError> {
        // An empty value is most often a script's variable that was not set.
        let is_empty = value.map(|value| quotes::unwrapped(value).is_empty());
        match (self.takes, is_empty) {
            (Takes::Nothing, Some(_)) => Err(LineError::UnwantedValue(self.name)),
            (Takes::Required(_) | Takes::Text(_), None)
            | (Takes::Required(_) | Takes::Optional(_), Some(true)) => {
                Err(LineError::NoValue { flag: self.name, form: self.form() })
            }
            _ => Ok(()),
        }
    }
}
