//! The socket that targets ask at.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};
use rustix::rand::{GetRandomFlags, getrandom};
use vesper_kernel::peer::Peer;
use vesper_kernel::{Pid, descriptors, users};
use vesper_protocol::Plain;
use vesper_protocol::message::{self, Answer, Kind, LONGEST_REQUEST, TOKEN_LENGTH};

use crate::SessionName;

const BACKLOG: i32 = 4096;
/// Anyone can connect, so those who say nothing are kept only so long, and only so many.
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_SILENT: usize = 256;
/// Of those, from users who have not been admitted, and who may yet show the token.
const MOST_STRANGERS: usize = 64;
const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);

pub struct Listener {
    socket: OwnedFd,
    name: String,
    token: String,
    admitted: Vec<u32>,
    refused: BTreeSet<u32>,
    silent: Vec<(OwnedFd, Peer, Instant)>,
    buffer: Vec<u8>,
}

/// The sender waits until it is answered or dropped.
pub struct Request {
    pub kind: Kind,
    /// As Vesper knows it, and as the sender does.
    pub pid: Pid,
    pub inner_pid: Pid,
    pub uid: u32,
    pub value: u64,
    pub body: Vec<u8>,
    pub file: Option<File>,
    connection: OwnedFd,
}

impl Listener {
    /// It hears this user, the `admitted` ones, and any process that has the token of [`Listener::address`].
    pub fn bind(session: &SessionName, mut admitted: Vec<u32>) -> io::Result<Listener> {
        let (name, token) = (session.socket(users::current()), random_text()?);
        admitted.push(users::current());
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, FLAGS, None)?;
        net::bind(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
        net::listen(&socket, BACKLOG)?;
        let (refused, silent) = Default::default();
        Ok(Listener { socket, name, token, admitted, refused, silent, buffer: vec![0; LONGEST_REQUEST] })
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.name, self.token)
    }

    /// Those whose processes asked to join.
    pub fn refused_users(&self) -> Vec<u32> {
        self.refused.iter().copied().collect()
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let listening = (self.silent.len() < MOST_SILENT).then(|| self.socket.as_fd());
        listening.into_iter().chain(self.silent.iter().map(|(connection, ..)| connection.as_fd()))
    }

    /// It does not block.
    pub fn requests(&mut self) -> Vec<Request> {
        let mut connections = std::mem::take(&mut self.silent);
        let accept = || Ok(net::accept_with(&self.socket, FLAGS)?);
        let accepted = std::iter::from_fn(|| descriptors::with_reserve(accept).ok());
        let room = MOST_SILENT - connections.len();
        let with_peer =
            |connection| Some((Peer::of(&connection).ok().filter(|peer| peer.pid != 0)?, connection));
        let accepted = accepted.take(room).filter_map(with_peer);
        connections.extend(accepted.map(|(peer, connection)| (connection, peer, Instant::now())));
        let (mut requests, mut strangers) = (Vec::new(), 0);
        for (connection, peer, since) in connections {
            match self.receive(&connection) {
                Ok((length, file)) => requests.extend(self.parse(length, file, connection, peer)),
                Err(Errno::AGAIN) if since.elapsed() < PATIENCE => {
                    let is_admitted = self.admitted.contains(&peer.uid);
                    strangers += usize::from(!is_admitted);
                    if is_admitted || strangers <= MOST_STRANGERS {
                        self.silent.push((connection, peer, since));
                    }
                }
                Err(_) => {}
            }
        }
        requests
    }

    fn receive(&mut self, connection: &OwnedFd) -> Result<(usize, Option<File>), Errno> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extras = RecvAncillaryBuffer::new(&mut space);
        let parts = &mut [IoSliceMut::new(&mut self.buffer)];
        let length = net::recvmsg(connection, parts, &mut extras, RecvFlags::CMSG_CLOEXEC)?.bytes;
        let file = extras.drain().find_map(|extra| match extra {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        Ok((length, file.map(File::from)))
    }

    fn parse(
        &mut self,
        length: usize,
        file: Option<File>,
        connection: OwnedFd,
        peer: Peer,
    ) -> Option<Request> {
        let (head, body) = message::Request::split_from(self.buffer.get(..length)?)?;
        // Every byte is looked at, so that the time taken tells nothing of the token.
        let difference = head.token.iter().zip(self.token.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b));
        let kind = Kind::ALL.into_iter().find(|&kind| kind as u32 == head.kind)?;
        // Only what was launched has the auditor, and may have files rewritten.
        let is_auditors = matches!(kind, Kind::Program | Kind::Library | Kind::CopyUnused);
        if difference != 0 && (is_auditors || !self.admitted.contains(&peer.uid)) {
            self.refused
                .extend((kind == Kind::Join && self.refused.len() < MOST_STRANGERS).then_some(peer.uid));
            return None;
        }
        Some(Request {
            kind,
            pid: peer.pid,
            uid: peer.uid,
            inner_pid: head.pid,
            value: head.value,
            body: body.to_vec(),
            file,
            connection,
        })
    }
}

impl Request {
    /// Whether the sender was still there to be answered.
    pub fn answer(self, value: u64, body: &[u8], descriptor: Option<BorrowedFd>) -> bool {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extras = SendAncillaryBuffer::new(&mut space);
        if descriptor.is_some() {
            extras.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
        }
        let answer = Answer { value };
        let parts = [IoSlice::new(answer.as_bytes()), IoSlice::new(body)];
        net::sendmsg(&self.connection, &parts, &mut extras, SendFlags::NOSIGNAL).is_ok()
    }
}

fn random_text() -> io::Result<String> {
    let mut bytes = [0; TOKEN_LENGTH / 2];
    getrandom(&mut bytes, GetRandomFlags::empty())?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(listener: &mut Listener, token: &[u8], kind: u32) -> Vec<Request> {
        let socket = net::socket(AddressFamily::UNIX, SocketType::SEQPACKET, None).unwrap();
        net::connect(&socket, &SocketAddrUnix::new_abstract_name(listener.name.as_bytes()).unwrap()).unwrap();
        assert!(listener.requests().is_empty());
        let head = message::Request { token: token.try_into().unwrap(), kind, pid: 7, value: 9 };
        net::send(&socket, &[head.as_bytes(), b"body"].concat(), SendFlags::empty()).unwrap();
        listener.requests()
    }

    #[test]
    fn only_a_known_request_from_an_admitted_user_or_with_the_token_is_taken() {
        let name = format!("test-{}", std::process::id()).parse().unwrap();
        let mut listener = Listener::bind(&name, Vec::new()).unwrap();
        let (token, wrong) = (listener.token.clone().into_bytes(), [b'x'; TOKEN_LENGTH]);
        assert_eq!(ask(&mut listener, &wrong, Kind::Join as u32).len(), 1);
        assert!(ask(&mut listener, &wrong, Kind::Library as u32).is_empty());
        assert!(ask(&mut listener, &token, 99).is_empty());
        listener.admitted.clear();
        assert!(ask(&mut listener, &wrong, Kind::Join as u32).is_empty());
        assert_eq!(listener.refused_users(), [users::current()]);
        let request = &ask(&mut listener, &token, Kind::Join as u32)[0];
        assert_eq!((request.pid, request.inner_pid, request.value), (std::process::id(), 7, 9));
        assert_eq!((request.kind, &*request.body), (Kind::Join, &b"body"[..]));
    }
}
