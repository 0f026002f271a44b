use std::cell::OnceCell;

use vesper_profile::{Profile, Slice};
use vesper_spec::{Spec, near_names};

use crate::catalog::Catalog;
use crate::figures::add;
use crate::tree::{Grain, Step, Tally, Tree};
use crate::{Error, Filter, Function, FunctionKind, Lead, Row, TimeRange};

/// A profile, with what every view of it needs. Build it once, and select from it often.
pub struct Analysis<'p> {
    profile: &'p Profile,
    catalog: Catalog<'p>,
}

impl<'p> Analysis<'p> {
    pub fn new(profile: &'p Profile) -> Analysis<'p> {
        Analysis { profile, catalog: Catalog::new(profile) }
    }

    /// `metric` names the field that leads; by default it is the run's first metric.
    pub fn select(&self, filter: &Filter, metric: Option<&str>) -> Result<Selection<'_>, Error> {
        let profile = self.profile;
        let processes = filter.choose_processes(profile)?;
        let mut selection = Selection {
            profile,
            catalog: &self.catalog,
            filter: filter.clone(),
            lead: metric.map_or(Ok(Lead::default()), |name| Lead::parse(name, &profile.run.metrics))?,
            threads: filter.choose_threads(profile, &processes)?,
            processes,
            range: filter.choose_range(profile)?,
            by_thread: Vec::new(),
            totals: Vec::new(),
            function_tree: OnceCell::new(),
        };
        selection.add_up();
        Ok(selection)
    }
}

/// The samples that pass a filter. Its methods are the views.
pub struct Selection<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) catalog: &'a Catalog<'a>,
    pub(crate) filter: Filter,
    pub(crate) lead: Lead,
    pub(crate) processes: Vec<bool>,
    pub(crate) threads: Vec<bool>,
    pub(crate) range: Option<TimeRange>,
    pub(crate) by_thread: Vec<Vec<u64>>,
    pub(crate) totals: Vec<u64>,
    function_tree: OnceCell<Tree>,
}

impl<'a> Selection<'a> {
    /// Only those of its processes that `processes` also chooses, and with their library frames.
    pub(crate) fn narrowed(&self, processes: &[bool]) -> Selection<'a> {
        let both = self.processes.iter().zip(processes).map(|(&a, &b)| a && b);
        let threads = self.profile.threads.iter().zip(&self.threads);
        let mut narrowed = Selection {
            filter: Filter { just_my_code: false, ..self.filter.clone() },
            processes: both.collect(),
            threads: threads.map(|(thread, &chosen)| chosen && processes[thread.process as usize]).collect(),
            by_thread: Vec::new(),
            totals: Vec::new(),
            function_tree: OnceCell::new(),
            ..*self
        };
        let kept = |(values, &chosen): (&Vec<u64>, &bool)| {
            if chosen { values.clone() } else { vec![0; values.len()] }
        };
        narrowed.set_sums(self.by_thread.iter().zip(&narrowed.threads).map(kept).collect());
        narrowed
    }

    fn add_up(&mut self) {
        let mut by_thread = vec![vec![0; self.metrics()]; self.threads.len()];
        for (slice, row) in self.samples() {
            let sums = by_thread[slice.threads[row] as usize].iter_mut();
            sums.zip(&slice.columns).for_each(|(sum, column)| *sum += column.values[row]);
        }
        self.set_sums(by_thread);
    }

    fn set_sums(&mut self, by_thread: Vec<Vec<u64>>) {
        self.totals = vec![0; self.metrics()];
        by_thread.iter().for_each(|values| add(&mut self.totals, values));
        self.by_thread = by_thread;
    }

    /// Each chosen row of each chosen slice.
    pub(crate) fn samples(&self) -> impl Iterator<Item = (&'a Slice, usize)> {
        let slices =
            self.profile.slices.iter().filter(|slice| self.range.is_none_or(|range| range.holds(slice)));
        slices.flat_map(move |slice| {
            let rows = (0..slice.threads.len()).filter(move |&row| self.threads[slice.threads[row] as usize]);
            rows.map(move |row| (slice, row))
        })
    }

    pub(crate) fn metrics(&self) -> usize {
        self.profile.run.metrics.len()
    }

    /// The total of the leading metric.
    pub(crate) fn total(&self) -> u64 {
        self.totals[self.lead.metric]
    }

    /// The leading metric of each process's own threads.
    pub(crate) fn weight_by_process(&self) -> Vec<u64> {
        let mut weights = vec![0; self.processes.len()];
        for (thread, values) in self.profile.threads.iter().zip(&self.by_thread) {
            weights[thread.process as usize] += values[self.lead.metric];
        }
        weights
    }

    pub(crate) fn function_tree(&self) -> &Tree {
        self.function_tree.get_or_init(|| Tree::grow(self, Grain::Functions))
    }

    pub(crate) fn function(&self, step: Step) -> &'a Function<'a> {
        &self.catalog.functions[step.function as usize]
    }

    pub(crate) fn row<K>(&self, function: u32, tally: Tally<K>) -> Row<'a> {
        let function = &self.catalog.functions[function as usize];
        Row { function, inlined: tally.inlined, figures: tally.figures }
    }

    /// For each function, whether the spec matches it. Some match must have samples in the selection.
    pub(crate) fn matching(&self, spec: &Spec) -> Result<Vec<bool>, Error> {
        let functions = &self.catalog.functions;
        let is_code = |function: &&Function| function.kind != FunctionKind::Program;
        let matches: Vec<bool> = functions.iter().map(|f| is_code(&f) && spec.matches(&f.name)).collect();
        if self.function_tree().steps().any(|step| matches[step.function as usize]) {
            return Ok(matches);
        }
        let mut matched =
            functions.iter().filter(|function| is_code(function) && matches[function.id as usize]);
        let reason = match matched.clone().next() {
            None => {
                let names = functions.iter().filter(is_code).map(|function| &*function.name);
                return Err(Error::NoFunction {
                    spec: spec.to_string(),
                    near: near_names(&spec.to_string(), names),
                });
            }
            Some(_) if self.filter.just_my_code && !matched.any(Function::is_mine) => {
                "they are not your code; leave out --just-my-code"
            }
            Some(_) => "they have no samples in the chosen processes, threads and time",
        };
        Err(Error::FunctionLeftOut { spec: spec.to_string(), reason })
    }

    /// As [`Selection::matching`], where no spec stands for every function.
    pub(crate) fn matching_or_all(&self, spec: Option<&Spec>) -> Result<Vec<bool>, Error> {
        spec.map_or_else(|| Ok(vec![true; self.catalog.functions.len()]), |spec| self.matching(spec))
    }
}
