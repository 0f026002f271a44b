use std::cmp::Reverse;

use vesper_profile::Metric;

use crate::{Error, Function};

/// A row's values. Each list has one for every metric of the run, in the run's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Figures {
    /// Of the stacks that hold the row, each counted once.
    pub inclusive: Vec<u64>,
    /// Of the stacks that end in it.
    pub exclusive: Vec<u64>,
}

impl Figures {
    pub(crate) fn zero(metrics: usize) -> Figures {
        Figures { inclusive: vec![0; metrics], exclusive: vec![0; metrics] }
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
    /// The name of a metric's field, such as `inclusive_samples`.
    pub fn field(self, metric: &Metric) -> String {
        match self {
            Extent::Inclusive => format!("inclusive_{}", metric.name),
            Extent::Exclusive => format!("exclusive_{}", metric.name),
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
}

impl Lead {
    /// Reads a field's name, such as `inclusive_samples`, or a metric's own, such as `samples`.
    pub(crate) fn parse(wanted: &str, metrics: &[Metric]) -> Result<Lead, Error> {
        let mut known = Vec::new();
        for (index, metric) in metrics.iter().enumerate() {
            for extent in [None, Some(Extent::Inclusive), Some(Extent::Exclusive)] {
                let name = extent.map_or_else(|| metric.name.clone(), |extent| extent.field(metric));
                if name == wanted {
                    return Ok(Lead { metric: index, extent });
                }
                known.push(name);
            }
        }
        Err(Error::NoMetric { wanted: wanted.to_owned(), known })
    }

    /// A key that sorts the heaviest row first.
    pub(crate) fn rank(self, figures: &Figures, usual: Extent) -> Reverse<(u64, u64)> {
        let (inclusive, exclusive) = (figures.inclusive[self.metric], figures.exclusive[self.metric]);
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
