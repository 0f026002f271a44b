use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, FromArgMatches};
use vesper_monitor::{Request, Series, Subject};
use vesper_project::Keys;

use crate::commands::measuring::{Measuring, MeasuringArguments, parse_duration};
use crate::commands::saving;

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

    /// Record this many runs in one file, which gives diff and check a spread to judge by
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: Option<u32>,

    /// For `--repeat`: record only one of the runs, into this file, and print no summary
    #[arg(long, hide = true)]
    pub one_run: Option<PathBuf>,

    /// Where to save the profile [default: PROGRAM-N.vsp]
    #[arg(short, long, value_name = "FILE", value_parser = saving::path_parser())]
    output: Option<PathBuf>,

    /// For `vesper run`: the folder and the name from which the profile's name is made
    #[arg(long, hide = true, num_args = 2, allow_hyphen_values = true)]
    series: Vec<PathBuf>,

    /// For `vesper run`: the folder in which the user will type what the summary suggests
    #[arg(long, hide = true)]
    pub called_from: Option<PathBuf>,

    /// The program to run, and its arguments
    #[arg(trailing_var_arg = true, value_name = "PROGRAM", required_unless_present = "pid")]
    command: Vec<OsString>,

    #[command(flatten)]
    measuring: MeasuringArguments,
}

impl Arguments {
    pub fn runs(&self) -> u32 {
        self.repeat.filter(|_| self.one_run.is_none()).unwrap_or(1)
    }

    pub fn into_request(self) -> anyhow::Result<Request> {
        if self.runs() > 1 && self.pid.is_some() && self.duration.is_none() {
            anyhow::bail!("--repeat with --pid needs --duration, or the first run would never end");
        }
        let Arguments { pid, duration, output, series, one_run, command, measuring, .. } = self;
        let output = one_run.or(output);
        let series = series.first().zip(series.last());
        let series = series.map(|(folder, name)| Series::new(folder, &name.to_string_lossy()));
        let Measuring { measure, program, is_paused, auto_mark } = measuring.into_parts()?;
        let subject = pid.map_or(Subject::Command(command), Subject::Process);
        Ok(Request { subject, measure, duration, program, output, series, is_paused, auto_mark })
    }

    /// The one source of the keys in `vesper.toml`, and of the choices in the wizard and the Explorer.
    pub fn as_keys() -> Keys {
        Keys::new(Arguments::augment_args(clap::Command::new("record")), |matches| {
            Ok(Arguments::from_arg_matches(matches)?.into_request()?.check()?)
        })
    }
}
