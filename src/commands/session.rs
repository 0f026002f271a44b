//! `vesper session`. Standard output has only what a script would read: a process id, or the status.

mod arguments;
mod status;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::anyhow;
use vesper_monitor::Measure;
use vesper_monitor::session::{self, Change, Outcome, Plan, Sampling, Session, SessionError, Target};
use vesper_render::printable;

pub use self::arguments::Arguments;
use self::arguments::{Action, Format, Steer, Whose};
use super::record::{exit_code, say, show_progress};
use super::report::print_summary;

const TARGETS_NAMED: usize = 5;

pub fn run(Arguments { session: name, action }: Arguments) -> anyhow::Result<ExitCode> {
    let done = match action {
        Action::Start(arguments) => arguments.into_plan(name).and_then(start).map(|()| 0),
        Action::Steer(action) => steer(name.as_deref(), action),
    };
    done.map(ExitCode::from).or_else(|error| match error.downcast_ref() {
        Some(SessionError::CannotRun { message, exit_code }) => {
            say(message);
            Ok(ExitCode::from(*exit_code))
        }
        // An error can quote the names of processes.
        _ => Err(anyhow!("{}", printable(&error.to_string()))),
    })
}

fn start(plan: Plan) -> anyhow::Result<()> {
    let flag = plan.name.as_ref().map(|name| format!(" --session {name}")).unwrap_or_default();
    let next = match plan.measure {
        Measure::Samples(_) => format!("vesper session attach{flag} PID, or launch{flag} -- PROGRAM"),
        Measure::Hooks(_) => format!("vesper session launch{flag} -- PROGRAM"),
        Measure::Calls(_) => {
            format!("run an instrumented program, or vesper session launch{flag} -- PROGRAM")
        }
    };
    let is_paused = plan.is_paused;
    let started = session::start(plan)?;
    warn(&started.warnings);
    say(&format!("session {} is ready, and saves to {}", started.name, shortened(&started.path).display()));
    say(&format!("next: {next}"));
    if is_paused {
        say(&format!("paused. To switch recording on, type: vesper session on{flag}"));
    }
    Ok(())
}

fn steer(name: Option<&str>, action: Steer) -> anyhow::Result<u8> {
    let session = Session::find(name)?;
    let change = |whose: Whose, change| session.change(whose.scope(), change).map(|it| warn(&it.warnings));
    match action {
        Steer::Launch { wait, command, choice } => {
            return launch(&session, &command, choice.into_sampling(), wait);
        }
        Steer::Attach { processes, choice } => {
            tell("attached", session.attach(&processes, choice.into_sampling())?)
        }
        Steer::Detach { processes } => tell("detached", session.detach(&processes)?),
        Steer::On(whose) => change(whose, Change::On)?,
        Steer::Off(whose) => change(whose, Change::Off)?,
        Steer::Suspend(whose) => change(whose, Change::Suspend)?,
        Steer::Resume(whose) => change(whose, Change::Resume)?,
        Steer::Reset(whose) => change(whose, Change::Reset)?,
        Steer::Mark { id, text } => warn(&session.mark(id, &text.unwrap_or_default())?.warnings),
        Steer::Status { format } => {
            let status = session.status()?;
            warn(&status.warnings);
            print(&match format {
                Format::Text => status::to_text(&status),
                Format::Json => serde_json::to_string_pretty(&status)? + "\n",
            })?;
        }
        Steer::Stop { wait } => stop(session, wait)?,
    }
    Ok(0)
}

fn launch(
    session: &Session,
    command: &[OsString],
    sampling: Option<Sampling>,
    waits: bool,
) -> anyhow::Result<u8> {
    let mut spinner = None;
    let launched = session.launch(command, sampling, &mut |step| show_progress(&mut spinner, step))?;
    warn(&launched.warnings);
    if waits {
        say(&format!("launched process {}", launched.pid));
        Ok(exit_code(launched.wait()?))
    } else {
        print(&format!("{}\n", launched.pid))?;
        Ok(0)
    }
}

fn stop(session: Session, wait: Option<Option<Duration>>) -> anyhow::Result<()> {
    if let Some(limit) = wait {
        let mut running = session.await_targets(Some(Duration::ZERO))?;
        if !running.is_empty() {
            say(&format!("waiting for {}", listed(&running)));
            running = session.await_targets(limit)?;
        }
        if !running.is_empty() {
            say(&format!("the time is up, so the session ends without waiting for {}", listed(&running)));
        }
    }
    let spinner = crate::progress::Progress::new();
    spinner.show("saving the profile");
    let saved = session.stop();
    drop(spinner);
    let saved = saved?;
    let path = shortened(&saved.path);
    match path.is_file().then(|| vesper_profile::open(path)) {
        Some(Ok(opened)) => print_summary(&opened.profile, path),
        _ => {
            warn(saved.why_empty.as_slice());
            say(&format!("saved {}", path.display()));
        }
    }
    saved.error.map_or(Ok(()), |error| Err(anyhow!(error)))
}

fn tell(verb: &str, Outcome { targets, warnings }: Outcome) {
    if !targets.is_empty() {
        say(&format!("{verb} {}", listed(&targets)));
    }
    warn(&warnings);
}

fn listed(targets: &[Target]) -> String {
    let named = targets.iter().take(TARGETS_NAMED).map(|Target { pid, name }| format!("{name} ({pid})"));
    let named = named.collect::<Vec<_>>().join(", ");
    match targets.len().saturating_sub(TARGETS_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Without the working folder, if it is under that.
pub fn shortened(path: &Path) -> &Path {
    std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path)
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
}

/// A reader that has had enough is no error.
fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
