//! The `vesper` command: arguments and printing.

#![forbid(unsafe_code)]

mod commands;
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
    /// Show a view of a profile
    Report(commands::report::Arguments),
    /// Apply symbols that were found after a profile was recorded
    Symbolize(commands::symbolize::Arguments),
    /// Say what works on this machine, why not, and the remedy
    Doctor,
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error)
            if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|word| word == "record") =>
        {
            let _ = error.print();
            return ExitCode::from(commands::record::OWN_FAILURE);
        }
        Err(error) => error.exit(),
    };
    let result = match cli.command {
        Command::Record(arguments) => return commands::record::run(arguments),
        Command::Report(arguments) => commands::report::run(arguments),
        Command::Symbolize(arguments) => commands::symbolize::run(arguments),
        Command::Doctor => commands::doctor::run(),
    };
    result.unwrap_or_else(|error| {
        anstream::eprintln!("vesper: {error:#}");
        ExitCode::from(2)
    })
}
