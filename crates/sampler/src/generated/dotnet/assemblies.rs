use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_assembly::{Assembly, ReadyToRun, is_assembly};
use vesper_kernel::memory;
use vesper_kernel::proc::Mapping;
use vesper_unwind::Frame;

use crate::code::find::{self, HEADER_LENGTH};
use crate::code::{FileStamp, stamp};
use crate::generated::{Context, Deferred, work_ahead};

/// A larger file is read by another thread as soon as it is mapped.
const QUICK_FILE: u64 = 1 << 20;
const MAX_ASSEMBLY: u64 = 1 << 30;
const BUNDLE_ALIGNMENT: usize = 16;
const BUNDLE_CHUNK: usize = 1 << 20;

pub struct Parsed {
    pub assembly: Arc<Assembly>,
    pub ready_to_run: Option<ReadyToRun>,
}

#[derive(Clone)]
pub struct Loaded {
    pub key: u32,
    pub parsed: Arc<Parsed>,
}

/// An assembly in a file. A program that is published as a single file has many.
struct Part {
    offset: u64,
    parsed: Arc<Deferred<Option<Arc<Parsed>>>>,
    key: Option<u32>,
}

/// The assemblies that any target has mapped. One is read only when a stack runs through it.
#[derive(Default)]
pub struct Assemblies {
    /// By device and inode.
    files: FxHashMap<((u32, u32), u64), Contents>,
    /// The places that are in a `catch` or `finally` block, which runs as a function of its own.
    pub(super) handlers: FxHashSet<Frame>,
}

struct Contents {
    file: Option<(Arc<File>, FileStamp)>,
    parts: Vec<Part>,
}

impl Assemblies {
    /// The assembly that is mapped at an address, and that address's offset in it.
    pub fn at(mapping: &Mapping, address: u64, context: &mut Context) -> Option<(Loaded, u64)> {
        let offset = mapping.offset + (address - mapping.range.start);
        Assemblies::open(mapping, context);
        let contents = context.assemblies.files.get_mut(&(mapping.device, mapping.inode))?;
        let part = contents.parts.iter_mut().rfind(|part| part.offset <= offset)?;
        let parsed = LazyLock::force(&part.parsed).clone()?;
        let key = *part.key.get_or_insert_with(|| {
            let (path, name) = (find::original_path(mapping), format!("{}.dll", parsed.assembly.name()));
            let path = match (&contents.file, part.offset) {
                (None, _) => name.into_bytes(),
                (Some(_), 0) => path.to_vec(),
                // As if it lay beside the program, where its PDB does.
                (Some(_), _) => [
                    &path[..path.iter().rposition(|&byte| byte == b'/').map_or(0, |at| at + 1)],
                    name.as_bytes(),
                ]
                .concat(),
            };
            context.modules.add_assembly(&path, parsed.assembly.clone(), context.pid, context.rights)
        });
        Some((Loaded { key, parsed }, offset - part.offset))
    }

    /// Keeps the file open, so that it may be deleted.
    pub fn open(mapping: &Mapping, context: &mut Context) {
        let identity = (mapping.device, mapping.inode);
        let is_current = |known: &Contents| known.file.as_ref().is_none_or(|(file, old)| stamp(file) == *old);
        if context.assemblies.files.get(&identity).is_some_and(is_current) {
            return;
        }
        // An assembly that is loaded from bytes gets shared memory of its own.
        let is_memory = mapping.path.starts_with(b"/dev/zero");
        let file = (!is_memory).then(|| context.modules.open(context.rights, context.pid, mapping)).flatten();
        let contents = match file {
            Some(file) => Some(Contents::of_file(Arc::new(file), mapping)),
            None => Contents::of_memory(mapping, context),
        };
        context.assemblies.files.extend(contents.map(|contents| (identity, contents)));
    }
}

impl Contents {
    fn of_file(file: Arc<File>, mapping: &Mapping) -> Contents {
        let (stamp, start) = (stamp(&file), find::start_of(&file));
        let is_library = memchr::memmem::find(find::file_name(&mapping.path), b".so").is_some();
        let offsets = match is_assembly(&start) {
            true => vec![0],
            false if start.starts_with(b"\x7fELF") && !is_library => bundled(&file, stamp.0),
            false => Vec::new(),
        };
        let part = |(index, &offset): (usize, &u64)| {
            let (file, length) = (file.clone(), offsets.get(index + 1).unwrap_or(&stamp.0) - offset);
            let part = Part::new(offset, move || {
                let mut bytes = vec![0; length.min(MAX_ASSEMBLY) as usize];
                file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
            });
            if offset == 0 && length > QUICK_FILE {
                work_ahead(&part.parsed);
            }
            part
        };
        Contents { parts: offsets.iter().enumerate().map(part).collect(), file: Some((file, stamp)) }
    }

    fn of_memory(mapping: &Mapping, context: &Context) -> Option<Contents> {
        let is_flat = mapping.offset == 0 && is_assembly(&find::header(context.pid, mapping.range.start));
        let length = is_flat.then(|| (mapping.range.end - mapping.range.start).min(MAX_ASSEMBLY))?;
        let bytes = memory::read_to_vec(context.pid, mapping.range.start, length as usize);
        Some(Contents { file: None, parts: vec![Part::new(0, move || Some(bytes))] })
    }
}

impl Part {
    fn new(offset: u64, read: impl FnOnce() -> Option<Vec<u8>> + Send + 'static) -> Part {
        let parse = || {
            let assembly = Assembly::parse(read()?).ok()?;
            Some(Arc::new(Parsed {
                ready_to_run: ReadyToRun::parse(&assembly),
                assembly: Arc::new(assembly),
            }))
        };
        Part { offset, parsed: Arc::new(Deferred::new(Box::new(parse))), key: None }
    }
}

/// Where assemblies start in a program's file.
fn bundled(file: &File, length: u64) -> Vec<u64> {
    let (mut offsets, mut chunk) = (Vec::new(), vec![0; BUNDLE_CHUNK + HEADER_LENGTH]);
    for start in (0..length.min(MAX_ASSEMBLY)).step_by(BUNDLE_CHUNK) {
        let count = file.read_at(&mut chunk, start).unwrap_or(0);
        let places = (0..count.min(BUNDLE_CHUNK)).step_by(BUNDLE_ALIGNMENT);
        let found = places.filter(|&at| chunk[at..].starts_with(b"MZ") && is_assembly(&chunk[at..count]));
        offsets.extend(found.map(|at| start + at as u64));
    }
    offsets
}
