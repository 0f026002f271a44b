use std::collections::BTreeMap;

use super::{SAMPLES, assert_refused, costs, with_orders};
use crate::support::{Report, Scratch, finish, have};

#[track_caller]
pub fn record(scratch: &Scratch, options: &str) {
    // An ordinary user may not ask for the kernel's part of a stack.
    perf(scratch, &format!("record -o perf.data --user-callchains {options}"));
}

#[track_caller]
fn perf(scratch: &Scratch, line: &str) -> String {
    finish(scratch.command("sh").args(["-c", &format!("perf {line}")])).success().stdout
}

/// By the sort key, perf's samples and the sum of their periods.
fn perf_report(scratch: &Scratch, key: &str) -> BTreeMap<String, (u64, u64)> {
    let report =
        perf(scratch, &format!("report --stdio -q --no-children -g none -F sample,period,{key} -s {key}"));
    let rows = report.lines().filter(|line| !line.trim().is_empty()).map(|line| {
        let words: Vec<&str> = line.split_whitespace().collect();
        (words[words.len() - 1].to_owned(), (words[0].parse().unwrap(), words[1].parse().unwrap()))
    });
    rows.collect()
}

#[track_caller]
fn import(scratch: &Scratch, options: &[&str]) -> Report {
    scratch.vesper(&[&["import", "perf.data", "-o", "a.vsp"], options].concat()).success();
    scratch.report("functions", &[])
}

#[test]
fn samples_are_counted_as_perf_report_counts_them() {
    if !have(&["perf"]) {
        return;
    }
    for (flags, options) in [
        (&["-fno-omit-frame-pointer"][..], "-g ./orders"),
        (&[], "--call-graph dwarf ./orders"),
        (&["-no-pie"], "--call-graph dwarf -z ./orders"),
        (&[], "--call-graph dwarf -o - ./orders > perf.data"),
    ] {
        let scratch = with_orders(flags);
        record(&scratch, &format!("-e cpu-clock:u -F 999 {options}"));
        let (functions, symbols) = (import(&scratch, &[]), perf_report(&scratch, "sym"));
        let own = |name: &str| costs(&functions, SAMPLES, 1).get(name).map_or(0, |cost| cost.0);
        assert_eq!(
            functions.samples(),
            symbols.values().map(|(samples, _)| samples).sum::<u64>(),
            "{options}"
        );
        // perf counts an inlined function with the one that holds it.
        let tree = scratch.report("call-tree", &[]);
        let stacks = tree.stacks();
        let is_real = |name: &&&str| !["spin_inline", "clock_ms"].contains(name);
        let held = |name: &str| {
            let ending = stacks.iter().filter(|(stack, _)| stack.iter().rfind(is_real) == Some(&name));
            ending.map(|(_, samples)| samples).sum::<u64>()
        };
        assert_eq!([held("tax"), held("price")], [symbols["tax"].0, symbols["price"].0], "{options}");
        let period_ns = functions.0["run"]["period_ns"].as_u64().unwrap();
        assert_eq!(held("tax") * period_ns, symbols["tax"].1, "{options}");
        assert_eq!(
            scratch.report("functions", &["--thread", "worker"]).samples(),
            perf_report(&scratch, "comm")["worker"].0
        );

        let whole = ["main", "descend", "descend", "descend", "descend", "price", "spin_inline"];
        let found = stacks.iter().find(|(stack, _)| stack.ends_with(&whole));
        let (stack, samples) = found.unwrap_or_else(|| panic!("{options}: {stacks:#?}"));
        assert_eq!(*samples, own("spin_inline"), "{options}");
        assert!(options.starts_with("-g") || stack.starts_with(&["orders", "_start"]), "{stack:?}");
    }
}

#[test]
fn an_event_is_chosen_and_weighed_by_its_periods() {
    if !have(&["perf"]) {
        return;
    }
    let scratch = with_orders(&[]);
    record(&scratch, "-e page-faults:u -e cpu-clock:u -F 999 sh -c './orders; true'");
    let script = perf(&scratch, "script -F comm,period,event");
    let periods = |event: &str, program: &str| {
        let lines = script.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let chosen = lines.filter(|words| words[2].starts_with(event) && words[0].starts_with(program));
        chosen.map(|words| words[1].parse().unwrap()).collect::<Vec<u64>>()
    };
    let faults = import(&scratch, &[]);
    assert_eq!(faults.0["totals"]["events"], periods("page-faults", "").iter().sum::<u64>());
    let notices = faults.0["quality"]["notices"].to_string();
    assert!(
        notices.contains("cpu-clock:u, import with --event") && notices.contains("no stacks"),
        "{notices}"
    );
    assert_eq!(import(&scratch, &["--event", "cpu-clock"]).samples(), periods("cpu-clock", "").len() as u64);
    let of_orders = periods("cpu-clock", "orders").len() + periods("cpu-clock", "worker").len();
    assert_eq!(scratch.report("functions", &["--process", "orders"]).samples(), of_orders as u64);
    assert_refused(
        &scratch,
        &["import", "perf.data", "--event", "cycles"],
        "It has page-faults:u, cpu-clock:u",
    );
}

#[test]
fn a_rebuilt_program_is_never_taken_for_the_one_that_ran() {
    if !have(&["perf"]) {
        return;
    }
    let scratch = with_orders(&[]);
    record(&scratch, "-e cpu-clock:u -F 499 --call-graph dwarf ./orders");
    let before = costs(&import(&scratch, &[]), SAMPLES, 1);
    scratch.tool("install", &["-D", "orders", "kept/orders"]);
    scratch.compile("cc", "interchange/orders.c", "orders", &["-O0"]);
    assert_eq!(costs(&import(&scratch, &[]), SAMPLES, 1), before, "from perf's own cache");

    scratch.tool("rm", &["-r", ".debug"]);
    let functions = import(&scratch, &[]);
    assert!(
        functions.find("tax").is_none() && functions.0["quality"]["notices"].to_string().contains("rebuilt")
    );
    assert_eq!(costs(&import(&scratch, &["--symbol-path", "kept"]), SAMPLES, 1)["tax"], before["tax"]);

    scratch.tool("sh", &["-c", "truncate -s $(($(wc -c < perf.data) / 2)) perf.data"]);
    let half = import(&scratch, &[]);
    assert!(
        half.samples() < functions.samples()
            && half.0["quality"]["notices"].to_string().contains("cut short")
    );
}
