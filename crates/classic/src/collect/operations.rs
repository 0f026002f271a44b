//! A line of `VSPerfCmd`, checked as a whole and put in order.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use vesper_monitor::session::{Change, Plan, Sampling, Scope, Which};

use super::{CheckError, Key, arguments, combination, event, plan};
use crate::{Given, Line, LineError};

/// In the order in which a line's operations are carried out.
pub enum Operation {
    ListCounters,
    Start(Box<Plan>),
    /// For a monitor that another command starts.
    AwaitStart(Option<Duration>),
    RecordMemory,
    Launch(Vec<OsString>, Option<Sampling>),
    Attach(Vec<Which>, Option<Sampling>),
    /// The session's comes before any launch, and a wider switch before a narrower, which it could undo.
    Change(Scope, Change),
    Mark(u32, String),
    /// None means all.
    Detach(Vec<Which>),
    Status,
    Shutdown(Option<Duration>),
}

pub fn operations(line: &Line<Key>, notes: &mut Vec<String>) -> Result<Vec<Operation>, CheckError> {
    check_company(line)?;
    let mut operations = Vec::from_iter(line.has(Key::QueryCounters).then_some(Operation::ListCounters));
    let wait = line.find(Key::WaitStart).map(seconds).transpose()?;
    let mut sampling = None;
    if let Some(start) = line.find(Key::Start) {
        operations.push(Operation::Start(Box::new(plan::start_plan(line, start, notes)?)));
    } else {
        sampling = event::sampling(line, notes)?;
        operations.extend(wait.map(Operation::AwaitStart));
        operations.extend(changes(line, [Key::GlobalOn, Key::GlobalOff], |_| Ok(Scope::Session))?);
    }
    if let Some(given) = line.find(Key::Memory) {
        if given.has_value() {
            given.choice(given.text()?, &[("Allocation", ()), ("Lifetime", ())])?;
        }
        if let Some(event) = event::flags(line).next() {
            return Err(combination(format!(
                "{given} records every allocation, and takes no samples. Leave out {event}"
            )));
        }
        operations.push(Operation::RecordMemory);
    }
    // An attach is the likelier to fail, and a launch cannot be taken back.
    if line.has(Key::Attach) {
        let processes = processes(line, Key::Attach)?;
        processes.iter().try_for_each(Which::check_running)?;
        operations.push(Operation::Attach(processes, sampling.take()));
    }
    if let Some(launch) = line.find(Key::Launch) {
        let arguments = line.find(Key::Args).map(|given| arguments::split(given.raw())).unwrap_or_default();
        operations.push(Operation::Launch([vec![program(launch)?], arguments].concat(), sampling.take()));
    }
    operations
        .extend(changes(line, [Key::ProcessOn, Key::ProcessOff], |given| id(given).map(Scope::Process))?);
    operations.extend(changes(line, [Key::ThreadOn, Key::ThreadOff], |given| id(given).map(Scope::Thread))?);
    for given in line.all(Key::Mark) {
        let fields = given.fields(',', 2)?;
        let text = fields.get(1).copied().unwrap_or_default();
        operations.push(Operation::Mark(given.mark_id(fields[0])?, text.to_owned()));
    }
    if line.has(Key::Detach) {
        let is_all = line.all(Key::Detach).any(|given| !given.has_value());
        operations.push(Operation::Detach(if is_all { Vec::new() } else { processes(line, Key::Detach)? }));
    }
    operations.extend(line.has(Key::Status).then_some(Operation::Status));
    operations.extend(line.find(Key::Shutdown).map(seconds).transpose()?.map(Operation::Shutdown));
    if operations.is_empty() {
        return Err(combination("the line asks for nothing. VSPerfCmd '/?' lists the flags"));
    }
    Ok(operations)
}

/// A flag without the one that it belongs to would be lost, and some pairs would record nothing.
fn check_company(line: &Line<Key>) -> Result<(), CheckError> {
    let has_target = line.has(Key::Launch) || line.has(Key::Attach);
    for given in &line.flags {
        let why = match given.key {
            Key::Output | Key::User | Key::WinCounter | Key::AutoMark | Key::Timeline
                if !line.has(Key::Start) =>
            {
                "describes a new session. Give it on the line with /Start"
            }
            Key::Timer | Key::PageFaults | Key::Syscalls | Key::Counter | Key::Memory
                if !line.has(Key::Start) && !has_target =>
            {
                "cannot change a run that has begun. Give it with /Start, or with the first /Launch or /Attach"
            }
            Key::Args if !line.has(Key::Launch) => "needs a program. Give it on the line with /Launch",
            Key::GlobalOn if line.has(Key::GlobalOff) => {
                "and /GlobalOff contradict each other. Leave one out"
            }
            Key::Detach if has_target || line.has(Key::Start) => {
                "would end the recording that this line begins. Give it on a later line"
            }
            Key::Shutdown if line.has(Key::Start) && !has_target => {
                "would end the session before anything is recorded. Give it on a later line"
            }
            _ => continue,
        };
        return Err(combination(format!("/{} {why}", given.name())));
    }
    Ok(())
}

fn changes(
    line: &Line<Key>,
    [on, off]: [Key; 2],
    scope_of: fn(&Given<Key>) -> Result<Scope, LineError>,
) -> Result<Vec<Operation>, CheckError> {
    let mut changes: Vec<(Scope, Change)> = Vec::new();
    for (key, change) in [(off, Change::Off), (on, Change::On)] {
        for given in line.all(key) {
            let scope = scope_of(given)?;
            if changes.iter().any(|earlier| earlier.0 == scope && earlier.1 != change) {
                return Err(combination(format!("the line switches {scope} both on and off. Leave one out")));
            }
            changes.push((scope, change));
        }
    }
    Ok(changes.into_iter().map(|(scope, change)| Operation::Change(scope, change)).collect())
}

/// A thread's id has a folder in `/proc` too, though it is not listed.
fn id(given: &Given<Key>) -> Result<u32, LineError> {
    let id = given.number(given.text()?)?;
    let exists = Path::new(&format!("/proc/{id}")).exists();
    if exists { Ok(id) } else { Err(given.bad("nothing with that id is running; check with `ps -eL`")) }
}

fn processes(line: &Line<Key>, key: Key) -> Result<Vec<Which>, LineError> {
    let mut processes = Vec::new();
    for given in line.all(key) {
        for item in given.names() {
            let Ok(which) = item.parse();
            processes.push(if item.is_empty() {
                Err(given.bad("an item of the list is empty"))?
            } else {
                which
            });
        }
    }
    Ok(processes)
}

/// As on Windows, a bare name is looked for in the working folder first.
fn program(given: &Given<Key>) -> Result<OsString, LineError> {
    let path = given.path()?;
    let is_bare = path.parent() == Some(Path::new(""));
    let search = std::env::var_os("PATH").unwrap_or_default();
    match path.is_file() {
        true if is_bare => Ok(Path::new(".").join(path).into()),
        true => Ok(path.into()),
        false if is_bare && std::env::split_paths(&search).any(|folder| folder.join(&path).is_file()) => {
            Ok(path.into())
        }
        false if path.to_string_lossy().contains(' ') => {
            Err(given.bad("there is no such program. Its arguments go in /Args"))
        }
        false => Err(given.bad("there is no such program, here or on the PATH")),
    }
}

fn seconds(given: &Given<Key>) -> Result<Option<Duration>, LineError> {
    let seconds = given.has_value().then(|| given.number::<u32>(given.text()?)).transpose()?;
    Ok(seconds.map(|seconds| Duration::from_secs(seconds.into())))
}
