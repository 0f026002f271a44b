use std::cmp::Reverse;

use vesper_analysis::{ProcessRow, ThreadRow};
use vesper_profile::Process;

use super::Text;
use super::command::quoted;
use super::page::{BOLD, DIM, PLAIN};
use super::table::{Cell, Column, Table};
use super::trees::Guides;
use crate::quantity::{count, counted, duration, moment};

/// Of one process, unless there is no limit.
const MOST_THREADS: usize = 12;

const SIGNALS: [&str; 15] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE",
    "ALRM", "TERM",
];

/// How a process ended, if that is known.
pub(crate) fn ending(process: &Process) -> Option<String> {
    let signal = process.signal.map(|number| match SIGNALS.get((number as usize).wrapping_sub(1)) {
        Some(name) => format!("SIG{name}"),
        None => format!("signal {number}"),
    });
    let other =
        || if process.replaced { Some("exec") } else { process.end_ns.is_none().then_some("running") };
    signal.or(process.exit_code.map(|code| format!("exit {code}"))).or(other().map(str::to_owned))
}

/// Its name and arguments, as a shell would take them. Arguments that are not known are a `?`.
pub(crate) fn command_line(process: &Process) -> String {
    let arguments = process.arguments.iter().skip(1).map(|argument| quoted(argument.as_bytes()));
    // An interpreter's arguments start with the script, whose name the process has already.
    let is_script =
        process.arguments.get(1).is_some_and(|first| first.rsplit('/').next() == Some(&process.name));
    let unknown = (process.arguments.is_empty() && process.executable.is_some()).then(|| "?".to_owned());
    let words =
        [process.name.clone()].into_iter().chain(arguments.skip(usize::from(is_script))).chain(unknown);
    words.collect::<Vec<_>>().join(" ")
}

impl Text<'_> {
    pub(super) fn processes(&mut self, rows: &[ProcessRow]) {
        self.heading("Processes");
        // Ancestors are at least as heavy as their descendants and come first, so they stay too.
        let mut ranked: Vec<usize> = (0..rows.len()).collect();
        ranked.sort_by_key(|&index| Reverse(self.inclusive(&rows[index].figures)));
        let mut kept = self.options.limited(&ranked).to_vec();
        kept.sort_unstable();

        let mut table = Table::new([
            Column::number("own"),
            Column::number(self.amount_title()).optional(4),
            Column::number("calls").optional(2),
            Column::number("pid"),
            Column::number("start").optional(2),
            Column::number("end").optional(3),
            Column::number("CPU").optional(1),
            Column::text("status", 9),
            Column::text("command", 26),
        ]);
        let depths: Vec<usize> = kept.iter().map(|&index| rows[index].depth).collect();
        let mut guides = Guides::for_depths(&depths, self.page.width / 12);
        for (position, row) in kept.iter().map(|&index| &rows[index]).enumerate() {
            let (process, own) = (row.process, self.exclusive(&row.figures));
            let (branch, beneath) = guides.next(position, row.depth);
            table.row(
                self.life_cells(&row.figures.exclusive, process.pid, process.start_ns, process.end_ns)
                    .into_iter()
                    .chain([
                        Cell::text(process.cpu_ns.map(duration).unwrap_or_default()),
                        Cell::text(ending(process).unwrap_or_default()),
                        Cell::text(command_line(process))
                            .styled(if own > 0 { BOLD } else { PLAIN })
                            .after(branch),
                    ]),
            );
            if row.threads.len() > 1 || row.threads.iter().any(|only| only.thread.tid != process.pid) {
                let has_children = depths.get(position + 1).is_some_and(|&next| next > row.depth);
                self.threads(
                    &mut table,
                    &row.threads,
                    &format!("{beneath}{} thread ", if has_children { "│" } else { " " }),
                );
            }
        }
        table.write(&mut self.page);
        self.note_omitted(rows.len() - kept.len(), "process");
        if self.report.profile.run.was_switched && rows.iter().any(|row| row.process.cpu_ns.is_some()) {
            self.footnote("CPU takes in the time for which recording was switched off.");
        }
    }

    fn threads(&self, table: &mut Table, threads: &[ThreadRow], lead_in: &str) {
        let weight = |row: &ThreadRow| row.values[self.report.lead.metric];
        let mut ranked: Vec<&ThreadRow> = threads.iter().collect();
        ranked.sort_by_key(|row| Reverse(weight(row)));
        let rest =
            ranked.split_off(ranked.len().min(self.options.limit.map_or(usize::MAX, |_| MOST_THREADS)));
        let name = |text: &str| [Cell::text(""), Cell::text(""), Cell::text(text).after(lead_in)];
        for row in ranked {
            let thread = row.thread;
            table.row(
                self.life_cells(&row.values, thread.tid, thread.start_ns, thread.end_ns)
                    .into_iter()
                    .chain(name(&thread.name)),
            );
        }
        if !rest.is_empty() {
            let rest_weight = rest.iter().map(|row| weight(row)).sum();
            let blanks = std::iter::repeat_n(Cell::text(""), 6);
            let more = Cell::text(counted(rest.len() as u64, "more thread"))
                .styled(DIM)
                .after(lead_in.trim_end_matches("thread "));
            table.row(
                [self.share_cell(rest_weight), Cell::text(self.amount(rest_weight))]
                    .into_iter()
                    .chain(blanks)
                    .chain([more]),
            );
        }
    }

    fn life_cells(&self, values: &[u64], id: u32, start_ns: u64, end_ns: Option<u64>) -> [Cell; 6] {
        let weight = values[self.report.lead.metric];
        let calls = self.report.probed.calls.filter(|&calls| calls != self.report.lead.metric);
        [
            self.share_cell(weight),
            if weight == 0 { self.share_cell(0) } else { Cell::text(self.amount(weight)) },
            match calls.map(|calls| values[calls]) {
                Some(0) => self.share_cell(0),
                calls => Cell::text(calls.map(count).unwrap_or_default()),
            },
            Cell::text(id.to_string()),
            Cell::text(moment(start_ns)).styled(DIM),
            Cell::text(end_ns.map(moment).unwrap_or_default()).styled(DIM),
        ]
    }
}
