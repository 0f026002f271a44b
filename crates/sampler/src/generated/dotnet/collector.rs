//! Finding the garbage collector in a runtime that has no symbols.
//!
//! Every collection, of either collector and in the background too, starts by calling one function, which is known
//! by a line that it can log. So its callers are the functions that collect.

use std::ops::Range;

use vesper_image::{Image, ImageAddress};
use vesper_unwind::{CodeSlice, direct_calls, references};

const LOG_LINE: &[u8] = b"{ =========== BEGINGC";

/// The functions under which all time is the collector's.
pub fn collecting_functions(image: &Image) -> Option<Vec<Range<u64>>> {
    let section = |name| {
        let addresses = image.section(name)?.addresses();
        Some((addresses.start.0, image.read(addresses.start, (addresses.end.0 - addresses.start.0) as usize)))
    };
    let ((constants_start, constants), (start, bytes)) = (section(".rodata")?, section(".text")?);
    let line = constants_start + memchr::memmem::find(&constants, LOG_LINE)? as u64;
    let code = CodeSlice { start, bytes: &bytes };
    let function = |address| {
        image.unwind_tables().entry_range(ImageAddress(address)).map(|range| range.start.0..range.end.0)
    };
    let calls: Vec<(u64, u64)> = direct_calls(code).collect();
    let callers = |callee: &Range<u64>| {
        let sites = calls.iter().filter(|(_, target)| *target == callee.start);
        let mut callers: Vec<_> = sites.filter_map(|(site, _)| function(*site)).collect();
        callers.dedup();
        callers
    };
    let mut found: Vec<_> = references(code, line).filter_map(function).flat_map(|it| callers(&it)).collect();
    // One level up is the function that stops and restarts the program, which every allocator calls. In the
    // server collector it is a thread's main loop instead, which mostly waits.
    let stopping = found.iter().map(callers).filter(|only| only.len() == 1 && callers(&only[0]).len() > 1);
    found.extend(stopping.flatten().collect::<Vec<_>>());
    Some(found)
}
