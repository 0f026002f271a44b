use std::ffi::OsString;

use proptest::prelude::*;
use vesper_analysis::sketch::{MS, Sketch};
use vesper_analysis::{Analysis, Bound, Filter, MarkName, View};
use vesper_profile::{Profile, Timing, Usage};

use super::*;

fn written(profile: &Profile, filter: &Filter, kind: Kind, format: Format) -> String {
    let analysis = Analysis::new(profile);
    let selection = analysis.select(filter, None).unwrap();
    let (report, mut bytes) = (selection.report(View::Functions(Vec::new()), None), Vec::new());
    kind.table(&selection, &report, format).unwrap().write(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn csv(profile: &Profile, kind: Kind) -> Vec<String> {
    written(profile, &Filter::default(), kind, Format::Csv).lines().map(str::to_owned).collect()
}

fn sampled() -> Profile {
    let first = Sketch::launch("/src/app").samples("main@5;find@2;puts@plt", 1_500).mark(1, "half");
    first.samples("main@5", 400).spawn(0, "/src/app").samples("[truncated];libc!free", 100).finish()
}

fn request(line: &str) -> Result<Request, String> {
    let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
    SYNTAX.read(&words).and_then(|line| Request::new(&line.unwrap())).map_err(|error| error.to_string())
}

#[test]
fn a_sampled_call_tree_has_a_root_for_each_process() {
    let expected = [
        "Level,Function Name,Inclusive Samples,Exclusive Samples,Inclusive Samples %,Exclusive Samples %,Module Name,",
        r#"0,"app","1,900",0,95.00,0.00,"","#,
        r#"1,"main","1,900",400,95.00,20.00,"app","#,
        r#"2,"find","1,500",0,75.00,0.00,"app","#,
        r#"3,"THUNK:puts","1,500","1,500",75.00,75.00,"app","#,
        r#"0,"app",100,0,5.00,0.00,"","#,
        r#"1,"Unknown Frame(s)",100,0,5.00,0.00,"UNKNOWN","#,
        r#"2,"free",100,100,5.00,5.00,"libc","#,
    ];
    assert_eq!(csv(&sampled(), Kind::CallTree), expected);
}

#[test]
fn each_function_heads_a_block_of_its_callers_and_callees() {
    let rows = csv(&sampled(), Kind::CallerCallee);
    let block = [
        r#""Root","find",1500,0,75.00,0.00,"/src/app.c",2,"app","/src/app",0x00000001,"find","app",100,"#,
        r#""Caller","main",1500,0,75.00,0.00,"/src/app.c",5,"app","/src/app",0x00000000,"find","app",100,"#,
        r#""Callee","THUNK:puts",1500,1500,75.00,75.00,"",0,"app","/src/app",0x00000002,"find","app",100,"#,
    ];
    assert_eq!(rows[5..8], block);
    assert_eq!(
        rows[3],
        r#""Root","Unknown Frame(s)",100,0,5.00,0.00,"<Unknown>",0,"UNKNOWN","",0xBAADF00D,"Unknown Frame(s)","app",101,"#
    );
}

#[test]
fn times_are_milliseconds_in_the_short_form_and_nanoseconds_elsewhere() {
    let sketch = Sketch::launch("/src/app").instrumented(Timing::Exact, &[]).calls("main", 1, 1_000 * MS);
    let profile = sketch.calls("main;work", 2_000, 3_000 * MS).lasting(MS, 2 * MS).finish();
    assert_eq!(
        csv(&profile, Kind::CallTree)[1..],
        [
            r#"0,"app",0,100.00,0.00,0.00,0.00,"","#,
            r#"1,"main",1,100.00,25.00,"4,000.00","1,000.00","app","#,
            r#"2,"work","2,000",75.00,75.00,1.50,1.50,"app","#,
        ]
    );
    let per_call = ",0,0,1000000,1500000,2000000,,1500000,,,1500000,,,1500000,,2000,";
    assert!(csv(&profile, Kind::Function)[1].contains(per_call));
}

#[test]
fn estimates_get_a_note_and_no_column() {
    let app = |timing| {
        let main = Sketch::launch("/src/app").instrumented(timing, &[]).calls("main", 1, 300);
        main.untimed("main;tiny", 50, 100).finish()
    };
    let note = |timing| {
        let profile = app(timing);
        let analysis = Analysis::new(&profile);
        let selection = analysis.select(&Filter::default(), None).unwrap();
        estimates_note(&selection.report(View::Functions(Vec::new()), None))
    };
    assert!(note(Timing::Adaptive).unwrap().contains("25.0% of the elapsed time"));
    assert_eq!(note(Timing::Exact), None);
    assert_eq!(csv(&app(Timing::Adaptive), Kind::Function), csv(&app(Timing::Exact), Kind::Function));
}

#[test]
fn counters_come_with_the_marks_that_have_them() {
    assert_eq!(csv(&sampled(), Kind::Mark), ["Mark ID,Mark Name,Timestamp,", r#"1,"half",1500000000,"#]);
    let usage = Usage { cpu_ns: Some(7), resident_bytes: Some(9), ..Usage::default() };
    let profile = Sketch::launch("/src/app").mark(1, "").samples("main", 1).automatic_mark(usage).finish();
    assert_eq!(csv(&profile, Kind::Counter)[1..], [r#","",1000000,1000000,7,9,,,,"#]);
    let kinds = |profile| request("a.vsp /summary:all").unwrap().summaries.of(profile).unwrap().len();
    assert_eq!([kinds(&profile), kinds(&sampled())], [11, 10]);
}

#[test]
fn a_condensed_profile_gives_the_same_figures_between_marks() {
    let (profile, from_mark) = (sampled(), MarkName::parse("mark:1").map(Bound::Mark));
    let condensed = condensed(&profile);
    assert_eq!(condensed.slices.len(), 2);
    for filter in [Filter::default(), Filter { from: from_mark, ..Filter::default() }] {
        let [before, after] =
            [&profile, &condensed].map(|of| written(of, &filter, Kind::CallTree, Format::Xml));
        assert_eq!(before, after);
    }
}

#[test]
fn filters_become_the_modern_ones() {
    let filter =
        request("a.vsp /summary:function /msfilter:1.5,20 /thread:8,7 /process:7 /justmycode:,Callee")
            .unwrap()
            .filter;
    assert_eq!([filter.from, filter.to], [1_500_000, 21_500_000].map(|ns| Some(Bound::Time(ns))));
    assert_eq!((filter.processes, filter.threads), (vec!["7".to_owned()], vec!["8".to_owned()]));
    assert!(filter.just_my_code && filter.neighbours.callees && !filter.neighbours.callers);
}

#[test]
fn a_flag_that_cannot_work_says_why() {
    for (line, expected) in [
        ("a.vsp /nologo", "nothing to do"),
        ("a.vsp b.vsp /printmarks", "one profile"),
        ("a.vsp /printmarks /xml", "/Xml has no use without /Summary"),
        ("a.vsp /packsymbols /process:1", "/Process has no use"),
        ("a.vsp /summaryfile /endtime:5", "saves the whole run"),
        ("a.vsp /summary:functions", "not one of"),
        ("a.vsp /summary:all /msfilter:5", "two numbers"),
        ("a.vsp /summary:all /msfilter:5,5 /endtime:9", "both ends"),
        ("a.vsp /summary:all /starttime:-1", "not a time"),
        ("a.vsp /summary:all /thread:1,2 /process:3", "different processes"),
        ("a.vsp /packsymbols /symbolpath:lib;srv*cache", "symbol servers"),
        ("/diff a.vsp b.vsp /calltrace", "about one profile"),
        ("/diff a.vsp", "takes two profiles"),
        ("/diff a.vsp b.vsp /process:1", "about one profile"),
        ("a.vsp /summary:all /difftable:module", "without /Diff"),
    ] {
        let error = request(line).unwrap_err();
        assert!(error.contains(expected), "{line}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_name_breaks_a_file_or_becomes_a_formula(name in "([=+<>& ,\"'計\0\x1b\n\r\t\u{fffe}\u{ffff}-]|]]>|a){1,12}") {
        let sketch = Sketch::launch(&name).thread(&name).samples(&format!("{name}@2;{name}!{name}"), 9);
        let profile = sketch.mark(1, &name).finish();
        for kind in Kind::ALL.into_iter().filter(|kind| ![Kind::Allocation, Kind::Type, Kind::Life, Kind::Contention].contains(kind)) {
            let [csv, xml] = [Format::Csv, Format::Xml].map(|format| written(&profile, &Filter::default(), kind, format));
            let mut rows = 0;
            for record in csv::Reader::from_reader(csv.as_bytes()).records() {
                prop_assert!(!record.unwrap().iter().any(|cell| cell.trim_start().starts_with(['=', '+', '-', '@'])));
                rows += 1;
            }
            let document = roxmltree::Document::parse(&xml).unwrap();
            prop_assert_eq!(document.descendants().filter(|node| node.has_tag_name(kind.name())).count(), rows);
        }
    }
}
