use std::ffi::OsString;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::event::{PollFd, PollFlags, Timespec};
use vesper_kernel::launch::HeldChild;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::signal::{self, SignalQueue, SignalSet};
use vesper_kernel::wait::{self, Change, Ending};
use vesper_kernel::witness::Witness;
use vesper_kernel::{Pid, descriptors};
use vesper_profile::{Method, Notice, Profile, Run};
use vesper_sampler::{SampleError, Sampler, Settings, Target};

use crate::RecordError;
use crate::output::{self, Output};
use crate::relay::{END_SIGNALS, OTHER_SIGNALS, Relay, STOP_SIGNALS};
use crate::store::Store;
use crate::watch::{Message, Watch};

const IDLE_LOOK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub enum Subject {
    Command(Vec<OsString>),
    Process(Pid),
}

pub struct Request {
    pub subject: Subject,
    pub settings: Settings,
    /// A launched program runs on to its end after this, unrecorded.
    pub duration: Option<Duration>,
    pub program: Option<String>,
    pub output: Option<PathBuf>,
}

pub enum Progress<'a> {
    /// Sampling has begun, with these fallbacks.
    Started(&'a [Notice]),
    /// Only once the target has no more use for the terminal.
    ReadingSymbols(&'a str),
}

pub struct Recorded {
    pub profile: Profile,
    pub path: PathBuf,
    /// Why `path` is in the temporary folder, and not where the profile was meant to go.
    pub output_error: Option<RecordError>,
    /// Of a launched program.
    pub status: Option<ExitStatus>,
}

/// Records one program or process, and saves the profile.
///
/// Call it before the process has other threads or children: it forks, takes over signals, and reaps.
pub fn record(request: Request, progress: &mut dyn FnMut(Progress)) -> Result<Recorded, RecordError> {
    let (root, command, mut relay, child) = match &request.subject {
        Subject::Command(words) => {
            let witness = Witness::start()?;
            let child = HeldChild::new(words)?;
            let words = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
            (child.pid(), words, Some(Relay::new(child.pid(), witness)), Some(child))
        }
        &Subject::Process(id) => {
            let pid = Status::of(id).map_err(|_| SampleError::NoSuchProcess(id))?.pid;
            (pid, proc::arguments(pid), None, None)
        }
    };
    let signals = prepare_process()?;
    let run = describe_run(&request, root, command);
    let name = if run.attached { proc::name(root) } else { run.command.first().cloned() };
    let output = match &request.output {
        Some(path) => Output::named(path)?,
        None => Output::numbered(&request.program.clone().or(name).unwrap_or_default())?,
    };

    // Only now, since the output may be named as /dev/stdout. It fails only where there is no /dev/null.
    let _ = descriptors::give_up_standard_input_and_output();

    let (sender, receiver) = mpsc::channel();
    let mut store = Store::new(&output);
    let (sampled, stored) = std::thread::scope(|scope| {
        let sampling = scope.spawn(|| sample(&request, run, root, child, &signals, relay.as_mut(), sender));
        let stored = receive(receiver, &mut store, progress);
        (sampling.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), stored)
    });
    let ending = match sampled {
        Ok(ending) => ending,
        Err(error) => {
            output.abandon();
            return Err(error);
        }
    };
    let (profile, written) = store.close();
    let status = relay.map(|relay| ending.unwrap_or_else(|| await_end(root, &signals, relay)).status);
    signals.release();
    stored?;
    let (path, output_error) = match written {
        Ok(()) => (output.path().to_owned(), None),
        Err(cause) => {
            let error = RecordError::Output { path: output.path().to_owned(), cause };
            match output::rescue(&profile) {
                Ok(path) => (path, Some(error)),
                Err(_) => return Err(error),
            }
        }
    };
    Ok(Recorded { profile, path, output_error, status })
}

/// After the fork, since the target must not inherit any of this.
fn prepare_process() -> std::io::Result<SignalQueue> {
    // Attaching takes two descriptors for each thread and CPU. With too few, the attach says so.
    let _ = descriptors::raise_limit();
    signal::survive_file_size_limit();
    SignalQueue::new(SignalSet(
        END_SIGNALS.0 | STOP_SIGNALS.0 | OTHER_SIGNALS.0 | SignalSet::of(&[libc::SIGCHLD]).0,
    ))
}

fn describe_run(request: &Request, root: Pid, command: Vec<String>) -> Run {
    let affinity = rustix::thread::sched_getaffinity(rustix::process::Pid::from_raw(root as i32));
    Run {
        method: Method::Sample.into(),
        metrics: request.settings.metrics(),
        command,
        attached: matches!(request.subject, Subject::Process(_)),
        program: request.program.clone(),
        started_unix_ns: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64,
        cores: affinity.map_or(0, |cores| cores.count()),
        kernel: rustix::system::uname().release().to_string_lossy().into_owned(),
        vesper_version: env!("CARGO_PKG_VERSION").to_owned(),
        ..Run::default()
    }
}

/// The sampling thread. The child is released only once sampling is sure to work.
fn sample(
    request: &Request,
    mut run: Run,
    root: Pid,
    child: Option<HeldChild>,
    signals: &SignalQueue,
    relay: Option<&mut Relay>,
    messages: Sender<Message>,
) -> Result<Option<Ending>, RecordError> {
    let target = if child.is_some() { Target::Launched(root) } else { Target::Running(root) };
    let sampler = Sampler::start(request.settings.clone(), target)?;
    run.sampling = Some(sampler.sampling().clone());
    let _ = messages.send(Message::Started(sampler.notices().to_vec()));
    let program = run.command.first().cloned().unwrap_or_default();
    let launch = child.map(HeldChild::release);
    let mut watch =
        Watch { sampler, root, run, duration: request.duration, signals, relay, launch, messages };
    let ending = watch.until_done().map_err(|cause| RecordError::launch(program, cause))?;
    Ok(watch.finish(ending))
}

fn receive(
    messages: Receiver<Message>,
    store: &mut Store,
    progress: &mut dyn FnMut(Progress),
) -> Result<(), RecordError> {
    let mut waiting = std::collections::VecDeque::new();
    let mut terminal_is_free = false;
    while let Some(message) = waiting.pop_front().or_else(|| messages.recv().ok()) {
        match message {
            Message::Started(notices) => progress(Progress::Started(&notices)),
            Message::Stopped => terminal_is_free = true,
            Message::Batch(batch) => store.add(*batch, |module| {
                waiting.extend(messages.try_iter());
                if terminal_is_free || waiting.iter().any(|message| matches!(message, Message::Stopped)) {
                    progress(Progress::ReadingSymbols(module));
                }
            })?,
        }
    }
    Ok(())
}

/// For a launched program that outlasts the recording.
fn await_end(root: Pid, signals: &SignalQueue, mut relay: Relay) -> Ending {
    loop {
        while let Some(received) = signals.receive() {
            relay.pass_on(received, |pid| pid == root);
        }
        match wait::poll() {
            Some((pid, Change::Ended(ending))) if pid == root => return ending,
            Some((pid, Change::Stopped(signal))) if pid == root => relay.target_stopped(signal),
            Some(_) => {}
            None => {
                relay.stop_if_due();
                let _ = rustix::event::poll(
                    &mut [PollFd::from_borrowed_fd(signals.as_fd(), PollFlags::IN)],
                    Some(&IDLE_LOOK),
                );
            }
        }
    }
}
