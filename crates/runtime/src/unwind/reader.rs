//! The number encodings of unwind tables.

use super::pages::Pages;

/// Every read gives `None` at `end`, at memory that cannot be read, or on an unknown encoding.
pub struct Reader<'a> {
    pub pages: &'a mut Pages,
    pub at: u64,
    pub end: u64,
}

impl Reader<'_> {
    pub fn skip(&mut self, size: u64) -> Option<()> {
        self.at = self.at.checked_add(size).filter(|&next| next <= self.end)?;
        Some(())
    }

    pub fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let start = self.at;
        self.skip(N as u64)?;
        self.pages.read(start)
    }

    #[inline(never)]
    pub fn u8(&mut self) -> Option<u8> {
        self.bytes().map(u8::from_le_bytes)
    }

    #[inline(never)]
    pub fn u32(&mut self) -> Option<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    pub fn uleb(&mut self) -> Option<u64> {
        self.leb(false)
    }

    pub fn sleb(&mut self) -> Option<i64> {
        self.leb(true).map(|value| value as i64)
    }

    /// In a `DW_EH_PE` encoding that is absolute or relative to itself.
    pub fn pointer(&mut self, encoding: u8) -> Option<u64> {
        let base = match encoding & 0x70 {
            0 => 0,
            0x10 => self.at,
            _ => return None,
        };
        Some(base.wrapping_add(match encoding & 0x0f {
            0 | 0x04 | 0x0c => u64::from_le_bytes(self.bytes()?),
            0x03 => self.u32()?.into(),
            0x0b => self.u32()? as i32 as u64,
            _ => return None,
        }))
    }

    #[inline(never)]
    fn leb(&mut self, is_signed: bool) -> Option<u64> {
        let mut value = 0;
        for shift in (0..9).map(|index| 7 * index) {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Some(if is_signed && byte & 0x40 != 0 {
                    value | u64::MAX << (shift + 7)
                } else {
                    value
                });
            }
        }
        None
    }
}
