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
    /// It gets `variables` on top of this process's own.
    pub fn new(command: &[OsString], variables: &[(OsString, OsString)]) -> io::Result<HeldChild> {
        HeldChild::fork(command, variables, || {})
    }

    /// The same for a tracer that is not an ancestor, which Yama would refuse.
    pub fn for_tracer(
        command: &[OsString],
        variables: &[(OsString, OsString)],
        tracer: Pid,
    ) -> io::Result<HeldChild> {
        let (mut allowed, allowing) = io::pipe()?;
        let child = HeldChild::fork(command, variables, move || {
            // SAFETY: no memory is passed. It fails where there is no Yama, and is not needed there.
            unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(tracer), 0, 0, 0) };
            drop(allowing);
        })?;
        allowed.read_to_end(&mut Vec::new())?;
        Ok(child)
    }

    fn fork(
        command: &[OsString],
        variables: &[(OsString, OsString)],
        in_child: impl FnOnce(),
    ) -> io::Result<HeldChild> {
        let words: Vec<CString> =
            command.iter().map(|word| CString::new(word.as_bytes())).collect::<Result<_, _>>()?;
        let program = words.first().ok_or(io::ErrorKind::InvalidInput)?;
        let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
        let (mut gate_reader, gate) = io::pipe()?;
        let (failure, mut failure_writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&failure, true)?;
        // SAFETY: there is no other thread to hold a lock, and the child never returns.
        let pid = check(unsafe { libc::fork() })? as Pid;
        if pid != 0 {
            return Ok(HeldChild { pid, gate, launch: Launch(failure) });
        }
        drop(gate);
        in_child();
        for (name, value) in variables {
            // SAFETY: the child has one thread.
            unsafe { std::env::set_var(name, value) };
        }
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
    /// Blocks until the `exec`, and gives its error if it failed.
    pub fn wait(mut self) -> io::Result<()> {
        rustix::io::ioctl_fionbio(&self.0, false)?;
        while !self.has_started()? {}
        Ok(())
    }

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
