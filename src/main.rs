//! The `vesper` command: arguments and printing.

#![forbid(unsafe_code)]

mod commands;
mod messages;
mod progress;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A profiler for Linux programs that needs no root and no rebuild.
#[derive(Parser)]
#[command(name = "vesper", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program or attach to one, save a profile, and print its summary
    Record(commands::record::Arguments),
    /// Choose a target and a method by answering a few questions, and save them in vesper.toml
    Init,
    /// Record a target of vesper.toml
    Run(commands::run::Arguments),
    /// Record any number of processes in the background, and switch recording on and off
    Session(commands::session::Arguments),
    /// Put probes into programs and libraries on disk, list their functions, or undo that
    Instrument(commands::instrument::Arguments),
    /// Print the shell lines by which .NET programs join a session that instruments: eval "$(vesper env)"
    Env(commands::env::Arguments),
    /// Show a view of a profile
    Report(commands::report::Arguments),
    /// Show profiles in a web page, and launch the targets of vesper.toml from it
    View(commands::view::Arguments),
    /// Write a profile for pprof, the Firefox Profiler, speedscope, Perfetto or KCachegrind, or as a flame graph
    Export(commands::export::Arguments),
    /// Make a profile of a perf.data file, a pprof file or folded stacks
    Import(commands::import::Arguments),
    /// Compare two profiles, and lead with the change that explains most
    Diff(commands::diff::Arguments),
    /// Hold profiles against the budgets in vesper.toml
    Check(commands::check::Arguments),
    /// Apply symbols that were found after a profile was recorded
    Symbolize(commands::symbolize::Arguments),
    /// Write the headers, library, Rust crate and C# source of the control API
    Sdk(commands::sdk::Arguments),
    /// Print the script by which a shell completes Vesper's commands
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    ManPages {
        #[arg(value_name = "DIR")]
        folder: std::path::PathBuf,
    },
    /// Say what works on this machine, why not, and the remedy
    Doctor,
    /// Run VSPerfCmd, VSPerfMon, VSInstr, VSPerfReport or VSPerfCLREnv, or install links with those names
    Classic(commands::classic::Arguments),
}

fn main() -> ExitCode {
    vesper_monitor::live_within_limits();
    if let Some(code) = commands::classic::run_if_linked().or_else(commands::cargo::run_if_linked) {
        return code;
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error)
            if error.use_stderr()
                && std::env::args_os().nth(1).is_some_and(|word| word == "record" || word == "run") =>
        {
            let _ = error.print();
            return ExitCode::from(commands::record::OWN_FAILURE);
        }
        Err(error) => error.exit(),
    };
    let result = match cli.command {
        Command::Record(arguments) => return commands::record::run(arguments),
        Command::Init => commands::init::run(),
        Command::Run(arguments) => return commands::run::run(arguments),
        Command::Session(arguments) => commands::session::run(arguments),
        Command::Instrument(arguments) => commands::instrument::run(arguments),
        Command::Env(arguments) => commands::env::run(arguments),
        Command::Report(arguments) => commands::report::run(arguments),
        Command::View(arguments) => commands::view::run(arguments),
        Command::Export(arguments) => commands::export::run(arguments),
        Command::Import(arguments) => commands::import::run(arguments),
        Command::Diff(arguments) => commands::diff::run(arguments),
        Command::Check(arguments) => commands::check::run(arguments),
        Command::Symbolize(arguments) => commands::symbolize::run(arguments),
        Command::Sdk(arguments) => commands::sdk::run(arguments),
        Command::Completions { shell } => commands::manual::completions(shell),
        Command::ManPages { folder } => commands::manual::man_pages(&folder),
        Command::Doctor => commands::doctor::run(),
        Command::Classic(arguments) => commands::classic::run(arguments),
    };
    result.unwrap_or_else(|error| {
        messages::eprintln!("vesper: {error:#}");
        ExitCode::from(2)
    })
}
