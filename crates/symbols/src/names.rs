use std::cell::{OnceCell, RefCell};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use vesper_image::Image;
use vesper_profile::{Module, SymbolSource};

use crate::description::placeholder;
use crate::module::ModuleSymbols;
use crate::search::{Search, SymbolPaths};
use crate::sources::Extent;

/// Names a module's functions by their starts, as reports do.
///
/// DWARF is read only where the symbols leave a doubt: for a function with no symbol, or with several.
pub struct FunctionNames {
    module: Module,
    image: Arc<Image>,
    symbols: Option<ModuleSymbols>,
    with_dwarf: OnceCell<Option<RefCell<ModuleSymbols>>>,
}

impl FunctionNames {
    /// Debug files are looked for beside `path`, and nameless functions are called after it.
    pub fn new(image: Arc<Image>, path: &Path) -> FunctionNames {
        let (file_size, modified_unix_ns) = image.file_stamp().unwrap_or_default();
        let module = Module {
            path: path.as_os_str().as_bytes().to_vec(),
            build_id: image.build_id().to_vec(),
            file_size,
            modified_unix_ns,
            ..Module::default()
        };
        let symbols = load(&module, &image, Extent::Names);
        FunctionNames { module, image, symbols, with_dwarf: OnceCell::new() }
    }

    /// Where the names come from. It changes when a debug file is installed.
    pub fn source(&self) -> SymbolSource {
        self.symbols.as_ref().map_or(SymbolSource::None, ModuleSymbols::source)
    }

    /// The name that reports give to the function.
    pub fn name(&self, start: u64) -> String {
        let mut aliases = self.symbol_names(start);
        if aliases.len() == 1 {
            return aliases.swap_remove(0);
        }
        match self.with_dwarf() {
            Some(symbols) => symbols.borrow_mut().function_name(start).to_string(),
            None => placeholder(&self.module.name(), start),
        }
    }

    /// At how many places debug information shows the function inlined. The first call reads all of it.
    pub fn inlined_at(&self, start: u64) -> u32 {
        self.with_dwarf().map_or(0, |symbols| symbols.borrow_mut().inlined_at(start))
    }

    /// Every name of the function, [`name`](Self::name) among them. Linkers merge identical functions.
    pub fn aliases(&self, start: u64) -> Vec<String> {
        Some(self.symbol_names(start))
            .filter(|names| !names.is_empty())
            .unwrap_or_else(|| vec![self.name(start)])
    }

    /// The names of all the function symbols.
    pub fn all(&self) -> Vec<String> {
        let mut starts: Vec<u64> = self
            .symbols
            .iter()
            .flat_map(|symbols| symbols.functions().ranges())
            .map(|range| range.start)
            .collect();
        starts.dedup();
        starts.into_iter().flat_map(|start| self.symbol_names(start)).collect()
    }

    /// The names of what the module takes from others.
    pub fn imports(&self) -> Vec<String> {
        let table = self.image.dynamic_symbols().unwrap_or_default();
        let imports = table.symbols().filter(|symbol| symbol.address.is_none() && symbol.name != 0);
        imports.map(|symbol| crate::demangle::source_name(table.name(&symbol))).collect()
    }

    fn with_dwarf(&self) -> Option<&RefCell<ModuleSymbols>> {
        self.with_dwarf
            .get_or_init(|| load(&self.module, &self.image, Extent::Everything).map(RefCell::new))
            .as_ref()
    }

    fn symbol_names(&self, start: u64) -> Vec<String> {
        self.symbols.as_ref().map(|symbols| symbols.functions().names(start)).unwrap_or_default()
    }
}

fn load(module: &Module, image: &Arc<Image>, extent: Extent) -> Option<ModuleSymbols> {
    let search = Search { paths: &SymbolPaths::new(Vec::new()), module, root: None };
    ModuleSymbols::load(Some(image.clone()), &search, extent, &mut Vec::new())
}
