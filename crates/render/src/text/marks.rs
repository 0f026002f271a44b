use vesper_analysis::{MarkRow, Marks};

use super::Text;
use super::page::{BOLD, DIM};
use super::table::{Cell, Column, Table};
use crate::quantity::{bytes, count, counted, moment, whole_percent};

impl Text<'_> {
    pub(super) fn marks(&mut self, marks: &Marks) {
        let Marks { rows, omitted } = marks;
        self.scoped_heading("Marks", counted((rows.len() + omitted) as u64, "mark"));
        let mut table = Table::new([
            Column::number("time"),
            Column::text("mark", 16),
            Column::number("pid").optional(4),
            Column::number("CPU").optional(1),
            Column::number("resident").optional(1),
            Column::number("switches").optional(3),
            Column::number("read").optional(2),
            Column::number("written").optional(2),
            Column::text("text", 20),
        ]);
        rows.iter().for_each(|row| table.row(cells(row)));
        table.write(&mut self.page);

        let notes = [
            (
                self.report.profile.marks.is_empty(),
                "`vesper session mark` and the API's `vesper_mark` make marks while recording.",
            ),
            (
                rows.iter().any(|row| row.interval_ns.is_some()),
                "CPU (100% is one core), context switches and I/O are of all targets, since the last row that has them.",
            ),
            (
                rows.iter().any(is_inexact),
                "~ is a mark that did not cut the profile: a range moves from it to the nearest edge of a slice.",
            ),
            (
                rows.iter().any(|row| row.mark.id.is_some()),
                "--from and --to take the names in the mark column.",
            ),
        ];
        let notes: Vec<&str> = notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect();
        self.footnote(&notes.join(" "));
        self.note_omitted(*omitted, "mark");
    }
}

fn is_inexact(row: &MarkRow) -> bool {
    row.mark.id.is_some() && !row.mark.cuts
}

fn cells(row: &MarkRow) -> [Cell; 9] {
    let (mark, usage) = (row.mark, row.usage);
    let known = |text: Option<String>| Cell::text(text.unwrap_or_default());
    let cpu = usage.cpu_ns.zip(row.interval_ns.filter(|&ns| ns > 0));
    [
        Cell::text(format!("{}{}", if is_inexact(row) { "~" } else { "" }, moment(mark.time_ns))),
        row.name()
            .map_or(Cell::text("automatic").styled(DIM), |name| Cell::text(name.to_string()).styled(BOLD)),
        known(mark.process.map(|pid| pid.to_string())).styled(DIM),
        known(cpu.map(|(cpu_ns, interval_ns)| whole_percent(cpu_ns, interval_ns))),
        known(usage.resident_bytes.map(bytes)),
        known(usage.context_switches.map(count)),
        known(usage.read_bytes.map(bytes)),
        known(usage.written_bytes.map(bytes)),
        Cell::text(&*mark.text),
    ]
}
