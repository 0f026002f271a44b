//! Vesper stands between a launched program and whoever started it, and must not be felt there.

use std::time::{Duration, Instant};

use vesper_kernel::Pid;
use vesper_kernel::signal::{self, Received, SignalSet};
use vesper_kernel::witness::Witness;

pub const STOP_SIGNALS: SignalSet = SignalSet::of(&[libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU]);
pub const END_SIGNALS: SignalSet = SignalSet::of(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT]);
pub const OTHER_SIGNALS: SignalSet =
    SignalSet::of(&[libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGWINCH, libc::SIGCONT]);

/// Time for the program's traced descendants to handle the same key, which they cannot once Vesper has stopped.
const STOP_DELAY: Duration = Duration::from_millis(40);

pub struct Relay {
    target: Pid,
    witness: Witness,
    asked_to_stop: bool,
    stop_due: Option<(Instant, i32)>,
}

impl Relay {
    pub fn new(target: Pid, witness: Witness) -> Relay {
        Relay { target, witness, asked_to_stop: false, stop_due: None }
    }

    /// Passes on a signal that was meant for the program, unless the program has had its own copy.
    pub fn pass_on(&mut self, received: Received, is_target: impl Fn(Pid) -> bool) {
        let Received { signal, sender } = received;
        if signal == libc::SIGCHLD {
            return;
        }
        self.asked_to_stop = STOP_SIGNALS.contains(signal) || self.asked_to_stop && signal != libc::SIGCONT;
        self.stop_due.take_if(|_| signal == libc::SIGCONT);
        let reached_target = self.witness.saw(signal) && shares_group(self.target);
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
}

/// Whether the signal ends a recording of a process that was attached to. `nohup` is honoured.
pub fn asks_to_detach(signal: i32) -> bool {
    END_SIGNALS.contains(signal) && !(signal == libc::SIGHUP && signal::is_ignored(signal))
}

fn shares_group(pid: Pid) -> bool {
    rustix::process::getpgid(rustix::process::Pid::from_raw(pid as i32))
        .is_ok_and(|group| group == rustix::process::getpgrp())
}

fn has_terminal() -> bool {
    std::fs::File::open("/dev/tty").is_ok()
}
