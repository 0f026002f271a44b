//! Signs that a target has written over the memory that it shares.

/// No count, size or time of a real run comes near it.
pub const WILD: u64 = 1 << 48;
/// For the sums of a slice. Addresses that are never touched can be mapped by the terabyte, over and over.
pub const WILD_SUM: u64 = 1 << 56;
/// An entry is blank only while a thread is making it, or if that was killed meanwhile.
const LONGEST_GAP: usize = 4096;

/// How many of a table's entries are in use, when `known` were and the target now says `stated`.
///
/// A page that is read takes memory, so a wrong number would cost the gigabytes that the table may grow to.
pub fn in_use<T>(
    table: &[T],
    known: usize,
    stated: u64,
    is_blank: impl Fn(&T) -> bool,
    is_damaged: &mut bool,
) -> usize {
    let (end, mut written) = (table.len().min(stated as usize), known);
    *is_damaged |= end < known || stated >= WILD;
    for (index, entry) in table[..end].iter().enumerate().skip(known) {
        if !is_blank(entry) {
            written = index + 1;
        } else if index - written >= LONGEST_GAP {
            *is_damaged = true;
            return written;
        }
    }
    end.max(known)
}

/// The time stamp counter can jump when a machine sleeps or moves, but seldom by days.
pub fn is_far_ahead(ticks: u64) -> bool {
    ticks > vesper_protocol::area::ticks().saturating_add(WILD)
}

pub fn warning(who: &str) -> String {
    format!("{who} wrote over Vesper's memory, so figures may be missing or wrong. Look for a stray pointer.")
}
