use std::ops::Range;

use rustc_hash::FxHashMap;
use vesper_image::{GotTarget, Image, ImageError, SymbolTable};

use crate::demangle::source_name;
use crate::function_table::FunctionTable;
use crate::range_map::RangeMap;
use crate::x86;

/// The stubs and the table slots through which a module calls functions that are bound at load time.
pub(crate) struct Plt {
    /// The stub that calls the loader's resolver has no target.
    stubs: RangeMap<Option<GotTarget>>,
    slots: FxHashMap<u64, GotTarget>,
    imports: SymbolTable,
}

impl Plt {
    pub fn load(image: &Image) -> Result<Plt, ImageError> {
        let lazy = image.plt_slots()?;
        let eager = image.eager_slots()?;
        let slots: FxHashMap<_, _> =
            lazy.iter().flatten().chain(&eager).map(|slot| (slot.address.0, slot.target)).collect();
        let mut stubs = Vec::new();
        for section in image.sections().iter().filter(|section| section.is_plt()) {
            for stub in x86::plt_stubs(&image.section_data(section)?, section.addresses().start.0) {
                let by_slot = stub.slot.and_then(|slot| slots.get(&slot).copied());
                let by_index = || Some((*lazy.get(stub.relocation? as usize)?)?.target);
                stubs.push((stub.addresses.clone(), by_slot.or_else(by_index)));
            }
        }
        Ok(Plt { stubs: RangeMap::new(stubs), slots, imports: image.dynamic_symbols()? })
    }

    /// The addresses of the stub that holds this one, and its name if its target has one.
    pub fn stub(&self, address: u64, functions: &FunctionTable) -> Option<(Range<u64>, Option<String>)> {
        let (addresses, target) = self.stubs.holding(address).next()?;
        let name = target.and_then(|target| self.name(target, functions));
        Some((addresses.clone(), name.map(|name| name + "@plt")))
    }

    /// The name of the function whose address is kept in this slot.
    pub fn slot_name(&self, slot: u64, functions: &FunctionTable) -> Option<String> {
        self.name(*self.slots.get(&slot)?, functions)
    }

    fn name(&self, target: GotTarget, functions: &FunctionTable) -> Option<String> {
        match target {
            GotTarget::Symbol(index) => {
                let name = self.imports.name(&self.imports.get(index as usize)?);
                (!name.is_empty()).then(|| source_name(name))
            }
            GotTarget::Resolver(address) => functions.name(address.0, None),
        }
    }
}
