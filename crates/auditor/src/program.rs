//! What happens once the auditor is loaded, before any of the program's libraries are.

use core::ffi::c_char;

use crate::adviser::{self, Adviser, Reason};
use crate::file::{self, File};
use crate::libraries::Libraries;
use crate::overlay;
use crate::process::{AT_EXECFN, Process, is_our_auditor};
use crate::restart::{self, Loader, Pass};
use crate::static_tls::{self, Grant, StaticTls};
use crate::text::Path;

/// Returns only if the loader is to go on as it is, with what must then watch the libraries' storage.
pub fn start(process: Process, libraries: &mut Libraries) -> Option<StaticTls> {
    let pass = restart::resume(process);
    let adviser = Adviser::of(process);
    // The user's own auditor has the same effect on the loader as ours, so there is nothing to make up for.
    let is_alone = process.auditors().all(is_our_auditor);
    // `ldd` runs nothing.
    let is_listing = process.variable(b"LD_TRACE_LOADED_OBJECTS").is_some();
    if is_listing || matches!(pass, Some(Pass::Unaudited)) {
        return None;
    }

    let loader = Loader::find(process);
    let (wants_libraries, grant) = match pass {
        Some(Pass::Audited(grant)) => (true, grant),
        _ => {
            let (wants_libraries, is_overlaid) =
                adviser.and_then(|adviser| consult(adviser, process, loader)).unwrap_or_default();
            let wants_libraries = wants_libraries && !static_tls::is_only_storage(process);
            let is_listed_twice = process.auditors().filter(|entry| is_our_auditor(entry)).count() > 1;
            if let Ok(loader) = loader
                && (is_overlaid || is_listed_twice || is_alone && !wants_libraries)
            {
                loader.restart(if wants_libraries { Pass::Audited(Grant::NONE) } else { Pass::Unaudited });
            }
            (wants_libraries, Grant::NONE)
        }
    };
    if let Some(adviser) = adviser.filter(|_| wants_libraries) {
        libraries.ask_from_now_on(adviser, process);
    }
    is_alone.then(|| StaticTls::new(process, loader.ok(), grant))
}

/// Says whether the monitor wants to hear of libraries, and whether the copy now lies over the program.
fn consult(adviser: Adviser, process: Process, loader: Result<Loader, Reason>) -> Option<(bool, bool)> {
    let (mut original, mut copy) = (Path::EMPTY, Path::EMPTY);
    let wants_libraries = adviser.ask_about_program(process, &open(process, &mut original)?, &mut copy)?;
    if copy.bytes().is_empty() {
        return Some((wants_libraries, false));
    }
    let result = loader.and_then(|_| adviser::open_copy(&copy));
    let result = result.and_then(|(file, headers)| overlay::lay_over_program(process, &file, &headers));
    if let Err(reason) = result {
        adviser.say_unused(original.bytes(), reason);
    }
    Some((wants_libraries, result.is_ok()))
}

/// The program's file and its path.
pub fn open(process: Process, path: &mut Path) -> Option<File> {
    if !process.was_started_by_loader() && file::push_program_path(path).is_some() {
        return File::open(file::PROGRAM).ok();
    }
    // With no `/proc`, the name given to `exec` may be a script's. The monitor then finds no ELF file.
    file::set_absolute(path, process.executed_name())?;
    File::open(process.auxiliary(AT_EXECFN) as *const c_char).ok()
}
