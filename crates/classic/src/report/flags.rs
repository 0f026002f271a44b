use crate::{Flag, Syntax, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Summary,
    CallTrace,
    Xml,
    Output,
    SummaryFile,
    PrintMarks,
    SymbolPath,
    DebugSymPath,
    PackSymbols,
    ClearPackedSymbols,
    StartTime,
    EndTime,
    MsFilter,
    Process,
    Thread,
    JustMyCode,
    Diff,
    DiffTable,
    DiffColumn,
    DiffThreshold,
    QueryDiffTables,
}

pub const SYNTAX: Syntax<Key> = Syntax {
    tool: Tool::Report,
    usage: "FILE [/FLAG]...",
    about: "Writes summaries of a profile (.vsp or .vsps), compares two, and manages symbols.",
    takes_files: true,
    flags: &[
        Flag::new(
            Key::Summary,
            "Summary",
            "Write a file for each type: Function, CallTree, CallerCallee, Module, Line, Ip, Mark, Counter, Header, \
             Process, Thread, or All",
        )
        .takes("TYPE[,TYPE]...")
        .repeats(),
        Flag::new(Key::CallTrace, "CallTrace", "Write each entry, exit and mark of a trace that was started with /Timeline"),
        Flag::new(Key::Xml, "Xml", "Write the summaries as XML, not CSV"),
        Flag::new(Key::Output, "Output", "A folder for the files, or the start of their names").takes("PATH"),
        Flag::new(Key::SummaryFile, "SummaryFile", "Save a .vsps file: a smaller profile, divided in time only at its marks"),
        Flag::new(Key::PrintMarks, "PrintMarks", "Print the marks and their times"),
        Flag::new(Key::SymbolPath, "SymbolPath", "Also look here for programs, libraries and debug files")
            .takes("FOLDER[;FOLDER]...")
            .repeats(),
        Flag::new(Key::DebugSymPath, "DebugSymPath", "Print each place tried for symbols, and the outcome"),
        Flag::new(Key::PackSymbols, "PackSymbols", "Store in the profile any better symbols than it carries"),
        Flag::new(
            Key::ClearPackedSymbols,
            "ClearPackedSymbols",
            "Take function names and lines out of the profile, if they can be found again",
        ),
        Flag::new(Key::StartTime, "StartTime", "Only from this time in the run").takes("MS"),
        Flag::new(Key::EndTime, "EndTime", "Only up to this time in the run").takes("MS"),
        Flag::new(Key::MsFilter, "MsFilter", "Only this stretch of the run, in milliseconds").takes("START,DURATION"),
        Flag::new(Key::Process, "Process", "Only this process").takes("PID"),
        Flag::new(Key::Thread, "Thread", "Only this thread").takes("TID[,PID]"),
        Flag::new(
            Key::JustMyCode,
            "JustMyCode",
            "Hide library functions, but for those that call your code (caller) or that it calls (callee)",
        )
        .may_take("[caller][,callee]"),
        Flag::new(Key::Diff, "Diff", "Compare two profiles, the baseline first. A value is as for /DiffThreshold").may_take("N"),
        Flag::new(Key::DiffTable, "DiffTable", "What to compare: Function (the default), Module, Line, CallTree or Type").takes("TABLE"),
        Flag::new(Key::DiffColumn, "DiffColumn", "The column to compare; by default the exclusive percentage").takes("COLUMN"),
        Flag::new(Key::DiffThreshold, "DiffThreshold", "Hide smaller changes, in the column's unit").takes("N"),
        Flag::new(Key::QueryDiffTables, "QueryDiffTables", "List the tables and columns that two profiles can be compared by"),
        Flag::always_so("NoLogo", "there is never a banner"),
        Flag::UNICODE,
        Flag::refused(
            "FilterFile",
            "the format of Visual Studio's .vspf files is not published. Use /StartTime, /EndTime, /Process and \
             /Thread, or `vesper report --from mark:1 --to mark:2`",
        ),
        Flag::refused("UserRulesDirectory", "there are no performance rules to add to. `vesper report` gives advice in its summary"),
    ],
};
