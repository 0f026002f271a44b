//! Numbers as people read them.

use vesper_profile::{Metric, Run, Unit};

pub(crate) fn count(value: u64) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 thread`, `2 processes`.
pub(crate) fn counted(value: u64, noun: &str) -> String {
    let ending = match noun {
        _ if value == 1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(value))
}

pub(crate) fn duration(ns: u64) -> String {
    let (ms, seconds) = (ns as f64 / 1e6, ns as f64 / 1e9);
    match ns {
        0 => "0 ms".to_owned(),
        1..950_000 => format!("{ms:.2} ms"),
        950_000..999_500_000 => format!("{ms:.0} ms"),
        999_500_000..99_995_000_000 => format!("{seconds:.2} s"),
        _ => format!("{} s", count(seconds.round() as u64)),
    }
}

/// To three digits, for times that probes measured.
pub(crate) fn fine_duration(ns: u64) -> String {
    let (value, unit) = match ns {
        0..1_000 => return format!("{ns} ns"),
        1_000..999_500 => (ns as f64 / 1e3, "µs"),
        999_500..999_500_000 => (ns as f64 / 1e6, "ms"),
        999_500_000..999_500_000_000 => (ns as f64 / 1e9, "s"),
        _ => return duration(ns),
    };
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// A moment of the run, exactly enough to be given to `--from`.
pub(crate) fn moment(ns: u64) -> String {
    format!("{:.3} s", ns as f64 / 1e9)
}

pub(crate) fn bytes(value: u64) -> String {
    match value {
        0..1_000 => format!("{value} B"),
        1_000..9_950 => format!("{:.1} KB", value as f64 / 1e3),
        9_950..999_500 => format!("{:.0} KB", value as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1} MB", value as f64 / 1e6),
        _ => format!("{:.1} GB", value as f64 / 1e9),
    }
}

pub(crate) fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        share if part > 0 && share < 0.05 => "<0.1%".to_owned(),
        share => format!("{share:.1}%"),
    }
}

pub(crate) fn whole_percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        share if part > 0 && share <= 0.5 => "<1%".to_owned(),
        share => format!("{share:.0}%"),
    }
}

/// The time that one sample stands for, if the metric counts samples of a clock.
pub(crate) fn period_ns(run: &Run, metric: &Metric) -> Option<u64> {
    run.sampling.as_ref()?.period_ns.filter(|_| metric.name == Metric::SAMPLES)
}

/// A value of a metric in its most telling unit: samples of a clock are shown as time.
pub(crate) fn amount(run: &Run, metric: usize, value: u64) -> String {
    let metric = &run.metrics[metric];
    match period_ns(run, metric) {
        Some(period_ns) => duration(value.saturating_mul(period_ns)),
        None if metric.unit() == Unit::Nanoseconds => fine_duration(value),
        None if metric.unit() == Unit::Bytes => bytes(value),
        None => count(value),
    }
}

/// What [`amount`] measures: `time`, `page-faults`, `samples`.
pub(crate) fn amount_title(run: &Run, metric: usize) -> &str {
    let metric = &run.metrics[metric];
    match &run.sampling {
        _ if period_ns(run, metric).is_some() => "time",
        Some(sampling) if metric.name == Metric::EVENTS => &sampling.event,
        _ => &metric.name,
    }
}

/// An amount that can stand in a sentence: `1.20 s`, `300 page-faults`.
pub(crate) fn named_amount(run: &Run, metric: usize, value: u64) -> String {
    match amount_title(run, metric) {
        "time" | "bytes" => amount(run, metric, value),
        title => format!("{} {title}", amount(run, metric, value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_round_into_the_right_unit() {
        assert_eq!([count(999), count(1_234_567)], ["999", "1,234,567"]);
        assert_eq!([250_000, 999_400_000, 999_600_000].map(duration), ["0.25 ms", "999 ms", "1.00 s"]);
        assert_eq!(
            [999, 9_996, 123_456, 999_600].map(fine_duration),
            ["999 ns", "10.0 µs", "123 µs", "1.00 ms"]
        );
        assert_eq!([percent(1, 10_000), percent(0, 0), whole_percent(1, 200)], ["<0.1%", "0.0%", "<1%"]);
    }
}
