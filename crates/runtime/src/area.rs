//! The memory that the process records in. It gets a new one in each session, and so does a forked child.

use core::sync::atomic::AtomicU64;

use vesper_bare::system;
use vesper_protocol::area::{Area, Header, Word};
use vesper_protocol::message::Kind;

use crate::x86_64::{self, PROCESS};
use crate::{calibration, clocks, clr, kernel, loaded, overflow, parked, session};

/// The last two that were mapped, newest first. The older one stays for a probe that is still at work in it.
static MAPPED: [Word; 2] = [const { Word::new(0) }; 2];

#[inline]
pub fn current() -> Option<Area<'static>> {
    at(PROCESS.area.get())
}

#[inline]
fn at(start: u64) -> Option<Area<'static>> {
    // SAFETY: it is null, or a mapping of the size that it states, which stays while the process can use it.
    unsafe {
        let size = (start as *const Header).as_ref()?.size.get() as usize;
        Area::new(core::slice::from_raw_parts(start as *const AtomicU64, size / size_of::<u64>()))
    }
}

pub fn is_area(start: u64) -> bool {
    MAPPED.iter().any(|mapped| mapped.get() == start)
}

pub fn leave() {
    [&PROCESS.area, &PROCESS.short_interval, &PROCESS.locals_offset].into_iter().for_each(|word| word.set(0));
}

/// In a forked child that could not join.
pub fn note_lost_child() {
    at(MAPPED[0].get()).inspect(|parents| _ = parents.header.children_missed.increment());
}

/// Does nothing in a process with no probes, or in a session that samples. Call it exclusively.
pub fn join(is_heir: bool) -> Option<()> {
    let objects = loaded::objects()?;
    let parent = at(MAPPED[0].get()).filter(|_| is_heir).map(|area| area.header);
    let Some(start) = map(parent) else {
        parent.inspect(|parent| _ = parent.children_missed.increment());
        return None;
    };
    let header = at(start)?.header;
    header.base.set(start);
    parked::forget_all();
    overflow::forget_all();
    let parent = parent.filter(|_| header.has_keys.get() != 0);
    calibration::inherit(header, parent);
    if parent.is_none() {
        session::ask((Kind::Modules, 0), objects)?;
    }
    clr::introduce(at(start)?, parent.is_some());
    if header.is_timed.get() != 0 {
        PROCESS.short_interval.set(clocks::short_interval(header));
    }
    if header.is_timed.get() == 0 || header.is_adaptive.get() != 0 {
        header.quick_probes.iter().zip(x86_64::quick_probes()).for_each(|(word, address)| word.set(address));
        PROCESS.locals_offset.set(x86_64::locals_offset());
    }
    PROCESS.area.set(start);
    Some(())
}

fn map(parent: Option<&Header>) -> Option<u64> {
    let reply = session::ask((Kind::Area, parent.map_or(0, |parent| parent.birth.get())), &[])?;
    // SAFETY: the kernel picks a free place, and nothing points into the area before last.
    unsafe {
        let start = kernel::map_shared(&reply.descriptor?, reply.value as usize, None)?;
        at(MAPPED[1].get()).inspect(|old| retire(*old, parent.is_none()));
        MAPPED[1].set(MAPPED[0].get());
        MAPPED[0].set(start);
        Some(start)
    }
}

/// A thread that has slept since that session still leads to its place, which a probe that closes a call reads before
/// it looks at the epoch. So the places are replaced by ones that lead to themselves, where nothing matches.
///
/// # Safety
/// No probe is at work in it.
unsafe fn retire(old: Area, may_have_sleepers: bool) {
    let (start, size) =
        (old.header as *const Header as u64, old.header.size.get() as usize + old.header.annex.get().size());
    let used = old.threads.iter().take(old.header.threads_used.get() as usize);
    // SAFETY: the caller's; and the fresh pages are as large as the header and the places.
    unsafe {
        if !may_have_sleepers {
            return kernel::unmap(start, size);
        }
        let Ok(fresh) = system::map_private(Area::NODES_OFFSET) else { return };
        for place in used.map(|thread| &raw const thread.current as u64) {
            fresh.add((place - start) as usize).cast::<u64>().write(place);
        }
        if kernel::remap(fresh as u64, Area::NODES_OFFSET, Area::NODES_OFFSET, Some(start)).is_some() {
            kernel::unmap(start + Area::NODES_OFFSET as u64, size - Area::NODES_OFFSET);
        }
    }
}
