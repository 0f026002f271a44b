//! The CI recipe in `docs/budgets.md`.

use std::fs;

use super::assert_says;
use crate::support::{Scratch, finish, have};

const MANUAL: &str = include_str!("../../../docs/budgets.md");

fn block(language: &str) -> &'static str {
    let recipe = MANUAL.split("## In CI").nth(1).unwrap();
    recipe.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn actionlint_accepts_the_workflow() {
    if have(&["actionlint"]) {
        let scratch = Scratch::new();
        fs::write(scratch.path("budgets.yml"), block("yaml")).unwrap();
        scratch.tool("actionlint", &["budgets.yml"]);
    }
}

#[test]
fn its_commands_catch_a_rise() {
    let scratch = Scratch::new();
    for (folder, flags) in [("base", "-DMORE=0"), ("new", "-DMORE=10")] {
        finish(scratch.command("mkdir").args(["-p", &format!("{folder}/target/release")])).success();
        scratch.compile("gcc", "comparing/shop.c", &format!("{folder}/target/release/shop"), &[flags]);
    }
    fs::write(scratch.path("new/vesper.toml"), block("toml")).unwrap();
    let commands = block("yaml").lines().map(str::trim).filter(|line| line.starts_with("vesper "));
    let script =
        format!("vesper() {{ ../.vesper \"$@\"; }}; cd new\n{}", commands.collect::<Vec<_>>().join("\n"));
    let mut shell = scratch.command("bash");
    let ran = finish(shell.args(["-ec", &script]).env("GITHUB_STEP_SUMMARY", "summary.md"));
    assert_eq!(ran.code, Some(1), "{ran:?}");
    assert_says(&ran.stdout, "import › lookup");
    assert_says(&fs::read_to_string(scratch.path("new/summary.md")).unwrap(), "**broken**");
    assert!(scratch.path("new/budgets.xml").exists());
}
