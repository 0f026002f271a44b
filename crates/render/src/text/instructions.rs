use std::cmp::Reverse;
use std::collections::HashMap;

use vesper_analysis::{Extent, InstructionRow};

use super::Text;
use super::page::{BOLD, DIM, PLAIN};
use super::table::{Cell, Column, Table};
use crate::quantity::percent;

impl Text<'_> {
    /// The busiest instructions, by function and then by address, so that a loop reads as one.
    pub(super) fn instructions(&mut self, rows: &[InstructionRow]) {
        self.heading("Instructions");
        if self.is_instrumented() {
            return self.first_instructions(rows);
        }
        let mut shown: Vec<&InstructionRow> = self.options.limited(rows).iter().collect();
        let mut weights: HashMap<u32, u64> = HashMap::new();
        rows.iter()
            .for_each(|row| *weights.entry(row.host.id).or_default() += self.exclusive(&row.row.figures));
        shown.sort_by_key(|row| (Reverse(weights[&row.host.id]), row.host.id, row.address, row.il_offset));

        let enters_kernel = shown.iter().any(|row| row.row.figures.inclusive != row.row.figures.exclusive);
        let mut table = Table::new([
            Column::number("own"),
            Column::number("total"),
            Column::number("address"),
            Column::text("instruction", 36),
            Column::text("line", 22).optional(1),
            Column::text("inlined from", 18).optional(2),
        ]);
        for group in shown.chunk_by(|a, b| a.host.id == b.host.id) {
            let host = group[0].host;
            let module =
                host.module.filter(|_| !host.is_nameless()).map(|module| module.name()).unwrap_or_default();
            let name = Cell::name(&host.name).styled(BOLD).fitted(self.page.width * 3 / 5);
            let is_estimate = group.iter().any(|at| self.doubts_share(&at.row.figures, Extent::Exclusive));
            let mark = if is_estimate { "~" } else { "" };
            table.heading(name.and(PLAIN, "  ").and(
                DIM,
                format!("{mark}{} in all  {module}", percent(weights[&host.id], self.total())).trim_end(),
            ));
            for instruction in group {
                let (row, figures) = (&instruction.row, &instruction.row.figures);
                table.row([
                    self.own_cell(figures),
                    if enters_kernel { self.total_cell(figures) } else { Cell::text("") },
                    Cell::text(
                        (instruction.address.map(|address| format!("{address:#x}")))
                            .or(instruction.il_offset.map(|offset| format!("IL_{offset:04x}")))
                            .unwrap_or_default(),
                    )
                    .styled(DIM),
                    match instruction.disassembly {
                        Some(disassembly) => Cell::text(disassembly),
                        None if host.is_managed() => Cell::text("(managed code)").styled(DIM),
                        None if instruction.is_call => Cell::text("(in a call)").styled(DIM),
                        None => Cell::text("(no disassembly)").styled(DIM),
                    },
                    Cell::path(
                        instruction
                            .file
                            .map(|file| self.position(file, instruction.line))
                            .unwrap_or_default(),
                    ),
                    Cell::name(if row.function.id == host.id { "" } else { &row.function.name }).styled(DIM),
                ]);
            }
        }
        table.write(&mut self.page);
        self.note_omitted(rows.len() - shown.len(), "instruction");
        if !shown.is_empty() {
            self.footnote("Only sampled instructions are listed. A sample often lands just after the one that was slow.");
        }
        if shown.iter().any(|row| row.host.is_managed()) {
            self.footnote("A row of managed code is no single instruction, but all that was compiled from the IL at that offset.");
        }
    }

    fn first_instructions(&mut self, rows: &[InstructionRow]) {
        let own =
            [Column::number("address"), Column::text("function", 38), Column::text("module", 22).optional(1)];
        let mut table = Table::new(self.figure_columns().into_iter().chain(own));
        let shown = self.options.limited(rows);
        for InstructionRow { row, address, .. } in shown {
            let own = [
                Cell::text(address.map(|address| format!("{address:#x}")).unwrap_or_default()).styled(DIM),
                self.name_cell(row),
                Cell::text(row.function.module.map(|module| module.name()).unwrap_or_default()).styled(DIM),
            ];
            table.row(self.figure_cells(&row.figures).into_iter().chain(own));
        }
        table.write(&mut self.page);
        self.note_omitted(rows.len() - shown.len(), "instruction");
        self.note_whole_functions("instruction");
    }
}
