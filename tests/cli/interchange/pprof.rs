use super::{SAMPLES, costs, export, readers};
use crate::support::{Scratch, have};

#[test]
fn the_profiles_of_gos_runtime_have_the_figures_that_pprof_shows() {
    if !have(&["go"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.tool("go", &["run", &Scratch::source("interchange/profiled.go")]);
    scratch.tool("sh", &["-c", "gzip -dc < cpu.pprof > plain"]);
    let expected = readers::pprof(&scratch, "cpu.pprof", "ns", &[]);
    assert!(expected["main.count"].0 > 0);
    for file in ["cpu.pprof", "plain"] {
        scratch.vesper(&["import", file]).success();
        let functions = scratch.report("functions", &[]);
        assert_eq!(costs(&functions, SAMPLES, functions.0["run"]["period_ns"].as_u64().unwrap()), expected);
    }
    let lines = scratch.report("lines", &["--function", "main.count"]);
    assert!(lines.rows().iter().all(|row| row["file"] == Scratch::source("interchange/profiled.go")));

    scratch.vesper(&["import", "heap.pprof"]).success();
    let functions = scratch.report("functions", &[]);
    let in_use = readers::pprof(&scratch, "heap.pprof", "bytes", &[]);
    assert!(in_use["main.hoard"].0 > 20 << 20);
    assert_eq!(costs(&functions, ["exclusive_inuse_space", "inclusive_inuse_space"], 1), in_use);
    assert!(functions.row("main.hoard")["estimated"].to_string().contains("exclusive_alloc_space"));
    assert!(export(&scratch, "pprof", &[]).contains("These figures are estimates"));
    assert_eq!(readers::pprof(&scratch, "pprof", "bytes", &[]), in_use);
}

#[test]
fn a_small_file_that_would_fill_the_memory_is_refused() {
    fn field(tag: u8, content: &[u8]) -> Vec<u8> {
        let length = [0, 7, 14, 21].map(|shift| (content.len() >> shift) as u8 | 0x80);
        [&[(tag << 3) | 2][..], &length, &[0], content].concat()
    }
    let head = [field(1, &[]), field(6, &[]), field(6, &[b'f'; 1 << 20]), field(5, &[8, 1])].concat();
    let inlined = field(4, &[vec![8, 1], field(4, &[8, 1]).repeat(100_000)].concat());
    let deep = field(2, &[field(1, &[1; 300]), field(2, &[1])].concat());
    let scratch = Scratch::new();
    for (rest, words) in [
        ([inlined, deep].concat(), "20 million call paths"),
        (field(3, &[8, 1, 40, 1]).repeat(300), "256 MiB for all its names"),
    ] {
        std::fs::write(scratch.path("large"), [&head[..], &rest].concat()).unwrap();
        let refused = scratch.vesper(&["import", "large"]);
        assert!(refused.code == Some(2) && refused.stderr.contains(words), "{refused:?}");
    }
}
