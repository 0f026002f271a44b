//! The one target of `record`, whose end is the recording's.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use vesper_kernel::launch::{HeldChild, Launch};
use vesper_kernel::signal::SignalQueue;
use vesper_kernel::wait::Ending;
use vesper_kernel::{Pid, proc};
use vesper_profile::{Method, Notice, Run};
use vesper_sampler::{Batch, RootChange, Target};

use crate::relay::Relay;

const LOOK_NS: u64 = 50_000_000;

pub struct Root {
    pub pid: Pid,
    /// For a launched program.
    pub relay: Option<Relay>,
    stage: Stage,
    duration: Option<Duration>,
    deadline_ns: u64,
    next_look_ns: u64,
}

enum Stage {
    Held(HeldChild),
    Starting(Launch),
    NeverRan,
    Running,
    Ended(Ending),
}

impl Root {
    pub fn launched(child: HeldChild, relay: Relay, duration: Option<Duration>) -> Root {
        let pid = child.pid();
        Root { relay: Some(relay), stage: Stage::Held(child), ..Root::running(pid, duration) }
    }

    pub fn running(pid: Pid, duration: Option<Duration>) -> Root {
        Root { pid, relay: None, stage: Stage::Running, duration, deadline_ns: u64::MAX, next_look_ns: 0 }
    }

    pub fn target(&self) -> Target {
        if self.relay.is_some() { Target::Launched(self.pid) } else { Target::Running(self.pid) }
    }

    /// Call it only once recording is sure to work.
    pub fn release(&mut self, now_ns: u64) {
        let duration = self.duration.and_then(|duration| duration.as_nanos().try_into().ok());
        self.deadline_ns = now_ns.saturating_add(duration.unwrap_or(u64::MAX));
        self.stage = match std::mem::replace(&mut self.stage, Stage::NeverRan) {
            Stage::Held(child) => Stage::Starting(child.release()),
            stage => stage,
        };
    }

    /// Whether the program is known to have started. Fails if the `exec` did.
    pub fn has_started(&mut self) -> io::Result<bool> {
        if let Stage::Starting(launch) = &mut self.stage {
            match launch.has_started() {
                Ok(false) => return Ok(false),
                Ok(true) => self.stage = Stage::Running,
                Err(error) => {
                    self.stage = Stage::NeverRan;
                    return Err(error);
                }
            }
        }
        Ok(true)
    }

    pub fn deadline_ns(&self) -> u64 {
        self.deadline_ns
    }

    /// Call [`Root::has_started`] first, since a failed `exec` ends the child too.
    pub fn note(&mut self, changes: &[(Pid, RootChange)]) {
        for (_, change) in changes.iter().filter(|(pid, _)| *pid == self.pid) {
            match (*change, &mut self.relay) {
                (RootChange::Ended(ending), _) => self.stage = Stage::Ended(ending),
                (RootChange::Stopped { signal }, Some(relay)) => relay.target_stopped(signal),
                (RootChange::Stopped { .. } | RootChange::Gone, _) => {}
            }
        }
    }

    /// Whether it has ended, or the time is up. Call it each turn.
    pub fn is_done(&mut self, now_ns: u64) -> bool {
        if self.has_ended() || now_ns >= self.deadline_ns {
            return true;
        }
        match &mut self.relay {
            Some(relay) => relay.stop_if_due(),
            None if now_ns >= self.next_look_ns => {
                self.next_look_ns = now_ns + LOOK_NS;
                return !proc::has_live_thread(self.pid);
            }
            None => {}
        }
        false
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Ended(_))
    }

    /// Completes the run from the end of a launched program. `running` names the descendants that outlive it.
    pub fn account(&self, run: &mut Run, last: &Batch, running: &[String]) -> Vec<Notice> {
        let (Stage::Ended(Ending { usage, .. }), Some(_)) = (&self.stage, &self.relay) else {
            return Vec::new();
        };
        (run.user_ns, run.kernel_ns) = (Some(usage.user_ns), Some(usage.kernel_ns));
        (run.page_faults, run.major_faults) = (Some(usage.page_faults), Some(usage.major_faults));
        outlived(running, run).into_iter().chain(unseen_page_faults(run, last, usage.page_faults)).collect()
    }

    /// For a launched program, which may outlast the recording.
    pub fn await_end(self, signals: &SignalQueue) -> Option<ExitStatus> {
        let relay = self.relay?;
        match self.stage {
            Stage::Held(_) | Stage::NeverRan => None,
            Stage::Starting(_) | Stage::Running => Some(relay.await_end(signals).status),
            Stage::Ended(ending) => Some(ending.status),
        }
    }
}

fn outlived(running: &[String], run: &Run) -> Option<Notice> {
    let others = match running.len() {
        0 | 1 => String::new(),
        count => format!(" and {} more", count - 1),
    };
    let first = running.first()?;
    let remedy = match run.method() {
        Method::Sample => "Use --pid to record a daemon",
        Method::Instrument | Method::Memory | Method::Contention => {
            "Keep a daemon in the foreground to record it"
        }
    };
    Some(Notice::warning(format!(
        "Recording ended with the program, while its descendant {first}{others} ran on. {remedy}."
    )))
}

/// Faults taken inside the kernel, as when `read` fills fresh pages, are closed to an ordinary user's events.
fn unseen_page_faults(run: &Run, batch: &Batch, all_faults: u64) -> Option<Notice> {
    run.sampling.as_ref().filter(|sampling| sampling.event == "page-faults")?;
    let unseen = all_faults.checked_sub(batch.events_so_far).filter(|unseen| unseen * 20 > all_faults)?;
    Some(Notice::warning(format!(
        "{unseen} of the program's {all_faults} page faults are not in the samples: they were taken inside the \
         kernel, as in exec or a read into fresh memory, or after a thread's last sample."
    )))
}
