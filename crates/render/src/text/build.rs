//! The build view, and the part of it that leads a build's summary.

use std::ops::Range;

use vesper_analysis::{Build, IdleStretch};

use super::Text;
use super::page::{BARS, BOLD, DIM, HOT, Line, PLAIN};
use super::processes::{command_line, ending};
use super::table::{Cell, Column, Table};
use super::trees::Guides;
use crate::gaps;
use crate::quantity::{count, counted, duration, fine_duration, moment, whole_percent};

/// Programs and idle stretches, in the summary and in the view when it has a limit.
const IN_SUMMARY: (usize, usize) = (5, 2);
const IN_VIEW: (usize, usize) = (15, 8);

/// What a stretch was spent on.
pub(crate) fn doing(stretch: &IdleStretch) -> String {
    match (stretch.process, stretch.among) {
        (None, _) => "no one process".to_owned(),
        (Some(process), None) => command_line(process),
        (Some(process), Some(all)) => format!("{}, led by {}", counted(all as u64, "process"), process.name),
    }
}

impl Text<'_> {
    pub(super) fn build(&mut self, build: &Build) {
        self.scoped_heading("Build", self.build_facts(build).join(", "));
        let (programs, stretches) =
            if self.options.limit.is_some() { IN_VIEW } else { (usize::MAX, usize::MAX) };
        self.programs(build, programs);
        self.idle_stretches(build, stretches);
        self.page.blank();
        self.process_timeline(build);
        self.note_omitted(build.omitted, "process");
        gaps::of_build(self.report, build).iter().for_each(|gap| self.footnote(gap));
    }

    pub(super) fn build_summary(&mut self, build: &Build) {
        self.page.blank();
        self.programs(build, IN_SUMMARY.0);
        self.idle_stretches(build, IN_SUMMARY.1);
    }

    fn build_facts(&self, build: &Build) -> Vec<String> {
        let processes = counted((build.rows.len() + build.omitted) as u64, "process");
        let mut facts = vec![format!("{processes} in {}", duration(build.span.end - build.span.start))];
        if !build.load.is_empty() {
            let waited = build.waited_cpu_ns.map(|ns| format!(" (`time` would say {})", duration(ns)));
            facts.push(format!("{} of CPU time{}", duration(build.cpu_ns), waited.unwrap_or_default()));
        }
        facts
    }

    fn programs(&mut self, build: &Build, most: usize) {
        self.page.line(Line::of(BOLD, "Programs"));
        let mut table = Table::new([
            Column::number("share"),
            Column::number("CPU"),
            Column::number("wall").optional(1),
            Column::number("longest").optional(2),
            Column::number("runs"),
            Column::text("", 24),
        ]);
        let shown = if build.programs.len() > most { most - 1 } else { build.programs.len() };
        let (listed, rest) = build.programs.split_at(shown);
        let cpu_cells = |cpu_ns: Option<u64>| {
            [cpu_ns.map(|ns| whole_percent(ns, build.cpu_ns)), cpu_ns.map(fine_duration)]
                .map(|text| Cell::text(text.as_deref().unwrap_or("?")))
        };
        for (rank, program) in listed.iter().enumerate() {
            let [share, cpu] = cpu_cells(program.cpu_ns);
            table.row([
                share.styled(if rank == 0 { HOT } else { PLAIN }),
                cpu,
                Cell::text(fine_duration(program.wall_ns)),
                Cell::text(fine_duration(program.longest_ns)),
                Cell::text(count(program.runs as u64)),
                Cell::text(program.name),
            ]);
        }
        if !rest.is_empty() {
            let cpu_ns = rest.iter().filter_map(|program| program.cpu_ns).reduce(u64::saturating_add);
            table.row(cpu_cells(cpu_ns).into_iter().chain([
                Cell::text(""),
                Cell::text(""),
                Cell::text(count(rest.iter().map(|program| program.runs as u64).sum())),
                Cell::text(format!("{} more", rest.len())).styled(DIM),
            ]));
        }
        table.write(&mut self.page);
    }

    fn idle_stretches(&mut self, build: &Build, most: usize) {
        let cores = self.report.profile.run.cores;
        if build.load.is_empty() || cores == 0 {
            return;
        }
        self.page.blank();
        let title =
            Line::of(BOLD, if build.idle.is_empty() { "No long idle stretch  " } else { "Idle cores  " });
        let strip = load_strip(&build.load, cores, self.page.width.min(80).saturating_sub(title.width()));
        self.page.line(title.and(PLAIN, &strip));
        let mut table = Table::new([
            Column::number("   from"),
            Column::number("for"),
            Column::number("busy"),
            Column::text("while running", 24),
        ]);
        for stretch in build.idle.iter().take(most) {
            table.row([
                Cell::text(moment(stretch.during.start)),
                Cell::text(duration(stretch.during.end - stretch.during.start)),
                Cell::text(format!("{:.1} of {cores}", stretch.busy_cores)),
                Cell::text(doing(stretch)),
            ]);
        }
        table.write(&mut self.page);
        if build.idle.len() > most {
            self.page.line(Line::of(DIM, &format!("  and {} with less to gain", build.idle.len() - most)));
        }
    }

    fn process_timeline(&mut self, build: &Build) {
        let columns = (self.page.width / 5).min(60);
        let mut table = Table::new([
            Column::number("start").optional(2),
            Column::number("wall"),
            Column::number("CPU"),
            Column::text("timeline", columns).optional(1),
            Column::text("command", 30),
        ]);
        let depths: Vec<usize> = build.rows.iter().map(|row| row.depth).collect();
        let mut guides = Guides::for_depths(&depths, self.page.width / 12);
        for (index, row) in build.rows.iter().enumerate() {
            let process = row.process;
            let remark = ending(process).filter(|_| process.exit_code != Some(0) && !process.replaced);
            let command =
                remark.map(|ending| format!("[{ending}] ")).unwrap_or_default() + &command_line(process);
            table.row([
                Cell::text(moment(row.life.start)).styled(DIM),
                Cell::text(fine_duration(row.wall_ns())),
                Cell::text(process.cpu_ns.map_or("?".to_owned(), fine_duration)),
                Cell::text(life_bar(&row.life, &build.span, columns)),
                Cell::text(command).after(guides.next(index, row.depth).0),
            ]);
        }
        table.write(&mut self.page);
    }
}

/// A character for each part of the run, as high as the share of the cores at work.
fn load_strip(load: &[f64], cores: u32, columns: usize) -> String {
    let height = |column: usize| {
        let first = column * load.len() / columns;
        let steps = &load[first..((column + 1) * load.len() / columns).max(first + 1)];
        let share = steps.iter().sum::<f64>() / steps.len() as f64 / f64::from(cores);
        ((share.min(1.0) * BARS.len() as f64).round() as usize).checked_sub(1).map_or('·', |bar| BARS[bar])
    };
    (0..columns).map(height).collect()
}

/// A life of less than half a column is a dot.
fn life_bar(life: &Range<u64>, span: &Range<u64>, columns: usize) -> String {
    let place = |time_ns: u64| {
        time_ns.min(span.end).saturating_sub(span.start) as f64 / (span.end - span.start).max(1) as f64
            * columns as f64
    };
    let (from, to) = (place(life.start), place(life.end));
    let first = (from as usize).min(columns - 1);
    let bar = if to - from < 0.5 {
        "·".to_owned()
    } else {
        "━".repeat((to.round() as usize).max(first + 1) - first)
    };
    " ".repeat(first) + &bar
}
