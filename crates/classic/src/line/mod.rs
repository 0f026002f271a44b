//! Words → flags and files, by a tool's table.

mod error;
mod flag;
mod given;
mod help;
mod quotes;
mod response;
#[cfg(test)]
mod tests;
mod word;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use error::LineError;
use flag::{Effect, Takes};
pub use flag::{Flag, NO_COVERAGE};
pub use given::Given;
use word::Word;

use crate::Tool;

/// No longer word is near a flag's name, and comparing it would take long.
const LONGEST_SLIP: usize = 64;

/// All that a tool accepts. `K` tells its flags apart, so that a `match` on it cannot forget one.
pub struct Syntax<K: 'static> {
    pub tool: Tool,
    /// What follows the name in the usage line, such as `FILE [/FLAG]...`.
    pub usage: &'static str,
    pub about: &'static str,
    pub takes_files: bool,
    /// Without `/?` and `/Help`, which every tool has.
    pub flags: &'static [Flag<K>],
}

#[derive(Debug)]
pub struct Line<K: 'static> {
    /// In the order given. Each has a value if and as its table says, and none is repeated unless it may be.
    pub flags: Vec<Given<K>>,
    pub files: Vec<PathBuf>,
    /// What to tell the user about flags that have nothing to do here.
    pub notes: Vec<String>,
}

impl<K: Copy + PartialEq> Line<K> {
    pub fn find(&self, key: K) -> Option<&Given<K>> {
        self.all(key).next()
    }

    pub fn all(&self, key: K) -> impl Iterator<Item = &Given<K>> {
        self.flags.iter().filter(move |given| given.key == key)
    }

    pub fn has(&self, key: K) -> bool {
        self.find(key).is_some()
    }
}

impl<K: Copy> Syntax<K> {
    /// Reads the arguments, and any response files among them. `None` means that the user wants the help.
    pub fn read(&self, arguments: &[OsString]) -> Result<Option<Line<K>>, LineError> {
        self.read_among(arguments, &|path| path.is_file())
    }

    fn read_among(
        &self,
        arguments: &[OsString],
        is_file: &dyn Fn(&Path) -> bool,
    ) -> Result<Option<Line<K>>, LineError> {
        let words = response::expand(arguments, &|name| self.flag(name).is_some())?;
        let words: Vec<Word> = words.iter().map(|word| Word::new(word)).collect();
        if words.is_empty() || words.iter().any(Word::asks_for_help) {
            return Ok(None);
        }
        let is_file = |word: &Word| self.takes_files && is_file(Path::new(word.whole));
        let is_flag = |word: &Word| word.name.is_some_and(|name| self.flag(name).is_some());
        let names_a_file = words.iter().any(|word| word.name.is_none() || is_file(word) && !is_flag(word));

        let mut line = Line { flags: Vec::new(), files: Vec::new(), notes: Vec::new() };
        let mut seen = Vec::new();
        for word in &words {
            let flag = word.name.and_then(|name| self.flag(name));
            let fits = flag.is_some_and(|flag| flag.check(word.value).is_ok());
            // A file in the root folder, such as /verbose, can look just like a flag.
            let is_only_file = !names_a_file && line.files.is_empty();
            match flag {
                _ if is_file(word) && (!fits || is_only_file) => line.files.push(word.whole.into()),
                Some(flag) => line.take(flag, word, &mut seen)?,
                None => line.files.push(self.file(word, is_only_file)?),
            }
        }
        Ok(Some(line))
    }

    fn flag(&self, name: &str) -> Option<&'static Flag<K>> {
        self.flags.iter().find(|flag| flag.names().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// A word that is no flag of this tool, and no file that exists.
    fn file(&self, word: &Word, is_only_file: bool) -> Result<PathBuf, LineError> {
        let (text, tool) = (word.whole.to_string_lossy().into_owned(), self.tool.name());
        let near = word
            .intended_name()
            .filter(|name| name.len() <= LONGEST_SLIP)
            .and_then(|name| self.nearest(&name));
        let could_be_path = word.name.is_none() || is_only_file && word.is_bare_root_name();
        match near {
            None if self.takes_files && could_be_path => quotes::path(word.whole),
            None if word.name.is_none() => Err(LineError::Stray { word: text, tool }),
            near => Err(LineError::Unknown { word: text, tool, near: near.map(Flag::form) }),
        }
    }

    fn nearest(&self, typed: &str) -> Option<&'static Flag<K>> {
        let distance = |name: &str| {
            let name = name.to_ascii_lowercase();
            let edits = strsim::osa_distance(typed, &name);
            let is_near =
                edits <= name.len().min(typed.len()) / 3 || typed.len() >= 4 && name.starts_with(typed);
            // Between equals, a name that was cut short is the likelier.
            is_near.then_some((edits, !name.starts_with(typed)))
        };
        let near =
            self.flags.iter().filter_map(|flag| Some((flag.names().filter_map(distance).min()?, flag)));
        near.min_by_key(|(distance, _)| *distance).map(|(_, flag)| flag)
    }
}

impl<K: Copy> Line<K> {
    fn take(&mut self, flag: &'static Flag<K>, word: &Word, seen: &mut Vec<&str>) -> Result<(), LineError> {
        if matches!(flag.effect, Effect::Refused) {
            return Err(LineError::Refused { flag: format!("/{}", flag.name), why: flag.help.into() });
        }
        flag.check(word.value)?;
        let is_repeat = seen.contains(&flag.name);
        seen.extend((!is_repeat).then_some(flag.name));
        match flag.effect {
            Effect::Does(key) if flag.repeats || !is_repeat => {
                self.flags.push(Given::new(key, flag, word.value))
            }
            Effect::Does(_) if flag.takes != Takes::Nothing => return Err(LineError::Repeated(flag.name)),
            Effect::Noted if !is_repeat => {
                self.notes.push(format!("/{} has no effect: {}", flag.name, flag.help))
            }
            _ => {}
        }
        Ok(())
    }
}
