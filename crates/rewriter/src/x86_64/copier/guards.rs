//! Rust and `-fno-plt` code load an import's address from the GOT, and call it later through a register or
//! the stack. The copy compares the target with the slots that the function loads.

use super::{Copier, bytes_of};
use crate::survey::Part;
use crate::x86_64::assembler::{Gap, NOT_EQUAL};
use crate::x86_64::body::{Condition, Holder, Step};
use crate::x86_64::decoder;
use crate::x86_64::sites::compare_target;

/// Each costs a compare at every call.
const MOST_CANDIDATES: usize = 8;

impl Copier<'_, '_> {
    /// Has `on_match` write the code for each import, given its key. Only the first match runs, since two imports
    /// may be one function, as `bcmp` and `memcmp` are. Gives the jumps by which the matches go on.
    pub(super) fn guard(
        &mut self,
        part: &Part,
        step: &Step,
        holder: Holder,
        on_match: impl Fn(&mut Self, u32),
    ) -> Vec<Gap> {
        let (register, takes_any) = match holder {
            Holder::Register { register, is_fresh } => (Some(register), !is_fresh),
            Holder::Stack => (None, true),
            Holder::RedZone | Holder::Memory => return Vec::new(),
        };
        let address = part.start + u64::from(step.offset);
        let loads = self.survey.parts_of(self.current.function).flat_map(|part| &part.body.import_loads);
        let mut loads: Vec<_> = loads.filter(|load| takes_any || Some(load.register) == register).collect();
        // The likeliest is the last load into the same register.
        loads.sort_by_key(|load| (Some(load.register) != register, address.wrapping_sub(load.address)));
        let mut candidates: Vec<(u64, u32)> = Vec::new();
        for slot in loads.iter().map(|load| self.survey.slots.imports[load.import as usize]) {
            if candidates.len() < MOST_CANDIDATES && candidates.iter().all(|known| known.0 != slot.address) {
                candidates.push((slot.address, self.keys.of_import(slot)));
            }
        }
        let write = |(slot, key)| {
            compare_target(self.out, &decoder(bytes_of(part, step), address).decode(), slot);
            let other = self.out.skip(Condition::Flags(NOT_EQUAL));
            on_match(self, key);
            let onward = self.out.skip_far(Condition::Always);
            self.out.land(other);
            onward
        };
        candidates.into_iter().map(write).collect()
    }
}
