//! The sheets of the slowest calls.

use serde_json::json;
use vesper_analysis::{Difference, Function, Report, Slowest};

use super::{Sheet, Value};

pub(super) fn rows<'r>(view: &'r Slowest<'r>, report: &'r Report<'r>) -> Sheet<'r> {
    let (row, call) = (move |i: usize| &view.rows[i], move |i: usize| &view.calls[view.rows[i].call]);
    let mut sheet = Sheet::new(view.rows.len())
        .with("call", move |i| call(i).rank as u64)
        .with("depth", move |i| row(i).depth as u64)
        .with("pid", move |i| call(i).process.pid)
        .with("tid", move |i| call(i).thread.tid)
        .with("thread", move |i| &*call(i).thread.name)
        .with("start_ns", move |i| call(i).kept.start_ns)
        .with("off_core_ns", move |i| row(i).off_core_ns)
        .with("typical_calls", move |i| row(i).typical.map(|(calls, _)| calls))
        .with("typical_inclusive_ns", move |i| row(i).typical.map(|(_, ns)| ns))
        .function_row(report, move |i| &row(i).row);
    let estimated = sheet.fields.pop().expect("the figures end with their estimates");
    sheet.with(estimated.name, move |i| match (estimated.of_row)(i) {
        Value::Names(mut names) => {
            names.extend(row(i).is_total_estimated().then_some("off_core_ns"));
            names.extend(row(i).is_typical_estimated.then_some("typical_inclusive_ns"));
            Value::Names(names)
        }
        others => others,
    })
}

/// The members of JSON that come before the rows.
pub(super) fn lists<'r>(view: &'r Slowest<'r>, report: &'r Report<'r>) -> [(&'static str, Sheet<'r>); 2] {
    let call = move |i: usize| &view.calls[i];
    let calls = Sheet::new(view.calls.len())
        .with("function", move |i| &*call(i).function.name)
        .with("call", move |i| call(i).rank as u64)
        .with("elapsed_ns", move |i| call(i).kept.elapsed_ns)
        .with("start_ns", move |i| call(i).kept.start_ns)
        .with("pid", move |i| call(i).process.pid)
        .with("tid", move |i| call(i).thread.tid)
        .with("thread", move |i| &*call(i).thread.name)
        .with("callers", move |i| names(&call(i).callers))
        .with("abridged", move |i| call(i).kept.is_abridged)
        .with("differences", move |i| {
            call(i).differences.iter().map(difference).collect::<serde_json::Value>()
        });
    let functions = Sheet::new(view.functions.len()).function_row(report, move |i| &view.functions[i]);
    [("functions", functions), ("calls", calls)]
}

fn names(functions: &[&Function]) -> serde_json::Value {
    functions.iter().map(|function| &*function.name).collect()
}

fn difference(it: &Difference) -> serde_json::Value {
    json!({
        "function": it.function.name,
        "via": names(&it.via),
        "extra_ns": it.extra_ns,
        "off_core_ns": it.off_core_ns,
        "calls": it.calls,
        "typical_calls": it.typical_calls,
        "estimated": if it.is_estimate { &["extra_ns", "off_core_ns"][..] } else { &[] },
    })
}
