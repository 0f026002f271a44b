//! A hook first tries the lock, which tells exactly whether it is held. Where a try could differ from the call that
//! the program made, it only looks, or passes the call on.
//!
//! Every argument is a word, and no function has more than four. So all are passed on alike.

use core::ffi::c_int;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use vesper_protocol::area::Word;
use vesper_protocol::locks::Kind;

use super::{IS_HOOKED, Wait, errno, errno_place, is_hooked, releasing, releasing_from, table};
use crate::clr;
use crate::hooked::{IS_ALONE, Next, Visit, call_aside};
use crate::unwind::Position;

type Arguments = (u64, u64, u64, u64);

/// The places of `__lock`, `__owner` and `__kind` in a `pthread_mutex_t`. Static initialisers fix them.
const LOCK: usize = 0;
const OWNER: usize = 2;
const KIND: usize = 4;
/// That of `__cur_writer` in a `pthread_rwlock_t`.
const WRITER: usize = 6;
/// Robust, or with a protocol for priorities. A try can leave a robust mutex that is past recovery locked.
const SPECIAL_KINDS: u32 = 0x7c;
const PRIORITY_PROTECTED: u32 = 0x40;
/// `EPERM`, `thrd_error`, `ESRCH`, `EAGAIN`, `EINVAL` and `EDEADLK`.
const REFUSALS: [c_int; 6] = [1, 2, 3, 11, 22, 35];

static MUTEX_TRY: Next = Next::new(c"pthread_mutex_trylock");
static READ_TRY: Next = Next::new(c"pthread_rwlock_tryrdlock");
static WRITE_TRY: Next = Next::new(c"pthread_rwlock_trywrlock");
static SEMAPHORE_TRY: Next = Next::new(c"sem_trywait");
static SEMAPHORE_POST: Next = Next::new(c"sem_post");
static TEST_CANCEL: Next = Next::new(c"pthread_testcancel");

/// What the shim calls while a lock is free or has no waiters. Until it is filled, every call comes here.
#[repr(C)]
pub struct Shortcuts {
    /// The address of `__libc_single_threaded`.
    is_alone: Word,
    functions: [Word; 7],
}

impl Shortcuts {
    pub fn fill(&self) {
        use nexts::{pthread_mutex_lock, pthread_mutex_unlock, pthread_rwlock_unlock};
        let functions = [
            &MUTEX_TRY,
            &READ_TRY,
            &WRITE_TRY,
            &pthread_mutex_lock,
            &pthread_mutex_unlock,
            &pthread_rwlock_unlock,
            &SEMAPHORE_POST,
        ];
        let found = functions.map(|next| next.address.get()).into_iter().chain([IS_ALONE.get()]);
        for (place, address) in
            self.functions.iter().chain([&self.is_alone]).zip(found).filter(|&(_, address)| address != 0)
        {
            place.set(address);
        }
    }
}

/// Now, since a later look-up could deadlock, or lose the program's `dlerror`.
pub fn prepare() {
    find_all();
    [&MUTEX_TRY, &READ_TRY, &WRITE_TRY, &SEMAPHORE_TRY, &SEMAPHORE_POST, &TEST_CANCEL]
        .into_iter()
        .for_each(|next| _ = next.find());
}

#[inline(always)]
fn call(next: &Next, (a, b, c, d): Arguments) -> c_int {
    // SAFETY: it gets the registers that the hook got.
    (unsafe { next.get::<extern "C" fn(u64, u64, u64, u64) -> c_int>() })(a, b, c, d)
}

#[inline(always)]
fn field(object: u64, index: usize) -> u32 {
    // SAFETY: the real function would read the same object.
    unsafe { (*(object as *const AtomicU32).add(index)).load(Relaxed) }
}

#[inline(never)]
fn wait_in(next: &Next, arguments: Arguments, kind: Kind, address: u64, holder: u32) -> c_int {
    let wait = Wait::begin(kind, address, holder);
    let status = match kind {
        Kind::Semaphore | Kind::Condition | Kind::Join => wait.unless_cancelled(|| call(next, arguments)),
        _ => call(next, arguments),
    };
    wait.end(!REFUSALS.contains(&status));
    status
}

/// `CLOCK_REALTIME` or `CLOCK_MONOTONIC`. Any other is refused, even for a lock that is free.
fn is_clock(clock: u64) -> bool {
    clock as u32 <= 1
}

/// So is a deadline that is not valid, but not by a mutex.
fn is_deadline(time: u64) -> bool {
    // SAFETY: the real function would read the same `timespec`.
    time != 0 && unsafe { *(time as *const u64).add(1) } < 1_000_000_000
}

#[inline(always)]
fn mutex(next: &Next, (mutex, b, c, d): Arguments) -> c_int {
    if !is_hooked() {
        return call(next, (mutex, b, c, d));
    }
    if field(mutex, KIND) & SPECIAL_KINDS != 0 {
        return special_mutex(next, (mutex, b, c, d));
    }
    match call(&MUTEX_TRY, (mutex, b, c, d)) {
        0 => 0,
        _ => wait_in(next, (mutex, b, c, d), Kind::Mutex, mutex, field(mutex, OWNER)),
    }
}

#[inline(never)]
fn special_mutex(next: &Next, arguments: Arguments) -> c_int {
    let (mutex, owner) = (arguments.0, field(arguments.0, OWNER));
    // Above the state lie flags, or a priority.
    let state_bits = if field(mutex, KIND) & PRIORITY_PROTECTED != 0 { 19 } else { 30 };
    let is_held = field(mutex, LOCK) & ((1 << state_bits) - 1) != 0;
    if is_held && Visit::begin().is_some_and(|visit| visit.tid() != owner) {
        return wait_in(next, arguments, Kind::Mutex, mutex, owner);
    }
    call(next, arguments)
}

#[inline(always)]
fn read_write(next: &Next, arguments: Arguments, attempt: &Next) -> c_int {
    match is_hooked().then(|| call(attempt, arguments)) {
        None => call(next, arguments),
        Some(0) => 0,
        Some(_) => wait_in(next, arguments, Kind::ReadWriteLock, arguments.0, field(arguments.0, WRITER)),
    }
}

#[inline(always)]
fn semaphore(next: &Next, arguments: Arguments) -> c_int {
    if !is_hooked() {
        return call(next, arguments);
    }
    let (place, before) = (errno_place(), errno());
    call(&TEST_CANCEL, (0, 0, 0, 0));
    if call(&SEMAPHORE_TRY, (arguments.0, 0, 0, 0)) == 0 {
        return 0;
    }
    // SAFETY: it is the thread's own.
    unsafe { *place = before };
    wait_in(next, (arguments.0, arguments.1, 0, 0), Kind::Semaphore, arguments.0, 0)
}

/// Whether `sem_clockwait` acts on a cancellation when it need not wait depends on the C library's version.
#[inline(always)]
fn semaphore_by_look(next: &Next, arguments: Arguments) -> c_int {
    if is_hooked() && field(arguments.0, 0) == 0 {
        return wait_in(next, arguments, Kind::Semaphore, arguments.0, 0);
    }
    call(next, arguments)
}

#[inline(always)]
fn release(next: &Next, (lock, b, c, d): Arguments) -> c_int {
    #[inline(never)]
    extern "C" fn charged(lock: u64, next: &Next) -> c_int {
        releasing(lock, || call(next, (lock, 0, 0, 0)))
    }
    if table::may_have_waiters(lock) { charged(lock, next) } else { call(next, (lock, b, c, d)) }
}

/// The one function here that a signal handler may call. So it leaves the caller's stack before it has a frame.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn vesper_hook_sem_post() {
    extern "C" fn unrecorded(semaphore: u64) -> c_int {
        call(&SEMAPHORE_POST, (semaphore, 0, 0, 0))
    }
    extern "C" fn recorded(semaphore: u64, ip: u64, sp: u64, fp: u64) -> c_int {
        releasing_from(Some(&Position { ip, sp, fp }), semaphore, || unrecorded(semaphore))
    }
    core::arch::naked_asm!(
        ".cfi_startproc",
        "cmp qword ptr [rip + {IS_HOOKED}], 0",
        "je {unrecorded}",
        "lea rsi, [rip + {recorded}]",
        "jmp {call_aside}",
        ".cfi_endproc",
        IS_HOOKED = sym IS_HOOKED,
        unrecorded = sym unrecorded,
        recorded = sym recorded,
        call_aside = sym call_aside,
    )
}

#[inline(always)]
fn condition(next: &Next, arguments: Arguments) -> c_int {
    const ETIMEDOUT: c_int = 110;
    if !clr::is_present() {
        return native_condition(next, arguments);
    }
    let status = native_condition(next, arguments);
    if status == ETIMEDOUT {
        clr::end_fruitless_wait();
    }
    status
}

#[inline(always)]
fn native_condition(next: &Next, arguments: Arguments) -> c_int {
    if !is_hooked() {
        return call(next, arguments);
    }
    // The real function lets go of the mutex by a way that has no hook.
    releasing(arguments.1, || ());
    wait_in(next, arguments, Kind::Condition, arguments.0, 0)
}

#[inline(always)]
fn idle(next: &Next, arguments: Arguments, kind: Kind, address: u64) -> c_int {
    if is_hooked() { wait_in(next, arguments, kind, address, 0) } else { call(next, arguments) }
}

macro_rules! hooks {
    (|$arguments:ident| $($name:ident $(= $next:expr)? => $work:ident($($more:expr),*) $(if $is_valid:expr)?;)*) => {
        #[allow(non_upper_case_globals)]
        mod nexts {
            use super::Next;
            $(pub static $name: Next = hooks!(@next $name $($next)?);)*
        }

        $(
            #[unsafe(export_name = concat!("vesper_hook_", stringify!($name)))]
            extern "C" fn $name(a: u64, b: u64, c: u64, d: u64) -> c_int {
                let $arguments = (a, b, c, d);
                $(if !$is_valid {
                    return call(&nexts::$name, $arguments);
                })?
                $work(&nexts::$name, $arguments $(, $more)*)
            }
        )*

        fn find_all() {
            $(nexts::$name.find();)*
        }
    };
    (@next $name:ident $next:expr) => { $next };
    (@next $name:ident) => {
        Next::new(match core::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        })
    };
}

hooks! { |it|
    pthread_mutex_lock => mutex();
    pthread_mutex_timedlock => mutex();
    pthread_mutex_clocklock => mutex() if is_clock(it.1);
    pthread_mutex_unlock => release();
    mtx_lock => mutex();
    mtx_timedlock => mutex();
    mtx_unlock => release();

    pthread_rwlock_rdlock => read_write(&READ_TRY);
    pthread_rwlock_wrlock => read_write(&WRITE_TRY);
    pthread_rwlock_timedrdlock => read_write(&READ_TRY) if is_deadline(it.1);
    pthread_rwlock_timedwrlock => read_write(&WRITE_TRY) if is_deadline(it.1);
    pthread_rwlock_clockrdlock => read_write(&READ_TRY) if is_clock(it.1) && is_deadline(it.2);
    pthread_rwlock_clockwrlock => read_write(&WRITE_TRY) if is_clock(it.1) && is_deadline(it.2);
    pthread_rwlock_unlock => release();

    sem_wait => semaphore();
    sem_timedwait => semaphore() if is_deadline(it.1);
    sem_clockwait => semaphore_by_look() if is_clock(it.1) && is_deadline(it.2);

    pthread_cond_wait = Next::versioned(c"pthread_cond_wait", true) => condition();
    pthread_cond_timedwait = Next::versioned(c"pthread_cond_timedwait", true) => condition();
    old_pthread_cond_wait = Next::versioned(c"pthread_cond_wait", false) => condition();
    old_pthread_cond_timedwait = Next::versioned(c"pthread_cond_timedwait", false) => condition();
    pthread_cond_clockwait => condition();
    cnd_wait => condition();
    cnd_timedwait => condition();

    pthread_barrier_wait => idle(Kind::Barrier, it.0);
    pthread_join => idle(Kind::Join, 0);
    pthread_timedjoin_np => idle(Kind::Join, 0);
    pthread_clockjoin_np => idle(Kind::Join, 0);
    thrd_join => idle(Kind::Join, 0);
}
