use core::ffi::c_int;

use vesper_protocol::area::ticks;
use vesper_protocol::locks::{Kind, LOG_LENGTH, UNCOUNTED, WAITED_TICKS, WAITS};
use vesper_protocol::tallies::{MAPPINGS_OVERFLOW, OVERFLOW, Tallies};

use super::table::{self, Entry};
use crate::hooked::{self, Next, Visit};
use crate::unwind::Position;
use crate::x86_64::epoch;

static CLEANUP_PUSH: Next = Next::new(c"_pthread_cleanup_push");
static CLEANUP_POP: Next = Next::new(c"_pthread_cleanup_pop");

pub fn prepare() {
    [&CLEANUP_PUSH, &CLEANUP_POP].into_iter().for_each(|next| _ = next.find());
}

/// It is followed while its thread is switched off too, since that may change before it ends.
#[derive(Clone, Copy)]
pub struct Wait {
    site: u32,
    lock: Option<&'static Entry>,
    start: u64,
    epoch: u64,
    /// That of its tallies.
    stamp: u64,
    is_on: bool,
    /// Its site tells the monitor that it is open.
    is_shown: bool,
}

impl Wait {
    /// All zero.
    pub const NONE: Wait =
        Wait { site: 0, lock: None, start: 0, epoch: 0, stamp: 0, is_on: false, is_shown: false };

    /// `holder` is a thread's id, or zero.
    #[inline(never)]
    pub fn begin(kind: Kind, address: u64, holder: u32) -> Wait {
        Visit::begin()
            .and_then(|mut visit| Wait::open(&mut visit, kind, address, holder))
            .unwrap_or(Wait::NONE)
    }

    pub fn open(visit: &mut Visit, kind: Kind, address: u64, holder: u32) -> Option<Wait> {
        visit.with_room(|visit, at| Wait::open_from(visit, at, kind, address, holder))
    }

    #[inline(never)]
    fn open_from(visit: &mut Visit, at: Position, kind: Kind, address: u64, holder: u32) -> Option<Wait> {
        let tallies = Some(visit.tallies).filter(|tallies| tallies.is_for_locks())?;
        // A stack with new managed frames can take long. Any other wait starts after its stack, since an unlock in
        // the meantime would leave that time to be charged to the next holder.
        let early_start = (kind == Kind::ManagedLock).then(ticks);
        let (node, entry) = (visit.node(at), (address != 0).then(|| table::entry(address)).flatten());
        let resource = match entry {
            Some(entry) => entry.resource(tallies, kind, node),
            None => table::resource(tallies, kind, None, node),
        };
        let is_lock = (kind as u32) < Kind::Condition as u32;
        let site = match resource.map_or(OVERFLOW, |resource| visit.site_at(node, resource)) {
            OVERFLOW if !is_lock => MAPPINGS_OVERFLOW,
            site => site,
        };
        let (place, is_shown) =
            (tallies.sites.get(site as usize)?, site > MAPPINGS_OVERFLOW && !visit.shares_sites());
        let (start, lock) =
            (early_start.unwrap_or_else(ticks) | UNCOUNTED, entry.filter(|_| is_lock || kind == Kind::Futex));
        lock.inspect(|lock| lock.add_waiter(start));
        if is_shown {
            place.holder().set(holder.into());
            place.owed_from().set(start);
        }
        let (epoch, stamp) = visit.epoch_and_stamp();
        Some(Wait { site, lock, start, epoch, stamp, is_on: visit.is_on(), is_shown })
    }

    /// One that is not `real` was refused at once, and counts for nothing.
    #[inline(never)]
    pub fn end(&self, is_real: bool) -> Option<()> {
        let (tallies, _) = hooked::current().filter(|&(_, stamp)| stamp == self.stamp)?;
        let site = tallies.sites.get(self.site as usize)?;
        let owed_from = if self.is_shown { site.owed_from().replace(0) } else { self.start };
        let end = ticks().max(owed_from);
        self.lock.inspect(|lock| lock.remove_waiter(end));
        (is_real && owed_from != 0).then_some(())?;
        let is_plain = owed_from == self.start
            && end - owed_from < tallies.header.log.long_wait.get()
            && epoch() == self.epoch;
        if (is_plain || self.log(tallies, owed_from, end).is_none()) && self.is_on {
            site.sums[WAITED_TICKS].increase(end - owed_from);
            site.sums[WAITS].increase(owed_from & UNCOUNTED);
        }
        Some(())
    }

    /// `None` if the log is full.
    fn log(&self, tallies: &Tallies, owed_from: u64, end: u64) -> Option<()> {
        let log = &tallies.header.log;
        let entry = loop {
            let (read, written) = (log.read.get(), log.written.get());
            (written.wrapping_sub(read) < LOG_LENGTH as u64).then_some(())?;
            if log.written.exchange(written, written.wrapping_add(1)) {
                break tallies.logged_wait(written);
            }
        };
        entry.start.set(self.start);
        entry.owed_from.set(owed_from);
        entry.end.set(end);
        entry.site.set(self.site.into());
        Some(())
    }

    /// For a point of cancellation. The C library's own waits use the same list, which `longjmp` heeds too.
    #[inline(always)]
    pub fn unless_cancelled(&self, block: impl FnOnce() -> c_int) -> c_int {
        type Handler = extern "C" fn(&Wait);
        extern "C" fn cancelled(wait: &Wait) {
            wait.end(true);
        }
        if CLEANUP_PUSH.address.get() == 0 || CLEANUP_POP.address.get() == 0 {
            return block();
        }
        let mut buffer = [0usize; 4];
        // SAFETY: they are the functions of those names, and that is the size of a `_pthread_cleanup_buffer`.
        unsafe {
            CLEANUP_PUSH.get::<extern "C" fn(*mut [usize; 4], Handler, &Wait)>()(
                &raw mut buffer,
                cancelled,
                self,
            );
            let status = block();
            CLEANUP_POP.get::<extern "C" fn(*mut [usize; 4], c_int)>()(&raw mut buffer, 0);
            status
        }
    }
}
