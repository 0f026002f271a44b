//! Making a stopped thread run system calls, and putting it back as it was.

use std::io;
use std::sync::LazyLock;

use vesper_kernel::ptrace::Tracee;
use vesper_kernel::signal::{self, SignalSet};
use vesper_kernel::wait::Trap;
use vesper_kernel::{Pid, memory, proc};

use super::changes::Changes;
use super::x86_64::{Context, RED_ZONE, SYSCALL_INSTRUCTION};

const SCRATCH_WORDS: usize = 8;

/// The address of a system call instruction in the process's vDSO, so that no code need be changed.
pub fn syscall_instruction(pid: Pid) -> io::Result<u64> {
    static OFFSET: LazyLock<Option<usize>> =
        LazyLock::new(|| memory::own_vdso()?.windows(2).position(|bytes| bytes == SYSCALL_INSTRUCTION));
    let address =
        proc::auxiliary_value(pid, libc::AT_SYSINFO_EHDR).zip(*OFFSET).map(|(vdso, at)| vdso + at as u64);
    let is_there = |&address: &u64| memory::read_to_vec(pid, address, 2) == SYSCALL_INSTRUCTION;
    address.filter(is_there).ok_or_else(|| io::Error::other("its memory cannot be read, or it has no vDSO"))
}

/// Brings a thread that is inside a system call to a stop just before user mode.
pub fn pause(tracee: Tracee, changes: &mut Changes) -> io::Result<Trap> {
    tracee.interrupt()?;
    tracee.resume(0)?;
    changes.await_trap(tracee.0)
}

pub struct Injection<'a> {
    tracee: Tracee,
    changes: &'a mut Changes,
    instruction: u64,
    context: Context,
    blocked: SignalSet,
    scratch: u64,
    scratch_before: Vec<u64>,
    /// SIGSTOP cannot be blocked, so it is held back and sent again.
    held_signal: Option<i32>,
}

impl<'a> Injection<'a> {
    /// The thread must be stopped just before user mode. On an error it has not been touched.
    pub fn begin(tracee: Tracee, changes: &'a mut Changes) -> io::Result<Injection<'a>> {
        let instruction = syscall_instruction(tracee.0)?;
        let context = leave_restartable_sequence(tracee, Context(tracee.registers()?));
        let scratch = context.sp().wrapping_sub(RED_ZONE + 8 * SCRATCH_WORDS as u64) & !7;
        let scratch_before =
            (0..SCRATCH_WORDS as u64).map(|i| tracee.read_word(scratch + 8 * i)).collect::<Result<_, _>>()?;
        let blocked = tracee.blocked_signals()?;
        tracee.set_blocked_signals(SignalSet::ALL)?;
        Ok(Injection {
            tracee,
            changes,
            instruction,
            context,
            blocked,
            scratch,
            scratch_before,
            held_signal: None,
        })
    }

    /// Puts a structure in the thread's memory, over the last one, and returns its address.
    pub fn put(&self, words: &[u64]) -> io::Result<u64> {
        let mut places = words.iter().take(SCRATCH_WORDS).zip((self.scratch..).step_by(8));
        places
            .try_for_each(|(&word, address)| self.same_thread()?.write_word(address, word))
            .map(|()| self.scratch)
    }

    pub fn get(&self, address: u64) -> io::Result<u64> {
        self.same_thread()?.read_word(address)
    }

    pub fn call(&mut self, number: i64, arguments: [u64; 4]) -> io::Result<()> {
        self.same_thread()?.set_registers(&self.context.calling(self.instruction, number, arguments).0)?;
        let mut syscall_stops = 0;
        while syscall_stops < 2 {
            self.tracee.resume_to_syscall(0)?;
            match self.changes.await_trap(self.tracee.0)? {
                Trap::Syscall => syscall_stops += 1,
                Trap::Signal(libc::SIGSTOP) => self.held_signal = Some(libc::SIGSTOP),
                Trap::Signal(signal) => {
                    return Err(io::Error::other(format!("the call raised signal {signal}")));
                }
                _ => {}
            }
        }
        match Context(self.tracee.registers()?).result() {
            failure @ ..0 => Err(io::Error::from_raw_os_error(-failure as i32)),
            _ => Ok(()),
        }
    }

    /// After another thread's `exec`, the id names a new program, which must not get the old one's state.
    fn same_thread(&self) -> io::Result<Tracee> {
        match self.changes.has_news_of(self.tracee.0) {
            true => Err(io::Error::from_raw_os_error(libc::ESRCH)),
            false => Ok(self.tracee),
        }
    }

    /// Leaves the thread stopped, with that stop in the queue.
    ///
    /// The registers go back at a pause: at the exit of a call, the kernel would not restart the wait that
    /// the thread was in, and the program would see an internal error number.
    pub fn finish(self) -> io::Result<()> {
        self.put(&self.scratch_before)?;
        let trap = pause(self.tracee, self.changes)?;
        self.changes.put_back(self.tracee.0, trap);
        self.tracee.set_registers(&self.context.0)?;
        self.tracee.set_blocked_signals(self.blocked)?;
        self.held_signal.map_or(Ok(()), |held| signal::send(self.tracee.0, held))
    }
}

/// The kernel aborts a restartable sequence that was interrupted only if it finds the thread still inside
/// it. The injected call is not, so the abort is made here.
fn leave_restartable_sequence(tracee: Tracee, context: Context) -> Context {
    let abort_address = || {
        let sequence =
            tracee.read_word(tracee.restartable_sequence_area()? + 8).ok().filter(|&at| at != 0)?;
        let [start, length, abort] =
            [8, 16, 24].map(|offset| tracee.read_word(sequence.wrapping_add(offset)).ok());
        abort.filter(|_| {
            start.zip(length).is_some_and(|(start, length)| context.ip().wrapping_sub(start) < length)
        })
    };
    abort_address().map_or(context, |address| context.with_ip(address))
}
