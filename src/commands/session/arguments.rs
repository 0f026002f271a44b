use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::TypedValueParser;
use vesper_monitor::session::{Plan, Sampling, Scope, Which};
use vesper_monitor::{Rotation, SHORTEST_PART};
use vesper_sampler::{Event, Rate};

use crate::commands::measuring::{Measuring, MeasuringArguments, parse_duration};
use crate::commands::saving;

#[derive(clap::Args)]
pub struct Arguments {
    /// The session to act on; root can also name USER/NAME [default: $VESPER_SESSION, or default]
    #[arg(long, global = true, value_name = "NAME", display_order = 100)]
    pub session: Option<String>,

    #[command(subcommand)]
    pub action: Action,
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Start a monitor in the background, and return once it is ready
    Start(Box<Start>),
    #[command(flatten)]
    Steer(Steer),
}

#[derive(clap::Subcommand)]
pub enum Steer {
    /// Start a program in the session, and print its process id
    #[command(override_usage = "vesper session launch [OPTIONS] -- PROGRAM [ARG]...")]
    Launch {
        /// Wait for the program, and exit with its status
        #[arg(long)]
        wait: bool,

        /// The program to run, and its arguments
        #[arg(trailing_var_arg = true, value_name = "PROGRAM", required = true)]
        command: Vec<OsString>,

        #[command(flatten)]
        choice: Choice,
    },
    /// Take running processes into the session
    Attach {
        /// A name means every process that has it
        #[arg(value_name = "PID|NAME", required = true, value_parser = which())]
        processes: Vec<Which>,

        #[command(flatten)]
        choice: Choice,
    },
    /// Stop recording processes, and leave them running
    Detach {
        /// [default: all]
        #[arg(value_name = "PID|NAME", value_parser = which())]
        processes: Vec<Which>,
    },
    /// Switch recording on
    On(Whose),
    /// Switch recording off, and unset every "on" beneath
    Off(Whose),
    /// Hold recording, whatever the switches say. Suspends nest
    Suspend(Whose),
    /// Undo one suspend
    Resume(Whose),
    /// Unset the switch of a process or a thread, so that it follows the wider one
    Reset(Whose),
    /// Note this moment, for `vesper report --from mark:ID`
    Mark {
        /// From 1 up. It can be used again
        id: u32,
        text: Option<String>,
    },
    /// List each process and thread, whether it is recorded, and which switch decides that
    Status {
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// End the session, save its profile and print the summary. The targets run on
    Stop {
        /// First wait for the targets to end, for at most this long
        #[arg(long, value_name = "TIME", value_parser = parse_duration)]
        wait: Option<Option<Duration>>,
    },
}

fn which() -> impl TypedValueParser<Value = Which> {
    crate::commands::names::parser().try_map(|name| name.parse())
}

#[derive(clap::Args)]
pub struct Start {
    /// Where to save the profile [default: SESSION-N.vsp]
    #[arg(short, long, value_name = "FILE", value_parser = saving::path_parser())]
    output: Option<PathBuf>,

    /// Let this user's processes join; needs root, and can be repeated
    #[arg(long = "user", value_name = "NAME")]
    users: Vec<String>,

    /// Close a profile this often, such as 60s, as FILE.000001.vsp and so on
    #[arg(long, value_name = "TIME", value_parser = parse_rotate)]
    rotate: Option<Duration>,

    /// Delete the oldest closed profiles beyond this number
    #[arg(long, value_name = "N", default_value = "10", requires = "rotate")]
    keep: NonZeroUsize,

    #[command(flatten)]
    measuring: MeasuringArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For the first launch or attach of a sampling session")]
pub struct Choice {
    /// Sample this event in place of the session's
    #[arg(long)]
    event: Option<Event>,

    /// Samples a second
    #[arg(long, value_name = "HZ", conflicts_with = "period", requires = "event")]
    frequency: Option<u64>,

    /// Events between samples, or nanoseconds for cpu and wall
    #[arg(long, value_name = "N", requires = "event")]
    period: Option<u64>,
}

#[derive(clap::Args)]
pub struct Whose {
    /// Act on this process, not on the whole session
    #[arg(long, conflicts_with = "tid")]
    pid: Option<u32>,

    /// Act on this thread
    #[arg(long)]
    tid: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Start {
    pub fn into_plan(self, name: Option<String>) -> anyhow::Result<Plan> {
        let Measuring { measure, program, is_paused, auto_mark } = self.measuring.into_parts()?;
        let rotation = self.rotate.map(|every| Rotation { every, keep: self.keep });
        Ok(Plan {
            name,
            measure,
            program,
            output: self.output,
            is_paused,
            users: self.users,
            auto_mark,
            rotation,
        })
    }
}

impl Choice {
    pub fn into_sampling(self) -> Option<Sampling> {
        let rate = self.frequency.map(Rate::Frequency).or(self.period.map(Rate::Period));
        Some(Sampling { event: self.event?, rate })
    }
}

impl Whose {
    pub fn scope(&self) -> Scope {
        self.pid.map(Scope::Process).or(self.tid.map(Scope::Thread)).unwrap_or(Scope::Session)
    }
}

fn parse_rotate(text: &str) -> Result<Duration, String> {
    match parse_duration(text)? {
        every if every < SHORTEST_PART => Err(format!("it must be {SHORTEST_PART:?} or more")),
        every => Ok(every),
    }
}
