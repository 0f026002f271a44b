//! Other tools can read and change an instrumented file.

use crate::code::CALLS;
use crate::workshop::{Instrumented, Workshop, succeed};

#[test]
fn it_survives_strip() {
    let workshop = Workshop::new();
    for compiler in ["gcc -g", "gcc -g -no-pie -fno-pie", "clang -g -fuse-ld=lld", "gcc -g -fuse-ld=mold"] {
        let original = workshop.build(compiler, &["calls.c"], "original");
        for strip in ["strip", "llvm-strip"] {
            println!("{compiler}, {strip}");
            let instrumented = workshop.instrument(&original, "instrumented");
            workshop.tool(&format!("{strip} instrumented"));
            workshop.compare(&original, &instrumented, &["1000"]).expect(&CALLS);
        }
    }
}

#[test]
fn it_needs_no_section_headers() {
    let workshop = Workshop::new();
    for compiler in ["gcc", "gcc -fcf-protection=full -Wl,-z,ibtplt", "gcc -fuse-ld=lld"] {
        let original = workshop.build(compiler, &["calls.c"], "original");
        let named = workshop.instrument(&original, "instrumented");
        workshop.tool("llvm-strip --strip-sections original");
        let bare = Instrumented { names: named.names, ..workshop.instrument(&original, "instrumented") };
        assert_eq!(bare.account.probed, named.account.probed, "{compiler}");
        workshop.compare(&original, &bare, &["1000"]).expect(&CALLS).expect_balance();
    }
}

#[test]
fn gdb_names_and_unwinds_the_copies() {
    let workshop = Workshop::new();
    workshop.instrument(&workshop.build("gcc -g", &["returns.c"], "original"), "instrumented");
    let commands =
        ["set debuginfod enabled off", "set breakpoint pending on", "break exit", "run", "backtrace"];
    let mut gdb = workshop.command("gdb");
    let output =
        succeed(gdb.args(["-nx", "-batch", "instrumented"]).args(commands.iter().flat_map(|of| ["-ex", of])));
    let frames = output.lines().filter(|line| line.starts_with('#')).skip(1);
    let names: Vec<_> = frames.filter_map(|frame| frame.split(" in ").nth(1)?.split(' ').next()).collect();
    assert!(names.starts_with(&["show_last", "ends_in_call", "main"]), "{output}");
}

#[test]
fn binutils_find_no_fault_and_endbr64_stays_first() {
    let workshop = Workshop::new();
    workshop
        .instrument(&workshop.build("gcc -g -fcf-protection=full", &["calls.c"], "original"), "instrumented");
    let output =
        workshop.command("readelf").args(["--all", "--debug-dump=frames", "instrumented"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_eq!(workshop.tool("readelf --notes instrumented"), workshop.tool("readelf --notes original"));

    let listing = workshop.tool("objdump --disassemble --no-show-raw-insn instrumented");
    let entries: Vec<_> =
        listing.split("<twice>:\n").skip(1).filter_map(|code| code.lines().next()).collect();
    assert!(entries.len() == 2 && entries.iter().all(|first| first.ends_with("endbr64")), "{entries:?}");
}

#[test]
fn a_loader_that_reads_on_past_the_relocations_finds_those_of_the_plt() {
    use object::{Object, ObjectSection};

    let workshop = Workshop::new();
    workshop.instrument(&workshop.build("gcc -Wl,-z,now", &["calls.c"], "original"), "instrumented");
    let bytes = workshop.read("instrumented");
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
    let (start, size) = file.section_by_name(".rela.dyn").unwrap().file_range().unwrap();
    let of_plt = file.section_by_name(".rela.plt").unwrap().data().unwrap();
    assert!(!of_plt.is_empty() && bytes[(start + size) as usize..].starts_with(of_plt));
}
