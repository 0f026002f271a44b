//! The summaries whose rows are types or, for native code, ranges of sizes.

use vesper_analysis::{Error, Report, Selection};
use vesper_profile::HeapMetric::{Allocations, Bytes, LiveAllocations, LiveBytes};

use super::table::Cell;
use super::{Kind, Table};

const TOTALS: [&str; 5] =
    ["Class Name", "Instances", "Total Instances %", "Total Bytes Allocated", "Total Bytes %"];
const GENERATIONS: [&str; 4] = ["Gen 0", "Gen 1", "Gen 2", "Large Object Heap"];

/// `kind` is `Type` or `Life`.
pub(super) fn types<'a>(kind: Kind, selection: &Selection<'a>, report: &Report) -> Result<Table<'a>, Error> {
    let mut titles = Vec::from(TOTALS.map(String::from));
    if kind == Kind::Life {
        for unit in ["Instances", "Bytes"] {
            titles.extend(GENERATIONS.map(|generation| format!("{generation} {unit} Collected")));
            titles.push(format!("{unit} Alive At End"));
        }
    }
    titles.extend(["Process Name", "Process ID"].map(String::from));
    let mut rows = Vec::new();
    let mut parts = selection.by_process();
    while let Some((process, part)) = parts.next_process() {
        for class in part.lifetimes()? {
            let mut cells = vec![Cell::from(&*class.row.function.name)];
            for metric in [Allocations, Bytes] {
                let (own, total) = (class.get(metric), report.totals[metric as usize].max(1));
                cells.extend([Cell::Number(own), Cell::Decimal(100.0 * own as f64 / total as f64)]);
            }
            if kind == Kind::Life {
                let died = |generation: usize| class.deaths.map(|deaths| deaths[generation]);
                cells.extend((0..GENERATIONS.len()).map(|at| Cell::from(died(at).map(|it| it.instances))));
                cells.push(Cell::Number(class.get(LiveAllocations)));
                cells.extend((0..GENERATIONS.len()).map(|at| Cell::from(died(at).map(|it| it.bytes))));
                cells.push(Cell::Number(class.get(LiveBytes)));
            }
            cells.extend([Cell::from(&*process.name), Cell::Number(process.pid.into())]);
            rows.push(cells);
        }
    }
    Ok(Table::new(kind, titles, rows.into_iter()))
}
