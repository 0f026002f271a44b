//! Many processes and deep recursions, in small. `survey/stress` has the full sizes.

use crate::support::Scratch;

fn recorded(options: &[&str], kind: &str, count: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("cc", "scale/stress.c", "stress", &[]);
    scratch.record(
        &[&["--method", "instrument", "-o", "run.vsp"], options, &["./stress", kind, count]].concat(),
    );
    scratch
}

#[test]
fn a_classic_summary_gives_each_process_its_own_calls() {
    let scratch = recorded(&[], "processes", "30");
    scratch.vesper(&["classic", "VSPerfReport", "run.vsp", "/Summary:Function"]).success();
    let mut table = csv::Reader::from_path(scratch.path("run_FunctionSummary.csv")).unwrap();
    let mut column = |title| table.headers().unwrap().iter().position(|it| it == title).unwrap();
    let [name, calls, pid] = ["Function Name", "Number of Calls", "Process ID"].map(&mut column);
    let rows = table.records().map(Result::unwrap).filter(|row| &row[name] == "work");
    let rows = Vec::from_iter(rows.map(|row| (row[pid].to_owned(), row[calls].to_owned())));
    assert_eq!(std::collections::BTreeSet::from_iter(&rows).len(), 30, "{rows:?}");
    assert!(rows.len() == 30 && rows.iter().all(|(_, calls)| calls == "1"), "{rows:?}");
}

#[test]
fn a_slow_calls_recursion_is_one_row() {
    let scratch = recorded(&["--slowest", "descend", "--include", "descend;spin"], "recursion", "2000");
    let text =
        scratch.vesper(&["report", "--view", "slowest", "--just-my-code", "--no-trim"]).success().stdout;
    assert!(text.contains("descend ×2,000") && text.lines().count() < 60, "{text}");
}
