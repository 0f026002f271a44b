use super::readers::{self, boxes, text};
use super::{Costs, SAMPLES, assert_refused, costs, export, with_orders};
use crate::support::{Scratch, have};

const FORMATS: [&str; 7] = ["pprof", "firefox", "speedscope", "chrome", "folded", "callgrind", "svg"];

/// Every format gives the figures of `report`. `period_ns` is what 1 of the metric lasts, if it is time.
#[track_caller]
fn assert_all_agree(scratch: &Scratch, options: &[&str], fields: [&str; 2], period_ns: Option<u64>) {
    let functions = scratch.report("functions", options);
    let scaled = |factor| costs(&functions, fields, factor);
    let (plain, in_time) = (scaled(1), scaled(period_ns.unwrap_or(1)));
    FORMATS.into_iter().for_each(|format| _ = export(scratch, format, options));
    // Of two functions with one name, one may call the other, and the formats go by names.
    let agree = |found: Costs, expected: &Costs, format: &str| {
        let own = |costs: &Costs| costs.iter().map(|(name, cost)| (name.clone(), cost.0)).collect::<Vec<_>>();
        assert_eq!(own(&found), own(expected), "{format}");
        for name in ["main", "descend", "price", "tax", "worker"] {
            assert_eq!(found.get(name), expected.get(name), "{name} in {format}");
        }
    };
    agree(
        readers::pprof(scratch, "pprof", if fields[0].ends_with("bytes") { "bytes" } else { "ns" }, &[]),
        &in_time,
        "pprof",
    );
    agree(readers::callgrind(scratch, "orders"), &plain, "callgrind");
    agree(readers::folded(scratch), &plain, "folded");
    agree(readers::firefox(scratch), &plain, "firefox");
    agree(readers::speedscope(scratch), &in_time, "speedscope");
    agree(readers::chrome(scratch), &scaled(period_ns.unwrap_or(1000)), "chrome");
    let all = ("all".to_owned(), plain.values().map(|(own, _)| own).sum());
    assert!(
        all.1 > 0 && readers::inferno(scratch).contains(&all) && boxes(&text(scratch, "svg")).contains(&all)
    );
}

#[test]
fn samples_are_the_same_in_every_format_and_under_filters() {
    if !have(&["go", "callgrind_annotate"]) {
        return;
    }
    let scratch = with_orders(&[]);
    scratch.record(&["--", "./orders"]);
    let run = &scratch.report("functions", &[]).0["run"];
    let period_ns = run["period_ns"].as_u64();
    assert_all_agree(&scratch, &[], SAMPLES, period_ns);
    assert!(scratch.tool("go", &["tool", "pprof", "-top", "pprof"]).stdout.contains("spin_inline (inline)"));
    assert_all_agree(
        &scratch,
        &["--thread", "worker", "--just-my-code", "--from", "10ms"],
        SAMPLES,
        period_ns,
    );
    assert!(!text(&scratch, "folded").contains("descend"));

    export(&scratch, "pprof", &["--label", "service=shop", "--label", "tid="]);
    let tags = scratch.tool("go", &["tool", "pprof", "-tags", "pprof"]).stdout;
    for expected in
        ["host:", run["host"].as_str().unwrap(), "process:", "orders", "pid:", "worker", "service:"]
    {
        assert!(tags.contains(expected), "{expected} in {tags}");
    }
    assert!(!tags.contains("tid:"), "{tags}");
}

#[test]
fn calls_and_times_are_the_same_in_every_format_and_estimates_are_told() {
    if !have(&["go", "callgrind_annotate"]) {
        return;
    }
    let scratch = with_orders(&[]);
    scratch.record(&["--method", "instrument", "--include-small", "--", "./orders"]);
    assert_all_agree(&scratch, &[], ["elapsed_exclusive_ns", "elapsed_inclusive_ns"], Some(1));
    let told = "of the elapsed time is estimated";
    assert!(export(&scratch, "folded", &[]).contains(told));
    assert!(scratch.tool("go", &["tool", "pprof", "-comments", "pprof"]).stdout.contains(told));
    for format in ["firefox", "speedscope", "chrome", "callgrind", "svg"] {
        assert!(text(&scratch, format).contains(told), "{format}");
    }
    assert!(boxes(&text(&scratch, "svg")).iter().any(|(name, _)| name == "tiny (estimated)"));
    let tree =
        scratch.tool("callgrind_annotate", &["--tree=calling", "--threshold=100", "--auto=no", "callgrind"]);
    assert!(tree.stdout.contains("tiny (3,000,000x)"), "{}", tree.stdout);

    assert!(!export(&scratch, "folded", &["--metric", "calls"]).contains(told));
    assert_all_agree(&scratch, &["--metric", "calls"], ["calls", "inclusive_calls"], None);
    let before = text(&scratch, "svg");
    assert_refused(
        &scratch,
        &["export", "--format", "svg", "-o", "svg", "--metric", "elapsed_max_ns"],
        "add up",
    );
    assert_refused(
        &scratch,
        &["export", "--format", "svg", "-o", "orders-1.vsp"],
        "would overwrite the profile",
    );
    assert_refused(&scratch, &["export", "--format", "svg", "--label", "a=b"], "only pprof");
    assert_eq!(text(&scratch, "svg"), before);
}

#[test]
fn allocations_are_the_same_in_every_format() {
    if !have(&["go", "callgrind_annotate"]) {
        return;
    }
    let scratch = with_orders(&[]);
    scratch.record(&["--method", "memory", "--", "./orders"]);
    assert_all_agree(&scratch, &[], ["exclusive_bytes", "inclusive_bytes"], None);
    assert_eq!(readers::folded(&scratch)["price"].1, 5000);
    assert_all_agree(
        &scratch,
        &["--metric", "allocations"],
        ["exclusive_allocations", "inclusive_allocations"],
        None,
    );
}

#[test]
fn a_deep_recursion_is_exported_where_that_is_possible() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path("deep"), format!("{}f 1\n", "f;".repeat(99_999))).unwrap();
    scratch.vesper(&["import", "deep"]).success();
    for format in ["pprof", "firefox", "speedscope", "folded", "callgrind"] {
        export(&scratch, format, &[]);
    }
    assert_eq!(readers::firefox(&scratch), Costs::from([("f".to_owned(), (1, 1))]));

    // Every level gets a sample.
    let import = |stack: String, levels: usize| {
        std::fs::write(scratch.path("deep"), format!("{stack} 1\n")).unwrap();
        scratch.vesper(&["import", "deep", "-o", "deep.vsp"]).success();
        let mut profile = vesper_profile::open(&scratch.path("deep.vsp")).unwrap().profile;
        let slice = &mut profile.slices[0];
        (slice.paths, slice.threads, slice.columns[0].values) =
            ((0..levels as u32).collect(), vec![0; levels], vec![1; levels]);
        vesper_profile::save(&profile, &scratch.path("deep.vsp")).unwrap();
    };
    import(format!("{}{}c", "f;".repeat(1000), "a;b;".repeat(1000)), 3001);
    assert!(export(&scratch, "folded", &[]).contains("Each recursion is folded"));
    assert_eq!(
        text(&scratch, "folded"),
        "deep;f 1000\ndeep;f;a 1\ndeep;f;a;b 1000\ndeep;f;a;b;a 999\ndeep;f;a;b;c 1\n"
    );
    import("a;b;c;d;e;f;g;h;i;j;k;l;m;".repeat(2000), 26_000);
    assert_refused(&scratch, &["export", "--format", "folded"], "over 200 million frames");
    export(&scratch, "callgrind", &[]);
    assert!(text(&scratch, "callgrind").contains("summary: 26000\n"));
}
