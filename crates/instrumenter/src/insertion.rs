//! Calls of the control API that are put into a file.

use vesper_protocol::api::{Call, Control};
use vesper_protocol::switch::Level;
pub use vesper_rewriter::Position;
use vesper_spec::Spec;

/// A call to make in every function that the spec matches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Insertion {
    pub position: Position,
    pub function: Spec,
    pub control: Control,
}

/// Which side of a function's own probes a pair of calls stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Inside,
    Outside,
}

impl Insertion {
    /// Start and Stop, which record the function and its callees.
    pub fn start(side: Side, function: Spec, level: Level) -> [Insertion; 2] {
        Insertion::pair([Call::Start, Call::Stop], side, function, level)
    }

    /// Suspend and Resume, which leave them out.
    pub fn suspend(side: Side, function: Spec, level: Level) -> [Insertion; 2] {
        Insertion::pair([Call::Suspend, Call::Resume], side, function, level)
    }

    fn pair([first, last]: [Call; 2], side: Side, function: Spec, level: Level) -> [Insertion; 2] {
        let calls = match side {
            Side::Inside => [(Position::Top, first), (Position::Bottom, last)],
            Side::Outside => [(Position::Before, first), (Position::After, last)],
        };
        calls.map(|(position, call)| Insertion {
            position,
            function: function.clone(),
            control: Control::Switch(call, level),
        })
    }
}
