use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use vesper_collector::CollectError;
use vesper_kernel::launch::HeldChild;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::witness::Witness;
use vesper_kernel::{Pid, descriptors};
use vesper_profile::{Notice, Profile};
use vesper_sampler::SampleError;

use crate::doors::Doors;
use crate::monitor::{self, Closed, Monitor, News};
use crate::output::Output;
use crate::relay::Relay;
use crate::root::Root;
use crate::surroundings::{Surroundings, python_notice};
use crate::{Measure, RecordError, Series};

pub enum Subject {
    Command(Vec<OsString>),
    Process(Pid),
}

pub struct Request {
    pub subject: Subject,
    pub measure: Measure,
    /// A launched program runs on to its end after this, unrecorded.
    pub duration: Option<Duration>,
    pub program: Option<String>,
    pub output: Option<PathBuf>,
    /// Names the file where `output` does not. `None` is the program's, in the working folder.
    pub series: Option<Series>,
    /// Whether the session's switch starts off.
    pub is_paused: bool,
    /// The time between automatic marks: at least [`SHORTEST_AUTO_MARK`](crate::SHORTEST_AUTO_MARK).
    pub auto_mark: Option<Duration>,
}

impl Request {
    /// Whether its parts fit together. It looks at no file and no process.
    pub fn check(&self) -> Result<(), RecordError> {
        match (&self.subject, &self.measure) {
            (Subject::Process(_), Measure::Calls(_)) => Err(CollectError::Running.into()),
            (Subject::Process(_), Measure::Hooks(settings)) => {
                Err(CollectError::RunningUnhooked(settings.method.name()).into())
            }
            _ => Ok(()),
        }
    }
}

pub enum Progress<'a> {
    /// Before the launch: what is being done to which file.
    Instrumenting(&'a str),
    /// Vesper is about to fork, and must have no other thread. The text tells of a name that has matched
    /// nothing so far.
    Launching(Option<&'a str>),
    /// Recording has begun, with these fallbacks, and the session takes commands.
    Started { session: &'a str, notices: &'a [Notice] },
    /// Only once the target has no more use for the terminal.
    ReadingSymbols(&'a str),
    /// Likewise: the download that is being waited for.
    Fetching(&'a str),
}

pub struct Recorded {
    pub profile: Profile,
    pub path: PathBuf,
    /// Why `path` is in the temporary folder, or else which of the user's names matched nothing.
    pub error: Option<RecordError>,
    /// Of a launched program.
    pub status: Option<ExitStatus>,
}

/// Records one program or process, and saves the profile.
///
/// Call it before the process has other threads or children: it forks, takes over signals, and reaps.
pub fn record(request: Request, progress: &mut dyn FnMut(Progress)) -> Result<Recorded, RecordError> {
    request.check()?;
    monitor::check_proc()?;
    let Request { subject, measure, duration, program, output, series, is_paused, auto_mark } = request;
    let mut notices = Vec::new();
    let (mut root, command, doors, provider) = match &subject {
        Subject::Command(words) => {
            let surroundings = Surroundings::prepare(
                measure.selection(),
                measure.hooks(),
                program.clone(),
                words,
                progress,
            )?;
            notices.extend(surroundings.changes_python().then(python_notice));
            let witness = Witness::start()?;
            let doors = Doors::private()?;
            let child =
                HeldChild::new(words, &surroundings.variables(&doors.name, &doors.targets.address()))?;
            let relay = Relay::new(child.pid(), witness);
            let words = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
            (Root::launched(child, relay, duration), words, doors, surroundings.provider)
        }
        &Subject::Process(id) => {
            let pid = Status::of(id).map_err(|_| SampleError::NoSuchProcess(id))?.pid;
            (Root::running(pid, duration), proc::arguments(pid), Doors::private()?, None)
        }
    };
    let signals = monitor::prepare_process()?;
    let mut run = monitor::describe_run(&measure, Some(root.pid), program.clone());
    (run.command, run.attached) = (command, matches!(subject, Subject::Process(_)));
    let output = Output::claim(output.as_deref(), series, program, &subject)?;

    // Only now, since the output may be named as /dev/stdout. It fails only where there is no /dev/null.
    let _ = descriptors::give_up_standard_input_and_output();

    let session = &doors.name.to_string();
    let monitor = Monitor {
        doors,
        measure,
        provider,
        run,
        is_paused,
        auto_mark,
        rotation: None,
        notices,
        root: Some(&mut root),
    };
    let closed = monitor.run(output, &signals, &mut |news| match news {
        News::Started(notices) => progress(Progress::Started { session, notices }),
        News::ReadingSymbols(module) => progress(Progress::ReadingSymbols(module)),
        News::Fetching(what) => progress(Progress::Fetching(what)),
        News::Target(_) => {}
    });
    let status = root.await_end(&signals);
    signals.release();
    let Closed { profile, path, error, .. } = closed?;
    Ok(Recorded { profile, path, error, status })
}
