//! Programs, libraries, and what describes their code.

use std::sync::Arc;

use vesper_assembly::{Assembly, Pdb, ReadyToRun, References};
use vesper_image::{Image, ImageAddress};
use vesper_profile::{Location, LocationKind, Module};
use vesper_rewriter::Account;
use vesper_symbols::Symbolizer;

/// Of those that are asked about, in a file or a section.
const MOST_METHODS: usize = 300;
const MOST_ADDRESSES: u64 = 24;

/// ELF, unwind tables and DWARF, as a recording reads them.
pub fn symbols(bytes: &[u8]) -> bool {
    let Ok(image) = Image::from_bytes(bytes.to_vec()).map(Arc::new) else { return false };
    let code = image.sections().iter().filter(|section| section.is_code()).take(8);
    let addresses = code.flat_map(|section| {
        let (start, end) = (section.addresses().start.0, section.addresses().end.0);
        (start..end).step_by(((end - start) / MOST_ADDRESSES).max(7) as usize)
    });
    let addresses = Vec::from_iter(addresses.chain([0, image.entry().0, u64::MAX]));
    let _ = (image.has_leak_sanitizer(), image.needed(), image.interpreter(), Account::is_in(&image));
    for &address in &addresses {
        image.unwind_tables().row(ImageAddress(address));
    }
    let module = Module { path: "/gone/a".into(), build_id: image.build_id().to_vec(), ..Module::default() };
    let mut symbolizer = Symbolizer::new(Vec::new());
    symbolizer.add_module(&module, Some(image), None);
    symbolizer.count_inlining(0);
    let kinds = [LocationKind::Instruction, LocationKind::Call, LocationKind::Function].into_iter().cycle();
    let location = |(address, kind)| Location { module: 0, address, kind };
    let locations = Vec::from_iter(addresses.into_iter().zip(kinds).map(location));
    let sites = symbolizer.describe(&locations).sites;
    assert!(sites.len() == locations.len() && sites.iter().all(|site| !site.frames.is_empty()));
    true
}

/// A .NET assembly, or a Portable PDB.
pub fn assembly(bytes: &[u8]) -> bool {
    let Ok(assembly) = Assembly::parse(bytes.to_vec()) else {
        return Pdb::parse(bytes.to_vec()).map(read_lines).is_ok();
    };
    let _ = (
        assembly.pdb_reference().map(|pdb| pdb.file_name()),
        assembly.is_microsofts(),
        assembly.is_debug_build(),
    );
    let methods = || assembly.methods().take(MOST_METHODS);
    for method in methods() {
        let _ = (assembly.method_name(method), assembly.is_small(method), assembly.is_plumbing(method));
        let types = [0x01, 0x02, 0x1b].map(|table| table << 24 | method & 0xff_ffff);
        let _ = (types.map(|it| assembly.type_name(it)), assembly.instance_name(types[1], vec!["T".into()]));
    }
    let mut references = References::default();
    references.extend(assembly.references(methods()));
    assembly.costly_methods(&references);
    if let Some(precompiled) = ReadyToRun::parse(&assembly) {
        let offsets = (0..bytes.len() as u64).step_by(bytes.len() / MOST_METHODS + 1);
        for rva in offsets.filter_map(|offset| assembly.rva_of_file_offset(offset)) {
            precompiled.code_at(&assembly, rva);
        }
    }
    assembly.embedded_pdb().into_iter().flatten().for_each(read_lines);
    true
}

fn read_lines(pdb: Pdb) {
    (1..MOST_METHODS as u32)
        .flat_map(|row| pdb.lines(row))
        .for_each(|line| drop(pdb.document(line.document)));
}

/// A jitdump, or a perf map.
pub fn jit(bytes: &[u8]) -> bool {
    let functions = vesper_sampler::announced_functions(bytes);
    let ranges = Vec::from_iter(functions.into_iter().map(|(range, _)| range));
    assert!(
        ranges.iter().all(|range| !range.is_empty())
            && ranges.is_sorted_by(|one, next| one.end <= next.start)
    );
    !ranges.is_empty()
}
