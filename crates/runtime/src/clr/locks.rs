//! .NET's `lock` under `--method contention`. The runtime tells of each wait for one, on the thread that waits.

use vesper_protocol::locks::Kind;

use super::callbacks::{EXCEPTIONS, MODULE_LOADS, table};
use super::com::{FAILED, Method, OK, Outcome};
use super::info::Info;
use super::memory::{self, DYNAMIC_UNLOADS, EVENT_PIPE, known};
use crate::hooked::{self, Visit};
use crate::locks::Wait;

const KEYWORD: u64 = 0x4000;
/// `ContentionStart` and `ContentionStop`.
const START: u32 = 81;
const STOP: u32 = 91;

/// Once the process has joined.
pub fn is_wanted() -> bool {
    hooked::current().is_some_and(|(tallies, _)| tallies.is_for_locks())
}

extern "C" fn initialize(_this: usize, unknown: u64) -> Outcome {
    let start = || {
        // SAFETY: this is `Initialize`.
        let info = unsafe { Info::keep(unknown) }?;
        memory::prepare_stacks(info);
        info.set_both_events(MODULE_LOADS | EXCEPTIONS, DYNAMIC_UNLOADS | EVENT_PIPE)?;
        info.start_events(KEYWORD).map(|()| OK)
    };
    start().unwrap_or(FAILED)
}

/// After three bytes come the lock, its object, and the thread that holds it.
fn delivered(event: u32, payload: &[u8]) -> Option<()> {
    let word = |at: usize| payload.get(at..)?.first_chunk().copied().map(u64::from_le_bytes);
    let mut visit = [START, STOP].contains(&event).then(Visit::begin)??;
    // One whose end went unseen counts for nothing more.
    core::mem::replace(visit.managed_wait(), Wait::NONE).end(event == STOP);
    if event == START {
        let (lock, holder) = (word(3).unwrap_or(0), word(19).unwrap_or(0));
        *visit.managed_wait() = Wait::open(&mut visit, Kind::ManagedLock, lock, holder as u32)?;
    }
    Some(())
}

/// .NET tells of no end when a wait is interrupted, or when one for a `System.Threading.Lock` runs out of time. The
/// thread then throws, or its wait for a condition variable times out.
#[inline(never)]
pub fn end_fruitless_wait() -> Option<()> {
    core::mem::replace(Visit::again()?.managed_wait(), Wait::NONE).end(true)
}

table! {
    14 => fn module_load_finished() { known::note_load() }
    15 => fn module_unload_started() { known::forget_all() }
    54 => fn exception_thrown() { end_fruitless_wait() }
    94 => fn dynamic_method_unloaded() { known::forget_dynamic_code() }
    95 => fn event_delivered(
        _provider: u64, event: u32, _version: u32, _metadata_size: u32, _metadata: usize, size: u32, payload: *const u8
    ) {
        // SAFETY: .NET has given the place and its size.
        delivered(event, if size == 0 { &[] } else { unsafe { core::slice::from_raw_parts(payload, size as usize) } })
    }
}
