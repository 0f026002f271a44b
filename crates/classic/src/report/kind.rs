use vesper_analysis::{Report, Selection};
use vesper_profile::{Method, Profile};

use super::{Format, Table, functions, run, types};

/// A type of `/Summary`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Header,
    Function,
    CallTree,
    CallerCallee,
    Module,
    Line,
    Ip,
    Mark,
    Counter,
    Process,
    Thread,
    Allocation,
    Type,
    Life,
    Contention,
}

/// The classic types that no profile has, each with the reason.
pub(super) const ABSENT: [(&str, &str); 2] = [
    ("RuleWarnings", "there are no performance rules. `vesper report` gives advice in its summary"),
    ("ETW", "Linux has no Event Tracing for Windows. /Summary:Counter has context switches and I/O"),
];

impl Kind {
    pub const ALL: [Kind; 15] = [
        Kind::Header,
        Kind::Function,
        Kind::CallTree,
        Kind::CallerCallee,
        Kind::Module,
        Kind::Line,
        Kind::Ip,
        Kind::Mark,
        Kind::Counter,
        Kind::Process,
        Kind::Thread,
        Kind::Allocation,
        Kind::Type,
        Kind::Life,
        Kind::Contention,
    ];

    /// As `/Summary` takes it. It is also a row's element in XML.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Header => "Header",
            Kind::Function => "Function",
            Kind::CallTree => "CallTree",
            Kind::CallerCallee => "CallerCallee",
            Kind::Module => "Module",
            Kind::Line => "Line",
            Kind::Ip => "IP",
            Kind::Mark => "Mark",
            Kind::Counter => "Counter",
            Kind::Process => "Process",
            Kind::Thread => "Thread",
            Kind::Allocation => "Allocation",
            Kind::Type => "Type",
            Kind::Life => "Life",
            Kind::Contention => "Contention",
        }
    }

    /// In the file's name, and the element around the rows in XML.
    pub(super) fn title(self) -> String {
        format!("{}Summary", if self == Kind::Mark { "Marks" } else { self.name() })
    }

    /// Such as `_FunctionSummary.csv`.
    pub fn file_ending(self, format: Format) -> String {
        format!("_{}.{}", self.title(), if format == Format::Xml { "xml" } else { "csv" })
    }

    /// Why the profile cannot give it.
    pub(super) fn lack(self, profile: &Profile) -> Option<&'static str> {
        match self {
            Kind::Line | Kind::Ip if profile.run.method() == Method::Instrument => {
                Some("probes measure whole functions. Use /Summary:Function, or record with /Start:Sample")
            }
            Kind::Counter if profile.marks.iter().all(|mark| mark.usage.is_none()) => {
                Some("no mark of this profile has counters. Record with /WinCounter, or use /Summary:Mark")
            }
            Kind::Allocation | Kind::Type | Kind::Life if !profile.run.is_memory() => {
                Some("this profile has no allocations. Record with VSPerfCmd /GC")
            }
            Kind::Contention if !profile.run.is_contention() => {
                Some("this profile has no waits. Record with VSPerfCmd /Start:Concurrency")
            }
            _ => None,
        }
    }

    /// `report` is any of the selection's, for its totals.
    pub fn table<'a>(
        self,
        selection: &Selection<'a>,
        report: &'a Report<'a>,
        format: Format,
    ) -> Result<Table<'a>, vesper_analysis::Error> {
        Ok(match self {
            Kind::Header => run::header(report),
            Kind::Function => functions::functions(selection, report)?,
            Kind::CallTree => functions::call_tree(selection, report, format)?,
            Kind::CallerCallee => functions::caller_callee(selection, report)?,
            Kind::Module => functions::modules(selection, report),
            Kind::Line => functions::lines(selection, report)?,
            Kind::Ip => functions::instructions(selection, report)?,
            Kind::Mark | Kind::Counter => run::marks(self, selection),
            Kind::Process => run::processes(selection),
            Kind::Thread => run::threads(selection),
            Kind::Allocation | Kind::Contention => functions::classes(self, selection, report)?,
            Kind::Type | Kind::Life => types::types(self, selection, report)?,
        })
    }
}
