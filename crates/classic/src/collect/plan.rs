//! The flags that describe a new session.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use vesper_collector::HookSettings;
use vesper_instrumenter::Selection;
use vesper_monitor::Measure;
use vesper_monitor::session::{Plan, Sampling, SessionError};
use vesper_profile::Timing;
use vesper_sampler::Event;

use super::{CheckError, Key, combination, counters, event, win_counter};
use crate::line::NO_COVERAGE;
use crate::{Given, Line, LineError};

#[derive(Clone, Copy)]
enum Method {
    Sample,
    Trace,
    Concurrency,
}

/// For a line of `VSPerfMon`.
pub fn monitor_plan(line: &Line<Key>, notes: &mut Vec<String>) -> Result<Plan, CheckError> {
    match [Key::Sample, Key::Trace, Key::Concurrency].map(|key| line.has(key)) {
        [true, false, false] => plan(line, Method::Sample, notes),
        [false, true, false] => plan(line, Method::Trace, notes),
        [false, false, true] => plan(line, Method::Concurrency, notes),
        _ => Err(combination("VSPerfMon needs one of /Trace, /Sample and /Concurrency")),
    }
}

pub fn start_plan(line: &Line<Key>, start: &Given<Key>, notes: &mut Vec<String>) -> Result<Plan, CheckError> {
    let text = start.text()?;
    match text.split(',').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "concurrency" => {
            if let Some((_, part)) = text.split_once(',') {
                start.choice(part, &[("ResourceOnly", ()), ("ThreadOnly", ())])?;
                notes.push(format!(
                    "{part} has no effect: the profile has the resources and each thread's waits"
                ));
            }
            plan(line, Method::Concurrency, notes)
        }
        "coverage" => Err(start.refused(NO_COVERAGE).into()),
        _ => plan(
            line,
            start.choice(
                text,
                &[("Sample", Method::Sample), ("Trace", Method::Trace), ("Concurrency", Method::Concurrency)],
            )?,
            notes,
        ),
    }
}

fn plan(line: &Line<Key>, method: Method, notes: &mut Vec<String>) -> Result<Plan, CheckError> {
    if line.has(Key::Timeline) && !matches!(method, Method::Trace) {
        return Err(combination("/Timeline keeps single calls, which only a trace sees. Use /Start:Trace"));
    }
    Ok(Plan {
        name: None,
        measure: match method {
            Method::Sample => samples(line, notes)?,
            Method::Trace => calls(line, notes)?,
            Method::Concurrency => waits(line)?,
        },
        program: None,
        output: line.find(Key::Output).map(output).transpose()?,
        is_paused: line.has(Key::GlobalOff),
        users: line.all(Key::User).map(user).collect::<Result<_, _>>()?,
        auto_mark: win_counter::auto_mark(line, notes)?,
        rotation: None,
    })
}

fn samples(line: &Line<Key>, notes: &mut Vec<String>) -> Result<Measure, CheckError> {
    let Sampling { event, rate } =
        event::sampling(line, notes)?.unwrap_or(Sampling { event: Event::Cpu, rate: None });
    Ok(Measure::Samples(vesper_sampler::Settings::new(event, rate, None).map_err(SessionError::from)?))
}

fn waits(line: &Line<Key>) -> Result<Measure, CheckError> {
    match event::flags(line).next().or(line.find(Key::Memory)) {
        Some(given) => {
            Err(combination(format!("Concurrency records every wait, and nothing else. Leave out {given}")))
        }
        None => Ok(Measure::Hooks(HookSettings::new(vesper_profile::Method::Contention))),
    }
}

fn calls(line: &Line<Key>, notes: &mut Vec<String>) -> Result<Measure, CheckError> {
    let mut columns = Vec::new();
    for given in event::flags(line) {
        if given.key != Key::Counter {
            return Err(combination(format!(
                "{given} chooses when to sample, and a trace takes no samples. Use /Start:Sample, or count with \
                 /Counter:page-faults and the like"
            )));
        }
        let wanted = counters::wanted(given, notes)?;
        columns.push(wanted.name.parse().map_err(|_| counters::unknown(given))?);
        if let Some(reload) = wanted.reload {
            notes.push(format!(
                "the reload of {reload} has no effect: a trace reads {} at every probe",
                wanted.name
            ));
        }
    }
    let timeline = line.has(Key::Timeline).then_some(vesper_collector::Settings::USUAL_TIMELINE_LIMIT);
    let timing = if columns.is_empty() && timeline.is_none() { Timing::Adaptive } else { Timing::Exact };
    let tree_limit = vesper_collector::Settings::default_tree_limit();
    let settings = vesper_collector::Settings::new(Selection::default(), timing, columns, tree_limit);
    let settings = settings.and_then(|settings| settings.with_single_calls(Vec::new(), timeline));
    Ok(Measure::Calls(settings.map_err(SessionError::from)?))
}

fn output(given: &Given<Key>) -> Result<PathBuf, LineError> {
    let path = given.path()?;
    match path.extension() {
        _ if path.as_os_str().as_bytes().ends_with(b"/") || path.file_name().is_none() => {
            Err(given.bad("that is a folder, and the profile needs a name"))
        }
        None => Ok(path.with_extension("vsp")),
        Some(_) => Ok(path),
    }
}

fn user(given: &Given<Key>) -> Result<String, LineError> {
    match given.text()?.rsplit('\\').next().unwrap_or_default() {
        "" => Err(given.bad("the name is missing")),
        name if name.eq_ignore_ascii_case("Everyone") => {
            Err(given.refused("users are admitted only by name. Give /User once for each"))
        }
        name => Ok(name.to_owned()),
    }
}
