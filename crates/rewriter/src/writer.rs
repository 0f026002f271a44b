/// New bytes that know their address.
pub(crate) struct Writer {
    pub bytes: Vec<u8>,
    /// What to add to an index in `bytes` to get an address. It may wrap around.
    base: u64,
    /// Some distance did not fit in 32 bits, so the bytes are of no use.
    pub overflowed: bool,
}

impl Writer {
    pub fn at(start: u64) -> Writer {
        Writer::after(Vec::new(), start)
    }

    /// The next byte, which follows `bytes`, has the address `start`.
    pub fn after(bytes: Vec<u8>, start: u64) -> Writer {
        Writer { base: start.wrapping_sub(bytes.len() as u64), bytes, overflowed: false }
    }

    /// The address of the next byte.
    pub fn here(&self) -> u64 {
        self.base.wrapping_add(self.bytes.len() as u64)
    }

    fn index(&self, address: u64) -> usize {
        address.wrapping_sub(self.base) as usize
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn u8(&mut self, value: u8) {
        self.bytes.push(value);
    }

    pub fn u32(&mut self, value: u32) {
        self.put(&value.to_le_bytes());
    }

    pub fn uleb(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.u8(value as u8);
    }

    pub fn sleb(&mut self, mut value: i64) {
        while !(-0x40..0x40).contains(&value) {
            self.u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.u8(value as u8 & 0x7f);
    }

    /// Gives the new address.
    pub fn align(&mut self, alignment: u64, filler: u8) -> u64 {
        let end = self.here().next_multiple_of(alignment);
        self.bytes.resize(self.index(end), filler);
        end
    }

    /// Writes `to - from` in 32 bits.
    pub fn distance(&mut self, from: u64, to: u64) {
        self.u32(0);
        self.set_distance(self.here() - 4, from, to);
    }

    /// In the encoding [`crate::reader::RELATIVE_32`].
    pub fn pointer(&mut self, target: u64) {
        self.distance(if target == 0 { 0 } else { self.here() }, target);
    }

    pub fn set(&mut self, address: u64, bytes: &[u8]) {
        let start = self.index(address);
        self.bytes[start..start + bytes.len()].copy_from_slice(bytes);
    }

    pub fn set_distance(&mut self, address: u64, from: u64, to: u64) {
        let distance = to.wrapping_sub(from) as i64;
        self.overflowed |= i32::try_from(distance).is_err();
        self.set(address, &(distance as i32).to_le_bytes());
    }

    pub fn rewind(&mut self, address: u64) {
        self.bytes.truncate(self.index(address));
    }
}
