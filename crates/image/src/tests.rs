use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::*;

const PROGRAM: &str = "int twice(int x) { volatile char pad[200]; pad[0] = x; return 2 * pad[0]; }
                       int main(int count) { return twice(count); }";

struct Built {
    _folder: TempDir,
    path: PathBuf,
}

impl Built {
    fn new(source: &str, flags: &[&str]) -> Built {
        let folder = TempDir::new().unwrap();
        let (input, path) = (folder.path().join("a.c"), folder.path().join("a"));
        fs::write(&input, source).unwrap();
        let mut gcc = Command::new("gcc");
        gcc.args(["-w", "-O1", "-fno-inline", "-mno-red-zone", "-o"]).args([&path, &input]).args(flags);
        assert!(gcc.status().unwrap().success());
        Built { _folder: folder, path }
    }

    fn image(&self) -> Image {
        open(&self.path)
    }
}

fn open(path: &Path) -> Image {
    Image::open(File::open(path).unwrap()).unwrap()
}

fn find(table: &SymbolTable, name: &str) -> Symbol {
    table.symbols().find(|symbol| table.name(symbol) == name.as_bytes()).unwrap()
}

fn function(image: &Image, name: &str) -> std::ops::Range<ImageAddress> {
    let symbol = find(&image.symbol_table().unwrap().unwrap(), name);
    symbol.address.unwrap()..ImageAddress(symbol.address.unwrap().0 + symbol.size)
}

/// A library of this process, put together from its mappings.
fn from_own_memory(name: &str) -> (Image, PathBuf) {
    let (maps, memory) =
        (fs::read_to_string("/proc/self/maps").unwrap(), File::open("/proc/self/mem").unwrap());
    let (mut bytes, mut path) = (Vec::new(), PathBuf::new());
    for line in maps.lines().filter(|line| line.ends_with(name) && !line.contains(" ---p ")) {
        let fields: Vec<_> = line.split([' ', '-']).filter(|field| !field.is_empty()).collect();
        let offset = line.split(' ').nth(2).unwrap();
        let [start, end, offset] =
            [fields[0], fields[1], offset].map(|hex| usize::from_str_radix(hex, 16).unwrap());
        bytes.resize(bytes.len().max(offset + end - start), 0);
        memory.read_exact_at(&mut bytes[offset..][..end - start], start as u64).unwrap();
        path = line[line.find(['/', '[']).unwrap_or(0)..].into();
    }
    (Image::from_bytes(bytes).unwrap(), path)
}

#[test]
fn unwind_rows_are_found_in_every_kind_of_table() {
    for flags in [
        &["-fuse-ld=bfd"][..],
        &["-fuse-ld=lld"],
        &["-fuse-ld=mold", "-no-pie"],
        &["-static"],
        &["-g", "-gz", "-fno-asynchronous-unwind-tables"],
        &["-g", "-gz=zlib-gnu", "-fno-asynchronous-unwind-tables"],
        &["-g", "-Wl,--compress-debug-sections=zstd", "-fno-asynchronous-unwind-tables"],
    ] {
        let image = Built::new(PROGRAM, flags).image();
        let (tables, twice) = (image.unwind_tables(), function(&image, "twice"));
        let middle = ImageAddress(twice.start.0.midpoint(twice.end.0));
        assert_eq!(tables.entry_range(middle), Some(twice.clone()), "{flags:?}");

        let first = tables.row(twice.start).unwrap();
        assert_eq!(first.cfa, CfaRule::Register { register: 7, offset: 8 });
        assert_eq!(first.registers, [(16, RegisterRule::Offset(-8))]);
        assert!(matches!(tables.row(middle).unwrap().cfa, CfaRule::Register { register: 7, offset: 200.. }));
        let root = tables.row(ImageAddress(image.entry().0 + 8)).unwrap();
        assert_eq!(root.registers, [(16, RegisterRule::Undefined)]);
    }
}

#[test]
fn code_with_no_unwind_entry_does_not_get_its_neighbours() {
    let source = format!(r#"{PROGRAM} asm(".text; bare: nop; ret");"#);
    let image = Built::new(&source, &["-fno-toplevel-reorder"]).image();
    let bare = function(&image, "bare").start;
    assert_eq!(image.unwind_tables().row(bare), None);
    assert_eq!(image.unwind_tables().previous_end(bare), Some(function(&image, "main").end));
}

#[test]
fn file_offsets_go_through_their_own_segment() {
    let built = Built::new(PROGRAM, &["-fuse-ld=lld"]);
    let image = built.image();
    let twice = function(&image, "twice").start;
    let code = image.read(twice, 16);
    let offset = fs::read(&built.path).unwrap().windows(16).position(|bytes| bytes == code).unwrap() as u64;
    assert_ne!(offset, twice.0);
    assert_eq!(image.code_address(FileOffset(offset)), Some(twice));
}

#[test]
fn an_overwritten_file_gives_what_was_retained_and_nothing_else() {
    let built = Built::new(PROGRAM, &[]);
    let (lazy, retained) = (built.image(), built.image());
    retained.retain().unwrap();
    let code = lazy.read(lazy.entry(), 16);
    fs::write(&built.path, vec![0xcc; 100_000]).unwrap();

    assert_eq!(lazy.read(lazy.entry(), 16), []);
    assert!(matches!(lazy.symbol_table(), Err(ImageError::Changed)));
    assert_eq!(retained.read(retained.entry(), 16), code);
    assert!(retained.unwind_tables().row(retained.entry()).is_some());
}

#[test]
fn an_image_from_memory_has_the_exports_and_unwind_tables_of_its_file() {
    let (memory, path) = from_own_memory("/libc.so.6");
    let file = open(&path);
    assert!(memory.sections().is_empty());
    assert_eq!(memory.build_id(), file.build_id());

    let (exports, expected) = (memory.dynamic_symbols().unwrap(), file.dynamic_symbols().unwrap());
    assert_eq!(exports.symbols().count(), expected.symbols().count());
    let malloc = find(&exports, "malloc").address.unwrap();
    assert_eq!(Some(malloc), find(&expected, "malloc").address);
    assert_eq!(memory.unwind_tables().row(malloc), Some(file.unwind_tables().row(malloc).unwrap()));
}

#[test]
fn a_library_with_only_a_gnu_hash_table_is_read_without_section_headers() {
    let built = Built::new(PROGRAM, &["-shared", "-fPIC", "-Wl,--hash-style=gnu"]);
    let mut bytes = fs::read(&built.path).unwrap();
    bytes[0x28..0x30].fill(0);
    let exports = Image::from_bytes(bytes).unwrap().dynamic_symbols().unwrap();
    assert_eq!(exports.symbols().count(), built.image().dynamic_symbols().unwrap().symbols().count());
}

#[test]
fn other_architectures_are_refused_by_name() {
    let bytes = fs::read(&Built::new(PROGRAM, &[]).path).unwrap();
    for (class, machine, name) in [(2, 183, "AArch64"), (1, 3, "32-bit x86"), (1, 62, "x32")] {
        let mut foreign = bytes.clone();
        (foreign[4], foreign[18]) = (class, machine);
        assert!(matches!(Image::from_bytes(foreign), Err(ImageError::Unsupported(named)) if named == name));
    }
    assert!(matches!(Image::from_bytes(b"#!/bin/sh\n".to_vec()), Err(ImageError::NotElf)));
}

#[test]
fn programs_that_trace_are_recognised() {
    for flags in [&["-fsanitize=address"][..], &["-fsanitize=leak"], &["-fsanitize=leak", "-static-liblsan"]]
    {
        assert!(Built::new(PROGRAM, flags).image().has_leak_sanitizer(), "{flags:?}");
    }
    let optional = "void __lsan_do_leak_check(void) __attribute__((weak));
                    int main() { return __lsan_do_leak_check != 0; }";
    let plain = Built::new(optional, &[]).image();
    assert!(!plain.has_leak_sanitizer() && !plain.uses_ptrace());
    assert!(Built::new("long ptrace(); int main() { return ptrace(); }", &[]).image().uses_ptrace());
}
