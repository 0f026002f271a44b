//! What people type.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use clap::{Arg, ArgAction, Command};
use tempfile::TempDir;
use vesper_classic::{Line, Syntax, clr_env, collect, instrument, report};
use vesper_project::{Change, FILE_NAME, Keys, Launch, Project, words};
use vesper_spec::{Outline, Spec};

/// Arguments, one to a line. After an empty line comes a response file, which every `@` names. Nothing is carried out.
pub fn classic(bytes: &[u8]) -> bool {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("response");
    let mention = [b"@", path.as_os_str().as_bytes(), b"\n"].concat();
    let gap = bytes.windows(2).position(|pair| pair == b"\n\n").unwrap_or(bytes.len());
    let [line, file] = [&bytes[..gap], bytes.get(gap + 2..).unwrap_or_default()]
        .map(|text| Vec::from_iter(text.split(|&byte| byte == b'@')).join(&mention[..]));
    fs::write(&path, file).unwrap();
    let words = line.split(|byte| b"\n\0".contains(byte)).filter(|word| !word.is_empty());
    let words = Vec::from_iter(words.map(|word| OsString::from_vec(word.to_vec())));
    [
        accepts(&collect::CMD, &words, |line| collect::operations(line, &mut Vec::new())),
        accepts(&collect::MON, &words, |line| collect::monitor_plan(line, &mut Vec::new())),
        accepts(&instrument::INSTR, &words, |line| instrument::request(line, &mut Vec::new())),
        accepts(&report::SYNTAX, &words, |line| report::Request::new(line).map(|it| it.destination(".csv"))),
        accepts(&clr_env::CLR_ENV, &words, clr_env::request),
    ]
    .contains(&true)
}

fn accepts<K: Copy, T, E: ToString>(
    syntax: &Syntax<K>,
    words: &[OsString],
    check: impl Fn(&Line<K>) -> Result<T, E>,
) -> bool {
    let line = syntax.read(words).map_err(|error| error.to_string());
    let checked =
        line.and_then(|line| line.as_ref().map(check).transpose().map_err(|error| error.to_string()));
    checked.inspect_err(|error| assert!(!error.is_empty())).is_ok()
}

/// A function spec, and on the next lines names or symbols.
pub fn spec(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let Some(Ok(spec)) = text.lines().next().map(str::parse::<Spec>) else { return false };
    for line in text.lines() {
        let name = vesper_symbols::demangle(line).unwrap_or_else(|| line.to_owned());
        let _ = (spec.matches(&name), spec.alternatives().count(), Outline::of(&name).last_segment());
        vesper_spec::near_names(&spec.to_string(), [&*name]);
        assert!(
            name.parse().is_ok_and(|itself: Spec| itself.matches(&name)) || name.parse::<Spec>().is_err()
        );
    }
    true
}

/// A `vesper.toml`, which must still be sound after each change that is saved.
pub fn project(bytes: &[u8]) -> bool {
    let (folder, keys) = (TempDir::new().unwrap(), keys());
    fs::write(folder.path().join(FILE_NAME), bytes).unwrap();
    let _ = words::split(&String::from_utf8_lossy(bytes));
    let find = || Project::find(folder.path(), &keys).map_err(|error| error.to_string());
    let Ok(project) = find() else { return false };
    let Some(target) = project.targets.last() else { return true };
    Launch::new(&project, target).builds();
    let from = target.properties().get("cwd").cloned().unwrap_or_default();
    let _ = project.change(target.name(), &[Change { key: "cwd".into(), from, to: "a \"b\"".into() }]);
    let changed = find().unwrap();
    assert_eq!(
        (changed.targets.len(), changed.budgets.len()),
        (project.targets.len(), project.budgets.len())
    );
    let left = project.targets.len() - usize::from(changed.remove_target(target.name()).is_ok());
    assert_eq!(find().unwrap().targets.len(), left);
    true
}

/// One option of each kind that `record` has. Its own definition is in the binary, out of reach.
fn keys() -> Keys {
    let option = |name| Arg::new(name).long(name);
    let record = Command::new("record").args([
        option("method").value_parser(["sample", "instrument"]).default_value("sample"),
        option("frequency").value_parser(clap::value_parser!(u64)).help_heading("With --method sample"),
        option("pid"),
        option("exclude").action(ArgAction::Append),
        option("include-small").action(ArgAction::SetTrue),
        Arg::new("command").required(true),
    ]);
    Keys::new(record, |_| Ok(()))
}
