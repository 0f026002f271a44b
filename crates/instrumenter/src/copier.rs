use std::collections::HashMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use vesper_kernel::inode::Inode;
use vesper_rewriter::{Choice, Plan, Refusal, Survey};

use crate::cache::{Cache, Content};
use crate::digest::{content_digest, digest};
use crate::original::Original;
use crate::selection::Rules;
use crate::{InstrumentError, Selection};

/// Gives the copy of a file, from the cache or by rewriting it.
pub(crate) struct Copier {
    pub cache: Cache,
    pub rules: Rules,
    build: u64,
    /// The files that have each content. The loader knows a library by its inode, so two files, however
    /// alike, must not share a copy.
    twins: HashMap<u64, Vec<Inode>>,
}

pub(crate) struct Copied {
    /// `None` when no function is selected.
    pub copy: Option<PathBuf>,
    /// For each rule, whether it matched.
    pub matched: Vec<bool>,
}

impl Copier {
    pub fn new(selection: &Selection) -> Result<Copier, InstrumentError> {
        Ok(Copier {
            cache: Cache::open()?,
            rules: Rules::new(selection),
            build: own_build(),
            twins: HashMap::new(),
        })
    }

    /// An error is a phrase that can follow "because".
    pub fn copy(
        &mut self,
        original: &Original,
        progress: &mut dyn FnMut(&str),
    ) -> Result<Copied, Box<dyn Error>> {
        let bytes = original.read()?;
        if let Some(refusal) = Refusal::of(&bytes) {
            return Err(refusal.into());
        }
        let names = self.rules.need_names().then(|| original.rights.lend(|| original.names())).transpose()?;
        let (name, is_public, content) = (original.file_name(), original.is_public(), content_digest(&bytes));
        let twin = self.twin_number(content, original.stamp().inode);
        let source = names.as_ref().map(|names| names.source() as i32);
        let seed = digest((content, twin, name, self.rules.to_string(), source));
        let key = digest((seed, self.build, is_public, &self.cache.runtime));
        if let Some(entry) = self.cache.find(key, name) {
            return Ok(Copied { copy: entry.copy.clone(), matched: entry.matched.clone() });
        }

        progress(&format!("finding the functions of {}", original.name()));
        let survey = Survey::of(&bytes)?;
        let chosen = original.rights.lend(|| self.rules.choose(survey.functions(), names.as_ref()));
        let count = chosen.choices.iter().filter(|&&choice| choice == Choice::Probe).count();
        progress(&format!("instrumenting {count} functions of {}", original.name()));
        let plan = Plan {
            choices: &chosen.choices,
            insertions: &chosen.insertions,
            seed,
            runtime: Some(&self.cache.runtime),
        };
        let rewritten = (count > 0).then(|| survey.rewrite(&plan)).transpose()?;
        let copy = rewritten.as_ref().map(|rewritten| &rewritten.bytes[..]);
        let entry = self.cache.store(key, &Content { name, copy, is_public, matched: &chosen.matched })?;
        Ok(Copied { copy: entry.copy.clone(), matched: chosen.matched })
    }

    fn twin_number(&mut self, content: u64, inode: Inode) -> usize {
        let twins = self.twins.entry(content).or_default();
        twins.iter().position(|&twin| twin == inode).unwrap_or_else(|| {
            twins.push(inode);
            twins.len() - 1
        })
    }
}

/// Differs between any two builds of Vesper. One that cannot read itself shares no copies.
fn own_build() -> u64 {
    let identify = || {
        let own = Original::open(Path::new("/proc/self/exe")).ok()?;
        match own.image().ok()?.build_id() {
            [] => Some(content_digest(&own.read().ok()?)),
            build_id => Some(digest(build_id)),
        }
    };
    identify().unwrap_or_else(|| digest((SystemTime::now(), std::process::id())))
}
