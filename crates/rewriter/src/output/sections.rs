//! Section headers and symbols for the new code. The loader needs neither; debuggers and `strip` do.

use std::ops::Range;

use object::{LittleEndian as LE, U32, U64, elf};
use rustc_hash::FxHashMap;

use super::{Layout, Places};
use crate::Survey;
use crate::elf::{FileHeader, RawSymbol, Section, Symbols};
use crate::x86_64::{CopiedPart, Copies};

const NEW_SECTIONS: usize = 5;
/// From here on, a section's index has a special meaning.
const SECTION_LIMIT: usize = 0xff00;

pub(super) fn append(
    bytes: &mut Vec<u8>,
    header: &mut FileHeader,
    survey: &Survey,
    layout: &Layout,
    places: &Places,
    copies: &Copies,
) {
    let file = &survey.file;
    if file.sections.is_empty() || file.sections.len() + NEW_SECTIONS >= SECTION_LIMIT {
        return;
    }
    let put_at = |section: &mut Section, place: &Range<u64>| {
        section.sh_addr.set(LE, place.start);
        section.sh_offset.set(LE, layout.offset_of(place.start));
        section.sh_size.set(LE, place.end - place.start);
    };
    let mut sections = file.sections.to_vec();
    for section in &mut sections {
        moved_place(survey, section, places).into_iter().for_each(|place| put_at(section, place));
    }

    let mut names = file.section_names.to_vec();
    let slots = places.data.start..places.dynamic.as_ref().map_or(places.data.end, |moved| moved.start);
    let new: [_; NEW_SECTIONS] = [
        (".vesper.text", &places.code, elf::SHF_EXECINSTR.0, 16),
        (".vesper.data", &slots, elf::SHF_WRITE.0, 8),
        (".vesper.header", &places.module_header, 0, 8),
        (".vesper.tables", &places.module_tables, 0, 8),
        (".vesper.except_table", &places.lsdas, 0, 4),
    ];
    for (name, place, flags, alignment) in new {
        let mut section = Section {
            sh_name: U32::new(LE, names.len() as u32),
            sh_type: U32::new(LE, elf::SHT_PROGBITS),
            sh_flags: U64::new(LE, elf::SectionFlags(elf::SHF_ALLOC.0 | flags)),
            sh_link: U32::new(LE, 0),
            sh_info: U32::new(LE, 0),
            sh_addralign: U64::new(LE, alignment),
            sh_entsize: U64::new(LE, 0),
            ..sections[0]
        };
        put_at(&mut section, place);
        sections.push(section);
        names.extend(name.bytes().chain([0]));
    }
    store(bytes, &mut sections[file.section_names_index()], &[&names]);

    // New local symbols renumber the global ones, which relocations kept in the file would refer to.
    let is_referred_to =
        |index| file.sections.iter().any(|section| section.sh_link.get(LE) as usize == index);
    if let Some((table, index)) = file.symbol_table().filter(|(_, index)| !is_referred_to(*index))
        && let Some((locals, globals)) = table.raw.split_at_checked(sections[index].sh_info.get(LE) as usize)
    {
        let added = copy_symbols(survey, table, copies, file.sections.len() as u16);
        sections[index].sh_info.set(LE, (locals.len() + added.len()) as u32);
        store(bytes, &mut sections[index], &[locals, &added, globals].map(object::bytes_of_slice));
    }

    bytes.resize(bytes.len().next_multiple_of(8), 0);
    header.e_shoff.set(LE, bytes.len() as u64);
    header.e_shnum.set(LE, sections.len() as u16);
    bytes.extend_from_slice(object::bytes_of_slice(&sections));
}

fn moved_place<'p>(survey: &Survey, section: &Section, places: &'p Places) -> Option<&'p Range<u64>> {
    let is_at =
        |tag| survey.dynamic.value(tag) == Some(section.sh_addr.get(LE)) && section.sh_addr.get(LE) != 0;
    match (section.sh_type.get(LE), survey.file.section_name(section)) {
        (elf::SHT_DYNSYM, _) => Some(&places.symbols),
        (elf::SHT_STRTAB, _) if is_at(elf::DT_STRTAB) => Some(&places.names),
        (elf::SHT_GNU_VERSYM, _) => places.versions.as_ref(),
        (elf::SHT_RELA, name) if is_at(elf::DT_RELA) && name != b".rela.plt" => Some(&places.relocations),
        (elf::SHT_DYNAMIC, _) => places.dynamic.as_ref(),
        (_, b".eh_frame") => Some(&places.eh_frame),
        (_, b".eh_frame_hdr") => Some(&places.eh_frame_hdr),
        _ => None,
    }
}

/// A local symbol for each copy, with the name of the original.
fn copy_symbols(survey: &Survey, table: Symbols, copies: &Copies, section: u16) -> Vec<RawSymbol> {
    let originals: FxHashMap<u64, &RawSymbol> =
        table.functions().map(|of| (of.st_value.get(LE), of)).collect();
    let symbol = |copy: &CopiedPart| {
        let mut symbol = RawSymbol {
            st_name: originals.get(&survey.parts[copy.part].start)?.st_name,
            ..RawSymbol::default()
        };
        symbol.set_st_info(elf::STB_LOCAL, elf::STT_FUNC);
        symbol.st_shndx.set(LE, elf::SymbolSection(section));
        symbol.st_value.set(LE, copy.start);
        symbol.st_size.set(LE, copy.end - copy.start);
        Some(symbol)
    };
    copies.parts.iter().filter_map(symbol).collect()
}

/// Gives a section that is not loaded new content, at the end of the file.
fn store(bytes: &mut Vec<u8>, section: &mut Section, pieces: &[&[u8]]) {
    let start = bytes.len().next_multiple_of(8);
    bytes.resize(start, 0);
    pieces.iter().for_each(|piece| bytes.extend_from_slice(piece));
    section.sh_offset.set(LE, start as u64);
    section.sh_size.set(LE, (bytes.len() - start) as u64);
}
