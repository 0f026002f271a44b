//! A traced thread is woken by things that an untraced one sleeps through: signals that it ignores, and
//! the tracer's own interrupts. The wait or the write that was broken off is taken up again here.

use std::io;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use vesper_kernel::proc::Status;
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::signal::SignalSet;
use vesper_kernel::wait::Trap;
use vesper_kernel::{Pid, memory, open_files};

use super::x86_64::Context;
use crate::machine;

/// The kernel restarts a call that returns this, unless a handler runs first; then it gives EINTR.
const ERESTARTNOHAND: i64 = 514;
const ERESTARTSYS: i64 = 512;
const ERESTART_RESTARTBLOCK: i64 = 516;

const IGNORED_BY_DEFAULT: SignalSet =
    SignalSet::of(&[libc::SIGCHLD, libc::SIGCONT, libc::SIGURG, libc::SIGWINCH]);
/// These come with a write that is short for a reason of its own.
const RAISED_BY_WRITES: SignalSet = SignalSet::of(&[libc::SIGPIPE, libc::SIGXFSZ]);
/// A socket gives each of these to one call only. Without it, a program would take a broken connection for one that
/// has ended, or die of SIGPIPE.
const TOLD_ONCE: [i32; 6] = [
    libc::ECONNRESET,
    libc::ECONNABORTED,
    libc::ECONNREFUSED,
    libc::ETIMEDOUT,
    libc::EHOSTUNREACH,
    libc::ENETUNREACH,
];

#[derive(Default)]
pub struct Repairs {
    writes: FxHashMap<Pid, Write>,
    /// The call, and a time by which its first time-out has surely passed.
    timed_waits: FxHashMap<Pid, (i64, Instant)>,
    given_up: bool,
}

/// A write whose rest is being written for the thread.
struct Write {
    /// As the call left them, with the bytes written so far as the result.
    original: Context,
    entered: bool,
}

impl Repairs {
    /// Returns the signal to deliver.
    pub fn undo_needless_wake(&mut self, tracee: Tracee, trap: Trap) -> io::Result<i32> {
        let signal = match trap {
            Trap::Signal(signal) => signal,
            Trap::Paused => 0,
            _ => return Ok(0),
        };
        let context = Context(tracee.registers()?);
        let was_cut = was_interrupted(&context) || next_piece(tracee, &context).is_some();
        if was_cut && (signal == 0 || ignores(tracee, signal)) {
            match was_interrupted(&context).then(|| self.timed_out(tracee, &context)).flatten() {
                Some(result) => tracee.set_registers(&context.with_result(result).0)?,
                None => restart_if_interrupted(tracee, &context)?,
            }
            if !RAISED_BY_WRITES.contains(signal) {
                self.write_on(tracee, context)?;
            }
        }
        Ok(signal)
    }

    pub fn is_busy(&self, tracee: Tracee) -> bool {
        self.writes.contains_key(&tracee.0)
    }

    /// Whether the thread must stop at the end of the call that it is about to restart.
    pub fn follows_call(&self, tracee: Tracee) -> bool {
        self.is_busy(tracee) || self.timed_waits.contains_key(&tracee.0)
    }

    /// Each restart of some waits renews the time-out, so a stream of signals would put it off for ever. Returns the
    /// call's result once that has passed.
    fn timed_out(&mut self, tracee: Tracee, context: &Context) -> Option<i64> {
        let (limit, result) = time_limit(tracee, context)?;
        let first = (context.syscall()?, Instant::now().checked_add(limit)?);
        let has_passed = self.timed_waits.entry(tracee.0).or_insert(first).1 <= Instant::now();
        has_passed.then(|| self.timed_waits.remove(&tracee.0))?.map(|_| result)
    }

    fn advance_wait(&mut self, tracee: Tracee, number: i64) -> io::Result<()> {
        let (context, entering) = (Context(tracee.registers()?), tracee.is_entering_syscall()?);
        if context.syscall() != Some(number) || !entering && !was_interrupted(&context) {
            self.timed_waits.remove(&tracee.0);
        } else if !entering {
            // This stop may have used up the interrupt that woke it, and the repair needs a pause.
            tracee.interrupt()?;
        }
        Ok(())
    }

    /// Whether the stop belongs to a write in hand, and so is no concern of the policy's.
    pub fn advance(&mut self, tracee: Tracee, trap: Trap) -> io::Result<bool> {
        if let (Trap::Syscall, Some(&(number, _))) = (trap, self.timed_waits.get(&tracee.0)) {
            self.advance_wait(tracee, number)?;
        }
        let Some(write) = self.writes.remove(&tracee.0).filter(|_| trap != Trap::Exec) else {
            return Ok(false);
        };
        match (trap, write.entered) {
            (Trap::Syscall, false) => _ = self.writes.insert(tracee.0, Write { entered: true, ..write }),
            (Trap::Syscall, true) => {
                let result = Context(tracee.registers()?).result();
                let is_broken = TOLD_ONCE.iter().any(|&error| result == -i64::from(error));
                let total = if is_broken { result } else { write.original.result() + result.max(0) };
                let context = write.original.with_result(total);
                tracee.set_registers(&context.0)?;
                // If a signal with a handler cut this piece short, its stop comes before the next piece starts.
                if result > 0 || [ERESTARTSYS, libc::EINTR.into()].contains(&-result) {
                    self.write_on(tracee, context)?;
                }
            }
            _ => tracee.set_registers(&write.original.0)?,
        }
        Ok(trap == Trap::Syscall)
    }

    pub fn forget(&mut self, tid: Pid) {
        self.writes.remove(&tid);
        self.timed_waits.remove(&tid);
    }

    pub fn is_idle(&self) -> bool {
        self.writes.is_empty()
    }

    /// Breaks off the writes in hand, which then return short, and takes up no more.
    pub fn give_up(&mut self) {
        self.given_up = true;
        self.writes.retain(|&tid, _| Tracee(tid).interrupt().is_ok());
    }

    fn write_on(&mut self, tracee: Tracee, original: Context) -> io::Result<()> {
        let Some((number, arguments)) = next_piece(tracee, &original).filter(|_| !self.given_up) else {
            return Ok(());
        };
        let has_own_filter = |status: Status| status.seccomp_filters > machine::own_status().seccomp_filters;
        // It might kill the program for a call that the program itself never makes.
        if original.syscall() != Some(number) && Status::of(tracee.0).is_ok_and(has_own_filter) {
            return Ok(());
        }
        let instruction = original.at_syscall_instruction().ip();
        tracee.set_registers(&original.calling(instruction, number, arguments).0)?;
        self.writes.insert(tracee.0, Write { original, entered: false });
        Ok(())
    }
}

/// For a wait that the kernel does not resume by itself: its time-out, and what it then returns.
fn time_limit(tracee: Tracee, context: &Context) -> Option<(Duration, i64)> {
    let timespec = |address: u64| {
        let [seconds, nanoseconds] = [0, 8].map(|offset| tracee.read_word(address.wrapping_add(offset)).ok());
        Duration::from_secs(seconds.filter(|_| address != 0)?).checked_add(Duration::from_nanos(nanoseconds?))
    };
    let ([_, _, third, fourth], again) = (context.arguments(), -i64::from(libc::EAGAIN));
    Some(match context.syscall()? {
        libc::SYS_epoll_wait | libc::SYS_epoll_pwait => {
            (Duration::from_millis((fourth as i32).try_into().ok()?), 0)
        }
        libc::SYS_epoll_pwait2 => (timespec(fourth)?, 0),
        libc::SYS_io_getevents => (timespec(context.fifth_argument())?, 0),
        libc::SYS_rt_sigtimedwait => (timespec(third)?, again),
        libc::SYS_semtimedop => (timespec(fourth)?, again),
        _ => return None,
    })
}

/// A time-out starts again from its full length.
pub fn restart_if_interrupted(tracee: Tracee, context: &Context) -> io::Result<()> {
    match was_interrupted(context) {
        true => tracee.set_registers(&context.with_result(-ERESTARTNOHAND).0),
        false => Ok(()),
    }
}

/// Whether the thread is about to enter again a call that a stop has broken off.
pub fn will_restart(context: &Context) -> bool {
    was_interrupted(context)
        || context.syscall().is_some() && (ERESTARTSYS..=ERESTART_RESTARTBLOCK).contains(&-context.result())
}

/// As the thread would enter user mode, for when the kernel will not be there to restart its call.
pub fn as_resumed(context: Context) -> Context {
    match context.syscall().filter(|_| will_restart(&context)) {
        Some(_) if context.result() == -ERESTART_RESTARTBLOCK => {
            context.at_syscall_instruction().with_result(libc::SYS_restart_syscall)
        }
        Some(number) => context.at_syscall_instruction().with_result(number),
        None => context,
    }
}

fn was_interrupted(context: &Context) -> bool {
    // An interrupted `close` has closed, and the number may already be another thread's.
    context.result() == -i64::from(libc::EINTR)
        && context.syscall().is_some_and(|number| number != libc::SYS_close)
}

fn ignores(tracee: Tracee, signal: i32) -> bool {
    Status::of(tracee.0).is_ok_and(|status| {
        status.ignored.contains(signal)
            || IGNORED_BY_DEFAULT.contains(signal) && !status.caught.contains(signal)
    })
}

/// The call that writes the next unwritten run of bytes, for a write that has returned short. A receive that
/// was to wait for all its bytes is finished in the same way.
fn next_piece(tracee: Tracee, context: &Context) -> Option<(i64, [u64; 4])> {
    let mut written =
        u64::try_from(context.result()).ok().filter(|&written| written > 0 && context.is_64_bit())?;
    let [descriptor, second, third, fourth] = context.arguments();
    let pairs = |address, count: u64| -> Vec<[u64; 2]> {
        let bytes = memory::read_to_vec(tracee.0, address, 16 * count.min(libc::UIO_MAXIOV as u64) as usize);
        let words: Vec<u64> = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        words.as_chunks().0.to_vec()
    };
    let (number, flags, buffers) = match context.syscall()? {
        libc::SYS_write => (libc::SYS_write, 0, vec![[second, third]]),
        libc::SYS_sendto => (libc::SYS_sendto, fourth, vec![[second, third]]),
        libc::SYS_recvfrom
            if fourth as i32 & !libc::MSG_NOSIGNAL == libc::MSG_WAITALL
                && written < third
                && open_files::is_stream_socket(tracee.0, descriptor as i32) =>
        {
            (libc::SYS_recvfrom, fourth, vec![[second, third]])
        }
        libc::SYS_writev => (libc::SYS_write, 0, pairs(second, third)),
        libc::SYS_sendmsg => {
            let &[vector, count] = pairs(second, 2).get(1)?;
            (libc::SYS_sendto, third, pairs(vector, count))
        }
        _ => return None,
    };
    for [address, length] in buffers {
        if written < length {
            return Some((number, [descriptor, address + written, length - written, flags]));
        }
        written -= length;
    }
    None
}
