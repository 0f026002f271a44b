use vesper_analysis::Field;
use vesper_profile::{Metric, Run, Unit};

/// A column of an export: one of the run's metrics, or the time that samples of a clock stand for.
#[derive(Clone)]
pub struct Measure {
    pub name: String,
    pub unit: Unit,
    pub metric: usize,
    factor: u64,
}

impl Measure {
    pub fn of(run: &Run, metric: usize) -> Measure {
        let described = &run.metrics[metric];
        let name = match &run.sampling {
            Some(sampling) if described.name == Metric::EVENTS => sampling.event.clone(),
            _ if described.unit() == Unit::Nanoseconds => described.name.clone(),
            _ => Field::total_name(described),
        };
        Measure { name, unit: described.unit(), metric, factor: 1 }
    }

    /// `None` unless the metric counts samples of a clock.
    pub fn sampled_time(run: &Run, metric: usize) -> Option<Measure> {
        let sampling = run.sampling.as_ref().filter(|_| run.metrics[metric].name == Metric::SAMPLES)?;
        let factor = sampling.period_ns?;
        Some(Measure { name: sampling.event.clone(), unit: Unit::Nanoseconds, metric, factor })
    }

    pub fn scaled(&self, value: u64) -> u64 {
        value.saturating_mul(self.factor)
    }

    pub fn unit_name(&self) -> &'static str {
        match self.unit {
            Unit::Count => "count",
            Unit::Nanoseconds => "nanoseconds",
            Unit::Bytes => "bytes",
        }
    }

    /// With its unit, where the name does not give that away.
    pub fn title(&self) -> String {
        match self.unit {
            Unit::Nanoseconds => format!("{}_ns", self.name),
            _ => self.name.clone(),
        }
    }
}
