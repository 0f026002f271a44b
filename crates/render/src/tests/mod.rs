//! Whole views of sketched profiles.

mod adaptive;
mod calls;
mod heap;
mod sessions;

use insta::assert_snapshot;
use proptest::prelude::*;
use unicode_width::UnicodeWidthStr;
use vesper_analysis::sketch::Sketch;
use vesper_analysis::{Analysis, Filter, Report, Selection, TreeOptions, View};
use vesper_profile::{CutStacks, Notice, Profile, Quality};

use crate::printable::is_unsafe;
use crate::*;

type MakeView = for<'a> fn(&Selection<'a>) -> View<'a>;

const SUMMARY: MakeView = |selection| View::Summary(Box::new(selection.summary(None, None).unwrap()));
const FUNCTIONS: MakeView = |selection| View::Functions(selection.functions(None).unwrap());
const LINES: MakeView = |selection| View::Lines(selection.lines(None).unwrap());
const MARKS: MakeView = |selection| View::Marks(selection.marks(None));
const HOT_PATH: MakeView = |selection| View::HotPath(selection.hot_path(None).unwrap());
const TREE: MakeView = |selection| {
    View::CallTree(
        selection
            .call_tree(TreeOptions { trim: Some(2.0), fold: Some(1.0), ..TreeOptions::default() })
            .unwrap(),
    )
};
const ALL: [MakeView; 12] = [
    SUMMARY,
    FUNCTIONS,
    LINES,
    HOT_PATH,
    TREE,
    |selection| View::CallTree(selection.call_tree(TreeOptions::default()).unwrap()),
    |selection| View::CallerCallee(selection.caller_callee(None, None).unwrap()),
    MARKS,
    |selection| View::Modules(selection.modules()),
    |selection| View::Instructions(selection.instructions(None).unwrap()),
    |selection| View::Processes(selection.processes()),
    |selection| View::Build(selection.build(None)),
];

fn with_report<T>(profile: &Profile, view: MakeView, render: impl FnOnce(&Report, &Options) -> T) -> T {
    let source = SourceText::new(
        "/src/app.c".into(),
        b"int find() {\n\t=search(); // \x1b[2J\n}\nint main() {\n  find();\n}\n",
    );
    let options = Options {
        sources: [("/src/app.c".to_owned(), source)].into(),
        folder: Some("/src".into()),
        invocation: Invocation { is_newest: true, ..Invocation::default() },
        ..Options::default()
    };
    let analysis = Analysis::new(profile);
    let selection = analysis.select(&Filter::default(), None).unwrap();
    render(&selection.report(view(&selection), None), &options)
}

fn text(profile: &Profile, view: MakeView, width: usize) -> String {
    with_report(profile, view, |report, options| to_text(report, options, Terminal { width, colour: false }))
}

fn json_and_csv(profile: &Profile, view: MakeView) -> [String; 2] {
    let (mut json, mut csv) = (Vec::new(), Vec::new());
    with_report(profile, view, |report, options| {
        write_json(report, options, &mut json).unwrap();
        write_csv(report, options, &mut csv).unwrap();
    });
    [json, csv].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

fn shop() -> Profile {
    let build =
        Sketch::launch("/usr/bin/make run").spawn(0, "/usr/bin/cc").samples("x", 900).spawn(0, "/src/app");
    let run = build
        .samples("libc!start;main@5;find@2;libc!bsearch;libc!memcmp", 700)
        .samples("libc!start;main@5;find@2", 200);
    let mut sketch = run.samples("libc!start;main@5", 90).samples("[truncated];libc!free", 10);
    let cut_stacks = vec![CutStacks { reason: "a frame has no unwind entry".into(), samples: 10 }];
    sketch.update.quality = Some(Quality {
        cut_stacks,
        notices: vec![Notice::fallback("Timers were used.")],
        ..Quality::default()
    });
    sketch.finish()
}

#[test]
fn the_summary_is_one_screen() {
    assert_snapshot!(text(&shop(), SUMMARY, 80), @r"
    app, under make run                                                       exit 0
    wall 1.00 s   user 1.00 s   kernel 0 ms   1 thread on 1.0 of 2 cores

    Your code, with the library time it caused
      own  total    time
      90%    90%  900 ms  find  app.c:2  70% in bsearch
       9%    99%   90 ms  main  app.c:5

    Other code doing the most work
      own  total    time
      70%    70%  700 ms  memcmp  libc  under find

    Hot path  main › find › bsearch › memcmp 70%
    Hidden    900 ms of build (cc); see `--view processes`
    Quality   1,000 samples (±3 points), none lost, 1% [truncated]
    Fallback  Timers were used.
    Note      1% of the stacks are cut and hang under [truncated], because a frame
              has no unwind entry.
    Next      vesper report --view lines --function find --process app
    ");
}

#[test]
fn a_summary_without_names_says_how_to_get_them() {
    let sketch = Sketch::launch("/usr/bin/db")
        .samples("libdb!db_step;libdb!libdb+0x40", 300)
        .samples("libdb!db_step", 100);
    assert_snapshot!(text(&sketch.finish(), SUMMARY, 80), @r"
    db                                                                        exit 0
    wall 400 ms   user 400 ms   kernel 0 ms   1 thread on 1.0 of 2 cores

    Functions doing the most work
      own  total    time
      75%    75%  300 ms  libdb+0x40         under db_step
      25%   100%  100 ms  db_step     libdb

    Hot path  db_step › libdb+0x40 75%
    Quality   400 samples (±5 points), none lost, all stacks whole
    Note      libdb is stripped, so some functions show as addresses. Install the
              debug symbols (on Debian, the package's -dbgsym) or keep an unstripped
              copy, then run `vesper symbolize` on this profile.
    Next      vesper report --view caller-callee --function libdb+0x40
    ");
}

#[test]
fn a_summary_without_samples_says_why() {
    assert_snapshot!(text(&Sketch::launch("/usr/bin/sleep").spend(500, 0, 1).finish(), SUMMARY, 80), @r"
    sleep                                                                     exit 0
    wall 500 ms   user 0 ms   kernel 1 ms   1 thread on 0.0 of 2 cores

    Quality   no samples
    Finding   It ran on a core for only 1 ms of 500 ms, and spent the rest blocked
              or waiting for a core. To see where, and for what:
              vesper record --event wall -- /usr/bin/sleep
    ");
}

#[test]
fn deep_recursion_takes_a_line_or_two() {
    let stack = format!("main;{}{}burn", "down;".repeat(1000), "even;odd;".repeat(50));
    let profile = Sketch::launch("/src/app").samples(&stack, 100).samples("main;other", 50).finish();
    assert_snapshot!(text(&profile, TREE, 70), @r"
    Call tree  150 samples, 150 ms of user CPU time

     total     own  function
    100.0%       ·  app
    100.0%       ·  └ main  app
     66.7%   66.7%    ├ down ×1,000 › (even › odd) ×50 › burn  app
     33.3%   33.3%    └ other  app

    Folded: calls within 1% of their caller, and recursion (--no-fold).
    ");
    assert_snapshot!(text(&profile, HOT_PATH, 70), @r"
    Hot path  150 samples, 150 ms of user CPU time

     total    own  function     where
    100.0%      ·  app
    100.0%      ·  main         app
     66.7%      ·  down ×1,000  app
     66.7%      ·  even ×50     app
     66.7%      ·  odd ×50      app
     66.7%  66.7%  burn         app
    ");
}

#[test]
fn lines_are_shown_in_their_source() {
    let profile = Sketch::launch("/src/app")
        .samples("main@5;find@2", 75)
        .samples("main@5;find@2;libc!read", 25)
        .finish();
    assert_snapshot!(text(&profile, LINES, 80), @r"
    Lines  100 samples, 100 ms of user CPU time

      own   total  own time  line     function  source
    75.0%  100.0%     75 ms  app.c:2  find      =search(); // \x1b[2J
    25.0%   25.0%     25 ms  libc     read

    find  app.c
      own   total  line
    75.0%  100.0%     2      =search(); // \x1b[2J
                      3  }
                      4  int main() {

    main  app.c
    own   total  line
      ·  100.0%     5    find();
                    6  }
    ");
}

#[test]
fn json_and_csv_have_the_same_fields() {
    let [json, csv] =
        json_and_csv(&Sketch::launch("/src/app").samples("main@5|find@2;[kernel]", 7).finish(), FUNCTIONS);
    assert_snapshot!(json.split_once("\"rows\":").unwrap().1, @r#"
    [
    {"function":"[kernel]","inlined":false,"module":null,"file":null,"line":null,"inclusive_samples":7,"exclusive_samples":7,"estimated":[]},
    {"function":"main","inlined":false,"module":"app","file":"/src/app.c","line":5,"inclusive_samples":7,"exclusive_samples":0,"estimated":[]},
    {"function":"find","inlined":true,"module":"app","file":"/src/app.c","line":2,"inclusive_samples":7,"exclusive_samples":0,"estimated":[]}
    ]
    }
    "#);
    assert_snapshot!(csv, @r"
    function,inlined,module,file,line,inclusive_samples,exclusive_samples,estimated
    [kernel],false,,,,7,7,
    main,false,app,/src/app.c,5,7,0,
    find,true,app,/src/app.c,2,7,0,
    ");
}

#[test]
fn colour_changes_nothing_but_the_colour() {
    let coloured = with_report(&shop(), SUMMARY, |report, options| {
        to_text(report, options, Terminal { width: 80, colour: true })
    });
    let stripped: String =
        coloured.split('\x1b').map(|piece| piece.split_once('m').map_or(piece, |(_, text)| text)).collect();
    assert_ne!(coloured, stripped);
    assert_eq!(stripped, text(&shop(), SUMMARY, 80));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_name_breaks_any_view(
        names in prop::collection::vec("([=+@<>(){} ,\"`'計é\x1b\n\r\t\u{9b}\u{202e}\x7f-]|::|abcdefgh){1,40}", 1..6),
        width in 30..150usize,
    ) {
        let stack = names.iter().map(|name| format!("{name}@2")).collect::<Vec<_>>().join(";");
        let sketch = Sketch::launch(&names[0]).thread(&names[0]).samples(&stack, 9).samples(&format!("{0}!{0}", names[0]), 5);
        let mut sketch = sketch.mark(1, &names[0]);
        if names.len() > 3 {
            sketch = sketch.in_session(&names[1]);
            sketch.update.run.as_mut().unwrap().name = Some(names[2].clone());
        }
        let profile = sketch.finish();
        for view in ALL {
            let (text, [json, csv]) = (text(&profile, view, width), json_and_csv(&profile, view));
            // A command is never cut, since it would no longer work.
            let before = text.lines().zip([""].into_iter().chain(text.lines()));
            let mut fitted = before.filter(|(_, last)| !last.ends_with(" \\")).map(|(line, _)| line);
            prop_assert!(fitted.all(|line| line.width() <= width), "{text}");
            for output in [&text, &json, &csv] {
                prop_assert!(!output.chars().any(|character| character != '\n' && is_unsafe(character)), "{output:?}");
            }
            prop_assert!(serde_json::from_str::<serde_json::Value>(&json).is_ok());
            for record in csv::Reader::from_reader(csv.as_bytes()).records() {
                prop_assert!(!record.unwrap().iter().any(|cell| cell.trim_start().starts_with(['=', '+', '-', '@'])));
            }
        }
    }
}

#[test]
fn a_runtime_does_not_pass_for_the_user_of_its_jit_code() {
    let sketch = Sketch::launch("/usr/bin/node").samples("[truncated];[anonymous code]", 920);
    let summary = text(&sketch.samples("main;parse", 40).samples("main;init", 40).finish(), SUMMARY, 200);
    assert!(!summary.contains("Your code"), "{summary}");
    assert_has(
        &summary,
        &["Hot path  [truncated] › [anonymous code] 92%", "92% is in code that no file", "--view call-tree"],
    );
}

#[test]
fn kernel_time_without_a_caller_is_a_root_of_its_own() {
    let profile =
        Sketch::launch("/src/app").samples("[kernel]", 700).samples("main@1;[kernel]", 300).finish();
    let expected = [
        "30%    30%  300 ms  main",
        "100%   100%  1.00 s  [kernel]",
        "Hot path  [kernel] 70%",
        "all stacks whole",
    ];
    assert_has(&text(&profile, SUMMARY, 100), &expected);
}

#[test]
fn an_attached_process_is_still_running() {
    let mut sketch = Sketch::launch("/src/app").samples("main@1", 300);
    sketch.update.run.as_mut().unwrap().attached = true;
    (sketch.update.processes[0].end_ns, sketch.update.processes[0].exit_code) = (None, None);
    assert_has(
        &text(&sketch.finish(), SUMMARY, 40),
        &["app, attached to 100             running\nwall 300 ms"],
    );
}

#[test]
fn the_summary_counts_samples_as_the_other_views_do() {
    let mut sketch = Sketch::launch("/src/app").samples("main@1", 900);
    sketch.update.quality = Some(Quality { samples_taken: 300, ..Quality::default() });
    let profile = sketch.finish();
    assert_has(&text(&profile, SUMMARY, 100), &["900 samples from 300 stacks (±6 points)"]);
    assert_has(&text(&profile, FUNCTIONS, 100), &["900 samples"]);
}

#[test]
fn the_hot_path_starts_where_it_says_something() {
    let thread = Sketch::launch("/src/app").samples("libc!start;wc::main::{{closure}}@1;wc::count@2", 300);
    assert_has(&text(&thread.finish(), SUMMARY, 100), &["Hot path  wc::count 100%"]);
    let sort = Sketch::launch("/bin/sh").spawn(0, "/usr/bin/sort").samples("sort!main;libc!strcmp", 300);
    let pipeline = sort.spawn(0, "/usr/bin/gzip").samples("gzip!main", 100).finish();
    assert_has(&text(&pipeline, SUMMARY, 100), &["Hot path  sort › main › strcmp 75%", "under sort"]);
}

#[test]
fn reasons_for_cut_stacks_say_when_they_cover_more_than_the_view() {
    let build = Sketch::launch("/usr/bin/make run").spawn(0, "/usr/bin/cc").samples("[truncated];x", 90);
    let mut sketch = build.spawn(0, "/src/app").samples("main@1", 90).samples("[truncated];x", 10);
    let cut_stacks = [("of one", 90), ("of another", 10)]
        .map(|(reason, samples)| CutStacks { reason: reason.into(), samples });
    sketch.update.quality = Some(Quality { cut_stacks: cut_stacks.into(), ..Quality::default() });
    let profile = sketch.finish();
    assert_has(&text(&profile, SUMMARY, 110), &["[truncated]: in the whole run, 90% because of one"]);
    let warnings = with_report(&profile, FUNCTIONS, |report, _| warnings(report));
    assert_has(&warnings[0], &["[truncated]: 90% because of one"]);
}
