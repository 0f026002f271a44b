//! From an offset in a method's machine code to one in its IL, as the runtime and its compilers store that.

/// Stored offsets are this much too large, which makes room for "epilogue", "prologue" and "none".
const BIAS: u32 = 3;
const STORED_PROLOGUE: u32 = 1;
const SOURCE_BITS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IlMapFormat {
    /// Up to .NET 9.
    Nibbles,
    /// .NET 10.
    Packed,
}

/// Sorted by the offset in the machine code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IlMap(Vec<(u32, u32)>);

impl IlMap {
    /// `bytes` start at the lengths that lead a method's debug information.
    pub fn parse(bytes: &[u8], format: IlMapFormat) -> Option<IlMap> {
        let mut header = Nibbles { bytes, position: 0 };
        let (length, _variables) = (header.number()?, header.number()?);
        let mut reader = Nibbles { bytes: header.rest().get(..length as usize)?, position: 0 };
        let count = reader.number()?;
        let steps: Option<Vec<(u32, u32)>> = match format {
            IlMapFormat::Nibbles => {
                let step = |_| Some((reader.number()?, reader.number()?, reader.number()?));
                (0..count).map(step).map(|step| step.map(|(distance, il, _source)| (distance, il))).collect()
            }
            IlMapFormat::Packed => {
                let mut width = || reader.number().filter(|&width| width < u32::BITS).map(|width| width + 1);
                let (distance_bits, il_bits) = (width()?, width()?);
                let step = |index| {
                    let start = u64::from(index) * u64::from(SOURCE_BITS + distance_bits + il_bits);
                    let field = |skipped: u32, width| bits(reader.rest(), start + u64::from(skipped), width);
                    Some((field(SOURCE_BITS, distance_bits)?, field(SOURCE_BITS + distance_bits, il_bits)?))
                };
                (0..count).map(step).collect()
            }
        };
        let mut native = 0u32;
        let entries = steps?.into_iter().filter_map(|(distance, stored)| {
            native = native.saturating_add(distance);
            // An epilogue, and code that the compiler added, stay with the statement before them.
            let is_entry = stored == STORED_PROLOGUE && native == 0;
            Some((native, if is_entry { 0 } else { stored.checked_sub(BIAS)? }))
        });
        Some(IlMap(entries.collect()))
    }

    pub fn il_offset(&self, native_offset: u32) -> Option<u32> {
        self.0[..self.0.partition_point(|&(native, _)| native <= native_offset)].last().map(|&(_, il)| il)
    }
}

fn bits(bytes: &[u8], start: u64, width: u32) -> Option<u32> {
    let covering = bytes.get((start / 8) as usize..(start + u64::from(width)).div_ceil(8) as usize)?;
    let word = covering.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    Some((word >> (start % 8) & ((1 << width) - 1)) as u32)
}

/// Numbers of three bits a nibble, highest first. The fourth bit says that more follow.
struct Nibbles<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Nibbles<'a> {
    fn number(&mut self) -> Option<u32> {
        let mut number = 0u32;
        loop {
            let nibble = self.bytes.get(self.position / 2)? >> (self.position % 2 * 4);
            self.position += 1;
            number = number.checked_mul(8)? | u32::from(nibble & 7);
            if nibble & 8 == 0 {
                return Some(number);
            }
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position.div_ceil(2)..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What .NET 9 and .NET 10 stored for one method with a loop.
    const NIBBLES: &[u8] = b"\x59\x29\x07\x21\x34\x22\x27\x0a\x1a\x22\x5a\x52\x2b\x32\x20\x03";
    const PACKED: &[u8] = b"\x59\x29\x47\x04\x82\x20\x19\x8a\x23\x8c\x8a\x6a\xd1\x0e\x00\x03";

    #[test]
    fn both_formats_give_one_method_the_same_map() {
        let offsets = |map: IlMap| (0..34).map(|native| map.il_offset(native).unwrap()).collect::<Vec<_>>();
        let old = offsets(IlMap::parse(NIBBLES, IlMapFormat::Nibbles).unwrap());
        assert_eq!((old[0], old[33]), (0, 23));
        assert_eq!(old, offsets(IlMap::parse(PACKED, IlMapFormat::Packed).unwrap()));
    }

    #[test]
    fn a_map_that_is_cut_short_is_refused() {
        for length in 0..15 {
            assert_eq!(IlMap::parse(&NIBBLES[..length], IlMapFormat::Nibbles), None);
            assert_eq!(IlMap::parse(&PACKED[..length], IlMapFormat::Packed), None);
        }
    }
}
