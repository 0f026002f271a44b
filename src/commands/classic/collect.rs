//! `VSPerfCmd` and `VSPerfMon`.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use vesper_classic::collect::{self, CheckError, Listed, NO_COUNTERS, Operation};
use vesper_classic::{Numbered, in_classic_terms};
use vesper_monitor::Progress;
use vesper_monitor::session::{self, Change, Event, Sampling, Saved, Session, SessionError, Started, Target};
use vesper_protocol::message::MEMORY_VARIABLE;
use vesper_render::printable;

use super::{note, read, say, shell_word, warn};

const POLL: Duration = Duration::from_millis(50);

pub fn command(arguments: &[OsString]) -> anyhow::Result<()> {
    let Some(line) = read(&collect::CMD, arguments)? else { return Ok(()) };
    let operations = checked(|notes| collect::operations(&line, notes))?;
    check_launch(&operations).map_err(explain)?;
    let mut is_new_and_unused = false;
    for operation in operations {
        let starts = matches!(operation, Operation::Start(_));
        let is_preparation = matches!(operation, Operation::RecordMemory);
        if let Err(error) = carry_out(operation) {
            // So that the mended line can be typed again.
            if is_new_and_unused && Session::find(None).and_then(Session::stop).is_ok() {
                note("the monitor that this line started has been shut down again");
            }
            return Err(error.downcast().map_or_else(|other| other, explain));
        }
        is_new_and_unused = starts || is_new_and_unused && is_preparation;
    }
    Ok(())
}

pub fn monitor(arguments: &[OsString]) -> anyhow::Result<()> {
    let Some(line) = read(&collect::MON, arguments)? else { return Ok(()) };
    let plan = checked(|notes| collect::monitor_plan(&line, notes))?;
    let saved = session::run(plan, &mut |event| match event {
        Event::Ready(started) => say_started(&started),
        Event::Entered(target) => say(&format!("Attached to {}.", name(&target))),
        Event::Left(target) => say(&format!("Detached from {}.", name(&target))),
    });
    say_saved(saved.map_err(explain)?)
}

fn checked<T>(check: impl FnOnce(&mut Vec<String>) -> Result<T, CheckError>) -> anyhow::Result<T> {
    let mut notes = Vec::new();
    let result = check(&mut notes).map_err(|error| match error {
        CheckError::Line(error) => error.into(),
        CheckError::Numbered(error) => error.into(),
        CheckError::Session(error) => explain(error),
    })?;
    notes.iter().for_each(|text| note(text));
    Ok(result)
}

/// Before the start, which replaces an older profile.
fn check_launch(operations: &[Operation]) -> Result<(), SessionError> {
    let plan =
        operations.iter().find_map(|it| if let Operation::Start(plan) = it { Some(plan) } else { None });
    let command = operations
        .iter()
        .find_map(|it| if let Operation::Launch(command, _) = it { Some(command) } else { None });
    let Some((plan, command)) = plan.zip(command) else { return Ok(()) };
    let mut spinner = None;
    plan.check_launch(command, &mut |step| {
        if let Progress::Instrumenting(step) = step {
            spinner.get_or_insert_with(crate::progress::Progress::new).show(printable(step));
        }
    })
}

fn carry_out(operation: Operation) -> anyhow::Result<()> {
    let session = || Session::find(None);
    match operation {
        Operation::ListCounters => list_counters(),
        Operation::Start(plan) => {
            let is_paused = plan.is_paused;
            say_started(&session::start(*plan)?);
            if is_paused {
                say("Switched the session off.");
            }
        }
        Operation::AwaitStart(limit) => await_start(limit)?,
        Operation::RecordMemory => {
            session()?.record_memory()?;
            say("The session records memory.");
        }
        Operation::Launch(command, sampling) => launch(&session()?, &command, sampling)?,
        Operation::Attach(which, sampling) => {
            let outcome = session()?.attach(&which, sampling)?;
            outcome.targets.iter().for_each(|target| say(&format!("Attached to {}.", name(target))));
            warn_of(&outcome.warnings);
        }
        Operation::Change(scope, change) => {
            let outcome = session()?.change(scope, change)?;
            say(&format!("Switched {scope} {}.", if change == Change::On { "on" } else { "off" }));
            warn_of(&outcome.warnings);
        }
        Operation::Mark(id, text) => {
            let outcome = session()?.mark(id, &text)?;
            say(&format!("Wrote mark {id}."));
            warn_of(&outcome.warnings);
        }
        Operation::Detach(which) => {
            let outcome = session()?.detach(&which)?;
            outcome.targets.iter().for_each(|target| say(&format!("Detached from {}.", name(target))));
            if outcome.targets.is_empty() && outcome.warnings.is_empty() {
                say("No process was attached.");
            }
            warn_of(&outcome.warnings);
        }
        Operation::Status => {
            let status = session()?.status()?;
            collect::describe(&status).iter().for_each(|line| say(line));
            warn_of(&status.warnings);
        }
        Operation::Shutdown(limit) => shut_down(session()?, limit)?,
    }
    Ok(())
}

fn await_start(limit: Option<Duration>) -> Result<(), SessionError> {
    let (began, mut has_said) = (Instant::now(), false);
    loop {
        match Session::find(None) {
            Err(SessionError::NoSession { name, .. })
                if limit.is_none_or(|limit| began.elapsed() < limit) =>
            {
                if !std::mem::replace(&mut has_said, true) {
                    say(&format!("Waiting for the monitor of session {name} to start."));
                }
                std::thread::sleep(POLL);
            }
            found => return found?.status().map(|_| say("The monitor is ready.")),
        }
    }
}

fn launch(session: &Session, command: &[OsString], sampling: Option<Sampling>) -> Result<(), SessionError> {
    if std::env::var_os(&*MEMORY_VARIABLE.to_string_lossy()).is_some_and(|value| value == "1") {
        session.record_memory()?;
    }
    let mut spinner = None;
    let launched = session.launch(command, sampling, &mut |step| match step {
        Progress::Instrumenting(step) => {
            spinner.get_or_insert_with(crate::progress::Progress::new).show(printable(step))
        }
        Progress::Launching(doubt) => {
            spinner = None;
            doubt.into_iter().for_each(|doubt| warn(None, doubt));
        }
        _ => {}
    })?;
    say(&format!("Launched {} as process {}.", command[0].display(), launched.pid));
    warn_of(&launched.warnings);
    Ok(())
}

fn shut_down(session: Session, limit: Option<Duration>) -> anyhow::Result<()> {
    let names = |targets: &[Target]| targets.iter().map(name).collect::<Vec<_>>().join(", ");
    let running = session.await_targets(Some(Duration::ZERO))?;
    if !running.is_empty() {
        say(&format!("Waiting for {} to end, or for VSPerfCmd /Detach.", names(&running)));
        let left = session.await_targets(limit)?;
        if !left.is_empty() {
            bail!(
                "the time ran out while waiting for {}. The monitor is still running, and its file is open. To end \
                 it without waiting, use VSPerfCmd /Detach /Shutdown",
                names(&left)
            );
        }
    }
    say_saved(session.stop()?)
}

fn list_counters() {
    let (counters, no_hardware) = collect::list_counters();
    say(&format!("{:26}{:24}{:8}Trace", "Counter", "Classic name", "Sample"));
    for Listed { name, classic_name, samples, traces } in counters {
        let [samples, traces] = [samples, traces].map(|works| if works { "yes" } else { "no" });
        say(&format!("{name:26}{:24}{samples:8}{traces}", classic_name.unwrap_or("-")));
    }
    if let Some(why) = no_hardware {
        say(&format!("No CPU counter works here: {why}"));
    }
}

fn say_started(started: &Started) {
    say(&format!("Started the monitor of session {}. Its file is {}.", started.name, started.path.display()));
    warn_of(&started.warnings);
}

fn say_saved(Saved { path, why_empty, error }: Saved) -> anyhow::Result<()> {
    say(&format!("Shut down the monitor, and saved {}.", path.display()));
    match why_empty {
        Some(why) => warn_of(&[why]),
        None => say(&format!("Next: vesper report {}", shell_word(&path))),
    }
    error.map_or(Ok(()), |error| Err(anyhow!(error)))
}

fn warn_of(warnings: &[String]) {
    warnings.iter().for_each(|warning| warn(None, &in_classic_terms(warning)));
}

fn name(target: &Target) -> String {
    format!("process {} ({})", target.pid, target.name)
}

fn explain(error: SessionError) -> anyhow::Error {
    match error {
        SessionError::CounterUnavailable(text) => Numbered::new(NO_COUNTERS, text).into(),
        SessionError::AlreadyRunning { name, .. } => anyhow!(
            "the monitor of session {name} is already running. End it with VSPerfCmd /Shutdown, or set VESPER_SESSION \
             to another name"
        ),
        SessionError::NotSampling => anyhow!(
            "the session is a trace, so it has no sampling event. Leave out /Timer, /PF and /Sys, and give /Counter \
             on the line with /Start"
        ),
        other => anyhow!(in_classic_terms(&other.to_string())),
    }
}
