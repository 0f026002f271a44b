//! The two ends of a time filter, and the range of slices that they come to.

use std::fmt;

use vesper_profile::{Mark, Profile, Slice};

use crate::{Caveat, Error};

const IDS_IN_AN_ERROR: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Nanoseconds from the start of the run.
    Time(u64),
    Mark(MarkName),
}

/// `mark:ID`, or `mark:ID#N` for the Nth mark with that id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MarkName {
    pub id: u32,
    /// From 1, in order of time. Without it, the first is meant; at the end of a range, the first after its start.
    pub occurrence: Option<usize>,
}

impl MarkName {
    pub const PREFIX: &str = "mark:";

    pub fn parse(text: &str) -> Option<MarkName> {
        let text = text.strip_prefix(MarkName::PREFIX)?;
        Some(match text.split_once('#') {
            None => MarkName { id: text.parse().ok()?, occurrence: None },
            Some((id, nth)) => {
                MarkName { id: id.parse().ok()?, occurrence: Some(nth.parse().ok().filter(|&nth| nth > 0)?) }
            }
        })
    }

    /// The mark's time. `after_ns` is the start of the range that it is to end.
    fn find(self, profile: &Profile, after_ns: Option<u64>) -> Result<u64, Error> {
        let marks = profile.marks.iter().filter(|mark| mark.id == Some(self.id));
        let mut times: Vec<u64> = marks.map(|mark| mark.time_ns).collect();
        times.sort_unstable();
        let found = match self.occurrence {
            Some(nth) => times.get(nth.wrapping_sub(1)),
            None => times.iter().find(|&&time| after_ns.is_none_or(|after| time > after)),
        };
        found.copied().ok_or_else(|| match (known(&profile.marks), after_ns) {
            (known, _) if known.is_empty() => Error::NoMarks,
            (known, Some(after_ns)) if self.occurrence.is_none() && !times.is_empty() => {
                Error::NoLaterMark { wanted: self, after_ns, known }
            }
            (known, _) => Error::NoMark { wanted: self, known },
        })
    }
}

impl fmt::Display for MarkName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", MarkName::PREFIX, self.id)?;
        self.occurrence.map_or(Ok(()), |nth| write!(formatter, "#{nth}"))
    }
}

/// A phrase for each id that the marks have.
fn known(marks: &[Mark]) -> Vec<String> {
    let mut marks: Vec<(u32, u64)> = marks.iter().filter_map(|mark| Some((mark.id?, mark.time_ns))).collect();
    marks.sort_unstable();
    let mut ids = marks.chunk_by(|a, b| a.0 == b.0);
    let phrase = |alike: &[(u32, u64)]| {
        let (id, first) = (alike[0].0, alike[0].1 as f64 / 1e9);
        match alike.len() {
            1 => format!("mark:{id} (at {first:.3} s)"),
            times => format!("mark:{id} ({times} times, from {first:.3} s)"),
        }
    };
    let mut phrases: Vec<String> = ids.by_ref().take(IDS_IN_AN_ERROR).map(phrase).collect();
    phrases.extend(Some(ids.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
    phrases
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    pub from_ns: u64,
    pub to_ns: u64,
}

impl TimeRange {
    pub(crate) fn holds(self, slice: &Slice) -> bool {
        self.from_ns <= slice.start_ns && slice.start_ns < self.to_ns
    }
}

/// What a time filter came to.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    /// The bounds' own times.
    pub asked: TimeRange,
    /// With each moved to the nearest edge of a slice, so that ranges which meet share no sample.
    pub used: TimeRange,
    from: Option<Bound>,
    to: Option<Bound>,
}

impl Window {
    pub fn new(from: Option<Bound>, to: Option<Bound>, profile: &Profile) -> Result<Option<Window>, Error> {
        if from.is_none() && to.is_none() {
            return Ok(None);
        }
        let time = |bound, after_ns| match bound {
            Bound::Time(ns) => Ok(ns),
            Bound::Mark(name) => name.find(profile, after_ns),
        };
        let start_ns = from.map(|from| time(from, None)).transpose()?;
        let (from_ns, to_ns) = (start_ns.unwrap_or(0), to.map(|to| time(to, start_ns)).transpose()?);
        let end_ns = profile.slices.iter().map(Slice::end_ns).fold(profile.run.duration_ns, u64::max);
        if let Some(to_ns) = to_ns.filter(|&to_ns| to_ns <= from_ns) {
            return Err(Error::EmptyRange { from_ns, to_ns });
        }
        if from_ns >= end_ns && from_ns > 0 {
            return Err(Error::PastTheEnd { duration_ns: profile.run.duration_ns });
        }
        let asked = TimeRange { from_ns, to_ns: to_ns.unwrap_or(end_ns).min(end_ns) };
        Ok(Some(Window { asked, used: snapped(asked, &profile.slices), from, to }))
    }

    /// A mark promises an exact bound, so the reader is told of one that had to move.
    pub fn caveats(self) -> impl Iterator<Item = Caveat> {
        let ends = [
            (self.from, self.asked.from_ns, self.used.from_ns),
            (self.to, self.asked.to_ns, self.used.to_ns),
        ];
        ends.into_iter().filter_map(|(bound, time_ns, used_ns)| match bound {
            Some(Bound::Mark(mark)) if time_ns != used_ns => {
                Some(Caveat::MarkSnapped { mark, time_ns, used_ns })
            }
            _ => None,
        })
    }
}

fn snapped(asked: TimeRange, slices: &[Slice]) -> TimeRange {
    let edges = |time: u64| {
        let around = slices.iter().filter(|slice| slice.start_ns < time && time < slice.end_ns());
        let around = around.max_by_key(|slice| slice.length_ns);
        around.map_or((time, time), |slice| (slice.start_ns, slice.end_ns()))
    };
    let nearest = |time: u64| {
        let (before, after) = edges(time);
        if time - before <= after - time { before } else { after }
    };
    match (nearest(asked.from_ns), nearest(asked.to_ns)) {
        (from_ns, to_ns) if from_ns < to_ns => TimeRange { from_ns, to_ns },
        _ => TimeRange { from_ns: edges(asked.from_ns).0, to_ns: edges(asked.to_ns).1 },
    }
}
