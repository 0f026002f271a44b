use serde::Serialize;
use vesper_analysis::{CallFigure, Extent, Report, Row, Source, Summary};

use super::{Table, json};
use crate::data::fields;
use crate::text::processes::ending;
use crate::text::{RANKING_TITLES, prose};
use crate::{Options, printable};

#[derive(Serialize)]
struct Answer<'r> {
    program: Option<String>,
    facts: Vec<String>,
    paragraphs: Vec<(String, String)>,
    lists: Vec<List<'r>>,
    range: Option<[u64; 2]>,
}

#[derive(Serialize)]
struct List<'r> {
    title: &'static str,
    /// The field that ranks the rows.
    by: Option<&'r str>,
    table: Table<'r>,
}

pub(super) fn summary<'r>(report: &'r Report<'r>, summary: &'r Summary<'r>, options: &Options) -> String {
    let sum = |metric, extent| Source::Sum { metric, extent };
    let lead = report.lead.metric;
    let mut lists = Vec::new();
    for (name, mut sheet) in fields::summary_sheets(summary, report) {
        let ranked = summary.rankings.as_ref().map(|lists| (lists, lists.metric.unwrap_or(lead)));
        let (title, by, rows): (_, _, Vec<&Row>) = match (name, ranked) {
            ("hot_path", _) => {
                let rows = summary.hot_path.path.iter().chain(&summary.hot_path.branches);
                ("Hot path", sum(lead, Extent::Inclusive), rows.collect())
            }
            ("own_code", _) => {
                sheet = sheet.with("in_library", move |i| {
                    summary.own_code[i].notable_library(lead).map(|(_, weight)| weight)
                });
                let rows = summary.own_code.iter().map(|own| &own.row);
                ("Your code, with the library work it caused", sum(lead, Extent::Exclusive), rows.collect())
            }
            ("most_work", None) => {
                let rows = summary.most_work.iter().map(|work| &work.row);
                ("Functions doing the most work", sum(lead, Extent::Exclusive), rows.collect())
            }
            ("most_called", Some((lists, _))) => {
                (RANKING_TITLES[0], Source::Calls(CallFigure::Count), lists.most_called.iter().collect())
            }
            ("most_work", Some((lists, metric))) => {
                (RANKING_TITLES[1], sum(metric, Extent::Exclusive), lists.most_work.iter().collect())
            }
            ("longest", Some((lists, metric))) => {
                (RANKING_TITLES[2], sum(metric, Extent::Inclusive), lists.longest.iter().collect())
            }
            _ => continue,
        };
        if !rows.is_empty() {
            let by = report.fields.iter().find(|field| field.source == by).map(|field| &*field.name);
            lists.push(List { title, by, table: Table::of_functions(report, sheet, rows) });
        }
    }
    let (mut facts, paragraphs) = prose::of_summary(report, summary, options);
    facts.extend(
        summary.launcher.as_ref().map(|launcher| printable(&format!("under {launcher}")).into_owned()),
    );
    facts.extend(summary.process.filter(|process| !process.replaced).and_then(ending));
    json(&Answer {
        program: summary.process.map(|process| printable(&process.name).into_owned()),
        facts,
        paragraphs,
        lists,
        range: report.range.map(|range| [range.from_ns, range.to_ns]),
    })
}
