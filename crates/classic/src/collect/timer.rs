//! `/Timer` counts cycles, and Vesper's clock counts time.

use std::fs;

use super::Key;
use crate::{Given, LineError};

const DEFAULT_CYCLES: u64 = 10_000_000;
const FEWEST_CYCLES: u64 = 50_000;
const ASSUMED_HERTZ: u64 = 1_000_000_000;

pub fn period_ns(given: &Given<Key>, notes: &mut Vec<String>) -> Result<u64, LineError> {
    let cycles = if given.has_value() { given.number(given.text()?)? } else { DEFAULT_CYCLES };
    if cycles < FEWEST_CYCLES {
        return Err(given.bad(format!("it counts cycles, and the least is {FEWEST_CYCLES}")));
    }
    let (hertz, source) =
        nominal_hertz().map_or((ASSUMED_HERTZ, "an assumed"), |hertz| (hertz, "the nominal"));
    let exact = (cycles as f64 * 1e9 / hertz as f64).round() as u64;
    let period = exact.max(vesper_sampler::Settings::SHORTEST_PERIOD_NS);
    let (gigahertz, milliseconds) = (hertz as f64 / 1e9, |ns: u64| ns as f64 / 1e6);
    let mut note = format!(
        "{cycles} cycles at {source} {gigahertz:.2} GHz are {:.3} ms of CPU time",
        milliseconds(exact)
    );
    if period != exact {
        note += &format!(". The shortest period is {} ms, so that is used", milliseconds(period));
    }
    notes.push(note);
    Ok(period)
}

fn nominal_hertz() -> Option<u64> {
    let stated = |file: &str, unit: u64| {
        let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/{file}")).ok()?;
        text.trim().parse::<u64>().ok()?.checked_mul(unit).filter(|&hertz| hertz > 0)
    };
    stated("cpufreq/base_frequency", 1_000)
        .or_else(|| stated("acpi_cppc/nominal_freq", 1_000_000))
        .or_else(|| hertz_in(&fs::read_to_string("/proc/cpuinfo").ok()?))
}

/// `cpu MHz` comes second, since outside a virtual machine it follows the load.
fn hertz_in(cpuinfo: &str) -> Option<u64> {
    let field =
        |name: &str| Some(cpuinfo.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim());
    let scaled = |number: &str, unit: f64| Some((number.trim().parse::<f64>().ok()? * unit).round() as u64);
    let named = || scaled(field("model name")?.rsplit_once('@')?.1.strip_suffix("GHz")?, 1e9);
    named().or_else(|| scaled(field("cpu MHz")?, 1e6)).filter(|&hertz| hertz > 0)
}

#[cfg(test)]
mod tests {
    use super::hertz_in;

    #[test]
    fn the_rate_in_the_name_wins_over_the_current_one() {
        assert_eq!(hertz_in("model name\t: Xeon @ 2.60GHz\ncpu MHz\t\t: 800.000\n"), Some(2_600_000_000));
        assert_eq!(hertz_in("model name\t: EPYC 7R13\ncpu MHz\t\t: 2649.998\n"), Some(2_649_998_000));
        assert_eq!(hertz_in("model name\t: Emulated\ncpu MHz\t\t: 0.000\n"), None);
    }
}
