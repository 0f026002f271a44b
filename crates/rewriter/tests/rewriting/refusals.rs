use vesper_rewriter::{Refusal, Survey};

use crate::workshop::{Workshop, rewrite_all};

#[track_caller]
fn assert_refused(bytes: &[u8], refusal: Refusal) {
    assert_eq!(Refusal::of(bytes).as_ref(), Some(&refusal));
    assert_eq!(Survey::of(bytes).err(), Some(refusal));
}

#[test]
fn each_refusal_names_its_cause() {
    let workshop = Workshop::new();
    for (compiler, refusal) in [
        ("gcc -c", Refusal::ObjectFile),
        ("gcc -static", Refusal::Static),
        ("gcc -static-pie", Refusal::Static),
        ("musl-gcc", Refusal::Musl),
        ("musl-gcc -shared -fPIC", Refusal::Musl),
        (
            "gcc -Wl,--dynamic-linker=/system/bin/linker64",
            Refusal::ForeignLoader("/system/bin/linker64".into()),
        ),
        ("gcc -shared -fPIC -Wl,-soname,libc.so.6", Refusal::SystemCore),
        ("gcc -shared -fno-pic -mcmodel=large", Refusal::TextRelocations),
        ("gcc -Wl,--no-eh-frame-hdr", Refusal::NoUnwindTables),
        ("gcc -rdynamic -Dtwice=caml_frametable", Refusal::PrivateTables("native OCaml")),
    ] {
        println!("{compiler}");
        workshop.build(compiler, &["calls.c"], "file");
        assert_refused(&workshop.read("file"), refusal);
    }
    workshop.build("gcc -mcmodel=medium -DBSS_SIZE=3000000000", &["surroundings.c"], "file");
    assert_refused(&workshop.read("file"), Refusal::TooLarge);
    workshop.build("gcc -fno-asynchronous-unwind-tables", &["calls.c"], "file");
    assert_eq!(Survey::of(&workshop.read("file")).err(), Some(Refusal::NoUnwindTables));

    workshop.build("gcc", &["calls.c"], "file");
    let good = workshop.read("file");
    let with = |offset: usize, byte: u8| [&good[..offset], &[byte], &good[offset + 1..]].concat();
    assert_eq!(Refusal::of(&good), None);
    assert_refused(b"#!/bin/sh\n", Refusal::NotElf);
    assert_refused(&with(4, 1), Refusal::NotX86_64);
    assert_refused(&with(18, 183), Refusal::NotX86_64);
    assert_refused(&with(16, 4), Refusal::CoreFile);
    assert_refused(&good[..2000], Refusal::Damaged("program headers"));
    assert_refused(&rewrite_all(&good, None).bytes, Refusal::AlreadyInstrumented);
}

#[test]
fn go_and_the_system_core_are_refused() {
    let workshop = Workshop::new();
    let go = format!("{}/bin/go", workshop.tool("go env GOROOT").trim());
    assert_refused(&std::fs::read(go).unwrap(), Refusal::Go);
    for name in ["libc.so.6", "ld-linux-x86-64.so.2"] {
        let path = workshop.tool(&format!("gcc -print-file-name={name}"));
        assert_refused(&std::fs::read(path.trim()).unwrap(), Refusal::SystemCore);
    }
}
