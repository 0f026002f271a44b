//! A thread's place in the area, from its first probe to its end.

use core::ffi::{c_int, c_uint, c_void};

use vesper_protocol::area::{Area, Header, NO_FRAME, Node, ROOT_KEY, Thread, Word, ticks};

use crate::kernel::{self, SignalsHeld};
use crate::x86_64::locals;
use crate::{area, calibration, calls, clocks, counters, inserted, session, single_calls, switches, tree};

/// glibc allocates for the values of higher keys.
const KEYS_IN_PLACE: u64 = 32;

static END_KEY: Word = Word::new(KEYS_IN_PLACE);

unsafe extern "C" {
    pub fn pthread_key_create(key: &mut c_uint, destructor: extern "C" fn(*const c_void)) -> c_int;
    pub fn pthread_setspecific(key: c_uint, value: *const c_void) -> c_int;
}

/// The calling thread, and the area that it records in.
#[derive(Clone, Copy)]
pub struct Recording {
    pub area: Area<'static>,
    pub thread: &'static Thread,
}

impl Recording {
    /// If it is switched on, as far as it knows.
    #[inline]
    pub fn on() -> Option<Recording> {
        Recording::at(area::current()?, &locals().thread)
    }

    /// Takes a place if need be, and says whether it did.
    #[inline]
    pub fn place_in(area: Area<'static>) -> Option<(Recording, bool)> {
        Recording::at(area, &locals().place).map(|known| (known, false)).or_else(|| start(area))
    }

    /// A thread may still have its place in the area of an earlier session, or of its parent.
    #[inline]
    fn at(area: Area<'static>, place: &Word) -> Option<Recording> {
        let offset = place.get().wrapping_sub(area.threads.as_ptr() as u64);
        let thread = area.threads.get(offset as usize / size_of::<Thread>())?;
        (locals().area_birth.get() == area.header.birth.get()).then_some(Recording { area, thread })
    }

    pub fn header(&self) -> &'static Header {
        self.area.header
    }

    pub fn index(&self) -> u64 {
        (self.thread as *const Thread as u64 - self.area.threads.as_ptr() as u64) / size_of::<Thread>() as u64
    }

    pub fn is_timed(&self) -> bool {
        self.header().is_timed.get() != 0
    }

    pub fn current(&self) -> &'static Node {
        // SAFETY: a running thread always has one.
        unsafe { tree::node_at(&self.thread.current).unwrap_unchecked() }
    }

    pub fn set_current(&self, node: &Node) {
        self.thread.current.set(tree::address(node));
    }

    /// The moment of the present probe, on the clock that calls are measured by.
    pub fn now(&self) -> u64 {
        self.thread.last.get().wrapping_sub(self.thread.skew.get())
    }
}

pub fn prepare() {
    let mut key = 0;
    // SAFETY: the destructor lives for ever.
    if crate::x86_64::has_thread_keys() && unsafe { pthread_key_create(&mut key, at_end) } == 0 {
        END_KEY.set(key.into());
    }
}

#[cold]
#[inline(never)]
fn start(area: Area<'static>) -> Option<(Recording, bool)> {
    if !session::is_own_process() {
        return None;
    }
    let (_held, locals) = (SignalsHeld::new(), locals());
    if locals.area_birth.get() == area.header.birth.get() {
        // A signal handler was first, or there was no room.
        return Recording::at(area, &locals.place).map(|known| (known, false));
    }
    forget();
    locals.place.set(0);
    locals.area_birth.set(area.header.birth.get());
    let recording = take_place(area);
    if recording.is_none() {
        area.header.threads_missed.increment();
    }
    recording.map(|new| (new, true))
}

/// The thread is off until it has looked at its switches.
fn take_place(area: Area<'static>) -> Option<Recording> {
    let thread =
        freed_place(area).or_else(|| area.threads.get(area.header.threads_used.increment() as usize))?;
    let recording = Recording { area, thread };
    let root = tree::node_at(&thread.root).or_else(|| tree::spare_node(&recording, None, ROOT_KEY))?;
    root.frame.set(NO_FRAME);
    thread.root.set(tree::address(root));
    recording.set_current(root);
    thread.tid.set(kernel::tid());
    kernel::read_thread_name(&thread.name);
    thread.ended.set(0);
    thread.is_on.set(0);
    thread.observation.set(0);
    thread.overflow_depth.set(0);
    thread.started.set(ticks());
    thread.last.set(ticks());
    thread.switches.iter().for_each(|switch| switch.set(Default::default()));
    locals().place.set(thread as *const Thread as u64);
    if END_KEY.get() < KEYS_IN_PLACE {
        // SAFETY: for such a key it only stores two words.
        unsafe { pthread_setspecific(END_KEY.get() as c_uint, (thread as *const Thread).cast()) };
    }
    if recording.is_timed() {
        single_calls::prepare(&recording);
        counters::open(&recording);
        calibration::measure_once(&recording);
        clocks::start(&recording);
    }
    thread.state.set(Thread::RUNNING);
    Some(recording)
}

fn freed_place(Area { header, threads, .. }: Area<'static>) -> Option<&'static Thread> {
    if header.threads_reused.get() >= header.threads_freed.get() {
        return None;
    }
    // The monitor frees them in order, so the next one mostly follows the last.
    let used = threads.get(..header.threads_used.get() as usize).unwrap_or(threads);
    static NEXT: Word = Word::new(0);
    let all = || used.iter().zip(1..);
    let is_taken = |thread: &Thread| {
        thread.state.get() == Thread::FREE && thread.state.exchange(Thread::FREE, Thread::STARTING)
    };
    let (thread, next) = all().skip(NEXT.get() as usize).chain(all()).find(|(thread, _)| is_taken(thread))?;
    NEXT.set(next);
    header.threads_reused.increment();
    Some(thread)
}

/// Closes what `pthread_exit` or a cancellation left open.
extern "C" fn at_end(_: *const c_void) {
    inserted::run_all();
    if let Some(recording) = &switches::recording(ticks(), None) {
        if recording.is_timed() {
            clocks::charge(recording, ticks());
        }
        calls::close_all(recording, true);
    }
    if let Some(Recording { thread, .. }) =
        area::current().and_then(|area| Recording::at(area, &locals().place))
    {
        kernel::read_thread_name(&thread.name);
        thread.ended.set(ticks());
    }
}

/// In a forked child.
pub fn forget() {
    let locals = locals();
    [&locals.quick_thread, &locals.thread, &locals.epoch_passed, &locals.epoch_known]
        .into_iter()
        .for_each(|word| word.set(0));
}
