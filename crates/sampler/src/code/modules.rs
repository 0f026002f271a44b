use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;
use vesper_assembly::{Assembly, is_assembly};
use vesper_image::{FileOffset, Image, ImageError};
use vesper_kernel::proc::{self, Mapping};
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, descriptors, memory};
use vesper_profile::{GeneratedFunction, GeneratedFunctions, Marker, Module, ModuleKind, Notice};
use vesper_unwind::Frame;

use super::{ModuleImage, Region, find};
use crate::generated::dotnet::{Role, is_code_heap};
use crate::generated::named::is_jitdump;

struct Entry {
    described: ModuleImage,
    problem: Option<String>,
    role: Option<Role>,
}

/// Device, inode and path.
type Identity = ((u32, u32), u64, Vec<u8>);

struct Opened {
    key: u32,
    /// Kept open, so that its inode number is not reused and an overwrite in place is noticed.
    file: Option<(FileStamp, File)>,
}

/// Changes when a file is overwritten.
pub type FileStamp = (u64, i64, i64);

/// Every build of every file that a target has mapped. A key is an index here; only modules that appear
/// in a stack get an id in the profile.
pub struct Modules {
    entries: Vec<Entry>,
    by_inode: FxHashMap<Identity, Opened>,
    /// By path and build id: a fresh copy of the same build is the same module.
    by_build: FxHashMap<(Vec<u8>, Vec<u8>), u32>,
    generated: GeneratedFunctions,
    generated_addresses: FxHashMap<GeneratedFunction, u64>,
    started_unix: i64,
}

const VDSO: u32 = Marker::ALL.len() as u32;
const GENERATED: u32 = VDSO + 1;

impl Default for Modules {
    fn default() -> Modules {
        Modules::new()
    }
}

impl Modules {
    pub fn new() -> Modules {
        let started_unix = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        let mut modules = Modules {
            entries: Vec::new(),
            by_inode: FxHashMap::default(),
            by_build: FxHashMap::default(),
            generated: GeneratedFunctions::default(),
            generated_addresses: FxHashMap::default(),
            started_unix,
        };
        for marker in Marker::ALL {
            modules.add(ModuleImage::new(ModuleKind::Marker, marker.name().as_bytes(), None));
        }
        let vdso = memory::own_vdso().and_then(|bytes| Image::from_bytes(bytes).ok());
        modules.add(ModuleImage::new(ModuleKind::Vdso, b"[vdso]", vdso));
        let generated = Some(modules.generated.clone());
        modules.add(ModuleImage {
            generated,
            ..ModuleImage::new(ModuleKind::Generated, b"[generated code]", None)
        });
        modules
    }

    pub fn marker(marker: Marker) -> u32 {
        Marker::ALL.iter().take_while(|&&other| other != marker).count() as u32
    }

    pub fn marker_frame(marker: Marker) -> Frame {
        Frame { module: Modules::marker(marker), address: 0, is_call: false }
    }

    /// Stands for all the code of that name.
    pub fn generated_frame(&mut self, function: GeneratedFunction) -> Frame {
        let address =
            self.generated_addresses.entry(function).or_insert_with_key(|it| self.generated.add(it.clone()));
        Frame { module: GENERATED, address: *address, is_call: false }
    }

    /// For a native module of .NET's own.
    #[inline]
    pub fn role(&self, key: u32) -> Option<&Role> {
        self.entries[key as usize].role.as_ref()
    }

    pub fn open(&self, rights: &Rights, tid: Pid, mapping: &Mapping) -> Option<File> {
        find::mapped_file_as(&rights.latest(tid), tid, mapping, self.started_unix)
    }

    pub fn add_assembly(&mut self, path: &[u8], assembly: Arc<Assembly>, tid: Pid, rights: &Rights) -> u32 {
        let mut described = ModuleImage::new(ModuleKind::Assembly, path, None);
        described.module.build_id = assembly.mvid().to_vec();
        self.add(ModuleImage {
            assembly: Some(assembly),
            root: other_root(tid),
            rights: rights.latest(tid),
            ..described
        })
    }

    #[inline]
    pub fn image(&self, key: u32) -> Option<&Image> {
        self.entries[key as usize].described.image.as_deref()
    }

    pub fn module(&self, key: u32) -> &Module {
        &self.entries[key as usize].described.module
    }

    /// For a module that has no image, and has appeared in a stack with this id.
    pub fn warning(&self, key: u32, id: u32) -> Option<Notice> {
        let (path, problem) =
            (self.module(key).path().display(), self.entries[key as usize].problem.as_ref()?);
        let text = format!("{path} has no names and no stacks: {problem}.");
        Some(Notice { module: Some(id), ..Notice::warning(text) })
    }

    /// For a module that has just appeared in a stack.
    pub fn hand_over(&self, key: u32, id: u32) -> ModuleImage {
        self.entries[key as usize].described.hand_over(id)
    }

    /// `rights` are the last that the process was known to have.
    pub fn region(&mut self, tid: Pid, mapping: &Mapping, rights: &mut Rights) -> Region {
        const FOUR_GIGABYTES: u64 = 1 << 32;
        let range = mapping.range.clone();
        let anonymous =
            Region { range: range.clone(), module: Modules::marker(Marker::Anonymous), bias: None };
        let (module, offset) = match mapping.inode {
            // A vDSO in low memory is the 32-bit one.
            _ if mapping.is_vdso() && range.start >= FOUR_GIGABYTES => (VDSO, 0),
            0 => return anonymous,
            _ if is_code_heap(mapping) || is_jitdump(mapping) => return anonymous,
            _ => (self.key_of_file(tid, mapping, rights), mapping.offset),
        };
        // A mapping starts on a page boundary, which may be before its segment does.
        let own_address = self.image(module).and_then(|image| image.mapping_address(FileOffset(offset)));
        // An assembly, or one that is bundled in a program.
        if module == anonymous.module || own_address.is_none() && self.role(module).is_some() {
            return anonymous;
        }
        let bias = range.start.wrapping_sub(own_address.map_or(offset, |address| address.0));
        Region { range, module, bias: Some(bias) }
    }

    fn key_of_file(&mut self, tid: Pid, mapping: &Mapping, rights: &mut Rights) -> u32 {
        let identity = (mapping.device, mapping.inode, find::original_path(mapping).to_vec());
        let unchanged = |opened: &&Opened| opened.file.as_ref().is_none_or(|(old, file)| stamp(file) == *old);
        if let Some(opened) = self.by_inode.get(&identity).filter(unchanged) {
            return opened.key;
        }
        *rights = rights.latest(tid);
        let file = find::mapped_file_as(rights, tid, mapping, self.started_unix);
        if file.as_ref().is_some_and(|file| is_assembly(&find::start_of(file))) {
            let key = Modules::marker(Marker::Anonymous);
            self.by_inode.insert(identity, Opened { key, file: file.map(|file| (stamp(&file), file)) });
            return key;
        }
        let image = match file.as_ref().and_then(|file| file.try_clone().ok()) {
            Some(file) => Some(Image::open(file)),
            None => find::rebuilt_from_memory(tid, mapping).map(Image::from_bytes),
        };
        let problem = match &image {
            Some(Ok(_)) => None,
            Some(Err(error @ ImageError::Unsupported(_))) => Some(error.to_string()),
            Some(Err(error)) => Some(format!("it could not be read ({error})")),
            None if descriptors::are_used_up() => {
                Some("Vesper has run out of open files; raise `ulimit -n`".to_owned())
            }
            None => Some("its file is unreadable, or was gone before Vesper could open it".to_owned()),
        };
        let kind = if problem.is_some() { ModuleKind::Unreadable } else { ModuleKind::File };
        let key = self.add(ModuleImage::new(kind, &identity.2, image.and_then(Result::ok)));
        let entry = &mut self.entries[key as usize];
        entry.described.root = other_root(tid);
        entry.described.rights =
            if *rights == Rights::default() { Rights::for_file(tid, file.as_ref()) } else { rights.clone() };
        entry.role = entry.described.image.as_ref().and_then(|image| Role::of(&identity.2, image, rights));
        entry.problem = problem;
        self.by_inode.insert(identity, Opened { key, file: file.map(|file| (stamp(&file), file)) });
        key
    }

    fn add(&mut self, described: ModuleImage) -> u32 {
        let next = self.entries.len() as u32;
        let key = match &described.module.build_id[..] {
            [] => next,
            build_id => {
                *self.by_build.entry((described.module.path.clone(), build_id.to_vec())).or_insert(next)
            }
        };
        let entry = Entry { described, problem: None, role: None };
        match self.entries.get_mut(key as usize) {
            Some(earlier_copy) => *earlier_copy = entry,
            None => self.entries.push(entry),
        }
        key
    }
}

fn other_root(tid: Pid) -> Option<PathBuf> {
    proc::has_other_mounts(tid).then(|| proc::path(tid, "root"))
}

pub fn stamp(file: &File) -> FileStamp {
    file.metadata()
        .map(|metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
        .unwrap_or_default()
}
