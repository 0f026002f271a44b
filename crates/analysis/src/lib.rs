//! From a profile and a filter to views. Nothing here reads a file or prints.
//!
//! 1. [`Analysis::new`] works out what no filter changes: the [`Function`]s, and whose code each is.
//! 2. [`Analysis::select`] applies a [`Filter`] and gives a [`Selection`].
//! 3. Each view is a method of the selection, in a file of its own under `views`. Nearly all grow one
//!    call tree and add it up by some key, so their [`Figures`] have a value for every metric present.
//!    In an instrumented run they also have [`Calls`]. A [`Field`] is one figure under its public name.
//! 4. [`Selection::report`] puts a [`View`] with its totals and its [`Trust`] in a [`Report`], to render.
//! 5. A [`Comparison`] sets the runs of two builds side by side, for a [`Diff`] or to [`check`] budgets.

#![forbid(unsafe_code)]

mod bound;
mod by_process;
mod calls;
mod catalog;
mod caveat;
mod compare;
mod error;
mod field;
mod figures;
mod filter;
mod findings;
mod focus;
mod heap;
mod locks;
mod ownership;
mod probe_caveats;
mod report;
mod selection;
#[cfg(any(test, feature = "sketch"))]
pub mod sketch;
mod slowdown;
#[cfg(test)]
mod tests;
mod tree;
mod views;
mod waits;

pub use bound::{Bound, MarkName, TimeRange};
pub use by_process::ByProcess;
pub use calls::{CallFigure, Calls};
pub use catalog::{Function, FunctionKind};
pub use caveat::Caveat;
pub use compare::budget::{Budget, Finding, Increase, Limit, Obstacle, Standing};
pub use compare::diff::{Cause, Diff, DiffOptions, DiffRow, DiffView};
pub use compare::flaws::Flaw;
pub use compare::gate::{Verdict, check};
pub use compare::identities::Identity;
pub use compare::measure::Measure;
pub use compare::noise::{Change, RUNS_FOR_A_SPREAD, Trend};
pub use compare::paths::GrownPath;
pub use compare::{CompareError, Comparison, Recording};
pub use error::Error;
pub use field::{Doubt, Field, Probed, Source};
pub use figures::{Extent, Figures, Lead, Row};
pub use filter::{Filter, Neighbours};
pub use findings::{Fault, FaultKind};
pub use locks::{WaitRow, lock_kind};
pub use report::{CutShort, Report, Trust, View};
pub use selection::{Analysis, Selection};
pub use views::allocations::Allocations;
pub use views::build::{Build, BuildRow, IdleStretch, ProgramRow};
pub use views::call_spans::{CallSpans, SpanLane, SpanRow};
pub use views::call_tree::{CallTree, TreeOptions, TreeRow};
pub use views::caller_callee::{CallRow, CallerCallee, Edge, Role};
pub use views::heap_sizes::HeapPoint;
pub use views::hot_path::{Heat, HotPath};
pub use views::instructions::InstructionRow;
pub use views::lifetimes::{ClassRow, Died};
pub use views::lines::LineRow;
pub use views::marks::{MarkRow, Marks};
pub use views::modules::ModuleRow;
pub use views::processes::{ProcessRow, ThreadRow};
pub use views::resources::Resources;
pub use views::slowest::{Difference, SlowCall, SlowRow, Slowest};
pub use views::stacks::{Charge, StackFrame, Stacks};
pub use views::summary::{
    HeapList, HeapSummary, Hidden, LockSummary, NextStep, OwnRow, Rankings, Share, Summary, Times, WorkRow,
};
pub use views::timeline::{Lane, Timeline};
pub use waits::WaitShare;
