use std::time::Duration;

use vesper_monitor::session::{Level, State, Status, Verdict};
use vesper_render::printable;

pub fn to_text(status: &Status) -> String {
    let Status { session, monitor, file, method, event, owner, users, elapsed_ns, marks, verdict, .. } =
        status;
    let elapsed = humantime::format_duration(Duration::from_secs(elapsed_ns / 1_000_000_000));
    let facts = [
        ("Session", format!("{session}, for {elapsed}; the monitor is process {monitor}")),
        ("File", file.clone()),
        ("Method", [method].into_iter().chain(event).cloned().collect::<Vec<_>>().join(", ")),
        ("Users", [owner].into_iter().chain(users).cloned().collect::<Vec<_>>().join(", ")),
        ("Switch", state(verdict, Level::Session)),
        ("Marks", marks.to_string()),
    ];
    let mut text: String = facts.map(|(label, fact)| format!("{label:9}{}\n", printable(&fact))).concat();
    if status.processes.is_empty() {
        return text + "\nNo process is in the session.\n";
    }
    text += &format!("\n{:>8} {:>8}  {:8}  {:28}  Name\n", "Process", "Thread", "Recorded", "Decided by");
    for process in &status.processes {
        text += &row(&process.pid.to_string(), "", &process.name, &process.verdict, Level::Process);
        for thread in &process.threads {
            text += &row("", &thread.tid.to_string(), &thread.name, &thread.verdict, Level::Thread);
        }
    }
    text
}

fn row(pid: &str, tid: &str, name: &str, verdict: &Verdict, level: Level) -> String {
    let recorded = if verdict.recorded { "yes" } else { "no" };
    let decider = match verdict.decided_by {
        Level::Session => "session",
        Level::Process => "process",
        Level::Thread => "thread",
    };
    let reason = format!("{decider}: {}", state(verdict, level));
    format!("{pid:>8} {tid:>8}  {recorded:8}  {reason:28}  {}\n", printable(name))
}

/// `level` is that of the row.
fn state(verdict: &Verdict, level: Level) -> String {
    let word = match verdict.state {
        State::On => "on",
        State::Off => "off",
        State::Stopped => "stopped by the API",
        State::Suspended => "suspended",
        State::Detached => "not attached",
        State::NoProbes => "no probes",
    };
    let is_told = verdict.state == State::Suspended && verdict.decided_by == level;
    match verdict.suspends {
        0 => word.to_owned(),
        1 if is_told => word.to_owned(),
        count if is_told => format!("{word} ×{count}"),
        count => format!("{word}; suspended ×{count}"),
    }
}
