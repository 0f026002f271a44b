use std::sync::Arc;

use rustc_hash::FxHashMap;
use vesper_image::{Image, ImageAddress};
use vesper_profile::{Location, LocationKind, ModuleKind, SymbolSource};

use crate::boundaries::Boundaries;
use crate::description::{Description, Position, SourceFrame, placeholder};
use crate::dwarf::{Declaration, Inlining};
use crate::function_table::FunctionTable;
use crate::go;
use crate::problem::Problem;
use crate::search::Search;
use crate::sources::{Extent, Sources};
use crate::x86::{self, Disassembler, LONGEST_INSTRUCTION, Reference};

/// This much of a function shows how it was compiled.
const MOST_JUDGED_CODE: usize = 2048;

/// Describes the addresses of one module.
pub(crate) struct ModuleSymbols {
    name: String,
    sources: Sources,
    boundaries: Boundaries,
    inlining: Option<Inlining>,
    /// Each function met so far, by its start.
    known: FxHashMap<u64, Identified>,
}

#[derive(Clone)]
struct Identified {
    name: Arc<str>,
    declared: Position,
    inlined_at: u32,
    is_unoptimised: bool,
}

impl ModuleSymbols {
    pub fn load(
        binary: Option<Arc<Image>>,
        search: &Search,
        extent: Extent,
        problems: &mut Vec<Problem>,
    ) -> Option<ModuleSymbols> {
        let sources = Sources::load(binary, search, extent, problems)?;
        let mut boundaries = Boundaries::new(sources.image.clone(), sources.complete_symbols);
        if search.module.kind() == ModuleKind::Vdso {
            boundaries.follow_exports(&sources.functions);
        }
        Some(ModuleSymbols {
            name: search.module.name().into(),
            sources,
            boundaries,
            inlining: None,
            known: FxHashMap::default(),
        })
    }

    pub fn source(&self) -> SymbolSource {
        self.sources.best()
    }

    pub fn functions(&self) -> &FunctionTable {
        &self.sources.functions
    }

    /// From now on, descriptions say at how many places their function is inlined.
    pub fn count_inlining(&mut self) {
        if self.inlining.is_none() {
            self.inlining = self.sources.debug_info.as_ref().map(|debug_info| debug_info.inlining());
            self.known.clear();
        }
    }

    pub fn inlined_at(&mut self, start: u64) -> u32 {
        self.count_inlining();
        self.describe_whole(start).inlined_at
    }

    pub fn function_name(&mut self, start: u64) -> Arc<str> {
        self.describe_whole(start).frames.swap_remove(0).name
    }

    pub fn describe(&mut self, location: &Location, disassembler: &mut Disassembler) -> Description {
        let address = location.address;
        let (mut description, is_instruction) = match location.kind {
            LocationKind::Function => {
                (self.describe_whole(address), self.sources.image.is_code(ImageAddress(address)))
            }
            kind => (self.describe_point(address), kind == LocationKind::Instruction),
        };
        if is_instruction && self.sources.image.holds_code() {
            let code = self.sources.image.read(ImageAddress(address), LONGEST_INSTRUCTION);
            let name = |reference| self.name_reference(reference, description.start);
            description.instruction = disassembler.text(&code, address, name);
        }
        description
    }

    /// The function with a symbol, and no stub, that the call with this last byte leads to.
    pub fn callee(&self, last_byte: u64) -> Option<u64> {
        x86::call_ending_at(&self.sources.image, last_byte).filter(|&start| {
            self.functions().start_of(start) == Some(start) && self.describe_stub(start).is_none()
        })
    }

    pub fn describe_point(&mut self, address: u64) -> Description {
        let in_go =
            self.sources.image.go_table().and_then(|table| go::describe(table, ImageAddress(address)));
        in_go.or_else(|| self.describe_stub(address)).unwrap_or_else(|| self.describe_function(address))
    }

    /// The function that starts here, or the import that is called through the slot here.
    fn describe_whole(&mut self, start: u64) -> Description {
        let Sources { functions, plt, debug_info, .. } = &self.sources;
        let import = plt.as_ref().and_then(|plt| plt.slot_name(start, functions));
        if let Some(description) = import
            .map(|name| Description::name_only(&name, Some(start)))
            .or_else(|| self.describe_stub(start))
        {
            return description;
        }
        let function = debug_info.as_ref().and_then(|debug_info| debug_info.find(start)?.function);
        let declaration =
            function.filter(|function| function.entry == start).map(|function| function.declaration);
        let Identified { name, declared, inlined_at, is_unoptimised } = self.recall(start, declaration);
        let frames = vec![SourceFrame { name, reached: declared.clone(), declared }];
        Description { start: Some(start), frames, instruction: None, inlined_at, is_unoptimised }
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
        let Identified { name, declared, inlined_at, is_unoptimised } =
            self.recall(start, found.function.map(|function| function.declaration));
        let mut frames = vec![SourceFrame { name, declared, reached: found.reached }];
        frames.extend(found.inlined);
        Description { start: Some(start), frames, instruction: None, inlined_at, is_unoptimised }
    }

    fn recall(&mut self, start: u64, declaration: Option<Arc<Declaration>>) -> Identified {
        if !self.known.contains_key(&start) {
            self.known.insert(start, self.identify(start, declaration));
        }
        self.known[&start].clone()
    }

    fn identify(&self, start: u64, declaration: Option<Arc<Declaration>>) -> Identified {
        let at_start = || self.sources.debug_info.as_ref()?.find(start);
        let stated = declaration.as_ref().and_then(|declaration| declaration.symbol.as_deref());
        let name: Arc<str> = (self.sources.functions.name(start, stated).map(Arc::from))
            .or_else(|| declaration.as_ref()?.name.clone())
            .or_else(|| self.boundaries.name(start).map(Arc::from))
            .unwrap_or_else(|| placeholder(&self.name, start).into());
        let inlined_at = self.inlining.as_ref().zip(self.sources.debug_info.as_ref()).map_or(
            0,
            |(inlining, debug_info)| {
                let symbol = self.sources.functions.previous(start).filter(|symbol| symbol.start == start);
                inlining.count(&name, declaration.as_deref(), symbol.unwrap_or_default(), debug_info)
            },
        );
        // Assembly, and code built with line tables only, has no declaration but its first line.
        let declared =
            declaration.map(|declaration| declaration.position.clone()).filter(|at| at.file.is_some());
        let declared = declared.or_else(|| Some(at_start()?.reached)).unwrap_or_default();
        let is_unoptimised = self.is_unoptimised(start, &name);
        Identified { name, declared, inlined_at, is_unoptimised }
    }

    /// The code has to show it even where the compiler's options say so, since a pragma can overrule those.
    fn is_unoptimised(&self, start: u64, name: &str) -> bool {
        let Sources { image, debug_info, .. } = &self.sources;
        let Some(end) = image.unwind_tables().entry_range(ImageAddress(start)).map(|range| range.end.0)
        else {
            return false;
        };
        let code = image.read(ImageAddress(start), MOST_JUDGED_CODE.min(end.saturating_sub(start) as usize));
        // rustc keeps no frame pointer either way. A C++ name has parameters.
        let is_rust = name.contains("::") && !name.ends_with(')') && !name.ends_with(") const");
        image.holds_code()
            && x86::looks_unoptimised(&code, start)
            && match debug_info.as_ref().and_then(|debug_info| debug_info.was_optimised(start)) {
                Some(was_optimised) => !was_optimised,
                None => is_rust || x86::has_frame_pointer(&code),
            }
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
