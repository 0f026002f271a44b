//! What each format's reader makes of an export.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use serde_json::Value;

use super::Costs;
use crate::support::Scratch;

pub fn text(scratch: &Scratch, file: &str) -> String {
    fs::read_to_string(scratch.path(file)).unwrap()
}

pub fn json(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&text(scratch, file)).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn charge(costs: &mut Costs, stack: &[&str], weight: u64) {
    costs.entry(stack[stack.len() - 1].to_owned()).or_default().0 += weight;
    for name in BTreeSet::from_iter(stack) {
        costs.entry((*name).to_owned()).or_default().1 += weight;
    }
}

/// `unit` is one that leaves the values whole.
pub fn pprof(scratch: &Scratch, file: &str, unit: &str, options: &[&str]) -> Costs {
    let usual =
        ["tool", "pprof", "-top", "-nodefraction=0", "-nodecount=0", "-symbolize=none", "-unit", unit];
    let top = scratch.tool("go", &[&usual, options, &[file]].concat()).stdout;
    let rows = top.lines().skip_while(|line| !line.contains("flat%")).skip(1).map(|line| {
        let words: Vec<&str> = line.split_whitespace().collect();
        let number = |word: &str| word.trim_end_matches(char::is_alphabetic).parse::<u64>().unwrap();
        let name = words[5..].join(" ").replace(" (inline)", "").replace(" (partial-inline)", "");
        (name, (number(words[0]), number(words[3])))
    });
    rows.collect()
}

/// Of the first event.
pub fn callgrind(scratch: &Scratch, program: &str) -> Costs {
    let mut costs = Costs::new();
    for inclusive in ["--inclusive=no", "--inclusive=yes"] {
        let arguments = [inclusive, "--threshold=100", "--auto=no", "--show-percs=no", "callgrind"];
        let annotated = scratch.tool("callgrind_annotate", &arguments);
        assert_eq!(annotated.stderr, "");
        for line in annotated.stdout.lines().skip_while(|line| !line.contains("file:function")).skip(2) {
            let Some((cost, rest)) = line.trim().split_once(' ') else { continue };
            let name = rest.split_once(':').unwrap().1;
            let name = name.rsplit_once(" [").map_or(name, |(name, _)| name);
            let (own, total) = costs.entry(name.to_owned()).or_default();
            *(if inclusive.ends_with("yes") { total } else { own }) +=
                cost.replace(',', "").parse().unwrap_or(0);
        }
    }
    costs.retain(|name, (_, total)| name != program && *total > 0);
    costs
}

pub fn folded(scratch: &Scratch) -> Costs {
    let mut costs = Costs::new();
    for line in text(scratch, "folded").lines() {
        let (stack, count) = line.rsplit_once(' ').unwrap();
        charge(&mut costs, &stack.split(';').skip(1).collect::<Vec<_>>(), count.parse().unwrap());
    }
    costs
}

/// The title of each box of a flame graph, as its name and its width.
pub fn boxes(svg: &str) -> Vec<(String, u64)> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(svg, options).unwrap();
    assert_eq!(document.descendants().filter(|node| node.has_tag_name("script")).count(), 1);
    let titles = document.descendants().filter(|node| node.has_tag_name("title")).map(|title| {
        let (name, amount) = title.text().unwrap().rsplit_once(" (").unwrap();
        (name.to_owned(), amount.split(' ').next().unwrap().replace(',', "").parse().unwrap())
    });
    titles.collect()
}

pub fn inferno(scratch: &Scratch) -> Vec<(String, u64)> {
    let mut svg = Vec::new();
    inferno::flamegraph::from_lines(&mut Default::default(), text(scratch, "folded").lines(), &mut svg)
        .unwrap();
    boxes(std::str::from_utf8(&svg).unwrap())
}

pub fn speedscope(scratch: &Scratch) -> Costs {
    let (file, mut costs) = (json(scratch, "speedscope"), Costs::new());
    let name =
        |frame: &Value| file["shared"]["frames"][frame.as_u64().unwrap() as usize]["name"].as_str().unwrap();
    for profile in list(&file["profiles"]) {
        assert_eq!(list(&profile["samples"]).len(), list(&profile["weights"]).len());
        for (stack, weight) in list(&profile["samples"]).iter().zip(list(&profile["weights"])) {
            charge(&mut costs, &list(stack).iter().map(name).collect::<Vec<_>>(), weight.as_u64().unwrap());
        }
    }
    costs
}

/// In nanoseconds. Each thread's events must be in order and nest.
pub fn chrome(scratch: &Scratch) -> Costs {
    let (file, mut costs, mut threads) = (json(scratch, "chrome"), Costs::new(), HashMap::new());
    for event in list(&file["traceEvents"]).iter().filter(|event| event["ph"] == "B" || event["ph"] == "E") {
        let (stack, since): &mut (Vec<&str>, u64) =
            threads.entry((&event["pid"], &event["tid"])).or_default();
        let now = (event["ts"].as_f64().unwrap() * 1e3).round() as u64;
        let passed = now.checked_sub(std::mem::replace(since, now)).unwrap();
        if !stack.is_empty() {
            charge(&mut costs, stack, passed);
        }
        match event["name"].as_str().unwrap() {
            name if event["ph"] == "B" => stack.push(name),
            name => assert_eq!(stack.pop(), Some(name)),
        }
    }
    assert!(threads.values().all(|(stack, _)| stack.is_empty()));
    costs
}

pub fn firefox(scratch: &Scratch) -> Costs {
    let mut costs = Costs::new();
    for thread in list(&json(scratch, "firefox")["threads"]) {
        let cell =
            |table: &str, column: &str, row: &Value| &thread[table][column][row.as_u64().unwrap() as usize];
        let samples = &thread["samples"];
        assert!(list(&samples["time"]).is_sorted_by_key(|time| time.as_f64()));
        for (stack, weight) in list(&samples["stack"]).iter().zip(list(&samples["weight"])) {
            let callers = std::iter::successors(Some(stack), |stack| {
                Some(cell("stackTable", "prefix", stack)).filter(|prefix| !prefix.is_null())
            });
            let names = callers.map(|stack| {
                let function = cell("frameTable", "func", cell("stackTable", "frame", stack));
                thread["stringArray"][cell("funcTable", "name", function).as_u64().unwrap() as usize]
                    .as_str()
                    .unwrap()
            });
            let mut names: Vec<&str> = names.collect();
            names.reverse();
            let factor = if samples["weightType"] == "tracing-ms" { 1e6 } else { 1.0 };
            charge(&mut costs, &names, (weight.as_f64().unwrap() * factor).round() as u64);
        }
    }
    costs
}
