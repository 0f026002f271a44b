//! Vesper stands between a launched program and whoever started it, and must not be felt there.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use vesper_kernel::Pid;
use vesper_kernel::signal::{self, Received, SignalQueue, SignalSet};
use vesper_kernel::wait::{self, Change, Ending};
use vesper_kernel::witness::Witness;

const STOP_SIGNALS: SignalSet = SignalSet::of(&[libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU]);
const END_SIGNALS: SignalSet = SignalSet::of(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT]);
const OTHER_SIGNALS: SignalSet =
    SignalSet::of(&[libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGWINCH, libc::SIGCONT]);

/// Time for the program's traced descendants to handle the same key, which they cannot once Vesper has stopped.
const STOP_DELAY: Duration = Duration::from_millis(40);
const IDLE_LOOK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub struct Relay {
    target: Pid,
    witness: Witness,
    asked_to_stop: bool,
    stop_due: Option<(Instant, i32)>,
    pub was_asked_to_end: bool,
}

impl Relay {
    pub fn new(target: Pid, witness: Witness) -> Relay {
        Relay { target, witness, asked_to_stop: false, stop_due: None, was_asked_to_end: false }
    }

    /// Passes on a signal that was meant for the program, unless the program has had its own copy.
    pub fn pass_on(&mut self, received: Received, is_target: impl Fn(Pid) -> bool) {
        let Received { signal, sender } = received;
        if signal == libc::SIGCHLD {
            return;
        }
        self.asked_to_stop = STOP_SIGNALS.contains(signal) || self.asked_to_stop && signal != libc::SIGCONT;
        self.stop_due.take_if(|_| signal == libc::SIGCONT);
        self.was_asked_to_end |= asks_to_detach(signal);
        let reached_target = self.witness.saw(signal) && signal::shares_group(self.target);
        if !reached_target && !sender.is_some_and(is_target) {
            // It fails if the program has ended or has become another user's.
            let _ = signal::send(self.target, signal);
        }
    }

    /// A shell sees only Vesper, so Vesper stops when job control has stopped the program, and not before:
    /// a traced program needs it in order to handle Ctrl-Z at all.
    pub fn target_stopped(&mut self, signal: i32) {
        if self.asked_to_stop || STOP_SIGNALS.contains(signal) && has_terminal() {
            let signal = if STOP_SIGNALS.contains(signal) { signal } else { libc::SIGTSTP };
            self.stop_due = Some((Instant::now() + STOP_DELAY, signal));
        }
        self.asked_to_stop = false;
    }

    /// Call it every few milliseconds.
    pub fn stop_if_due(&mut self) {
        if let Some((_, signal)) = self.stop_due.take_if(|(due, _)| *due <= Instant::now()) {
            signal::stop_self(signal);
        }
    }

    /// For a program that no source watches in this process.
    pub fn await_end(mut self, signals: &SignalQueue) -> Ending {
        self.await_end_with(signals, || {})
    }

    /// `before_reaping` is called if the target is seen to have ended, while its CPU clock can still be read.
    pub fn await_end_with(&mut self, signals: &SignalQueue, before_reaping: impl FnOnce()) -> Ending {
        let (target, mut before_reaping) = (self.target, Some(before_reaping));
        loop {
            while let Some(received) = signals.receive() {
                self.pass_on(received, |pid| pid == target);
            }
            if let Some(call) = before_reaping.take_if(|_| !vesper_kernel::proc::has_live_thread(target)) {
                call();
            }
            match wait::poll() {
                Some((pid, Change::Ended(ending))) if pid == target => return ending,
                Some((pid, Change::Stopped(signal))) if pid == target => self.target_stopped(signal),
                Some(_) => {}
                None => {
                    self.stop_if_due();
                    let _ = rustix::event::poll(
                        &mut [PollFd::from_borrowed_fd(signals.as_fd(), PollFlags::IN)],
                        Some(&IDLE_LOOK),
                    );
                }
            }
        }
    }
}

/// After any fork, and before any thread.
pub fn take_signals() -> io::Result<SignalQueue> {
    SignalQueue::new(SignalSet(
        END_SIGNALS.0 | STOP_SIGNALS.0 | OTHER_SIGNALS.0 | SignalSet::of(&[libc::SIGCHLD]).0,
    ))
}

/// Whether the signal ends a recording that has no launched program to pass it on to. `nohup` is honoured.
pub fn asks_to_detach(signal: i32) -> bool {
    END_SIGNALS.contains(signal) && !(signal == libc::SIGHUP && signal::is_ignored(signal))
}

fn has_terminal() -> bool {
    std::fs::File::open("/dev/tty").is_ok()
}
