/// Reads little-endian values. Every read gives `None` past the end.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn at(bytes: &'a [u8], offset: usize) -> Option<Cursor<'a>> {
        bytes.get(offset..).map(Cursor)
    }

    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// Text up to a NUL, which is passed over.
    pub fn text(&mut self) -> Option<&'a str> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.0).ok()?.to_str().ok()?;
        self.take(text.len() + 1)?;
        Some(text)
    }

    /// ECMA-335's unsigned integer of one, two or four bytes.
    pub fn compressed(&mut self) -> Option<u32> {
        match self.0.first()? {
            0..0x80 => self.u8().map(u32::from),
            0x80..0xc0 => self.array().map(|bytes| u32::from(u16::from_be_bytes(bytes) & 0x3fff)),
            0xc0..0xe0 => self.array().map(|bytes| u32::from_be_bytes(bytes) & 0x1fff_ffff),
            _ => None,
        }
    }

    /// The signed form, whose sign is rotated into the lowest bit.
    pub fn compressed_signed(&mut self) -> Option<i32> {
        let before = self.0.len();
        let value = self.compressed()? as i32;
        let bits = match before - self.0.len() {
            1 => 6,
            2 => 13,
            _ => 28,
        };
        Some((value >> 1) - ((value & 1) << bits))
    }

    /// Bytes behind their compressed length.
    pub fn counted(&mut self) -> Option<&'a [u8]> {
        let length = self.compressed()?;
        self.take(length as usize)
    }
}
