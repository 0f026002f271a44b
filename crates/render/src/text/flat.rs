//! The views that are one table: functions, modules and caller-callee.

use vesper_analysis::{CallerCallee, ModuleRow, Role, Row};
use vesper_profile::{ModuleKind, SymbolSource};

use super::Text;
use super::page::{BOLD, DIM, Line};
use super::table::{Cell, Column, Table};

impl Text<'_> {
    pub(super) fn functions(&mut self, rows: &[Row]) {
        self.heading("Functions");
        let shown = self.options.limited(rows);
        let mut table = self.function_table();
        shown.iter().for_each(|row| table.row(self.function_cells(row)));
        table.write(&mut self.page);
        self.note_omitted(rows.len() - shown.len(), "function");
        self.note_no_extremes();
    }

    pub(super) fn caller_callee(&mut self, calls: &CallerCallee) {
        self.heading("Callers and callees");
        let mut table = self.function_table();
        for part in calls.rows.chunk_by(|a, b| a.role == b.role) {
            let (title, meaning) = match part[0].role {
                Role::Caller => ("Called by", "  each with its part of the function's figures"),
                Role::Function => (if part.len() == 1 { "Function" } else { "Functions" }, ""),
                Role::Callee => ("Calls", "  each with its figures when called from there"),
            };
            table.heading(Line::of(BOLD, title).and(DIM, meaning));
            part.iter().for_each(|call| table.row(self.function_cells(&call.row)));
        }
        table.write(&mut self.page);
        self.note_omitted(calls.omitted, "function");
        self.note_no_extremes();
    }

    fn function_table(&self) -> Table {
        let own = [
            Column::text("function", 38),
            Column::text("module", 22).optional(3),
            Column::text(if self.is_of_samples() { "source" } else { "where" }, 22).optional(1),
        ];
        Table::new(self.figure_columns().into_iter().chain(own))
    }

    fn function_cells(&self, row: &Row) -> impl Iterator<Item = Cell> {
        let function = row.function;
        let module = function.module.map(|module| module.name().into_owned()).unwrap_or_default();
        let source = function.file.map(|file| self.position(file, function.line)).unwrap_or_default();
        // Calls and times leave room for only one of the two.
        let (module, source) =
            if self.is_of_samples() { (module, source) } else { (String::new(), self.place(function)) };
        self.figure_cells(&row.figures).into_iter().chain([
            self.name_cell(row),
            Cell::text(module).styled(DIM),
            Cell::path(source),
        ])
    }

    pub(super) fn modules(&mut self, rows: &[ModuleRow]) {
        self.heading("Modules");
        let shown = self.options.limited(rows);
        let own = [
            Column::text("module", 24),
            Column::text("symbols", 15).optional(1),
            Column::text("folder", 21).optional(3),
        ];
        let mut table = Table::new(self.figure_columns().into_iter().chain(own));
        for row in shown {
            let symbols = row.module.map_or("", |module| match module.symbols() {
                _ if module.kind() == ModuleKind::Unreadable => "unreadable",
                SymbolSource::None => "none",
                SymbolSource::Exports => "exports only",
                SymbolSource::SymbolTable => "names",
                SymbolSource::DebugInfo => "names and lines",
            });
            let folder = row.module.and_then(|module| module.path().parent()).map(|folder| {
                match self.relative(folder) {
                    Some(relative) => format!("./{relative}"),
                    None => folder.to_string_lossy().into_owned(),
                }
            });
            let own = [
                Cell::text(&*row.name),
                Cell::text(symbols).styled(DIM),
                Cell::path(folder.unwrap_or_default()),
            ];
            table.row(self.figure_cells(&row.figures).into_iter().chain(own));
        }
        table.write(&mut self.page);
        self.note_omitted(rows.len() - shown.len(), "module");
    }
}
