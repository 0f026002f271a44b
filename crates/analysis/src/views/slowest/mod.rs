//! The calls that `--slowest` kept, each set against a typical call of its function.

mod call_tree;
mod differences;

use std::cmp::Reverse;
use std::iter::successors;

use vesper_profile::{KeptCall, Process, Thread};
use vesper_spec::Spec;

use self::call_tree::OneCall;
pub use self::differences::Difference;
use super::reshape::survives_trimming;
use crate::{Error, Field, Function, Row, Selection, Source};

#[derive(Clone, Debug, PartialEq)]
pub struct Slowest<'a> {
    /// For each function its typical call, if there is one, and then the slowest. The function with the slowest is first.
    pub calls: Vec<SlowCall<'a>>,
    /// The trees of those, in their order.
    pub rows: Vec<SlowRow<'a>>,
    /// The functions' rows, with the figures of all their calls.
    pub functions: Vec<Row<'a>>,
    pub trim: Option<f64>,
    pub trimmed: usize,
    /// A filter chose among the calls that were kept.
    pub is_filtered: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlowCall<'a> {
    /// From 1. The typical call has 0.
    pub rank: usize,
    pub function: &'a Function<'a>,
    pub kept: &'a KeptCall,
    pub process: &'a Process,
    pub thread: &'a Thread,
    /// Outermost first.
    pub callers: Vec<&'a Function<'a>>,
    pub typical_ns: Option<u64>,
    /// The largest first.
    pub differences: Vec<Difference<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlowRow<'a> {
    /// An index into the view's calls.
    pub call: usize,
    pub depth: usize,
    pub row: Row<'a>,
    /// With its callees.
    pub off_core_ns: u64,
    /// The calls and the inclusive time of the same path in the typical call, if there is one.
    pub typical: Option<(u64, u64)>,
    pub is_typical_estimated: bool,
}

impl SlowRow<'_> {
    /// It holds for the time off the core too.
    pub fn is_total_estimated(&self) -> bool {
        self.row.figures.calls.is_total_estimated
    }
}

impl<'a> Selection<'a> {
    /// `limit` is of each function's slowest calls.
    pub fn slowest(
        &self,
        only: Option<&Spec>,
        limit: Option<usize>,
        trim: Option<f64>,
    ) -> Result<Slowest<'a>, Error> {
        let profile = self.profile;
        let Some(elapsed) = self.probed.elapsed.filter(|_| !profile.run.slowest().is_empty()) else {
            return Err(Error::NoSlowest);
        };
        let wanted = self.matching_or_all(only)?;
        let function = |call: &KeptCall| self.function_of_path(call.rows[0].path);
        let is_chosen = |call: &&KeptCall| {
            let is_in_range =
                self.window.is_none_or(|it| (it.asked.from_ns..it.asked.to_ns).contains(&call.start_ns));
            is_in_range && self.threads[call.thread as usize] && wanted[function(call).id as usize]
        };
        let mut kept: Vec<&KeptCall> = profile.single_calls.kept.iter().filter(is_chosen).collect();
        kept.sort_by_key(|call| (function(call).id, call.lot.is_some(), Reverse(call.rank())));
        let mut groups: Vec<&[&KeptCall]> =
            kept.chunk_by(|one, next| function(one).id == function(next).id).collect();
        groups.sort_by_key(|group| Reverse(group[0].elapsed_ns));

        let is_filtered = self.window.is_some() || self.threads.contains(&false);
        let mut view =
            Slowest { calls: vec![], rows: vec![], functions: vec![], trim, trimmed: 0, is_filtered };
        let (all, usual_ns) = (self.all_functions(), self.usual_own_ns());
        for group in groups {
            let (slowest, sample) = group.split_at(group.partition_point(|call| call.lot.is_none()));
            let mut sample = Vec::from(&sample[..sample.len().min(KeptCall::SAMPLED)]);
            sample.sort_by_key(|call| call.elapsed_ns);
            let grow = |call: &&'a KeptCall| OneCall::grow(self, call, elapsed, &usual_ns);
            let typical = sample.get(sample.len().saturating_sub(1) / 2).map(grow);
            typical.iter().for_each(|call| self.add_call(&mut view, 0, call, Some(call)));
            let shown = limit.unwrap_or(usize::MAX).min(KeptCall::SLOWEST);
            for (call, rank) in slowest.iter().take(shown).map(grow).zip(1..) {
                self.add_call(&mut view, rank, &call, typical.as_ref());
            }
            view.functions.extend(all.iter().find(|row| row.function.id == function(group[0]).id).cloned());
        }
        Ok(view)
    }

    /// The innermost one.
    pub(crate) fn function_of_path(&self, path: u32) -> &'a Function<'a> {
        let frames = self.catalog.frames(self.profile.paths[path as usize].location);
        &self.catalog.functions[frames[frames.len() - 1].function as usize]
    }

    pub(crate) fn hides(&self, function: &Function) -> bool {
        self.filter.just_my_code && !function.is_mine()
    }

    /// A kept call has no figures for probes and counters.
    pub(crate) fn fields_of_kept_calls(&self) -> Vec<Field> {
        let mut fields = Field::all(&self.profile.run);
        for field in &mut fields {
            if let Source::Sum { metric, .. } = field.source
                && (Some(metric) == self.probed.probe || self.probed.is_counter(metric))
            {
                field.source = Source::Unmeasured;
            }
        }
        fields
    }

    fn add_call(
        &self,
        view: &mut Slowest<'a>,
        rank: usize,
        call: &OneCall<'a>,
        typical: Option<&OneCall<'a>>,
    ) {
        let (profile, kept, tree) = (self.profile, call.kept, &call.tree);
        let twins = typical.map(|typical| call.twins_in(typical));
        let children = tree.children(call.elapsed);
        let mut pending = vec![(0, 0)];
        while let Some((node, depth)) = pending.pop() {
            let twin = typical.zip(twins.as_ref().and_then(|twins| twins[node as usize]));
            let of_twin =
                twin.map(|(typical, twin)| (typical.tree.calls(twin).count, typical.total_ns(twin)));
            if !survives_trimming(call.total_ns(node), kept.elapsed_ns, view.trim) {
                view.trimmed += 1;
                continue;
            }
            view.rows.push(SlowRow {
                call: view.calls.len(),
                depth,
                row: Row {
                    function: self.function(tree.step(node)),
                    inlined: false,
                    figures: call.figures(node),
                },
                off_core_ns: call.off_core(tree.inclusive(node)),
                typical: typical.map(|_| of_twin.unwrap_or_default()),
                is_typical_estimated: twin
                    .is_some_and(|(typical, twin)| typical.tree.calls(twin).is_total_estimated),
            });
            pending.extend(children.of(Some(node)).iter().rev().map(|&child| (child, depth + 1)));
        }
        let parent = |path: &u32| profile.paths[*path as usize].parent;
        let callers = successors(parent(&kept.rows[0].path), parent).map(|path| self.function_of_path(path));
        let mut callers: Vec<&Function> = callers.filter(|function| !self.hides(function)).collect();
        callers.reverse();
        let thread = &profile.threads[kept.thread as usize];
        view.calls.push(SlowCall {
            rank,
            function: self.function(tree.step(0)),
            kept,
            process: &profile.processes[thread.process as usize],
            thread,
            callers,
            typical_ns: typical.map(|typical| typical.kept.elapsed_ns),
            differences: typical.map(|typical| self.differences(call, typical)).unwrap_or_default(),
        });
    }
}
