//! The SDK, and programs that are built with it.

mod c;
mod classic;
mod rust;
mod sdk;

use crate::support::{Report, Scratch};

/// With what pkg-config must escape.
const SDK: &str = "the sdk's #1";
const METHODS: [&str; 2] = ["sample", "instrument"];
const STRICT: &str = "-Wall -Wextra -Werror -pedantic -Wno-long-long";

fn with_sdk() -> Scratch {
    let scratch = Scratch::new();
    scratch.vesper(&["sdk", SDK]).success();
    scratch
}

/// Builds `tests/programs/api/NAME.c` as `NAME`, as the manual says to.
#[track_caller]
fn build(scratch: &Scratch, compiler: &str, name: &str) {
    let script = format!(
        r#"export PKG_CONFIG_PATH="$PWD/$1/lib/pkgconfig"
        eval "{compiler} {STRICT} -O2 -g -pthread \"\$2\" -o {name} $(pkg-config --cflags --libs vesper)""#
    );
    scratch.tool("sh", &["-ec", &script, "sh", SDK, &Scratch::source(&format!("api/{name}.c"))]);
}

/// Runs a program in a named session that begins switched off.
#[track_caller]
fn in_paused_session(scratch: &Scratch, method: &str, command: &[&str]) {
    scratch.vesper(&["session", "start", "--paused", "--method", method]).success();
    scratch.vesper(&[&["session", "launch", "--wait", "--"], command].concat()).success();
    scratch.vesper(&["session", "stop"]).success();
}

/// Of these functions, those whose names begin with `in_` must have been recorded, and no others.
#[track_caller]
fn assert_recorded(functions: &Report, names: &[&str], case: &str) {
    for name in names {
        let row = functions.find(name);
        let is_whole =
            |row: &serde_json::Value| row["calls"] == 1 || row["inclusive_samples"].as_u64() >= Some(10);
        match name.rsplit("::").next().unwrap().starts_with("in_") {
            true => assert!(row.is_some_and(is_whole), "{case}: {name} is {row:?}"),
            false => assert_eq!(row, None, "{case}"),
        }
    }
}

/// In order of time.
fn marks(scratch: &Scratch) -> Vec<(u64, String)> {
    let report = scratch.report("marks", &[]);
    let mark =
        |row: &serde_json::Value| Some((row["id"].as_u64()?, row["text"].as_str().unwrap_or("").to_owned()));
    report.rows().iter().filter_map(mark).collect()
}

/// Whether the filter finds anything.
fn is_known(scratch: &Scratch, filter: &str, name: &str) -> bool {
    scratch.vesper(&["report", "--view", "functions", filter, name]).code == Some(0)
}
