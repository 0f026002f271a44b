use std::fs;

use serde_json::json;

use super::{assert_says, count, diff, old_and_new};
use crate::support::Scratch;

#[test]
fn a_renamed_and_rebuilt_program_differs_only_where_it_was_changed() {
    let scratch = old_and_new();
    let functions = diff(&scratch, &[]);
    let lookup = &functions.rows()[0];
    assert_eq!(json!([lookup["function"], lookup["base"], lookup["new"]]), json!(["lookup", 1000, 1100]));
    assert!(functions.rows()[1..].iter().all(|row| row["verdict"] == "same" && row["presence"] == "both"));
    assert_eq!(functions.0["cause"]["path"], json!(["new", "main", "import", "lookup"]));

    let tree = diff(&scratch, &["--view", "call-tree", "--limit", "1"]);
    let rows = tree.rows().iter().map(|row| json!([row["depth"], row["function"], row["change"]]));
    assert_eq!(
        json!(rows.collect::<Vec<_>>()),
        json!([[0, "new", 0], [1, "main", 0], [2, "import", 0], [3, "lookup", 100]])
    );
    let modules = diff(&scratch, &["new.vsp", "old.vsp", "--view", "modules"]);
    assert_eq!(json!([modules.rows()[0]["module"], modules.rows()[0]["change"]]), json!(["old", -100]));

    let show = |format| scratch.vesper(&["diff", "--format", format]).success().stdout;
    assert_says(&show("text"), "lookup: calls 1,000 → 1,100, +100 (+10.0%). That is 100% of");
    assert_says(&show("markdown"), "| up | +100 | +10.0% | 1,000 | 1,100 |");
    assert_says(&show("csv"), ",both,up,false,1000,1100,100,0,");

    scratch.record(&["-o", "sampled.vsp", "--", "./old"]);
    for (arguments, words) in [
        (&["old.vsp", "sampled.vsp"][..], "Record both in the same way"),
        (&["old.vsp", "new.vsp", "--metric", "elapsed_max_ns"], "They share calls"),
        (&["old.vsp", "new.vsp", "--function", "lookpu"], "Did you mean lookup"),
        (&["old.vsp", "new.vsp", "-o", "old.vsp"], "would overwrite"),
    ] {
        let refused = scratch.vesper(&[&["diff"], arguments].concat());
        assert_eq!(refused.code, Some(2));
        assert_says(&refused.stderr, words);
    }
}

#[test]
fn the_classic_command_writes_the_rows_over_its_threshold() {
    let scratch = old_and_new();
    let run =
        |flags: &[&str]| scratch.vesper(&[&["classic", "VSPerfReport", "old", "new.vsp"], flags].concat());
    assert_says(&run(&["/QueryDiffTables"]).success().stdout, "  NumberOfCallsPercent\n");
    run(&["/Diff", "/DiffTable:Function", "/DiffColumn:Number of Calls", "/DiffThreshold:50"]).success();
    let written = fs::read_to_string(scratch.path("new_DiffSummary.csv")).unwrap();
    let lines: Vec<&str> = written.lines().collect();
    assert!(lines.len() == 2 && lines[1].starts_with("\"lookup\",\"new\","), "{written}");
    assert_says(lines[1], ",100.00,1000.00,1100.00,0.00,\"up\",");
    run(&["/Diff:1", "/Xml", "/DiffTable:CallTree"]).success();
    assert_says(&fs::read_to_string(scratch.path("new_DiffSummary.xml")).unwrap(), "<CallTree Level=\"3\"");
    assert_says(&run(&["/Diff", "/DiffColumn:Speed"]).stderr, "/QueryDiffTables lists");
}

#[test]
fn rust_functions_match_although_hashes_and_closures_numbers_change() {
    let scratch = Scratch::new();
    let source = Scratch::source("comparing/closures.rs");
    for (name, flags) in [("app-0123456789abcdef", &[][..]), ("app-fedcba9876543210", &["--cfg", "later"])] {
        let usual =
            [&source, "-O", "-Csymbol-mangling-version=v0", "-o", name, "-C", &format!("metadata={name}")];
        scratch.tool("rustc", &[&usual, flags].concat());
        count(&scratch, name);
    }
    let functions = diff(&scratch, &[]);
    let closure = functions.row("closures::main::{closure#1}");
    assert_eq!(
        json!([closure["was"], closure["base"], closure["new"]]),
        json!(["closures::main::{closure#0}", 100, 200])
    );
    assert_eq!(functions.row("closures::apply")["verdict"], "same");
}

#[test]
fn stripped_builds_are_compared_as_wholes_and_say_so() {
    let scratch = Scratch::new();
    super::count_shop(&scratch, "old", &["-s"]);
    super::count_shop(&scratch, "new", &["-s", "-DMORE=10", "-falign-functions=256"]);
    let functions = diff(&scratch, &[]);
    assert_eq!(functions.row("[nameless code in new]")["change"], 100);
    assert!(functions.rows().iter().all(|row| row["presence"] == "both"));
    assert_says(functions.0["quality"]["warnings"][0].as_str().unwrap(), "is stripped");
    // One build's addresses do tell its functions apart.
    assert!(diff(&scratch, &["old.vsp", "old.vsp"]).rows().iter().any(|row| row["new"] == 1000));
}

#[test]
fn samples_at_different_rates_resolve_a_real_change_and_no_other() {
    let scratch = Scratch::new();
    for (name, slower, rate) in [("old", "-DSLOWER=0", "2000"), ("new", "-DSLOWER=400", "1000")] {
        scratch.compile("gcc", "comparing/shop.c", name, &["-DSTEPS=80000", "-DFORMAT_MS=50", slower]);
        scratch.record(&["--frequency", rate, "-o", &format!("{name}.vsp"), "--", &format!("./{name}")]);
    }
    let functions = diff(&scratch, &[]);
    assert_eq!(functions.0["cause"]["function"], "lookup", "{:#}", functions.0);
    let growth = functions.row("lookup")["change_percent"].as_f64().unwrap();
    assert!((200.0..800.0).contains(&growth), "{growth}");
    assert_eq!(functions.row("format")["verdict"], "unresolved");
    assert_eq!(diff(&scratch, &["--shares"]).row("format")["verdict"], "down");
    assert_eq!(diff(&scratch, &["--view", "lines"]).rows()[0]["line"], 22);
}

#[test]
fn allocations_are_compared_and_budgeted_exactly() {
    let scratch = Scratch::new();
    for (name, blocks) in [("old", "-DBLOCKS=100"), ("new", "-DBLOCKS=110")] {
        scratch.compile("gcc", "comparing/blocks.c", name, &[blocks]);
        scratch.record(&["--method", "memory", "-o", &format!("{name}.vsp"), &format!("./{name}")]);
    }
    let functions = diff(&scratch, &[]);
    assert_eq!(json!([functions.row("fill")["change"], functions.row("fill")["noise"]]), json!([640, 0]));
    let sizes = diff(&scratch, &["--view", "allocations", "--metric", "allocations", "--function", "fill"]);
    assert_eq!(json!([sizes.rows().len(), sizes.rows()[0]["change"]]), json!([1, 10]));
    let budget = "[[budget]]\nfunction = 'main'\nmetric = 'inclusive_allocations'\nmax_increase = 9";
    fs::write(scratch.path("vesper.toml"), budget).unwrap();
    assert_says(
        &scratch.vesper(&["check", "new.vsp", "--baseline", "old.vsp"]).stdout,
        "main › fill: 100 → 110",
    );
}
