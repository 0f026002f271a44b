//! The number encodings of unwind and exception tables.

use gimli::constants as dw;

pub(crate) const OMITTED: u8 = dw::DW_EH_PE_omit.0;
pub(crate) const INDIRECT: u8 = dw::DW_EH_PE_indirect.0;
pub(crate) const PC_RELATIVE: u8 = dw::DW_EH_PE_pcrel.0;
/// The encoding of every pointer that the rewriter writes.
pub(crate) const RELATIVE_32: u8 = PC_RELATIVE | dw::DW_EH_PE_sdata4.0;
pub(crate) const BASE_MASK: u8 = 0x70;

/// Bytes that know their address. Every read gives `None` at the end or on an unknown encoding.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub bytes: &'a [u8],
    pub address: u64,
}

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: u64) -> Option<Reader<'a>> {
        let (bytes, rest) = self.bytes.split_at_checked(count as usize)?;
        let taken = Reader { bytes, address: self.address };
        *self = Reader { bytes: rest, address: self.address + count };
        Some(taken)
    }

    pub fn after(mut self, count: u64) -> Option<Reader<'a>> {
        self.take(count).map(|_| self)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N as u64)?.bytes.try_into().ok()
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

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn uleb(&mut self) -> Option<u64> {
        self.leb().map(|(value, _)| value)
    }

    pub fn sleb(&mut self) -> Option<i64> {
        self.leb().map(|(value, bits)| (value as i64) << (64 - bits) >> (64 - bits))
    }

    /// The value, and how many of its bits were given.
    fn leb(&mut self) -> Option<(u64, u32)> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some((value, (shift + 7).min(64)));
            }
        }
        None
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.bytes.iter().position(|&byte| byte == 0)?;
        Some(&self.take(length as u64 + 1)?.bytes[..length])
    }

    /// A value in the format that the encoding's low bits name, with no base added.
    pub fn number(&mut self, encoding: u8) -> Option<u64> {
        match gimli::DwEhPe(encoding).format() {
            dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => self.u64(),
            dw::DW_EH_PE_uleb128 => self.uleb(),
            dw::DW_EH_PE_udata2 => self.u16().map(u64::from),
            dw::DW_EH_PE_udata4 => self.u32().map(u64::from),
            dw::DW_EH_PE_sleb128 => self.sleb().map(|value| value as u64),
            dw::DW_EH_PE_sdata2 => self.u16().map(|value| value as i16 as u64),
            dw::DW_EH_PE_sdata4 => self.u32().map(|value| value as i32 as u64),
            _ => None,
        }
    }

    /// An indirect pointer is not followed. Zero is null, whatever the base.
    pub fn pointer(&mut self, encoding: u8) -> Option<u64> {
        let base = match encoding & BASE_MASK {
            0 => 0,
            PC_RELATIVE => self.address,
            _ => return None,
        };
        self.number(encoding).map(|value| if value == 0 { 0 } else { base.wrapping_add(value) })
    }
}
