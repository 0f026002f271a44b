//! Every `sh` and `console` block is run, page by page.

use super::*;
use crate::support::{Dotnet, have};

const DOTNET_PAGES: [&str; 4] = ["dotnet", "dotnet-instrumenting", "dotnet-sampling", "memory"];

/// What a page takes for granted, beside `shop` and `service`.
const SETTINGS: &[(&str, &str)] = &[
    ("README", "start_service"),
    ("api", "printf '#include <vesper.h>\\nint main(void) { vesper_mark(1, \"\"); }\\n' >shop.c; rm shop"),
    (
        "budgets",
        "quietly vesper record --method instrument -o old.vsp ./shop; cp old.vsp new.vsp
         printf '[[budget]]\\nfunction = \"handle\"\\nmetric = \"calls\"\\nmax_increase = \"5%%\"\\n' >vesper.toml",
    ),
    ("builds", "echo '#include <mutex>' >a.cpp; echo 'a.o: a.cpp' >Makefile"),
    ("dotnet", "start_dotnet_service"),
    ("dotnet-sampling", "start_dotnet_service"),
    ("installing", "mkdir -p .local/share/bash-completion/completions"),
    (
        "interchange",
        "quietly vesper record ./shop; quietly perf record -o perf.data ./shop; start_service; mkdir parts",
    ),
    ("jit", "echo 'for (let i = 0; i < 1e6; i++);' >server.js; echo 'sum(range(10**5))' >shop.py"),
    ("reports", "quietly vesper record ./shop; quietly vesper record ./shop"),
    ("sessions", "start_service"),
    ("symbols", "quietly vesper record ./shop; mkdir -p build/debug"),
    ("viewer", "quietly vesper record ./shop"),
    ("waiting", "export SHOP_WAITS=1"),
];

/// What the page says, and what is run in its place.
const STAND_INS: &[(&str, &str)] = &[
    ("--pid 4242 --duration 10s", "--pid $service --duration 500ms; kill $service"),
    // A name would also take in the processes of other tests.
    ("attach nginx", "attach $service"),
    ("attach shop", "attach $service"),
    ("mark 2\n", "mark 2; kill $service\n"),
    ("/var/tmp/", "parts/"),
    ("--rotate 15s", "--rotate 1s"),
    ("while sleep 15", "until ls parts/shop.0*.vsp; do sleep 0.05; done; for round in 1"),
    ("profilecli upload", "true"),
    ("python3.13", "${TEST_PYTHON:-python3}"),
    ("app.dll", "shop.dll"),
    ("--repeat 5", "--repeat 2"),
    // The section is about instrumented profiles.
    (
        "vesper report --view functions --metric calls",
        "quietly vesper record --method instrument ./shop; vesper report --view functions --metric calls",
    ),
    ("vesper init    ", "printf '%s\\n' program ./shop '' . sample y | vesper init"),
];

/// These need a server, or a build that takes long. `installing`, `api`, `symbols` and `dotnet_instrumenting` have
/// tests of their kind.
const NOT_RUN: &[&str] = &[
    "cargo ",
    "npm ",
    "VESPER_WEB_DIR=",
    "export DEBUGINFOD_URLS",
    "parca-push",
    "survey/",
    "fuzz/",
    "vesper record --method instrument -- dotnet run",
];

fn script_of(page: &Page) -> String {
    let is_run = |line: &&str| !NOT_RUN.iter().any(|start| line.starts_with(start));
    let typed: String = page.commands().into_iter().filter(is_run).map(|line| format!("{line}\n")).collect();
    STAND_INS.iter().fold(typed, |script, (said, run)| script.replace(said, run))
}

fn run_pages(scratch: &Scratch, is_chosen: impl Fn(&str) -> bool) {
    scratch.compile("g++", "manual/shop.cpp", "shop", &[]);
    let mut failures = String::new();
    for page in Page::all().iter().filter(|page| page.name() != "tutorial" && is_chosen(page.name())) {
        let script = script_of(page);
        if script.is_empty() {
            continue;
        }
        let setting = SETTINGS.iter().find(|(name, _)| *name == page.name()).map_or("", |found| found.1);
        let ran =
            run_script(scratch, page.name(), &format!("cp ../shop* .; cp shop service\n{setting}\n{script}"));
        if ran.code != Some(0) {
            failures += &format!("{}:\n{}\n", page.path, ran.stderr);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn those_for_native_programs_work() {
    if have(&["g++", "make", "node", "perf", "pkg-config"]) {
        run_pages(&Scratch::new(), |name| !DOTNET_PAGES.contains(&name));
    }
}

#[test]
fn those_for_dotnet_work() {
    let Some(dotnet) = Dotnet::find() else { return };
    let scratch = Scratch::new();
    dotnet.compile(&scratch, "shop", &["manual/shop.cs"], &[]);
    run_pages(&scratch, |name| DOTNET_PAGES.contains(&name));
}

#[test]
fn none_hides_in_a_block_that_is_not_run() {
    let pages = Page::all();
    for page in &pages {
        for (_, text) in page.blocks().filter(|(language, _)| language.is_empty()) {
            let has_command = text.lines().any(|line| line.trim_start_matches("$ ").starts_with("vesper "));
            assert!(
                !has_command || text.contains('['),
                "{}: mark this as sh, or as console:\n{text}",
                page.path
            );
        }
    }
    for (said, _) in STAND_INS {
        assert!(pages.iter().any(|page| page.text.contains(said)), "no page says {said}");
    }
}
