//! A row for each function, module, line or call path, with the largest sure change first.

use vesper_spec::Spec;

use super::flaws::Flaw;
use super::identities::Identity;
use super::lines::LineKey;
use super::measure::Measure;
use super::noise::Change;
use super::paths::GrownPath;
use super::{Changed, CompareError, Comparison};
use crate::{Extent, Function};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DiffView {
    #[default]
    Functions,
    Modules,
    Lines,
    CallTree,
    /// Types, or sizes for native code.
    Allocations,
    /// Locks.
    Resources,
}

impl DiffView {
    pub const ALL: [DiffView; 6] = [
        DiffView::Functions,
        DiffView::Modules,
        DiffView::Lines,
        DiffView::CallTree,
        DiffView::Allocations,
        DiffView::Resources,
    ];

    pub fn name(self) -> &'static str {
        match self {
            DiffView::Functions => "functions",
            DiffView::Modules => "modules",
            DiffView::Lines => "lines",
            DiffView::CallTree => "call-tree",
            DiffView::Allocations => "allocations",
            DiffView::Resources => "resources",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    pub view: DiffView,
    pub metric: Option<String>,
    /// Rank and judge rows by their share of the run, and not by their amount.
    pub by_share: bool,
    /// Only the rows of these functions.
    pub function: Option<Spec>,
}

pub struct Diff<'c> {
    pub comparison: &'c Comparison<'c>,
    pub view: DiffView,
    pub measure: Measure,
    pub by_share: bool,
    /// The inclusive field, where the measure is the exclusive one, and the other way round.
    pub counterpart: Option<Measure>,
    pub total: Change,
    pub cause: Option<Cause<'c>>,
    pub rows: Vec<DiffRow<'c>>,
    pub flaws: Vec<Flaw>,
}

/// The function whose own change explains most. If no time has surely changed, it may be one of calls.
pub struct Cause<'c> {
    pub identity: &'c Identity<'c>,
    pub measure: Measure,
    pub change: Change,
    /// Of the whole run, in that measure.
    pub total: Change,
    pub path: Option<GrownPath<'c>>,
}

#[derive(Clone, Debug, Default)]
pub struct DiffRow<'c> {
    /// `None` for a module, or a class of allocations.
    pub identity: Option<&'c Identity<'c>>,
    pub name: &'c str,
    pub file: Option<&'c str>,
    /// In the baseline, and in the new build.
    pub lines: [Option<u32>; 2],
    /// Whether each side has the row at all.
    pub is_in: [bool; 2],
    pub amount: Change,
    pub share: Option<Change>,
    pub counterpart: Option<Change>,
    pub calls: Option<Change>,
    node: u32,
}

impl<'c> Diff<'c> {
    /// The change by which the row is ranked and judged.
    pub fn judged(&self, row: &DiffRow) -> Change {
        row.share.filter(|_| self.by_share).unwrap_or(row.amount)
    }

    /// Whether anything about the row has surely changed.
    pub fn is_notable(&self, row: &DiffRow) -> bool {
        self.judged(row).is_resolved() || row.calls.is_some_and(|calls| calls.is_resolved())
    }

    /// For a row of the call tree.
    pub fn path(&self, row: &DiffRow) -> Vec<&'c Function<'c>> {
        self.comparison.path_to(row.node)
    }

    /// The chosen rows of the call tree and their callers, depth first and with their depths. `chosen` is also told
    /// each row's rank.
    pub fn tree(&self, chosen: impl Fn(usize, &DiffRow) -> bool) -> Vec<(u32, &DiffRow<'c>)> {
        let tree = &self.comparison.paths().tree;
        let (mut rows, mut ranks) = (vec![None; tree.len()], vec![usize::MAX; tree.len()]);
        for (rank, row) in self.rows.iter().enumerate() {
            rows[row.node as usize] = Some(row);
            ranks[row.node as usize] = if chosen(rank, row) { rank } else { usize::MAX };
        }
        for (node, parent) in tree.nodes().rev().filter_map(|node| Some((node, tree.parent(node)?))) {
            ranks[parent as usize] = ranks[parent as usize].min(ranks[node as usize]);
        }
        let children = tree.unsorted_children(|_| true);
        let below = |parent, depth: u32| {
            let kept = children.of(parent).iter().filter(|&&node| ranks[node as usize] != usize::MAX);
            let mut kept: Vec<(u32, u32)> = kept.map(|&node| (depth, node)).collect();
            kept.sort_by_key(|&(_, node)| std::cmp::Reverse(ranks[node as usize]));
            kept
        };
        let (mut waiting, mut ordered) = (below(None, 0), Vec::new());
        while let Some((depth, node)) = waiting.pop() {
            ordered.extend(rows[node as usize].map(|row| (depth, row)));
            waiting.extend(below(Some(node), depth + 1));
        }
        ordered
    }
}

impl<'c> Comparison<'c> {
    pub fn diff(&'c self, options: &DiffOptions) -> Result<Diff<'c>, CompareError> {
        let measure = self.measure(options.metric.as_deref())?;
        if options.by_share && !measure.is_sum() {
            return Err(CompareError::NoShare(measure.field.name));
        }
        if !self.has_view(options.view) {
            return Err(CompareError::NoView(options.view.name()));
        }
        let extent = if measure.is_inclusive() { Extent::Exclusive } else { Extent::Inclusive };
        let counterpart = self.measure_of(measure.metric, extent).filter(|_| measure.is_sum());
        let calls = self.measures().into_iter().find(|it| it.is_calls() && !measure.is_calls());
        let measures = [Some(measure.clone()), measure.as_share(), counterpart.clone(), calls.clone()];
        let wanted = options.function.as_ref().map(|spec| self.wanted(spec)).transpose()?;
        let is_wanted = |id: u32| wanted.as_ref().is_none_or(|wanted| wanted[id as usize]);

        let own = if measure.is_inclusive() { counterpart.clone() } else { Some(measure.clone()) };
        let own = if options.by_share { own.and_then(|own| own.as_share()) } else { own };
        let mut diff = Diff {
            comparison: self,
            view: options.view,
            by_share: options.by_share,
            total: self.total_change(&measure),
            cause: own.into_iter().chain(calls).find_map(|measure| self.cause(measure, &is_wanted)),
            rows: Vec::new(),
            flaws: self.flaws(&measure),
            measure,
            counterpart,
        };
        let mut rows = self.rows(options.view, &measures, &is_wanted);
        let rank = |row: &DiffRow| {
            let calls = row.calls.map_or(0.0, |calls| calls.size());
            (
                diff.judged(row).is_resolved(),
                diff.is_notable(row),
                diff.judged(row).size(),
                calls,
                row.amount.new,
            )
        };
        rows.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
        diff.rows = rows;
        Ok(diff)
    }

    pub fn has_view(&self, view: DiffView) -> bool {
        self.runs.iter().all(|run| match view {
            // Probes know whole functions only.
            DiffView::Lines => !run.is_instrumented(),
            DiffView::Allocations => run.profile.run.is_memory() && !run.catalog.classes.is_empty(),
            DiffView::Resources => run.profile.run.is_contention(),
            _ => true,
        })
    }

    /// For each common id, whether the spec matches it in some run. One run must have figures for it.
    pub(super) fn wanted(&self, spec: &Spec) -> Result<Vec<bool>, CompareError> {
        let (mut wanted, mut failure) = (vec![false; self.identities.all.len()], None);
        for (index, (run, ids)) in self.runs.iter().zip(&self.identities.of_runs).enumerate() {
            match run.matching(spec) {
                Ok(matches) => (ids.iter().zip(matches).filter(|&(_, matches)| matches))
                    .for_each(|(&id, _)| wanted[id as usize] = true),
                Err(cause) if index == self.base_runs => failure = Some(cause),
                Err(_) => {}
            }
        }
        match failure.filter(|_| !wanted.contains(&true)) {
            Some(cause) => Err(CompareError::InFile { file: self.new[0].name.clone(), cause }),
            None => Ok(wanted),
        }
    }

    fn cause(&'c self, measure: Measure, is_wanted: &dyn Fn(u32) -> bool) -> Option<Cause<'c>> {
        let total = self.total_change(&measure);
        let changes =
            self.changes_by_function(std::slice::from_ref(&measure), |id| is_wanted(id).then_some(id));
        let rank = |change: &Change| (change.trend() == total.trend(), change.size());
        let sure =
            changes.iter().map(|it| (it.key, it.changes[0])).filter(|(_, change)| change.is_resolved());
        // Of equal changes the first is taken, since a caller comes before its callees and explains theirs.
        let (id, change) = sure
            .rev()
            .max_by(|a, b| rank(&a.1).partial_cmp(&rank(&b.1)).unwrap_or(std::cmp::Ordering::Equal))?;
        let sign = change.difference()?.signum();
        let weight = |change: &Change| sign * change.difference().unwrap_or(0.0);
        let path = self.heaviest_path(&measure, Some(&|other| other == id), weight);
        Some(Cause { identity: &self.identities.all[id as usize], measure, change, total, path })
    }

    /// `measures` are those of a row's amount, share, counterpart and calls.
    fn rows(
        &'c self,
        view: DiffView,
        measures: &[Option<Measure>; 4],
        is_wanted: &dyn Fn(u32) -> bool,
    ) -> Vec<DiffRow<'c>> {
        let present: Vec<Measure> = measures.iter().flatten().cloned().collect();
        let figures = |changes: &[Change], is_in| {
            let mut changes = changes.iter().copied();
            let [amount, share, counterpart, calls] =
                measures.each_ref().map(|it| it.as_ref().and_then(|_| changes.next()));
            DiffRow {
                amount: amount.unwrap_or_default(),
                share,
                counterpart,
                calls,
                is_in,
                ..DiffRow::default()
            }
        };
        let of_function = |id: u32, changes: &[Change], is_in| {
            let identity = &self.identities.all[id as usize];
            let Function { name, file, line, .. } = &identity.function;
            DiffRow {
                identity: Some(identity),
                name,
                file: *file,
                lines: [None, *line],
                ..figures(changes, is_in)
            }
        };
        match view {
            DiffView::Functions => {
                let changes = self.changes_by_function(&present, |id| is_wanted(id).then_some(id));
                changes.iter().map(|it| of_function(it.key, &it.changes, it.is_in)).collect()
            }
            DiffView::Modules => {
                let module = |id: u32| {
                    let identity = &self.identities.all[id as usize];
                    is_wanted(id).then(|| identity.module.as_deref().unwrap_or(&identity.function.name))
                };
                let changes = self.changes_by_function(&present, module);
                changes.iter().map(|it| DiffRow { name: it.key, ..figures(&it.changes, it.is_in) }).collect()
            }
            DiffView::Lines => {
                let (changes, mut places) = self.changes_by_line(&present, is_wanted);
                let row = |it: &Changed<LineKey<'c>>| {
                    let (file, lines) = places.remove(&it.key).unwrap_or_default();
                    DiffRow { file, lines, ..of_function(it.key.0, &it.changes, it.is_in) }
                };
                changes.iter().map(row).collect()
            }
            DiffView::Allocations | DiffView::Resources => {
                let changes = self.changes_by_class(&present, is_wanted);
                changes
                    .iter()
                    .map(|it| DiffRow {
                        name: &self.identities.all[it.key as usize].function.name,
                        ..figures(&it.changes, it.is_in)
                    })
                    .collect()
            }
            DiffView::CallTree => {
                let id = |node| self.paths().tree.step(node).function;
                let changes = self.changes_by_path(&present);
                let kept = self.on_wanted_paths(is_wanted);
                let changes = changes.iter().filter(|it| kept[it.key as usize]);
                changes
                    .map(|it| DiffRow { node: it.key, ..of_function(id(it.key), &it.changes, it.is_in) })
                    .collect()
            }
        }
    }

    /// For each node, whether it is a wanted function's, or above or beneath one.
    fn on_wanted_paths(&self, is_wanted: &dyn Fn(u32) -> bool) -> Vec<bool> {
        let tree = &self.paths().tree;
        let mut kept: Vec<bool> = Vec::with_capacity(tree.len());
        for node in tree.nodes() {
            kept.push(
                is_wanted(tree.step(node).function) || tree.parent(node).is_some_and(|it| kept[it as usize]),
            );
        }
        for (node, parent) in tree.nodes().rev().filter_map(|node| Some((node, tree.parent(node)?))) {
            kept[parent as usize] |= kept[node as usize];
        }
        kept
    }
}
