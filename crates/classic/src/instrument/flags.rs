use vesper_protocol::api::Call;

use crate::{Flag, Syntax, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    OutputPath,
    Include,
    Exclude,
    ExcludeSmallFuncs,
    DumpFuncs,
    Mark,
    Control,
    Start,
    Suspend,
    Only(Call),
    NoWarn,
    Verbose,
}

const fn only(call: Call, name: &'static str, help: &'static str) -> Flag<Key> {
    Flag::new(Key::Only(call), name, help).takes("POSITION,SPEC").repeats()
}

pub const INSTR: Syntax<Key> = Syntax {
    tool: Tool::Instr,
    usage: "FILE... [/FLAG]...",
    about: "Puts probes into programs and shared libraries. Each is replaced, and its original kept as FILE.orig.\n\
            A .NET assembly stays as it is, and its selection is recorded as FILE.vesper.\n\
            A SPEC is a function, such as Shop::Cart::add or Shop::*. A POSITION is Before, Top, Bottom or After.",
    takes_files: true,
    flags: &[
        Flag::new(Key::OutputPath, "OutputPath", "Write the results here, and leave the files alone")
            .takes("DIR"),
        Flag::new(Key::Include, "Include", "Probe only these functions").takes("SPEC[;...]").repeats(),
        Flag::new(Key::Exclude, "Exclude", "Do not probe these; wins over /Include")
            .takes("SPEC[;...]")
            .repeats(),
        Flag::new(
            Key::ExcludeSmallFuncs,
            "ExcludeSmallFuncs",
            "Do not probe functions that call nothing, have no loop and have at most 20 instructions",
        ),
        Flag::new(Key::DumpFuncs, "DumpFuncs", "Print the functions' names, and change nothing"),
        Flag::new(Key::Mark, "Mark", "Insert a mark").takes("POSITION,SPEC,ID").repeats(),
        Flag::new(Key::Control, "Control", "Whose switch the inserted calls move; Thread unless given")
            .takes("Thread|Process|Global"),
        Flag::new(Key::Start, "Start", "Switch on while the function runs, and off afterwards")
            .takes("Inside|Outside,SPEC")
            .repeats(),
        Flag::new(Key::Suspend, "Suspend", "Suspend recording while the function runs")
            .takes("Inside|Outside,SPEC")
            .repeats(),
        only(Call::Start, "StartOnly", "Insert a StartProfile"),
        only(Call::Stop, "StopOnly", "Insert a StopProfile"),
        only(Call::Suspend, "SuspendOnly", "Insert a SuspendProfile"),
        only(Call::Resume, "ResumeOnly", "Insert a ResumeProfile"),
        Flag::new(Key::NoWarn, "NoWarn", "Silence the warnings with these numbers, or all")
            .may_take("N[;...]")
            .repeats(),
        Flag::new(Key::Verbose, "Verbose", "Print each step, and each function with whether it got probes"),
        Flag::UNICODE,
        Flag::COVERAGE,
        Flag::refused("Logfile", "it belongs to /Coverage. To keep a log, add /Verbose > FILE 2>&1"),
    ],
};
