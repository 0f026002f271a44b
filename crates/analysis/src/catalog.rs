use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use vesper_profile::{Marker, Module, ModuleKind, Profile, Wait};
use vesper_spec::Outline;

use crate::waits::names::{self, Namer};
use crate::{heap, locks, ownership};

/// What a row can stand for: a function, or something that takes a function's place in a stack.
#[derive(Clone, Debug, PartialEq)]
pub struct Function<'p> {
    /// Tells apart functions that have the same name.
    pub id: u32,
    pub name: Cow<'p, str>,
    pub kind: FunctionKind,
    pub module: Option<&'p Module>,
    pub file: Option<&'p str>,
    pub line: Option<u32>,
    /// For a closure, the path of the function that it is written in.
    pub enclosing: Option<String>,
    /// For a probed function, the places where it is also inlined, and so not counted.
    pub inlined_at: u32,
    nameless: bool,
    /// It stands between the code that allocates and `malloc`, or the code that waits and the lock.
    pub(crate) is_wrapper: bool,
    pub(crate) is_unoptimised: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// The user's own code.
    Mine,
    /// The system's, the standard library's or a downloaded package's.
    Library,
    Marker(Marker),
    /// With Just My Code, all that is left of a stack that has none of the user's code.
    OtherCode,
    /// The root of the call tree: all processes of one name. In the allocations view, a type or a size; in the
    /// resources view, a lock.
    Program,
}

impl Function<'_> {
    pub fn is_mine(&self) -> bool {
        self.kind == FunctionKind::Mine
    }

    /// It is a method of a .NET assembly.
    pub fn is_managed(&self) -> bool {
        self.module.is_some_and(|module| module.kind() == ModuleKind::Assembly)
    }

    /// A JIT compiler has named it, and given no lines within it.
    pub fn is_generated(&self) -> bool {
        self.module.is_some_and(|module| module.kind() == ModuleKind::Generated)
    }

    /// It is known only as `module+0xSTART`.
    pub fn is_nameless(&self) -> bool {
        self.nameless
    }

    pub(crate) fn wait(&self) -> Option<Wait> {
        if let FunctionKind::Marker(Marker::Waiting(wait)) = self.kind { Some(wait) } else { None }
    }

    pub(crate) fn is_truncation(&self) -> bool {
        self.kind == FunctionKind::Marker(Marker::Truncated)
    }

    pub(crate) fn is_overflow(&self) -> bool {
        self.kind == FunctionKind::Marker(Marker::MorePaths)
    }

    /// It stands in for callers that are not known, so no tree may hide it.
    pub(crate) fn is_false_root(&self) -> bool {
        self.is_truncation() || self.is_overflow()
    }
}

/// One of the functions at a location, and the line that it has reached.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub function: u32,
    pub inlined: bool,
    pub file: Option<u32>,
    pub line: Option<u32>,
}

/// Every function of a profile, and the frames of every location.
pub(crate) struct Catalog<'p> {
    pub functions: Vec<Function<'p>>,
    /// For each process, the function that stands for its program.
    pub programs: Vec<u32>,
    /// The same for each class of allocations, or each lock.
    pub classes: Vec<u32>,
    /// By such a function, its first class.
    pub class_ids: FxHashMap<u32, usize>,
    pub other_code: u32,
    /// For each process, whether it goes on with the program of the parent that forked it.
    pub forks: Vec<bool>,
    callers_of_mine: OnceLock<Vec<bool>>,
    frames: Vec<Frame>,
    /// Location `i` has the frames from `starts[i]` to `starts[i + 1]`.
    starts: Vec<usize>,
    /// By path, the marker of a wait whose callers say more than the sampler could.
    named_waits: FxHashMap<u32, Frame>,
}

impl<'p> Catalog<'p> {
    pub fn new(profile: &'p Profile) -> Catalog<'p> {
        let mut catalog = Catalog {
            functions: vec![],
            programs: vec![],
            classes: vec![],
            class_ids: FxHashMap::default(),
            other_code: 0,
            forks: vec![],
            callers_of_mine: OnceLock::new(),
            frames: vec![],
            starts: vec![0],
            named_waits: FxHashMap::default(),
        };
        for function in &profile.symbols.functions {
            let file = function.file.map(|file| profile.symbols.files[file as usize].as_str());
            let module = &profile.modules[function.module as usize];
            let id = catalog.add_code(Cow::from(&function.name), module, file, function.line);
            catalog.functions[id as usize].inlined_at = function.inlined_at;
            catalog.functions[id as usize].is_unoptimised = function.is_unoptimised;
            catalog.functions[id as usize].is_wrapper = profile.run.is_memory()
                && heap::is_allocator(&function.name)
                || profile.run.is_contention() && locks::is_wrapper(&function.name);
        }
        catalog.add_frames(profile);
        ownership::claim(&mut catalog.functions);
        catalog.name_waits(profile);

        catalog.other_code = catalog.add("[other code]".into(), FunctionKind::OtherCode);
        if profile.run.is_contention() {
            catalog.add_locks(profile);
        } else {
            for class in &profile.heap.classes {
                let root = catalog.add(heap::class_name(class).into(), FunctionKind::Program);
                catalog.classes.push(root);
            }
        }
        catalog.class_ids = catalog.classes.iter().enumerate().rev().map(|(id, &root)| (root, id)).collect();
        let mut by_name = FxHashMap::default();
        for process in &profile.processes {
            let new = || catalog.add(Cow::from(&process.name), FunctionKind::Program);
            let program = *by_name.entry(&process.name).or_insert_with(new);
            catalog.programs.push(program);
            let parent = process.parent.map(|parent| &profile.processes[parent as usize]);
            catalog
                .forks
                .push(parent.is_some_and(|it| it.pid != process.pid && it.executable == process.executable));
        }
        catalog
    }

    /// Outermost first, and never empty.
    pub fn frames(&self, location: u32) -> &[Frame] {
        &self.frames[self.starts[location as usize]..self.starts[location as usize + 1]]
    }

    /// Those at the end of a path.
    pub fn path_frames(&self, profile: &Profile, path: u32) -> &[Frame] {
        let usual = || self.frames(profile.paths[path as usize].location);
        self.named_waits.get(&path).map_or_else(usual, std::slice::from_ref)
    }

    /// The functions of a path, from its end to its root.
    pub fn callers(&self, profile: &Profile, path: u32) -> impl Iterator<Item = &Function<'p>> {
        let paths = std::iter::successors(Some(path), |&path| profile.paths[path as usize].parent);
        let frames = paths.flat_map(|path| self.path_frames(profile, path).iter().rev());
        frames.map(|frame| &self.functions[frame.function as usize])
    }

    /// For each path, whether it calls the user's code directly.
    pub fn calls_mine(&self, profile: &Profile) -> &[bool] {
        self.callers_of_mine.get_or_init(|| {
            let mut calls_mine = vec![false; profile.paths.len()];
            for (parent, location) in
                profile.paths.iter().filter_map(|node| Some((node.parent?, node.location)))
            {
                calls_mine[parent as usize] |=
                    self.functions[self.frames(location)[0].function as usize].is_mine();
            }
            calls_mine
        })
    }

    fn name_waits(&mut self, profile: &Profile) {
        if !profile.run.counts_waiting() {
            return;
        }
        let mut namer = Namer::new(self.functions.len());
        let mut markers: FxHashMap<Wait, u32> =
            self.functions.iter().filter_map(|function| Some((function.wait()?, function.id))).collect();
        for path in 0..profile.paths.len() as u32 {
            let mut callers = self.callers(profile, path);
            let is_vague = callers.next().and_then(Function::wait).is_some_and(names::is_vague);
            // A wait is a leaf. Only a made-up file has a renamed one among the callers.
            let named = Some(callers.filter(|it| it.wait().is_none())).filter(|_| is_vague);
            let Some(wait) = named.and_then(|callers| namer.wait(callers)) else { continue };
            let marker = Marker::Waiting(wait);
            let new = || self.add(marker.name().into(), FunctionKind::Marker(marker));
            let function = *markers.entry(wait).or_insert_with(new);
            self.named_waits.insert(path, Frame { function, inlined: false, file: None, line: None });
        }
    }

    /// Those with no symbol that were first waited for on one line are one, whoever called that.
    fn add_locks(&mut self, profile: &'p Profile) {
        let (mut roots, mut namesakes) = (FxHashMap::default(), FxHashMap::<String, u32>::default());
        for class in &profile.heap.classes {
            let frame = class.path.and_then(|path| self.waiter(profile, path));
            let name = locks::class_name(class, frame.map(|frame| &self.functions[frame.function as usize]));
            let (file, line) = frame.map_or((None, None), |frame| (frame.file, frame.line));
            let root = *roots.entry((name.clone(), class.kind, file, line)).or_insert_with(|| {
                let name = match *namesakes.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                    1 => name,
                    number => format!("{name} #{number}"),
                };
                let root = self.add(name.into(), FunctionKind::Program);
                let function = &mut self.functions[root as usize];
                (function.file, function.line) =
                    (file.map(|file| &*profile.symbols.files[file as usize]), line);
                root
            });
            self.classes.push(root);
        }
    }

    fn add_frames(&mut self, profile: &'p Profile) {
        let merged = merge_inlined_copies(profile);
        let mut unnamed = FxHashMap::default();
        for (index, location) in profile.locations.iter().enumerate() {
            if let Some(site) = profile.symbols.sites.get(index) {
                self.frames.extend(site.frames.iter().enumerate().map(|(depth, frame)| Frame {
                    function: merged[frame.function as usize],
                    inlined: depth > 0,
                    file: frame.file,
                    line: frame.line,
                }));
            } else {
                let module = &profile.modules[location.module as usize];
                let function = *unnamed.entry((location.module, location.address)).or_insert_with(|| {
                    let by_address = || format!("{}+{:#x}", module.name(), location.address).into();
                    let name = module.marker().map_or_else(by_address, |marker| marker.name().into());
                    self.add_code(name, module, None, None)
                });
                self.frames.push(Frame { function, inlined: false, file: None, line: None });
            }
            self.starts.push(self.frames.len());
        }
    }

    fn add_code(
        &mut self,
        name: Cow<'p, str>,
        module: &'p Module,
        file: Option<&'p str>,
        line: Option<u32>,
    ) -> u32 {
        if let Some(marker) = module.marker() {
            return self.add(name, FunctionKind::Marker(marker));
        }
        let id = self.add(name, FunctionKind::Library);
        let function = &mut self.functions[id as usize];
        (function.module, function.file, function.line) = (Some(module), file, line);
        function.nameless =
            function.name.trim_end_matches(|digit: char| digit.is_ascii_hexdigit()).ends_with("+0x");
        function.enclosing = Outline::enclosing(&function.name);
        id
    }

    fn add(&mut self, name: Cow<'p, str>, kind: FunctionKind) -> u32 {
        let id = self.functions.len() as u32;
        self.functions.push(Function {
            id,
            name,
            kind,
            module: None,
            file: None,
            line: None,
            enclosing: None,
            inlined_at: 0,
            nameless: false,
            is_wrapper: false,
            is_unoptimised: false,
        });
        id
    }
}

/// For each function, the one that its samples count for. Inlined copies join the function that they are
/// copies of, unless several could be meant, as with the instances of a Rust generic.
fn merge_inlined_copies(profile: &Profile) -> Vec<u32> {
    let functions = || profile.symbols.functions.iter().zip(0u32..);
    let mut out_of_line = FxHashMap::default();
    for (function, id) in functions().filter(|(function, _)| function.address.is_some()) {
        let key = (function.module, &function.name, function.file);
        out_of_line.entry(key).and_modify(|only| *only = None).or_insert(Some(id));
    }
    let original = |(function, id): (&vesper_profile::Function, u32)| {
        let only = out_of_line.get(&(function.module, &function.name, function.file)).copied().flatten();
        only.unwrap_or(id)
    };
    functions().map(original).collect()
}
