//! .NET 10 boxes in unoptimised code, and joins delegates, by an internal call that tells no profiler. Its table of
//! such calls has each one's address before its name, and is not read until managed code runs.

use vesper_protocol::area::Word;

use crate::got;
use crate::objects::{Object, PT_GNU_RELRO};

const NAME: &[u8] = b"InternalAllocNoChecks_FastPath\0";

static REAL: Word = Word::new(0);

/// Does nothing in a runtime that has no such call.
pub fn watch(runtime: &Object) -> Option<()> {
    let sealed = runtime.segments(PT_GNU_RELRO).next()?;
    let start = sealed.start.next_multiple_of(8);
    // SAFETY: the segment is loaded, and so is the text that is compared.
    unsafe {
        let words = core::slice::from_raw_parts(start as *const Word, (sealed.end - start) as usize / 8);
        let is_name = |text: u64| {
            runtime.segment_at(text).is_some_and(|segment| segment.end - text >= NAME.len() as u64)
                && core::slice::from_raw_parts(text as *const u8, NAME.len()) == NAME
        };
        let entry =
            words.windows(2).find(|entry| super::is_in_runtime(entry[0].get()) && is_name(entry[1].get()))?;
        REAL.set(entry[0].get());
        got::overwrite(runtime, &entry[0], allocate as *const () as u64);
    }
    Some(())
}

/// Null sends the caller the slow way, which .NET does report. No collection begins during an internal call.
extern "C" fn allocate(class: u64) -> u64 {
    // SAFETY: it is the function that this one stands in for.
    let object = unsafe { core::mem::transmute::<u64, extern "C" fn(u64) -> u64>(REAL.get()) }(class);
    if object != 0 {
        super::allocated(object, class);
    }
    object
}
