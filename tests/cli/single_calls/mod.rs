//! Percentiles, `--slowest` and `--timeline`.

mod percentiles;
mod slowest;
mod timeline;

use crate::support::Scratch;

const MS: u64 = 1_000_000;

fn requests() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc", "single_calls/requests.c", "requests", &[]);
    scratch
}
