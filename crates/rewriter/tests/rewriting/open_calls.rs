//! The runtime's unwinder, on the rewriter's tables, against a stack that the probes keep.

use std::path::Path;

use object::{Object, ObjectSection};
use vesper_rewriter::Choice;

use crate::insertions::{EVERYWHERE, insert};
use crate::workshop::{Counts, Workshop};

/// Its runtime unwinds at every probe.
fn unwinding_workshop() -> Workshop {
    let workshop = Workshop::new();
    let rustc = "rustc --edition=2024 --cfg=freestanding -O -Cpanic=abort -Cforce-unwind-tables -L. \
                 --extern=vesper_protocol --extern=vesper_bare";
    for name in ["protocol", "bare"] {
        let flags = format!("{rustc} --crate-type=rlib --crate-name=vesper_{name}");
        workshop.build(
            &flags,
            &[&format!("../../../crates/{name}/src/lib.rs")],
            &format!("libvesper_{name}.rlib"),
        );
    }
    workshop.build(&format!("{rustc} --crate-type=staticlib -Clto"), &["unwinder.rs"], "unwinder.a");
    let compiler = "gcc -shared -fPIC -mgeneral-regs-only -DUNWINDS unwinder.a -Wl,-z,now,--exclude-libs,ALL";
    workshop.build(compiler, &["counting_runtime.c", "counting_probes.s"], "runtime.so");
    workshop.tool("chmod go-w runtime.so");
    workshop
}

#[track_caller]
fn expect_whole(counts: &Counts, least: u64) {
    counts.expect(&[("differs", 0), ("cut", 0), ("other root", 0)]);
    assert!(counts.of("whole") >= least, "{counts:?}");
}

/// One test, since the runtime takes some seconds to build.
#[test]
fn the_unwinder_finds_the_open_calls() {
    let workshop = unwinding_workshop();
    through_each_kind_of_frame(&workshop);
    at_inserted_calls(&workshop);
    in_libraries(&workshop);
    in_other_languages_and_real_programs(&workshop);
    or_stops_at_damaged_tables(&workshop);
}

fn through_each_kind_of_frame(workshop: &Workshop) {
    workshop.build("gcc -shared -fPIC", &["calling_back.c"], "plugin.so");
    for compiler in ["gcc", "gcc -O0 -fcf-protection=full", "clang -fuse-ld=lld -no-pie -fno-pie"] {
        let original = workshop.build(compiler, &["open_calls.c"], "original");
        let instrumented = workshop.instrument(&original, "instrumented");
        let run = |kind| {
            println!("{compiler}: {kind}");
            workshop.compare(&original, &instrumented, &[kind])
        };
        for kind in ["callback", "signal", "thread", "plugin"] {
            expect_whole(&run(kind), 10);
        }
        run("callback").expect(&[("@qsort returned", 1)]);
        // Each of the fiber's four functions is entered and left.
        let counts = run("fiber");
        assert!(counts.expect(&[("differs", 0), ("cut", 0)]).of("other root") >= 8, "{counts:?}");
        let counts = run("lies");
        assert!(counts.expect(&[("differs", 0), ("leaf", 3)]).of("cut") >= 6, "{counts:?}");
    }
}

/// A function is open at its Top and Bottom, but not Before or After.
fn at_inserted_calls(workshop: &Workshop) {
    let original = workshop.build("gcc", &["open_calls.c"], "original");
    let instrumented = insert(workshop, |_| true, &EVERYWHERE, Choice::Probe);
    expect_whole(&workshop.compare(&original, &instrumented, &["callback"]), 80);
}

fn in_libraries(workshop: &Workshop) {
    let library = workshop.build("gcc -shared -fPIC", &["calling_back.c"], "original");
    let library = workshop.instrument(&library, "plugin.so");
    for compiler in ["gcc", "gcc -Wl,--no-as-needed ./plugin.so"] {
        let program =
            workshop.instrument(&workshop.build(compiler, &["open_calls.c"], "original"), "program");
        assert!(workshop.record(workshop.command(&program.path).arg("plugin")).status.success());
        expect_whole(workshop.counts(&library).expect(&[("call_back", 2)]), 20);
    }
}

fn in_other_languages_and_real_programs(workshop: &Workshop) {
    expect_whole(&workshop.check("g++ -std=c++14", &["exceptions.cpp"]).1, 100);
    let (_, counts) = workshop.check("rustc -O", &["words.rs"]);
    expect_whole(&counts, 100);
    // Rust calls it through a register.
    assert!(counts.of("@bcmp") > 0 && counts.of("@bcmp") == counts.of("@bcmp returned"), "{counts:?}");

    let lua = Path::new("/usr/bin/lua5.4");
    let script = "for n = 1, 99 do print(pcall(error, n), (n .. 'x'):gsub('.', string.upper)) end";
    expect_whole(&workshop.compare(lua, &workshop.instrument(lua, "lua"), &["-e", script]), 10_000);
}

fn or_stops_at_damaged_tables(workshop: &Workshop) {
    let instrumented =
        workshop.instrument(&workshop.build("gcc", &["open_calls.c"], "original"), "instrumented");
    let bytes = workshop.read("instrumented");
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
    let range = |name| file.section_by_name(name).unwrap().file_range().unwrap();
    let (start, (header, header_size)) = (range(".eh_frame").0, range(".eh_frame_hdr"));
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        state >> 33
    };
    let mut cut_runs = 0;
    for round in 0..150 {
        let mut damaged = bytes.clone();
        for _ in 0..12 {
            damaged[(start + random() % (header + header_size - start)) as usize] = random() as u8;
        }
        let program = workshop.write("damaged", &damaged);
        let output =
            workshop.record(workshop.command(program).arg(["callback", "signal", "fiber"][round % 3]));
        assert!(output.status.success(), "round {round}: {output:?}");
        cut_runs += u32::from(workshop.counts(&instrumented).of("cut") > 0);
    }
    assert!(cut_runs > 50, "only {cut_runs} runs met the damage");
}
