//! `VSPerfCLREnv`.

use std::ffi::OsString;

use vesper_classic::Tool;
use vesper_classic::clr_env::{self, CLR_ENV, Mode, Request};

use super::{note, read, warn};
use crate::commands::env::{self, Arguments, Remark};

pub fn run(arguments: &[OsString]) -> anyhow::Result<()> {
    let Some(line) = read(&CLR_ENV, arguments)? else { return Ok(()) };
    let Some(Request { mode, shell }) = clr_env::request(&line)? else { return Ok(()) };
    let linked = std::env::args_os().next().and_then(|name| Tool::named(&name));
    let command = if linked.is_some() { "VSPerfCLREnv" } else { "vesper classic VSPerfCLREnv" };
    let (off, memory) = (matches!(mode, Mode::Sample | Mode::Off), mode == Mode::Memory);
    for remark in env::print(Arguments { shell, off, memory, session: None }, command, arguments)? {
        match remark {
            Remark::Note(text) => note(&text),
            Remark::Warning(text) => warn(None, &text),
        }
    }
    if mode == Mode::Sample {
        note("sampling needs no variables, so /SampleOn only removes those of /TraceOn");
    }
    Ok(())
}
