//! Two sets of runs side by side: what changed, and whether budgets hold.
//!
//! 1. A [`Recording`] is a file, with one run or several.
//! 2. A [`Comparison`] has those of a baseline and those of a new build. `identities` gives the functions of all
//!    their runs common ids, by the `names` that survive a rebuild and the `pairing` of renamed files.
//! 3. A [`Measure`] reads one field from each run, and `noise` turns the readings into a [`Change`].
//! 4. `diff` lists the changes, `budget` holds one against a limit, and `paths` finds where it arose.
//! 5. `gate` decides which files a budget is about. `flaws` says what makes a file a poor witness.

pub mod budget;
pub mod diff;
pub mod flaws;
pub mod gate;
pub mod identities;
mod lines;
pub mod measure;
mod names;
pub mod noise;
mod pairing;
pub mod paths;

use std::cell::OnceCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use vesper_profile::{Opened, Run};

use crate::tree::{Grain, Tally};
use crate::{Analysis, Error, Figures, Filter, Selection};
use identities::Identities;
use measure::Measure;
use noise::{Change, Spread};
use paths::Paths;

pub struct Recording<'p> {
    /// What to call it, such as its path.
    pub name: String,
    opened: &'p Opened,
    runs: Vec<Analysis<'p>>,
}

impl<'p> Recording<'p> {
    pub fn new(name: String, opened: &'p Opened) -> Recording<'p> {
        Recording { name, opened, runs: opened.profile.runs().map(Analysis::new).collect() }
    }

    pub fn run(&self) -> &'p Run {
        &self.opened.profile.run
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// Such as `instrument`, or `sample (wall)`.
    fn kind(&self) -> String {
        let (method, sampling) = (self.run().method().name(), self.run().sampling.as_ref());
        sampling.map_or_else(|| method.to_owned(), |sampling| format!("{method} ({})", sampling.event))
    }

    /// An import may not say what its samples are of, and then they may be of anything.
    fn is_comparable(&self, other: &Recording) -> bool {
        fn event(run: &Run) -> Option<&str> {
            let sampling = run.sampling.as_ref()?;
            sampling.period_ns.or(sampling.period_events).map(|_| &*sampling.event)
        }
        self.run().method == other.run().method
            && event(self.run()).zip(event(other.run())).is_none_or(|(one, other)| one == other)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompareError {
    #[error(
        "{base} was recorded with the method {base_kind}, and {new} with {new_kind}, so their figures mean \
         different things. Record both in the same way."
    )]
    Unlike { base: String, base_kind: String, new: String, new_kind: String },
    #[error("{file}: {cause}")]
    InFile { file: String, cause: Error },
    #[error("`{wanted}` is not measured in both profiles. They share {}.", known.join(", "))]
    NoField { wanted: String, known: Vec<String> },
    #[error("`{0}` is a figure of single calls, and no share of a whole.")]
    NoShare(String),
    #[error("the method of these profiles gives no {0} view. Compare their functions.")]
    NoView(&'static str),
}

pub struct Comparison<'a> {
    /// There may be none.
    pub base: Vec<&'a Recording<'a>>,
    pub new: Vec<&'a Recording<'a>>,
    /// The baseline's come first.
    runs: Vec<Selection<'a>>,
    base_runs: usize,
    identities: Identities<'a>,
    paths: OnceCell<Paths>,
}

/// What became of one key.
struct Changed<K> {
    key: K,
    /// One for each measure.
    changes: Vec<Change>,
    is_in: [bool; 2],
}

impl<'a> Comparison<'a> {
    /// `new` has at least one recording.
    pub fn new(
        base: Vec<&'a Recording<'a>>,
        new: Vec<&'a Recording<'a>>,
        filter: &Filter,
    ) -> Result<Comparison<'a>, CompareError> {
        let mut runs = Vec::new();
        for &recording in base.iter().chain(&new) {
            let file = || recording.name.clone();
            if !recording.is_comparable(new[0]) {
                let (base_kind, new_kind) = (recording.kind(), new[0].kind());
                return Err(CompareError::Unlike {
                    base: file(),
                    base_kind,
                    new: new[0].name.clone(),
                    new_kind,
                });
            }
            for run in &recording.runs {
                runs.push(
                    run.select(filter, None).map_err(|cause| CompareError::InFile { file: file(), cause })?,
                );
            }
        }
        let base_runs = base.iter().map(|recording| recording.runs()).sum();
        let identities = Identities::new(&runs, base_runs);
        Ok(Comparison { base, new, runs, base_runs, identities, paths: OnceCell::new() })
    }

    /// The new run whose units the figures have.
    pub fn run(&self) -> &'a Run {
        self.new[0].run()
    }

    /// The numbers of the baseline's runs, and of the new ones.
    pub fn run_counts(&self) -> [usize; 2] {
        [self.base_runs, self.runs.len() - self.base_runs]
    }

    /// Sets the runs' rows side by side. `rows` gives those of one run, each key at most once.
    fn changes<K: Copy + Eq + Hash>(
        &self,
        measures: &[Measure],
        mut rows: impl FnMut(usize, &Selection<'a>) -> Vec<(K, Figures)>,
    ) -> Vec<Changed<K>> {
        let mut positions = FxHashMap::default();
        let mut keys: Vec<(K, [bool; 2])> = Vec::new();
        let mut spreads: Vec<[Spread; 2]> = Vec::new();
        for (index, run) in self.runs.iter().enumerate() {
            let side = usize::from(index >= self.base_runs);
            let gauges: Vec<_> = measures.iter().map(|measure| measure.gauge(run, self.run())).collect();
            for (key, figures) in rows(index, run) {
                let position = *positions.entry(key).or_insert_with(|| {
                    keys.push((key, [false; 2]));
                    spreads.resize(keys.len() * measures.len(), Default::default());
                    keys.len() - 1
                });
                keys[position].1[side] = true;
                for (gauge, spread) in gauges.iter().zip(&mut spreads[position * measures.len()..]) {
                    spread[side].add(gauge.as_ref().and_then(|gauge| gauge.read(&figures)));
                }
            }
        }
        let change = |(measure, spreads): (&Measure, &[Spread; 2])| {
            let sides = [0, 1].map(|side| match measure.is_sum() {
                true => spreads[side].with_zeros(self.run_counts()[side]),
                false => spreads[side],
            });
            Change::between(sides, measure)
        };
        let rows = keys.into_iter().zip(spreads.chunks(measures.len()));
        rows.map(|((key, is_in), spreads)| Changed {
            key,
            changes: measures.iter().zip(spreads).map(change).collect(),
            is_in,
        })
        .collect()
    }

    /// As [`Comparison::changes`], where `key` tells from a function's common id which row it counts for.
    fn changes_by_function<K: Copy + Eq + Hash>(
        &self,
        measures: &[Measure],
        key: impl Fn(u32) -> Option<K>,
    ) -> Vec<Changed<K>> {
        self.changes(measures, |index, run| {
            let (tree, ids) = (run.function_tree(), &self.identities.of_runs[index]);
            let tallies = tree.tally(|node| key(ids[tree.step(node).function as usize]));
            tallies.into_iter().map(|tally| (tally.key, tally.figures)).collect()
        })
    }

    /// For each class, what the wanted functions and their callees allocated.
    fn changes_by_class(&self, measures: &[Measure], is_wanted: &dyn Fn(u32) -> bool) -> Vec<Changed<u32>> {
        self.changes(measures, |index, run| {
            let (tree, ids) = (run.tree(Grain::Classes), &self.identities.of_runs[index]);
            let id = |node| ids[tree.step(node).function as usize];
            let mut roots: Vec<u32> = Vec::with_capacity(tree.len());
            tree.nodes()
                .for_each(|node| roots.push(tree.parent(node).map_or(node, |parent| roots[parent as usize])));
            let tallies = tree.tally(|node| is_wanted(id(node)).then(|| id(roots[node as usize])));
            let whole =
                |it: Tally<u32>| (it.key, Figures { exclusive: it.figures.inclusive.clone(), ..it.figures });
            tallies.into_iter().map(whole).collect()
        })
    }

    /// Unknown for a figure of single calls.
    fn total_change(&self, measure: &Measure) -> Change {
        let whole = |_, run: &Selection| {
            let mut figures = Figures::zero(0);
            (figures.inclusive, figures.exclusive) = (run.totals.clone(), run.totals.clone());
            figures.calls.count = run.probed.calls.map_or(0, |calls| run.totals[calls]);
            figures.calls.untimed = run.probed.untimed.map_or(0, |untimed| run.totals[untimed]);
            figures.calls.is_of_threads = true;
            vec![((), figures)]
        };
        self.changes(std::slice::from_ref(measure), whole)[0].changes[0]
    }
}
