use super::*;

const ALLOCATIONS: MakeView = |selection| {
    let options = TreeOptions { trim: Some(2.0), fold: Some(1.0), ..TreeOptions::default() };
    View::Allocations(selection.allocations(options).unwrap())
};
const LIFETIMES: MakeView = |selection| View::Lifetimes(selection.lifetimes().unwrap());

fn shop(period_bytes: Option<u64>) -> Profile {
    Sketch::launch("/src/app")
        .of_memory(period_bytes)
        .objects("main;import;parse", ("Shop.Order", 40), [900, 60, 30, 0, 10])
        .objects("main;import;parse;libtext!Split", ("System.String", 30), [3000, 0, 0, 0, 0])
        .objects("main;copy", ("Shop.Order", 40), [500, 0, 0, 0, 0])
        .objects("main;load", ("System.Byte[]", 100_000), [0, 0, 0, 2, 1])
        .objects("main;log", ("Shop.Note", 24), [1, 0, 0, 0, 0])
        .finish()
}

fn words(profile: &Profile, view: MakeView) -> String {
    let text = with_report(profile, view, |report, options| {
        to_text(report, options, Terminal { width: 100, colour: false })
    });
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn json(profile: &Profile, view: MakeView) -> serde_json::Value {
    let mut bytes = Vec::new();
    with_report(profile, view, |report, options| write_json(report, options, &mut bytes)).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no \"{phrase}\" in: {text}"));
}

#[test]
fn the_summary_lists_functions_and_types() {
    assert_has(
        &words(&shop(None), SUMMARY),
        &[
            "Allocated 450 KB in 4,504 allocations Live 100 KB at the end, in 11 blocks Peak 450 KB by 0.050 s",
            "Allocating most often allocs short-lived parse 4,000 89%",
            "Types with most bytes bytes allocs System.Byte[] 300 KB 67% 3 System.String 90 KB 20% 3,000 Shop.Order 60 KB",
            "Types with most instances allocs bytes System.String 3,000 67% 90 KB Shop.Order 1,500",
        ],
    );
}

#[test]
fn each_type_is_the_root_of_its_paths() {
    let view = json(&shop(None), ALLOCATIONS);
    let rows = view["rows"].as_array().unwrap().iter().filter(|row| row["type"] == "Shop.Order");
    let rows = rows.map(|row| {
        format!("{} {} {}", row["depth"], row["function"].as_str().unwrap(), row["inclusive_bytes"])
    });
    assert_eq!(
        Vec::from_iter(rows),
        ["0 Shop.Order 60000", "1 main 60000", "2 import 40000", "2 copy 20000"]
    );
    assert_eq!(view["rows"][0]["exclusive_bytes"], 300_000);
    assert_has(
        &words(&shop(None), ALLOCATIONS),
        &["Allocations by type", "Trimmed: 1 subtree", "Hot path System.Byte[] › main › load 67%"],
    );
}

#[test]
fn lifetimes_give_the_generation_of_death_and_mark_estimates() {
    let orders = &json(&shop(None), LIFETIMES)["rows"][2];
    let fields = ["instances", "bytes", "gen0_instances", "gen1_bytes", "gen2_instances", "live_instances"];
    assert_eq!(fields.map(|field| orders[field].as_u64().unwrap()), [1500, 60_000, 1400, 2400, 30, 10]);
    assert_has(&words(&shop(None), LIFETIMES), &["1,500 60 KB 1,400 60 30 · 10 400 B Shop.Order"]);
    assert_has(&words(&shop(Some(4096)), LIFETIMES), &["~1,500 ~60 KB ~1,400", "~ marks an estimate"]);
    assert_eq!(json(&shop(Some(4096)), LIFETIMES)["rows"][0]["estimated"][0], "instances");
}

#[test]
fn a_process_that_has_ended_adds_nothing_to_the_heap() {
    let mut profile = Sketch::launch("/src/app")
        .of_memory(None)
        .objects("main", ("A", 100), [0, 0, 0, 0, 1])
        .spawn(0, "/src/app")
        .objects("main", ("A", 10), [0, 0, 0, 0, 1])
        .finish();
    profile.processes[0].end_ns = Some(profile.heap.sizes[0].time_ns - 1);
    let sizes = json(&profile, SUMMARY)["heap_sizes"].as_array().unwrap().clone();
    let bytes = Vec::from_iter(sizes.iter().map(|size| size["bytes"].as_u64().unwrap()));
    assert_eq!(bytes, [100, 0, profile.heap.sizes[1].bytes]);
}
