//! From a keeper's places to calls with their trees.

use vesper_kernel::Pid;
use vesper_profile::{KeptCall, KeptRow};
use vesper_protocol::annex::{Keeper, SLOWEST_PLACES};

use super::Process;
use crate::harvest::Books;
use crate::harvest::times::{duration_ns, probes_share};

pub struct RawCall {
    tid: Pid,
    began: u64,
    length: u64,
    lot: Option<u64>,
    is_abridged: bool,
    rows: Vec<RawRow>,
}

/// Times are ticks.
#[derive(Clone, Copy)]
struct RawRow {
    node: usize,
    parent: usize,
    calls: u64,
    own: u64,
    off_core: u64,
}

impl RawCall {
    /// Empties the places that are not being written.
    pub fn take_all(keeper: &Keeper) -> impl Iterator<Item = RawCall> {
        keeper.ranks.iter().zip(&keeper.places).enumerate().filter_map(|(index, (word, place))| {
            let rank = word.get();
            (rank != 0 && rank != Keeper::BUSY && word.exchange(rank, Keeper::BUSY)).then_some(())?;
            let rows = place.rows.iter().take(place.rows_used.get() as usize).map(|row| RawRow {
                node: row.place.get() as u32 as usize,
                parent: (row.place.get() >> 32) as usize,
                calls: row.calls.get(),
                own: row.own.get(),
                off_core: row.off_core.get(),
            });
            let call = RawCall {
                tid: place.tid.get() as Pid,
                began: place.began.get(),
                length: place.length.get(),
                lot: (index >= SLOWEST_PLACES).then_some(rank),
                is_abridged: place.is_abridged.get() != 0,
                rows: rows.collect(),
            };
            word.set(0);
            Some(call)
        })
    }

    /// `None` if the target has written over it.
    pub fn describe(mut self, process: &Process, books: &Books) -> Option<KeptCall> {
        let Process { area, nodes, threads, .. } = process;
        let is_sound = |(index, row): (usize, &RawRow)| {
            row.parent < index.max(1)
                && [row.calls, row.own, row.off_core]
                    .iter()
                    .all(|&value| value < books.ticks.most_plausible())
                && nodes.call(row.node).is_some()
        };
        (!self.rows.is_empty() && self.rows.iter().enumerate().all(is_sound)).then_some(())?;
        // Its node also counts the calls that no probe would have seen end.
        self.rows[0].calls = 1;
        let (bearers, calls_made) = self.pool(|node| area.nodes[node].is_timed());

        let mut rows: Vec<KeptRow> = Vec::new();
        // A hidden callee's time goes to the row of its caller.
        let mut shown: Vec<usize> = Vec::new();
        for (index, raw) in self.rows.iter().enumerate() {
            let (path, callee, _) = nodes.call(raw.node)?;
            if callee.is_hidden && index > 0 {
                shown.push(shown[raw.parent]);
            } else {
                shown.push(rows.len());
                let calls = raw.calls * u64::from(callee.is_counted);
                rows.push(KeptRow {
                    path: path?,
                    calls,
                    is_untimed: bearers[index] != index,
                    ..KeptRow::default()
                });
            }
            let elapsed =
                raw.own.saturating_sub(probes_share(&area.header.cost, raw.calls, calls_made[index]));
            let off_core = raw.off_core.min(elapsed);
            let kernel_share = books.interrupts.get(&callee.function).and_then(|it| it.kernel_share());
            let application = (elapsed - off_core) as f64 * (1.0 - kernel_share.unwrap_or(0.0));
            let row = &mut rows[shown[index]];
            row.elapsed_ns += books.ticks.in_ns(elapsed);
            row.off_core_ns += books.ticks.in_ns(off_core);
            row.application_ns += books.ticks.in_ns(application as u64);
        }
        let elapsed_ns = duration_ns(self.length, area.header, &books.ticks);
        fit(&mut rows, elapsed_ns);
        Some(KeptCall {
            thread: threads.record_of_tid(self.tid)?,
            start_ns: books.time_ns(self.began),
            elapsed_ns,
            lot: self.lot,
            is_abridged: self.is_abridged,
            rows,
        })
    }

    /// Moves the time of each untimed row to its bearer. Gives each row's bearer, and the timed calls that its pool made.
    fn pool(&mut self, is_timed: impl Fn(usize) -> bool) -> (Vec<usize>, Vec<u64>) {
        let (mut bearers, mut calls_made) = (vec![0], vec![0; self.rows.len()]);
        for index in 1..self.rows.len() {
            let RawRow { node, parent, calls, own, off_core } = self.rows[index];
            let above = bearers[parent];
            if is_timed(node) {
                bearers.push(index);
                calls_made[above] += calls;
            } else {
                bearers.push(above);
                self.rows[above].own += own;
                self.rows[above].off_core += off_core;
                (self.rows[index].own, self.rows[index].off_core) = (0, 0);
            }
        }
        (bearers, calls_made)
    }
}

/// Makes the rows add up to the call's length. They can differ, since no row's probes can cost more than its time.
fn fit(rows: &mut [KeptRow], elapsed_ns: u64) {
    let sum = |rows: &[KeptRow]| rows.iter().map(|row| row.elapsed_ns).sum::<u64>();
    let measured = sum(rows);
    if measured > elapsed_ns {
        let times =
            rows.iter_mut().flat_map(|it| [&mut it.elapsed_ns, &mut it.application_ns, &mut it.off_core_ns]);
        times.for_each(|ns| *ns = (u128::from(*ns) * u128::from(elapsed_ns) / u128::from(measured)) as u64);
    }
    rows[0].elapsed_ns += elapsed_ns - sum(rows);
}
