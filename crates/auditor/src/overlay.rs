//! Maps the copy of the program where the kernel put the original.

use core::ops::Range;

use vesper_bare::system::{
    self, MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MMAP, MUNMAP, PAGE, PROT_READ, PROT_WRITE,
};
use vesper_protocol::probes::PT_VESPER;

use crate::adviser::{NO_MEMORY, Reason};
use crate::elf::{Headers, PF_R, PF_W, PF_X, Segment, Segments};
use crate::file::{File, PROT_EXEC};
use crate::process::{AT_ENTRY, AT_PHDR, AT_PHNUM, Process};

const BRK: usize = 12;
const MAP_FIXED_NOREPLACE: usize = 0x10_0000;

/// After success the loader must be restarted. After failure the program is as it was.
pub fn lay_over_program(process: Process, copy: &File, headers: &Headers) -> Result<(), Reason> {
    let ((original, bias), segments) = (process.program(), headers.segments());
    let table = table_address(headers).filter(|_| is_copy_of(segments, original));
    let table = table.ok_or("the instrumented copy was made from another file")?;
    let added = original.extent(bias).end..segments.extent(bias).end;

    raise_break_past(&added);
    if !added.is_empty() && reserve(added.start, added.len()).is_none() {
        return Err("the addresses after the program were in use");
    }
    // There is no way back from replacing the original, so it is rehearsed elsewhere.
    let is_possible = rehearse(copy, segments).is_some();
    unmap(added);
    is_possible.then(|| map_all(copy, segments, bias)).flatten().ok_or(NO_MEMORY)?;

    process.set_auxiliary(AT_PHDR, bias.wrapping_add(table));
    process.set_auxiliary(AT_PHNUM, headers.header.segment_count.into());
    process.set_auxiliary(AT_ENTRY, bias.wrapping_add(headers.header.entry));
    Ok(())
}

fn is_copy_of(copy: Segments, original: Segments) -> bool {
    let is_kept = |old: &Segment| copy.loads().any(|new| new.address == old.address && new.size >= old.size);
    copy.find(PT_VESPER).is_some()
        && copy.extent(0).start == original.extent(0).start
        && original.loads().all(is_kept)
}

/// Where the copy states its program headers to be.
fn table_address(headers: &Headers) -> Option<usize> {
    headers.segments().loads().find_map(|load| {
        let within = headers.header.segments_offset.checked_sub(load.offset)?;
        (within < load.file_size).then_some(load.address + within)
    })
}

/// The heap starts right after the program, or a random way on, and could not grow through the added segments.
fn raise_break_past(added: &Range<usize>) {
    // SAFETY: nothing has taken memory from the heap that outlives the restart.
    let set_break = |address: usize| unsafe { system::call(BRK, [address]) }.unwrap_or(0);
    let old = set_break(0);
    if old.next_multiple_of(PAGE) >= added.start && old < added.end && set_break(added.end) == added.end {
        unmap(old.next_multiple_of(PAGE)..added.end);
    }
}

fn rehearse(copy: &File, segments: Segments) -> Option<()> {
    let extent = segments.extent(0);
    let start = reserve(0, extent.len())?;
    let result = map_all(copy, segments, start.wrapping_sub(extent.start));
    unmap(start..start + extent.len());
    result
}

fn map_all(copy: &File, segments: Segments, bias: usize) -> Option<()> {
    segments.loads().try_for_each(|load| map(copy, load, bias))
}

/// A segment's pages that come from the file, and those that are only zeros.
fn parts(load: &Segment, bias: usize) -> [Range<usize>; 2] {
    let pages = load.pages(bias);
    let file_end = (bias.wrapping_add(load.address) + load.file_size).next_multiple_of(PAGE);
    let border = if load.file_size == 0 { pages.start } else { file_end };
    [pages.start..border, border..pages.end]
}

fn map(copy: &File, load: &Segment, bias: usize) -> Option<()> {
    let rights = [(PF_R, PROT_READ), (PF_W, PROT_WRITE), (PF_X, PROT_EXEC)];
    let protection = rights.iter().filter(|(flag, _)| load.flags & flag != 0).map(|(_, right)| right).sum();
    let sources = [(0, copy.descriptor.0, load.offset & !(PAGE - 1)), (MAP_ANONYMOUS, usize::MAX, 0)];
    for (pages, (flag, file, offset)) in parts(load, bias).into_iter().zip(sources) {
        if !pages.is_empty() {
            let flags = MAP_PRIVATE | MAP_FIXED | flag;
            // SAFETY: the pages are free, reserved by us, or those of a program that has not run yet.
            unsafe { system::call(MMAP, [pages.start, pages.len(), protection, flags, file, offset]) }
                .ok()?;
        }
    }
    // SAFETY: it has just been mapped.
    unsafe { load.clear_tail(bias) };
    Some(())
}

/// At the address, or anywhere if that is zero.
fn reserve(address: usize, size: usize) -> Option<usize> {
    let flags =
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | if address == 0 { 0 } else { MAP_FIXED_NOREPLACE };
    // SAFETY: nothing is replaced.
    let start = unsafe { system::call(MMAP, [address, size, 0, flags, usize::MAX, 0]) }.ok()?;
    // Before Linux 4.17 the address is only a hint.
    if address != 0 && start != address {
        unmap(start..start + size);
        return None;
    }
    Some(start)
}

fn unmap(pages: Range<usize>) {
    // SAFETY: every caller passes pages that it mapped itself.
    let _ = unsafe { system::call(MUNMAP, [pages.start, pages.len()]) };
}
