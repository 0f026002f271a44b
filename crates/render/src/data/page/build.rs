use serde::Serialize;
use serde_json::{Value, json};
use vesper_analysis::{Build, Report};

use super::Table;
use crate::data::{Sheet, build};
use crate::text::build::doing;
use crate::text::processes::{command_line, ending};
use crate::{gaps, printable};

#[derive(Serialize)]
struct Answer<'r> {
    #[serde(flatten)]
    table: Table<'r>,
    build: Value,
}

pub(super) fn view<'r>(report: &'r Report<'r>, build: &'r Build<'r>) -> String {
    let rows = &build.rows;
    let sheet = Sheet::new(rows.len())
        .with("depth", move |i| rows[i].depth as u64)
        .with("command", move |i| command_line(rows[i].process))
        .with("pid", move |i| rows[i].process.pid)
        .with("start_ns", move |i| rows[i].life.start)
        .with("wall_ns", move |i| rows[i].wall_ns())
        .with("cpu_ns", move |i| rows[i].process.cpu_ns)
        .with("status", move |i| ending(rows[i].process));
    let mut table = Table::of_functions(report, sheet, Vec::new());
    table.warnings = crate::warnings(report);
    table.notes = gaps::of_build(report, build);
    table.notes.extend((build.omitted > 0).then(|| format!("The shortest {} have no row.", build.omitted)));
    super::json(&Answer { table, build: overview(report, build) })
}

/// As in a JSON report, with the names fit to be shown.
pub(super) fn overview(report: &Report, build: &Build) -> Value {
    let mut overview = build::overview(build);
    overview["cores"] = json!(report.profile.run.cores);
    for (index, program) in build.programs.iter().enumerate() {
        overview["programs"][index]["name"] = json!(printable(program.name));
    }
    for (index, stretch) in build.idle.iter().enumerate() {
        overview["idle"][index]["name"] = json!(printable(&doing(stretch)));
    }
    overview
}
