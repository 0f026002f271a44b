//! One budget, held against one comparison.

use vesper_profile::Run;
use vesper_spec::Spec;

use super::flaws::Flaw;
use super::measure::Measure;
use super::noise::Change;
use super::paths::GrownPath;
use super::{CompareError, Comparison};

/// Of the figure. With more noise than this, and than the budget allows, a pass would mean little.
const MOST_NOISE: f64 = 0.25;

/// A limit in percent is not always a number that floating point can hold.
const ROUNDING: f64 = 1e-12;

/// One `[[budget]]`. Amounts are in the metric's own unit: nanoseconds, bytes or a count.
#[derive(Clone, Debug)]
pub struct Budget {
    /// `None` is the whole run.
    pub function: Option<Spec>,
    /// A field of the functions view.
    pub metric: String,
    /// Over the baseline. There is this, or `max`, or both.
    pub max_increase: Option<Increase>,
    pub max: Option<u64>,
    /// Of its heading in the file.
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Increase {
    Percent(f64),
    Amount(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Increase(Increase),
    Max(u64),
}

impl Budget {
    pub(super) fn limits(&self) -> impl Iterator<Item = Limit> + use<> {
        self.max_increase.map(Limit::Increase).into_iter().chain(self.max.map(Limit::Max))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Kept,
    /// Over the limit, by less than a noise that is small enough to live with.
    Unresolved,
    Broken,
    /// The noise hides more than the budget can allow.
    TooNoisy,
}

pub struct Finding<'a> {
    pub standing: Standing,
    pub run: &'a Run,
    pub measure: Measure,
    pub change: Change,
    /// The most that the budget allows.
    pub allowed: f64,
    /// A figure must pass `allowed` by this much to break the budget.
    pub noise: f64,
    /// The numbers of the baseline's runs, and of the new ones.
    pub runs: [usize; 2],
    /// For a broken budget: the path that grew most or, where none did, the heaviest.
    pub path: Option<GrownPath<'a>>,
    pub warnings: Vec<Flaw>,
}

/// Why a budget could not be judged.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("{0}")]
    Flaw(Flaw),
    #[error("{0}")]
    Compare(CompareError),
    #[error("Its function is in none of the profiles. {0}")]
    Missing(CompareError),
    #[error(
        "`{spec}` is in the baseline, but has vanished from {file}. It may have been renamed, inlined or removed, \
         or it no longer runs. Change the budget to match."
    )]
    Vanished { spec: String, file: String },
    #[error(
        "`{0}` has no name in one of the builds, so it cannot be told from other code. Keep the symbols."
    )]
    Nameless(String),
    #[error("No profile has the field `{0}`. Record one with a method that measures it, and name it too.")]
    Unmeasured(String),
    #[error(
        "`{0}` is not known for this budget: it is a figure of single calls, so it needs a function that was timed."
    )]
    Unknown(String),
    #[error("max_increase needs a baseline. Name one with --baseline FILE.")]
    NoBaseline,
    #[error("No baseline is of the same method and command as {0}. Name one that is with --baseline FILE.")]
    NoSuchBaseline(String),
}

impl<'a> Comparison<'a> {
    pub(super) fn judge(&self, budget: &Budget, limit: Limit) -> Result<Finding<'a>, Obstacle> {
        let measure = self.measure(Some(&budget.metric)).map_err(Obstacle::Compare)?;
        let is_grave = |flaw: &Flaw| {
            flaw.is_grave() || (budget.function.is_none() && matches!(flaw, Flaw::OtherProbes { .. }))
        };
        let mut warnings = self.flaws(&measure);
        if let Some(flaw) = warnings.iter().find(|flaw| is_grave(flaw)) {
            return Err(Obstacle::Flaw(flaw.clone()));
        }
        warnings.retain(|flaw| !matches!(flaw, Flaw::Stripped { .. }));
        let wanted = budget.function.as_ref().map(|spec| self.budgeted(spec)).transpose()?;
        warnings.extend(wanted.iter().flat_map(|wanted| self.more_inlined(wanted)));
        let is_wanted = wanted.as_ref().map(|wanted| move |id: u32| wanted[id as usize]);
        let change = match is_wanted {
            None => self.total_change(&measure),
            Some(is_wanted) => {
                let measures = std::slice::from_ref(&measure);
                let rows = self.changes_by_function(measures, |id| is_wanted(id).then_some(()));
                rows.first().map(|row| row.changes[0]).unwrap_or_default()
            }
        };
        let (standing, allowed, noise) =
            hold(&change, limit, measure.is_exact).ok_or_else(|| Obstacle::Unknown(budget.metric.clone()))?;
        let weights: [fn(&Change) -> Option<f64>; 2] = [Change::difference, |change| change.new];
        let path = weights.iter().filter(|_| standing == Standing::Broken).find_map(|weight| {
            let is_wanted = is_wanted.as_ref().map(|is| is as &dyn Fn(u32) -> bool);
            self.heaviest_path(&measure, is_wanted, |change| weight(change).unwrap_or(0.0))
        });
        let (run, runs) = (self.run(), self.run_counts());
        Ok(Finding { standing, run, measure, change, allowed, noise, runs, path, warnings })
    }

    /// As [`Comparison::wanted`], where each of the spec's patterns must match something in the new runs.
    fn budgeted(&self, spec: &Spec) -> Result<Vec<bool>, Obstacle> {
        for pattern in spec.alternatives() {
            let wanted = self.wanted(&pattern).map_err(Obstacle::Missing)?;
            let is_hidden = self.identities.all.iter().zip(&wanted).any(|(it, &wanted)| wanted && it.is_lump);
            let mut new_runs = self.runs.iter().zip(&self.identities.of_runs).skip(self.base_runs);
            let is_present = new_runs.any(|(run, ids)| {
                run.function_tree().steps().any(|step| wanted[ids[step.function as usize] as usize])
            });
            if is_hidden && !pattern.has_wildcard() {
                return Err(Obstacle::Nameless(pattern.to_string()));
            } else if !is_present {
                return Err(Obstacle::Vanished { spec: pattern.to_string(), file: self.new[0].name.clone() });
            }
        }
        self.wanted(spec).map_err(Obstacle::Missing)
    }
}

/// The standing, the most that is allowed, and the noise. `None` if a figure is unknown.
fn hold(change: &Change, limit: Limit, is_exact: bool) -> Option<(Standing, f64, f64)> {
    let new = change.new?;
    let (from, room, noise, evident_noise) = match limit {
        // A mean of exact counts is over only if some run really was.
        Limit::Max(max) if is_exact => (max as f64, 0.0, 0.0, 0.0),
        // Whoever sets a ceiling has left room for the machine.
        Limit::Max(max) => (max as f64, 0.0, change.noise_of_new, change.noise_of_new),
        Limit::Increase(increase) => {
            let room = match increase {
                Increase::Percent(percent) => change.base? * percent / 100.0,
                Increase::Amount(amount) => amount as f64,
            };
            (change.base?, room, change.noise, change.evident_noise)
        }
    };
    let allowed = from + room;
    let excess = new - allowed * (1.0 + ROUNDING);
    let is_bearable = |noise: f64| noise <= room.max(MOST_NOISE * from);
    let standing = match excess {
        _ if excess > noise => Standing::Broken,
        _ if excess > 0.0 && is_bearable(noise) => Standing::Unresolved,
        _ if excess <= 0.0 && (excess + noise <= 0.0 || is_bearable(evident_noise)) => Standing::Kept,
        _ => Standing::TooNoisy,
    };
    Some((standing, allowed, noise))
}
