use std::sync::{Arc, OnceLock};

use vesper_profile::{NoticeKind, Profile, Slice};
use vesper_spec::{Spec, near_names};

use crate::bound::Window;
use crate::by_process::Holdings;
use crate::catalog::Catalog;
use crate::figures::add;
use crate::tree::{Grain, Step, Tally, Tree};
use crate::waits::SetAside;
use crate::{CallFigure, Error, Filter, Function, FunctionKind, Lead, Probed, Row, TimeRange};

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
        let or_why_empty = |error| match error {
            Error::NoProcess { known, .. } | Error::NoThread { known, .. }
                if known.is_empty() && profile.slices.is_empty() =>
            {
                empty(profile)
            }
            other => other,
        };
        let processes = filter.choose_processes(profile).map_err(or_why_empty)?;
        let window = Window::new(filter.from, filter.to, profile)?;
        let lead = Lead::parse(metric, &profile.run)?;
        if window.is_some()
            && matches!(
                lead.of_calls,
                Some(CallFigure::Min | CallFigure::Max | CallFigure::P50 | CallFigure::P99)
            )
        {
            return Err(Error::ExtremesOfPart);
        }
        let mut selection = Selection {
            profile,
            catalog: &self.catalog,
            filter: filter.clone(),
            lead,
            probed: Probed::of(&profile.run),
            threads: filter.choose_threads(profile, &processes).map_err(or_why_empty)?,
            processes,
            range: window.map(|window| window.used),
            window,
            by_thread: Vec::new(),
            totals: Vec::new(),
            set_aside: None,
            holdings: None,
            trees: Arc::default(),
        };
        selection.add_up();
        Ok(if filter.hide_idle { selection.without_idle() } else { selection })
    }
}

/// In a profile with nothing in it, the reason for that says more than a name that matches nothing.
fn empty(profile: &Profile) -> Error {
    let warnings = profile.quality.notices.iter().filter(|notice| notice.kind() == NoticeKind::Warning);
    Error::EmptyProfile { reasons: warnings.map(|notice| notice.text.clone()).collect() }
}

/// The samples that pass a filter. Its methods are the views. Its clones share its trees.
#[derive(Clone)]
pub struct Selection<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) catalog: &'a Catalog<'a>,
    pub(crate) filter: Filter,
    pub(crate) lead: Lead,
    pub(crate) probed: Probed,
    pub(crate) processes: Vec<bool>,
    pub(crate) threads: Vec<bool>,
    pub(crate) range: Option<TimeRange>,
    pub(crate) window: Option<Window>,
    pub(crate) by_thread: Vec<Vec<u64>>,
    pub(crate) totals: Vec<u64>,
    pub(crate) set_aside: Option<Arc<SetAside>>,
    /// Set where it is of one process, so that the others' figures need not be gone through.
    pub(crate) holdings: Option<Arc<Holdings<'a>>>,
    /// One for each [`Grain`], grown when it is first needed.
    pub(crate) trees: Arc<[OnceLock<Tree>; 4]>,
}

impl<'a> Selection<'a> {
    /// Only those of its processes that `processes` also chooses. If they were sampled, their library frames
    /// come back.
    pub(crate) fn narrowed(&self, processes: &[bool]) -> Selection<'a> {
        self.part(processes, self.filter.just_my_code && self.is_instrumented())
    }

    /// The same, less the time in which its threads were idle.
    pub(crate) fn without_idle(&self) -> Selection<'a> {
        let mut active = self.part(&self.processes, self.filter.just_my_code);
        if self.set_aside.is_none()
            && let Some(set_aside) = self.idle_waits()
        {
            (active.set_aside, active.trees) = (Some(Arc::new(set_aside)), Arc::default());
            active.add_up();
        }
        active
    }

    pub(crate) fn part(&self, processes: &[bool], just_my_code: bool) -> Selection<'a> {
        let both = self.processes.iter().zip(processes).map(|(&a, &b)| a && b);
        let threads = self.profile.threads.iter().zip(&self.threads);
        let mut narrowed = Selection {
            filter: Filter { just_my_code, ..self.filter.clone() },
            processes: both.collect(),
            threads: threads.map(|(thread, &chosen)| chosen && processes[thread.process as usize]).collect(),
            by_thread: Vec::new(),
            totals: Vec::new(),
            set_aside: self.set_aside.clone(),
            holdings: self.holdings.clone(),
            trees: Arc::default(),
            ..*self
        };
        let kept = |(values, &chosen): (&Vec<u64>, &bool)| {
            if chosen { values.clone() } else { vec![0; values.len()] }
        };
        narrowed.set_sums(self.by_thread.iter().zip(&narrowed.threads).map(kept).collect());
        if narrowed.threads == self.threads && narrowed.filter == self.filter {
            narrowed.trees = Arc::clone(&self.trees);
        }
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
        self.rows_in(|slice| self.holds(slice)).filter(|&(slice, row)| {
            let is_aside = |aside: &SetAside| aside.stacks.contains(&(slice.threads[row], slice.paths[row]));
            self.threads[slice.threads[row] as usize] && !self.set_aside.as_deref().is_some_and(is_aside)
        })
    }

    pub(crate) fn metrics(&self) -> usize {
        self.profile.run.metrics.len()
    }

    pub(crate) fn is_instrumented(&self) -> bool {
        self.probed.calls.is_some()
    }

    /// A thread's recording may have begun with calls open, which have time but were never counted.
    pub(crate) fn may_begin_in_calls(&self) -> bool {
        self.profile.run.was_switched || self.profile.run.session.is_some()
    }

    /// For each process, whether the selection has anything of it.
    pub(crate) fn recorded_processes(&self) -> Vec<bool> {
        let mut recorded = vec![false; self.processes.len()];
        for (thread, values) in self.profile.threads.iter().zip(&self.by_thread) {
            recorded[thread.process as usize] |= values.iter().any(|&value| value > 0);
        }
        recorded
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

    /// Does the slow part of the views by line and by instruction, for a thread that has time to spare.
    pub fn grow_fine_trees(&self) {
        self.tree(Grain::Lines);
        if !self.is_instrumented() {
            self.tree(Grain::Instructions);
        }
    }

    pub(crate) fn function_tree(&self) -> &Tree {
        self.tree(Grain::Functions)
    }

    pub(crate) fn tree(&self, grain: Grain) -> &Tree {
        self.trees[grain as usize].get_or_init(|| Tree::grow(self, grain))
    }

    /// For each function, whether it is the one with this id.
    pub(crate) fn only(&self, id: Option<u32>) -> Vec<bool> {
        self.catalog.functions.iter().map(|function| Some(function.id) == id).collect()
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
            Some(_) if self.profile.slices.is_empty() => return Err(empty(self.profile)),
            None => {
                let names = functions.iter().filter(is_code).map(|function| &*function.name);
                return Err(self.unmatched(spec, near_names(&spec.to_string(), names)));
            }
            Some(_) if self.filter.just_my_code && !matched.any(Function::is_mine) => {
                "they are not your code; leave out --just-my-code"
            }
            Some(_) if self.is_instrumented() => "they did not run in the chosen processes, threads and time",
            Some(_) => "they have no samples in the chosen processes, threads and time",
        };
        Err(Error::FunctionLeftOut { spec: spec.to_string(), reason })
    }

    fn unmatched(&self, spec: &Spec, near: Vec<String>) -> Error {
        let mut unprobed = self.profile.quality.probed_modules.iter().flat_map(|module| &module.unprobed);
        match unprobed.find(|unprobed| spec.matches(&unprobed.function)) {
            None if self.profile.slices.is_empty() => empty(self.profile),
            Some(found) => Error::Unprobed { function: found.function.clone(), reason: found.reason.clone() },
            None if self.is_instrumented() => Error::NoCalledFunction { spec: spec.to_string(), near },
            None => Error::NoFunction { spec: spec.to_string(), near },
        }
    }

    /// As [`Selection::matching`], where no spec stands for every function.
    pub(crate) fn matching_or_all(&self, spec: Option<&Spec>) -> Result<Vec<bool>, Error> {
        spec.map_or_else(|| Ok(vec![true; self.catalog.functions.len()]), |spec| self.matching(spec))
    }
}
