//! The classic commands, mostly typed into a shell that finds them by their installed links.

mod console;
mod dotnet;
mod flows;
mod insertions;
mod instrumenter;
mod links;
mod manual;
mod monitor;
mod refusals;
mod report;

use console::{Console, end, request};

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "no '{words}' in:\n{text}");
}
