use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vesper_assembly::Assembly;
use vesper_image::Image;
use vesper_profile::{GeneratedFunctions, Location, Module, ModuleKind, Notice, SymbolSource, Symbols};

use crate::catalog::Catalog;
use crate::description::{Description, placeholder};
use crate::managed::ManagedSymbols;
use crate::module::ModuleSymbols;
use crate::package::{is_framework, is_nuget_package};
use crate::search::{Search, SymbolPaths};
use crate::sources::Extent;
use crate::x86::Disassembler;

/// Builds a profile's [`Symbols`] step by step, as its modules and locations appear.
pub struct Symbolizer {
    paths: SymbolPaths,
    modules: FxHashMap<u32, Known>,
    catalog: Catalog,
}

#[derive(Debug)]
pub struct ModuleOutcome {
    pub source: SymbolSource,
    pub is_package: bool,
    pub notices: Vec<Notice>,
}

enum Known {
    Code(Box<ModuleSymbols>),
    Managed(Box<ManagedSymbols>),
    Generated(GeneratedFunctions),
    Marker(String),
    NameOnly(String),
}

impl Symbolizer {
    /// The paths are searched for debug files, besides the usual places.
    pub fn new(symbol_paths: Vec<PathBuf>) -> Symbolizer {
        Symbolizer {
            paths: SymbolPaths::new(symbol_paths),
            modules: FxHashMap::default(),
            catalog: Catalog::default(),
        }
    }

    /// Takes what is needed from the module's files at once, so that they may be overwritten afterwards.
    ///
    /// `root` is the root folder of a target in another mount namespace. It is searched before the host's.
    pub fn add_module(
        &mut self,
        module: &Module,
        image: Option<Arc<Image>>,
        root: Option<&Path>,
    ) -> ModuleOutcome {
        let search = Search { paths: &self.paths, module, root };
        let mut problems = Vec::new();
        let symbols = match module.kind() {
            ModuleKind::File | ModuleKind::Vdso => {
                ModuleSymbols::load(image, &search, Extent::Everything, &mut problems)
            }
            ModuleKind::Unreadable | ModuleKind::Marker | ModuleKind::Assembly | ModuleKind::Generated => {
                None
            }
        };
        let source = symbols.as_ref().map_or(SymbolSource::None, ModuleSymbols::source);
        let known = match symbols {
            Some(symbols) => Known::Code(Box::new(symbols)),
            None if module.kind() == ModuleKind::Marker => {
                Known::Marker(String::from_utf8_lossy(&module.path).into())
            }
            None => Known::NameOnly(module.name().into()),
        };
        self.modules.insert(module.id, known);
        let notices = problems.iter().map(|problem| problem.notice(module)).collect();
        ModuleOutcome { source, is_package: false, notices }
    }

    /// As [`add_module`](Self::add_module), for one of kind `Assembly`. With no assembly at hand, it is looked for.
    pub fn add_assembly(
        &mut self,
        module: &Module,
        assembly: Option<Arc<Assembly>>,
        root: Option<&Path>,
    ) -> ModuleOutcome {
        let search = Search { paths: &self.paths, module, root };
        let Some(assembly) = assembly.or_else(|| search.assembly().map(Arc::new)) else {
            return self.add_module(module, None, root);
        };
        let is_package = is_framework(module.path(), &assembly)
            || search.in_target(module.path().to_owned()).any(|path| is_nuget_package(&path));
        let mut problems = Vec::new();
        let symbols = ManagedSymbols::load(assembly, &search, &mut problems);
        let source = symbols.source();
        self.modules.insert(module.id, Known::Managed(Box::new(symbols)));
        ModuleOutcome {
            source,
            is_package,
            notices: problems.iter().map(|problem| problem.notice(module)).collect(),
        }
    }

    /// For a module of kind `Generated`.
    pub fn add_generated(&mut self, module: &Module, functions: GeneratedFunctions) -> ModuleOutcome {
        self.modules.insert(module.id, Known::Generated(functions));
        ModuleOutcome { source: SymbolSource::SymbolTable, is_package: false, notices: Vec::new() }
    }

    /// The file of a module that perf recorded.
    pub fn find_profiled_file(&self, module: &Module) -> Option<Image> {
        Search { paths: &self.paths, module, root: None }.profiled_file()
    }

    /// Has the module's functions say at how many places they are inlined. It takes a pass over all of the
    /// module's DWARF, so it is for probed modules only. Call it before any of their locations is described.
    pub fn count_inlining(&mut self, module_id: u32) {
        if let Some(Known::Code(symbols)) = self.modules.get_mut(&module_id) {
            symbols.count_inlining();
        }
    }

    /// The function that holds an address of native code, and then each one inlined there.
    pub fn names_at(&mut self, module_id: u32, address: u64) -> Vec<Arc<str>> {
        let Some(Known::Code(symbols)) = self.modules.get_mut(&module_id) else { return Vec::new() };
        symbols.describe_point(address).frames.into_iter().map(|frame| frame.name).collect()
    }

    /// The function of the same module that the call with this last byte leads to.
    pub fn callee_at(&self, module_id: u32, last_byte: u64) -> Option<u64> {
        let Known::Code(symbols) = self.modules.get(&module_id)? else { return None };
        symbols.callee(last_byte)
    }

    /// The variable that holds an address, and the offset in it.
    pub fn variable_at(&self, module_id: u32, address: u64) -> Option<(String, u64)> {
        let Known::Code(symbols) = self.modules.get(&module_id)? else { return None };
        symbols.functions().variable(address)
    }

    /// A site for each of the profile's next locations, with the files and functions that are new.
    pub fn describe(&mut self, locations: &[Location]) -> Symbols {
        let mut disassembler = Disassembler::new();
        for location in locations {
            let nameless = |module| {
                Description::name_only(&placeholder(module, location.address), Some(location.address))
            };
            let description = match self.modules.get_mut(&location.module) {
                Some(Known::Code(symbols)) => symbols.describe(location, &mut disassembler),
                Some(Known::Managed(symbols)) => symbols.describe(location),
                Some(Known::Generated(functions)) => Description::generated(
                    functions.get(location.address).unwrap_or_default(),
                    location.address,
                ),
                Some(Known::Marker(name)) => Description::name_only(name, Some(0)),
                Some(Known::NameOnly(name)) => nameless(name),
                None => nameless("[unknown]"),
            };
            self.catalog.add(location.module, description);
        }
        self.catalog.take_additions()
    }
}
