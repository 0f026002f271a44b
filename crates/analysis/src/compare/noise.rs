//! How far two figures may differ although the program does the same.

use super::measure::Measure;

/// With fewer runs on a side, their spread says too little, and the noise is assumed.
pub const RUNS_FOR_A_SPREAD: usize = 3;

/// What a machine's speed is assumed to change by from one run to another. A share feels less of it.
const ASSUMED: f64 = 0.25;
const ASSUMED_FOR_SHARES: f64 = 0.1;

/// What it changes by from one series of runs to the next, which the spread within each does not show.
const DRIFT: f64 = 0.03;

/// Chance takes a count this many standard deviations away once in a thousand times.
const DEVIATIONS: f64 = 3.3;

/// Student's t that is passed once in 200 times, from these degrees of freedom on.
const STUDENT: [(usize, f64); 7] =
    [(60, 2.91), (30, 3.03), (18, 3.20), (12, 3.43), (8, 3.83), (6, 4.32), (4, 5.60)];

/// A row's figure in one run.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub value: f64,
    /// Of the sampling.
    pub variance: f64,
    /// What the machine may have added, whatever its speed.
    pub waver: f64,
    pub is_estimate: bool,
}

/// The readings of one side's runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread {
    runs: usize,
    mean: f64,
    /// Of the distances from the mean.
    squares: f64,
    variances: f64,
    waver: f64,
    is_estimate: bool,
    has_gaps: bool,
}

impl Spread {
    pub fn add(&mut self, reading: Option<Reading>) {
        let Some(Reading { value, variance, waver, is_estimate }) = reading else {
            self.has_gaps = true;
            return;
        };
        self.runs += 1;
        let distance = value - self.mean;
        self.mean += distance / self.runs as f64;
        self.squares += distance * (value - self.mean);
        self.variances += variance;
        self.waver = self.waver.max(waver);
        self.is_estimate |= is_estimate;
    }

    /// For a sum, which is zero in a run that lacks the row, and unknown if any run does not know it.
    pub fn with_zeros(mut self, runs: usize) -> Spread {
        if self.has_gaps {
            return Spread::default();
        }
        (self.runs..runs).for_each(|_| self.add(Some(Reading::default())));
        self
    }

    fn deviation(&self) -> f64 {
        (self.squares / self.runs.saturating_sub(1).max(1) as f64).sqrt()
    }

    /// The variance of the mean that sampling alone gives.
    fn sampling_variance(&self) -> f64 {
        self.variances / self.runs.max(1).pow(2) as f64
    }
}

/// A figure before and after. Each is the mean of its side's runs, and `None` where it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Change {
    pub base: Option<f64>,
    pub new: Option<f64>,
    /// No difference up to this one can be told from chance.
    pub noise: f64,
    /// The part of it that the runs themselves show, with nothing assumed.
    pub(super) evident_noise: f64,
    /// The same for the new figure alone.
    pub(super) noise_of_new: f64,
    pub is_estimate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    Up,
    Down,
    Same,
    Unresolved,
}

impl Change {
    pub(super) fn between(sides: [Spread; 2], measure: &Measure) -> Change {
        let [base, new] = sides.map(|side| (side.runs > 0).then_some(side.mean));
        let smaller = sides[0].mean.min(sides[1].mean);
        let evident_noise = evident(&sides);
        let noise = match sides.iter().all(|side| side.runs >= RUNS_FOR_A_SPREAD) {
            _ if measure.is_exact => evident_noise,
            true => evident_noise.max(DRIFT * smaller),
            false => {
                let speed = if measure.is_share { ASSUMED_FOR_SHARES } else { ASSUMED };
                evident_noise.hypot(speed * smaller + sides[0].waver.max(sides[1].waver))
            }
        };
        let is_estimate = sides.iter().any(|side| side.is_estimate);
        Change { base, new, noise, evident_noise, noise_of_new: evident(&sides[1..]), is_estimate }
    }

    pub fn difference(&self) -> Option<f64> {
        Some(self.new? - self.base?)
    }

    /// In percent of the baseline.
    pub fn relative(&self) -> Option<f64> {
        Some(100.0 * self.difference()? / self.base.filter(|&base| base > 0.0)?)
    }

    pub fn size(&self) -> f64 {
        self.difference().map_or(0.0, f64::abs)
    }

    pub fn trend(&self) -> Trend {
        match self.difference() {
            Some(difference) if difference > self.noise => Trend::Up,
            Some(difference) if difference < -self.noise => Trend::Down,
            Some(_) if self.noise == 0.0 => Trend::Same,
            _ => Trend::Unresolved,
        }
    }

    pub fn is_resolved(&self) -> bool {
        matches!(self.trend(), Trend::Up | Trend::Down)
    }
}

/// The larger of what sampling allows, and what the spread of the runs does.
fn evident(sides: &[Spread]) -> f64 {
    let sampling = DEVIATIONS * sides.iter().map(Spread::sampling_variance).sum::<f64>().sqrt();
    let fewest = sides.iter().map(|side| side.runs).min().unwrap_or(0);
    let spread = match STUDENT.iter().find(|&&(freedom, _)| 2 * fewest >= freedom + 2) {
        Some((_, t)) => {
            t * sides.iter().map(|it| it.deviation().powi(2) / it.runs as f64).sum::<f64>().sqrt()
        }
        None => DEVIATIONS * sides.iter().map(Spread::deviation).fold(0.0, f64::max),
    };
    sampling.max(spread)
}
