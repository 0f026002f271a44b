//! Corners of ELF and DWARF that default builds do not reach.

use crate::instrumenting::probed::{assert_calls, figure, record_unchanged};
use crate::support::{Scratch, have};

#[test]
fn rare_forms_of_dwarf_give_inlined_frames_and_lines() {
    if !have(&["dwz"]) {
        return;
    }
    let scratch = Scratch::new();
    let cases: [(&[&str], &str); 3] = [
        (&["-gdwarf-5"], "cp a b; dwz --dwarf-5 -m shared a b; readelf -S a | grep -q debug_sup"),
        (&["-gdwarf-5", "-gdwarf64", "-flto"], "true"),
        (&["-gdwarf-2", "-gz=zlib-gnu"], "true"),
    ];
    for (flags, then) in cases {
        scratch.compile("gcc", "symbols/inlined.c", "a", flags);
        scratch.tool("sh", &["-ec", then]);
        scratch.record(&["./a"]);
        let functions = scratch.report("functions", &[]);
        assert_eq!(functions.row("inner")["file"], Scratch::source("symbols/inlined.c"), "{flags:?}");
    }
}

#[test]
fn rare_forms_of_unwind_tables_and_segments_are_rewritten_and_unwound() {
    if !have(&["ld.lld"]) {
        return;
    }
    let scratch = Scratch::new();
    for flags in [
        "-Wa,--gdwarf-cie-version=4 -Wl,-z,max-page-size=0x200000,-z,pack-relative-relocs",
        "-Wa,--gdwarf-cie-version=3 -fuse-ld=lld -Wl,-z,rodynamic,--emit-relocs",
    ] {
        scratch.compile(
            "g++",
            "hazards/throws.cc",
            "throws",
            &Vec::from_iter(flags.split(' ').chain(["-fnon-call-exceptions"])),
        );
        record_unchanged(&scratch, &[], &["./throws"]).success();
        assert_calls(&scratch, &[("thrower", 10), ("released", 21)]);
        scratch.record(&["--method", "memory", "./throws"]);
        let functions = scratch.report("functions", &[]);
        assert_eq!(figure(&functions, "starts_with_call", "inclusive_allocations"), 10, "{flags}");
    }
}
