//! A thread to make ptrace requests from. Its end lets go of its tracees, and of no others, without stopping them.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::{Pid, proc};

const EXIT_PATIENCE: Duration = Duration::from_secs(1);

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

pub struct TracingThread {
    /// The caller's own thread serves, which saves two context switches for each job.
    caller: Option<Pid>,
    worker: Mutex<Option<Worker>>,
}

struct Worker {
    jobs: Sender<Job<'static>>,
    handle: JoinHandle<()>,
    tid: Pid,
}

impl TracingThread {
    /// It starts with its first job, and has the signal mask of the thread that gives it.
    pub fn separate() -> TracingThread {
        TracingThread { caller: None, worker: Mutex::default() }
    }

    /// Jobs run in place, and tracees are let go only when the calling thread ends.
    pub fn current() -> TracingThread {
        TracingThread { caller: Some(own_tid()), worker: Mutex::default() }
    }

    /// As `/proc` names a tracer.
    pub fn tid(&self) -> Option<Pid> {
        self.caller.or_else(|| self.worker().as_ref().map(|worker| worker.tid))
    }

    /// Waits for the job. It fails only if the thread cannot be started.
    pub fn run<R: Send>(&self, job: impl FnOnce() -> R + Send) -> io::Result<R> {
        if self.caller.is_some() {
            return Ok(job());
        }
        let jobs = match &mut *self.worker() {
            Some(worker) => worker.jobs.clone(),
            none => none.insert(Worker::start()?).jobs.clone(),
        };
        let mut outcome = None;
        let (done, is_done) = mpsc::sync_channel(1);
        let place = &raw mut outcome as usize;
        let job: Job = Box::new(move || {
            let result = panic::catch_unwind(AssertUnwindSafe(job));
            // SAFETY: the caller leaves `outcome` alone until it hears from `done`.
            unsafe { *(place as *mut Option<thread::Result<R>>) = Some(result) };
            let _ = done.send(());
        });
        // SAFETY: what the job borrows outlives it, since the wait below ends only when it has been run or dropped.
        let _ = jobs.send(unsafe { std::mem::transmute::<Job, Job<'static>>(job) });
        let _ = is_done.recv();
        let outcome: thread::Result<R> = outcome.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }

    fn worker(&self) -> MutexGuard<'_, Option<Worker>> {
        self.worker.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for TracingThread {
    fn drop(&mut self) {
        let Some(Worker { jobs, handle, tid }) = self.worker().take() else { return };
        drop(jobs);
        let _ = handle.join();
        // A join returns when the thread gives up its memory, which is before it gives up its tracees.
        let start = Instant::now();
        while proc::has_thread(std::process::id(), tid) && start.elapsed() < EXIT_PATIENCE {
            thread::sleep(Duration::from_micros(50));
        }
    }
}

impl Worker {
    fn start() -> io::Result<Worker> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (teller, told) = mpsc::channel();
        let handle = thread::Builder::new().name("vesper-tracer".to_owned()).spawn(move || {
            let _ = teller.send(own_tid());
            queue.into_iter().for_each(|job| job());
        })?;
        Ok(Worker { jobs, handle, tid: told.recv().map_err(io::Error::other)? })
    }
}

fn own_tid() -> Pid {
    rustix::thread::gettid().as_raw_nonzero().get() as Pid
}
