//! Code that its compiler names in a perf map or a jitdump, as Node.js and Python do.

mod formats;
mod launch;
mod spelling;

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use vesper_image::MappedAddress;
use vesper_kernel::proc::{self, Mapping, Status};
use vesper_kernel::{Pid, clock, memory};
use vesper_profile::GeneratedFunction;
use vesper_unwind::{CodeAddress, CodeSlice, Exit, Frame, Generated};

use self::formats::{Announcement, Format};
use self::launch::Litter;
pub use self::launch::variables;
use super::Context;
use crate::code::find;

const MAX_FUNCTION: u64 = 4 << 20;
/// Of a line or a record, and so of what is held in memory unread.
const LONGEST_ENTRY: usize = 64 << 20;
/// How long a perf map that is not there yet is not looked for.
const PATIENCE_NS: u64 = 5_000_000;

#[derive(Default)]
pub struct NamedCode {
    source: Option<Source>,
    /// By their start, with no overlap.
    functions: BTreeMap<u64, Function>,
    is_current: bool,
    next_look_ns: u64,
    litter: Option<Litter>,
}

struct Source {
    file: File,
    format: Format,
    /// Read, but not yet a whole entry, or later than the last sample.
    unused: Vec<u8>,
    /// An entry was too long.
    is_given_up: bool,
}

impl Source {
    fn new(file: File, format: Format) -> Source {
        Source { file, format, unused: Vec::new(), is_given_up: false }
    }
}

#[derive(Clone)]
struct Function {
    end: u64,
    name: Arc<[u8]>,
    /// From the jitdump, or else from the target when it is first needed.
    code: Option<Arc<[u8]>>,
    frame: Option<Frame>,
    exits: FxHashMap<CodeAddress, Exit>,
}

impl NamedCode {
    pub fn inherited(&mut self, child: Pid) -> NamedCode {
        self.catch_up(u64::MAX);
        let litter = self.litter.as_ref().map(|litter| litter.of_child(child));
        NamedCode { functions: self.functions.clone(), litter, ..NamedCode::default() }
    }

    /// The next program may write to a map of the same name, which must stay until it has been opened.
    pub fn exec(&mut self) {
        *self = NamedCode { litter: self.litter.take(), ..NamedCode::default() };
    }

    pub fn note_program(&mut self, pid: Pid, program: &str) {
        Litter::update(&mut self.litter, pid, program);
    }

    /// A compiler tells of its jitdump by mapping it.
    pub fn note_mapping(&mut self, mapping: &Mapping, context: &mut Context) {
        let has_jitdump = self.source.as_ref().is_some_and(|source| source.format != Format::PerfMap);
        // Node.js holds its jitdump back in a buffer, so a map that Vesper asked for is better.
        if is_jitdump(mapping) && !has_jitdump && self.litter.is_none() {
            let file = context.modules.open(context.rights, context.pid, mapping);
            self.source = file.map(|file| Source::new(file, Format::JitdumpHeader));
        }
    }

    pub fn begin_sample(&mut self) {
        self.is_current = false;
    }

    pub fn at(&mut self, address: CodeAddress, is_in_elf: bool, context: &mut Context) -> Option<Generated> {
        if !std::mem::replace(&mut self.is_current, true) {
            // Most programs have a little ELF code with no unwind entry, and no map.
            if self.source.is_none() && (!is_in_elf || context.time_ns >= self.next_look_ns) {
                self.next_look_ns = context.time_ns + PATIENCE_NS;
                let file = open_perf_map(context);
                self.litter.iter().filter(|_| file.is_some()).for_each(Litter::remove);
                self.source = file.map(|file| Source::new(file, Format::PerfMap));
            }
            self.catch_up(context.time_ns);
        }
        let start_at = |lookup: u64| {
            let (&start, _) =
                self.functions.range(..=lookup).next_back().filter(|(_, it)| lookup < it.end)?;
            Some((start, lookup))
        };
        // V8 maps its built-in code a second time, and names only the first.
        let own = address.lookup().0;
        let in_copy =
            || (is_in_elf && self.source.is_some()).then(|| context.map.copies(own).find_map(start_at))?;
        let (start, lookup) = start_at(own).or_else(in_copy)?;
        let (address, function) =
            (address.moved_by(lookup.wrapping_sub(own)), self.functions.get_mut(&start)?);
        let Function { end, name, code, frame, exits } = function;
        let frame = *frame.get_or_insert_with(|| context.modules.generated_frame(spelling::function(name)));
        let exit = exits.entry(address).or_insert_with(|| {
            let length = (*end - start).min(MAX_FUNCTION) as usize;
            let bytes = code.get_or_insert_with(|| memory::read_to_vec(context.pid, start, length).into());
            match bytes.is_empty() {
                true => Exit::default(),
                false => Exit::by_frame_pointer(CodeSlice { start, bytes }, address),
            }
        });
        Some(Generated { frame, exit: exit.clone() })
    }

    fn catch_up(&mut self, time_ns: u64) {
        let source = self.source.as_mut().filter(|source| !source.is_given_up);
        let Some(Source { file, format, unused, is_given_up }) = source else { return };
        loop {
            // After an error there is only less to use.
            let _ = file.take((LONGEST_ENTRY - unused.len()) as u64).read_to_end(unused);
            let (is_full, used) =
                (unused.len() == LONGEST_ENTRY, apply(&mut self.functions, format, unused, time_ns));
            self.litter.iter_mut().for_each(|litter| litter.tidy(used > 0));
            unused.drain(..used);
            if is_full && used == 0 && format.clone().next(&mut &unused[..], u64::MAX).is_none() {
                // What follows may have moved or replaced any of them.
                self.functions.clear();
                (*unused, *is_given_up) = (Vec::new(), true);
            }
            if !is_full || used == 0 {
                return;
            }
        }
    }
}

/// Takes in the entries that are whole and due, and returns their length.
fn apply(functions: &mut BTreeMap<u64, Function>, format: &mut Format, bytes: &[u8], time_ns: u64) -> usize {
    let mut rest = bytes;
    while let Some(announcement) = format.next(&mut rest, time_ns) {
        let (start, function) = match announcement {
            Announcement::Load { range, name, code } => {
                let (name, code, exits) = (name.into(), code.map(Arc::from), FxHashMap::default());
                (range.start, Function { end: range.end, name, code, frame: None, exits })
            }
            Announcement::Move { from, to } => {
                let Some(old) = functions.remove(&from) else { continue };
                (to.start, Function { end: to.end, exits: FxHashMap::default(), ..old })
            }
            Announcement::Other => continue,
        };
        while let Some((&old, _)) =
            functions.range(..function.end).next_back().filter(|(_, it)| it.end > start)
        {
            functions.remove(&old);
        }
        functions.insert(start, function);
    }
    bytes.len() - rest.len()
}

/// For fuzzing: what a whole jitdump or perf map leaves, in order of address, with the way out of each one's middle.
#[doc(hidden)]
pub fn announced_functions(file: &[u8]) -> Vec<(Range<u64>, (GeneratedFunction, Exit))> {
    let mut format =
        if file.starts_with(formats::JITDUMP_MAGIC) { Format::JitdumpHeader } else { Format::PerfMap };
    let mut functions = BTreeMap::new();
    apply(&mut functions, &mut format, file, u64::MAX);
    let describe = |(start, Function { end, name, code, .. }): (u64, Function)| {
        let middle = CodeAddress::InstructionPointer(MappedAddress(start.midpoint(end)));
        let exit = code.map(|bytes| Exit::by_frame_pointer(CodeSlice { start, bytes: &bytes }, middle));
        (start..end, (spelling::function(&name), exit.unwrap_or_default()))
    };
    functions.into_iter().map(describe).collect()
}

pub fn is_jitdump(mapping: &Mapping) -> bool {
    let name = find::file_name(find::original_path(mapping));
    name.starts_with(b"jit-") && name.ends_with(b".dump")
}

/// In the process's own `/tmp`, and by the id that it knows itself by.
fn perf_map_path(pid: Pid) -> PathBuf {
    match Status::of(pid) {
        Ok(status) if proc::has_other_mounts(pid) => {
            proc::path(pid, &format!("root/tmp/perf-{}.map", status.inner_tid))
        }
        status => format!("/tmp/perf-{}.map", status.map_or(pid, |status| status.inner_tid)).into(),
    }
}

/// Anyone can put a file in `/tmp`, and an earlier process may have had the same id.
fn open_perf_map(context: &Context) -> Option<File> {
    let (pid, path) = (context.pid, perf_map_path(context.pid));
    let open = || OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(&path);
    let file = context.rights.latest(pid).lend(open).ok()?;
    let metadata = file.metadata().ok()?;
    let is_its_own = Status::of(pid).map_or(true, |status| status.uid == metadata.uid());
    // File times are coarse.
    let age =
        |start: Range<u64>| Duration::from_nanos(clock::now_ns().saturating_sub(start.start) + 1_000_000_000);
    let born = proc::start_ns(pid).and_then(|start| SystemTime::now().checked_sub(age(start)));
    (metadata.is_file() && is_its_own && born <= metadata.modified().ok()).then_some(file)
}
