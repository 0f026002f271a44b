use super::*;
use crate::support::{finish, have};

/// The allocations, their bytes, and the blocks and bytes that were live at the end.
fn by_valgrind(scratch: &Scratch, command: &[&str]) -> [u64; 4] {
    let mut valgrind = scratch.command("valgrind");
    valgrind.args(["--run-libc-freeres=no", "--run-cxx-freeres=no", "--undef-value-errors=no"]).args(command);
    let text = finish(&mut valgrind).success().stderr.replace(',', "");
    let after = |label| -> Vec<u64> {
        let line = text.split_once(label).unwrap().1.lines().next().unwrap();
        line.split(' ').filter_map(|word| word.parse().ok()).collect()
    };
    let (all, live) = (after("total heap usage:"), after("in use at exit:"));
    [all[0], all[2], live[1], live[0]]
}

#[test]
fn totals_equal_valgrinds() {
    if !have(&["valgrind", "sqlite3", "rustc"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.tool("rustc", &["-O", "-g", "--edition=2021", &Scratch::source("memory/words.rs")]);
    let query =
        "create table t as select value, hex(value) from generate_series(1, 2000); select count(*) from t";
    let totals = || {
        numbers(
            &scratch.report("modules", &[]).0["totals"],
            ["allocations", "bytes", "live_allocations", "live_bytes"],
        )
    };
    let sqlite = ["sqlite3", ":memory:", query];
    record(&scratch, &sqlite);
    assert_eq!(totals(), by_valgrind(&scratch, &sqlite));

    record(&scratch, &["./words", "2000"]);
    let (ours, theirs) = (totals(), by_valgrind(&scratch, &["./words", "2000"]));
    // Rust's start reads /proc/self/maps by lines, and a longer line makes the buffer grow once more.
    assert!(
        ours[0].abs_diff(theirs[0]) <= 1 && ours[1].abs_diff(theirs[1]) <= 512,
        "{ours:?} and {theirs:?}"
    );
    assert_eq!(ours[2..], theirs[2..]);
    let mine = scratch.report("functions", &["--just-my-code"]);
    assert_eq!(own(&mine, "words::forgets"), [3, 1072, 1072]);
}
