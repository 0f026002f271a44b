//! How much longer the probes made a run, and which functions to leave out for it.

use std::cmp::Reverse;

use vesper_profile::Marker;

use crate::figures::share;
use crate::{Caveat, Function, FunctionKind, Selection};

const NOTABLE_SLOWDOWN: f64 = 2.0;

/// Nobody would record again to save less.
const NOTABLE_NS: u64 = 10_000_000;

const MOST_NAMES: usize = 5;

/// Shares of the probes' cost: the least for one name, the least for all of them, and enough to stop at.
const LEAST_EACH: f64 = 0.05;
const LEAST_IN_ALL: f64 = 1.0 / 3.0;
const ENOUGH: f64 = 0.8;

impl Selection<'_> {
    /// The time with probes over the time without. A sum over threads would count the waiting ones, so this
    /// goes by the wall clock, or by the time spent running where several cores make that more.
    pub(crate) fn slowdown(&self) -> Option<f64> {
        self.slowdown_with([0, 0])
    }

    /// Where probes cost an assembly its precompiled code, as if all JIT compilation were due to that.
    pub(crate) fn slowdown_with_jit(&self) -> Option<f64> {
        self.profile.quality.probed_modules.iter().find(|module| module.was_precompiled)?;
        let metrics = [self.probed.elapsed?, self.probed.application?];
        let is_jit = |function: &Function| function.kind == FunctionKind::Marker(Marker::Compiler);
        let start = self.catalog.functions.iter().position(is_jit)? * self.metrics();
        let (own, _) = self.own_values();
        self.slowdown_with(metrics.map(|metric| own[start + metric]))
    }

    /// With this much of the elapsed and of the application time taken for a cost too.
    fn slowdown_with(&self, [elapsed_ns, application_ns]: [u64; 2]) -> Option<f64> {
        let (elapsed, probe) = self.probed.elapsed.zip(self.probed.probe)?;
        let running_ns =
            self.totals[self.probed.application.unwrap_or(elapsed)].saturating_sub(application_ns);
        let waited_ns =
            self.wall_ns(elapsed, probe).saturating_sub(self.totals[probe]).saturating_sub(elapsed_ns);
        let (plain_ns, cost_ns) =
            if running_ns > waited_ns { (running_ns, application_ns) } else { (waited_ns, elapsed_ns) };
        (plain_ns > 0).then(|| 1.0 + share(self.totals[probe].saturating_add(cost_ns), plain_ns))
    }

    /// For how long some thread was recorded, probes and all.
    fn wall_ns(&self, elapsed: usize, probe: usize) -> u64 {
        let run = &self.profile.run;
        let lengths = self.by_thread.iter().map(|values| values[elapsed] + values[probe]);
        let longest = lengths.clone().max().unwrap_or(0);
        if self.range.is_some() || run.was_switched {
            return longest;
        }
        // Threads and processes may follow one another.
        let recorded = self.profile.threads.iter().zip(lengths).filter(|&(_, length)| length > 0);
        let mut lives: Vec<(u64, u64)> = recorded.map(|(thread, length)| (thread.start_ns, length)).collect();
        lives.sort_unstable();
        let (mut covered, mut reached) = (0, 0);
        for (start, length) in lives {
            let end = start.saturating_add(length).max(reached);
            covered += end - start.max(reached);
            reached = end;
        }
        covered.max(longest)
    }

    /// For adaptive timing. `own` has the exclusive values of each function in turn.
    pub(crate) fn slowing_probes(&self, own: &[u64]) -> Option<Caveat> {
        let (calls, untimed, probe) = (self.probed.calls?, self.probed.untimed?, self.probed.probe?);
        let whole_ns = self.totals[probe];
        if self.slowdown()? <= NOTABLE_SLOWDOWN || whole_ns < NOTABLE_NS {
            return None;
        }
        // A caller bears a part of its callees' probes, so the cost is dealt out again, by calls.
        let timed = |values: &[u64]| values[calls].saturating_sub(values[untimed]);
        let timed_ns = match self.totals[untimed] {
            0 => whole_ns,
            _ => self.cost_of_timed_ns(timed(&self.totals)).min(whole_ns),
        };
        let cost_ns = |values: &[u64]| {
            let of_timed = share(timed(values), timed(&self.totals)) * timed_ns as f64;
            (of_timed + share(values[untimed], self.totals[untimed]) * (whole_ns - timed_ns) as f64) as u64
        };
        let costs = self.catalog.functions.iter().zip(own.chunks(self.metrics()).map(cost_ns));
        let mut costly: Vec<(&Function, u64)> = costs
            .filter(|&(function, ns)| share(ns, whole_ns) >= LEAST_EACH && self.can_exclude(function))
            .collect();
        costly.sort_by_key(|&(_, ns)| Reverse(ns));

        let (mut specs, mut files, mut probe_ns) = (Vec::new(), Vec::new(), 0);
        for (function, ns) in costly.into_iter().take(MOST_NAMES) {
            if share(probe_ns, whole_ns) < ENOUGH {
                probe_ns += ns;
                push_new(&mut specs, self.shortest_spec(function));
                if let Some(module) = function.module {
                    push_new(&mut files, module.path().to_owned());
                }
            }
        }
        Some(match share(probe_ns, whole_ns) < LEAST_IN_ALL {
            true => Caveat::Slowed { specs: Vec::new(), files: Vec::new(), probe_ns: 0 },
            false => Caveat::Slowed { specs, files, probe_ns },
        })
    }

    pub(crate) fn cost_of_timed_ns(&self, calls: u64) -> u64 {
        calls.saturating_mul(self.profile.quality.probe_cost_ps.unwrap_or(0)) / 1_000
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
