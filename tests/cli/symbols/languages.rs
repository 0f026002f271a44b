use super::{
    MOST, assert_hottest_line, assert_inlined_frames, assert_mostly_under, disassembly, marked, record,
};
use crate::support::{Scratch, have};

#[test]
fn c_has_inlined_frames_lines_and_disassembly() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "symbols/inlined.c", "a", &[]);
    record(&scratch);
    assert_inlined_frames(&scratch);
    let functions = scratch.report("functions", &[]);
    assert_eq!(functions.row("hidden")["line"], marked("symbols/inlined.c", "hidden is declared"));
    let listing = scratch.tool("objdump", &["-d", "-Mintel", "a"]).stdout;
    for text in disassembly(&scratch) {
        assert!(listing.contains(&format!("\t{}", text.split(' ').next().unwrap())), "{text}");
    }
}

#[test]
fn cpp_has_parameter_types() {
    if !have(&["g++"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.compile("g++", "symbols/shop.cpp", "a", &[]);
    record(&scratch);
    assert_mostly_under(&scratch, &["main", "Shop::Order::total(int, double)"]);
    assert_mostly_under(&scratch, &["Shop::Price::add(long) const"]);
    assert_hottest_line(&scratch, "symbols/shop.cpp");
}

#[test]
fn rust_has_paths_without_hashes() {
    let scratch = Scratch::new();
    scratch.tool("rustc", &["--edition=2024", "-O", "-g", &Scratch::source("symbols/shop.rs"), "-o", "a"]);
    record(&scratch);
    assert_mostly_under(&scratch, &["shop::main", "shop::order::total", "shop::order::add"]);
    assert_hottest_line(&scratch, "symbols/shop.rs");
}

#[test]
fn go_has_everything_even_when_stripped() {
    if !have(&["go"]) {
        return;
    }
    for flags in ["-ldflags=", "-ldflags=-s -w"] {
        let scratch = Scratch::new();
        scratch.tool("go", &["build", flags, "-o", "a", &Scratch::source("symbols/shop.go")]);
        record(&scratch);
        assert_mostly_under(&scratch, &["runtime.main", "main.main", "main.total", "main.add"]);
        assert_hottest_line(&scratch, "symbols/shop.go");
    }
}

#[test]
fn a_cold_part_counts_for_its_function() {
    for debug_info in ["-g", "-g0"] {
        let scratch = Scratch::new();
        scratch.compile("gcc", "symbols/cold.c", "a", &[debug_info]);
        assert!(scratch.tool("nm", &["a"]).stdout.contains("work.cold"));
        record(&scratch);
        assert!(scratch.report("functions", &[]).share("work") > MOST);
    }
}

#[test]
fn time_in_a_stub_has_its_name_and_its_caller() {
    if !have(&["ld.lld", "mold"]) {
        return;
    }
    for linker in ["-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold"] {
        let scratch = Scratch::new();
        scratch.compile("gcc", "symbols/stubs.c", "a", &["-fno-builtin", linker]);
        record(&scratch);
        let tree = scratch.report("call-tree", &[]);
        let mut stacks = tree.stacks();
        let stubs = ["labs@plt", "abs@plt", "pick@plt"];
        stacks.retain(|(stack, _)| stubs.iter().any(|stub| stack.ends_with(&[stub])));
        assert!(!stacks.is_empty(), "{linker}: {:#?}", tree.stacks());
        assert!(
            stacks.iter().all(|(stack, _)| stack[..stack.len() - 1].ends_with(&["main", "calls"])),
            "{stacks:?}"
        );
    }
}
