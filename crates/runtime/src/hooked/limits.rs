//! The tallies take many addresses, and a program that sets `RLIMIT_AS` on itself would have none left for its own
//! use. So the unused ends of the tables are then given back.

use core::ffi::c_int;
use core::ops::Range;

use vesper_bare::system::{self, PAGE};
use vesper_protocol::area::Word;
use vesper_protocol::tallies::{ADDRESS_DIVISOR, NODES_PER_SITE, Site, Tallies};

use super::{MAPPED, Next, TALLIES, is_new_fork};
use crate::{kernel, session};

const RLIMIT_AS: c_int = 9;

static SETRLIMIT: Next = Next::new(c"setrlimit");
static PRLIMIT: Next = Next::new(c"prlimit");
/// The room that this process has mapped. A fork cannot go by the header, which its parent may change.
pub static ROOM: Word = Word::new(0);

pub fn find_all() {
    [&SETRLIMIT, &PRLIMIT].into_iter().for_each(|next| _ = next.find());
}

/// What is still mapped. The addresses in between may be the program's by now.
pub fn pieces() -> impl Iterator<Item = Range<u64>> {
    // SAFETY: it is written only by a process that has joined.
    let tallies = unsafe { (*core::ptr::addr_of!(TALLIES)).as_ref() };
    tallies.into_iter().flat_map(|tallies| pieces_of(tallies, ROOM.get()))
}

fn pieces_of(tallies: &Tallies, room: u64) -> [Range<u64>; 3] {
    let (start, size) = (MAPPED[0].get(), room * size_of::<Site>() as u64);
    let (nodes, sites, cohorts) =
        (tallies.nodes.as_ptr() as u64, tallies.sites.as_ptr() as u64, tallies.cohorts.as_ptr() as u64);
    let end = if room == tallies.sites.len() as u64 { start + MAPPED[1].get() } else { cohorts + size };
    [start..nodes + 2 * size, sites..sites + size, cohorts..end]
}

fn shrink(limit: u64) {
    // SAFETY: no other thread joins meanwhile.
    let Some(tallies) = (unsafe { (*core::ptr::addr_of!(TALLIES)).as_ref() }) else { return };
    let (header, before) = (tallies.header, ROOM.get());
    let fitting = || {
        let used = [
            header.nodes_used.get() / NODES_PER_SITE + 1,
            header.sites_used.get(),
            header.cohorts_used.get(),
        ];
        let room = used.into_iter().fold(limit / ADDRESS_DIVISOR / Tallies::BYTES_PER_SITE as u64, u64::max);
        room.min(before).next_multiple_of((PAGE / size_of::<Site>()) as u64).min(before)
    };
    // A thread counts its entry before it looks at the room. So it sees the new room, or the second look sees it.
    for _ in 0..2 {
        ROOM.set(fitting());
        if !is_new_fork() {
            header.room.update(|_| ROOM.get());
        }
    }
    for (old, new) in pieces_of(tallies, before).into_iter().zip(pieces_of(tallies, ROOM.get())) {
        if new.end < old.end {
            // SAFETY: no entry there has been handed out, or will be.
            unsafe { kernel::unmap(new.end, (old.end - new.end) as usize) };
        }
    }
}

fn follow_limit() {
    const PRLIMIT_CALL: usize = 302;
    let mut limits = [u64::MAX; 2];
    // SAFETY: it is an `rlimit`.
    let _ = unsafe { system::call(PRLIMIT_CALL, [0, RLIMIT_AS as usize, 0, &raw mut limits as usize]) };
    if limits[0] != u64::MAX && session::is_own_process() {
        session::exclusively(|| shrink(limits[0]));
    }
}

#[unsafe(no_mangle)]
extern "C" fn vesper_hook_setrlimit(resource: c_int, new: u64) -> c_int {
    // SAFETY: it is the function of that name.
    let status = unsafe { SETRLIMIT.get::<extern "C" fn(c_int, u64) -> c_int>() }(resource, new);
    if status == 0 && resource == RLIMIT_AS {
        follow_limit();
    }
    status
}

#[unsafe(no_mangle)]
extern "C" fn vesper_hook_prlimit(pid: c_int, resource: c_int, new: u64, old: u64) -> c_int {
    // SAFETY: it is the function of that name.
    let real = unsafe { PRLIMIT.get::<extern "C" fn(c_int, c_int, u64, u64) -> c_int>() };
    let status = real(pid, resource, new, old);
    if status == 0 && resource == RLIMIT_AS && new != 0 {
        follow_limit();
    }
    status
}
