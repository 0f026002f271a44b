use rustc_hash::{FxHashMap, FxHashSet};
use vesper_profile::{Mark, Usage};

use crate::{MarkName, Selection};

#[derive(Clone, Debug, PartialEq)]
pub struct Marks<'a> {
    /// In order of time.
    pub rows: Vec<MarkRow<'a>>,
    /// How many rows the limit left out.
    pub omitted: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MarkRow<'a> {
    pub mark: &'a Mark,
    /// Which of the run's marks with this id it is, from 1. An automatic mark has none.
    pub occurrence: Option<usize>,
    /// Another mark of the run has its id.
    pub is_repeated: bool,
    /// The time that `usage` covers: since the previous row that has any, or else since the last such mark
    /// before the view or the start of the run.
    pub interval_ns: Option<u64>,
    /// Resident memory is that at the mark.
    pub usage: Usage,
}

impl MarkRow<'_> {
    /// The shortest name that can mean no other mark.
    pub fn name(&self) -> Option<MarkName> {
        Some(MarkName { id: self.mark.id?, occurrence: self.occurrence.filter(|_| self.is_repeated) })
    }
}

const NOTHING_USED: Usage = Usage {
    cpu_ns: Some(0),
    resident_bytes: None,
    context_switches: Some(0),
    read_bytes: Some(0),
    written_bytes: Some(0),
};

impl<'a> Selection<'a> {
    /// The marks in the time range, less those of processes that are not chosen. Under a limit the user's
    /// marks come first, and automatic ones are thinned evenly.
    pub fn marks(&self, limit: Option<usize>) -> Marks<'a> {
        let mut rows = numbered(&self.profile.marks);
        let mut previous = (0, NOTHING_USED);
        if let Some(range) = self.window.map(|window| window.asked) {
            let before = rows.iter().take_while(|row| row.mark.time_ns < range.from_ns);
            previous =
                before.filter_map(|row| Some((row.mark.time_ns, row.mark.usage?))).last().unwrap_or(previous);
            let is_open_ended = self.filter.to.is_none();
            rows.retain(|row| {
                range.from_ns <= row.mark.time_ns && (is_open_ended || row.mark.time_ns <= range.to_ns)
            });
        }
        if !self.filter.processes.is_empty() {
            let chosen = self.profile.processes.iter().filter(|process| self.processes[process.id as usize]);
            let pids: FxHashSet<u32> = chosen.map(|process| process.pid).collect();
            rows.retain(|row| row.mark.process.is_none_or(|pid| pids.contains(&pid)));
        }
        let found = rows.len();
        thin(&mut rows, limit.unwrap_or(usize::MAX));
        for row in &mut rows {
            if let Some(usage) = row.mark.usage {
                let (since_ns, earlier) = std::mem::replace(&mut previous, (row.mark.time_ns, usage));
                (row.interval_ns, row.usage) = (Some(row.mark.time_ns - since_ns), growth(earlier, usage));
            }
        }
        Marks { omitted: found - rows.len(), rows }
    }
}

fn numbered(marks: &[Mark]) -> Vec<MarkRow<'_>> {
    let mut marks: Vec<&Mark> = marks.iter().collect();
    marks.sort_by_key(|mark| mark.time_ns);
    let mut counts: FxHashMap<u32, usize> = FxHashMap::default();
    let mut rows = Vec::new();
    for mark in marks {
        let occurrence = mark.id.map(|id| *counts.entry(id).and_modify(|count| *count += 1).or_insert(1));
        rows.push(MarkRow {
            mark,
            occurrence,
            is_repeated: false,
            interval_ns: None,
            usage: Usage::default(),
        });
    }
    rows.iter_mut().for_each(|row| row.is_repeated = row.mark.id.is_some_and(|id| counts[&id] > 1));
    rows
}

fn thin(rows: &mut Vec<MarkRow>, limit: usize) {
    let automatic = rows.iter().filter(|row| row.mark.id.is_none()).count();
    let room = limit.saturating_sub(rows.len() - automatic).min(automatic);
    let mut seen = 0;
    rows.retain(|row| {
        row.mark.id.is_some() || {
            seen += 1;
            seen * room / automatic > (seen - 1) * room / automatic
        }
    });
    rows.truncate(limit);
}

/// A sum that has fallen has lost a process's part, so its growth is not known.
fn growth(earlier: Usage, later: Usage) -> Usage {
    let of = |sum: fn(Usage) -> Option<u64>| sum(later)?.checked_sub(sum(earlier)?);
    Usage {
        cpu_ns: of(|usage| usage.cpu_ns),
        resident_bytes: later.resident_bytes,
        context_switches: of(|usage| usage.context_switches),
        read_bytes: of(|usage| usage.read_bytes),
        written_bytes: of(|usage| usage.written_bytes),
    }
}
