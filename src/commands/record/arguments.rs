use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use vesper_monitor::{Request, Subject};

use crate::commands::measuring::{Measuring, MeasuringArguments, parse_duration};

#[derive(clap::Args)]
#[command(
    override_usage = "vesper record [OPTIONS] -- PROGRAM [ARG]...\n       vesper record [OPTIONS] --pid PID"
)]
pub struct Arguments {
    /// Attach to this process, its threads and its descendants, until Ctrl-C or --duration
    #[arg(long, conflicts_with = "command")]
    pub pid: Option<u32>,

    /// Stop recording after this long, such as 10s or 500ms. The program runs on
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub duration: Option<Duration>,

    /// Where to save the profile [default: PROGRAM-N.vsp]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The program to run, and its arguments
    #[arg(trailing_var_arg = true, value_name = "PROGRAM", required_unless_present = "pid")]
    command: Vec<OsString>,

    #[command(flatten)]
    measuring: MeasuringArguments,
}

impl Arguments {
    pub fn into_request(self) -> anyhow::Result<Request> {
        let Arguments { pid, duration, output, command, measuring } = self;
        let Measuring { measure, program, is_paused, auto_mark } = measuring.into_parts()?;
        let subject = pid.map_or(Subject::Command(command), Subject::Process);
        Ok(Request { subject, measure, duration, program, output, is_paused, auto_mark })
    }
}
