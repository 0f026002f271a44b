use vesper_bare::system;
use vesper_protocol::area::Word;
use vesper_protocol::board::Key;
use vesper_protocol::switch::Decision;
use vesper_protocol::tallies::{MOST_THREADS, OVERFLOW, Tallies};

use super::room::{self, Room, SPARE_SIZE};
use super::{locals, paths, x86_64};
use crate::session::Session;
use crate::unwind::{Position, Trail};
use crate::x86_64::epoch;
use crate::{clr, heap, kernel, locks};

/// Every [`State`] that was ever made.
static STATES: Word = Word::new(0);

/// All zero is a new one. Beneath it lies its thread's spare stack.
#[repr(align(16))]
struct State {
    /// The address of its thread's locals. A thread that has the same can only be a later one, and takes it over.
    owner: u64,
    next: u64,
    /// The epoch and the stamp of the tallies that the next fields go by.
    known: (u64, u64),
    is_on: bool,
    tid: u32,
    place: u32,
    trail: Trail,
    room: Room,
    heap: heap::ThreadState,
    managed_wait: locks::Wait,
}

/// A thread's stay in a hook. Meanwhile, hooks that a signal handler calls on that thread record nothing.
pub struct Visit {
    pub tallies: &'static Tallies<'static>,
    state: &'static mut State,
}

impl Visit {
    /// `None` outside a session.
    #[inline]
    pub fn begin() -> Option<Visit> {
        let locals = locals();
        if locals.is_busy.get() != 0 {
            super::current().inspect(|(tallies, _)| _ = tallies.header.missed.increment());
            return None;
        }
        locals.is_busy.set(1);
        // SAFETY: it is null or this thread's own, and the flag keeps a second borrow away.
        match (unsafe { (locals.state.get() as *mut State).as_mut() }, super::current()) {
            (Some(state), Some((tallies, stamp))) if state.known == (epoch(), stamp) => {
                Some(Visit { tallies, state })
            }
            // One after the other, since both may run on a small stack.
            (state, _) => catch_up(state, epoch(), super::join()).or_else(|| {
                locals.is_busy.set(0);
                None
            }),
        }
    }

    /// `None` also for a thread that has made no visit yet, which so stays out of the profile.
    pub fn again() -> Option<Visit> {
        (locals().state.get() != 0 && locals().is_busy.get() == 0).then(Visit::begin)?
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.state.is_on
    }

    #[inline]
    pub fn heap(&mut self) -> &mut heap::ThreadState {
        &mut self.state.heap
    }

    /// .NET tells of its start and its end in two calls.
    pub fn managed_wait(&mut self) -> &mut locks::Wait {
        &mut self.state.managed_wait
    }

    pub fn tid(&self) -> u32 {
        self.state.tid
    }

    /// Those of the switches and of the tallies.
    pub fn epoch_and_stamp(&self) -> (u64, u64) {
        self.state.known
    }

    /// Whether other threads have the same sites.
    pub fn shares_sites(&self) -> bool {
        self.state.place as usize == MOST_THREADS - 1
    }

    /// Runs `work` on a stack that has room to unwind on, and tells it where to unwind from.
    #[inline(always)]
    pub fn with_room<T>(&mut self, work: impl FnOnce(&mut Visit, Position) -> Option<T>) -> Option<T> {
        self.with_room_from(x86_64::here(), work)
    }

    /// From a spare stack the unwinding starts further in than `at`, so that the hook's own page becomes known.
    #[inline(always)]
    fn with_room_from<T>(
        &mut self,
        at: Position,
        work: impl FnOnce(&mut Visit, Position) -> Option<T>,
    ) -> Option<T> {
        // .NET's threads have large stacks, and it stops them by signals.
        if self.state.room.holds(x86_64::here().sp) || clr::is_present() {
            return work(self, at);
        }
        room::aside(|at| {
            let result = work(self, at);
            self.state.room.follow(self.state.trail.own_stack());
            result
        })
    }

    /// For this thread's stack, less the runtime's own frames. Inlined, its frame would be on a small stack too.
    #[inline(never)]
    pub fn node(&mut self, at: Position) -> u32 {
        let tallies = self.tallies;
        self.state.trail.follow(at, |parent, address| paths::frame(tallies, parent, address))
    }

    #[inline(always)]
    pub fn site_at(&self, node: u32, class: u32) -> u32 {
        paths::site(self.tallies, node, self.state.place, class)
    }

    #[inline(always)]
    pub fn site(&mut self, class: u32) -> u32 {
        self.site_of(x86_64::here(), class)
    }

    /// `caller` is on the stack that this runs on.
    #[inline(always)]
    pub fn site_of(&mut self, caller: Position, class: u32) -> u32 {
        self.with_room_from(caller, |visit, at| Some(visit.site_from(at, class))).unwrap_or(OVERFLOW)
    }

    #[inline(always)]
    pub fn site_from(&mut self, at: Position, class: u32) -> u32 {
        let node = self.node(at);
        self.site_at(node, class)
    }
}

impl Drop for Visit {
    #[inline]
    fn drop(&mut self) {
        locals().is_busy.set(0);
    }
}

#[cold]
#[inline(never)]
fn catch_up(state: Option<&'static mut State>, epoch: u64, session: Option<Session>) -> Option<Visit> {
    let (session, (tallies, stamp)) = (session?, super::current()?);
    let Some(state) = state.or_else(claim) else {
        tallies.header.missed.increment();
        return None;
    };
    if state.known.1 != stamp {
        state.tid = kernel::tid() as u32;
        state.place = tallies.header.threads_used.increment().min(MOST_THREADS as u64 - 1) as u32;
        let thread = &tallies.threads[state.place as usize];
        kernel::read_thread_name(&thread.name);
        thread.slice.set(tallies.header.slice.get());
        thread.tid.set(state.tid.into());
        state.trail.forget();
        state.room = Room::NONE;
        state.managed_wait = locks::Wait::NONE;
        state.heap.begin(state.known.1 == 0);
    }
    let switches = Key::levels(session.pid, state.tid).map(|key| session.board.switch(key));
    (state.is_on, state.known) = (Decision::of(switches).is_recorded(), (epoch, stamp));
    Some(Visit { tallies, state })
}

fn claim() -> Option<&'static mut State> {
    let owner = locals() as *const _ as u64;
    // SAFETY: states are never unmapped, `owner` and `next` do not change once one is listed, and the thread that
    // had this one has ended.
    unsafe {
        let mut state = STATES.get() as *mut State;
        while !state.is_null() && (*state).owner != owner {
            state = (*state).next as *mut State;
        }
        if state.is_null() {
            state = system::map_private(SPARE_SIZE).ok()?.add(SPARE_SIZE).cast::<State>().sub(1);
            (*state).owner = owner;
            STATES.update(|first| {
                (*state).next = first;
                state as u64
            });
        }
        (*state).known = (0, 0);
        locals().state.set(state as u64);
        locals().spare.set(state as u64);
        state.as_mut()
    }
}
