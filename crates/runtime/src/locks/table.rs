//! Waiters add up their time on the lock's entry, and each release takes what has come since the last. So holders
//! divide the waiting among them, and a lock that is free costs its holder one look.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use vesper_protocol::area::{Word, ticks};
use vesper_protocol::locks::Kind;
use vesper_protocol::tallies::{ROOT, Tallies};

use crate::x86_64::epoch;
use crate::{hooked, kernel, unwind};

const ENTRIES: usize = 1 << 18;
const LONGEST_SEARCH: usize = 16;
const WAITER_BITS: u32 = 16;
const KIND_SHIFT: u32 = 48;

static TABLE: Word = Word::new(0);
/// How many threads wait for the locks of each hash. The shim reads it too.
#[unsafe(export_name = "vesper_hook_waiters")]
static WAITERS: [AtomicU32; 1 << 12] = [const { AtomicU32::new(0) }; _];

pub struct Entry {
    address: Word,
    /// Its index, beneath the kind.
    resource: Word,
    /// The waiters, beneath the ends less the starts of all waits. It wraps.
    balance: Word,
    /// The time waited up to the last release, in the place that it has in the balance.
    settled: Word,
    /// That of the switches, since then.
    epoch: Word,
}

#[inline(always)]
fn waiters(address: u64) -> &'static AtomicU32 {
    &WAITERS[(address >> 2) as usize % WAITERS.len()]
}

#[inline(always)]
pub fn may_have_waiters(address: u64) -> bool {
    waiters(address).load(Relaxed) != 0
}

fn search(address: u64) -> impl Iterator<Item = &'static Entry> {
    // SAFETY: an entry holds only words.
    let table = unsafe { kernel::table::<Entry, ENTRIES>(&TABLE) };
    let first = (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
    (0..LONGEST_SEARCH).map_while(move |step| Some(&table?[(first + step) % ENTRIES]))
}

/// `None` if there is no room.
pub fn entry(address: u64) -> Option<&'static Entry> {
    search(address).find(|entry| match entry.address.get() {
        0 => entry.address.exchange(0, address) || entry.address.get() == address,
        other => other == address,
    })
}

/// The resource, and the ticks that have been waited for it since the last release.
#[inline(never)]
pub fn settle(address: u64) -> Option<(u32, u64)> {
    // A fork that has yet to join has its parent's waiters.
    hooked::current().filter(|_| may_have_waiters(address))?;
    let entry = search(address).find(|entry| entry.address.get() == address)?;
    let balance = entry.balance.get();
    let waiters = Some(balance % (1 << WAITER_BITS)).filter(|&waiters| waiters != 0)?;
    let waited = (balance - waiters).wrapping_add(waiters.wrapping_mul(ticks() << WAITER_BITS));
    let owed = waited.wrapping_sub(entry.settled.replace(waited)) as i64 >> WAITER_BITS;
    // After a switch, some of it may not have been recorded.
    let was_switched = entry.epoch.replace(epoch()) != epoch();
    (owed > 0 && !was_switched).then(|| (entry.resource.get() as u32, owed as u64))
}

impl Entry {
    /// `node` is the stack of a wait for it.
    pub fn resource(&self, tallies: &Tallies, kind: Kind, node: u32) -> Option<u32> {
        let known = self.resource.get();
        if known >> KIND_SHIFT == kind as u64 {
            return Some(known as u32);
        }
        let address = Some(self.address.get()).filter(|&address| unwind::is_in_module(address));
        let index = resource(tallies, kind, address, node)?;
        self.resource.set((kind as u64) << KIND_SHIFT | u64::from(index));
        Some(index)
    }

    pub fn add_waiter(&self, start: u64) {
        if self.balance.increase(1u64.wrapping_sub(start << WAITER_BITS)) as u16 == 0 {
            self.epoch.set(epoch());
        }
        waiters(self.address.get()).fetch_add(1, Relaxed);
    }

    pub fn remove_waiter(&self, end: u64) {
        waiters(self.address.get()).fetch_sub(1, Relaxed);
        let change = (end << WAITER_BITS).wrapping_sub(1);
        let balance = self.balance.increase(change).wrapping_add(change);
        // The time that it took to wake up, or to time out, is not the next holder's doing.
        if balance as u16 == 0 {
            self.settled.set(balance);
        }
    }
}

/// For a lock at an address in a module, or else for all that are first waited for at the node.
pub fn resource(tallies: &Tallies, kind: Kind, address: Option<u64>, node: u32) -> Option<u32> {
    let new = || {
        let index = tallies.allot(&tallies.header.cohorts_used, 1)?;
        let resource = tallies.resources().get(index as usize)?;
        resource.kind.set(kind as u64);
        resource.address.set(address.unwrap_or(0));
        resource.load.set(address.map_or(0, hooked::load_of).into());
        resource.node.set(node.into());
        Some(index as u32)
    };
    // No site's key reaches up to the kind.
    let key = (kind as u64) << KIND_SHIFT | address.unwrap_or(0);
    hooked::intern(tallies, address.map_or(node, |_| ROOT), key, new)
}

/// Before any thread records in new tallies.
pub fn forget_all() {
    if TABLE.get() != 0 {
        // SAFETY: zeros are an empty table, and no wait that began before will touch it.
        unsafe { kernel::clear(TABLE.get(), size_of::<[Entry; ENTRIES]>()) };
        WAITERS.iter().for_each(|waiters| waiters.store(0, Relaxed));
    }
}
