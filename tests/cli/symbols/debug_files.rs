use super::{assert_inlined_frames, assert_mostly_under, placeholder, record, stripped_program};
use crate::support::{Scratch, have};

#[test]
fn a_stripped_program_splits_into_functions() {
    let scratch = stripped_program(&[]);
    record(&scratch);
    assert_mostly_under(
        &scratch,
        &["main", &placeholder(&scratch, "exported"), &placeholder(&scratch, "hidden")],
    );
}

#[test]
fn a_debug_link_is_followed() {
    let scratch = stripped_program(&["-Wl,--build-id=none"]);
    scratch.tool("objcopy", &["--add-gnu-debuglink=store/a.sym", "a"]);
    scratch.tool("mv", &["store", ".debug"]);
    record(&scratch);
    assert_inlined_frames(&scratch);
}

#[test]
fn a_stale_debug_file_is_refused_aloud() {
    let scratch = stripped_program(&[]);
    scratch.tool("objcopy", &["--add-gnu-debuglink=store/a.sym", "a"]);
    scratch.compile("gcc", "symbols/cold.c", "a.sym", &[]);
    let printed = record(&scratch).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(printed.contains("a.sym was refused"), "{printed}");
    assert_mostly_under(&scratch, &[&placeholder(&scratch, "hidden")]);
}

#[test]
fn split_dwarf_is_read_loose_and_packaged() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "symbols/inlined.c", "a.o", &["-c", "-gdwarf-4", "-gsplit-dwarf"]);
    scratch.tool("gcc", &["a.o", "-o", "a"]);
    record(&scratch);
    assert_inlined_frames(&scratch);

    scratch.tool("dwp", &["a.dwo", "-o", "a.dwp"]);
    scratch.tool("rm", &["a.dwo", "a.vsp"]);
    record(&scratch);
    assert_inlined_frames(&scratch);
}

#[test]
fn mini_debug_info_gives_names() {
    if !have(&["xz"]) {
        return;
    }
    let scratch = stripped_program(&[]);
    scratch.tool("strip", &["--strip-debug", "store/a.sym"]);
    scratch.tool("xz", &["store/a.sym"]);
    scratch.tool("objcopy", &["--add-section", ".gnu_debugdata=store/a.sym.xz", "a"]);
    record(&scratch);
    assert_mostly_under(&scratch, &["main", "exported", "hidden"]);
}
