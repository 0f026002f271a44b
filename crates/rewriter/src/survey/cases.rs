//! A guess at the targets of jump tables. Copying needs none: it serves to find cold parts, and to keep the
//! jump at an entry off the cases of another function.

use super::{Part, Parts};
use crate::elf::Elf;
use crate::x86_64::{Action, Callee};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Table {
    address: u64,
    /// It holds addresses, and not distances from its own start.
    is_absolute: bool,
}

/// For each part, in order. A table is taken to go on until the next one, or until an entry that leads to no
/// instruction.
pub(super) fn of_each(file: &Elf, parts: &Parts) -> Vec<Vec<u64>> {
    let tables: Vec<Vec<Table>> = parts.iter().map(candidates).collect();
    let mut starts: Vec<u64> = tables.iter().flatten().map(|table| table.address).collect();
    starts.sort_unstable();
    let read = |part: &Part, table: Table| {
        let end = starts.get(starts.partition_point(|&start| start <= table.address)).copied();
        let mut entries = file.reader(table.address);
        let next = || {
            let entries = entries.as_mut().filter(|entries| end.is_none_or(|end| entries.address < end))?;
            match table.is_absolute {
                true => entries.u64(),
                false => entries.u32().map(|distance| table.address.wrapping_add(distance as i32 as u64)),
            }
        };
        // clang aims a case that cannot happen at the end of the function.
        let possible = std::iter::from_fn(next).filter(|&target| target != part.end());
        let is_instruction = |&target: &u64| {
            part.starts_instruction(target)
                || parts.holding(target).is_some_and(|of| of.starts_instruction(target))
        };
        possible.take_while(is_instruction).collect::<Vec<u64>>()
    };
    let cases = |(part, tables): (&Part, Vec<Table>)| {
        let mut cases: Vec<u64> = tables.into_iter().flat_map(|table| read(part, table)).collect();
        cases.sort_unstable();
        cases.dedup();
        cases
    };
    parts.iter().zip(tables).map(cases).collect()
}

/// Any data that a part with an indirect jump refers to may be a table.
fn candidates(part: &Part) -> Vec<Table> {
    let mut tables = Vec::new();
    if part.has_indirect_jump() {
        for step in part.body.steps.iter().filter(|step| step.operand != 0) {
            let is_absolute = matches!(step.action, Action::Jump { callee: Callee::Case { .. }, .. });
            if is_absolute || step.action == Action::Relative {
                tables.push(Table { address: step.operand, is_absolute });
            }
        }
    }
    tables.sort_unstable();
    tables.dedup();
    tables
}
