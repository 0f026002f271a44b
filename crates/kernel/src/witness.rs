//! A signal does not say whether it was sent to one process or to its whole group. The witness is an idle
//! process in Vesper's group that holds its signals pending, and so can tell.

use std::io::{self, Read, Write};
use std::mem::size_of;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::check;
use crate::signal::SignalSet;

const ANSWER_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Witness {
    pid: libc::pid_t,
    socket: UnixStream,
}

impl Witness {
    /// Call it before any thread is made, and before opening what must close when Vesper dies.
    pub fn start() -> io::Result<Witness> {
        let (socket, witness_socket) = UnixStream::pair()?;
        socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        // SAFETY: the child makes only system calls, and never returns.
        match check(unsafe { libc::fork() })? {
            0 => {
                drop(socket);
                answer(witness_socket)
            }
            pid => Ok(Witness { pid, socket }),
        }
    }

    /// Whether the group got this signal since the last time that it was asked about.
    pub fn saw(&self, signal: i32) -> bool {
        let mut answer = [0];
        let mut socket = &self.socket;
        socket.write_all(&[signal as u8]).and_then(|()| socket.read_exact(&mut answer)).is_ok()
            && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // SAFETY: no memory is passed, and the first wait shows that the pid is still this child's.
        unsafe {
            if libc::waitpid(self.pid, std::ptr::null_mut(), libc::WNOHANG) == 0 {
                libc::kill(self.pid, libc::SIGKILL);
                libc::waitpid(self.pid, std::ptr::null_mut(), 0);
            }
        }
    }
}

fn answer(mut socket: UnixStream) -> ! {
    SignalSet::ALL.mask(libc::SIG_SETMASK);
    let _ = crate::descriptors::give_up_standard_input_and_output();
    // Under Vesper's name, `pkill vesper` would look like a signal to the group.
    let _ = rustix::thread::set_name(c"signal-witness");
    let mut signal = [0];
    while socket.read_exact(&mut signal).is_ok() {
        let (set, at_once) = (SignalSet::of(&[signal[0].into()]), libc::timespec::default());
        // SAFETY: the set has the size given, and no `siginfo_t` is asked for.
        let taken = unsafe {
            libc::syscall(
                libc::SYS_rt_sigtimedwait,
                &raw const set.0,
                0usize,
                &raw const at_once,
                size_of::<u64>(),
            )
        };
        let _ = socket.write_all(&[u8::from(taken > 0)]);
    }
    // SAFETY: it ends the child without running the parent's exit handlers.
    unsafe { libc::_exit(0) }
}
