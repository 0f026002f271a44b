//! The sheets of a profile of contention.

use serde_json::json;
use vesper_analysis::{Caveat, LockSummary, Report, Resources, WaitRow, WorkRow, lock_kind};
use vesper_profile::Class;

use super::{Sheet, fields, heap};

pub(super) fn resources<'r>(view: &'r Resources<'r>, report: &'r Report<'r>) -> Sheet<'r> {
    fields::call_tree(&view.tree.rows, view.tree.options.fold.is_some(), report)
        .resource(move |i| view.classes[i])
        .with("on_path", move |i| i < view.hot_rows)
}

impl<'r> Sheet<'r> {
    fn resource(self, class: impl Fn(usize) -> Option<(&'r str, &'r Class)> + Copy + 'r) -> Sheet<'r> {
        self.with("resource", move |i| class(i).map(|(name, _)| name))
            .with("kind", move |i| class(i).map(|(_, class)| lock_kind(class)))
    }
}

pub(super) fn summary_sheets<'r>(
    summary: &'r LockSummary<'r>,
    report: &'r Report<'r>,
) -> Vec<(String, Sheet<'r>)> {
    let locks = &summary.locks;
    let of_locks = Sheet::new(locks.len())
        .function_row(report, move |i| &locks[i].0)
        .resource(move |i| Some((&*locks[i].0.function.name, locks[i].1)));
    let list = |rows: &'r [WorkRow<'r>]| heap::listed(Sheet::new(rows.len()), report, move |i| &rows[i]);
    let sheets = [
        ("locks", of_locks),
        ("waiters", list(&summary.waiters)),
        ("holders", list(&summary.holders)),
        ("stuck", waits(&summary.stuck)),
    ];
    sheets.map(|(name, sheet)| (name.to_owned(), sheet)).into()
}

/// The three lists as one table, for CSV.
pub(super) fn summary_lists<'r>(summary: &'r LockSummary<'r>, report: &'r Report<'r>) -> Sheet<'r> {
    let all = move || {
        let list = |name, rows: &'r [WorkRow<'r>]| rows.iter().map(move |work| (name, &work.row));
        let locks = summary.locks.iter().map(|(row, _)| ("locks", row));
        locks.chain(list("waiters", &summary.waiters)).chain(list("holders", &summary.holders))
    };
    let entry = move |i: usize| all().nth(i).expect("the sheet has a row for each");
    Sheet::new(all().count()).with("list", move |i| entry(i).0).function_row(report, move |i| entry(i).1)
}

fn waits<'r>(rows: &'r [WaitRow<'r>]) -> Sheet<'r> {
    Sheet::new(rows.len())
        .with("tid", move |i| rows[i].thread.tid)
        .with("thread", move |i| &*rows[i].thread.name)
        .with("resource", move |i| &*rows[i].resource.name)
        .with("function", move |i| rows[i].function.map(|function| &*function.name))
        .with("file", move |i| rows[i].file)
        .with("line", move |i| rows[i].line)
        .with("start_ns", move |i| rows[i].wait.start_ns)
        .with("end_ns", move |i| rows[i].wait.end_ns)
        .with("holder_tid", move |i| rows[i].wait.holder_tid)
}

pub(super) fn quality(report: &Report) -> serde_json::Value {
    let cut_stacks = report
        .profile
        .quality
        .cut_stacks
        .iter()
        .map(|cut| json!({"reason": cut.reason, "waits": cut.samples}));
    let set_aside = report.trust.caveats.iter().find_map(|caveat| match caveat {
        Caveat::SetAside { waits, threads } => Some(
            json!({"threads": threads, "blocked_ns": waits.iter().map(|share| share.weight).sum::<u64>()}),
        ),
        _ => None,
    });
    json!({
        "set_aside": set_aside,
        "truncated_contentions": report.trust.truncated_samples,
        "cut_stacks": cut_stacks.collect::<serde_json::Value>(),
    })
}
