//! Several runs of one recording, in one file.
//!
//! A recording takes over its process for good, so each run is made by a `vesper record` of its own.

use std::ffi::OsString;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use vesper_kernel::launch::HeldChild;
use vesper_kernel::witness::Witness;
use vesper_profile::{Notice, Profile};

use crate::output::{Output, in_temporary_folder, rescue};
use crate::relay::{self, Relay};
use crate::{RecordError, Recorded, Request};

/// From here on, a status is Vesper's own failure, a program that could not start, or a signal.
const FAILURES: i32 = 125;
/// Saving the runs so far takes at most a second and this part of the time.
const SAVING_DIVISOR: u32 = 10;

/// `recorder` gives the command that records one run into a file, and `starting` is told each run's number. If the
/// first run leaves no profile, its recorder has said why, and the outcome is only its status.
pub fn repeat(
    request: Request,
    times: u32,
    recorder: &dyn Fn(&Path) -> Vec<OsString>,
    starting: &mut dyn FnMut(u32),
) -> Result<Result<Recorded, ExitStatus>, RecordError> {
    request.check()?;
    let folder =
        in_temporary_folder(|folder| tempfile::Builder::new().prefix("vesper-runs-").tempdir_in(folder))?;
    let mut input = std::fs::File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let input_start = input.stream_position().ok();
    let output = Output::claim(request.output.as_deref(), request.series, request.program, &request.subject)?;
    let (mut runs, mut notices, mut last_status) = (Vec::new(), Vec::new(), None);
    let (started, mut saving) = (Instant::now(), Duration::ZERO);
    for number in 1..=times {
        starting(number);
        if let Some(start) = input_start {
            input.seek(SeekFrom::Start(start))?;
        }
        let file = folder.path().join(format!("{number}.vsp"));
        let (status, was_interrupted) = record_one(&recorder(&file))?;
        let is_odd = last_status.replace(status).is_some_and(|earlier| earlier != status);
        let is_last = was_interrupted || is_odd || status.code().is_none_or(|code| code >= FAILURES);
        // A run that was broken off would spoil the mean of the whole ones.
        if runs.is_empty() || !is_last {
            let Ok(opened) = vesper_profile::open(&file) else { break };
            runs.push(opened.profile);
        }
        if is_last {
            let why = if was_interrupted { "was interrupted".into() } else { format!("ended with {status}") };
            let text =
                format!("Run {number} of {times} {why}, so the series stopped. The file has {}.", runs.len());
            notices.extend((runs.len() < times as usize).then(|| Notice::warning(text)));
            break;
        }
        if number < times && saving <= Duration::from_secs(1) + started.elapsed() / SAVING_DIVISOR {
            let began = Instant::now();
            // In case Vesper is killed. The last save reports any fault.
            let _ = Profile::of_runs(runs.clone()).map(|so_far| output.compact(&so_far));
            saving += began.elapsed();
        }
    }
    let Some(mut profile) = Profile::of_runs(runs) else {
        output.abandon();
        return Ok(Err(last_status.unwrap_or_default()));
    };
    if input.metadata().is_ok_and(|it| it.file_type().is_fifo()) && !profile.run.attached {
        notices.push(Notice::fallback(
            "Standard input was a pipe, which only the first run could read. If the program needs it, give it a file.",
        ));
    }
    profile.quality.notices.extend(notices);
    let path = output.path().to_owned();
    let (path, error) = match output.replace(&profile) {
        Ok(()) => (path, None),
        Err(cause) => match (rescue(&profile), RecordError::Output { path, cause }) {
            (Ok(path), error) => (path, Some(error)),
            (Err(_), error) => return Err(error),
        },
    };
    Ok(Ok(Recorded { profile, path, error, status: last_status }))
}

/// Also says whether a signal asked for the end, which a program may handle and still exit with 0.
fn record_one(command: &[OsString]) -> io::Result<(ExitStatus, bool)> {
    let witness = Witness::start()?;
    let child = HeldChild::new(command, &[])?;
    let mut relay = Relay::new(child.pid(), witness);
    let signals = relay::take_signals()?;
    let started = child.release().wait();
    let status = relay.await_end_with(&signals, || {}).status;
    // The next child must not inherit them blocked.
    signals.release();
    started.map(|()| (status, relay.was_asked_to_end))
}
