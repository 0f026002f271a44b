use std::ffi::{CString, OsString};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Pid, check, signal};

static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);
static STREAM_WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Before `main`, Rust ignores SIGPIPE and opens any closed standard stream. The target must get what Vesper was given.
#[used]
// SAFETY: the function makes only system calls and needs nothing to be initialised.
#[unsafe(link_section = ".init_array")]
static NOTE_INHERITANCE: extern "C" fn() = {
    extern "C" fn note() {
        SIGPIPE_WAS_IGNORED.store(signal::is_ignored(libc::SIGPIPE), Ordering::Relaxed);
        for (was_closed, stream) in STREAM_WAS_CLOSED.iter().zip(0..) {
            // SAFETY: no memory is passed.
            was_closed.store(unsafe { libc::fcntl(stream, libc::F_GETFD) } == -1, Ordering::Relaxed);
        }
    }
    note
};

/// A child that waits just before its `exec`. If it is dropped unreleased, the program never runs.
pub struct HeldChild {
    pid: Pid,
    gate: PipeWriter,
    launch: Launch,
}

/// The outcome of a child's `exec`.
pub struct Launch(PipeReader);

impl HeldChild {
    /// The child inherits signal settings and limits, so call this before changing any, and before any thread.
    pub fn new(command: &[OsString]) -> io::Result<HeldChild> {
        let words: Vec<CString> =
            command.iter().map(|word| CString::new(word.as_bytes())).collect::<Result<_, _>>()?;
        let program = words.first().ok_or(io::ErrorKind::InvalidInput)?;
        let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
        let (mut gate_reader, gate) = io::pipe()?;
        let (failure, mut failure_writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&failure, true)?;
        // SAFETY: the child makes only system calls, and never returns.
        let pid = check(unsafe { libc::fork() })? as Pid;
        if pid != 0 {
            return Ok(HeldChild { pid, gate, launch: Launch(failure) });
        }
        drop(gate);
        if gate_reader.read_exact(&mut [0]).is_ok() {
            signal::set_ignored(libc::SIGPIPE, SIGPIPE_WAS_IGNORED.load(Ordering::Relaxed));
            for (_, stream) in
                STREAM_WAS_CLOSED.iter().zip(0..).filter(|(closed, _)| closed.load(Ordering::Relaxed))
            {
                // SAFETY: the child uses no standard stream.
                unsafe { libc::close(stream) };
            }
            // SAFETY: `argv` is a null-ended list of strings that `words` keeps alive.
            unsafe { libc::execvp(program.as_ptr(), argv.as_ptr()) };
            let _ = failure_writer
                .write_all(&io::Error::last_os_error().raw_os_error().unwrap_or(0).to_ne_bytes());
        }
        // SAFETY: it ends the child without running the parent's exit handlers.
        unsafe { libc::_exit(127) }
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    pub fn release(mut self) -> Launch {
        // It fails only if the child is dead already, and the wait for the child reports that.
        let _ = self.gate.write_all(&[1]);
        self.launch
    }
}

impl Launch {
    /// False while the outcome is open, and the `exec`'s error if it failed. It does not block.
    pub fn has_started(&mut self) -> io::Result<bool> {
        let mut number = [0; 4];
        match self.0.read(&mut number) {
            Ok(0) => Ok(true),
            Ok(_) => Err(io::Error::from_raw_os_error(i32::from_ne_bytes(number))),
            Err(_) => Ok(false),
        }
    }
}
