//! The stretches in which a run left cores unused, and what it was doing then.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;
use vesper_profile::Process;

use super::BuildRow;
use super::load::{self, Piece, overlap};

/// With fewer cores at work than this, the run is only waiting.
const WAITING: f64 = 0.05;
/// Of the cores. On a large machine a few idle ones are not worth a word.
const FULL_SHARE: f64 = 0.75;
/// In cores. Neighbouring stretches that differ by less are one, which only hovers about the edge of a level.
const ALIKE: f64 = 0.4;
/// A stretch has at least this many steps, and a hundredth of all.
const FEWEST_STEPS: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct IdleStretch<'a> {
    pub during: Range<u64>,
    /// On average.
    pub busy_cores: f64,
    /// The time of all cores that went unused.
    pub unused_ns: u64,
    /// The one that most of it was spent in, or spent waiting for. `None` if no process lived.
    pub process: Option<&'a Process>,
    /// Where no one process stands out: how many there were. `process` is then a run of the busiest program.
    pub among: Option<usize>,
}

/// A stretch ends where this changes, so that a wait and a serial link are told apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Waiting,
    OneCore,
    SomeCores,
    Full,
}

impl Level {
    fn is_part_busy(self) -> bool {
        matches!(self, Level::OneCore | Level::SomeCores)
    }

    fn of(busy: f64, cores: f64) -> Level {
        match busy {
            _ if busy >= (cores - 0.5).min(FULL_SHARE * cores) => Level::Full,
            ..WAITING => Level::Waiting,
            ..1.5 => Level::OneCore,
            _ => Level::SomeCores,
        }
    }
}

pub(super) fn stretches<'a>(
    load: &[f64],
    cores: u32,
    span: &Range<u64>,
    rows: &[BuildRow<'a>],
    pieces: &[Piece],
) -> Vec<IdleStretch<'a>> {
    let time = |step: usize| {
        span.start + (u128::from(span.end - span.start) * step as u128 / load.len() as u128) as u64
    };
    // A process whose CPU time is not known may have kept every core busy.
    let is_unknown =
        |process: &Process| process.unwatched.is_some() || process.cpu_ns.is_none() && !process.replaced;
    let unknown: Vec<&BuildRow> = rows.iter().filter(|row| is_unknown(row.process)).collect();
    let level = |(step, &busy): (usize, &f64)| {
        let during = time(step)..time(step + 1);
        let doubtful_ns = unknown.iter().map(|row| overlap(&row.life, &during)).fold(0, u64::saturating_add);
        if doubtful_ns > (during.end - during.start) / 2 {
            Level::Full
        } else {
            Level::of(busy, cores.into())
        }
    };
    let fewest = FEWEST_STEPS.max(load.len() / 100);
    let levels = smoothed(&load.iter().enumerate().map(level).collect::<Vec<_>>(), fewest / 2);

    let mean = |steps: &Range<usize>| load[steps.clone()].iter().sum::<f64>() / steps.len() as f64;
    let (mut runs, mut first): (Vec<(Level, Range<usize>)>, _) = (Vec::new(), 0);
    for run in levels.chunk_by(|one, next| one == next) {
        let steps = first..first + run.len();
        first = steps.end;
        match runs.last_mut().filter(|(level, _)| level.is_part_busy() && run[0].is_part_busy()) {
            Some((_, last)) if (mean(last) - mean(&steps)).abs() < ALIKE => last.end = steps.end,
            _ => runs.push((run[0], steps)),
        }
    }

    let mut stretches = Vec::new();
    for (level, steps) in
        runs.into_iter().filter(|(level, steps)| *level != Level::Full && steps.len() >= fewest)
    {
        let (during, busy_cores) = (time(steps.start)..time(steps.end), mean(&steps));
        let (process, among) = match level {
            Level::Waiting => (awaited(rows, &during), None),
            _ => busiest(rows, &load::by_row(pieces, rows.len(), &during)),
        };
        let unused_ns = ((f64::from(cores) - busy_cores) * (during.end - during.start) as f64) as u64;
        stretches.push(IdleStretch { during, busy_cores, unused_ns, process, among });
    }
    stretches.sort_by_key(|stretch| Reverse(stretch.unused_ns));
    stretches
}

/// By the median of each one's neighbours, which removes blips and leaves edges where they are.
fn smoothed(levels: &[Level], reach: usize) -> Vec<Level> {
    let median = |index: usize| {
        let reach = reach.min(index).min(levels.len() - 1 - index);
        let mut near = levels[index - reach..=index + reach].to_vec();
        *near.select_nth_unstable(reach).1
    };
    (0..levels.len()).map(median).collect()
}

/// The youngest of those that lived through most of it, since its ancestors are waiting for it.
fn awaited<'a>(rows: &[BuildRow<'a>], during: &Range<u64>) -> Option<&'a Process> {
    let throughout = rows.iter().filter(|row| overlap(&row.life, during) > (during.end - during.start) / 2);
    throughout.map(|row| row.process).max_by_key(|process| process.id)
}

fn busiest<'a>(rows: &[BuildRow<'a>], cpu_ns: &[f64]) -> (Option<&'a Process>, Option<usize>) {
    let working = || rows.iter().map(|row| row.process).zip(cpu_ns).filter(|(_, cpu_ns)| **cpu_ns > 0.0);
    let mut by_name: FxHashMap<&str, f64> = FxHashMap::default();
    working().for_each(|(process, cpu_ns)| *by_name.entry(&process.name).or_default() += cpu_ns);
    let leader = working().max_by_key(|(process, cpu_ns)| (by_name[&*process.name] as u64, **cpu_ns as u64));
    let stands_out = leader.is_none_or(|(_, own)| *own >= cpu_ns.iter().sum::<f64>() / 2.0);
    (leader.map(|(process, _)| process), (!stands_out).then(|| working().count()))
}
