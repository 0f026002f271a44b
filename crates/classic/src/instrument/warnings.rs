//! The classic numbers for what the instrumenter finds.

use std::path::Path;

use vesper_instrumenter::on_disk::{self, Account, DiskError, Lookup};
use vesper_instrumenter::{InstrumentError, Selection};
use vesper_spec::Spec;

use super::Request;
use crate::{Numbered, in_classic_terms};

const NO_SUCH_FUNCTION: u16 = 2002;
const LEFT_UNPROBED: u16 = 2003;
const NO_SYMBOLS: u16 = 2006;
const NOTHING_TO_PROBE: u16 = 2007;
const LOST_PERMISSIONS: u16 = 2009;
const NOTHING_SELECTED: u16 = 2010;
const NO_MATCH: u16 = 2011;

/// Drops each spec that matches nothing, with a warning, since one response file often serves many files.
pub fn look_up(request: &mut Request, warn: &mut dyn FnMut(Numbered)) -> Result<(), DiskError> {
    let Lookup { unmatched, stripped } = on_disk::look_up(&request.files, &request.selection)?;
    for path in stripped {
        let text = format!(
            "{} has no symbols, so reports will name most of its functions by address. Build it with -g, or install \
             its debug file.",
            path.display()
        );
        warn(Numbered::new(NO_SYMBOLS, text));
    }
    let Selection { include, exclude, insertions, .. } = &mut request.selection;
    let had_includes = !include.is_empty();
    let mut said = Vec::new();
    for error in unmatched {
        let InstrumentError::NoFunction { flag, spec, .. } = &error else { return Err(error.into()) };
        let is_other = |other: &Spec| other.to_string() != *spec;
        include.retain(is_other);
        exclude.retain(is_other);
        insertions.retain(|insertion| is_other(&insertion.function));
        let number = if flag.starts_with("--") { NO_MATCH } else { NO_SUCH_FUNCTION };
        let warning = Numbered::new(number, in_classic_terms(&error.to_string()));
        if !said.contains(&warning) {
            said.push(warning.clone());
            warn(warning);
        }
    }
    // With no include left, every function would be taken.
    if had_includes && include.is_empty() { Err(DiskError::NothingSelected) } else { Ok(()) }
}

/// For a file in which no function gets probes.
pub fn nothing_selected(selects: bool) -> Numbered {
    match selects {
        true => Numbered::new(
            NOTHING_SELECTED,
            "/Include, /Exclude and /ExcludeSmallFuncs leave no function to probe. /DumpFuncs lists the functions.",
        ),
        false => Numbered::new(
            NOTHING_TO_PROBE,
            "no function can be probed. `vesper instrument --list FILE` says why.",
        ),
    }
}

pub fn left_unprobed(path: &Path, account: &Account) -> Option<Numbered> {
    let count = account.unprobed.iter().filter(|function| function.reason.contains("jump")).count();
    let text = format!(
        "jumps keep {count} of the functions of {} from being probed safely, so their callers get their time. \
         `vesper instrument --list FILE` names them.",
        path.display()
    );
    (count > 0).then(|| Numbered::new(LEFT_UNPROBED, text))
}

/// For one of [`Instrumented::warnings`](on_disk::Instrumented::warnings).
pub fn number_of(warning: &str) -> Option<u16> {
    warning.starts_with(on_disk::LOST_ATTRIBUTES).then_some(LOST_PERMISSIONS)
}
