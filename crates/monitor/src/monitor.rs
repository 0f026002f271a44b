//! A session from its first batch to its closed file.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use vesper_instrumenter::Provider;
use vesper_kernel::signal::{self, SignalQueue};
use vesper_kernel::{Pid, address_space, allowance, descriptors};
use vesper_profile::{Instrumentation, Method, Notice, Profile, Run};

use crate::doors::Doors;
use crate::output::{self, Output};
use crate::root::Root;
use crate::session::{Event, Saved, SessionError, wire};
use crate::store::Store;
use crate::watch::{self, Message, Watched};
use crate::{Measure, RecordError, Rotation, relay};

pub struct Monitor<'a> {
    pub doors: Doors,
    pub measure: Measure,
    pub provider: Option<Provider>,
    pub run: Run,
    pub is_paused: bool,
    pub auto_mark: Option<Duration>,
    pub rotation: Option<Rotation>,
    pub notices: Vec<Notice>,
    /// For `record`.
    pub root: Option<&'a mut Root>,
}

pub enum News<'a> {
    Started(&'a [Notice]),
    Target(Event),
    /// Only once the target has no more use for the terminal.
    ReadingSymbols(&'a str),
    /// Likewise: the download that is being waited for.
    Fetching(&'a str),
}

pub struct Closed {
    pub profile: Profile,
    pub path: PathBuf,
    /// Why `path` is in the temporary folder, or else which of the user's names matched nothing.
    pub error: Option<RecordError>,
    why_empty: Option<String>,
}

impl Monitor<'_> {
    /// `tell` is called on this thread.
    pub fn run(
        self,
        output: Output,
        signals: &SignalQueue,
        tell: &mut dyn FnMut(News),
    ) -> Result<Closed, RecordError> {
        let (messages, receiver) = mpsc::channel();
        let file = absolute(output.path().to_owned());
        let mut store = Store::new(&output, self.rotation);
        let (watched, stored) = std::thread::scope(|scope| {
            let watching = std::thread::Builder::new()
                .spawn_scoped(scope, || watch::watch(self, file, messages, signals));
            let stored = receive(receiver, &mut store, tell);
            let watched = watching.map_err(RecordError::from).and_then(|watching| {
                watching.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            (watched, stored)
        });
        let Watched { error, why_empty, stoppers } = match watched {
            Ok(watched) => watched,
            Err(error) => {
                output.abandon();
                return Err(error);
            }
        };
        let is_terminal_free = *stored.as_ref().unwrap_or(&false);
        // While a launched program runs on, the terminal and the signals are still its own.
        store.await_downloads(|what| {
            !is_terminal_free || {
                tell(News::Fetching(what));
                !std::iter::from_fn(|| signals.receive())
                    .any(|received| relay::asks_to_detach(received.signal))
            }
        });
        let (profile, written) = store.close();
        let path = output.path().to_owned();
        // The lock goes before `stop` returns.
        drop(output);
        let closed = stored.and_then(|_| match written {
            Ok(()) => Ok(Closed { profile, path, error, why_empty }),
            Err(cause) => match (output::rescue(&profile), RecordError::Output { path, cause }) {
                (Ok(path), error) => Ok(Closed { profile, path, error: Some(error), why_empty }),
                (Err(_), error) => Err(error),
            },
        });
        let saved =
            closed.as_ref().map(Closed::saved).map_err(|error| SessionError::Output(error.to_string()));
        let answer = wire::answer(saved);
        stoppers.into_iter().for_each(|caller| caller.answer_last(&answer));
        closed
    }
}

impl Closed {
    pub fn saved(&self) -> Saved {
        let error = self.error.as_ref().map(ToString::to_string);
        Saved { path: absolute(self.path.clone()), why_empty: self.why_empty.clone(), error }
    }
}

/// For every command, before it does anything. No program that it starts is affected.
pub fn live_within_limits() {
    signal::survive_file_size_limit();
    address_space::economise();
}

/// After any fork, since the target must not inherit this.
pub fn prepare_process() -> std::io::Result<SignalQueue> {
    // Attaching takes two descriptors for each thread and CPU. With too few, the attach says so.
    let _ = descriptors::raise_limit();
    let _ = descriptors::make_room();
    relay::take_signals()
}

pub fn check_proc() -> Result<(), RecordError> {
    vesper_kernel::proc::is_own().then_some(()).ok_or(RecordError::ForeignProc)
}

pub fn describe_run(measure: &Measure, root: Option<Pid>, program: Option<String>) -> Run {
    let (method, metrics, instrumentation) = match measure {
        Measure::Samples(settings) => (Method::Sample, settings.metrics(), None),
        Measure::Hooks(settings) => (settings.method, settings.metrics(), None),
        Measure::Calls(settings) => {
            let asked = settings.selection();
            let selection = Some(vesper_profile::ProbeSelection {
                include: asked.include.iter().map(ToString::to_string).collect(),
                exclude: asked.exclude.iter().map(ToString::to_string).collect(),
                include_small: asked.include_small,
                modules: asked.modules.clone(),
            });
            let instrumentation = Instrumentation {
                timing: settings.timing().into(),
                selection,
                slowest: settings.slowest().iter().map(ToString::to_string).collect(),
                timeline_limit: settings.timeline_limit(),
            };
            (Method::Instrument, settings.metrics(), Some(instrumentation))
        }
    };
    Run {
        method: method.into(),
        metrics,
        instrumentation,
        period_bytes: if let Measure::Hooks(settings) = measure { settings.period } else { None },
        program,
        started_unix_ns: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64,
        cores: usable_cores(root.unwrap_or_else(std::process::id)),
        kernel: rustix::system::uname().release().to_string_lossy().into_owned(),
        host: Some(rustix::system::uname().nodename().to_string_lossy().into_owned()),
        vesper_version: env!("CARGO_PKG_VERSION").to_owned(),
        ..Run::default()
    }
}

fn usable_cores(pid: Pid) -> u32 {
    let mask = rustix::thread::sched_getaffinity(rustix::process::Pid::from_raw(pid as i32));
    mask.map_or(0, |mask| mask.count()).min(allowance::core_quota(pid).unwrap_or(u32::MAX))
}

fn absolute(path: PathBuf) -> PathBuf {
    std::path::absolute(&path).unwrap_or(path)
}

/// Whether the target has left the terminal.
fn receive(
    messages: Receiver<Message>,
    store: &mut Store,
    tell: &mut dyn FnMut(News),
) -> Result<bool, RecordError> {
    let mut waiting = VecDeque::new();
    let mut terminal_is_free = false;
    while let Some(message) = waiting.pop_front().or_else(|| messages.recv().ok()) {
        match message {
            Message::Started(notices) => tell(News::Started(&notices)),
            Message::Target(event) => tell(News::Target(event)),
            Message::Name(given) => store.name(given),
            Message::Stopped => terminal_is_free = true,
            Message::Batch(batch) => store.add(*batch, |module| {
                waiting.extend(messages.try_iter());
                if terminal_is_free || waiting.iter().any(|message| matches!(message, Message::Stopped)) {
                    tell(News::ReadingSymbols(module));
                }
            })?,
            Message::Seam { time_ns, usage } => store.close_part(time_ns, usage)?,
        }
    }
    Ok(terminal_is_free)
}
