//! Requests on a seized thread. They work only from the thread that seized it, and when that thread
//! ends the kernel lets go of every tracee without stopping it.

use std::io;
use std::mem::{size_of, zeroed};

pub use libc::user_regs_struct as UserRegisters;

use crate::signal::SignalSet;
use crate::{Pid, check};

const PTRACE_GET_RSEQ_CONFIGURATION: libc::c_uint = 0x420f;

/// Who raised the signal that a thread has stopped for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Descriptor(i32),
    Timer {
        value: u64,
        overruns: u32,
    },
    /// With no word of the cause.
    Kernel,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Tracee(pub Pid);

impl Tracee {
    /// Does not stop the thread. With `follow`, each thread and process that it makes is seized too.
    pub fn seize(tid: Pid, follow: bool) -> io::Result<Tracee> {
        let spawns = libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK;
        let always = libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACEEXIT;
        let options = always | if follow { spawns } else { 0 };
        Tracee(tid).command(libc::PTRACE_SEIZE, 0, options as u64).map(|()| Tracee(tid))
    }

    pub fn resume(self, signal: i32) -> io::Result<()> {
        self.command(libc::PTRACE_CONT, 0, signal as u64)
    }

    /// Stops again at the next entry to, or exit from, a system call.
    pub fn resume_to_syscall(self, signal: i32) -> io::Result<()> {
        self.command(libc::PTRACE_SYSCALL, 0, signal as u64)
    }

    /// Leaves the thread in its group stop, from which SIGCONT can wake it.
    pub fn listen(self) -> io::Result<()> {
        self.command(libc::PTRACE_LISTEN, 0, 0)
    }

    pub fn interrupt(self) -> io::Result<()> {
        self.command(libc::PTRACE_INTERRUPT, 0, 0)
    }

    pub fn detach(self, signal: i32) -> io::Result<()> {
        self.command(libc::PTRACE_DETACH, 0, signal as u64)
    }

    pub fn read_word(self, address: u64) -> io::Result<u64> {
        let mut word = 0u64;
        // SAFETY: the system call, unlike the C function, writes the word through its last argument.
        check(unsafe {
            libc::syscall(libc::SYS_ptrace, libc::PTRACE_PEEKDATA, self.0, address, &raw mut word)
        })?;
        Ok(word)
    }

    pub fn write_word(self, address: u64, word: u64) -> io::Result<()> {
        self.command(libc::PTRACE_POKEDATA, address, word)
    }

    pub fn registers(self) -> io::Result<UserRegisters> {
        // SAFETY: the request fills a `user_regs_struct`.
        unsafe { self.fetch(libc::PTRACE_GETREGS, 0) }
    }

    pub fn set_registers(self, registers: &UserRegisters) -> io::Result<()> {
        self.command(libc::PTRACE_SETREGS, 0, std::ptr::from_ref(registers) as u64)
    }

    pub fn blocked_signals(self) -> io::Result<SignalSet> {
        // SAFETY: the request fills as many bytes as it is told to.
        unsafe { self.fetch(libc::PTRACE_GETSIGMASK, size_of::<u64>()) }.map(SignalSet)
    }

    pub fn set_blocked_signals(self, set: SignalSet) -> io::Result<()> {
        self.command(libc::PTRACE_SETSIGMASK, size_of::<u64>() as u64, &raw const set.0 as u64)
    }

    /// The new thread's id at a spawn, and the thread's former id at an exec.
    pub fn event_message(self) -> io::Result<Pid> {
        // SAFETY: the request fills an `unsigned long`.
        unsafe { self.fetch::<u64>(libc::PTRACE_GETEVENTMSG, 0) }.map(|message| message as Pid)
    }

    pub fn signal_origin(self) -> io::Result<Origin> {
        const POLL_IN: i32 = 1;
        // SAFETY: the request fills a `siginfo_t`, which has 128 bytes.
        let info: [i32; 32] = unsafe { self.fetch(libc::PTRACE_GETSIGINFO, 0) }?;
        let [_, _, code, _, _, overruns, low, high, ..] = info;
        let value = u64::from(high as u32) << 32 | u64::from(low as u32);
        Ok(match code {
            POLL_IN => Origin::Descriptor(low),
            libc::SI_TIMER => Origin::Timer { value, overruns: overruns as u32 },
            libc::SI_KERNEL => Origin::Kernel,
            _ => Origin::Other,
        })
    }

    /// At a system call stop: whether it is the one at the entry.
    pub fn is_entering_syscall(self) -> io::Result<bool> {
        // SAFETY: the request fills no more bytes than it is told to; the first is the kind of stop.
        match unsafe { self.fetch::<u8>(libc::PTRACE_GET_SYSCALL_INFO, 1) } {
            // Before Linux 5.3. The result is this error until the call has given its own.
            Err(error) if error.raw_os_error() == Some(libc::EIO) => {
                Ok(self.registers()?.rax as i64 == -i64::from(libc::ENOSYS))
            }
            kind => Ok(kind? == libc::PTRACE_SYSCALL_INFO_ENTRY),
        }
    }

    /// The address of the thread's `struct rseq`, if it has one.
    pub fn restartable_sequence_area(self) -> Option<u64> {
        // SAFETY: the request fills no more bytes than it is told to; the first eight are the address.
        unsafe { self.fetch(PTRACE_GET_RSEQ_CONFIGURATION, size_of::<u64>()) }.ok().filter(|&area| area != 0)
    }

    /// For requests that write nothing to this process.
    fn command(self, request: libc::c_uint, address: u64, data: u64) -> io::Result<()> {
        // SAFETY: the kernel at most reads through `data`, and checks that it can.
        check(unsafe { libc::ptrace(request, self.0, address, data) }).map(drop)
    }

    /// # Safety
    /// `T` must be plain integers, and no smaller than what the request writes.
    unsafe fn fetch<T>(self, request: libc::c_uint, address: usize) -> io::Result<T> {
        // SAFETY: the caller's promise.
        unsafe {
            let mut value: T = zeroed();
            check(libc::ptrace(request, self.0, address, &raw mut value))?;
            Ok(value)
        }
    }
}
