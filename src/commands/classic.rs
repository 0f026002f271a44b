mod clr_env;
mod collect;
mod install;
mod instrument;
mod report;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use vesper_classic::{Numbered, Tool};
use vesper_render::{printable, shell_word};

#[derive(clap::Args)]
#[command(
    arg_required_else_help = true,
    override_usage = "vesper classic TOOL [/FLAG]...\n       vesper classic --install DIR"
)]
pub struct Arguments {
    /// Put links in this folder, by which Vesper answers to the tools' own names
    #[arg(long, value_name = "DIR", conflicts_with = "line")]
    install: Option<PathBuf>,

    /// VSPerfCmd, VSPerfMon, VSInstr, VSPerfReport or VSPerfCLREnv, in any case, and its arguments. TOOL '/?' lists them
    #[arg(value_name = "TOOL", trailing_var_arg = true, allow_hyphen_values = true)]
    line: Vec<OsString>,
}

pub fn run(Arguments { install, line }: Arguments) -> anyhow::Result<ExitCode> {
    if let Some(folder) = install {
        return install::run(&folder);
    }
    let name = line.first().cloned().unwrap_or_default();
    match Tool::named(&name) {
        Some(tool) => Ok(run_tool(tool, &line[1..])),
        None => bail!(
            "{} is not a classic tool. They are {}",
            printable(&name.to_string_lossy()),
            Tool::ALL.map(Tool::name).join(", ")
        ),
    }
}

/// Runs the tool whose name the binary was started under, if any.
pub fn run_if_linked() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let tool = Tool::named(&words.next()?)?;
    Some(run_tool(tool, &words.collect::<Vec<_>>()))
}

fn run_tool(tool: Tool, arguments: &[OsString]) -> ExitCode {
    let result: anyhow::Result<()> = match tool {
        Tool::Cmd => collect::command(arguments),
        Tool::Mon => collect::monitor(arguments),
        Tool::Instr => instrument::run(arguments),
        Tool::Report => report::run(arguments),
        Tool::ClrEnv => clr_env::run(arguments),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    complain("Error", error.downcast_ref().map(|error: &Numbered| error.number), &format!("{error:#}"));
    ExitCode::from(2)
}

/// The work is done by now, so a closed pipe is no failure.
fn say(line: &str) {
    writeln!(io::stdout(), "{}", printable(line)).ok();
}

fn complain(severity: &str, number: Option<u16>, text: &str) {
    let number = number.map(|number| format!(" VSP{number}")).unwrap_or_default();
    writeln!(io::stderr(), "{severity}{number}: {}", printable(text)).ok();
}

fn note(text: &str) {
    complain("Note", None, text);
}

fn warn(number: Option<u16>, text: &str) {
    complain("Warning", number, text);
}

/// Reads a tool's line and prints its notes. `None` means that the help was wanted, and has been printed.
fn read<K: Copy>(
    syntax: &vesper_classic::Syntax<K>,
    arguments: &[OsString],
) -> anyhow::Result<Option<vesper_classic::Line<K>>> {
    let line = syntax.read(arguments)?;
    match &line {
        Some(line) => line.notes.iter().for_each(|text| note(text)),
        None => syntax.help().lines().for_each(say),
    }
    Ok(line)
}
