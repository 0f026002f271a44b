use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use vesper_monitor::{Progress, RecordError, Request, Subject};
use vesper_render::printable;
use vesper_sampler::{Event, Mechanism, Rate, Settings};

use super::report::print_summary;

/// The target's own exit codes stay distinct from Vesper's.
pub const OWN_FAILURE: u8 = 125;

#[derive(clap::Args)]
#[command(
    override_usage = "vesper record [OPTIONS] -- PROGRAM [ARG]...\n       vesper record [OPTIONS] --pid PID"
)]
pub struct Arguments {
    /// Attach to this process, its threads and its descendants, until Ctrl-C or --duration
    #[arg(long, conflicts_with = "command")]
    pid: Option<u32>,

    /// Stop recording after this long, such as 10s or 500ms. The program runs on
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,

    /// How to measure
    #[arg(long, default_value = "sample")]
    method: Method,

    /// cpu, wall, page-faults, syscalls, or a hardware counter as perf names it
    #[arg(long, default_value = "cpu")]
    event: Event,

    /// Samples a second [default: 997]
    #[arg(long, value_name = "HZ", conflicts_with = "period")]
    frequency: Option<u64>,

    /// Events between samples, or nanoseconds for cpu and wall [default: 11 page faults, 1 system call]
    #[arg(long, value_name = "N")]
    period: Option<u64>,

    /// For cpu and wall [default: perf, or timer where perf events are denied]
    #[arg(long)]
    sampler: Option<Sampler>,

    /// Under a launcher, the descendant that the summary is about
    #[arg(long, value_name = "NAME")]
    program: Option<String>,

    /// Where to save the profile [default: PROGRAM-N.vsp]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The program to run, and its arguments
    #[arg(trailing_var_arg = true, value_name = "PROGRAM", required_unless_present = "pid")]
    command: Vec<OsString>,
}

#[derive(Clone, clap::ValueEnum)]
enum Method {
    /// Read the stacks at intervals
    Sample,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sampler {
    /// Perf events: stops only a thread whose stack is too deep to copy
    Perf,
    /// CPU-time timers and ptrace: fewer samples, but sees kernel time without root
    Timer,
}

/// A bare number is seconds.
fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    };
    duration.and_then(
        |duration| if duration.is_zero() { Err("it must be more than zero".into()) } else { Ok(duration) },
    )
}

pub fn run(arguments: Arguments) -> ExitCode {
    ExitCode::from(record(arguments).unwrap_or_else(|error| {
        say(&error.to_string());
        error.exit_code()
    }))
}

fn record(arguments: Arguments) -> Result<u8, RecordError> {
    let Arguments {
        pid,
        duration,
        method: Method::Sample,
        event,
        frequency,
        period,
        sampler,
        program,
        output,
        command,
    } = arguments;
    let mechanism = sampler.map(|sampler| match sampler {
        Sampler::Perf => Mechanism::Perf,
        Sampler::Timer => Mechanism::Timer,
    });
    let settings =
        Settings::new(event, frequency.map(Rate::Frequency).or(period.map(Rate::Period)), mechanism)?;
    let subject = pid.map_or(Subject::Command(command), Subject::Process);

    let mut progress = None;
    let recorded =
        vesper_monitor::record(Request { subject, settings, duration, program, output }, &mut |step| {
            match step {
                Progress::Started(notices) => {
                    notices.iter().for_each(|notice| say(&notice.text));
                    match (pid, duration.map(humantime::format_duration)) {
                        (Some(pid), Some(duration)) => {
                            say(&format!("recording process {pid} for {duration}"))
                        }
                        (Some(pid), None) => {
                            say(&format!("recording process {pid}; Ctrl-C detaches and saves"))
                        }
                        (None, _) => {}
                    }
                }
                Progress::ReadingSymbols(module) => {
                    progress
                        .get_or_insert_with(crate::progress::Progress::new)
                        .show(format!("reading the symbols of {}", printable(module)));
                }
            }
        });
    drop(progress);
    let recorded = recorded?;
    print_summary(&recorded.profile, &recorded.path);
    match (recorded.output_error, recorded.status) {
        (Some(error), _) => Err(error),
        (None, Some(status)) => {
            Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(0) as u8)
        }
        (None, None) => Ok(0),
    }
}

/// A closed standard error must not end the recording.
fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "vesper: {}", printable(text));
}
