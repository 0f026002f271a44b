//! The summaries whose rows are code. Each process has rows of its own, and percentages are of all together.

use vesper_analysis::Extent::{Exclusive, Inclusive};
use vesper_analysis::{CallFigure, Edge, Error, Function, FunctionKind, Report, Row, Selection, TreeOptions};
use vesper_profile::{Method, Process};

use super::columns::Column::{self, *};
use super::columns::Measure::{
    Allocations, Application, Blocked, Bytes, Contentions, Elapsed, Probe, Samples,
};
use super::columns::{Entry, Measure, name};
use super::{Format, Kind, Table};

const FUNCTION_PLACE: [Column; 7] =
    [SourceFile, FunctionLine, FunctionAddress, ModuleName, ModulePath, ProcessName, ProcessId];

/// Unless the run is instrumented.
fn measures(report: &Report) -> &'static [Measure] {
    match report.profile.run.method() {
        Method::Memory => &[Allocations, Bytes],
        Method::Contention => &[Contentions, Blocked],
        _ => &[Samples],
    }
}

fn own_work(report: &Report) -> Vec<Column> {
    let figures =
        measures(report).iter().flat_map(|&measure| [Sum(measure, Exclusive), Percent(measure, Exclusive)]);
    let place = ["Begin", "End"].into_iter().flat_map(|end| [SourceLine(end), SourceCharacter(end)]);
    [FunctionName].into_iter().chain(figures).chain(place).collect()
}

const LINE_PLACE: [Column; 7] =
    [FunctionAddress, FunctionLine, SourceFile, ModuleName, ModulePath, ProcessName, ProcessId];

fn metrics(report: &Report) -> Vec<Column> {
    let counts =
        |of| vec![Sum(of, Inclusive), Sum(of, Exclusive), Percent(of, Inclusive), Percent(of, Exclusive)];
    if report.probed.calls.is_none() {
        return measures(report).iter().copied().flat_map(counts).collect();
    }
    let times =
        [(Elapsed, Inclusive), (Elapsed, Exclusive), (Application, Inclusive), (Application, Exclusive)];
    let mut columns = Vec::from(times.map(|(time, extent)| Sum(time, extent)));
    columns.extend(times.map(|(time, extent)| Percent(time, extent)));
    columns.extend([Sum(Probe, Inclusive), Sum(Probe, Exclusive)]);
    for (time, extent) in times {
        columns.extend(
            [CallFigure::Min, CallFigure::Mean, CallFigure::Max].map(|figure| PerCall(figure, time, extent)),
        );
    }
    columns.push(Calls);
    columns
}

fn table<'a>(
    kind: Kind,
    columns: &[&[Column]],
    entries: Vec<Entry<'a>>,
    report: &'a Report<'a>,
) -> Table<'a> {
    let columns = columns.concat();
    let titles: Vec<String> = columns.iter().map(|column| column.title()).collect();
    let cells = move |entry: Entry| columns.iter().map(|column| column.cell(&entry, report)).collect();
    Table::new(kind, titles, entries.into_iter().map(cells))
}

fn entry<'a>(process: &'a Process, row: Row<'a>) -> Entry<'a> {
    Entry::new(process, Some(row.function), row.figures)
}

pub(super) fn functions<'a>(selection: &Selection<'a>, report: &'a Report<'a>) -> Result<Table<'a>, Error> {
    let mut entries = Vec::new();
    let mut parts = selection.by_process();
    while let Some((process, part)) = parts.next_process() {
        entries.extend(part.functions(None)?.into_iter().map(|row| entry(process, row)));
    }
    Ok(table(Kind::Function, &[&[FunctionName], &metrics(report), &FUNCTION_PLACE], entries, report))
}

/// CSV has the short form, which flame graph tools read.
pub(super) fn call_tree<'a>(
    selection: &Selection<'a>,
    report: &'a Report<'a>,
    format: Format,
) -> Result<Table<'a>, Error> {
    let mut trees: Vec<Vec<Entry>> = Vec::new();
    let mut parts = selection.by_process();
    while let Some((process, part)) = parts.next_process() {
        let rows = part.call_tree(TreeOptions::default())?.rows.into_iter();
        trees.push(rows.map(|node| Entry { level: node.depth, ..entry(process, node.row) }).collect());
    }
    trees.sort_by_key(|tree| {
        std::cmp::Reverse(tree.first().map(|root| root.figures.inclusive[report.lead.metric]))
    });
    let entries = trees.into_iter().flatten().collect();
    let figures = match (format, report.probed.calls) {
        (Format::Xml, _) => {
            return Ok(table(
                Kind::CallTree,
                &[&[Level, FunctionName], &metrics(report), &FUNCTION_PLACE],
                entries,
                report,
            ));
        }
        (Format::Csv, None) => metrics(report),
        (Format::Csv, Some(_)) => vec![
            Calls,
            Percent(Elapsed, Inclusive),
            Percent(Elapsed, Exclusive),
            MeanMilliseconds(Inclusive),
            MeanMilliseconds(Exclusive),
        ],
    };
    let columns: [&[Column]; 3] = [&[Level, FunctionNameWithoutQuotes], &figures, &[ModuleName]];
    Ok(table(Kind::CallTree, &columns, entries, report).grouping_thousands())
}

/// Each type is the root of the paths that allocated it, or each resource of those that waited for it.
pub(super) fn classes<'a>(
    kind: Kind,
    selection: &Selection<'a>,
    report: &'a Report<'a>,
) -> Result<Table<'a>, Error> {
    let mut entries = Vec::new();
    let mut parts = selection.by_process();
    while let Some((process, part)) = parts.next_process() {
        let view = if kind == Kind::Contention { Selection::resources } else { Selection::allocations };
        let rows = view(part, TreeOptions::default())?.tree.rows.into_iter();
        entries.extend(rows.map(|node| Entry { level: node.depth, ..entry(process, node.row) }));
    }
    Ok(table(kind, &[&[Level, FunctionName], &metrics(report), &FUNCTION_PLACE], entries, report))
}

pub(super) fn caller_callee<'a>(
    selection: &Selection<'a>,
    report: &'a Report<'a>,
) -> Result<Table<'a>, Error> {
    const ROLES: [&str; 3] = ["Root", "Caller", "Callee"];
    let mut entries = Vec::new();
    let mut parts = selection.by_process();
    while let Some((process, part)) = parts.next_process() {
        let mut add = |role: usize, root: &'a Function<'a>, function, figures| {
            let order = (name(root), process.id, root.id, role, name(function));
            entries.push((
                order,
                Entry { role: Some((ROLES[role], root)), ..Entry::new(process, Some(function), figures) },
            ));
        };
        part.functions(None)?.into_iter().for_each(|row| add(0, row.function, row.function, row.figures));
        for Edge { caller, callee } in
            part.edges().into_iter().filter(|edge| edge.caller.kind != FunctionKind::Program)
        {
            add(1, callee.function, caller, callee.figures.clone());
            add(2, caller, callee.function, callee.figures);
        }
    }
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    let place = [
        SourceFile,
        FunctionLine,
        ModuleName,
        ModulePath,
        FunctionAddress,
        RootFunctionName,
        ProcessName,
        ProcessId,
    ];
    let entries = entries.into_iter().map(|(_, entry)| entry).collect();
    Ok(table(Kind::CallerCallee, &[&[Type, FunctionName], &metrics(report), &place], entries, report))
}

pub(super) fn modules<'a>(selection: &Selection<'a>, report: &'a Report<'a>) -> Table<'a> {
    let mut entries = Vec::new();
    let mut parts = selection.by_process();
    while let Some((process, part)) = parts.next_process() {
        entries.extend(part.modules().into_iter().map(|row| Entry {
            module: row.module,
            marker: row.module.is_none().then(|| row.name.into_owned()),
            ..Entry::new(process, None, row.figures)
        }));
    }
    table(
        Kind::Module,
        &[&[ModuleName], &metrics(report), &[ModulePath, ProcessName, ProcessId]],
        entries,
        report,
    )
}

pub(super) fn lines<'a>(selection: &Selection<'a>, report: &'a Report<'a>) -> Result<Table<'a>, Error> {
    let mut entries = Vec::new();
    let mut parts = selection.by_process();
    while let Some((process, part)) = parts.next_process() {
        let rows = part.lines(None)?.into_iter();
        entries.extend(rows.map(|at| Entry { file: at.file, line: at.line, ..entry(process, at.row) }));
    }
    entries.retain(has_own_work);
    Ok(table(Kind::Line, &[&own_work(report), &LINE_PLACE, &[LineName]], entries, report))
}

pub(super) fn instructions<'a>(
    selection: &Selection<'a>,
    report: &'a Report<'a>,
) -> Result<Table<'a>, Error> {
    let mut entries = Vec::new();
    let mut parts = selection.by_process();
    while let Some((process, part)) = parts.next_process() {
        let rows = part.instructions(None)?.into_iter();
        entries.extend(rows.map(|at| Entry {
            file: at.file,
            line: at.line,
            instruction: at.address,
            ..entry(process, at.row)
        }));
    }
    entries.retain(has_own_work);
    Ok(table(Kind::Ip, &[&own_work(report), &LINE_PLACE, &[InstructionAddress]], entries, report))
}

fn has_own_work(entry: &Entry) -> bool {
    entry.figures.exclusive.iter().any(|&value| value > 0)
}
