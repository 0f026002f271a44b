//! Puts the new file together: the old bytes, each at its old offset and address, and three new segments.
//!
//! | Segment | Holds |
//! |---|---|
//! | data | the gate's page, the probe slots, the stub's imports, and the dynamic section if it had to grow |
//! | code | the stub and the copies |
//! | tables | the program headers, the module header and its tables, the loader's tables, the unwind tables |

mod binding;
mod initialisers;
mod layout;
mod sections;
mod unwinding;

use std::ops::Range;

use object::{LittleEndian as LE, elf};
use prost::Message;
use vesper_protocol::Plain;
use vesper_protocol::probes::{INTERFACE_VERSION, ModuleHeader, Origin, Slots};

use self::binding::Binding;
use self::layout::{Layout, PAGE};
use crate::elf::{Elf, FileHeader, REACH};
use crate::keys::Keys;
use crate::writer::Writer;
use crate::x86_64::{Copier, Copies, Hook, Sites, entry_jump};
use crate::{Account, Plan, Refusal, Rewritten, Survey};

/// Where the new things lie.
#[derive(Default)]
struct Places {
    data: Range<u64>,
    code: Range<u64>,
    tables: Range<u64>,
    program_headers: Range<u64>,
    module_header: Range<u64>,
    /// The origins, the translations and the account.
    module_tables: Range<u64>,
    lsdas: Range<u64>,
    eh_frame: Range<u64>,
    eh_frame_hdr: Range<u64>,
    symbols: Range<u64>,
    names: Range<u64>,
    versions: Option<Range<u64>>,
    relocations: Range<u64>,
    dynamic: Option<Range<u64>>,
}

pub(crate) fn rewrite(survey: &Survey, plan: &Plan) -> Result<Rewritten, Refusal> {
    let (file, layout, mut places) = (&survey.file, Layout::after(&survey.file), Places::default());
    let mut bytes = file.bytes.to_vec();
    bytes.resize(layout.offset_of(layout.start) as usize, 0);
    let mut out = Writer::after(bytes, layout.start);

    let gate = append(&mut out, &[&[0; PAGE as usize]]).start;
    let sites = Sites { gate, slots: append(&mut out, &[&[0; size_of::<Slots>()]]).start };
    let binding = Binding::plan(survey, &mut out, &mut places);
    places.data = layout.start..out.here();

    let start = out.align(PAGE, 0);
    let stubs = binding.write_stubs(&mut out, plan.runtime);
    let (code_start, mut keys) = (out.here(), Keys::new(survey, plan));
    let copies = Copier::copy(survey, plan, &mut keys, sites, &mut out);
    let account = keys.account(survey, plan);
    // `strip` puts the program headers straight after the code, and they have to start a page.
    places.code = start..out.align(PAGE, 0);

    places.program_headers = append(&mut out, &[&vec![0; layout::program_headers_size(file)]]);
    write_module_tables(&mut out, &mut places, &copies, sites, code_start, &account);
    stubs.iter().for_each(|stub| stub.place_header(&mut out, places.module_header.start));
    let dynamic = binding.write_tables(&mut out, &mut places, &stubs);
    unwinding::write(&mut out, &mut places, survey, &copies, &stubs);
    places.tables = places.code.end..out.here();
    let segments = layout.program_headers(file, &places);
    out.set(places.program_headers.start, object::bytes_of_slice(&segments));
    if out.overflowed || out.here() - file.span().start >= REACH || segments.len() >= elf::PN_XNUM.into() {
        return Err(Refusal::TooLarge);
    }

    match &places.dynamic {
        Some(moved) => out.set(moved.start, &dynamic),
        None => patch(&mut out.bytes, file, survey.dynamic.address, &dynamic),
    }
    let mut bytes = out.bytes;
    if let (Some(last), Some(late)) = (&binding.last_initialiser, &stubs.late) {
        patch(&mut bytes, file, last.address, &late.start.to_le_bytes());
    }
    for (function, copy) in (0..survey.functions.len()).filter_map(|of| Some((of, copies.entry_of(of)?))) {
        let main = &survey.parts[survey.members[function][0]];
        let landing = u64::from(main.body.entry_offset);
        patch(&mut bytes, file, main.start + landing, &entry_jump(main.start + landing, copy + landing));
    }

    let mut header: FileHeader = *file.header;
    header.e_phoff.set(LE, layout.offset_of(places.program_headers.start));
    header.e_phnum.set(LE, segments.len() as u16);
    if let Hook::Entry(_) = binding.hook {
        header.e_entry.set(LE, stubs.early.start);
    }
    sections::append(&mut bytes, &mut header, survey, &layout, &places, &copies);
    bytes[..size_of::<FileHeader>()].copy_from_slice(object::bytes_of(&header));
    Ok(Rewritten { bytes, account })
}

/// Changes bytes of an old segment.
fn patch(bytes: &mut [u8], file: &Elf, address: u64, new: &[u8]) {
    let offset = file.offset_of(address).expect("the address was read from a segment");
    bytes[offset..offset + new.len()].copy_from_slice(new);
}

fn write_module_tables(
    tables: &mut Writer,
    places: &mut Places,
    copies: &Copies,
    sites: Sites,
    code_start: u64,
    account: &Account,
) {
    places.module_header = append(tables, &[&[0; size_of::<ModuleHeader>()]]);
    let origins = tables.here();
    for link in &copies.origins {
        let origin = Origin {
            copy: (link.copy - code_start) as u32,
            original: (code_start - link.original) as u32,
            key: link.key,
            import: link.import,
        };
        tables.put(origin.as_bytes());
    }
    copies.write_translations(tables);
    let encoded = append(tables, &[&account.encode_to_vec()]);
    let header = ModuleHeader {
        version: INTERFACE_VERSION,
        first_key: account.first_key,
        key_count: (account.probed.len() + account.imports.len()) as u32,
        origin_count: copies.origins.len() as u32,
        address: places.module_header.start,
        slots: sites.slots,
        gate: sites.gate,
        code_start,
        code_end: places.code.end,
        origins,
        account: encoded.start,
        account_size: encoded.end - encoded.start,
    };
    tables.set(header.address, header.as_bytes());
    places.module_tables = origins..tables.here();
}

/// Writes an aligned table, and gives its place.
fn append(out: &mut Writer, pieces: &[&[u8]]) -> Range<u64> {
    let start = out.align(8, 0);
    pieces.iter().for_each(|piece| out.put(piece));
    start..out.here()
}
