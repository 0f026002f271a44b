/// Little-endian fields, read from the front. Each is `None` where the bytes run out.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn at(bytes: &'a [u8], offset: usize) -> Fields<'a> {
        Fields(bytes.get(offset..).unwrap_or_default())
    }

    pub fn bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    pub fn words(&mut self, count: u64) -> Option<&'a [[u8; 8]]> {
        Some(self.bytes(count.checked_mul(8)?)?.as_chunks().0)
    }

    pub fn u16(&mut self) -> Option<u16> {
        Some(u16::from_le_bytes(*self.bytes(2)?.first_chunk()?))
    }

    pub fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes(4)?.first_chunk()?))
    }

    pub fn u64(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes(8)?.first_chunk()?))
    }

    /// Up to the first zero.
    pub fn text(self) -> &'a [u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// One that has its padded length before it.
    pub fn string(&mut self) -> Option<String> {
        let length = self.u32()?;
        Some(String::from_utf8_lossy(Fields(self.bytes(length.into())?).text()).into_owned())
    }
}
