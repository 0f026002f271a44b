//! VSPerfReport, held against `vesper report`, known counts and other programs' readers.

use std::collections::BTreeMap;
use std::fs;

use inferno::collapse::{Collapse, vsprof};

use crate::support::{Finished, Scratch};

type Row = BTreeMap<String, String>;

fn sampled() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc", "reports/shop.c", "shop", &[]);
    scratch.record(&["-o", "one.VSP", "--", "./shop"]);
    scratch
}

fn instrumented() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc", "reports/tally.c", "tally", &[]);
    scratch.record(&["--method", "instrument", "-o", "one.VSP", "--", "./tally"]);
    scratch
}

fn run(scratch: &Scratch, line: &str) -> Finished {
    scratch.vesper(&["classic", "VSPerfReport.exe"].into_iter().chain(line.split(' ')).collect::<Vec<_>>())
}

#[track_caller]
fn assert_refused(scratch: &Scratch, line: &str, reason: &str) {
    let Finished { code, stderr, .. } = run(scratch, line);
    assert!(code == Some(2) && stderr.starts_with("Error: ") && stderr.contains(reason), "{line}: {stderr}");
}

fn text(scratch: &Scratch, file: &str) -> String {
    fs::read_to_string(scratch.path(file)).unwrap_or_else(|error| panic!("{file}: {error}"))
}

fn header(scratch: &Scratch, kind: &str) -> String {
    text(scratch, &format!("one_{kind}Summary.csv")).lines().next().unwrap().to_owned()
}

fn rows(scratch: &Scratch, file: &str) -> Vec<Row> {
    let text = text(scratch, file);
    assert!(text.lines().all(|line| line.ends_with(',')), "{text}");
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
fn function<'a>(rows: &'a [Row], name: &str) -> &'a Row {
    rows.iter().find(|row| row["Function Name"] == name).unwrap_or_else(|| panic!("no {name} in {rows:?}"))
}

fn own_samples(rows: &[Row]) -> u64 {
    rows.iter().map(|row| row["Exclusive Samples"].replace(',', "").parse::<u64>().unwrap()).sum()
}

#[test]
fn sampled_summaries_have_the_classic_columns_and_the_modern_figures() {
    let scratch = sampled();
    run(&scratch, "/U one.VSP /summary:all /nologo").success();
    let samples = "Inclusive Samples,Exclusive Samples,Inclusive Samples %,Exclusive Samples %";
    let expected = [
        ("Function", format!("Function Name,{samples},Source File,Function Line Number,Function Address,Module Name,Module Path,Process Name,Process ID,")),
        ("CallTree", format!("Level,Function Name,{samples},Module Name,")),
        ("CallerCallee", format!("Type,Function Name,{samples},Source File,Function Line Number,Module Name,Module Path,Function Address,Root Function Name,Process Name,Process ID,")),
        ("Line", "Function Name,Exclusive Samples,Exclusive Samples %,Source Line Begin,Source Character Begin,Source Line End,Source Character End,Function Address,Function Line Number,Source File,Module Name,Module Path,Process Name,Process ID,Line Name,".into()),
        ("Marks", "Mark ID,Mark Name,Timestamp,".into()),
    ];
    expected.iter().for_each(|(kind, titles)| assert_eq!(header(&scratch, kind), *titles));

    let modern = scratch.report("functions", &["one.VSP"]);
    for kind in ["Function", "CallTree", "Module", "Line", "IP"] {
        assert_eq!(
            own_samples(&rows(&scratch, &format!("one_{kind}Summary.csv"))),
            modern.samples(),
            "{kind}"
        );
    }
    let functions = rows(&scratch, "one_FunctionSummary.csv");
    let lookup = function(&functions, "lookup");
    assert_eq!(lookup["Inclusive Samples"], modern.row("lookup")["inclusive_samples"].to_string());
    assert_eq!(lookup["Inclusive Samples %"], format!("{:.2}", modern.share("lookup")));
    let symbols = scratch.tool("nm", &["shop"]).stdout.to_uppercase();
    assert!(symbols.contains(&format!("{} T LOOKUP", &lookup["Function Address"][2..])), "{lookup:?}");
    assert_eq!(rows(&scratch, "one_ProcessSummary.csv")[0]["ID"], lookup["Process ID"]);
    assert!(text(&scratch, "one_HeaderSummary.csv").contains("\"Method\",\"Sampling\","));

    run(&scratch, "one.VSP /summary:calltree,function /xml /output:xml/").success();
    let script = "import xml.etree.ElementTree as E\n\
        tree, functions = (E.parse(f'xml/one_{kind}Summary.xml').getroot() for kind in ('CallTree', 'Function'))\n\
        node = tree.find('CallTreeSummary/CallTree[@FunctionName=\"lookup\"]')\n\
        print(tree.tag, node.get('InclSamples'), *sorted(node.attrib), len(functions.findall('*/Function')))";
    let attributes = "ExclSamples ExclSamplesPercent FunctionAddress FunctionName InclSamples InclSamplesPercent Level \
                      LineNumber ModuleName ModulePath PID ProcessName SourceFile";
    assert_eq!(
        scratch.tool("/usr/bin/python3", &["-c", script]).stdout.trim(),
        format!("PerformanceReport {} {attributes} {}", lookup["Inclusive Samples"], functions.len())
    );
}

#[test]
fn inferno_reads_the_instrumented_call_tree() {
    let scratch = instrumented();
    let said = run(&scratch, "one.VSP /summary:all").success().stdout;
    assert!(said.contains("nanoseconds, but milliseconds in the call tree"), "{said}");
    let mut folded = Vec::new();
    vsprof::Folder::default()
        .collapse(text(&scratch, "one_CallTreeSummary.csv").as_bytes(), &mut folded)
        .unwrap();
    let folded = String::from_utf8(folded).unwrap();
    assert!(folded.contains("main;batch;item 1500\n"), "{folded}");

    let times = [
        "Elapsed Inclusive Time",
        "Elapsed Exclusive Time",
        "Application Inclusive Time",
        "Application Exclusive Time",
    ];
    let expected = format!(
        "Type,Function Name,{},{} %,Time Inclusive Probe Overhead,Time Exclusive Probe Overhead,{},Number of Calls,Source File,\
         Function Line Number,Module Name,Module Path,Function Address,Root Function Name,Process Name,Process ID,",
        times.join(","),
        times.join(" %,"),
        times.map(|time| format!("Min {time},Avg {time},Max {time}")).join(",")
    );
    assert_eq!(header(&scratch, "CallerCallee"), expected);
    let mut block = rows(&scratch, "one_CallerCalleeSummary.csv");
    block.retain(|row| row["Root Function Name"] == "batch");
    let shown: Vec<_> = block
        .iter()
        .map(|row| ["Type", "Function Name", "Number of Calls"].map(|title| &*row[title]))
        .collect();
    assert_eq!(shown, [["Root", "batch", "3"], ["Caller", "main", "3"], ["Callee", "item", "1500"]]);
    let modern = scratch.report("functions", &["one.VSP"]);
    assert_eq!(block[0]["Elapsed Inclusive Time"], modern.row("batch")["elapsed_inclusive_ns"].to_string());
    assert_eq!(block[0]["Max Elapsed Inclusive Time"], modern.row("batch")["elapsed_max_ns"].to_string());

    assert!(!scratch.path("one_LineSummary.csv").exists());
    assert_refused(&scratch, "one.VSP /summary:line", "probes measure whole functions");
}

#[test]
fn filters_choose_what_the_modern_ones_do() {
    let scratch = sampled();
    let filtered = |flags: &str| {
        run(&scratch, &format!("one.VSP /summary:function,thread /output:part {flags}")).success();
        rows(&scratch, "part_FunctionSummary.csv")
    };
    let modern = |flags: &[&str]| scratch.report("functions", &[&["one.VSP"], flags].concat()).samples();
    assert_eq!(own_samples(&filtered("/starttime:100")), modern(&["--from", "100ms"]));
    assert_eq!(own_samples(&filtered("/endtime:100")), modern(&["--to", "100ms"]));
    assert_eq!(own_samples(&filtered("/msfilter:50,200")), modern(&["--from", "50ms", "--to", "250ms"]));

    let has_library = |flags| filtered(flags).iter().any(|row| row["Module Name"].starts_with("libc"));
    assert!(
        !has_library("/justmycode") && has_library("/justmycode:callee") && has_library("/justmycode:caller")
    );

    let till =
        rows(&scratch, "part_ThreadSummary.csv").into_iter().find(|row| row["Name"] == "till").unwrap();
    let (tid, pid) = (&till["ID"], &till["Process ID"]);
    assert_eq!(own_samples(&filtered(&format!("/thread:{tid},{pid}"))), modern(&["--thread", "till"]));
    assert_eq!(own_samples(&filtered(&format!("/process:{pid}"))), modern(&[]));
    assert_refused(&scratch, "one.VSP /summary:function /process:0", "no process matches");
}

#[test]
fn a_saved_analysis_is_smaller_and_gives_the_same_summaries() {
    let scratch = sampled();
    run(&scratch, "one.VSP /summaryfile /summary:callercallee").success();
    run(&scratch, "one.vsps /summary:callercallee /output:again").success();
    assert_eq!(
        text(&scratch, "one_CallerCalleeSummary.csv"),
        text(&scratch, "again_CallerCalleeSummary.csv")
    );
    let size = |file| scratch.path(file).metadata().unwrap().len();
    assert!(size("one.vsps") < size("one.VSP"));
    assert_refused(&scratch, "one.vsps /summaryfile", "is being read");
    assert_eq!(run(&scratch, "one.vsps /printmarks").success().stdout, "The profile has no marks.\n");
    assert!(run(&scratch, "/?").success().stdout.contains("/Summary:TYPE"));
    assert_refused(&scratch, "shop /printmarks", "not a Vesper profile");
}

#[test]
fn symbols_are_found_packed_and_cleared() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("store")).unwrap();
    scratch.compile("gcc", "reports/shop.c", "store/full", &[]);
    scratch.tool("strip", &["store/full", "-o", "shop"]);
    scratch.record(&["-o", "one.VSP", "--", "./shop"]);
    let has_names = || scratch.report("functions", &["one.VSP"]).find("lookup").is_some();
    let recorded = fs::read(scratch.path("one.VSP")).unwrap();

    assert!(run(&scratch, "one.VSP /packsymbols").success().stdout.contains("carries its symbols already"));
    let search = run(&scratch, "one.VSP /summary:function /symbolpath:store /debugsympath").success().stdout;
    assert!(
        search.contains("  store/full: symbols of this build") && search.contains(": not found"),
        "{search}"
    );
    function(&rows(&scratch, "one_FunctionSummary.csv"), "lookup");
    assert!(fs::read(scratch.path("one.VSP")).unwrap() == recorded);

    run(&scratch, "one.VSP /packsymbols /symbolpath:store").success();
    assert!(has_names());
    let packed = scratch.report("lines", &["one.VSP"]);
    assert_refused(&scratch, "one.VSP /clearpackedsymbols", "would be lost");
    run(&scratch, "one.VSP /clearpackedsymbols /symbolpath:store").success();
    assert!(!has_names());
    let mut pack = scratch.vesper_command(&["classic", "vsperfreport", "one.VSP", "/PackSymbols"]);
    crate::support::finish(pack.env("_NT_SYMBOL_PATH", "store")).success();
    assert_eq!(scratch.report("lines", &["one.VSP"]).0, packed.0);
}
