use std::io::{ErrorKind, PipeWriter, Read, Write};
use std::path::{Path, PathBuf};

use vesper_control::SessionName;
use vesper_instrumenter::Provider;
use vesper_kernel::{daemon, users};
use vesper_profile::Notice;

use super::client::{checked, chosen_name};
use super::{Event, Plan, Saved, Session, SessionError, Started, wire};
use crate::doors::{Doors, session_flag};
use crate::monitor::{self, Monitor, News};
use crate::output::Output;
use crate::series::Series;
use crate::{Measure, RecordError, SHORTEST_AUTO_MARK};

/// Starts a monitor in the background, and returns once it is ready. It forks, so call it with no other thread.
pub fn start(mut plan: Plan) -> Result<Started, SessionError> {
    plan.output = plan.output.as_deref().map(lasting_path).transpose()?;
    let name = chosen_name(plan.name.as_deref());
    let mut pipe = daemon::spawn(|pipe| {
        let mut pipe = Some(pipe);
        let report = |pipe: &mut Option<PipeWriter>, outcome: Result<Started, SessionError>| {
            pipe.take().map(|mut pipe| pipe.write_all(&wire::line(&outcome)));
        };
        let ended = run(plan, &mut |event| {
            if let Event::Ready(started) = event {
                leave_folder();
                report(&mut pipe, Ok(started));
            }
        });
        if let Err(error) = ended {
            report(&mut pipe, Err(error));
        }
    })?;
    let mut outcome = Vec::new();
    pipe.read_to_end(&mut outcome)?;
    serde_json::from_slice(&outcome)
        .map_err(|_| SessionError::Unanswered { name, what: "ended before it was ready".into() })?
}

/// Is the monitor, until a stop or a signal. Call it with no other thread or child: it takes over signals, and reaps.
pub fn run(plan: Plan, tell: &mut dyn FnMut(Event)) -> Result<Saved, SessionError> {
    monitor::check_proc()?;
    vesper_control::clean_up_stale();
    let Plan { name, measure, program, output, is_paused, users, auto_mark, rotation } = plan;
    if auto_mark.is_some_and(|period| period < SHORTEST_AUTO_MARK) {
        return Err(SessionError::Invalid(format!(
            "automatic marks must be {SHORTEST_AUTO_MARK:?} or more apart"
        )));
    }
    let name = checked(&chosen_name(name.as_deref()))?;
    let signals = monitor::prepare_process()?;
    let doors = open_doors(&name, admitted(&users)?)?;
    let provider = measure.selection().map(|selection| Provider::new(selection, program.clone()));
    let provider = provider.transpose().map_err(RecordError::from)?;
    // Files that were instrumented earlier load it from there.
    let (_, doubt) = vesper_instrumenter::on_disk::install_lastingly();
    let doubt = doubt.filter(|_| matches!(measure, Measure::Calls(_))).map(Notice::fallback);

    let mut run = monitor::describe_run(&measure, None, program);
    run.session = Some(name.to_string());
    let output = match &output {
        Some(path) => Output::named(path)?,
        None => Output::numbered(&Series::here(&name.to_string()))?,
    };
    if rotation.is_some() && !output.path().is_file() {
        return Err(SessionError::Invalid(
            "--rotate saves beside the output, which must be a regular file".into(),
        ));
    }
    let output = output.made_absolute();
    let path = output.path().to_owned();
    let notices = Vec::from_iter(doubt);
    let monitor =
        Monitor { doors, measure, provider, run, is_paused, auto_mark, rotation, notices, root: None };
    let closed = monitor.run(output, &signals, &mut |news| match news {
        News::Started(notices) => tell(Event::Ready(Started {
            name: name.to_string(),
            monitor: std::process::id(),
            path: path.clone(),
            warnings: notices.iter().map(|notice| notice.text.clone()).collect(),
        })),
        News::Target(event) => tell(event),
        News::ReadingSymbols(_) | News::Fetching(_) => {}
    });
    signals.release();
    Ok(closed?.saved())
}

fn open_doors(name: &SessionName, admitted: Vec<u32>) -> Result<Doors, SessionError> {
    Doors::open(name.clone(), admitted).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => match Session::find(Some(&name.to_string())) {
            Err(denied @ SessionError::Denied(_)) => denied,
            _ => SessionError::AlreadyRunning { name: name.to_string(), flag: session_flag(name) },
        },
        _ => error.into(),
    })
}

/// Those beside the owner.
fn admitted(names: &[String]) -> Result<Vec<u32>, SessionError> {
    let (owner, mut admitted) = (users::current(), Vec::new());
    for name in names {
        match users::id_of(name).ok_or_else(|| SessionError::UnknownUser(name.clone()))? {
            id if id == owner || admitted.contains(&id) => {}
            id if owner == 0 => admitted.push(id),
            _ => return Err(SessionError::NeedsRoot(name.clone())),
        }
    }
    Ok(admitted)
}

/// A name such as /dev/stdout would mean something else to the monitor.
fn lasting_path(path: &Path) -> Result<PathBuf, SessionError> {
    match path.metadata() {
        Ok(found) if found.is_file() => Ok(path.canonicalize()?),
        Ok(_) if path != Path::new("/dev/null") => Err(SessionError::Output(format!(
            "{} is not a regular file, which a monitor in the background needs. Name another with -o FILE",
            path.display()
        ))),
        _ => Ok(path.to_owned()),
    }
}

/// So as not to keep its file system from being unmounted.
fn leave_folder() {
    let is_relative =
        |variable| std::env::var_os(variable).is_some_and(|path| Path::new(&path).is_relative());
    if !is_relative("VESPER_CACHE_DIR") && !is_relative("TMPDIR") {
        let _ = std::env::set_current_dir("/");
    }
}
