//! Paths with spaces, accents and bytes that are not UTF-8.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Scratch, finish};

/// The kernel cuts a program's name after 15 bytes, which is inside the last accent.
const ODD: &[u8] = b"it's \xe9 a caf\xc3\xa9\xc3\xa9s";
const SHOWN: &str = "it's \u{fffd} a caf\u{e9}\u{e9}s";

/// A folder that is the home too, with a program and its source. `$N` is the name of all three.
struct OddFolder(Scratch);

impl OddFolder {
    fn new(flags: &str) -> OddFolder {
        let scratch = Scratch::new();
        scratch.tool("cp", &[&Scratch::source("scale/stress.c"), "."]);
        let make = r#"mkdir -m 755 "$N" && cp stress.c "$N/$N.c" && ln -s ../.vesper "$N/vesper""#;
        finish(scratch.command("sh").args(["-c", make]).env("N", OsStr::from_bytes(ODD))).success();
        let folder = OddFolder(scratch);
        folder.shell(&format!(r#"cc -O2 -g -pthread {flags} -o "$N" "$N.c""#));
        folder
    }

    /// Gives both streams.
    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let script = format!(
            "exec 2>&1; set -e; cd \"$N\"; export TMPDIR=${{PWD%/*}} HOME=$PWD PATH=$PWD:$PATH\n{script}"
        );
        finish(self.0.command("bash").args(["-c", &script]).env("N", OsStr::from_bytes(ODD))).success().stdout
    }

    #[track_caller]
    fn expect(&self, script: &str, phrase: &str) {
        let said = self.shell(script);
        assert!(said.contains(phrase), "{script}: no {phrase} in {said}");
    }

    /// Runs the command that follows the label.
    #[track_caller]
    fn paste(&self, said: &str, label: &str, arguments: &str) -> String {
        let command = said.lines().find_map(|line| line.strip_prefix(label));
        self.shell(&format!("{} {arguments}", command.unwrap_or_else(|| panic!("no {label} in {said}"))))
    }
}

#[test]
fn every_method_records_and_shows_such_a_program_and_its_source() {
    let folder = OddFolder::new("");
    for method in ["sample", "instrument", "memory", "contention"] {
        let record = format!(r#"vesper record --method {method} -o "$N.vsp" --program "$N" --"#);
        folder.expect(
            &format!(r#"{record} sh -c '"./$N" recursion 2000; true'"#),
            &format!("{SHOWN}, under sh"),
        );
        let lines = r#"vesper report "$N.vsp" --process "$N" --view lines --function descend"#;
        // Probes know no lines, so that method shows only where the source is.
        let place = format!("  {SHOWN}.c:");
        folder.expect(lines, if method == "instrument" { &place } else { "KEEP static void descend" });
    }
    folder.expect(r#"vesper classic VSPerfReport "$N.vsp" /Summary:Function "/SymbolPath:$PWD""#, "Wrote");
}

#[test]
fn the_commands_that_are_offered_can_be_pasted() {
    let folder = OddFolder::new("");
    let said = folder.shell(r#"vesper instrument "$N""#);
    assert!(folder.paste(&said, "Next: ", "threads 2").contains("functions probed"));
    assert!(folder.paste(&said, "Undo: ", "").contains("Restored"));
    let said = folder.shell("vesper classic --install links");
    assert!(folder.paste(&said, "Next: ", "; VSInstr '/?'").contains("/OutputPath"));
}

#[test]
fn dotnet_is_recorded_from_such_a_home() {
    let folder = OddFolder::new("");
    if crate::memory::dotnet::with_objects(&folder.0).is_some() {
        folder.shell("cd ..; vesper record --method memory -o a.vsp dotnet objects.dll 1");
        folder.expect("vesper report ../a.vsp --view functions --limit 0", "Shop.Objects.Make()");
    }
}

#[test]
fn run_saves_where_it_is_told() {
    let folder = OddFolder::new("");
    folder.shell(r#"printf '[[target]]\nname = "t"\ncommand = ["true"]\n' > vesper.toml"#);
    folder.shell(r#"vesper run -o plain.vsp; vesper run -o "$N.vsp"; test -s plain.vsp -a -s "$N.vsp""#);
}

#[test]
fn split_debug_information_is_found() {
    let folder = OddFolder::new("-gsplit-dwarf");
    folder.shell(r#"vesper record --method memory -- "./$N" threads 2"#);
    folder.expect("vesper report --view functions", "threads (inlined)");
}
