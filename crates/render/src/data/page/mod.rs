//! Views as JSON for the viewer's page, which `web/profile/types.js` describes. The shapes are private to the two.

mod build;
mod columns;
mod processes;
mod single_calls;
mod summary;
mod table;
mod timeline;

use serde::Serialize;
use vesper_analysis::{Allocations, Heat, LineRow, Report, Resources, View};

use super::{Sheet, fields};
use crate::text::prose;
use crate::{Options, SourceText, advice, printable};
pub use columns::metric_title;
pub use single_calls::flame_chart;
use table::Table;
pub(crate) use table::kind_name;
pub use timeline::timeline;

pub fn view(report: &Report, options: &Options) -> String {
    let table = match &report.view {
        View::Summary(summary) => return summary::summary(report, summary, options),
        View::Processes(rows) => return processes::with_threads(report, rows, options),
        View::Build(view) => return build::view(report, view),
        View::Slowest(view) => return single_calls::slowest(report, view, options),
        View::CallTree(tree)
        | View::Allocations(Allocations { tree, .. })
        | View::Resources(Resources { tree, .. }) => {
            let sheet =
                fields::call_tree(&tree.rows, false, report).with("heat", |i| match tree.rows[i].heat {
                    Heat::Cold => 0u32,
                    Heat::Leading => 1,
                    Heat::Hot => 2,
                });
            let mut table = Table::of_functions(report, sheet, report.view.rows());
            table.fold(tree);
            table
        }
        _ => Table::of_functions(report, fields::sheet(report, options), report.view.rows()),
    };
    answer(report, options, table)
}

/// A whole file with the costs of its lines, which are the report's rows.
pub fn source(
    report: &Report,
    lines: &[LineRow],
    text: Option<&SourceText>,
    warnings: Vec<String>,
) -> String {
    #[derive(Serialize)]
    struct Source<'r> {
        #[serde(flatten)]
        table: Table<'r>,
        text: Option<Vec<String>>,
    }
    let sheet =
        Sheet::new(lines.len()).with("line", |i| lines[i].line).figures(report, |i| &lines[i].row.figures);
    let mut table =
        Table::of_functions(report, sheet, report.view.rows()).explained(report, &Options::default());
    table.warnings.extend(warnings.iter().map(|warning| printable(warning).into_owned()));
    let text = text.map(|text| {
        let lines = (1..=text.last_line()).filter_map(|number| text.line(number));
        lines.map(|line| printable(&line).into_owned()).collect()
    });
    json(&Source { table, text })
}

fn answer<'r>(report: &'r Report<'r>, options: &Options, table: Table<'r>) -> String {
    json(&table.explained(report, options))
}

impl<'r> Table<'r> {
    fn explained(mut self, report: &Report, options: &Options) -> Table<'r> {
        self.warnings.extend(advice::warnings(report));
        self.notes = prose::footnotes(report, options);
        self
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string or a number")
}
