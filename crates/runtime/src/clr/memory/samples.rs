//! .NET 10 picks each allocated byte with a fixed chance, and all other allocations keep their full speed.

use crate::hooked::Visit;

/// One byte in this many.
pub const PERIOD: u64 = 102_400;
/// `AllocationSampled`.
pub const EVENT: u32 = 303;
pub const KEYWORD: u64 = 0x800_0000_0000;

/// After six bytes comes the class. The last words are the address, the size, and the place of the byte.
pub fn delivered(payload: &[u8]) -> Option<()> {
    let word = |at: usize| payload.get(at..)?.first_chunk().copied().map(u64::from_le_bytes);
    let tail = payload.len().checked_sub(24)?;
    let (object, size) = ((word(tail)?, word(6)?), word(tail + 8)?.max(1).next_multiple_of(8));
    let mut visit = Visit::begin()?;
    let weight = visit.heap().sampler.round(1.0 / chance(size));
    super::record(visit, object, size, weight);
    Some(())
}

/// That at least one of its bytes is picked.
fn chance(size: u64) -> f64 {
    let (mut missed, mut factor) = (1.0, 1.0 - 1.0 / PERIOD as f64);
    for bit in 0..u64::BITS - size.leading_zeros() {
        missed *= if size >> bit & 1 != 0 { factor } else { 1.0 };
        factor *= factor;
    }
    1.0 - missed
}
