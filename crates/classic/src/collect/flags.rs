use crate::{Flag, Syntax, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Start,
    Trace,
    Sample,
    Concurrency,
    Output,
    WaitStart,
    User,
    WinCounter,
    AutoMark,
    Timeline,
    Launch,
    Args,
    Attach,
    Detach,
    Timer,
    PageFaults,
    Syscalls,
    Counter,
    Memory,
    GlobalOn,
    GlobalOff,
    ProcessOn,
    ProcessOff,
    ThreadOn,
    ThreadOff,
    Mark,
    Status,
    Shutdown,
    QueryCounters,
}

const OUTPUT: Flag<Key> =
    Flag::new(Key::Output, "Output", "Where to save the profile; .vsp is added if it has no extension")
        .takes("FILE");
const USER: Flag<Key> = Flag::new(Key::User, "User", "Admit this user's processes too; needs root")
    .takes("[DOMAIN\\]NAME")
    .repeats();
const WIN_COUNTER: Flag<Key> = Flag::new(
    Key::WinCounter,
    "WinCounter",
    "Make automatic marks, which carry processor time, working set, context switches and I/O bytes",
)
.takes("PATH")
.repeats();
const AUTO_MARK: Flag<Key> =
    Flag::new(Key::AutoMark, "AutoMark", "The time between automatic marks, in steps of 500; 0 makes none")
        .takes("MS");
const TIMELINE: Flag<Key> = Flag::new(
    Key::Timeline,
    "Timeline",
    "In a trace, time every call and keep the latest, for VSPerfReport /CallTrace",
);
const COUNTER: Flag<Key> = Flag::new(
    Key::Counter,
    "Counter",
    "Sample every RELOAD events of this counter or, when tracing, add a column for it",
)
.takes("NAME[,RELOAD[,TITLE]]")
.repeats();
const CROSS_SESSION: Flag<Key> = Flag::noted(
    "CrossSession",
    "the monitor reaches its user's processes from any login. For another user's, use /User",
)
.alias("CS")
.may_take("N");

pub const CMD: Syntax<Key> = Syntax {
    tool: Tool::Cmd,
    usage: "/FLAG...",
    about: "Starts, steers and ends a Vesper session: the one that VESPER_SESSION names, or else the default one.",
    takes_files: false,
    flags: &[
        Flag::new(Key::Start, "Start", "Start the monitor in the background")
            .takes("Sample|Trace|Concurrency"),
        OUTPUT,
        Flag::new(Key::WaitStart, "WaitStart", "Wait until a monitor is ready, as /Start always does")
            .may_take("SECONDS"),
        USER,
        WIN_COUNTER,
        AUTO_MARK,
        TIMELINE,
        Flag::new(Key::Launch, "Launch", "Start this program in the session, and return").takes("PROGRAM"),
        Flag::new(Key::Args, "Args", "Its arguments, which are split as on Windows").takes_text("\"TEXT\""),
        Flag::new(Key::Attach, "Attach", "Record these running processes").takes("PID|NAME[,...]").repeats(),
        Flag::new(Key::Detach, "Detach", "Let go of these processes, or of all")
            .may_take("PID|NAME[,...]")
            .repeats(),
        Flag::new(
            Key::Timer,
            "Timer",
            "Sample CPU time, every so many nominal cycles; 10000000 unless given",
        )
        .may_take("CYCLES"),
        Flag::new(Key::PageFaults, "PF", "Sample every N page faults; 10 unless given").may_take("N"),
        Flag::new(Key::Syscalls, "Sys", "Sample every N system calls; 10 unless given").may_take("N"),
        COUNTER,
        Flag::new(Key::GlobalOn, "GlobalOn", "Switch the session on"),
        Flag::new(Key::GlobalOff, "GlobalOff", "Switch the session off, with all that was switched on in it"),
        Flag::new(Key::ProcessOn, "ProcessOn", "Switch a process on, even if the session is off")
            .takes("PID")
            .repeats(),
        Flag::new(Key::ProcessOff, "ProcessOff", "Switch a process off").takes("PID").repeats(),
        Flag::new(Key::ThreadOn, "ThreadOn", "Switch a thread on, even if its process is off")
            .takes("TID")
            .repeats(),
        Flag::new(Key::ThreadOff, "ThreadOff", "Switch a thread off").takes("TID").repeats(),
        Flag::new(Key::Mark, "Mark", "Put a mark in the profile").takes("ID[,TEXT]").repeats(),
        Flag::new(Key::Status, "Status", "Print the session's state"),
        Flag::new(
            Key::Shutdown,
            "Shutdown",
            "Wait for every target to end or be detached, then save the profile",
        )
        .may_take("SECONDS"),
        Flag::new(Key::QueryCounters, "QueryCounters", "List the counters that work on this machine"),
        CROSS_SESSION,
        Flag::UNICODE,
        Flag::noted(
            "Console",
            "the program shares this terminal. Redirect VSPerfCmd's streams to redirect its own",
        ),
        Flag::noted(
            "LineOff",
            "lines are looked up from the samples' addresses, and cost the program nothing",
        ),
        Flag::new(
            Key::Memory,
            "GC",
            "Record every allocation and its lifetime, in place of samples or times",
        )
        .may_take("Allocation|Lifetime"),
        Flag::noted("TargetCLR", "a process holds only one version of .NET").takes("VERSION"),
        Flag::refused(
            "Events",
            "Linux has no ETW. /Sys and /PF sample system calls and page faults, and `perf record -e` records the \
             kernel's other events",
        ),
        Flag::refused(
            "Admin",
            "Vesper has no driver or service to manage. `vesper doctor` says what you may do here",
        ),
        Flag::refused("Driver", "Vesper needs no driver. `vesper doctor` says what works here"),
    ],
};

pub const MON: Syntax<Key> = Syntax {
    tool: Tool::Mon,
    usage: "/Trace|/Sample|/Concurrency [/FLAG]...",
    about: "Runs a session's monitor in the foreground, until VSPerfCmd /Shutdown or Ctrl-C.",
    takes_files: false,
    flags: &[
        Flag::new(Key::Trace, "Trace", "Record instrumented programs"),
        Flag::new(Key::Sample, "Sample", "Sample the programs that VSPerfCmd launches or attaches to"),
        Flag::new(
            Key::Concurrency,
            "Concurrency",
            "Record the waits of the programs that VSPerfCmd launches",
        ),
        OUTPUT,
        COUNTER,
        WIN_COUNTER,
        AUTO_MARK,
        TIMELINE,
        USER,
        CROSS_SESSION,
        Flag::UNICODE,
        Flag::COVERAGE,
    ],
};
