//! The columns of the summaries whose rows are code.

use vesper_analysis::{CallFigure, Extent, Figures, Function, FunctionKind, Report, Source};
use vesper_profile::{HeapMetric, LockMetric, ManagedAddress, Marker, Module, Process};

use super::table::Cell;

/// What the classic tool gives as the address of a gap in a stack.
const GAP_ADDRESS: u64 = 0xBAAD_F00D;

/// A row. Each summary fills in what its columns need.
pub(super) struct Entry<'a> {
    pub process: &'a Process,
    pub figures: Figures,
    pub function: Option<&'a Function<'a>>,
    pub module: Option<&'a Module>,
    pub level: usize,
    /// `Root`, `Caller` or `Callee`, and the function that heads the block.
    pub role: Option<(&'static str, &'a Function<'a>)>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub instruction: Option<u64>,
    /// In place of a module's own.
    pub marker: Option<String>,
}

impl<'a> Entry<'a> {
    pub fn new(process: &'a Process, function: Option<&'a Function<'a>>, figures: Figures) -> Entry<'a> {
        let (module, file) = (function.and_then(|of| of.module), function.and_then(|of| of.file));
        Entry {
            process,
            figures,
            function,
            module,
            level: 0,
            role: None,
            file,
            line: None,
            instruction: None,
            marker: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    Samples,
    Elapsed,
    Application,
    Probe,
    Allocations,
    Bytes,
    Contentions,
    Blocked,
}

#[derive(Clone, Copy)]
pub(super) enum Column {
    Level,
    Type,
    FunctionName,
    /// inferno takes the first quotation mark in a name for its end.
    FunctionNameWithoutQuotes,
    RootFunctionName,
    FunctionAddress,
    FunctionLine,
    SourceFile,
    ModuleName,
    ModulePath,
    ProcessName,
    ProcessId,
    /// `Begin` or `End`.
    SourceLine(&'static str),
    SourceCharacter(&'static str),
    LineName,
    InstructionAddress,
    Calls,
    Sum(Measure, Extent),
    Percent(Measure, Extent),
    PerCall(CallFigure, Measure, Extent),
    MeanMilliseconds(Extent),
}

impl Column {
    pub fn title(self) -> String {
        let extent = |extent| if extent == Extent::Inclusive { "Inclusive" } else { "Exclusive" };
        let title = match self {
            Column::Level => "Level",
            Column::Type => "Type",
            Column::FunctionName | Column::FunctionNameWithoutQuotes => "Function Name",
            Column::RootFunctionName => "Root Function Name",
            Column::FunctionAddress => "Function Address",
            Column::FunctionLine => "Function Line Number",
            Column::SourceFile => "Source File",
            Column::ModuleName => "Module Name",
            Column::ModulePath => "Module Path",
            Column::ProcessName => "Process Name",
            Column::ProcessId => "Process ID",
            Column::SourceLine(end) => &format!("Source Line {end}"),
            Column::SourceCharacter(end) => &format!("Source Character {end}"),
            Column::LineName => "Line Name",
            Column::InstructionAddress => "Instruction Address",
            Column::Calls => "Number of Calls",
            Column::Sum(Measure::Samples, of) => &format!("{} Samples", extent(of)),
            Column::Sum(Measure::Allocations, of) => &format!("{} Allocations", extent(of)),
            Column::Sum(Measure::Bytes, of) => &format!("{} Bytes", extent(of)),
            Column::Sum(Measure::Contentions, of) => &format!("{} Contentions", extent(of)),
            Column::Sum(Measure::Blocked, of) => &format!("{} Blocked Time", extent(of)),
            Column::Sum(Measure::Elapsed, of) => &format!("Elapsed {} Time", extent(of)),
            Column::Sum(Measure::Application, of) => &format!("Application {} Time", extent(of)),
            Column::Sum(Measure::Probe, of) => &format!("Time {} Probe Overhead", extent(of)),
            Column::Percent(measure, of) => &format!("{} %", Column::Sum(measure, of).title()),
            Column::PerCall(CallFigure::Min, measure, of) => {
                &format!("Min {}", Column::Sum(measure, of).title())
            }
            Column::PerCall(CallFigure::Max, measure, of) => {
                &format!("Max {}", Column::Sum(measure, of).title())
            }
            Column::PerCall(_, measure, of) => &format!("Avg {}", Column::Sum(measure, of).title()),
            Column::MeanMilliseconds(of) => &format!("Avg Elapsed {} Time", extent(of)),
        };
        title.to_owned()
    }

    pub fn cell(self, entry: &Entry, report: &Report) -> Cell {
        let Entry { process, figures, function, module, .. } = entry;
        let marker = entry.marker.as_deref();
        let is_gap = function.is_some_and(is_gap) || marker == Some(Marker::Truncated.name());
        let line = |line: Option<u32>| u64::from(line.unwrap_or(0));
        match self {
            Column::Level => Cell::Number(entry.level as u64),
            Column::Type => entry.role.map_or("", |(role, _)| role).into(),
            Column::FunctionName => Cell::Text(function.map(name).unwrap_or_default()),
            Column::FunctionNameWithoutQuotes => {
                Cell::Text(function.map(name).unwrap_or_default().replace('"', "'"))
            }
            Column::RootFunctionName => {
                Cell::Text(entry.role.map(|(_, root)| name(root)).unwrap_or_default())
            }
            Column::FunctionAddress if is_gap => Cell::Address(GAP_ADDRESS),
            Column::FunctionAddress => {
                let stored = function.and_then(|of| report.profile.symbols.functions.get(of.id as usize));
                let address = stored.and_then(|stored| stored.address).unwrap_or(0);
                // The classic tool gives a method's token here.
                Cell::Address(if function.is_some_and(Function::is_managed) {
                    ManagedAddress::from(address).token.into()
                } else {
                    address
                })
            }
            Column::FunctionLine => Cell::Number(line(function.and_then(|of| of.line))),
            Column::SourceFile if is_gap => "<Unknown>".into(),
            Column::SourceFile => entry.file.unwrap_or_default().into(),
            Column::ModuleName if is_gap => "UNKNOWN".into(),
            Column::ModuleName => {
                module.map_or(marker.unwrap_or_default().into(), |of| Cell::from(&*of.name()))
            }
            Column::ModulePath => {
                Cell::Text(module.map(|of| of.path().display().to_string()).unwrap_or_default())
            }
            Column::ProcessName => Cell::from(&*process.name),
            Column::ProcessId => Cell::Number(process.pid.into()),
            Column::SourceLine(_) => Cell::Number(line(entry.line)),
            Column::SourceCharacter(_) => Cell::Number(0),
            Column::LineName => Cell::Text(
                entry
                    .file
                    .map(|file| format!("{file};[{0},0]->;[{0},0]", line(entry.line)))
                    .unwrap_or_default(),
            ),
            Column::InstructionAddress => Cell::Address(entry.instruction.unwrap_or(0)),
            Column::Calls => Cell::Number(figures.calls.count),
            Column::Sum(measure, extent) => measure.sum(extent, figures, report).into(),
            Column::Percent(measure, extent) => {
                match measure.sum(extent, figures, report).zip(measure.metric(report)) {
                    Some((sum, metric)) => {
                        Cell::Decimal(100.0 * sum as f64 / report.totals[metric].max(1) as f64)
                    }
                    None => Cell::Unknown,
                }
            }
            Column::PerCall(figure, measure, extent) => {
                measure.per_call(figure, extent, figures, report).into()
            }
            Column::MeanMilliseconds(extent) => {
                match Measure::Elapsed.per_call(CallFigure::Mean, extent, figures, report) {
                    Some(ns) => Cell::Decimal(ns as f64 / 1e6),
                    None if figures.calls.count == 0 && report.probed.elapsed.is_some() => Cell::Decimal(0.0),
                    None => Cell::Unknown,
                }
            }
        }
    }
}

impl Measure {
    fn metric(self, report: &Report) -> Option<usize> {
        match self {
            Measure::Samples => Some(report.profile.run.samples_metric()),
            Measure::Allocations => Some(HeapMetric::Allocations as usize),
            Measure::Bytes => Some(HeapMetric::Bytes as usize),
            Measure::Contentions => Some(LockMetric::Contentions as usize),
            Measure::Blocked => Some(LockMetric::Blocked as usize),
            Measure::Elapsed => report.probed.elapsed,
            Measure::Application => report.probed.application,
            Measure::Probe => report.probed.probe,
        }
    }

    fn sum(self, extent: Extent, figures: &Figures, report: &Report) -> Option<u64> {
        Source::Sum { metric: self.metric(report)?, extent }.value(figures)
    }

    /// Probes keep the shortest and the longest call only in elapsed time, callees included.
    fn per_call(self, figure: CallFigure, extent: Extent, figures: &Figures, report: &Report) -> Option<u64> {
        match (self, extent, figure) {
            (Measure::Elapsed, Extent::Inclusive, _) => figures.calls.get(figure),
            // The sum may hold time of a call that was not counted, which the inclusive mean does not.
            (_, _, CallFigure::Mean) => {
                let mean = self.sum(extent, figures, report)?.checked_div(figures.calls.count)?;
                Some(mean.min(figures.calls.get(CallFigure::Mean).unwrap_or(mean)))
            }
            _ => None,
        }
    }
}

fn is_gap(function: &Function) -> bool {
    function.kind == FunctionKind::Marker(Marker::Truncated)
}

pub(super) fn name(function: &Function) -> String {
    match function.name.strip_suffix("@plt") {
        _ if is_gap(function) => "Unknown Frame(s)".to_owned(),
        Some(import) => format!("THUNK:{import}"),
        None => function.name.to_string(),
    }
}
