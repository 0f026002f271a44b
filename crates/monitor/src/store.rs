use std::collections::HashMap;
use std::fs::File;
use std::io;

use vesper_kernel::rights::Rights;
use vesper_profile::{Location, ModuleKind, Notice, Profile, Symbols, Update, Usage, Writer};
use vesper_rewriter::Account;
use vesper_sampler::{Batch, ModuleImage};
use vesper_symbols::Symbolizer;

use crate::RecordError;
use crate::backlog::Backlog;
use crate::fetching::Fetching;
use crate::names::{Given, Names};
use crate::output::Output;
use crate::rotation::{Parts, Rotation};

/// Builds the profile from batches, and keeps the file up to date.
pub struct Store<'a> {
    output: &'a Output,
    /// `None` before the first batch. After an error nothing more is appended, so the file stays readable.
    writer: Option<io::Result<Writer<Backlog<&'a File>>>>,
    profile: Profile,
    symbolizer: Symbolizer,
    symbol_notices: Vec<Notice>,
    names: Names,
    parts: Option<Parts>,
    fetching: Option<Fetching>,
    /// By module.
    rights: HashMap<u32, Rights>,
}

impl<'a> Store<'a> {
    pub fn new(output: &'a Output, rotation: Option<Rotation>) -> Store<'a> {
        let fetching = Fetching::from_environment();
        let symbolizer = Symbolizer::new(fetching.iter().flat_map(Fetching::symbol_paths).collect());
        Store {
            output,
            writer: None,
            profile: Profile::default(),
            symbolizer,
            symbol_notices: Vec::new(),
            names: Names::default(),
            parts: rotation.map(|rotation| Parts::new(rotation, output.path())),
            fetching,
            rights: HashMap::new(),
        }
    }

    /// It takes effect with the next batch.
    pub fn name(&mut self, mut given: Given) {
        self.parts.iter().for_each(|parts| given.time_ns = parts.since_seam(given.time_ns));
        self.names.add(given);
    }

    /// `reading` is told of each module before its symbols are read.
    pub fn add(&mut self, batch: Batch, mut reading: impl FnMut(&str)) -> Result<(), RecordError> {
        let Batch { mut update, modules, .. } = batch;
        update.quality.iter_mut().for_each(|quality| quality.notices.extend(self.symbol_notices.clone()));
        self.parts.iter_mut().for_each(|parts| parts.adopt(&mut update));
        self.profile.drop_outranked(&mut update);
        self.names.put_in(&mut update, &self.profile);
        // The figures go first, since symbols can take long and Vesper may be killed meanwhile.
        self.apply(update)?;

        let mut names = Update::default();
        let known_notices = self.symbol_notices.len();
        for ModuleImage { mut module, image, assembly, generated, root, rights, is_probed } in modules {
            reading(&module.name());
            if !is_probed && image.as_deref().is_some_and(Account::is_in) {
                self.symbol_notices.push(Notice::warning(format!(
                    "{} is instrumented, so its functions run from copies that have no lines and perhaps no names. \
                     To sample it, first run vesper instrument --undo.",
                    module.name()
                )));
            }
            let opened = image.clone();
            let outcome = rights.lend(|| match module.kind() {
                ModuleKind::Assembly => self.symbolizer.add_assembly(&module, assembly, root.as_deref()),
                ModuleKind::Generated => {
                    self.symbolizer.add_generated(&module, generated.unwrap_or_default())
                }
                _ => self.symbolizer.add_module(&module, image, root.as_deref()),
            });
            if is_probed {
                rights.lend(|| self.symbolizer.count_inlining(module.id));
            }
            let is_own = rights == Rights::default();
            self.rights.insert(module.id, rights);
            module.set_symbols(outcome.source);
            module.is_package = outcome.is_package;
            self.fetching.iter_mut().for_each(|fetching| fetching.request(&module, opened.clone(), is_own));
            names.modules.push(module);
            self.symbol_notices.extend(outcome.notices);
        }
        names.symbols = self.describe_new_locations();
        if self.symbol_notices.len() > known_notices {
            let quality = names.quality.insert(self.profile.quality.clone());
            quality.notices.extend_from_slice(&self.symbol_notices[known_notices..]);
        }
        if names == Update::default() { Ok(()) } else { self.apply(names) }
    }

    /// Saves all that has been added as a profile of its own, and begins the file again. `time_ns` is the session's.
    pub fn close_part(&mut self, time_ns: u64, usage: Usage) -> Result<(), RecordError> {
        let Some(parts) = &mut self.parts else { return Ok(()) };
        self.profile.run.duration_ns = parts.since_seam(time_ns);
        let mut part = self.profile.clone();
        part.prune();
        self.fetching.iter_mut().for_each(|fetching| fetching.apply(&mut part));
        if !parts.close(&part, time_ns, usage) {
            return Ok(());
        }
        let mut first = std::mem::take(&mut self.profile).sequel();
        first.run.iter_mut().for_each(|run| run.part = Some(parts.number()));
        self.writer = None;
        self.apply(first)
    }

    /// For the debug files that servers are still sending, as [`Downloads::wait`](vesper_debuginfod::Downloads::wait).
    pub fn await_downloads(&mut self, go_on: impl FnMut(&str) -> bool) {
        if let Some(fetching) = &mut self.fetching {
            fetching.downloads.wait(go_on);
        }
    }

    /// The profile, and whether the file holds all of it.
    pub fn close(mut self) -> (Profile, io::Result<()>) {
        if self.parts.is_some() {
            self.profile.prune();
        }
        self.fetching.iter_mut().for_each(|fetching| fetching.apply(&mut self.profile));
        let appended =
            self.writer.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into())).and_then(Writer::finish);
        let saved = self.output.compact(&self.profile).or_else(|error| match self.output.is_in_place() {
            true => appended,
            false => Err(error),
        });
        (self.profile, saved)
    }

    /// Split debug files are opened only now.
    fn describe_new_locations(&mut self) -> Symbols {
        let (own, mut symbols) = (Rights::default(), Symbols::default());
        let rights = |location: &Location| self.rights.get(&location.module).unwrap_or(&own);
        let new = &self.profile.locations[self.profile.symbols.sites.len()..];
        for locations in new.chunk_by(|one, next| rights(one) == rights(next)) {
            let Symbols { files, functions, sites } =
                rights(&locations[0]).lend(|| self.symbolizer.describe(locations));
            symbols.files.extend(files);
            symbols.functions.extend(functions);
            symbols.sites.extend(sites);
        }
        symbols
    }

    fn apply(&mut self, update: Update) -> Result<(), RecordError> {
        self.profile.apply(update.clone())?;
        let writer =
            self.writer.get_or_insert_with(|| self.output.begin().map(Backlog::new).and_then(Writer::new));
        if let Some(error) = writer.as_mut().ok().and_then(|writer| writer.append(update).err()) {
            *writer = Err(error);
        }
        Ok(())
    }
}
