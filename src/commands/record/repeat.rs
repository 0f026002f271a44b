//! `vesper record --repeat N`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use vesper_monitor::{Recorded, Request};

use super::say;

/// Each run gets the options that this process was given. The error is the status of a run that saved nothing.
pub fn repeat(request: Request, times: u32) -> anyhow::Result<Result<Recorded, ExitStatus>> {
    let vesper = std::env::current_exe()?;
    let recorder = |file: &Path| {
        let start: [OsString; 4] = [(&vesper).into(), "record".into(), "--one-run".into(), file.into()];
        start.into_iter().chain(std::env::args_os().skip(2)).collect()
    };
    Ok(vesper_monitor::repeat(request, times, &recorder, &mut |run| say(&format!("run {run} of {times}")))?)
}
