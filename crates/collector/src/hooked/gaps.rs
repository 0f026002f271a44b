use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use vesper_image::{Image, ImageError, SymbolTable};
use vesper_kernel::Pid;
use vesper_kernel::rights::Rights;
use vesper_profile::tool::Tool;
use vesper_profile::{Method, Notice, Process};
use vesper_protocol::tallies::{NODES_PER_SITE, Tallies};
use vesper_sampler::{Modules, facts};

use super::stacks::Stacks;

const MOST_NAMES: usize = 3;
/// Symbols that give an allocator away.
const ALLOCATORS: [(&str, &[&str]); 4] = [
    ("jemalloc", &["_rjem_malloc", "je_malloc", "mallocx"]),
    ("mimalloc", &["mi_malloc", "mi_malloc_aligned"]),
    ("tcmalloc", &["tc_malloc"]),
    ("snmalloc", &["sn_rust_alloc", "sn_malloc"]),
];

#[derive(Default)]
pub struct Gaps {
    is_for_locks: bool,
    /// By what follows the names of those programs in a sentence.
    programs: BTreeMap<String, BTreeSet<String>>,
    /// The programs to look into at the end, each with its name.
    images: Vec<(String, Arc<Image>)>,
    seen_modules: FxHashSet<u32>,
    seen_programs: FxHashSet<(String, Option<String>)>,
}

impl Gaps {
    pub fn new(method: Method) -> Gaps {
        Gaps { is_for_locks: method == Method::Contention, ..Gaps::default() }
    }

    fn note(&mut self, name: &str, text: String) {
        self.programs.entry(text).or_default().insert(name.to_owned());
    }

    pub fn note_absent(&mut self, name: &str, reason: String) {
        let noun = if self.is_for_locks { "wait" } else { "allocation" };
        self.note(name, format!("no {noun} was recorded, because {reason}."));
    }

    pub fn note_stripped(&mut self, module: &str) {
        let text = "a wait on a futex cannot be told to be for a lock, so it counts as idle. Rust's locks are such. Record \
                    a build that is not stripped.";
        self.note(module, text.to_owned());
    }

    /// For a process that has just joined.
    pub fn inspect(&mut self, name: &str, pid: Pid, modules: &Modules, stacks: &Stacks) {
        let executable = facts::executable(pid);
        for key in stacks.modules() {
            let file = modules.module(key).name();
            let is_it =
                |allocator: &&str| file.strip_prefix("lib").is_some_and(|it| it.starts_with(allocator));
            if let Some(allocator) = ALLOCATORS.map(|(name, _)| name).into_iter().find(is_it)
                && !self.is_for_locks
            {
                let text = format!(
                    "{allocator}'s `new` and `delete` are not recorded in libraries that `dlopen` loads."
                );
                self.note(name, text);
            }
            if Some(&*modules.module(key).path().to_string_lossy()) == executable.as_deref()
                && self.seen_modules.insert(key)
            {
                self.images.extend(modules.hand_over(key, 0).image.map(|image| (name.to_owned(), image)));
            }
        }
    }

    pub fn note_unjoined(&mut self, process: &Process, rights: &Rights) {
        if Tool::of_dotnet(process).is_none()
            && self.seen_programs.insert((process.name.clone(), process.executable.clone()))
        {
            let reason = rights.lend(|| why_unhooked(process, self.is_for_locks));
            self.note_absent(&process.name, reason.to_owned());
        }
    }

    pub fn note_losses(&mut self, name: &str, tallies: Tallies) {
        let header = tallies.header;
        let tables =
            [(&header.nodes_used, NODES_PER_SITE), (&header.sites_used, 1), (&header.cohorts_used, 1)];
        if tables.iter().any(|(used, per_site)| used.get() > header.room.get().saturating_mul(*per_site)) {
            let text = "the call paths did not all fit, so some figures lie under [more call paths]. Raise \
                        --tree-limit and ulimit -v";
            self.note(
                name,
                format!("{text}{}.", if self.is_for_locks { "" } else { ", or sample with --period" }),
            );
        }
        if header.is_bypassed.get() != 0 && header.is_managed.get() == 0 {
            let lost = match self.is_for_locks {
                true => "waits are not recorded",
                false => "allocations are not recorded, and what it frees can seem to leak",
            };
            self.note(
                name,
                format!("it asked for a library with RTLD_DEEPBIND or dlmopen. Such a library's {lost}."),
            );
        }
        if header.missed.get() > 0 {
            let noun = if self.is_for_locks { "waits or unlocks" } else { "allocations and frees" };
            let why = "in a signal handler, in a fork that could not reach Vesper, or for lack of memory";
            self.note(name, format!("some {noun} were missed: {why}."));
        }
    }

    /// It reads their symbol tables, so it waits for the end.
    pub fn look_into_programs(&mut self) {
        for (name, image) in std::mem::take(&mut self.images) {
            let in_go = || {
                "only C code's waits are recorded: Go has locks of its own. Use Go's pprof for those.".into()
            };
            let text = if self.is_for_locks { is_go(&image).then(in_go) } else { own_allocator(&image) };
            text.into_iter().for_each(|text| self.note(&name, text));
        }
    }

    pub fn notices(&self) -> Vec<Notice> {
        let notice = |(text, names): (&String, &BTreeSet<String>)| {
            let mut shown = Vec::from_iter(names.iter().take(MOST_NAMES).cloned());
            shown.extend((names.len() > MOST_NAMES).then(|| format!("{} more", names.len() - MOST_NAMES)));
            Notice::warning(format!("In {}, {text}", shown.join(", ")))
        };
        self.programs.iter().map(notice).collect()
    }
}

fn own_allocator(image: &Image) -> Option<String> {
    if is_go(image) {
        return Some(
            "only C code's allocations are recorded: Go keeps a heap of its own. Use Go's pprof for that."
                .into(),
        );
    }
    let tables = [image.dynamic_symbols().ok(), image.symbol_table().ok().flatten()];
    let mut defined = FxHashSet::default();
    for table in tables.iter().flatten() {
        defined.extend(
            definitions(table).filter(|name| name.len() < 20 && name.windows(5).any(|it| it == b"alloc")),
        );
    }
    let known =
        ALLOCATORS.iter().find(|(_, names)| names.iter().any(|name| defined.contains(name.as_bytes())));
    let replaces_malloc = tables[0].iter().flat_map(definitions).any(|name| name == b"malloc");
    let allocator = known.map(|(name, _)| *name).or(replaces_malloc.then_some("a malloc of its own"))?;
    Some(format!(
        "the allocations of {allocator} are not recorded, because that is linked into the program. Only the memory \
         that it maps is shown. Build with the system's allocator, or with that one as a shared library."
    ))
}

fn definitions(table: &SymbolTable) -> impl Iterator<Item = &[u8]> {
    table.symbols().filter(|symbol| symbol.address.is_some()).map(|symbol| table.name(&symbol))
}

fn is_go(image: &Image) -> bool {
    image.section(".go.buildinfo").is_some()
}

fn why_unhooked(process: &Process, is_for_locks: bool) -> &'static str {
    const SET_ID: u32 = 0o6000;
    // Opening a pipe would block.
    let path = process.executable.as_ref().map(Path::new).filter(|path| path.is_file());
    let file = path.and_then(|path| File::open(path).ok());
    let is_privileged =
        file.as_ref().and_then(|file| file.metadata().ok()).is_some_and(|it| it.mode() & SET_ID != 0);
    let has_tool = |image: &Image| {
        let symbols = image.dynamic_symbols().unwrap_or_default();
        image.has_leak_sanitizer()
            || symbols
                .symbols()
                .any(|symbol| matches!(symbols.name(&symbol), b"__tsan_init" | b"__msan_init"))
    };
    match file.map(Image::open) {
        _ if is_privileged => "it is set-uid or set-gid, and the loader lets no hooks into such a program",
        None => {
            "it took no hooks, and ended or was closed to Vesper before it could see why. It may be set-uid, static, \
             32-bit or Go, or its launcher may have cleared the environment"
        }
        Some(Ok(image)) if is_go(&image) && is_for_locks => {
            "Go has locks of its own. Use Go's pprof for those"
        }
        Some(Ok(image)) if is_go(&image) => "Go keeps a heap of its own. Use Go's pprof for that",
        Some(Ok(image)) if image.interpreter().is_none() => {
            "it is linked statically, so its C library cannot be hooked. Link it dynamically"
        }
        Some(Ok(image)) if has_tool(&image) && is_for_locks => {
            "it has a sanitizer, and is left alone. Use a build without one"
        }
        Some(Ok(image)) if has_tool(&image) => {
            "a sanitizer keeps its heap, and is left alone. Use a build without one"
        }
        Some(Ok(image))
            if image.interpreter().is_some_and(|path| path.windows(4).any(|it| it == b"musl")) =>
        {
            "it uses musl, and the hooks need glibc"
        }
        Some(Err(ImageError::Unsupported(_))) => "it is not an x86-64 program",
        _ => {
            "it ran without Vesper's LD_PRELOAD and VESPER_MONITOR, or could not reach Vesper. Have its launcher \
              pass those on"
        }
    }
}
