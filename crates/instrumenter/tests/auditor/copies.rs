//! Copies that have the shape of the rewriter's, and no probes.

use vesper_protocol::probes::PT_VESPER;

const PT_LOAD: u32 = 1;
const PT_PHDR: u32 = 6;
const HEADER_SIZE: usize = 56;
/// Mostly zeros, and far more than lies between a program and its heap when addresses are not random.
const ADDED_SIZE: u64 = 1 << 20;

pub fn make(original: &[u8], added_size: Option<u64>) -> Vec<u8> {
    let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
    let is = |header: &[u8], kind: u32| header[..4] == kind.to_le_bytes();
    let count = u16::from_le_bytes([original[56], original[57]]);
    let old: Vec<_> =
        original[word(original, 32) as usize..].chunks(HEADER_SIZE).take(count.into()).collect();
    let end = old.iter().filter(|it| is(it, PT_LOAD)).map(|it| word(it, 16) + word(it, 40)).max().unwrap();

    let (offset, address) = (original.len().next_multiple_of(4096) as u64, end.next_multiple_of(4096));
    let size = (usize::from(count + 2) * HEADER_SIZE) as u64;
    let header = |kind: u32, memory_size: u64, alignment: u64| {
        let words = [u64::from(kind) | 6 << 32, offset, address, address, size, memory_size, alignment];
        words.map(u64::to_le_bytes).concat()
    };
    let mut copy = original.to_vec();
    copy.resize(offset as usize, 0);
    copy[32..40].copy_from_slice(&offset.to_le_bytes());
    copy[56..58].copy_from_slice(&(count + 2).to_le_bytes());
    copy.extend(
        old.iter().flat_map(|it| if is(it, PT_PHDR) { header(PT_PHDR, size, 8) } else { it.to_vec() }),
    );
    copy.extend(header(PT_LOAD, added_size.unwrap_or(ADDED_SIZE), 4096));
    copy.extend(header(PT_VESPER, size, 8));
    copy
}
