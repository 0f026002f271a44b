//! When each process's CPU time was spent. The kernel tells only how much; samples, where there are enough, tell when.

use std::ops::Range;

use super::BuildRow;
use crate::Selection;
use crate::views::timeline::spread;

/// The finest that slices are.
const SHORTEST_STEP_NS: u64 = 10_000_000;
const MOST_STEPS: u64 = 600;

/// Of a process's CPU time. Samples that stand for less, as when most is the kernel's, say little about the rest.
const TELLING_SHARE: f64 = 0.5;

/// CPU time that is taken to be spread evenly over a stretch.
pub(super) struct Piece {
    pub row: usize,
    /// Never empty.
    during: Range<u64>,
    cpu_ns: f64,
}

pub(super) fn overlap(one: &Range<u64>, other: &Range<u64>) -> u64 {
    one.end.min(other.end).saturating_sub(one.start.max(other.start))
}

impl Piece {
    fn new(row: usize, Range { start, end }: Range<u64>, cpu_ns: f64) -> Piece {
        let start = start.min(end.max(1) - 1);
        Piece { row, during: start..end.max(1), cpu_ns }
    }

    fn cpu_within(&self, span: &Range<u64>) -> f64 {
        self.cpu_ns * overlap(&self.during, span) as f64 / (self.during.end - self.during.start) as f64
    }
}

impl Selection<'_> {
    /// The metric that measures CPU time, and the nanoseconds in one of its units.
    pub(super) fn cpu_metric(&self) -> Option<(usize, u64)> {
        let run = &self.profile.run;
        let sampling = run.sampling.as_ref().filter(|sampling| sampling.event == "cpu");
        let sampled = sampling.and_then(|sampling| Some((run.samples_metric(), sampling.period_ns?)));
        sampled.or(self.probed.application.map(|metric| (metric, 1))).filter(|_| !run.was_switched)
    }

    /// Each row's pieces add up to its CPU time.
    pub(super) fn pieces(&self, rows: &[BuildRow]) -> Vec<Piece> {
        let mut pieces = self.sampled_pieces(rows);
        let mut sampled = vec![0.0; rows.len()];
        pieces.iter().for_each(|piece| sampled[piece.row] += piece.cpu_ns);
        let cpu_ns = |row: usize| rows[row].process.cpu_ns.unwrap_or(0) as f64;
        let is_telling = |row: usize| sampled[row] > 0.0 && sampled[row] >= TELLING_SHARE * cpu_ns(row);
        for piece in pieces.iter_mut().filter(|piece| is_telling(piece.row)) {
            piece.cpu_ns *= cpu_ns(piece.row) / sampled[piece.row];
        }
        let others = (0..rows.len()).filter(|&row| !is_telling(row));
        pieces.extend(others.map(|row| Piece::new(row, rows[row].life.clone(), cpu_ns(row) - sampled[row])));
        pieces
    }

    fn sampled_pieces(&self, rows: &[BuildRow]) -> Vec<Piece> {
        let Some((metric, unit_ns)) = self.cpu_metric() else { return Vec::new() };
        let mut row_of = vec![None; self.profile.processes.len()];
        rows.iter().enumerate().for_each(|(index, row)| row_of[row.process.id as usize] = Some(index));
        let mut pieces: Vec<Piece> = Vec::new();
        for slice in &self.profile.slices {
            for (&thread, &value) in slice.threads.iter().zip(&slice.columns[metric].values) {
                let Some(row) = row_of[self.profile.threads[thread as usize].process as usize] else {
                    continue;
                };
                let within_life = |time_ns: u64| time_ns.clamp(rows[row].life.start, rows[row].life.end);
                let during = within_life(slice.start_ns)..within_life(slice.end_ns());
                let piece = Piece::new(row, during, value as f64 * unit_ns as f64);
                match pieces.last_mut().filter(|last| last.row == row && last.during == piece.during) {
                    Some(last) => last.cpu_ns += piece.cpu_ns,
                    None => pieces.push(piece),
                }
            }
        }
        pieces
    }
}

/// The CPU time of each row within the span.
pub(super) fn by_row(pieces: &[Piece], rows: usize, span: &Range<u64>) -> Vec<f64> {
    let mut sums = vec![0.0; rows];
    pieces.iter().for_each(|piece| sums[piece.row] += piece.cpu_within(span));
    sums
}

/// The cores at work in each step of the span.
pub(super) fn by_step(pieces: &[Piece], span: &Range<u64>) -> Vec<f64> {
    if span.is_empty() {
        return Vec::new();
    }
    let steps = ((span.end - span.start) / SHORTEST_STEP_NS).clamp(1, MOST_STEPS);
    let step_ns = (span.end - span.start) as f64 / steps as f64;
    let place = |time_ns: u64| (time_ns.clamp(span.start, span.end) - span.start) as f64 / step_ns;
    let mut load = vec![0.0; steps as usize];
    for piece in pieces {
        spread(
            &mut load,
            (place(piece.during.start), place(piece.during.end)),
            piece.cpu_within(span) as u64,
        );
    }
    load.iter().map(|cpu_ns| cpu_ns / step_ns).collect()
}
