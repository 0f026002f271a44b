//! Where the time went: the lists of functions.

use vesper_analysis::{Function, OwnRow, Row, Summary, WorkRow};
use vesper_profile::SymbolSource;

use crate::quantity::whole_percent;
use crate::text::page::{BOLD, HOT, Line, PLAIN};
use crate::text::table::{Cell, Column, Table};
use crate::text::{Text, fit};

/// Of the total. Beneath the user's code, a library function with less is not worth a second list.
const LISTED_LIBRARY_SHARE: f64 = 0.05;

/// On a narrower page, the shares must do without the amounts.
const WIDTH_FOR_AMOUNTS: usize = 76;

impl Text<'_> {
    pub(super) fn lists(&mut self, summary: &Summary) {
        let most_work = summary.most_work.iter().map(|work| (&work.row, caller_cell(work)));
        if summary.own_code.is_empty() {
            return self.list("Functions doing the most work", most_work.collect());
        }
        let cost = if self.amount_title() == "time" { "time" } else { "work" };
        let own_code = summary.own_code.iter().map(|own| (&own.row, self.library_cell(own))).collect();
        self.list(&format!("Your code, with the library {cost} it caused"), own_code);
        let is_listed = |row: &Row| {
            (!row.function.is_mine() || row.function.is_nameless())
                && self.exclusive(&row.figures) as f64 >= LISTED_LIBRARY_SHARE * self.total() as f64
        };
        self.list("Other code doing the most work", most_work.filter(|(row, _)| is_listed(row)).collect());
    }

    fn library_cell(&self, own: &OwnRow) -> Cell {
        match own.notable_library(self.report.lead.metric) {
            Some((library, weight)) => Cell::name(&fit::brief_name(&library.name))
                .after(format!("{} in ", whole_percent(weight, self.total()))),
            None => Cell::text(""),
        }
    }

    fn list(&mut self, title: &str, rows: Vec<(&Row, Cell)>) {
        if rows.is_empty() {
            return;
        }
        self.page.blank();
        self.page.line(Line::of(BOLD, title));
        // The user's functions are best known by their place, and any others by what they work for.
        let is_own = rows.iter().all(|(row, _)| row.function.is_mine() && row.function.file.is_some());
        let mut table = Table::new([
            Column::number("  own"),
            Column::number("total"),
            Column::number(self.amount_title()).optional(if self.page.width < WIDTH_FOR_AMOUNTS {
                3
            } else {
                0
            }),
            Column::text("", 32),
            Column::text("", 20).optional(if is_own { 1 } else { 2 }),
            Column::text("", if is_own { 16 } else { 22 }).optional(if is_own { 2 } else { 1 }),
        ]);
        for (rank, (row, remark)) in rows.into_iter().enumerate() {
            let (own, total) = (self.exclusive(&row.figures), self.inclusive(&row.figures));
            table.row([
                Cell::text(whole_percent(own, self.total())).styled(if rank == 0 { HOT } else { PLAIN }),
                Cell::text(whole_percent(total, self.total())),
                Cell::text(self.amount(own)),
                self.name_cell(row).styled(PLAIN),
                Cell::path(self.place(row.function)),
                remark,
            ]);
        }
        table.write(&mut self.page);
    }
}

fn caller_cell(work: &WorkRow) -> Cell {
    let function = work.row.function;
    match work.caller.filter(|_| !function.is_mine() || function.is_nameless()) {
        // Everything is under a stripped program's `main`, but which program's can be news.
        Some(Function { name, module: Some(module), .. })
            if name == "main" && module.symbols() < SymbolSource::SymbolTable =>
        {
            let is_inside = function.module.is_some_and(|own| own.id == module.id);
            if is_inside { Cell::text("") } else { Cell::text(module.name()).after("under ") }
        }
        Some(caller) => Cell::name(&fit::brief_name(&caller.name)).after("under "),
        None => Cell::text(""),
    }
}
