//! `VSPerfCLREnv`.

use vesper_instrumenter::dotnet::Shell;

use crate::{Flag, Line, LineError, Syntax, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Here(Mode),
    ForService(Mode),
    Shell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Trace,
    Sample,
    Memory,
    Off,
}

const NO_INTERACTION: &str =
    "Vesper does not time database queries. /TraceOn times the methods that make them";

pub const CLR_ENV: Syntax<Key> = Syntax {
    tool: Tool::ClrEnv,
    usage: "/FLAG",
    about: "Prints the lines that set the variables by which .NET programs take part in a trace.\n\
            It cannot set them itself, so run it as: eval \"$(VSPerfCLREnv /TraceOn)\"",
    takes_files: false,
    flags: &[
        Flag::new(Key::Here(Mode::Trace), "TraceOn", "Set the variables"),
        Flag::new(Key::Here(Mode::Sample), "SampleOn", "Remove them, since sampling needs none"),
        Flag::new(Key::Here(Mode::Off), "Off", "Remove them"),
        Flag::new(
            Key::ForService(Mode::Trace),
            "GlobalTraceOn",
            "As /TraceOn, for the systemd unit of a service",
        ),
        Flag::new(Key::ForService(Mode::Sample), "GlobalSampleOn", "As /SampleOn, for such a unit"),
        Flag::new(Key::ForService(Mode::Off), "GlobalOff", "As /Off, for such a unit"),
        Flag::new(
            Key::Here(Mode::Memory),
            "TraceGC",
            "Set the variables that record objects and their lifetimes",
        ),
        Flag::new(Key::Here(Mode::Memory), "TraceGCLife", "As /TraceGC"),
        Flag::new(Key::Here(Mode::Memory), "SampleGC", "As /TraceGC"),
        Flag::new(Key::Here(Mode::Memory), "SampleGCLife", "As /TraceGC"),
        Flag::new(Key::ForService(Mode::Memory), "GlobalTraceGC", "As /TraceGC, for such a unit"),
        Flag::new(Key::ForService(Mode::Memory), "GlobalTraceGCLife", "As /GlobalTraceGC"),
        Flag::new(Key::ForService(Mode::Memory), "GlobalSampleGC", "As /GlobalTraceGC"),
        Flag::new(Key::ForService(Mode::Memory), "GlobalSampleGCLife", "As /GlobalTraceGC"),
        Flag::new(Key::Shell, "Shell", "The form of the lines; sh unless given or run by fish")
            .takes("sh|fish|systemd"),
        Flag::noted("SampleLineOff", "lines cost the program nothing"),
        Flag::refused("InteractionOn", NO_INTERACTION),
        Flag::refused("GlobalInteractionOn", NO_INTERACTION),
    ],
};

pub struct Request {
    pub mode: Mode,
    pub shell: Option<Shell>,
}

/// `None` if the line has only flags with no effect.
pub fn request(line: &Line<Key>) -> Result<Option<Request>, LineError> {
    let shell =
        line.find(Key::Shell).map(|given| given.text()?.parse().map_err(|why| given.bad(why))).transpose()?;
    let mut requests = line.flags.iter().filter_map(|given| match given.key {
        Key::Here(mode) => Some(Request { mode, shell }),
        Key::ForService(mode) => Some(Request { mode, shell: shell.or(Some(Shell::Systemd)) }),
        Key::Shell => None,
    });
    match (requests.next(), requests.next()) {
        (None, _) if shell.is_none() => Ok(None),
        (Some(only), None) => Ok(Some(only)),
        _ => Err(LineError::Combination(
            "give one of /TraceOn, /SampleOn and /Off, of the GC flags, or of their Global forms".into(),
        )),
    }
}
