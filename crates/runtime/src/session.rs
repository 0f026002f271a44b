//! Joining a session, and leaving it.
//!
//! A process tries when it loads the runtime, and whenever a monitor has rung its doorbell. A forked child joins for
//! itself. All this may happen in a probe, so it takes no lock of the C library.

use core::ffi::{c_int, c_ulong, c_void};
use core::sync::atomic::AtomicU64;

use vesper_bare::system::{self, Descriptor, PAGE};
use vesper_bare::{Monitor, Reply};
use vesper_protocol::Plain;
use vesper_protocol::area::{Word, ticks};
use vesper_protocol::board::{Board, Key};
use vesper_protocol::message::{Joiner, Kind, PROTOCOL_VERSION};
use vesper_protocol::switch::{SWITCH_WORDS, Switch};

use crate::environment::Wanted;
use crate::kernel::{self, MADV_WIPEONFORK, SignalsHeld};
use crate::x86_64::{DOORBELL, EPOCH, PROCESS};
use crate::{area, doorbell, loaded, stretches, thread};

/// In seconds.
const PATIENCE: usize = 10;
/// The monitor names every method of an assembly before it answers.
const PATIENCE_FOR_ASSEMBLY: usize = 60;

const UNTRIED: u64 = 0;
const ALONE: u64 = 1;
const JOINED: u64 = 2;

/// Written once, before anything else in the runtime runs.
static mut WANTED: Option<Wanted> = None;
static OWNER: Word = Word::new(0);
static BOARD: Word = Word::new(0);
static RINGS_HEARD: Word = Word::new(1);
/// Whether the last try of this process or its parent succeeded, or there has been none.
static IS_HOPEFUL: Word = Word::new(1);
/// Whether the process was in a session when it last began to fork, and its switch then.
static KNOWS_SWITCH: Word = Word::new(0);
static FORKING_SWITCH: [Word; SWITCH_WORDS] = [const { Word::new(0) }; SWITCH_WORDS];

type Handler = extern "C" fn();

unsafe extern "C" {
    fn __register_atfork(
        prepare: Handler,
        parent: Option<Handler>,
        child: Handler,
        module: *const c_void,
    ) -> c_int;
    safe fn getauxval(kind: c_ulong) -> c_ulong;
}

#[derive(Clone, Copy)]
pub struct Session {
    pub board: &'static Board,
    /// The process's id on the board.
    pub pid: u32,
}

/// # Safety
/// Call it once, from an initialiser, before any probe or call of the API.
pub unsafe fn prepare() {
    const AT_SECURE: c_ulong = 23;
    // SAFETY: nothing else runs in the runtime yet, `PROCESS` has a page to itself, and the handlers live for ever.
    unsafe {
        let Some(wanted) = Wanted::read().filter(|_| getauxval(AT_SECURE) == 0) else { return };
        doorbell::make(wanted.name());
        WANTED = Some(wanted);
        // This catches the forks that run no handlers.
        kernel::advise(&raw const PROCESS as u64, PAGE, MADV_WIPEONFORK);
        __register_atfork(before_fork, None, in_child, core::ptr::null());
    }
    note_birth();
    thread::prepare();
    // Now, before the program can install a filter that kills it for opening a socket.
    Session::get();
}

fn wanted() -> Option<&'static Wanted> {
    // SAFETY: it no longer changes.
    unsafe { (*core::ptr::addr_of!(WANTED)).as_ref() }
}

fn note_birth() {
    PROCESS.born.set(ticks());
    PROCESS.pid.set(system::pid().into());
}

extern "C" fn before_fork() {
    let switch = Session::joined().map(|session| session.board.switch(Key::process(session.pid)));
    KNOWS_SWITCH.set(switch.is_some().into());
    FORKING_SWITCH.iter().zip(switch.unwrap_or_default().0).for_each(|(word, value)| word.set(value));
}

extern "C" fn in_child() {
    PROCESS.words().for_each(|word| word.set(0));
    PROCESS.is_fork.set(KNOWS_SWITCH.get());
    note_birth();
    thread::forget();
    // Now, before an `exec` can lose its switch, or it can install a filter that kills it for opening a socket.
    if KNOWS_SWITCH.get() != 0 && (loaded::exist() || forking_switch().inherited() != Switch::default()) {
        Session::get();
    }
}

fn forking_switch() -> Switch {
    Switch(FORKING_SWITCH.each_ref().map(Word::get))
}

/// False in a `vfork` child, which shares its parent's memory.
pub fn is_own_process() -> bool {
    PROCESS.pid.get() == u64::from(system::pid())
}

pub fn has_ever_joined() -> bool {
    BOARD.get() != 0
}

pub fn is_board(start: u64) -> bool {
    start == BOARD.get()
}

/// Runs `work` while no other thread joins, and no signal handler runs.
pub fn exclusively<T>(work: impl FnOnce() -> T) -> T {
    let _held = SignalsHeld::new();
    let mut yields = 0..100;
    while !PROCESS.lock.exchange(0, 1) {
        if yields.next().is_some() { kernel::yield_core() } else { kernel::nap() }
    }
    let result = work();
    PROCESS.lock.set(0);
    result
}

impl Session {
    /// Joins or leaves, if that is due.
    #[inline]
    pub fn get() -> Option<Session> {
        if is_due() {
            join_if_due()?;
        }
        Session::joined()
    }

    #[inline]
    pub fn joined() -> Option<Session> {
        (PROCESS.state.get() == JOINED).then(|| Session { board: board(), pid: PROCESS.id.get() as u32 })
    }
}

fn board() -> &'static Board {
    // SAFETY: once a process has joined, a board is mapped there for good.
    unsafe {
        Board::new(core::slice::from_raw_parts(BOARD.get() as *const AtomicU64, size_of::<Board>() / 8))
            .unwrap_unchecked()
    }
}

pub fn ask(question: (Kind, u64), body: &[u8]) -> Option<Reply> {
    exchange(question, (body, None), &mut [])
}

/// With a file, and with room for the answer's body.
pub fn exchange(
    question: (Kind, u64),
    sent: (&[u8], Option<&Descriptor>),
    answer: &mut [u8],
) -> Option<Reply> {
    ask_of(wanted()?.monitor(OWNER.get() as u32), question, sent, answer)
}

/// Whether a session that begins later can reach this process.
pub fn may_join_later() -> bool {
    matches!(wanted(), Some(Wanted::Session(_)))
}

/// A monitor that has kept one of the family waiting in vain is not asked again until it shows life.
fn ask_of(
    monitor: Monitor,
    question: (Kind, u64),
    (body, file): (&[u8], Option<&Descriptor>),
    answer: &mut [u8],
) -> Option<Reply> {
    let patience = if question.0 == Kind::Assembly { PATIENCE_FOR_ASSEMBLY } else { PATIENCE };
    let mut is_silent = DOORBELL.is_minder_silent.get() != 0;
    let reply = (!is_silent)
        .then(|| monitor.ask_noting_silence(question, body, file, answer, patience, &mut is_silent))?;
    if is_silent {
        DOORBELL.is_minder_silent.set(1);
    }
    reply
}

#[inline]
pub fn is_due() -> bool {
    let state = PROCESS.state.get();
    state == UNTRIED
        || RINGS_HEARD.get() != DOORBELL.rings.get()
        || state == JOINED && board().is_over.get() != 0
}

#[cold]
#[inline(never)]
fn join_if_due() -> Option<()> {
    let wanted = wanted()?;
    if PROCESS.pid.get() == 0 {
        note_birth();
    }
    is_own_process().then(|| {
        exclusively(|| {
            if !is_due() {
                return;
            }
            let (rings, was_over) =
                (DOORBELL.rings.get(), Session::joined().is_some_and(|it| it.board.is_over.get() != 0));
            let is_heir = PROCESS.state.get() == UNTRIED && rings == RINGS_HEARD.get();
            PROCESS.state.set(UNTRIED);
            RINGS_HEARD.set(rings);
            area::leave();
            let is_expected = DOORBELL.minder[0].get() != 0 || is_heir && IS_HOPEFUL.get() != 0;
            let has_joined = is_expected && join(wanted, is_heir).is_some();
            IS_HOPEFUL.set(has_joined.into());
            if has_joined {
                DOORBELL.open();
                area::join(is_heir);
                stretches::note_join(board(), PROCESS.id.get() as u32, !is_heir, ticks());
            } else if is_heir && is_expected {
                area::note_lost_child();
            }
            if was_over && !has_joined && DOORBELL.minder[0].get() == 0 {
                DOORBELL.gate.set(0);
            }
            PROCESS.state.set(if has_joined { JOINED } else { ALONE });
        })
    })
}

/// An heir has heard nothing since its parent did, so it finds the same session or none.
fn join(wanted: &Wanted, is_heir: bool) -> Option<()> {
    let joiner = Joiner {
        version: PROTOCOL_VERSION,
        is_fork: (is_heir && PROCESS.is_fork.get() != 0).into(),
        parents_switch: forking_switch().0,
        doorbell: doorbell::id(),
        birth: DOORBELL.birth.get(),
    };
    let own = if let Wanted::Session(_) = wanted { system::user() } else { 0 };
    let mut owners = [own, 0].into_iter().take(if own == 0 { 1 } else { 2 });
    let (owner, reply) = owners.find_map(|owner| {
        Some((owner, ask_of(wanted.monitor(owner), (Kind::Join, 0), (joiner.as_bytes(), None), &mut [])?))
    })?;
    map_board(&reply.descriptor?)?;
    OWNER.set(owner.into());
    PROCESS.id.set(reply.value);
    PROCESS.has_announced_api.set(0);
    Some(())
}

/// A new board takes the old one's place, which another thread may still be reading.
fn map_board(memory: &Descriptor) -> Option<()> {
    // SAFETY: both places are the runtime's own, and hold no pointers.
    unsafe {
        let old = Some(BOARD.get()).filter(|&old| old != 0);
        BOARD.set(kernel::map_shared(memory, size_of::<Board>(), old)?);
        kernel::map_shared(memory, PAGE, Some(&raw const EPOCH as u64)).map(drop)
    }
}
