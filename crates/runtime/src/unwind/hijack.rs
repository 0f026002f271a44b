//! To stop a thread for a collection, .NET may replace a return address with that of a stub. Its record of the thread
//! then has the true address, followed by the place that was taken from.

use super::WORD;
use super::pages::{PAGE, Pages};
use crate::clr::memory::{is_in_runtime, thread_record};

const FUNCTION_ALIGNMENT: u64 = 16;
/// The stub begins by making room for the true address. No call is followed by that.
const PUSH_RAX: [u8; 1] = [0x50];

/// `found` is what `slot` holds.
#[inline(always)]
pub fn true_return_address(slot: u64, found: u64) -> u64 {
    let may_be_stub = found.is_multiple_of(FUNCTION_ALIGNMENT) && is_in_runtime(found);
    may_be_stub.then(|| taken_from(slot, found)).flatten().unwrap_or(found)
}

#[cold]
#[inline(never)]
fn taken_from(slot: u64, found: u64) -> Option<u64> {
    // SAFETY: it lies in the code of .NET's runtime, which is never unloaded.
    (unsafe { *(found as *const [u8; 1]) } == PUSH_RAX).then_some(())?;
    let (record, mut pages) = (thread_record()?, Pages::default());
    let mut word = |address| pages.read(address).map(u64::from_ne_bytes);
    let place =
        (record..record + PAGE).step_by(WORD as usize).find(|&place| word(place + WORD) == Some(slot))?;
    word(place)
}
