//! Finds the functions of a file, and judges each.

mod cases;
mod landmarks;
mod obstacles;
mod ownership;
mod parts;
mod routes;
mod smallness;

use std::ops::Range;

use rustc_hash::FxHashSet;

use self::landmarks::Landmarks;
pub(crate) use self::parts::{Part, Parts};
pub(crate) use self::routes::Route;
use crate::elf::{Dynamic, Elf, Slots};
use crate::frames::Tables;
use crate::x86_64::{BodyDecoder, References, is_plt};
use crate::{Function, Plan, Refusal, Rewritten};

/// The functions of a file, and all that is needed to copy them.
pub struct Survey<'a> {
    pub(crate) file: Elf<'a>,
    pub(crate) dynamic: Dynamic<'a>,
    pub(crate) slots: Slots,
    pub(crate) tables: Tables<'a>,
    pub(crate) parts: Parts<'a>,
    pub(crate) functions: Vec<Function>,
    /// The parts of each function, the one with its entry first. Empty if it has no FDE of its own.
    pub(crate) members: Vec<Vec<usize>>,
}

impl<'a> Survey<'a> {
    pub fn of(bytes: &'a [u8]) -> Result<Survey<'a>, Refusal> {
        let file = Elf::parse(bytes)?;
        let dynamic = file.screen()?;
        file.symbol_table().map_or(Ok(()), |(symbols, _)| symbols.screen())?;
        let slots = Slots::read(&file, &dynamic);
        let tables = Tables::read(&file)?;

        let plts = plt_ranges(&file, &tables);
        let is_outside_plt = |address: u64| !plts.iter().any(|plt| plt.contains(&address));
        let fdes: Vec<usize> =
            (0..tables.fdes.len()).filter(|&of| is_outside_plt(tables.fdes[of].start)).collect();
        let starts: FxHashSet<u64> = fdes.iter().map(|&index| tables.fdes[index].start).collect();
        let mut decoder =
            BodyDecoder { file: &file, slots: &slots, starts: &starts, references: References::default() };
        let mut parts = Parts::decode(&tables, fdes, &mut decoder);
        if decoder.references.splits_stack {
            return Err(Refusal::SplitStack);
        }
        let landmarks = Landmarks::gather(&dynamic, &parts, &plts, decoder);

        parts.mark_labels(&landmarks);
        let (functions, members) = ownership::group(&file, &mut parts, &landmarks);
        if members.iter().all(Vec::is_empty) {
            return Err(Refusal::NoUnwindTables);
        }
        let mut survey = Survey { file, dynamic, slots, tables, parts, functions, members };
        survey.find_obstacles(&landmarks);
        for index in 0..survey.functions.len() {
            survey.functions[index].is_small = survey.is_small(index);
        }
        Ok(survey)
    }

    /// In the order of their addresses.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The addresses of a function's code, its entry's part first. Empty if it has no FDE of its own.
    pub fn ranges_of(&self, function: usize) -> impl Iterator<Item = Range<u64>> {
        self.parts_of(function).map(|part| part.start..part.end())
    }

    /// The same survey and plan always give the same bytes.
    ///
    /// # Panics
    /// Unless the plan has one choice for each function, and its insertions name functions.
    pub fn rewrite(&self, plan: &Plan) -> Result<Rewritten, Refusal> {
        assert_eq!(plan.choices.len(), self.functions.len(), "a plan has one choice for each function");
        crate::output::rewrite(self, plan)
    }

    pub(crate) fn parts_of(&self, function: usize) -> impl Iterator<Item = &Part<'a>> + Clone {
        self.members[function].iter().map(|&part| &self.parts[part])
    }
}

fn plt_ranges(file: &Elf, tables: &Tables) -> Vec<Range<u64>> {
    if file.sections.is_empty() {
        let fdes = tables.fdes.iter().map(|fde| fde.start..fde.start + fde.size);
        return fdes
            .filter(|fde| file.read(fde.start, fde.end - fde.start).is_some_and(|of| is_plt(of, fde.start)))
            .collect();
    }
    let sections = file.code_ranges().into_iter();
    sections
        .filter(|(_, name)| name.starts_with(b".plt") || *name == b".iplt")
        .map(|(range, _)| range)
        .collect()
}
