use std::cmp::Reverse;

use vesper_profile::{Class, ClassKind, HeapMetric};

use crate::{Error, Selection};

/// A type or, for native code, a range of sizes.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassRow<'a> {
    pub name: &'a str,
    pub class: &'a Class,
    /// One for each metric.
    pub values: Vec<u64>,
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
        self.values[metric as usize]
    }
}

impl<'a> Selection<'a> {
    /// The heaviest first.
    pub fn lifetimes(&self) -> Result<Vec<ClassRow<'a>>, Error> {
        self.require_memory("lifetimes")?;
        let heap = &self.profile.heap;
        let knows_deaths = !heap.deaths.is_empty() && self.range.is_none() && self.filter.threads.is_empty();
        let row = |(class, &id): (&'a Class, &u32)| ClassRow {
            name: &self.catalog.functions[id as usize].name,
            class,
            values: vec![0; self.metrics()],
            deaths: (knows_deaths && class.kind() == ClassKind::Type).then(Default::default),
        };
        let mut rows: Vec<ClassRow> = heap.classes.iter().zip(&self.catalog.classes).map(row).collect();
        for (slice, row) in self.samples().filter(|(slice, _)| !slice.classes.is_empty()) {
            let sums = rows[slice.classes[row] as usize].values.iter_mut();
            sums.zip(&slice.columns).for_each(|(sum, column)| *sum += column.values[row]);
        }
        for deaths in heap.deaths.iter().filter(|deaths| self.processes[deaths.process as usize]) {
            if let Some(generations) = &mut rows[deaths.class as usize].deaths {
                let died = &mut generations[deaths.generation() as usize];
                died.instances = died.instances.saturating_add(deaths.instances);
                died.bytes = died.bytes.saturating_add(deaths.bytes);
            }
        }
        rows.retain(|row| row.get(HeapMetric::Allocations) > 0);
        rows.sort_by_key(|row| Reverse(row.values[self.lead.metric]));
        Ok(rows)
    }
}
