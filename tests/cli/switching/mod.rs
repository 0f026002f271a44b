//! Probes under the switches, and processes that join by themselves.

mod joining;
mod model;
mod regions;
mod rule;

use crate::support::Scratch;

/// Builds `NAME.c` against the SDK.
fn built_with_api(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.vesper(&["sdk", "sdk"]).success();
    let rpath = format!("-Wl,-rpath,{}", scratch.path("sdk/lib").display());
    scratch.compile(
        "gcc",
        &format!("switching/{name}.c"),
        name,
        &["-Isdk/include", "-Lsdk/lib", "-lvesper", &rpath],
    );
    scratch
}

#[track_caller]
fn session(scratch: &Scratch, line: &str) -> String {
    let words: Vec<&str> = ["session"].into_iter().chain(line.split(' ')).collect();
    scratch.vesper(&words).success().stdout
}
