//! What each release stored, in `tests/releases`, still opens with the same figures. `scripts/keep-release` makes
//! those folders, and none is ever changed.

use std::fs;

use serde_json::Value;

use crate::support::{Scratch, finish};

/// A scratch for each release, with a copy of its files.
fn releases() -> Vec<Scratch> {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases")).unwrap();
    let copies = Vec::from_iter(folders.map(|folder| {
        let scratch = Scratch::new();
        scratch.tool("cp", &["-R", folder.unwrap().path().to_str().unwrap(), "kept"]);
        scratch.tool("chmod", &["-R", "a+rX", "kept"]);
        // Again, so that they are the user's own.
        finish(scratch.command("cp").args(["-R", "kept/.", "."])).success();
        scratch
    }));
    assert!(!copies.is_empty());
    copies
}

/// Where `now` lacks or has changed something of `then`. It may have more fields.
fn difference(then: &Value, now: &Value) -> Option<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            then.iter().find_map(|(name, then)| match now.get(name) {
                Some(now) => difference(then, now).map(|place| format!(".{name}{place}")),
                None => Some(format!(".{name} is gone")),
            })
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            let mut pairs = then.iter().zip(now).enumerate();
            pairs.find_map(|(index, (then, now))| {
                difference(then, now).map(|place| format!("[{index}]{place}"))
            })
        }
        (Value::Number(then), Value::Number(now)) if then.as_f64() == now.as_f64() => None,
        _ => (then != now).then(|| format!(" was {then}, and is {now}")),
    }
}

#[test]
fn profiles_and_budgets_give_the_same_figures() {
    for scratch in releases() {
        let figures = fs::read_to_string(scratch.path("figures.jsonl")).unwrap();
        assert!(figures.lines().count() > 20);
        for case in figures.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let arguments: Vec<&str> =
                case["arguments"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
            let ran = scratch.vesper(&[&arguments[..], &["--format", "json"]].concat());
            assert_eq!(case["status"], ran.code.unwrap(), "{arguments:?}: {}", ran.stderr);
            let printed = serde_json::from_str(&ran.stdout).unwrap();
            assert_eq!(difference(&case["printed"], &printed), None, "{arguments:?}");
        }
    }
}

#[test]
fn targets_and_instrumented_files_still_work() {
    for scratch in releases() {
        scratch.vesper(&["run", "counted", "-o", "again.vsp"]).success();
        assert_eq!(scratch.report("functions", &["again.vsp"]).row("lookup")["calls"], 1000);

        finish(&mut scratch.command("./counted")).success();
        let original = fs::read(scratch.path("counted.orig")).unwrap();
        scratch.vesper(&["instrument", "--undo", "counted"]).success();
        assert!(fs::read(scratch.path("counted")).unwrap() == original);

        let methods = scratch.vesper(&["instrument", "--list", "shop.dll"]).success().stdout;
        let has = |fate, name| methods.lines().any(|line| line.contains(fate) && line.contains(name));
        assert!(has("probed", "Check") && has("excluded", "Main"), "{methods}");
    }
}
