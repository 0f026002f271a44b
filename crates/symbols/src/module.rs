use std::sync::Arc;

use rustc_hash::FxHashMap;
use vesper_image::{Image, ImageAddress};
use vesper_profile::{Location, LocationKind, ModuleKind, SymbolSource};

use crate::boundaries::Boundaries;
use crate::description::{Description, Position, SourceFrame, placeholder};
use crate::dwarf::Declaration;
use crate::go;
use crate::problem::Problem;
use crate::search::Search;
use crate::sources::Sources;
use crate::x86::{Disassembler, LONGEST_INSTRUCTION, Reference};

/// Describes the addresses of one module.
pub(crate) struct ModuleSymbols {
    name: String,
    sources: Sources,
    boundaries: Boundaries,
    /// The name and declaration of each function met so far, by its start.
    known: FxHashMap<u64, (Arc<str>, Position)>,
}

impl ModuleSymbols {
    pub fn load(
        binary: Option<Arc<Image>>,
        search: &Search,
        problems: &mut Vec<Problem>,
    ) -> Option<ModuleSymbols> {
        let sources = Sources::load(binary, search, problems)?;
        let mut boundaries = Boundaries::new(sources.image.clone(), sources.complete_symbols);
        if search.module.kind() == ModuleKind::Vdso {
            boundaries.follow_exports(&sources.functions);
        }
        Some(ModuleSymbols {
            name: search.module.name().into(),
            sources,
            boundaries,
            known: FxHashMap::default(),
        })
    }

    pub fn source(&self) -> SymbolSource {
        self.sources.best()
    }

    pub fn describe(&mut self, location: &Location, disassembler: &mut Disassembler) -> Description {
        let address = location.address;
        let in_go =
            self.sources.image.go_table().and_then(|table| go::describe(table, ImageAddress(address)));
        let mut description =
            in_go.or_else(|| self.describe_stub(address)).unwrap_or_else(|| self.describe_function(address));
        if location.kind == LocationKind::Instruction && self.sources.image.holds_code() {
            let code = self.sources.image.read(ImageAddress(address), LONGEST_INSTRUCTION);
            let name = |reference| self.name_reference(reference, description.start);
            description.instruction = disassembler.text(&code, address, name);
        }
        description
    }

    fn describe_stub(&self, address: u64) -> Option<Description> {
        let (addresses, name) = self.sources.plt.as_ref()?.stub(address, &self.sources.functions)?;
        let name = name.unwrap_or_else(|| placeholder(&self.name, addresses.start));
        Some(Description::name_only(&name, Some(addresses.start)))
    }

    fn describe_function(&mut self, address: u64) -> Description {
        let Sources { functions, debug_info, .. } = &self.sources;
        let found = debug_info.as_ref().and_then(|debug_info| debug_info.find(address)).unwrap_or_default();
        // A symbol is the better witness: an assembler's DWARF knows only some of a file's functions. But
        // only DWARF ties a cold part to its function when no name does.
        let symbol = functions.start_of(address).map(|start| functions.owner(start));
        let start = match (symbol, &found.function) {
            (_, Some(function)) if function.is_split || symbol.is_none() => functions.owner(function.entry),
            (Some(start), _) => start,
            (None, _) => self.boundaries.start_of(address, functions),
        };
        if !self.known.contains_key(&start) {
            let identified = self.identify(start, found.function.map(|function| function.declaration));
            self.known.insert(start, identified);
        }
        let (name, declared) = self.known[&start].clone();
        let mut frames = vec![SourceFrame { name, declared, reached: found.reached }];
        frames.extend(found.inlined);
        Description { start: Some(start), frames, instruction: None }
    }

    fn identify(&self, start: u64, declaration: Option<Arc<Declaration>>) -> (Arc<str>, Position) {
        let at_start = || self.sources.debug_info.as_ref()?.find(start);
        let stated = declaration.as_ref().and_then(|declaration| declaration.symbol.as_deref());
        let name = (self.sources.functions.name(start, stated).map(Arc::from))
            .or_else(|| declaration.as_ref()?.name.clone())
            .or_else(|| self.boundaries.name(start).map(Arc::from))
            .unwrap_or_else(|| placeholder(&self.name, start).into());
        // Assembly, and code built with line tables only, has no declaration but its first line.
        let declared =
            declaration.map(|declaration| declaration.position.clone()).filter(|at| at.file.is_some());
        (name, declared.or_else(|| Some(at_start()?.reached)).unwrap_or_default())
    }

    /// Leaves DWARF alone, which would have a whole unit parsed for the sake of one name.
    fn name_reference(&self, reference: Reference, own_start: Option<u64>) -> Option<String> {
        let Sources { image, functions, plt, .. } = &self.sources;
        let target = match reference {
            Reference::Memory(slot) => return plt.as_ref()?.slot_name(slot, functions),
            Reference::Branch(target) => target,
        };
        let (start, name) = if let Some(frame) =
            image.go_table().and_then(|go| go.frame(ImageAddress(target)))
        {
            (frame.entry.0, Some(frame.name.to_owned()))
        } else if let Some((addresses, name)) = plt.as_ref().and_then(|plt| plt.stub(target, functions)) {
            (addresses.start, name)
        } else {
            let start =
                functions.start_of(target).unwrap_or_else(|| self.boundaries.start_of(target, functions));
            let part = if functions.owner(start) == start { "" } else { ".cold" };
            let name = || {
                Some(functions.name(start, None).or(self.boundaries.name(start).map(String::from))? + part)
            };
            (start, if Some(start) == own_start && start != target { None } else { name() })
        };
        match target.checked_sub(start)? {
            0 => name,
            offset if Some(start) == own_start => Some(format!("+{offset:#x}")),
            offset => Some(format!("{}+{offset:#x}", name?)),
        }
    }
}
