//! The table in `docs/classic.md`, held against the tools' own tables and the modern commands' help.

use std::collections::BTreeMap;

use vesper_classic::{Syntax, clr_env, collect, instrument, report};

use crate::support::Scratch;

const MANUAL: &str = include_str!("../../../docs/classic.md");

/// Each row's tools, classic flags and modern form.
fn rows() -> impl Iterator<Item = [&'static str; 3]> {
    let table = MANUAL.lines().skip_while(|line| !line.starts_with("| Tool | Classic | Modern |")).skip(2);
    table.take_while(|line| line.starts_with('|')).map(|line| {
        line.trim_matches('|').split(" | ").map(str::trim).collect::<Vec<_>>().try_into().expect(line)
    })
}

fn code_in(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2)
}

fn assert_lists<K: Copy>(short_name: &str, syntax: &Syntax<K>) {
    // A flag is refused if each row about it says so.
    let mut listed = BTreeMap::new();
    for [_, classic, modern] in rows().filter(|[tools, ..]| tools.split(", ").any(|tool| tool == short_name))
    {
        for name in code_in(classic).map(|flag| flag[1..].split([':', '[']).next().unwrap()) {
            *listed.entry(name).or_insert(true) &= modern.starts_with("Refused");
        }
    }
    let known = syntax.flags.iter().flat_map(|flag| flag.names().map(|name| (name, flag.is_refused())));
    assert_eq!(listed, known.collect(), "{short_name}");
}

#[test]
fn the_table_has_every_flag_and_no_other() {
    assert_lists("Cmd", &collect::CMD);
    assert_lists("Mon", &collect::MON);
    assert_lists("Instr", &instrument::INSTR);
    assert_lists("Report", &report::SYNTAX);
    assert_lists("Env", &clr_env::CLR_ENV);
}

#[test]
fn the_modern_commands_in_the_table_exist() {
    let scratch = Scratch::new();
    let ours = |code: &&str| {
        ["session ", "instrument ", "report ", "symbolize", "doctor", "env"]
            .iter()
            .any(|it| code.starts_with(it))
    };
    let commands: Vec<_> = rows().flat_map(|[.., modern]| code_in(modern)).filter(ours).collect();
    assert!(commands.len() > 30);
    for command in commands {
        let mut words: Vec<_> =
            command.split(' ').take(if command.starts_with("session") { 2 } else { 1 }).collect();
        words.push("--help");
        let help = scratch.vesper(&words).success().stdout;
        for flag in command.split(' ').filter(|word| word.starts_with('-') && *word != "--") {
            assert!(help.split([' ', ',', '\n']).any(|word| word == flag), "{command}: no {flag}");
        }
    }
}
