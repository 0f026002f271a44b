//! `/Status`, under the classic labels.

use vesper_monitor::session::{Level, State, Status, Verdict};

/// Lines of text, which hold names that targets chose.
pub fn describe(status: &Status) -> Vec<String> {
    let threads: usize = status.processes.iter().map(|process| process.threads.len()).sum();
    let mut lines = vec![
        field("Session", &status.session),
        field("Output File Name", &status.file),
        field(
            "Collection Mode",
            if status.method == "instrument" { "TRACE".into() } else { status.method.to_uppercase() },
        ),
    ];
    lines.extend(status.event.iter().map(|event| field("Sample Event", event)));
    lines.extend([
        field("Active Processes", status.processes.len()),
        field("Active Threads", threads),
        field("Marks", status.marks),
    ]);
    lines.extend(counts("Global ", status.verdict));
    for process in &status.processes {
        lines.extend([
            String::new(),
            field("Process", &process.name),
            field("Process ID", process.pid),
            field("Num Threads", process.threads.len()),
        ]);
        lines.extend(counts("", process.verdict));
        lines.push(field("Recorded", reason(process.verdict)));
        let differing =
            process.threads.iter().filter(|thread| reason(thread.verdict) != reason(process.verdict));
        lines
            .extend(differing.map(|thread| field(&format!("Thread {}", thread.tid), reason(thread.verdict))));
    }
    let users: Vec<&str> = [&status.owner].into_iter().chain(&status.users).map(String::as_str).collect();
    lines.extend([String::new(), field("Users", users.join(", "))]);
    lines
}

fn field(label: &str, value: impl std::fmt::Display) -> String {
    format!("{label:27} : {value}")
}

fn counts(prefix: &str, verdict: Verdict) -> [String; 2] {
    let is_started = matches!(verdict.state, State::On | State::Suspended);
    [
        field(&format!("{prefix}Start/Stop Count"), u8::from(is_started)),
        field(&format!("{prefix}Suspend/Resume Count"), verdict.suspends),
    ]
}

fn reason(verdict: Verdict) -> String {
    let level = match verdict.decided_by {
        Level::Session => "the session",
        Level::Process => "the process",
        Level::Thread => "the thread",
    };
    match verdict.state {
        State::On => format!("yes, {level} is on"),
        State::Off => format!("no, {level} is off"),
        State::Stopped => format!("no, the program stopped {level}"),
        State::Suspended => format!("no, {level} is suspended"),
        State::Detached => "no, it is not attached".into(),
        State::NoProbes => "no, it has no probes".into(),
    }
}
