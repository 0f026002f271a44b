//! The `vesper` command: arguments and printing.

#![forbid(unsafe_code)]

mod commands;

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
    let result = match Cli::parse().command {
        Command::Record(arguments) => commands::record::run(arguments),
        Command::Report(arguments) => commands::report::run(arguments),
        Command::Symbolize(arguments) => commands::symbolize::run(arguments),
        Command::Doctor => commands::doctor::run(),
    };
    result.unwrap_or_else(|error| {
        anstream::eprintln!("vesper: {error:#}");
        ExitCode::from(2)
    })
}
