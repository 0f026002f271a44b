use vesper_protocol::Plain;
use vesper_protocol::message::{Answer, Kind, LONGEST_NAME, Request, SOCKET_PREFIX, TOKEN_LENGTH};

use crate::system::{self, Descriptor, Errno};

const SOCKET: usize = 41;
const CONNECT: usize = 42;
const SENDMSG: usize = 46;
const RECVMSG: usize = 47;
const SETSOCKOPT: usize = 54;
const GETSOCKOPT: usize = 55;
const PPOLL: usize = 271;

const AF_UNIX: u8 = 1;
const SOCK_SEQPACKET_CLOEXEC: usize = 5 | 0o2000000;
const SOCK_NONBLOCK: usize = 0o4000;
const SOL_SOCKET: usize = 1;
const SO_PEERCRED: usize = 17;
const SO_SNDTIMEO: usize = 21;
const POLLIN: u32 = 1;
const SCM_RIGHTS: u32 = 1;
const MSG_NOSIGNAL: usize = 0x4000;
const MSG_CMSG_CLOEXEC: usize = 0x4000_0000;

const NO_TOKEN: [u8; TOKEN_LENGTH] = [0; TOKEN_LENGTH];

/// Each signal starts the time-out for sending afresh, so they must be counted.
const MOST_INTERRUPTIONS: usize = 10_000;

/// Where the monitor listens. No descriptor is kept between requests, since the target may close it.
#[derive(Clone, Copy)]
pub struct Monitor {
    /// A `sockaddr_un`.
    address: [u8; 3 + LONGEST_NAME],
    address_length: usize,
    token: [u8; TOKEN_LENGTH],
}

pub struct Reply {
    pub value: u64,
    /// How much of the buffer the body filled.
    pub length: usize,
    pub descriptor: Option<Descriptor>,
}

#[repr(C)]
struct Packet<'a> {
    name: [usize; 2],
    parts: &'a [[usize; 2]; 2],
    part_count: usize,
    rights: &'a mut Rights,
    rights_length: usize,
    flags: usize,
}

#[derive(Default)]
#[repr(C)]
struct Rights {
    length: usize,
    level: u32,
    kind: u32,
    descriptor: u32,
    /// Valgrind reports bytes that are sent unset.
    padding: u32,
}

const RIGHTS_LENGTH: usize = core::mem::offset_of!(Rights, descriptor) + size_of::<u32>();

impl Monitor {
    /// From the value of `VESPER_MONITOR`.
    pub fn parse(value: &[u8]) -> Option<Monitor> {
        let (name, token) = value.split_last_chunk::<TOKEN_LENGTH>()?;
        let name = name.strip_suffix(b":")?;
        let mut address = [0; 3 + LONGEST_NAME];
        address[0] = AF_UNIX;
        address.get_mut(3..3 + name.len())?.copy_from_slice(name);
        Some(Monitor { address, address_length: 3 + name.len(), token: *token })
    }

    pub fn of_session(owner: u32, name: &[u8]) -> Monitor {
        let digits = (0..=owner.checked_ilog10().unwrap_or(0)).rev();
        let owner =
            digits.map(|place| b'0' + (owner.checked_div(10u32.wrapping_pow(place)).unwrap_or(0) % 10) as u8);
        let text = [AF_UNIX, 0, 0].into_iter().chain(SOCKET_PREFIX.bytes()).chain(owner).chain(*b"/");
        let mut address = [0; 3 + LONGEST_NAME];
        let written =
            address.iter_mut().zip(text.chain(name.iter().copied())).map(|(place, byte)| *place = byte);
        Monitor { address_length: written.fold(0, |count, ()| count + 1), address, token: NO_TOKEN }
    }

    /// `None` if the monitor is gone, says no, or stays silent for `patience` seconds.
    pub fn ask(
        &self,
        question: (Kind, u64),
        body: &[u8],
        file: Option<&Descriptor>,
        answer_body: &mut [u8],
        patience: usize,
    ) -> Option<Reply> {
        let socket = self.send(question, body, file, patience)?;
        await_answer(&socket, patience)?;
        receive(&socket, answer_body)
    }

    pub fn ask_noting_silence(
        &self,
        question: (Kind, u64),
        body: &[u8],
        file: Option<&Descriptor>,
        answer_body: &mut [u8],
        patience: usize,
        is_silent: &mut bool,
    ) -> Option<Reply> {
        let socket = self.send(question, body, file, patience)?;
        *is_silent = await_answer(&socket, patience).is_none();
        (!*is_silent).then(|| receive(&socket, answer_body))?
    }

    fn send(
        &self,
        (kind, value): (Kind, u64),
        body: &[u8],
        file: Option<&Descriptor>,
        patience: usize,
    ) -> Option<Descriptor> {
        let socket = self.connect(patience)?;
        let request = Request { token: self.token, kind: kind as u32, pid: system::pid(), value };
        let parts = [request.as_bytes(), body].map(|part| [part.as_ptr() as usize, part.len()]);
        let descriptor = file.map_or(0, |file| file.0 as u32);
        let mut rights = Rights {
            length: RIGHTS_LENGTH,
            level: SOL_SOCKET as u32,
            kind: SCM_RIGHTS,
            descriptor,
            padding: 0,
        };
        let rights_length = if file.is_some() { size_of::<Rights>() } else { 0 };
        transfer(SENDMSG, &socket, &parts, &mut rights, rights_length, MSG_NOSIGNAL)?;
        Some(socket)
    }

    /// Anyone can take the name of a monitor that has ended, so the listener must be this user or root.
    fn connect(&self, patience: usize) -> Option<Descriptor> {
        // Anyone can take a session's name beforehand, and never accept.
        let kind = SOCK_SEQPACKET_CLOEXEC | if self.token == NO_TOKEN { SOCK_NONBLOCK } else { 0 };
        let timeout = [patience, 0];
        let (mut peer, mut peer_length) = ([0u32; 3], size_of::<[u32; 3]>() as u32);
        // SAFETY: each address is that of a local of the length given.
        unsafe {
            let socket = Descriptor(system::call(SOCKET, [AF_UNIX.into(), kind, 0]).ok()?);
            let timeout = &raw const timeout as usize;
            system::call(SETSOCKOPT, [socket.0, SOL_SOCKET, SO_SNDTIMEO, timeout, size_of::<[usize; 2]>()])
                .ok()?;
            retry(|| system::call(CONNECT, [socket.0, self.address.as_ptr() as usize, self.address_length]))?;
            let (peer_at, length_at) = (&raw mut peer as usize, &raw mut peer_length as usize);
            system::call(GETSOCKOPT, [socket.0, SOL_SOCKET, SO_PEERCRED, peer_at, length_at]).ok()?;
            let [_, listener, _] = peer;
            (listener == 0 || listener == system::user()).then_some(socket)
        }
    }
}

fn receive(socket: &Descriptor, answer_body: &mut [u8]) -> Option<Reply> {
    let mut answer = Answer::default();
    let parts = [
        [&raw mut answer as usize, size_of::<Answer>()],
        [answer_body.as_mut_ptr() as usize, answer_body.len()],
    ];
    let mut rights = Rights::default();
    let received = transfer(RECVMSG, socket, &parts, &mut rights, size_of::<Rights>(), MSG_CMSG_CLOEXEC)?;
    let has_descriptor = rights.kind == SCM_RIGHTS && rights.length >= RIGHTS_LENGTH;
    let descriptor = has_descriptor.then(|| Descriptor(rights.descriptor as usize));
    Some(Reply { value: answer.value, length: received.checked_sub(size_of::<Answer>())?, descriptor })
}

/// The kernel counts the time down in place, so the wait is the same however many signals arrive.
fn await_answer(socket: &Descriptor, patience: usize) -> Option<()> {
    let (mut watched, mut left) = ([socket.0 as u32, POLLIN], [patience, 0]);
    loop {
        // SAFETY: the two are laid out as a `pollfd` and a `timespec`.
        match unsafe { system::call(PPOLL, [&raw mut watched as usize, 1, &raw mut left as usize]) } {
            Err(Errno::INTERRUPTED) if left != [0, 0] => {}
            result => return (result == Ok(1)).then_some(()),
        }
    }
}

fn transfer(
    number: usize,
    socket: &Descriptor,
    parts: &[[usize; 2]; 2],
    rights: &mut Rights,
    rights_length: usize,
    flags: usize,
) -> Option<usize> {
    let mut packet = Packet { name: [0; 2], parts, part_count: parts.len(), rights, rights_length, flags: 0 };
    // SAFETY: the packet is a `msghdr`, and its parts are the caller's buffers.
    retry(|| unsafe { system::call(number, [socket.0, &raw mut packet as usize, flags]) })
}

fn retry(mut call: impl FnMut() -> Result<usize, Errno>) -> Option<usize> {
    (0..MOST_INTERRUPTIONS).map(|_| call()).find(|result| *result != Err(Errno::INTERRUPTED))?.ok()
}
