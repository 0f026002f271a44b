//! Making a stopped thread run system calls, and putting it back as it was.
//!
//! Vesper may be killed at any step, and the thread then simply runs on. So it makes its calls from a few
//! instructions in the unused end of its vDSO, which go on to restore its signals and registers from its stack.

use std::io;
use std::sync::LazyLock;

use vesper_kernel::ptrace::Tracee;
use vesper_kernel::signal::{self, SignalSet};
use vesper_kernel::wait::Trap;
use vesper_kernel::{Pid, memory, proc};

use super::changes::Changes;
use super::repair;
use super::x86_64::{CALL_AND_WAY_BACK, Context, RED_ZONE, SYSCALL_INSTRUCTION, WAY_BACK_WORDS};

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

/// Returns its address. `None` where the vDSO has no room, or cannot be written.
fn install_way_back(tracee: Tracee) -> Option<u64> {
    /// More zeros than a last section header could end in.
    const UNUSED: usize = 128;
    static OFFSET: LazyLock<Option<usize>> = LazyLock::new(|| {
        let vdso = memory::own_vdso()?;
        vdso.ends_with(&[0; UNUSED]).then(|| vdso.len() - CALL_AND_WAY_BACK.len())
    });
    let address = proc::auxiliary_value(tracee.0, libc::AT_SYSINFO_EHDR)? + (*OFFSET)? as u64;
    let found = memory::read_to_vec(tracee.0, address, CALL_AND_WAY_BACK.len());
    if found != CALL_AND_WAY_BACK {
        found.iter().zip(CALL_AND_WAY_BACK).all(|(&byte, own)| byte == 0 || byte == own).then_some(())?;
        let words = CALL_AND_WAY_BACK.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
        write_words(tracee, address, &Vec::from_iter(words)).ok()?;
    }
    Some(address)
}

fn way_back_in(context: Context) -> u64 {
    context.sp().wrapping_sub(RED_ZONE + 8 * WAY_BACK_WORDS as u64)
}

fn write_words(tracee: Tracee, start: u64, words: &[u64]) -> io::Result<()> {
    words.iter().zip(0..).try_for_each(|(&word, index)| tracee.write_word(start + 8 * index, word))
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
        let plain_instruction = syscall_instruction(tracee.0)?;
        let context = leave_restartable_sequence(tracee, Context(tracee.registers()?));
        let way_back = way_back_in(context);
        let scratch = way_back.wrapping_sub(8 * SCRATCH_WORDS as u64);
        let addresses =
            (0..SCRATCH_WORDS + WAY_BACK_WORDS).map(|index| scratch.wrapping_add(8 * index as u64));
        let scratch_before = addresses.map(|address| tracee.read_word(address)).collect::<Result<_, _>>()?;
        let blocked = tracee.blocked_signals()?;
        let instruction = install_way_back(tracee);
        if let Some(instruction) = instruction {
            write_words(tracee, way_back, &repair::as_resumed(context).way_back(blocked.0))?;
            let after_call = instruction + SYSCALL_INSTRUCTION.len() as u64;
            tracee.set_registers(&context.with_sp(way_back).calling(after_call, 0, [0; 4]).0)?;
        }
        let instruction = instruction.unwrap_or(plain_instruction);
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
        write_words(self.same_thread()?, self.scratch, &words[..words.len().min(SCRATCH_WORDS)])?;
        Ok(self.scratch)
    }

    pub fn get(&self, address: u64) -> io::Result<u64> {
        self.same_thread()?.read_word(address)
    }

    pub fn call(&mut self, number: i64, arguments: [u64; 4]) -> io::Result<()> {
        let context = self.context.with_sp(way_back_in(self.context));
        self.same_thread()?.set_registers(&context.calling(self.instruction, number, arguments).0)?;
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
        self.same_thread()?;
        let trap = pause(self.tracee, self.changes)?;
        self.changes.put_back(self.tracee.0, trap);
        // In this order, the way back is there for as long as it is needed.
        self.tracee.set_blocked_signals(self.blocked)?;
        self.tracee.set_registers(&self.context.0)?;
        write_words(self.tracee, self.scratch, &self.scratch_before)?;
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
