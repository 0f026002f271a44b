//! The figures of a row by name, as JSON, CSV and `--metric` know them.

use vesper_profile::{Method, Metric, Run, Unit};

use crate::{CallFigure, Extent, Figures};

/// An elapsed time of this many times its probes' cost is sound, however little of it is work.
const DWARFING: u64 = 8;

/// Where an instrumented run keeps its metrics. A sampled run has none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probed {
    pub calls: Option<usize>,
    pub elapsed: Option<usize>,
    pub application: Option<usize>,
    pub probe: Option<usize>,
    /// Only adaptive timing has these two.
    pub estimated: Option<usize>,
    pub untimed: Option<usize>,
}

impl Probed {
    pub fn of(run: &Run) -> Probed {
        let find = |name| {
            let position = run.metrics.iter().position(|metric| metric.name == name);
            position.filter(|_| run.method() == Method::Instrument)
        };
        Probed {
            calls: find(Metric::CALLS),
            elapsed: find(Metric::ELAPSED),
            application: find(Metric::APPLICATION),
            probe: find(Metric::PROBE),
            estimated: find(Metric::ESTIMATED),
            untimed: find(Metric::UNTIMED),
        }
    }

    pub fn is_adaptive(self) -> bool {
        self.untimed.is_some()
    }

    /// Whether `--counter` added the metric.
    pub fn is_counter(self, metric: usize) -> bool {
        let Probed { calls, elapsed, application, probe, estimated, untimed } = self;
        ![calls, elapsed, application, probe, estimated, untimed].contains(&Some(metric))
    }

    /// Whether any of the time in these values was shared out by samples.
    pub fn has_estimates(self, values: &[u64]) -> bool {
        [self.estimated, self.untimed].into_iter().flatten().any(|metric| values[metric] > 0)
    }

    /// Whether the probes cost more than the work that these values measure. An error in that cost is then a
    /// larger one in the times. Adaptive timing stops timing such calls.
    pub fn outweighs(self, values: &[u64]) -> bool {
        let Some((probe, elapsed)) = self.probe.zip(self.elapsed).filter(|_| !self.is_adaptive()) else {
            return false;
        };
        // A thread that is preempted in a probe adds the wait to the elapsed time, so that is no measure of work.
        let work = values[self.application.unwrap_or(elapsed)].max(values[elapsed] / DWARFING);
        values[probe] > work.min(values[elapsed])
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub source: Source,
    always_estimated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Sum {
        metric: usize,
        extent: Extent,
    },
    Calls(CallFigure),
    /// The method has the field, but this run did not measure it.
    Unmeasured,
    /// This run's timing leaves nothing for the field to count.
    Zero,
}

const UNTIMED_CALLS: &str = "untimed_calls";

const EXTENTS: [Extent; 2] = [Extent::Inclusive, Extent::Exclusive];

impl Field {
    /// The fields of every row of the run.
    pub fn all(run: &Run) -> Vec<Field> {
        let field = |name: &str, source| Field { name: name.to_owned(), source, always_estimated: false };
        let sum = |metric: usize, extent: Extent| Field {
            name: extent.field(&run.metrics[metric]),
            source: Source::Sum { metric, extent },
            always_estimated: run.metrics[metric].estimated,
        };
        let sums = |metric| EXTENTS.map(|extent| sum(metric, extent));
        let probed = Probed::of(run);
        let Probed { calls: Some(calls), elapsed, application, probe, estimated, .. } = probed else {
            return (0..run.metrics.len()).flat_map(sums).collect();
        };
        let times = |metric: Option<usize>, name| {
            let unmeasured = |extent: Extent| field(&extent.time_field(name), Source::Unmeasured);
            metric.map_or_else(|| EXTENTS.map(unmeasured), sums)
        };
        let per_call = |figure| elapsed.map_or(Source::Unmeasured, |_| Source::Calls(figure));

        let mut fields = vec![field(Metric::CALLS, Source::Calls(CallFigure::Count))];
        fields.extend(times(elapsed, Metric::ELAPSED));
        fields.extend(times(application, Metric::APPLICATION));
        fields.extend([
            field("elapsed_min_ns", per_call(CallFigure::Min)),
            field("elapsed_mean_ns", per_call(CallFigure::Mean)),
            field("elapsed_max_ns", per_call(CallFigure::Max)),
            field("elapsed_p50_ns", per_call(CallFigure::P50)),
            field("elapsed_p99_ns", per_call(CallFigure::P99)),
        ]);
        fields.extend(times(probe, Metric::PROBE));
        fields.push(sum(calls, Extent::Inclusive));
        let none = elapsed.map_or(Source::Unmeasured, |_| Source::Zero);
        let own_estimated =
            estimated.map_or(none, |metric| Source::Sum { metric, extent: Extent::Exclusive });
        fields.extend([
            field(UNTIMED_CALLS, per_call(CallFigure::Untimed)),
            field(&Extent::Exclusive.time_field(Metric::ESTIMATED), own_estimated),
        ]);
        fields.extend((0..run.metrics.len()).filter(|&metric| probed.is_counter(metric)).flat_map(sums));
        fields
    }

    pub fn is_estimate(&self, figures: &Figures, probed: Probed) -> bool {
        self.source.value(figures).is_some()
            && (self.always_estimated || self.source.doubt(figures, probed).is_some())
    }

    /// The name of a metric's total, such as `samples` or `elapsed_ns`.
    pub fn total_name(metric: &Metric) -> String {
        match metric.unit() {
            Unit::Nanoseconds => format!("{}_ns", metric.name),
            _ if metric.name == Metric::UNTIMED => UNTIMED_CALLS.to_owned(),
            _ => metric.name.clone(),
        }
    }
}

/// Why one row's figure is an estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// Some calls were counted but not timed.
    Untimed,
    /// The shortest and the longest call hold the probes of such calls.
    UntimedCallees,
    ProbeCost,
    MorePaths,
    /// The time filter cuts through calls.
    CutCalls,
    /// A percentile lacks a few calls, or holds the probes of untimed callees.
    Percentile,
}

impl Source {
    /// `None` where it is not known.
    pub fn value(self, figures: &Figures) -> Option<u64> {
        let calls = &figures.calls;
        match self {
            Source::Sum { extent: Extent::Inclusive, .. } if calls.unplaced && !calls.placed => None,
            Source::Sum { metric, extent } => Some(figures.of(extent)[metric]),
            Source::Calls(figure) => calls.get(figure),
            Source::Unmeasured => None,
            Source::Zero => Some(0),
        }
    }

    pub fn doubt(self, figures: &Figures, probed: Probed) -> Option<Doubt> {
        let calls = &figures.calls;
        match self {
            Source::Sum { extent: Extent::Inclusive, .. } | Source::Calls(CallFigure::Mean)
                if calls.may_lack_callees =>
            {
                Some(Doubt::MorePaths)
            }
            Source::Calls(CallFigure::P50 | CallFigure::P99) if self.value(figures).is_none() => None,
            Source::Calls(CallFigure::P50 | CallFigure::P99)
                if calls.has_untimed_callees || calls.percentiles.is_some_and(|of| !of.is_whole) =>
            {
                Some(Doubt::Percentile)
            }
            _ if self.rests_on_untimed_calls(figures, probed) => Some(Doubt::Untimed),
            Source::Calls(CallFigure::Min | CallFigure::Max) if calls.has_untimed_callees => {
                Some(Doubt::UntimedCallees)
            }
            Source::Sum { metric, extent } => {
                let is_time = [probed.elapsed, probed.application].contains(&Some(metric));
                (is_time && probed.outweighs(figures.of(extent))).then_some(Doubt::ProbeCost)
            }
            Source::Calls(CallFigure::Count | CallFigure::Untimed) | Source::Unmeasured | Source::Zero => {
                None
            }
            Source::Calls(_) if probed.outweighs(&figures.inclusive) => Some(Doubt::ProbeCost),
            Source::Calls(figure) => {
                (figure == CallFigure::Mean && calls.is_rough).then_some(Doubt::CutCalls)
            }
        }
    }

    pub fn rests_on_untimed_calls(self, figures: &Figures, probed: Probed) -> bool {
        let calls = &figures.calls;
        match self {
            Source::Sum { metric, extent } if Some(metric) == probed.probe => {
                probed.has_estimates(figures.of(extent))
            }
            Source::Sum { metric, extent }
                if [probed.elapsed, probed.application].contains(&Some(metric)) =>
            {
                match extent {
                    Extent::Inclusive => calls.is_total_estimated,
                    Extent::Exclusive => !calls.is_of_threads && probed.has_estimates(&figures.exclusive),
                }
            }
            Source::Calls(CallFigure::Mean) => calls.untimed > 0,
            _ => false,
        }
    }
}
