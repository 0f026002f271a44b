//! The flags that choose what raises a sample.

use vesper_monitor::session::Sampling;
use vesper_sampler::{Event, Rate, Settings};

use super::{CheckError, Key, combination, counters, timer};
use crate::{Given, Line};

const DEFAULT_PERIOD: u64 = 10;

pub fn flags(line: &Line<Key>) -> impl Iterator<Item = &Given<Key>> {
    line.flags
        .iter()
        .filter(|given| matches!(given.key, Key::Timer | Key::PageFaults | Key::Syscalls | Key::Counter))
}

pub fn sampling(line: &Line<Key>, notes: &mut Vec<String>) -> Result<Option<Sampling>, CheckError> {
    let mut flags = flags(line);
    let Some(given) = flags.next() else { return Ok(None) };
    if let Some(second) = flags.next() {
        return Err(combination(format!(
            "{given} and {second} each choose the event, and a run samples only one"
        )));
    }
    let period = || if given.has_value() { given.number(given.text()?) } else { Ok(DEFAULT_PERIOD) };
    let (event, period) = match given.key {
        Key::Timer => (Event::Cpu, Some(timer::period_ns(given, notes)?)),
        Key::PageFaults => (Event::PageFaults, Some(period()?)),
        Key::Syscalls => (Event::Syscalls, Some(period()?)),
        _ => {
            let wanted = counters::wanted(given, notes)?;
            (wanted.name.parse().map_err(|_| counters::unknown(given))?, wanted.reload)
        }
    };
    let rate = period.map(Rate::Period);
    Settings::new(event.clone(), rate, None).map_err(|error| given.bad(error))?;
    Ok(Some(Sampling { event, rate }))
}
