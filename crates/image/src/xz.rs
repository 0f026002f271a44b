//! The size that an `.xz` stream unpacks to. The decoder has no limit of its own, and holds a whole block in memory.

const STREAM_HEADER: usize = 12;

/// The sum of what its LZMA2 chunks state. `None` if it is cut short.
pub(crate) fn unpacked_size(stream: &[u8]) -> Option<u64> {
    let byte = |at: usize| stream.get(at).map(|&byte| usize::from(byte));
    let size = |at: usize| Some((byte(at)? << 8 | byte(at + 1)?) + 1);
    let checksum = match byte(7)? & 0xf {
        0 => 0,
        kind => 4 << ((kind - 1) / 3),
    };
    let (mut at, mut sum) = (STREAM_HEADER, 0);
    // A zero in place of a block's header begins the index.
    while let words @ 1.. = byte(at)? {
        at += 4 * (words + 1);
        while let control @ 1.. = byte(at)? {
            let (unpacked, stored) = match control {
                ..0x80 => (size(at + 1)?, 3 + size(at + 1)?),
                _ => (
                    ((control & 0x1f) << 16) + size(at + 1)?,
                    5 + usize::from(control >= 0xc0) + size(at + 3)?,
                ),
            };
            (sum, at) = (sum + unpacked as u64, at + stored);
        }
        at = (at + 1).next_multiple_of(4) + checksum;
    }
    Some(sum)
}
