mod arguments;
mod repeat;

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use vesper_monitor::{Progress, RecordError, Recorded};
use vesper_render::printable;

pub use self::arguments::Arguments;
use super::report::print_summary;
use super::session::shortened;

/// The target's own exit codes stay distinct from Vesper's.
pub const OWN_FAILURE: u8 = 125;

pub fn run(arguments: Arguments) -> ExitCode {
    ExitCode::from(record(arguments).unwrap_or_else(|error| {
        say(&error.to_string());
        error.downcast_ref().map_or(OWN_FAILURE, RecordError::exit_code)
    }))
}

fn record(arguments: Arguments) -> anyhow::Result<u8> {
    let (runs, is_one_run) = (arguments.runs(), arguments.one_run.is_some());
    let called_from = arguments.called_from.clone();
    let recorded = match runs {
        1 => record_once(arguments)?,
        _ => match repeat::repeat(arguments.into_request()?, runs)? {
            Ok(recorded) => recorded,
            Err(status) => {
                return Ok(Some(exit_code(status)).filter(|&code| code != 0).unwrap_or(OWN_FAILURE));
            }
        },
    };
    let has_returned = called_from.is_some_and(|folder| std::env::set_current_dir(folder).is_ok());
    if !is_one_run {
        print_summary(
            &recorded.profile,
            if has_returned { shortened(&recorded.path) } else { &recorded.path },
        );
    }
    match (recorded.error, recorded.status) {
        (Some(error), _) => Err(error.into()),
        (None, status) => Ok(status.map_or(0, exit_code)),
    }
}

fn record_once(arguments: Arguments) -> anyhow::Result<Recorded> {
    let (pid, duration) = (arguments.pid, arguments.duration.map(humantime::format_duration));
    // The summary of the series has the notices.
    let is_one_run = arguments.one_run.is_some();
    let request = arguments.into_request()?;
    let (is_paused, mut spinner) = (request.is_paused, None);
    let recorded = vesper_monitor::record(request, &mut |step| {
        let Progress::Started { session, notices } = step else { return show_progress(&mut spinner, step) };
        notices.iter().filter(|_| !is_one_run).for_each(|notice| say(&notice.text));
        match (pid, &duration) {
            (Some(pid), Some(duration)) => say(&format!("recording process {pid} for {duration}")),
            (Some(pid), None) => say(&format!("recording process {pid}; Ctrl-C detaches and saves")),
            (None, _) => {}
        }
        if is_paused {
            say(&format!("paused. To switch recording on, type: vesper session on --session {session}"));
        }
    });
    drop(spinner);
    Ok(recorded?)
}

/// As a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(0) as u8
}

pub fn show_progress(spinner: &mut Option<crate::progress::Progress>, step: Progress) {
    let mut show = |text| spinner.get_or_insert_with(crate::progress::Progress::new).show(text);
    match step {
        Progress::Instrumenting(step) => show(printable(step).into_owned()),
        Progress::ReadingSymbols(module) => show(format!("reading the symbols of {}", printable(module))),
        Progress::Fetching(what) => show(format!("{}; Ctrl-C skips that", printable(what))),
        Progress::Launching(doubt) => {
            *spinner = None;
            doubt.into_iter().for_each(|doubt| say(&format!("so far, {doubt}")));
        }
        Progress::Started { .. } => {}
    }
}

/// A closed standard error must not end the recording.
pub fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "vesper: {}", printable(text));
}
