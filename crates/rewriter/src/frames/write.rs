use gimli::constants as dw;

use super::read::SEARCH_TABLE_ENCODING;
use super::{Cie, Fde};
use crate::reader::RELATIVE_32;
use crate::writer::Writer;

/// Writes `.eh_frame`, and then `.eh_frame_hdr`.
pub(crate) struct FrameWriter<'w> {
    out: &'w mut Writer,
    start: u64,
    /// The address of each CIE, and whether its FDEs have an LSDA.
    cies: Vec<(u64, bool)>,
    /// The address of each FDE's code, and its own.
    index: Vec<(u64, u64)>,
}

impl<'w> FrameWriter<'w> {
    pub fn new(out: &'w mut Writer) -> FrameWriter<'w> {
        FrameWriter { start: out.here(), out, cies: Vec::new(), index: Vec::new() }
    }

    /// Gives the index by which an FDE names it.
    pub fn cie(&mut self, cie: &Cie) -> usize {
        let has_lsda = cie.lsda_encoding.is_some();
        self.cies.push((self.out.here(), has_lsda));
        entry(self.out, |out| {
            out.put(&[0, 0, 0, 0, 1]);
            let letters = [true, cie.personality.is_some(), has_lsda, true, cie.is_signal_frame, true];
            out.bytes
                .extend(b"zPLRS\0".iter().zip(letters).filter_map(|(letter, has)| has.then_some(letter)));
            out.uleb(cie.code_alignment);
            out.sleb(cie.data_alignment);
            out.u8(cie.return_register);
            out.u8(cie.personality.map_or(0, |_| 5) + u8::from(has_lsda) + 1);
            if let Some((address, indirection)) = cie.personality {
                out.u8(RELATIVE_32 | indirection);
                out.pointer(address);
            }
            if has_lsda {
                out.u8(RELATIVE_32);
            }
            out.u8(RELATIVE_32);
            out.put(cie.instructions);
        });
        self.cies.len() - 1
    }

    pub fn fde(&mut self, fde: &Fde) {
        let (cie, has_lsda) = self.cies[fde.cie];
        self.index.push((fde.start, self.out.here()));
        entry(self.out, |out| {
            out.distance(cie, out.here());
            out.pointer(fde.start);
            out.distance(0, fde.size);
            out.u8(if has_lsda { 4 } else { 0 });
            if has_lsda {
                out.pointer(fde.lsda);
            }
            out.put(fde.instructions);
        });
    }

    /// Ends `.eh_frame` and writes `.eh_frame_hdr`, whose address it gives.
    pub fn finish(mut self) -> u64 {
        self.out.u32(0);
        let header = self.out.here();
        self.out.put(&[1, RELATIVE_32, dw::DW_EH_PE_udata4.0, SEARCH_TABLE_ENCODING]);
        self.out.pointer(self.start);
        self.out.u32(self.index.len() as u32);
        self.index.sort_unstable();
        for (code, fde) in self.index {
            self.out.distance(header, code);
            self.out.distance(header, fde);
        }
        header
    }
}

fn entry(out: &mut Writer, body: impl FnOnce(&mut Writer)) {
    let start = out.here();
    out.u32(0);
    body(out);
    let end = out.align(4, dw::DW_CFA_nop.0);
    out.set_distance(start, start + 4, end);
}

/// Writes the instruction that moves on by `delta` bytes of code.
pub(crate) fn advance(out: &mut Writer, delta: u64) {
    let bytes = delta.to_le_bytes();
    match delta {
        0 => {}
        1..0x40 => out.u8(dw::DW_CFA_advance_loc.0 | bytes[0]),
        0x40..0x100 => out.put(&[dw::DW_CFA_advance_loc1.0, bytes[0]]),
        0x100..0x1_0000 => out.put(&[dw::DW_CFA_advance_loc2.0, bytes[0], bytes[1]]),
        _ => out.put(&[dw::DW_CFA_advance_loc4.0, bytes[0], bytes[1], bytes[2], bytes[3]]),
    }
}
