use std::fs;

use super::{assert_inlined_frames, assert_mostly_under, disassembly, placeholder, record, stripped_program};
use crate::support::Scratch;

const FROM_STORE: [&str; 4] = ["symbolize", "a.vsp", "--symbol-path", "store"];

/// The samples of each module, which no change of names may alter.
fn figures(scratch: &Scratch) -> Vec<String> {
    let modules = scratch.report("modules", &[]);
    let fields = ["module", "inclusive_samples", "exclusive_samples"];
    modules.rows().iter().map(|row| fields.map(|field| row[field].to_string()).join(" ")).collect()
}

#[test]
fn a_debug_file_found_by_build_id_is_enough_without_the_program() {
    let scratch = stripped_program(&["-Wl,--build-id=0xabcdef0123456789"]);
    record(&scratch);
    let before = (figures(&scratch), disassembly(&scratch));
    scratch.tool("install", &["-D", "store/a.sym", "store/.build-id/ab/cdef0123456789.debug"]);
    scratch.tool("rm", &["a", "store/a.sym"]);

    let printed = scratch.vesper(&FROM_STORE).success().stdout;
    assert!(printed.contains("a: improved") && printed.contains("Saved a.vsp"), "{printed}");
    assert_inlined_frames(&scratch);
    assert_eq!((figures(&scratch), disassembly(&scratch)), before);
    assert!(scratch.vesper(&FROM_STORE).success().stdout.contains("a.vsp is unchanged"));
}

#[test]
fn a_program_without_a_build_id_is_known_by_its_size_and_time() {
    let scratch = stripped_program(&["-Wl,--build-id=none"]);
    scratch.tool("objcopy", &["--add-gnu-debuglink=store/a.sym", "a"]);
    record(&scratch);
    scratch.tool("cp", &["--preserve=timestamps", "a", "kept"]);
    scratch.tool("touch", &["a"]);
    assert!(scratch.vesper(&FROM_STORE).success().stdout.contains("/a has changed"));

    scratch.tool("mv", &["kept", "store/a"]);
    scratch.vesper(&FROM_STORE).success();
    assert_inlined_frames(&scratch);
}

#[test]
fn names_outlive_a_program_that_is_stripped_rebuilt_or_deleted() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "symbols/inlined.c", "a", &[]);
    record(&scratch);
    let cold = Scratch::source("symbols/cold.c");
    for (tool, arguments, reason) in [
        ("strip", &["a"][..], "a: already has names and lines"),
        ("gcc", &["-g", &cold, "-o", "a"], "/a has changed"),
        ("rm", &["a"], "/a is gone"),
    ] {
        scratch.tool(tool, arguments);
        let printed = scratch.vesper(&["symbolize", "a.vsp", "-o", "copy.vsp"]).success().stdout;
        assert!(printed.contains(reason), "{printed}");
        fs::rename(scratch.path("copy.vsp"), scratch.path("a.vsp")).unwrap();
        assert_inlined_frames(&scratch);
    }
}

#[test]
fn a_notice_lapses_when_the_missing_file_turns_up() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "symbols/inlined.c", "a.o", &["-c", "-gsplit-dwarf"]);
    scratch.tool("sh", &["-c", "gcc a.o -o a && mkdir store && mv a.dwo store"]);
    record(&scratch);
    let quality = || scratch.report("summary", &[]).0["quality"].to_string();
    assert!(quality().contains("a.dwo is gone"));

    scratch.vesper(&FROM_STORE).success();
    assert_inlined_frames(&scratch);
    assert!(!quality().contains("a.dwo"));
}

#[test]
fn a_damaged_profile_is_never_overwritten() {
    let scratch = stripped_program(&[]);
    record(&scratch);
    let mut bytes = fs::read(scratch.path("a.vsp")).unwrap();
    bytes.pop();
    fs::write(scratch.path("a.vsp"), &bytes).unwrap();
    for output in [&[][..], &["-o", "./a.vsp"]] {
        let refused = scratch.vesper(&[&FROM_STORE, output].concat());
        assert!(refused.code == Some(2) && refused.stderr.contains("Use -o"), "{refused:?}");
    }
    assert_mostly_under(&scratch, &[&placeholder(&scratch, "hidden")]);

    scratch.vesper(&[&FROM_STORE[..], &["-o", "whole.vsp"]].concat()).success();
    assert_eq!(fs::read(scratch.path("a.vsp")).unwrap(), bytes);
    fs::remove_file(scratch.path("a.vsp")).unwrap();
    assert_inlined_frames(&scratch);
    assert!(scratch.report("summary", &[]).0["quality"].to_string().contains("cut short"));
}

#[test]
fn bad_arguments_are_errors() {
    let scratch = Scratch::new();
    fs::write(scratch.path("a.vsp"), "some other kind of file").unwrap();
    for (arguments, reason) in [
        (&["symbolize", "none.vsp"][..], "cannot open none.vsp"),
        (&["symbolize", "a.vsp"], "not a Vesper profile"),
        (&FROM_STORE, "cannot search store"),
    ] {
        let failed = scratch.vesper(arguments);
        assert!(failed.code == Some(2) && failed.stderr.contains(reason), "{failed:?}");
    }
}
