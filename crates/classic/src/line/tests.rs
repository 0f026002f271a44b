use std::os::unix::ffi::OsStringExt;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SYNTAX: Syntax<()> = Syntax {
    tool: Tool::Instr,
    usage: "FILE [/FLAG]...",
    about: "A tool for these tests.",
    takes_files: true,
    flags: &[
        Flag::new((), "Start", "Starts").takes("HOW").repeats(),
        Flag::new((), "Output", "Writes").takes("FILE"),
        Flag::new((), "Verbose", "Talks"),
        Flag::noted("CrossSession", "there are no logons").alias("CS").may_take("N"),
        Flag::refused("Driver", "there is no driver"),
    ],
};

/// The files, the flags and the notes, or else the error.
fn read(arguments: &[&str], existing: &[&str]) -> String {
    let arguments: Vec<_> = arguments.iter().map(OsString::from).collect();
    match SYNTAX.read_among(&arguments, &|path| existing.iter().any(|file| path == Path::new(file))) {
        Ok(None) => "help".into(),
        Ok(Some(Line { flags, files, notes })) => {
            let files = files.iter().map(|file| format!("file {}", file.display()));
            let flags = flags.iter().map(|given| format!("{}={}", given.name(), given.text().unwrap()));
            files.chain(flags).chain(notes).collect::<Vec<_>>().join(" | ")
        }
        Err(error) => error.to_string(),
    }
}

fn read_file(bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    read(&[&format!("@{}", file.path().display())], &[])
}

#[test]
fn flags_take_any_case_either_lead_and_leftover_quotes() {
    assert_eq!(
        read(&["-START:a:b", "\"my app\"", "/output:\"/tmp/a b\"", "\"/start:c d\"", "/cs:0"], &[]),
        "file my app | Start=a:b | Output=/tmp/a b | Start=c d | /CrossSession has no effect: there are no logons"
    );
    for help in [&[][..], &["/?"], &["/nonsense", "-HELP"], &["--help"]] {
        assert_eq!(read(help, &[]), "help");
    }
}

#[test]
fn a_unix_path_is_not_a_flag() {
    for path in ["/tmp/x", "/output/app", "/start/a:b", "/app", "/output.vsp"] {
        assert_eq!(read(&[path, "/verbose"], &[]), format!("file {path} | Verbose="));
    }
    for path in ["/start", "/driver", "/starts", "/app:2"] {
        assert_eq!(read(&["/verbose", path], &[path]), format!("file {path} | Verbose="));
    }
    assert_eq!(read(&["/verbose"], &["/verbose"]), "file /verbose");
    assert_eq!(read(&["/verbose", "app"], &["/verbose"]), "file app | Verbose=");
}

#[test]
fn mistakes_are_named() {
    for (words, expected) in [
        (&["/ouptut:x"][..], "Did you mean /Output:FILE?"),
        (&["/verbos"], "Did you mean /Verbose?"),
        (&["/output=/tmp/x"], "Did you mean /Output:FILE?"),
        (&["--output", "x"], "Did you mean /Output:FILE?"),
        (&["–verbose"], "Did you mean /Verbose?"),
        (&["app", "/nonsense"], "/nonsense is not a flag of VSInstr"),
        (&["/output", "x"], "/Output needs a value"),
        (&["/output:\"\""], "/Output needs a value"),
        (&["/verbose:1"], "/Verbose takes no value"),
        (&["/output:a", "/output:b"], "/Output is given twice"),
        (&["/driver:x"], "/Driver is refused: there is no driver"),
        (&["C:\\bin\\app.exe"], "Windows drive"),
        (&["@/nonexistent/options"], "cannot read the response file"),
    ] {
        let said = read(words, &[]);
        assert!(said.contains(expected), "{words:?}: {said}");
    }
}

#[test]
fn response_files_are_read_as_editors_save_them() {
    let text = "bin\\café\r\n\r\n# why\r\n  /Output:a b.vsp \r\n/Start:\"x \\\"y\\\" /verbose\"";
    let marked = format!("\u{feff}{text}");
    let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), text.replace('\r', "").as_bytes(), marked.as_bytes(), &little, &big] {
        assert_eq!(read_file(bytes), "file bin/café | Output=a b.vsp | Start=x \"y\" /verbose");
    }
    assert!(read_file(b"\xef\xbb\xbf\r\n").contains("is empty"));
    assert!(read_file(b"caf\xe9").contains("Save it as UTF-8"));
    assert!(read_file(b"/Start:a /Start:b").contains("has /Start:b in the middle"));
}

#[test]
fn a_response_file_that_includes_itself_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let argument = format!("@{}", file.path().display());
    std::fs::write(file.path(), &argument).unwrap();
    assert!(read(&[&argument], &[]).contains("includes itself"));
}

#[test]
fn a_quoted_field_keeps_its_separators() {
    assert_eq!(quotes::split("1, \"a, b\",,c", ',', usize::MAX), ["1", "a, b", "", "c"]);
    assert_eq!(quotes::split("Top,f(int, int)", ',', 2), ["Top", "f(int, int)"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_value_arrives_whole(value in prop::collection::vec(1u8.., 3..20), lead in "[/-]", name in "(?i-u)output") {
        let word = OsString::from_vec([format!("{lead}{name}:").as_bytes(), &value].concat());
        let line = SYNTAX.read(&[word]).unwrap().unwrap();
        prop_assert_eq!(line.flags[0].raw(), OsString::from_vec(value));
    }

    #[test]
    fn every_word_is_used_or_refused(words in prop::collection::vec("[/\"–-]{0,2}(start|out|é)?[:=,\"\\\\/ a]{0,4}", 1..4)) {
        let arguments: Vec<_> = words.iter().map(OsString::from).collect();
        if let Ok(Some(line)) = SYNTAX.read_among(&arguments, &|_| false) {
            prop_assert_eq!(line.flags.len() + line.files.len(), words.len());
        }
    }
}
