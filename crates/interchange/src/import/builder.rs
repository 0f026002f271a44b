use rustc_hash::FxHashMap;
use vesper_profile::{
    Column, Frame, Function, Location, LocationKind, Marker, Module, ModuleKind, Notice, PathNode, Process,
    Profile, Quality, Run, Site, Slice, SymbolSource, Symbols, Thread, Update,
};

use super::ImportError;
use crate::interner::Interner;

const DEEPEST: usize = 1 << 20;
const MOST_PATHS: usize = 20_000_000;
const MOST_FUNCTIONS: usize = 1_000_000;
const LONGEST_NAME: usize = 1 << 20;
/// A pprof file can use one long string for any number of functions, files and threads.
const MOST_TEXT: usize = 256 << 20;

/// Makes a profile of stacks that are named already, and have no times.
#[derive(Default)]
pub struct Builder {
    modules: Vec<Module>,
    module_ids: FxHashMap<(Vec<u8>, Vec<u8>), u32>,
    files: Interner<String>,
    /// Name, module, file and first line.
    functions: Interner<(String, u32, Option<u32>, Option<u32>)>,
    locations: Vec<Location>,
    sites: Vec<Site>,
    paths: Interner<PathNode>,
    /// Pid and name.
    processes: Interner<(u32, String)>,
    /// Process, tid and name.
    threads: Interner<(u32, u32, String)>,
    /// Thread and path.
    rows: Interner<(u32, u32)>,
    text_bytes: usize,
    /// With one for each inlined function, as the views will have them.
    expanded_paths: usize,
    pub columns: Vec<Column>,
}

impl Builder {
    pub fn new(metrics: usize) -> Builder {
        Builder { columns: vec![Column::default(); metrics], ..Builder::default() }
    }

    /// Its kind keeps `symbolize` from looking up addresses that are not the file's own.
    pub fn module(&mut self, path: &[u8], build_id: &[u8]) -> u32 {
        self.module_of_kind(ModuleKind::Unreadable, path, build_id)
    }

    pub fn count_text(&mut self, bytes: usize) -> Result<(), ImportError> {
        self.text_bytes += bytes;
        if self.text_bytes > MOST_TEXT {
            Err(ImportError::Limit("256 MiB for all its names"))
        } else {
            Ok(())
        }
    }

    fn module_of_kind(&mut self, kind: ModuleKind, path: &[u8], build_id: &[u8]) -> u32 {
        *self.module_ids.entry((path.to_vec(), build_id.to_vec())).or_insert_with_key(|(path, build_id)| {
            let (id, path, build_id) = (self.modules.len() as u32, path.clone(), build_id.clone());
            self.modules.push(Module { id, kind: kind.into(), path, build_id, ..Module::default() });
            id
        })
    }

    /// A function at its first line. One with a marker's name is that marker.
    pub fn function(&mut self, name: &str, module: u32, file: &str, line: i64) -> Result<u32, ImportError> {
        if name.len().max(file.len()) > LONGEST_NAME {
            return Err(ImportError::Limit("1 MiB for a name"));
        }
        if self.functions.values.len() > MOST_FUNCTIONS {
            return Err(ImportError::Limit("1 million functions"));
        }
        self.count_text(name.len() + file.len())?;
        let module = match Marker::ALL.iter().any(|marker| marker.name() == name) {
            true => self.module_of_kind(ModuleKind::Marker, name.as_bytes(), &[]),
            false => module,
        };
        let file = (!file.is_empty()).then(|| self.files.id(file.to_owned()) as u32);
        let source = if file.is_some() { SymbolSource::DebugInfo } else { SymbolSource::SymbolTable };
        let known = &mut self.modules[module as usize];
        known.set_symbols(known.symbols().max(source));
        Ok(self.functions.id((name.to_owned(), module, file, line_number(line))) as u32)
    }

    /// `frames` are functions with the lines that they have reached, outermost first, and are at least one.
    pub fn location(&mut self, address: u64, frames: &[(u32, i64)]) -> u32 {
        let described = |function: u32| &self.functions.values[function as usize];
        let frame = |&(function, line): &(u32, i64)| Frame {
            function,
            file: described(function).2,
            line: line_number(line),
        };
        self.sites.push(Site { frames: frames.iter().map(frame).collect(), instruction: None });
        self.locations.push(Location { module: described(frames[0].0).1, address, kind: LocationKind::Call });
        self.locations.len() as u32 - 1
    }

    pub fn thread(&mut self, pid: u32, process: &str, tid: u32, name: &str) -> Result<u32, ImportError> {
        let known = self.threads.values.len();
        let owner = self.processes.id((pid, process.to_owned())) as u32;
        let thread = self.threads.id((owner, tid, name.to_owned()));
        if thread == known {
            self.count_text(process.len() + name.len())?;
        }
        Ok(thread as u32)
    }

    /// `stack` has locations, outermost first, and `values` one for each metric.
    pub fn add(&mut self, thread: u32, stack: &[u32], values: &[u64]) -> Result<(), ImportError> {
        Builder::check_depth(stack.len())?;
        if values.iter().all(|&value| value == 0) {
            return Ok(());
        }
        let known = self.paths.values.len();
        let child = |parent, &location: &u32| Some(self.paths.id(PathNode { parent, location }) as u32);
        let Some(path) = stack.iter().fold(None, child) else { return Ok(()) };
        let frames = |node: &PathNode| self.sites[node.location as usize].frames.len();
        self.expanded_paths += self.paths.values[known..].iter().map(frames).sum::<usize>();
        if self.expanded_paths > MOST_PATHS {
            return Err(ImportError::Limit("20 million call paths"));
        }
        let row = self.rows.id((thread, path));
        for (column, &value) in self.columns.iter_mut().zip(values) {
            column.values.resize(self.rows.values.len(), 0);
            column.values[row] = column.values[row].checked_add(value).ok_or(OVERFLOW)?;
        }
        Ok(())
    }

    pub fn check_depth(frames: usize) -> Result<(), ImportError> {
        if frames > DEEPEST { Err(ImportError::Limit("1,048,576 frames in a stack")) } else { Ok(()) }
    }

    pub fn finish(self, run: Run, notices: Vec<Notice>) -> Result<Profile, ImportError> {
        if self.rows.values.is_empty() {
            return Err(ImportError::NoStacks);
        }
        let end_ns = Some(run.duration_ns);
        let process = |((pid, name), id)| Process { id, pid, name, end_ns, ..Process::default() };
        let thread = |((process, tid, name), id)| Thread { id, process, tid, name, start_ns: 0, end_ns };
        // Any address tells a function from the inlined copies of another.
        let function = |((name, module, file, line), address)| Function {
            is_unoptimised: false,
            name,
            module,
            address: Some(address),
            file,
            line,
            ..Function::default()
        };
        let (threads, paths) = self.rows.values.into_iter().unzip();
        let slice =
            Slice { length_ns: run.duration_ns, threads, paths, columns: self.columns, ..Slice::default() };
        whole(Update {
            run: Some(run),
            quality: Some(Quality { notices, ..Quality::default() }),
            processes: self.processes.values.into_iter().zip(0..).map(process).collect(),
            threads: self.threads.values.into_iter().zip(0..).map(thread).collect(),
            modules: self.modules,
            locations: self.locations,
            paths: self.paths.values,
            slices: vec![slice],
            symbols: Symbols {
                files: self.files.values,
                functions: self.functions.values.into_iter().zip(0..).map(function).collect(),
                sites: self.sites,
            },
            ..Update::default()
        })
    }
}

const OVERFLOW: ImportError = ImportError::Limit("64 bits for the sum of its values");

/// The ids are Vesper's own, so only the values can be at fault.
pub fn whole(mut update: Update) -> Result<Profile, ImportError> {
    update.run.iter_mut().for_each(|run| run.vesper_version = env!("CARGO_PKG_VERSION").to_owned());
    let mut profile = Profile::default();
    profile.apply(update).map_err(|_| OVERFLOW)?;
    Ok(profile)
}

fn line_number(line: i64) -> Option<u32> {
    u32::try_from(line).ok().filter(|&line| line > 0)
}
