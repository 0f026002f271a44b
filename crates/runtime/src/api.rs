//! The control API. A switch is changed in shared memory, with no word to the monitor.

use vesper_bare::system;
use vesper_protocol::api::{CURRENT, Call, LONGEST_MARK_TEXT, LONGEST_NAME, Status};
use vesper_protocol::board::Key;
use vesper_protocol::message::Kind;
use vesper_protocol::switch::{Change, Decision, Level};

use crate::session::{self, Session};
use crate::x86_64::{DOORBELL, PROCESS, locals};
use crate::{kernel, switches};

type Outcome<T = ()> = Result<T, Status>;

pub fn switch(call: Call, level: u32, id: u32) -> Outcome {
    let level = Level::from_number(level).ok_or(Status::NoSuchLevel)?;
    let session = Session::get().ok_or(Status::NoSession)?;
    if PROCESS.has_announced_api.get() == 0 {
        ask((Kind::Api, 0), &[])?;
        PROCESS.has_announced_api.set(1);
    }
    let key = key_of(&session, level, id)?;
    let switch = session.board.find_or_add(key).ok_or(Status::NoRoom)?;
    let change = match call {
        Call::Start if switch.get().is_stopped() => Change::Undo,
        Call::Start => Change::On,
        Call::Stop if level == Level::Session => Change::Off,
        Call::Stop => Change::Stop,
        Call::Suspend => Change::Suspend,
        Call::Resume => Change::Resume,
    };
    session.board.change(switch, key, change, session.pid);
    if change.may_start_recording() {
        DOORBELL.open();
    }
    Ok(())
}

pub fn is_recording() -> Option<bool> {
    let Session { board, pid } = Session::get()?;
    Some(Decision::of(Key::levels(pid, own_tid()).map(|key| board.switch(key))).is_recorded())
}

pub fn mark(time_ns: Option<i64>, id: i32, text: &[u8]) -> Outcome {
    const TIME: usize = size_of::<u64>();
    if id <= 0 || time_ns.is_some_and(|time| time <= 0) {
        return Err(Status::InvalidArgument);
    }
    Session::get().ok_or(Status::NoSession)?;
    let (kept, mut body) = (cut(text, LONGEST_MARK_TEXT), [0; TIME + LONGEST_MARK_TEXT]);
    let bytes = time_ns.unwrap_or(0).to_ne_bytes().into_iter().chain(kept.iter().copied());
    body.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
    ask((Kind::Mark, id as u64), body.get(..TIME + kept.len()).unwrap_or_default())?;
    if kept == text { Ok(()) } else { Err(Status::Truncated) }
}

pub fn name(level: u32, id: u32, name: &[u8]) -> Outcome {
    let level = Level::from_number(level).ok_or(Status::NoSuchLevel)?;
    if name.is_empty() {
        return Err(Status::InvalidArgument);
    }
    let (session, kept) = (Session::get().ok_or(Status::NoSession)?, cut(name, LONGEST_NAME));
    ask((Kind::Name, key_of(&session, level, id)?.0), kept)?;
    if kept == name { Ok(()) } else { Err(Status::Truncated) }
}

/// Not inside a character of UTF-8.
fn cut(text: &[u8], most: usize) -> &[u8] {
    let is_boundary = |&end: &usize| text.get(end).is_none_or(|byte| byte & 0xc0 != 0x80);
    text.get(..(most - 3..=most).rev().find(is_boundary).unwrap_or(most)).unwrap_or(text)
}

fn ask(question: (Kind, u64), body: &[u8]) -> Outcome {
    let reply = switches::unmeasured(|| session::ask(question, body)).ok_or(Status::NoSession)?;
    match Status::ALL.get(reply.value as usize).copied().unwrap_or(Status::NoSession) {
        Status::Ok => Ok(()),
        status => Err(status),
    }
}

#[inline]
fn key_of(session: &Session, level: Level, id: u32) -> Outcome<Key> {
    let own_pid = PROCESS.pid.get() as u32;
    match level {
        Level::Session => Ok(Key::SESSION),
        Level::Process if id == CURRENT || id == own_pid => Ok(Key::process(session.pid)),
        // In a namespace of its own, its ids mean other processes to the monitor.
        Level::Process if id == 0 || own_pid != session.pid => Err(Status::NoSuchId),
        Level::Process => {
            if session.board.find(Key::process(id)).is_none() {
                ask((Kind::Process, id.into()), &[])?;
            }
            Ok(Key::process(id))
        }
        Level::Thread if id == CURRENT || id == own_tid() => Ok(Key::thread(session.pid, own_tid())),
        Level::Thread if kernel::has_thread(system::pid(), id) => Ok(Key::thread(session.pid, id)),
        Level::Thread => Err(Status::NoSuchId),
    }
}

/// It is remembered beside the process's id, which tells when a fork has outdated it.
#[inline]
fn own_tid() -> u32 {
    let (ids, pid) = (&locals().ids, PROCESS.pid.get());
    if ids.get() >> 32 != pid {
        ids.set(pid << 32 | kernel::tid());
    }
    ids.get() as u32
}
