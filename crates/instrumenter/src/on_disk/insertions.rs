use vesper_rewriter::{Inserted, Position, Survey};
use vesper_symbols::FunctionNames;

use super::DiskError;
use crate::error::listed;
use crate::original::Original;

/// Fails if a function cannot take its calls. Warns of those that can run without them.
pub(super) fn check(
    input: &Original,
    survey: &Survey,
    names: &FunctionNames,
    insertions: &[Inserted],
) -> Result<Vec<String>, DiskError> {
    let (mut inlined, mut leaky) = (Vec::new(), Vec::new());
    for calls in insertions.chunk_by(|one, next| one.function == next.function) {
        let function = &survey.functions()[calls[0].function];
        let name = names.name(function.address);
        if let Some(obstacle) = function.obstacle {
            return Err(DiskError::NoInsertion { path: input.path.clone(), function: name, obstacle });
        }
        if let places @ 1.. = names.inlined_at(function.address) {
            inlined.push(format!("{name} at {places} place{}", if places == 1 { "" } else { "s" }));
        }
        let is_at_exit = |call: &Inserted| matches!(call.position, Position::Bottom | Position::After);
        if calls.iter().any(is_at_exit) && survey.has_unseen_exit(calls[0].function) {
            leaky.push(name);
        }
    }
    let inlined = (!inlined.is_empty()).then(|| {
        format!(
            "inlined copies get no inserted calls, and {} has {}. Mark such a function noinline, or name its caller",
            input.name(),
            listed(&inlined)
        )
    });
    let leaky = (!leaky.is_empty()).then(|| {
        format!(
            "the calls inserted at the end of {} are missed where it jumps into other code",
            listed(&leaky)
        )
    });
    Ok(inlined.into_iter().chain(leaky).collect())
}
