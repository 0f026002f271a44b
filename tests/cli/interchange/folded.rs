use std::fs;
use std::io::Write;

use super::{Costs, SAMPLES, assert_refused, costs};
use crate::support::Scratch;

const CLEAN: &str = "main;parse line;größe 30\nmain;parse line 10\nmain 2\nmain;parse line;größe 5\n";

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn stacks_as_people_save_them_give_the_same_profile() {
    let scratch = Scratch::new();
    let expected = [("main", (2, 47)), ("parse line", (10, 45)), ("größe", (35, 35))];
    let expected = Costs::from(expected.map(|(name, cost)| (name.to_owned(), cost)));
    let variants = [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into_bytes(),
        CLEAN.replace('\n', "\r").into(),
        format!("# from staging\n\n{}", CLEAN.replace('\n', "  \n\n\t")).into(),
        CLEAN.replace(';', " ; ").replace(" 30", ";\t 30.0").trim_end().into(),
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzip(CLEAN.as_bytes()),
    ];
    for variant in variants {
        fs::write(scratch.path("stacks.txt"), &variant).unwrap();
        let summary = scratch.vesper(&["import", "stacks.txt", "-o", "a.vsp"]).success().stderr;
        assert!(summary.contains("47 samples, imported from folded stacks"), "{summary}");
        assert_eq!(costs(&scratch.report("functions", &[]), SAMPLES, 1), expected, "{variant:?}");
    }
    scratch.tool("sh", &["-c", "cat stacks.txt | ./.vesper import -"]);
    for view in
        ["call-tree", "hot-path", "caller-callee", "modules", "lines", "instructions", "processes", "marks"]
    {
        assert_eq!(scratch.report(view, &["imported.vsp"]).samples(), 47, "{view}");
        scratch.vesper(&["report", "imported.vsp", "--view", view]).success();
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause_and_nothing_is_overwritten() {
    let scratch = Scratch::new();
    let bomb = gzip(&[b'a'; 1 << 20]).repeat(600);
    let cases: [(&[u8], &str); 11] = [
        (b"", "it is empty"),
        (b"\n# nothing\n", "holds no stacks"),
        (b"a;b 1\r\na;c\r\n", "line 2 ends in `a;c`"),
        (b"a;b 1,234\n", "digits only"),
        (b"a;b -3\n", "negative"),
        (b"12\n", "no function"),
        (b"a 99999999999999999999\n", "64 bits"),
        (b"a 18446744073709551615\nb 1\n", "64 bits"),
        (&[&b"f;".repeat(1 << 20)[..], b"f 1"].concat(), "frames in a stack"),
        (&bomb, "512 MiB"),
        (b"\x7fELF\x02\x01\x01\0\0", "not perf.data, pprof or folded stacks"),
    ];
    for (content, phrase) in cases {
        fs::write(scratch.path("bad"), content).unwrap();
        assert_refused(&scratch, &["import", "bad", "-o", "a.vsp"], phrase);
        assert!(!scratch.path("a.vsp").exists());
    }
    fs::write(scratch.path("good"), CLEAN).unwrap();
    assert_refused(&scratch, &["import", "good", "-o", "good"], "not overwritten");
    assert_eq!(fs::read_to_string(scratch.path("good")).unwrap(), CLEAN);
}
