use vesper_spec::{Outline, Spec};

use super::{OwnRow, Share};
use crate::figures::share;
use crate::{Function, FunctionKind, Row, Selection};

/// More programs than this are not worth naming on a command line.
const MAX_PROCESS_FLAGS: usize = 3;

/// Of the total. The callers of a function with less explain nothing.
const LEAST_SHARE: f64 = 0.05;

/// The view that is most likely to answer the user's next question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NextStep {
    pub view: &'static str,
    /// A spec for the function to look at.
    pub function: Option<String>,
    /// The programs to filter by, so that the view's figures agree with the summary's.
    pub processes: Vec<String>,
    /// It takes `--hide-idle` for that too.
    pub hides_idle: bool,
}

impl Selection<'_> {
    pub(super) fn next_step(
        &self,
        own_code: &[OwnRow],
        most_work: &[&Row],
        programs: &[Share],
        hides_samples: bool,
    ) -> Option<NextStep> {
        let busiest = || {
            let code = most_work.iter().find(|row| row.function.module.is_some())?;
            let is_large = share(code.figures.inclusive[self.lead.metric], self.total()) >= LEAST_SHARE;
            (is_large || self.is_instrumented()).then_some(code.function)
        };
        let (view, function) = match own_code.first().map(|own| own.row.function) {
            _ if self.total() == 0 => return None,
            _ if self.profile.run.is_contention() => ("resources", None),
            Some(function)
                if function.file.is_some() && !function.is_generated() && !self.is_instrumented() =>
            {
                ("lines", Some(function))
            }
            Some(function) => ("caller-callee", Some(function)),
            None if programs.iter().filter(|program| program.weight > 0).count() > MAX_PROCESS_FLAGS => {
                ("processes", None)
            }
            None => busiest().map_or(("call-tree", None), |function| ("caller-callee", Some(function))),
        };
        let sampled = programs.iter().filter(|program| program.weight > 0).take(MAX_PROCESS_FLAGS);
        let processes =
            sampled.filter(|_| hides_samples && view != "processes").map(|program| program.name.to_owned());
        Some(NextStep {
            view,
            function: function.map(|function| self.shortest_spec(function)),
            processes: processes.collect(),
            hides_idle: self.set_aside.is_some(),
        })
    }

    /// The fewest last segments that tell the function from all but its own overloads and instances.
    pub(crate) fn shortest_spec(&self, function: &Function) -> String {
        let outline = Outline::of(&function.name);
        let word = outline.last_segment();
        let rivals: Vec<&str> = (self.catalog.functions.iter())
            .filter(|other| other.kind != FunctionKind::Program && other.name.contains(word))
            .map(|other| &*other.name)
            .filter(|name| Outline::of(name).path != outline.path)
            .collect();
        let tails: Vec<&str> = outline.tails().collect();
        let matching = tails.into_iter().rev().filter_map(|tail| Some((tail, tail.parse::<Spec>().ok()?)));
        let mut matching = matching.filter(|(tail, spec)| {
            // A closure's or operator's own segment may be unique, but it tells the reader nothing.
            let is_accessor = function.is_managed() && matches!(*tail, "get" | "set");
            !is_accessor
                && !tail.starts_with(['{', '-'])
                && !tail.starts_with("operator()")
                && spec.matches(&function.name)
        });
        let unique = matching.clone().find(|(_, spec)| !rivals.iter().any(|rival| spec.matches(rival)));
        unique.or_else(|| matching.next_back()).map_or(&*function.name, |(tail, _)| tail).to_owned()
    }
}
