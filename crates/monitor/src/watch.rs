use std::io;
use std::os::fd::AsFd;
use std::sync::mpsc::Sender;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use vesper_kernel::launch::Launch;
use vesper_kernel::signal::SignalQueue;
use vesper_kernel::wait::Ending;
use vesper_kernel::{Pid, proc};
use vesper_profile::{Notice, Run};
use vesper_sampler::{Batch, RootChange, Sampler};

use crate::relay::{Relay, asks_to_detach};

/// A little under a second, so that no more than that is lost if Vesper is killed.
const FLUSH_NS: u64 = 900_000_000;
/// The first names are read early, so that little is left to do when a short program ends.
const FIRST_FLUSH_NS: u64 = 50_000_000;

pub enum Message {
    Started(Vec<Notice>),
    Batch(Box<Batch>),
    /// The target has ended or been left, so the terminal is free.
    Stopped,
}

/// The sampling thread's loop.
pub struct Watch<'a> {
    pub sampler: Sampler,
    pub root: Pid,
    pub run: Run,
    pub duration: Option<Duration>,
    pub signals: &'a SignalQueue,
    /// For a launched program.
    pub relay: Option<&'a mut Relay>,
    /// Until the launched program is known to have started. No batch is sent before, so that a mistyped
    /// command does not replace an older profile.
    pub launch: Option<Launch>,
    pub messages: Sender<Message>,
}

impl Watch<'_> {
    /// Samples until the root ends, the time is up, or a signal asks to detach. Fails if the `exec` did.
    pub fn until_done(&mut self) -> io::Result<Option<Ending>> {
        let deadline =
            self.duration.map_or(u64::MAX, |duration| duration.as_nanos().try_into().unwrap_or(u64::MAX));
        let (mut next_flush, mut next_look) = (FIRST_FLUSH_NS, 0);
        loop {
            self.sleep(
                self.sampler
                    .timeout()
                    .min(Duration::from_nanos(deadline.saturating_sub(self.sampler.now_ns()))),
            );
            let mut asked_to_end = false;
            while let Some(received) = self.signals.receive() {
                match &mut self.relay {
                    Some(relay) => relay.pass_on(received, |pid| self.sampler.is_target(pid)),
                    None => asked_to_end |= asks_to_detach(received.signal),
                }
            }
            let change = self.sampler.step();
            if self.launch.as_mut().map_or(Ok(false), Launch::has_started)? {
                self.launch = None;
            }
            match (change, &mut self.relay) {
                (Some(RootChange::Ended(ending)), _) => return Ok(Some(ending)),
                (Some(RootChange::Stopped { signal }), Some(relay)) => relay.target_stopped(signal),
                (None, Some(relay)) => relay.stop_if_due(),
                _ => {}
            }
            let now = self.sampler.now_ns();
            if self.relay.is_none() && now >= next_look {
                asked_to_end |=
                    !proc::is_alive(self.root) && !proc::threads(self.root).into_iter().any(proc::is_alive);
                next_look = now + FIRST_FLUSH_NS;
            }
            if asked_to_end || now >= deadline {
                return Ok(None);
            }
            if (now >= next_flush || self.sampler.has_new_modules()) && self.launch.is_none() {
                self.run.duration_ns = now;
                let batch = self.sampler.take_batch();
                send(&self.messages, batch, &self.run);
                next_flush = now + now.clamp(FIRST_FLUSH_NS, FLUSH_NS);
            }
        }
    }

    /// Sends the last batch, and returns the root's end if it is known by then.
    pub fn finish(mut self, ending: Option<Ending>) -> Option<Ending> {
        self.run.duration_ns = self.sampler.now_ns();
        if ending.is_some() || self.run.attached {
            let _ = self.messages.send(Message::Stopped);
        }
        let (mut batch, running, last_change) = self.sampler.finish();
        let mut notices = Vec::new();
        if let Some(Ending { usage, .. }) = ending.filter(|_| !self.run.attached) {
            (self.run.user_ns, self.run.kernel_ns) = (Some(usage.user_ns), Some(usage.kernel_ns));
            notices.extend(outlived(&running));
            notices.extend(unseen_page_faults(&self.run, &batch, usage.page_faults));
        }
        batch.update.quality.iter_mut().for_each(|quality| quality.notices.append(&mut notices));
        send(&self.messages, batch, &self.run);
        match last_change {
            Some(RootChange::Ended(ending)) => Some(ending),
            _ => ending,
        }
    }

    fn sleep(&self, timeout: Duration) {
        let descriptors = self.sampler.descriptors().into_iter().chain([self.signals.as_fd()]);
        let mut descriptors: Vec<_> =
            descriptors.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        // Waking early is harmless.
        let _ = rustix::event::poll(&mut descriptors, Timespec::try_from(timeout).ok().as_ref());
    }
}

fn send(messages: &Sender<Message>, mut batch: Batch, run: &Run) {
    batch.update.run = Some(run.clone());
    // A very short program is gone before its arguments can be read.
    if let Some(first) =
        batch.update.processes.first_mut().filter(|first| first.id == 0 && first.arguments.is_empty())
    {
        first.arguments = run.command.clone();
    }
    // If the other thread has given up, the target must still be seen to its end.
    let _ = messages.send(Message::Batch(Box::new(batch)));
}

fn outlived(running: &[String]) -> Option<Notice> {
    let others = match running.len() {
        0 | 1 => String::new(),
        count => format!(" and {} more", count - 1),
    };
    let first = running.first()?;
    Some(Notice::warning(format!(
        "Recording ended with the program, while its descendant {first}{others} ran on. Use --pid to record a daemon."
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
