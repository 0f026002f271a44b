//! A run of many processes: what each cost, summed by program, and when cores stood idle.
//!
//! The times are the kernel's own accounts of each process, so they need no samples.

mod idle;
mod load;

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;
use vesper_profile::Process;

pub use idle::IdleStretch;
use load::{Piece, overlap};

use crate::Selection;

#[derive(Clone, Debug, PartialEq)]
pub struct Build<'a> {
    /// The whole run, unless there is a time filter.
    pub span: Range<u64>,
    /// The processes that lived in the span, depth first and in the order in which they started.
    pub rows: Vec<BuildRow<'a>>,
    /// How many of the shortest have no row. They count in all else.
    pub omitted: usize,
    /// The most CPU time first.
    pub programs: Vec<ProgramRow<'a>>,
    /// The cores at work in each of the span's equal steps. Empty if no CPU time is known.
    pub load: Vec<f64>,
    /// Whether samples or probes show when in its life a process worked. If not, its time is spread evenly.
    pub is_placed: bool,
    /// The most unused time first.
    pub idle: Vec<IdleStretch<'a>>,
    /// The sum of the programs'.
    pub cpu_ns: u64,
    /// What `time` would have reported. `None` under a filter, and unless the program was launched and has ended.
    pub waited_cpu_ns: Option<u64>,
    pub without_arguments: usize,
    pub unwatched: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BuildRow<'a> {
    pub process: &'a Process,
    pub parent_pid: Option<u32>,
    pub depth: usize,
    /// Up to the end of the run, for one that outlived it.
    pub life: Range<u64>,
    /// With its descendants', as far as that is known.
    pub total_cpu_ns: u64,
}

/// All the processes of one name, within the span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProgramRow<'a> {
    pub name: &'a str,
    pub runs: usize,
    /// `None` if it is known of no run.
    pub cpu_ns: Option<u64>,
    /// The sum of their lives, so it counts waiting for children.
    pub wall_ns: u64,
    pub longest_ns: u64,
}

impl BuildRow<'_> {
    pub fn wall_ns(&self) -> u64 {
        self.life.end - self.life.start
    }
}

impl<'a> Selection<'a> {
    /// `limit` keeps rows for that many of the longest processes, counting their ancestors.
    pub fn build(&self, limit: Option<usize>) -> Build<'a> {
        let run = &self.profile.run;
        let latest = self.profile.processes.iter().map(|it| it.end_ns.unwrap_or(it.start_ns)).max();
        let end_ns = run.duration_ns.max(latest.unwrap_or(0));
        let span = self.range.map_or(0..end_ns, |range| range.from_ns.min(end_ns)..range.to_ns.min(end_ns));
        let all = self.build_rows(end_ns);
        let is_whole = self.range.is_none() && all.len() == self.profile.processes.len();
        let rows = keep(all, |_, row| row.life.start <= span.end && row.life.end >= span.start);

        let pieces = self.pieces(&rows);
        let programs = programs(&rows, &pieces, &span);
        let knows_cpu = programs.iter().any(|program| program.cpu_ns.is_some());
        let load = if knows_cpu { load::by_step(&pieces, &span) } else { Vec::new() };
        let count = |is: fn(&Process) -> bool| rows.iter().filter(|row| is(row.process)).count();
        Build {
            idle: idle::stretches(&load, run.cores, &span, &rows, &pieces),
            load,
            is_placed: self.cpu_metric().is_some(),
            cpu_ns: programs.iter().filter_map(|program| program.cpu_ns).fold(0, u64::saturating_add),
            waited_cpu_ns: (run.user_ns.filter(|_| is_whole))
                .map(|user_ns| user_ns.saturating_add(run.kernel_ns.unwrap_or(0))),
            without_arguments: count(|process| process.arguments.is_empty()),
            unwatched: count(|process| process.unwatched.is_some()),
            omitted: rows.len().saturating_sub(limit.unwrap_or(usize::MAX)),
            rows: longest(rows, limit.unwrap_or(usize::MAX)),
            programs,
            span,
        }
    }

    fn build_rows(&self, end_ns: u64) -> Vec<BuildRow<'a>> {
        let rows = self.processes().into_iter().map(|row| BuildRow {
            process: row.process,
            parent_pid: row.parent_pid,
            depth: row.depth,
            life: row.process.start_ns..row.process.end_ns.unwrap_or(end_ns).max(row.process.start_ns),
            total_cpu_ns: 0,
        });
        let mut rows: Vec<BuildRow> = rows.collect();
        let totals = over_subtrees(&rows, |row| row.process.cpu_ns.unwrap_or(0), u64::saturating_add);
        rows.iter_mut().zip(totals).for_each(|(row, total)| row.total_cpu_ns = total);
        rows
    }
}

/// For each row, its value joined with those of all its descendants.
fn over_subtrees(rows: &[BuildRow], value: impl Fn(&BuildRow) -> u64, join: fn(u64, u64) -> u64) -> Vec<u64> {
    let mut joined: Vec<u64> = rows.iter().map(value).collect();
    let mut awaiting_parent: Vec<usize> = Vec::new();
    for (index, row) in rows.iter().enumerate().rev() {
        while let Some(child) = awaiting_parent.pop_if(|later| rows[*later].depth > row.depth) {
            joined[index] = join(joined[index], joined[child]);
        }
        awaiting_parent.push(index);
    }
    joined
}

/// Those that stay hang under their nearest ancestor that does.
fn keep<'a>(rows: Vec<BuildRow<'a>>, stays: impl Fn(usize, &BuildRow) -> bool) -> Vec<BuildRow<'a>> {
    let (mut kept, mut depths_above) = (Vec::new(), Vec::new());
    for (index, row) in rows.into_iter().enumerate() {
        while depths_above.pop_if(|above| *above >= row.depth).is_some() {}
        if stays(index, &row) {
            depths_above.push(row.depth);
            kept.push(BuildRow { depth: depths_above.len() - 1, ..row });
        }
    }
    kept
}

fn longest(rows: Vec<BuildRow>, limit: usize) -> Vec<BuildRow> {
    // An ancestor ranks no lower than its descendants and comes before them, so it stays if they do.
    let lengths = over_subtrees(&rows, |row| row.wall_ns(), u64::max);
    let mut ranked: Vec<usize> = (0..rows.len()).collect();
    ranked.sort_by_key(|&index| Reverse(lengths[index]));
    let mut stays = vec![false; rows.len()];
    ranked.into_iter().take(limit).for_each(|index| stays[index] = true);
    keep(rows, |index, _| stays[index])
}

fn programs<'a>(rows: &[BuildRow<'a>], pieces: &[Piece], span: &Range<u64>) -> Vec<ProgramRow<'a>> {
    let mut by_name: FxHashMap<&str, ProgramRow> = FxHashMap::default();
    for (row, cpu_in_span) in rows.iter().zip(load::by_row(pieces, rows.len(), span)) {
        let name = &*row.process.name;
        let program = by_name.entry(name).or_insert(ProgramRow {
            name,
            runs: 0,
            cpu_ns: None,
            wall_ns: 0,
            longest_ns: 0,
        });
        let wall_ns = overlap(&row.life, span);
        program.runs += 1;
        program.wall_ns = program.wall_ns.saturating_add(wall_ns);
        program.longest_ns = program.longest_ns.max(wall_ns);
        let cpu_ns =
            row.process.cpu_ns.map(|all| if wall_ns == row.wall_ns() { all } else { cpu_in_span as u64 });
        program.cpu_ns = program.cpu_ns.into_iter().chain(cpu_ns).reduce(u64::saturating_add);
    }
    let mut programs: Vec<ProgramRow> = by_name.into_values().collect();
    programs.sort_by_key(|program| (Reverse(program.cpu_ns), Reverse(program.wall_ns), program.name));
    programs
}
