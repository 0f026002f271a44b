//! `VSInstr`.

use std::ffi::OsString;

use anyhow::anyhow;
use vesper_classic::instrument::{self, Request, warnings};
use vesper_classic::{Numbered, in_classic_terms};
use vesper_instrumenter::Selection;
use vesper_instrumenter::on_disk::{self, DiskError, Instrumented};
use vesper_render::printable;

use super::{note, read, say, shell_word, warn};
use crate::commands::instrument::{only_recorded, print_listings, tally};
use crate::progress::Progress;

pub fn run(arguments: &[OsString]) -> anyhow::Result<()> {
    let Some(line) = read(&instrument::INSTR, arguments)? else { return Ok(()) };
    let mut notes = Vec::new();
    let mut request = instrument::request(&line, &mut notes)?;
    notes.iter().for_each(|text| note(text));
    let silenced = std::mem::take(&mut request.silenced);
    let warn = |number, text: &str| {
        if !silenced.includes(number) {
            warn(number, text);
        }
    };
    let result = if request.only_lists { list(&request) } else { rewrite(request, &warn) };
    result.map_err(|error| match error {
        DiskError::NothingSelected => anyhow!("nothing was instrumented, and no file was changed"),
        error => anyhow!(in_classic_terms(&error.to_string())),
    })
}

fn list(request: &Request) -> Result<(), DiskError> {
    let progress = Progress::new();
    let listings =
        on_disk::list(&request.files, &Selection::default(), &mut |step| progress.show(printable(step)))?;
    drop(progress);
    if request.is_verbose {
        print_listings(&listings).ok();
    } else {
        listings.iter().flat_map(|listing| &listing.functions).for_each(|function| say(&function.name));
    }
    Ok(())
}

fn rewrite(mut request: Request, warn: &dyn Fn(Option<u16>, &str)) -> Result<(), DiskError> {
    let numbered = |warning: Numbered| warn(Some(warning.number), &warning.text);
    let Selection { include, exclude, include_small, .. } = &request.selection;
    let nothing_selected =
        warnings::nothing_selected(!(include.is_empty() && exclude.is_empty() && *include_small));
    let mut outcomes = Vec::new();
    let result = warnings::look_up(&mut request, &mut |warning| numbered(warning)).and_then(|()| {
        let progress = (!request.is_verbose).then(Progress::new);
        let mut show = |step: &str| {
            progress.as_ref().map_or_else(|| say(step), |progress| progress.show(printable(step)))
        };
        let Request { files, output_folder, selection, .. } = &request;
        on_disk::instrument(files, output_folder.as_deref(), selection, &mut show, &mut |outcome| {
            outcomes.push(outcome)
        })
    });
    for Instrumented { path, account, backup, selection_file, warnings, .. } in &outcomes {
        let Some(account) = account else {
            warn(
                Some(nothing_selected.number),
                &format!("{} was left alone: {nothing_selected}", path.display()),
            );
            continue;
        };
        if request.is_verbose {
            print_listings(&on_disk::list(std::slice::from_ref(path), &Selection::default(), &mut |_| {})?)
                .ok();
        }
        say(&format!("Instrumented {}: {}.", path.display(), tally(account)));
        if let Some(backup) = backup {
            say(&format!(
                "The original is {}. Undo: vesper instrument --undo {}",
                backup.display(),
                shell_word(path)
            ));
        }
        if let Some(file) = selection_file {
            say(&only_recorded(file));
            say("Start the program after: eval \"$(VSPerfCLREnv /TraceOn)\"");
        }
        warnings::left_unprobed(path, account).into_iter().for_each(numbered);
        warnings.iter().for_each(|text| warn(warnings::number_of(text), &in_classic_terms(text)));
    }
    if let Err(DiskError::NothingSelected) = result {
        numbered(nothing_selected);
    }
    result
}
