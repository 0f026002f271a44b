//! What `VSInstr` reads and says.

use super::*;

#[test]
fn dump_funcs_lists_what_nm_does_and_changes_nothing() {
    let console = Console::with("phases");
    let listed = console.run("vsinstr $PWD/phases -dumpfuncs").stdout;
    let symbols = console
        .run("nm --defined-only --size-sort phases | awk '$2 ~ /[tT]/ && !/_start/ { print $3 }'")
        .stdout;
    assert!(symbols.lines().count() >= 9);
    assert!(symbols.lines().all(|symbol| listed.lines().any(|name| name == symbol)), "{listed}");
    console.run("cmp phases .built && ! test -e phases.orig");
}

#[test]
fn a_response_file_from_notepad_selects_functions() {
    let console = Console::with("phases");
    let text = "\u{feff}/OutputPath:\"out dir\\sub\"\r\n\r\n/Include:load;save\r\n/Verbose\r\n";
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(console.scratch.path("options.rsp"), bytes).unwrap();
    let said = console.run("VSInstr.exe phases @options.rsp").stdout;
    assert_says(&said, "Instrumented out dir/sub/phases: 2 functions probed");
    assert_says(&said, "probed    save");
    assert_says(&said, "excluded  solve");
}

#[test]
fn warnings_have_numbers_and_can_be_silenced() {
    let console = Console::with("phases");
    let numbers = |line: &str| {
        let stderr = console.run(&format!("vsinstr /OutputPath:out {line}")).stderr;
        stderr.lines().map(|line| line.split(':').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let line = "phases '/Exclude:lod;save' /Start:Inside,solv";
    assert_eq!(numbers(line), ["Warning VSP2011", "Warning VSP2002"]);
    assert_eq!(numbers(&format!("{line} /NoWarn:2011")), ["Warning VSP2002"]);
    assert!(numbers(&format!("{line} '/NoWarn:2002;2011'")).is_empty());
    assert!(numbers(&format!("{line} /NoWarn")).is_empty());
    assert_says(&console.run("vesper instrument --list out/phases").stdout, "excluded  save");

    console.run("strip -o stripped phases");
    assert_eq!(numbers("stripped"), ["Warning VSP2006"]);
}

#[test]
fn a_file_with_nothing_selected_is_left_alone() {
    let console = Console::with("phases");
    let said = console.refuses("vsinstr phases /Include:solv", "Warning VSP2010: ");
    assert_says(
        &said.stderr,
        "Warning VSP2011: /Include:solv matches no function in phases. Did you mean solve?",
    );
    console.refuses("vsinstr phases '/Exclude:*'", "Warning VSP2010: ");
    console.run("cmp phases .built");
    console.run("vsinstr phases");
    console.refuses("vsinstr phases", "vesper instrument --undo");
}
