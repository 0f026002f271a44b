use std::cmp::Reverse;

use vesper_profile::{LockMetric, Metric, Run, Unit};

use crate::{CallFigure, Calls, Error, Field, Function, Probed, Source};

/// A row's values. Each list has one for every metric of the run, in the run's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Figures {
    /// Of the stacks that hold the row, each counted once.
    pub inclusive: Vec<u64>,
    /// Of the stacks that end in it.
    pub exclusive: Vec<u64>,
    pub calls: Calls,
}

impl Figures {
    pub(crate) fn zero(metrics: usize) -> Figures {
        Figures { inclusive: vec![0; metrics], exclusive: vec![0; metrics], calls: Calls::default() }
    }

    pub fn of(&self, extent: Extent) -> &[u64] {
        match extent {
            Extent::Inclusive => &self.inclusive,
            Extent::Exclusive => &self.exclusive,
        }
    }

    /// Takes in a deeper level of the same recursion, which the inclusive values hold already.
    pub fn add_level(&mut self, deeper: &Figures) {
        add(&mut self.exclusive, &deeper.exclusive);
        self.calls.add(&deeper.calls.nested());
    }
}

pub(crate) fn add(sum: &mut [u64], values: &[u64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// A function and its figures.
#[derive(Clone, Debug, PartialEq)]
pub struct Row<'a> {
    pub function: &'a Function<'a>,
    /// Every sample of the row found the function inlined in its caller.
    pub inlined: bool,
    pub figures: Figures,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Inclusive,
    Exclusive,
}

impl Extent {
    /// The name of a metric's field, such as `inclusive_samples` or `elapsed_inclusive_ns`.
    pub(crate) fn field(self, metric: &Metric) -> String {
        match metric.unit() {
            Unit::Nanoseconds if LockMetric::ALL.iter().any(|of| of.name() == metric.name) => {
                format!("{}_{}_ns", self.name(), metric.name)
            }
            Unit::Nanoseconds => self.time_field(&metric.name),
            _ => format!("{}_{}", self.name(), metric.name),
        }
    }

    pub(crate) fn time_field(self, metric: &str) -> String {
        format!("{metric}_{}_ns", self.name())
    }

    fn name(self) -> &'static str {
        match self {
            Extent::Inclusive => "inclusive",
            Extent::Exclusive => "exclusive",
        }
    }
}

/// The column that sorts, trims, folds and leads the hot path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lead {
    /// An index into the run's metrics.
    pub metric: usize,
    /// `None` leaves the choice to the view. Trees always go by inclusive values.
    pub extent: Option<Extent>,
    /// Lists go by this figure of their rows' calls, and not by the metric.
    pub of_calls: Option<CallFigure>,
}

impl Lead {
    /// Reads a field's name, such as `inclusive_samples`, or a metric's own, such as `samples`. The default is
    /// the run's first metric.
    pub(crate) fn parse(wanted: Option<&str>, run: &Run) -> Result<Lead, Error> {
        let Some(wanted) = wanted.or(run.metrics.first().map(|metric| &*metric.name)) else {
            return Ok(Lead::default());
        };
        let probed = Probed::of(run);
        let mut known: Vec<(String, Lead)> = Vec::new();
        for Field { name, source, .. } in Field::all(run) {
            match source {
                Source::Sum { metric, extent } => {
                    let (plain, lead) = (&run.metrics[metric].name, Lead { metric, ..Lead::default() });
                    if known.iter().all(|(name, _)| name != plain) {
                        known.push((plain.clone(), lead));
                    }
                    known.push((name, Lead { extent: Some(extent), ..lead }));
                }
                Source::Calls(figure) => {
                    let is_count = matches!(figure, CallFigure::Count | CallFigure::Untimed);
                    let metric = if is_count { probed.calls } else { probed.elapsed };
                    known.push((
                        name,
                        Lead { metric: metric.unwrap_or(0), extent: None, of_calls: Some(figure) },
                    ));
                }
                Source::Unmeasured if name == wanted => {
                    return Err(Error::Unmeasured { wanted: name, is_timed: probed.elapsed.is_some() });
                }
                Source::Unmeasured | Source::Zero => {}
            }
        }
        let found = known.iter().find(|(name, _)| name == wanted).map(|&(_, lead)| lead);
        found.ok_or_else(|| Error::NoMetric {
            wanted: wanted.to_owned(),
            known: known.into_iter().map(|(name, _)| name).collect(),
        })
    }

    /// A key that sorts the heaviest row first.
    pub(crate) fn rank(self, figures: &Figures, usual: Extent) -> Reverse<(u64, u64)> {
        let (inclusive, exclusive) = (figures.inclusive[self.metric], figures.exclusive[self.metric]);
        if let Some(figure) = self.of_calls {
            return Reverse((figures.calls.get(figure).unwrap_or(0), inclusive));
        }
        Reverse(match self.extent.unwrap_or(usual) {
            Extent::Inclusive => (inclusive, exclusive),
            Extent::Exclusive => (exclusive, inclusive),
        })
    }
}

/// `part` as a fraction of `whole`, and zero where there is no whole.
pub(crate) fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}
