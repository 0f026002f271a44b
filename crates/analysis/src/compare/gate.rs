//! All budgets against all files: which files are runs of one workload, and which baseline each has.

use super::budget::{Budget, Finding, Limit, Obstacle, Standing};
use super::measure::has_field;
use super::names::{tail, unversioned};
use super::{Comparison, Recording};
use crate::Filter;

/// One limit of one budget, for one workload.
pub struct Verdict<'a> {
    pub budget: &'a Budget,
    pub limit: Limit,
    /// The workload's first file, where there are several workloads.
    pub workload: Option<&'a str>,
    pub outcome: Result<Finding<'a>, Obstacle>,
}

impl Verdict<'_> {
    /// `None` if the budget could not be judged.
    pub fn standing(&self) -> Option<Standing> {
        let standing = self.outcome.as_ref().ok().map(|finding| finding.standing);
        standing.filter(|&standing| standing != Standing::TooNoisy)
    }
}

/// The recordings of one command, made in one way.
type Workload<'a> = Vec<&'a Recording<'a>>;

/// Every limit gets at least one verdict. A budget holds for each workload that has its field and its function.
pub fn check<'a>(
    budgets: &'a [Budget],
    files: &'a [Recording<'a>],
    baselines: &'a [Recording<'a>],
) -> Vec<Verdict<'a>> {
    let (workloads, old) = (workloads(files), workloads(baselines));
    let compare = |new: &Workload<'a>| {
        let base = baseline_of(new, &workloads, &old).cloned().unwrap_or_default();
        (new[0], Comparison::new(base, new.clone(), &Filter::default()))
    };
    let comparisons: Vec<_> = workloads.iter().map(compare).collect();
    let mut verdicts = Vec::new();
    for (budget, limit) in budgets.iter().flat_map(|budget| budget.limits().map(move |limit| (budget, limit)))
    {
        let mut own = Vec::new();
        for (first, comparison) in
            comparisons.iter().filter(|(first, _)| has_field(first.run(), &budget.metric))
        {
            let outcome = match comparison {
                Err(error) => Err(Obstacle::Compare(error.clone())),
                Ok(it) if it.base.is_empty() && matches!(limit, Limit::Increase(_)) => Err(match baselines {
                    [] => Obstacle::NoBaseline,
                    _ => Obstacle::NoSuchBaseline(first.name.clone()),
                }),
                Ok(comparison) => comparison.judge(budget, limit),
            };
            own.push(Verdict {
                budget,
                limit,
                workload: (workloads.len() > 1).then_some(&*first.name),
                outcome,
            });
        }
        let is_elsewhere = |verdict: &Verdict| matches!(verdict.outcome, Err(Obstacle::Missing(_)));
        if own.iter().all(is_elsewhere) {
            own.truncate(1);
        } else {
            own.retain(|verdict| !is_elsewhere(verdict));
        }
        if own.is_empty() {
            let outcome = Err(Obstacle::Unmeasured(budget.metric.clone()));
            own.push(Verdict { budget, limit, workload: None, outcome });
        }
        verdicts.extend(own);
    }
    verdicts
}

fn program(recording: &Recording) -> Option<String> {
    recording.run().command.first().map(|path| unversioned(tail(path, 1)))
}

fn arguments<'a>(recording: &Recording<'a>) -> &'a [String] {
    recording.run().command.get(1..).unwrap_or_default()
}

fn is_recorded_alike(one: &Recording, other: &Recording) -> bool {
    let (a, b) = (one.run(), other.run());
    one.is_comparable(other) && a.metrics == b.metrics && a.instrumentation == b.instrumentation
}

fn workloads<'a>(recordings: &'a [Recording<'a>]) -> Vec<Workload<'a>> {
    let mut workloads: Vec<Workload> = Vec::new();
    for recording in recordings {
        let is_rerun = |other: &Recording| {
            is_recorded_alike(recording, other)
                && (&recording.run().command, &recording.run().session)
                    == (&other.run().command, &other.run().session)
        };
        match workloads.iter_mut().find(|workload| is_rerun(workload[0])) {
            Some(workload) => workload.push(recording),
            None => workloads.push(vec![recording]),
        }
    }
    workloads
}

/// The old workload that is likest this one, unless another is as like it, or it is liker another new one.
fn baseline_of<'w, 'a>(
    new: &Workload,
    all: &[Workload],
    old: &'w [Workload<'a>],
) -> Option<&'w Workload<'a>> {
    let likeness = |a: &Recording, b: &Recording| {
        let is_same = a.run().command == b.run().command;
        a.is_comparable(b).then(|| (arguments(a) == arguments(b), program(a) == program(b), is_same))
    };
    let rank = |base: &Workload| Some((likeness(new[0], base[0])?, is_recorded_alike(new[0], base[0])));
    let best = old.iter().filter_map(rank).max()?;
    let mut likest = old.iter().filter(|base| rank(base) == Some(best));
    let base = likest.next().filter(|_| likest.next().is_none())?;
    all.iter().all(|other| likeness(other[0], base[0]) <= Some(best.0)).then_some(base)
}
