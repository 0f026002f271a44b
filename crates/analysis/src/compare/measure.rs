//! The field that is compared, and what can be wrong with one run's reading of it.

use vesper_profile::{CallLengths, Metric, Run, Unit};

use super::noise::Reading;
use super::{CompareError, Comparison};
use crate::{CallFigure, Extent, Field, Figures, Probed, Selection, Source};

/// What page faults, cold caches and the kernel's tick may add to any function in one run.
const JITTER_NS: f64 = 2e6;

/// On a busy machine a thread may wait for a core this many times as long as it works, and for one turn besides.
const LONGEST_WAIT: f64 = 8.0;
const TURN_NS: f64 = 10e6;

/// About what one of the looks stands for by which adaptive timing shares out time.
const LOOK_NS: f64 = 1e6;

#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    pub field: Field,
    /// The metric of the new run whose unit it has.
    pub metric: usize,
    /// It is in percent of the run's total.
    pub is_share: bool,
    /// The same work gives the same figure on any machine.
    pub is_exact: bool,
}

impl Measure {
    fn new(field: Field, run: &Run) -> Option<Measure> {
        let probed = Probed::of(run);
        let metric = match field.source {
            Source::Sum { metric, .. } => metric,
            Source::Calls(CallFigure::Count | CallFigure::Untimed) => probed.calls?,
            Source::Calls(_) => probed.elapsed?,
            Source::Unmeasured | Source::Zero => return None,
        };
        let is_exact = match probed.calls {
            Some(calls) => metric == calls && field.source != Source::Calls(CallFigure::Untimed),
            None => run.metrics[metric].unit() != Unit::Nanoseconds && !is_by_chance(run, metric),
        };
        Some(Measure { field, metric, is_share: false, is_exact })
    }

    /// A row that a run lacks has zero of it.
    pub fn is_sum(&self) -> bool {
        matches!(
            self.field.source,
            Source::Sum { .. } | Source::Calls(CallFigure::Count | CallFigure::Untimed)
        )
    }

    pub fn is_inclusive(&self) -> bool {
        matches!(self.field.source, Source::Sum { extent: Extent::Inclusive, .. })
    }

    pub fn is_calls(&self) -> bool {
        self.field.source == Source::Calls(CallFigure::Count)
    }

    pub(super) fn as_share(&self) -> Option<Measure> {
        self.is_sum().then(|| Measure { is_share: true, ..self.clone() })
    }

    /// `units` is the run whose sampling period the readings are brought to.
    pub(super) fn gauge(&self, selection: &Selection, units: &Run) -> Option<Gauge> {
        let (run, taken) = (&selection.profile.run, selection.profile.quality.samples_taken);
        let Measure { field, metric, .. } = measures_of(run).find(|it| it.field.name == self.field.name)?;
        let period = |run: &Run| run.sampling.as_ref().and_then(|it| it.period_ns.or(it.period_events));
        let scale = match period(run).zip(period(units)) {
            _ if self.is_share => 100.0 / selection.totals[metric].max(1) as f64,
            Some((own, common)) if run.metrics[metric].name == Metric::SAMPLES => {
                own as f64 / common.max(1) as f64
            }
            _ => 1.0,
        };
        let quantum = match selection.is_instrumented() {
            false if taken > 0 && !self.is_exact => {
                let whole: u64 =
                    selection.profile.slices.iter().flat_map(|it| &it.columns[metric].values).sum();
                (whole as f64 / taken as f64).max(1.0)
            }
            false if is_by_chance(run, metric) => 1.0,
            _ => 0.0,
        };
        let is_time = run.metrics[metric].unit() == Unit::Nanoseconds;
        Some(Gauge { field, metric, probed: selection.probed, scale, quantum, is_time })
    }
}

/// Samples, estimates and other tools' figures are. So is a count that comes with a time but no probes, since it counts waits.
fn is_by_chance(run: &Run, metric: usize) -> bool {
    let is_chance = |it: &Metric| it.name == Metric::SAMPLES || it.unit() == Unit::Nanoseconds;
    run.metrics[metric].estimated || run.imported_from.is_some() || run.metrics.iter().any(is_chance)
}

fn measures_of(run: &Run) -> impl Iterator<Item = Measure> {
    Field::all(run).into_iter().filter_map(|field| Measure::new(field, run))
}

/// Reads a measure from one run.
pub(super) struct Gauge {
    field: Field,
    metric: usize,
    probed: Probed,
    scale: f64,
    /// What one sample stands for. Zero where nothing is sampled.
    quantum: f64,
    is_time: bool,
}

impl Gauge {
    pub fn read(&self, figures: &Figures) -> Option<Reading> {
        let source = self.field.source;
        let value = source.value(figures)? as f64;
        let (extent, calls) = match source {
            Source::Sum { extent, .. } => (extent, 1.0),
            Source::Calls(CallFigure::Max) => (Extent::Inclusive, 1.0),
            // It is decided by the slowest hundredth.
            Source::Calls(CallFigure::P99) => {
                (Extent::Inclusive, figures.calls.count.div_ceil(100).max(1) as f64)
            }
            _ => (Extent::Inclusive, figures.calls.count.max(1) as f64),
        };
        let is_shared_out = self.is_time && source.rests_on_untimed_calls(figures, self.probed);
        let quantum = if is_shared_out { LOOK_NS / calls } else { self.quantum };
        let waver = if self.is_time { (JITTER_NS + self.wait_ns(figures.of(extent))) / calls } else { 0.0 };
        let is_bucketed = matches!(source, Source::Calls(CallFigure::P50 | CallFigure::P99));
        let waver = waver + if is_bucketed { value * CallLengths::ERROR } else { 0.0 };
        Some(Reading {
            value: value * self.scale,
            variance: value * quantum * self.scale.powi(2),
            waver: waver * self.scale,
            is_estimate: self.field.is_estimate(figures, self.probed),
        })
    }

    /// How much of an elapsed time may be a wait for a core, which says nothing about the program.
    fn wait_ns(&self, values: &[u64]) -> f64 {
        let Some(application) = self.probed.application.filter(|_| Some(self.metric) == self.probed.elapsed)
        else {
            return 0.0;
        };
        let waited = values[self.metric].saturating_sub(values[application]) as f64;
        waited.min(LONGEST_WAIT * values[application] as f64 + TURN_NS)
    }
}

impl Comparison<'_> {
    /// Those that every run has.
    pub fn measures(&self) -> Vec<Measure> {
        let mut measures: Vec<Measure> = measures_of(self.run()).collect();
        for run in &self.runs {
            let own: Vec<Measure> = measures_of(&run.profile.run).collect();
            measures.retain_mut(|measure| {
                let same = own.iter().find(|it| it.field.name == measure.field.name);
                same.inspect(|same| measure.is_exact &= same.is_exact).is_some()
            });
        }
        measures
    }

    /// By a field's name, or by a metric's, which stands for its exclusive field. The default is the first metric
    /// that all runs have.
    pub(super) fn measure(&self, wanted: Option<&str>) -> Result<Measure, CompareError> {
        let (measures, metrics) = (self.measures(), &self.run().metrics);
        let by_field = measures.iter().find(|measure| Some(&*measure.field.name) == wanted).cloned();
        let named =
            (0..metrics.len()).filter(|&metric| wanted.is_none_or(|name| metrics[metric].name == name));
        let by_metric = || named.filter_map(|metric| self.measure_of(metric, Extent::Exclusive)).next();
        by_field.or_else(by_metric).ok_or_else(|| CompareError::NoField {
            wanted: wanted.unwrap_or(&metrics[0].name).to_owned(),
            known: measures.into_iter().map(|measure| measure.field.name).collect(),
        })
    }

    /// A function's own part of the metric `calls` is its number of calls.
    pub(super) fn measure_of(&self, metric: usize, extent: Extent) -> Option<Measure> {
        self.measures().into_iter().find(|measure| {
            measure.field.source == Source::Sum { metric, extent }
                || (measure.is_calls() && measure.metric == metric && extent == Extent::Exclusive)
        })
    }
}

pub(super) fn has_field(run: &Run, name: &str) -> bool {
    measures_of(run).any(|measure| measure.field.name == name)
}
