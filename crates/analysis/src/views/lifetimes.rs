use std::cmp::Reverse;

use vesper_profile::{Class, ClassKind, HeapMetric};

use crate::{Error, Figures, Row, Selection};

/// A type or, for native code, a range of sizes.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassRow<'a> {
    /// As the root of the allocations view has it.
    pub row: Row<'a>,
    pub class: &'a Class,
    /// By [`Generation`](vesper_profile::Generation). They are known only for types, and for whole processes.
    pub deaths: Option<[Died; 4]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Died {
    pub instances: u64,
    pub bytes: u64,
}

impl ClassRow<'_> {
    pub fn get(&self, metric: HeapMetric) -> u64 {
        self.row.figures.inclusive[metric as usize]
    }
}

impl<'a> Selection<'a> {
    /// The heaviest first.
    pub fn lifetimes(&self) -> Result<Vec<ClassRow<'a>>, Error> {
        self.require_memory("lifetimes")?;
        let heap = &self.profile.heap;
        let knows_deaths = !heap.deaths.is_empty() && self.range.is_none() && self.filter.threads.is_empty();
        let row = |(class, &id): (&'a Class, &u32)| ClassRow {
            row: Row {
                function: &self.catalog.functions[id as usize],
                inlined: false,
                figures: Figures::zero(self.metrics()),
            },
            class,
            deaths: (knows_deaths && class.kind() == ClassKind::Type).then(Default::default),
        };
        let mut rows: Vec<ClassRow> = heap.classes.iter().zip(&self.catalog.classes).map(row).collect();
        for (slice, row) in self.samples().filter(|(slice, _)| !slice.classes.is_empty()) {
            let sums = rows[slice.classes[row] as usize].row.figures.inclusive.iter_mut();
            sums.zip(&slice.columns).for_each(|(sum, column)| *sum += column.values[row]);
        }
        for deaths in self.deaths().filter(|deaths| self.processes[deaths.process as usize]) {
            if let Some(generations) = &mut rows[deaths.class as usize].deaths {
                let died = &mut generations[deaths.generation() as usize];
                died.instances = died.instances.saturating_add(deaths.instances);
                died.bytes = died.bytes.saturating_add(deaths.bytes);
            }
        }
        rows.retain(|row| row.get(HeapMetric::Allocations) > 0);
        rows.iter_mut().for_each(|of| of.row.figures.exclusive.clone_from(&of.row.figures.inclusive));
        rows.sort_by_key(|of| Reverse(of.row.figures.inclusive[self.lead.metric]));
        Ok(rows)
    }
}
