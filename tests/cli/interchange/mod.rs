//! Other tools' formats, each held against a reader or a writer of that format.

mod damage;
mod export;
mod folded;
mod names;
mod perf;
mod pprof;
mod readers;

use std::collections::BTreeMap;

use crate::support::{Report, Scratch};

/// By function, its own and its inclusive value.
type Costs = BTreeMap<String, (u64, u64)>;

/// `fields` are the exclusive and the inclusive one.
fn costs(functions: &Report, fields: [&str; 2], factor: u64) -> Costs {
    let mut costs = Costs::new();
    for row in functions.rows() {
        let [own, total] = fields.map(|field| row[field].as_u64().unwrap() * factor);
        let sum = costs.entry(row["function"].as_str().unwrap().to_owned()).or_default();
        *sum = (sum.0 + own, sum.1 + total);
    }
    costs.retain(|_, (_, total)| *total > 0);
    costs
}

const SAMPLES: [&str; 2] = ["exclusive_samples", "inclusive_samples"];

fn with_orders(flags: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("cc", "interchange/orders.c", "orders", flags);
    scratch
}

/// Of the newest profile, to a file with the format's name. Gives the warnings.
#[track_caller]
fn export(scratch: &Scratch, format: &str, options: &[&str]) -> String {
    scratch.vesper(&[&["export", "--format", format, "-o", format], options].concat()).success().stderr
}

#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &[&str], phrase: &str) {
    let outcome = scratch.vesper(arguments);
    assert!(outcome.code == Some(2) && outcome.stderr.contains(phrase), "{arguments:?}: {outcome:?}");
}
