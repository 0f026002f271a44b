//! When figures that are summed in the targets are read.

const MILLISECOND: u64 = 1_000_000;
/// Reading takes at most this part of the time, unless slices would then pass a second.
pub const READING_DIVISOR: u64 = 20;
const LONGEST_SLICE_NS: u64 = 1000 * MILLISECOND;

/// Slices lengthen as a run goes on, so that a long profile follows its call paths more than its length.
pub fn slice_length(time_ns: u64) -> u64 {
    match time_ns / MILLISECOND {
        0..2_000 => 100 * MILLISECOND,
        2_000..10_000 => 500 * MILLISECOND,
        _ => LONGEST_SLICE_NS,
    }
}

/// Of the slice that follows a reading from `before_ns` to `after_ns`.
pub fn next_end(before_ns: u64, after_ns: u64) -> u64 {
    let length = slice_length(before_ns);
    let wait = ((after_ns - before_ns) * READING_DIVISOR).min(LONGEST_SLICE_NS - length);
    (after_ns + wait + 1).next_multiple_of(length)
}

/// Sums have no times, so a slice that is read late has to cover all the time up to its reading.
pub fn is_overdue(slice_end_ns: u64, now_ns: u64) -> bool {
    const LATENESS_DIVISOR: u64 = 4;
    now_ns > slice_end_ns + slice_length(slice_end_ns) / LATENESS_DIVISOR
}
