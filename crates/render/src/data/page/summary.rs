use serde::Serialize;
use vesper_analysis::{CallFigure, Extent, HeapSummary, LockSummary, Report, Row, Source, Summary};
use vesper_profile::{HeapMetric, LockMetric};

use super::{Table, json};
use crate::data::{Sheet, fields, heap};
use crate::findings::{Finding, findings};
use crate::text::processes::ending;
use crate::text::{LOCK_HEADINGS, RANKING_TITLES, TYPE_HEADINGS, heap_list_heading, prose};
use crate::{Options, printable};

#[derive(Serialize)]
struct Answer<'r> {
    program: Option<String>,
    facts: Vec<String>,
    paragraphs: Vec<(String, String)>,
    findings: Vec<Finding>,
    build: Option<serde_json::Value>,
    lists: Vec<List<'r>>,
    range: Option<[u64; 2]>,
}

#[derive(Serialize)]
struct List<'r> {
    title: &'static str,
    /// The field that ranks the rows.
    by: Option<&'r str>,
    /// Where the rows lead, if they are not functions.
    view: Option<&'static str>,
    table: Table<'r>,
}

pub(super) fn summary<'r>(report: &'r Report<'r>, summary: &'r Summary<'r>, options: &Options) -> String {
    let sum = |metric, extent| Source::Sum { metric, extent };
    let lead = report.lead.metric;
    let mut lists = Vec::new();
    for (name, mut sheet) in fields::summary_sheets(summary, report) {
        let ranked = summary.rankings.as_ref().map(|lists| (lists, lists.metric.unwrap_or(lead)));
        let (title, by, rows): (_, _, Vec<&Row>) = match (name, ranked) {
            ("hot_path", _) if summary.locks.is_some() && report.totals[lead] == 0 => continue,
            ("hot_path", _) => {
                let rows = summary.hot_path.path.iter().chain(&summary.hot_path.branches);
                ("Hot path", sum(lead, Extent::Inclusive), rows.collect())
            }
            _ if summary.heap.is_some() || summary.locks.is_some() => continue,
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
            lists.push(List { title, by, view: None, table: Table::of_functions(report, sheet, rows) });
        }
    }
    lists.extend(summary.heap.iter().flat_map(|heap| heap_lists(report, heap)));
    lists.extend(summary.locks.iter().flat_map(|locks| lock_lists(report, locks)));
    let (mut facts, paragraphs) = prose::of_summary(report, summary, options);
    facts.extend(
        summary.launcher.as_ref().map(|launcher| printable(&format!("under {launcher}")).into_owned()),
    );
    facts.extend(summary.process.filter(|process| !process.replaced).and_then(ending));
    json(&Answer {
        program: summary.process.map(|process| printable(&process.name).into_owned()),
        facts,
        paragraphs,
        findings: findings(report, summary, &options.invocation),
        build: summary.build.as_ref().map(|build| super::build::overview(report, build)),
        lists,
        range: report.range.map(|range| [range.from_ns, range.to_ns]),
    })
}

fn own_field<'r>(report: &'r Report<'r>, metric: usize) -> Option<&'r str> {
    let source = Source::Sum { metric, extent: Extent::Exclusive };
    report.fields.iter().find(|field| field.source == source).map(|field| &*field.name)
}

fn lock_lists<'r>(report: &'r Report<'r>, summary: &'r LockSummary<'r>) -> impl Iterator<Item = List<'r>> {
    let [blocked, caused] =
        [LockMetric::Blocked, LockMetric::Caused].map(|metric| own_field(report, metric as usize));
    let locks = &summary.locks;
    let sheet = Sheet::new(locks.len()).function_row(report, move |i| &locks[i].0);
    let table = Table::of_functions(report, sheet, locks.iter().map(|(row, _)| row).collect());
    let locks = (!locks.is_empty()).then_some(List {
        title: LOCK_HEADINGS[0],
        by: blocked,
        view: Some("resources"),
        table,
    });
    let functions =
        [(&summary.waiters, LOCK_HEADINGS[1], blocked), (&summary.holders, LOCK_HEADINGS[2], caused)];
    locks.into_iter().chain(functions.into_iter().filter(|(rows, ..)| !rows.is_empty()).map(
        move |(rows, title, by)| {
            let sheet = heap::listed(Sheet::new(rows.len()), report, move |i| &rows[i]);
            let table = Table::of_functions(report, sheet, rows.iter().map(|work| &work.row).collect());
            List { title, by, view: None, table }
        },
    ))
}

fn heap_lists<'r>(report: &'r Report<'r>, heap: &'r HeapSummary<'r>) -> impl Iterator<Item = List<'r>> {
    let own = move |metric: HeapMetric| own_field(report, metric as usize);
    let functions = heap.lists.iter().filter(|list| !list.rows.is_empty()).map(move |list| {
        let sheet = heap::listed(Sheet::new(list.rows.len()), report, move |i| &list.rows[i]);
        let table = Table::of_functions(report, sheet, list.rows.iter().map(|work| &work.row).collect());
        List { title: heap_list_heading(list.metric).0, by: own(list.metric), view: None, table }
    });
    let types =
        [(&heap.types_by_bytes, HeapMetric::Bytes), (&heap.types_by_instances, HeapMetric::Allocations)];
    let types = types.into_iter().zip(TYPE_HEADINGS).filter(|((rows, _), _)| !rows.is_empty());
    functions.chain(types.map(move |((rows, metric), title)| {
        let sheet = Sheet::new(rows.len()).function_row(report, move |i| &rows[i].row);
        let table = Table::of_functions(report, sheet, rows.iter().map(|of| &of.row).collect());
        List { title, by: own(metric), view: Some("allocations"), table }
    }))
}
