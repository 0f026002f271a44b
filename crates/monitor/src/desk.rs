//! The socket that commands come to. Nothing here blocks, but for [`Caller::answer_last`].

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use vesper_control::SessionName;
use vesper_kernel::peer::Peer;
use vesper_kernel::{Pid, descriptors, users};

use crate::session::SessionError;
use crate::session::wire::{self, Answer, Command, Envelope, LONGEST_COMMAND};

/// For a caller to say its command, and again to take its answer.
const PATIENCE: Duration = Duration::from_secs(10);
/// Beyond this many, the one that has been slow for longest is dropped.
const MOST_SLOW: usize = 128;
const ACCEPTED_EACH_TURN: usize = 32;

pub struct Desk {
    socket: UnixListener,
    owner: u32,
    refusal: Vec<u8>,
    speaking: Vec<Caller>,
    hearing: Vec<Caller>,
}

/// The owner or root.
pub struct Caller {
    pub pid: Pid,
    stream: UnixStream,
    /// What it has said so far, and later what it has yet to hear.
    bytes: Vec<u8>,
    since: Instant,
}

impl Desk {
    pub fn bind(name: &SessionName) -> io::Result<Desk> {
        let owner = users::current();
        let socket = UnixListener::bind_addr(&wire::address(name, owner)?)?;
        socket.set_nonblocking(true)?;
        let refusal = format!("only its owner and root may command the session {name}. Use sudo");
        let refusal = wire::line(&Answer::Err(SessionError::Denied(refusal)));
        Ok(Desk { socket, owner, refusal, speaking: Vec::new(), hearing: Vec::new() })
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.speaking.iter().map(|caller| caller.stream.as_fd()).chain([self.socket.as_fd()])
    }

    /// Call it each turn, since it also sends the rest of long answers.
    pub fn commands(&mut self) -> Vec<(Command, Caller)> {
        self.hearing.retain_mut(|caller| caller.has_more_to_hear() && caller.since.elapsed() < PATIENCE);
        self.accept();
        let mut commands = Vec::new();
        for mut caller in std::mem::take(&mut self.speaking) {
            match caller.listen() {
                Ok(Some(Ok(command))) => commands.push((command, caller)),
                Ok(Some(Err(error))) => self.answer(caller, &Err(error)),
                Ok(None) if caller.since.elapsed() < PATIENCE => self.speaking.push(caller),
                Ok(None) | Err(_) => {}
            }
        }
        for slow in [&mut self.speaking, &mut self.hearing] {
            slow.drain(..slow.len().saturating_sub(MOST_SLOW));
        }
        commands
    }

    pub fn answer(&mut self, mut caller: Caller, answer: &Answer) {
        (caller.bytes, caller.since) = (wire::line(answer), Instant::now());
        if caller.has_more_to_hear() {
            self.hearing.push(caller);
        }
    }

    fn accept(&mut self) {
        let accept = || descriptors::with_reserve(|| self.socket.accept()).ok();
        for (mut stream, _) in std::iter::from_fn(accept).take(ACCEPTED_EACH_TURN) {
            match stream.set_nonblocking(true).and_then(|()| Peer::of(&stream)) {
                Ok(Peer { pid, uid }) if uid == self.owner || uid == 0 => {
                    self.speaking.push(Caller { pid, stream, bytes: Vec::new(), since: Instant::now() });
                }
                _ => _ = stream.write(&self.refusal),
            }
        }
    }
}

impl Caller {
    pub fn is_there(&self) -> bool {
        (&self.stream).read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// For a stop, which is answered when the desk is gone.
    pub fn answer_last(mut self, answer: &Answer) {
        let _ = self.stream.set_nonblocking(false);
        let _ = self.stream.set_write_timeout(Some(PATIENCE));
        let _ = self.stream.write_all(&wire::line(answer));
    }

    /// `None` until the command is whole. It is an error if the caller has given up, so that a command that timed
    /// out is not carried out later.
    fn listen(&mut self) -> io::Result<Option<Result<Command, SessionError>>> {
        let room = LONGEST_COMMAND + 1 - self.bytes.len();
        match (&self.stream).take(room as u64).read_to_end(&mut self.bytes) {
            Ok(_) if self.bytes.len() > LONGEST_COMMAND => Ok(Some(Err(wire::too_long()))),
            Ok(_) => Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Ok(self.bytes.ends_with(b"\n").then(|| Envelope::open(&self.bytes, self.pid)))
            }
            Err(error) => Err(error),
        }
    }

    fn has_more_to_hear(&mut self) -> bool {
        while !self.bytes.is_empty() {
            match self.stream.write(&self.bytes) {
                Ok(sent) => drop(self.bytes.drain(..sent)),
                Err(error) => return error.kind() == ErrorKind::WouldBlock,
            }
        }
        false
    }
}
