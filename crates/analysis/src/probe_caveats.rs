//! What the figures of an instrumented run leave out.

use std::cmp::Reverse;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::figures::{add, share};
use crate::{Caveat, Function, Selection, View};

const MOST_NAMES: usize = 3;

/// Of the work with the probes in. Leaving out a function whose probes cost less would gain little.
const NOTABLE_PROBE_SHARE: f64 = 0.02;

/// Probes that cost less than this in all have misled nobody.
const NOTABLE_PROBE_NS: u64 = 1_000_000;

/// Times the probes' cost. A wait for a core does not last this long, so the function itself must wait.
const LONG_WAIT: u64 = 32;

impl Selection<'_> {
    /// Those that hold whatever the view.
    pub(crate) fn probe_caveats(&self) -> Vec<Caveat> {
        if self.totals.iter().all(|&total| total == 0) {
            return vec![if self.is_run_empty() { Caveat::NothingCalled } else { Caveat::FilteredOut }];
        }
        let (own, unplaced_calls) = self.own_values();
        let overflow = (unplaced_calls > 0).then_some(Caveat::MorePaths { calls: unplaced_calls });
        let cost =
            if self.probed.is_adaptive() { self.slowing_probes(&own) } else { self.costly_probes(&own) };
        overflow.into_iter().chain(cost).collect()
    }

    /// The exclusive values of each function in turn, hidden or not, and the calls under `[more call paths]`.
    pub(crate) fn own_values(&self) -> (Vec<u64>, u64) {
        let (paths, functions, metrics) = (&self.profile.paths, &self.catalog.functions, self.metrics());
        let function = |path: u32| self.catalog.frames(paths[path as usize].location)[0].function as usize;
        let has_overflow = functions.iter().any(Function::is_overflow);
        let (mut own, mut unplaced_calls) = (vec![0; functions.len() * metrics], 0);
        let mut values = vec![0; metrics];
        for (slice, row) in self.samples() {
            values.iter_mut().zip(&slice.columns).for_each(|(value, column)| *value = column.values[row]);
            add(&mut own[function(slice.paths[row]) * metrics..], &values);
            let parent = paths[slice.paths[row] as usize].parent;
            if has_overflow && parent.is_some_and(|parent| functions[function(parent)].is_overflow()) {
                unplaced_calls += values[self.count_metric()];
            }
        }
        (own, unplaced_calls)
    }

    /// A caller bears a part of its callees' probes, so the functions to leave out are found by their calls.
    fn costly_probes(&self, own: &[u64]) -> Option<Caveat> {
        let (calls, elapsed, probe) = (self.probed.calls?, self.probed.elapsed?, self.probed.probe?);
        let application = self.probed.application.unwrap_or(elapsed);
        let probe_share = share(self.totals[probe], self.totals[probe] + self.totals[application]);
        let is_outweighed = |values: &[u64]| {
            let cost_ns = self.cost_of_timed_ns(values[calls]).max(values[probe]);
            cost_ns > values[application].max(values[elapsed] / LONG_WAIT)
        };
        let mut costly: Vec<(&Function, u64)> =
            (self.catalog.functions.iter().zip(own.chunks(self.metrics())))
                .filter(|(function, values)| is_outweighed(values) && self.can_exclude(function))
                .map(|(function, values)| (function, values[calls]))
                .filter(|&(_, count)| share(count, self.totals[calls]) * probe_share >= NOTABLE_PROBE_SHARE)
                .collect();
        costly.sort_by_key(|&(_, count)| Reverse(count));
        costly.truncate(MOST_NAMES);
        let mut specs: Vec<String> =
            costly.iter().map(|(function, _)| self.shortest_spec(function)).collect();
        let mut seen = FxHashSet::default();
        specs.retain(|spec| seen.insert(spec.clone()));
        let matters = !specs.is_empty() || self.probed.outweighs(&self.totals);
        (matters && self.totals[probe] >= NOTABLE_PROBE_NS)
            .then(|| Caveat::CostlyProbes { specs, calls: costly.iter().map(|(_, count)| count).sum() })
    }

    /// An import has its probes in its callers.
    pub(crate) fn can_exclude(&self, function: &Function) -> bool {
        let mut probed =
            self.profile.quality.probed_modules.iter().map(|module| Path::new(&module.path).file_name());
        function.module.is_some_and(|module| probed.any(|name| name == module.path().file_name()))
    }

    /// About the first of the view's functions that are the user's and are also inlined.
    pub(crate) fn also_inlined(&self, view: &View) -> Option<Caveat> {
        let is_inlined = |function: &Function| function.inlined_at > 0 && function.is_mine();
        if !self.catalog.functions.iter().any(is_inlined) {
            return None;
        }
        let mut seen = FxHashSet::default();
        let mut inlined = view.functions();
        if matches!(view, View::Summary(_)) && !inlined.is_empty() {
            // The calls that a function lacks may be why it is not listed.
            inlined.extend(self.function_tree().steps().map(|step| self.function(step)));
        }
        inlined.retain(|function| is_inlined(function) && seen.insert(&function.name));
        let is_rust = inlined.first()?.file.is_some_and(|file| file.ends_with(".rs"));
        let named = inlined.iter().take(MOST_NAMES);
        Some(Caveat::AlsoInlined {
            functions: named.map(|function| (function.name.to_string(), function.inlined_at)).collect(),
            more: inlined.len().saturating_sub(MOST_NAMES),
            is_rust,
        })
    }
}
