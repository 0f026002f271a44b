use super::Places;
use super::binding::Stubs;
use crate::Survey;
use crate::frames::{Fde, FrameWriter};
use crate::writer::Writer;
use crate::x86_64::{CopiedPart, Copies, Stub};

/// Writes the copies' exception tables, and one `.eh_frame` for both old and new code: gdb reads only one.
pub(super) fn write(out: &mut Writer, places: &mut Places, survey: &Survey, copies: &Copies, stubs: &Stubs) {
    let start = out.align(4, 0);
    let lsdas: Vec<u64> =
        copies.parts.iter().map(|copy| write_lsda(out, survey, copies, copy).unwrap_or(0)).collect();
    places.lsdas = start..out.here();

    let start = out.align(8, 0);
    let mut frames = FrameWriter::new(out);
    for cie in &survey.tables.cies {
        frames.cie(cie);
    }
    let cie = frames.cie(&Stub::cie());
    survey.tables.fdes.iter().for_each(|fde| frames.fde(fde));
    for stub in stubs.iter() {
        frames.fde(&Fde {
            cie,
            start: stub.start,
            size: stub.end - stub.start,
            lsda: 0,
            instructions: &stub.rules,
        });
    }
    let mut rules = Writer::at(0);
    for (copy, lsda) in copies.parts.iter().zip(lsdas) {
        let part = &survey.parts[copy.part];
        let old = &survey.tables.fdes[part.fde];
        rules.rewind(0);
        old.move_instructions(
            &survey.tables.cies[old.cie],
            |offset| copy.moved(part, offset),
            &copy.exits,
            &mut rules,
        );
        let (start, size) = (copy.start, copy.end - copy.start);
        if size > 0 {
            frames.fde(&Fde { cie: old.cie, start, size, lsda, instructions: &rules.bytes });
        }
    }
    let header = frames.finish();
    (places.eh_frame, places.eh_frame_hdr) = (start..header, header..out.here());
}

fn write_lsda(out: &mut Writer, survey: &Survey, copies: &Copies, copy: &CopiedPart) -> Option<u64> {
    let part = &survey.parts[copy.part];
    let (lsda, function) = (part.lsda.as_ref()?, part.owner?);
    let members = &copies.parts[copies.first_parts[function]?..];
    let moved_pad = |pad: u64| {
        let copy = &members[survey.member_holding(function, pad).expect("a pad elsewhere is an obstacle")];
        let part = &survey.parts[copy.part];
        copy.start + copy.moved(part, pad - part.start)
    };
    let address = out.align(4, 0);
    lsda.write(out, (copy.start, members[0].start - 1), |offset| copy.moved(part, offset), moved_pad);
    Some(address)
}
