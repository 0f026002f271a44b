//! `cargo vesper`. Cargo builds and starts the program, with `vesper record` as its runner, so the program gets the
//! folder and the variables that it always has.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{self, Path};
use std::process::{Command, ExitCode};

use anyhow::{Context, anyhow};
use clap::{Arg, ArgAction, Parser};

use super::record::{OWN_FAILURE, say};
use crate::Cli;

const NAME: &str = "cargo-vesper";

/// Cargo's options: the long name, the short one, the value's name, and the help.
const OPTIONS: [(&str, Option<char>, Option<&str>, &str); 15] = [
    ("bin", None, Some("NAME"), "Profile this program [default: the one that `cargo run` would run]"),
    ("example", None, Some("NAME"), "Profile this example"),
    ("test", None, Some("NAME"), "Profile this integration test"),
    ("bench", None, Some("NAME"), "Profile this benchmark"),
    ("lib", None, None, "Profile the library's unit tests"),
    ("package", Some('p'), Some("SPEC"), "The package that has it"),
    (
        "profile",
        None,
        Some("NAME"),
        "The Cargo profile to add debug information to [default: release, or bench]",
    ),
    ("release", Some('r'), None, "The default"),
    ("features", Some('F'), Some("FEATURES"), "As for Cargo"),
    ("all-features", None, None, "As for Cargo"),
    ("no-default-features", None, None, "As for Cargo"),
    ("manifest-path", None, Some("PATH"), "As for Cargo"),
    ("target-dir", None, Some("DIR"), "As for Cargo"),
    ("locked", None, None, "As for Cargo"),
    ("offline", None, None, "As for Cargo"),
];

#[derive(Default)]
struct Line {
    /// By long name.
    cargo: Vec<(&'static str, Option<String>)>,
    record: Vec<String>,
    program: Vec<String>,
}

/// For the help and the man page.
pub fn described() -> clap::Command {
    let arguments = OPTIONS.map(|(long, short, value, help)| {
        let argument = Arg::new(long).long(long).short(short).help(help);
        if let Some(value) = value { argument.value_name(value) } else { argument.action(ArgAction::SetTrue) }
    });
    clap::Command::new(NAME)
        .version(env!("CARGO_PKG_VERSION"))
        .about("Build with optimisation and debug information, and profile the result")
        .override_usage("cargo vesper [OPTIONS] [OPTIONS OF vesper record] [-- ARG...]")
        .args(arguments)
}

/// `None` unless Vesper was run under Cargo's name for it.
pub fn run_if_linked() -> Option<ExitCode> {
    env::args_os().next().filter(|own| Path::new(own).ends_with(NAME))?;
    Some(run().unwrap_or_else(|error| {
        say(&format!("{error:#}"));
        ExitCode::from(OWN_FAILURE)
    }))
}

fn run() -> anyhow::Result<ExitCode> {
    let words = env::args_os().skip(1).map(|word| word.into_string());
    let words: Result<Vec<String>, _> = words.collect();
    let words = words.map_err(|word| anyhow!("{} is not UTF-8. Use `vesper record`", word.display()))?;
    let Line { cargo, record, program } =
        split(words.strip_prefix(&["vesper".to_owned()]).unwrap_or(&words))?;
    if let Some(asked) =
        record.iter().find(|word| ["-h", "--help", "-V", "--version"].contains(&word.as_str()))
    {
        described().get_matches_from([NAME, asked]);
    }
    let vesper = env::current_exe()?.to_string_lossy().into_owned();
    let runner = [vec![vesper, "record".to_owned()], record, vec!["--".to_owned()]].concat();
    // A mistake is found before the build, and not after it.
    if let Err(error) = Cli::try_parse_from(runner.iter().map(String::as_str).chain(["PROGRAM"])) {
        error.print()?;
        return Ok(ExitCode::from(OWN_FAILURE));
    }

    let given = |name| cargo.iter().find(|(long, _)| *long == name);
    let (verb, usual) = match given("test").or(given("lib")) {
        _ if given("bench").is_some() => ("bench", "bench"),
        Some(_) => ("test", "release"),
        None => ("run", "release"),
    };
    let base = given("profile").and_then(|(_, name)| name.as_deref()).unwrap_or(usual);
    // A profile of its own leaves the user's builds as they are. These JSON values are TOML too.
    let settings = [
        format!("profile.vesper.inherits={}", serde_json::json!(base)),
        "profile.vesper.debug=true".to_owned(),
        "profile.vesper.strip=false".to_owned(),
        format!("target.{}-unknown-linux-gnu.runner={}", env::consts::ARCH, serde_json::json!(runner)),
    ];
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command
        .args([verb, "--profile", "vesper"])
        .args(settings.iter().flat_map(|setting| ["--config", setting]));
    for (long, value) in cargo.iter().filter(|(long, _)| !["profile", "release"].contains(long)) {
        command.arg(format!("--{long}")).args(value);
    }
    Err(command.arg("--").args(program).exec()).context("cannot run cargo")
}

fn split(words: &[String]) -> anyhow::Result<Line> {
    let (mut line, mut words) = (Line::default(), words.iter().cloned());
    while let Some(word) = words.next().filter(|word| word != "--") {
        let (flag, joined) = word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value)));
        let mut value =
            || joined.map(str::to_owned).or_else(|| words.next()).context(format!("{flag} needs a value"));
        let is_it = |long, short: Option<char>| {
            flag == format!("--{long}") || short.is_some_and(|it| flag == format!("-{it}"))
        };
        match OPTIONS.iter().find(|&&(long, short, ..)| is_it(long, short)) {
            Some(&(long, _, takes, _)) => line.cargo.push((long, takes.map(|_| value()).transpose()?)),
            // Tests run in their package's folder.
            None if is_it("output", Some('o')) => {
                line.record.push(format!("--output={}", path::absolute(value()?)?.display()))
            }
            None => line.record.push(word),
        }
    }
    line.program = words.collect();
    Ok(line)
}
