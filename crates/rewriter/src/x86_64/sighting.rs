//! Telling a probe site from the copied code around it, for a sample.

use vesper_protocol::probes::{ModuleHeader, Slots};

/// No site is longer.
pub const LONGEST_SITE: usize = 40;

/// Whether the instruction that ends at `address` is part of a site. `before` is the code up to there.
pub fn ends_in_site(before: &[u8], address: u64, header: &ModuleHeader) -> bool {
    let slots = header.slots..header.slots + size_of::<Slots>() as u64;
    // A site begins by naming the gate, in an instruction with one more byte, and ends by naming a slot.
    let verdict = |(bytes, back): (&[u8], u64)| {
        let distance = i32::from_le_bytes(bytes.try_into().ok()?);
        let target = (address - back).wrapping_add_signed(distance.into());
        (target.wrapping_add(1) == header.gate)
            .then_some(back > 0)
            .or(slots.contains(&target).then_some(back == 0))
    };
    before.windows(size_of::<i32>()).rev().zip(0..).find_map(verdict).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frames::Frame;
    use crate::writer::Writer;
    use crate::x86_64::decoder;
    use crate::x86_64::sites::{Site, Sites};

    #[test]
    fn only_the_instructions_of_a_site_are_taken_for_it() {
        const START: u64 = 0x9000;
        let header = ModuleHeader { gate: 0x1000, slots: 0x2000, ..ModuleHeader::default() };
        for site in [Site::Enter(77), Site::Leave, Site::Resume(Frame::Rsp(4096))] {
            let mut out = Writer::at(START);
            out.put(&[0x90; 3]);
            Sites { slots: header.slots, gate: header.gate }.write(&mut out, site);
            let site = START + 3..out.here();
            out.put(&[0x90; 3]);
            for instruction in decoder(&out.bytes, START) {
                let before = &out.bytes[..(instruction.next_ip() - START) as usize];
                assert_eq!(
                    ends_in_site(before, instruction.next_ip(), &header),
                    site.contains(&instruction.ip())
                );
            }
        }
    }
}
