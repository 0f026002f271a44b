//! `/WinCounter` and `/AutoMark`.

use std::time::Duration;

use super::Key;
use crate::{Given, Line, LineError};

const STEP_MS: u64 = 500;

/// How a counter's path ends, in letters alone because a shell may have taken its backslashes.
const FIGURES: [(&str, &str); 9] = [
    ("processortime", "CPU time"),
    ("contextswitchessec", "context switches"),
    ("workingset", "resident memory"),
    ("ioreadbytessec", "bytes read"),
    ("diskreadbytessec", "bytes read"),
    ("iowritebytessec", "bytes written"),
    ("diskwritebytessec", "bytes written"),
    ("iodatabytessec", "bytes read and written"),
    ("diskbytessec", "bytes read and written"),
];

/// The time between automatic marks.
pub fn auto_mark(line: &Line<Key>, notes: &mut Vec<String>) -> Result<Option<Duration>, LineError> {
    let asked = match line.find(Key::AutoMark) {
        Some(given) => given.number::<u32>(given.text()?)?.into(),
        None if line.has(Key::WinCounter) => STEP_MS,
        None => 0,
    };
    let period = asked.next_multiple_of(STEP_MS);
    if period != asked {
        notes.push(format!("/AutoMark:{asked} is rounded up to {period} ms"));
    }
    for given in line.all(Key::WinCounter) {
        let figure = figure(given)?;
        notes.push(match period {
            0 => format!("with /AutoMark:0, there are no automatic marks to carry {given}"),
            _ => format!("for {given}, automatic marks carry the {figure} of the session's targets together"),
        });
    }
    Ok((period > 0).then(|| Duration::from_millis(period)))
}

fn figure(given: &Given<Key>) -> Result<&'static str, LineError> {
    let letters =
        given.text()?.to_ascii_lowercase().replace(|letter: char| !letter.is_ascii_alphabetic(), "");
    FIGURES.iter().find(|(end, _)| letters.ends_with(end)).map(|(_, figure)| *figure).ok_or_else(|| {
        given.refused(
            "Vesper has no such figure. Its marks carry % Processor Time, Working Set, Context Switches/sec, IO Read \
             Bytes/sec and IO Write Bytes/sec. For the machine's other figures, run vmstat or sar beside it",
        )
    })
}
