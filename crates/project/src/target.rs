use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toml_edit::Table;

use crate::error::Fault;
use crate::keys::Typed;
use crate::setting::Setting;
use crate::{Key, Keys, Kind, ProjectError};

/// The keys that say what to record, of which a target has one.
const SUBJECTS: [&str; 3] = ["command", "process", "pid"];

/// One `[[target]]`.
#[derive(Clone, Debug)]
pub struct Target {
    settings: BTreeMap<String, Setting>,
    /// By key. They win over the settings' text.
    typed_paths: BTreeMap<String, PathBuf>,
}

impl Target {
    pub(crate) fn read(table: &Table, keys: &Keys) -> Result<Target, Fault> {
        let (mut target, mut spans) =
            (Target { settings: BTreeMap::new(), typed_paths: BTreeMap::new() }, Vec::new());
        for (typed, item) in table {
            let span = table.key(typed).and_then(|key| key.span());
            let fault = |cause| Fault::at(span.clone(), cause);
            let key = keys.named(typed).map_err(fault)?;
            let setting = Setting::from_toml(key, item).map_err(fault)?;
            if key.option.is_some() {
                keys.judge_value(key, &setting).map_err(fault)?;
            }
            if target.settings.insert(key.name.clone(), setting).is_some() {
                return Err(fault(format!("`{}` is given twice. Keep one", key.name)));
            }
            spans.push((key.name.as_str(), span));
        }
        if target.name().is_empty() {
            return Err(Fault::at(
                table.span(),
                "this target has no name. Add one, such as name = \"import\"",
            ));
        }
        if target.name().starts_with('-') || target.name().contains(|it: char| it == '/' || it.is_control()) {
            let span = table.key("name").and_then(|key| key.span());
            return Err(Fault::at(
                span,
                "a name is part of a file's name, so it cannot start with - or hold a /",
            ));
        }
        target.check(keys).map_err(|cause| {
            // The last key without which all is well.
            let is_culprit = |name: &str| {
                let mut rest = target.clone();
                rest.settings.remove(name);
                rest.check(keys).is_ok()
            };
            let culprit = spans.into_iter().rfind(|(name, _)| is_culprit(name));
            Fault::at(culprit.and_then(|(_, span)| span).or(table.span()), cause)
        })?;
        Ok(target)
    }

    /// The same with options of `record`, as typed, in place of its own.
    pub fn with_options(&self, words: &[OsString], keys: &Keys) -> Result<Target, ProjectError> {
        let mut target = self.clone();
        let options = keys.read_options(words).map_err(ProjectError::Refused)?;
        for Typed { key, setting, path } in options {
            if SUBJECTS.contains(&key.name.as_str()) {
                target.settings.retain(|name, _| !SUBJECTS.contains(&name.as_str()));
            }
            target.settings.insert(key.name.clone(), setting);
            target.typed_paths.extend(path.map(|path| (key.name.clone(), path)));
        }
        target.check(keys).map_err(ProjectError::Refused)?;
        Ok(target)
    }

    pub fn name(&self) -> &str {
        self.text("name").unwrap_or_default()
    }

    pub fn method<'a>(&'a self, keys: &'a Keys) -> &'a str {
        self.text("method").or_else(|| keys.method()?.default.as_deref()).unwrap_or_default()
    }

    /// Whether it is a process that runs already.
    pub fn attaches(&self) -> bool {
        self.command().is_empty()
    }

    /// Each key that it has, as the text of a field.
    pub fn properties(&self) -> BTreeMap<&str, String> {
        self.settings.iter().map(|(name, setting)| (name.as_str(), setting.to_text())).collect()
    }

    /// The options that it keeps for other methods than its present one.
    pub fn left_out<'a>(&self, keys: &'a Keys) -> Vec<&'a Key> {
        let given = keys.all().iter().filter_map(|key| Some((key, self.settings.get(&key.name)?)));
        given.filter(|(key, setting)| !self.takes(key, setting, keys)).map(|(key, _)| key).collect()
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.settings.get(name)?.values().first().map(String::as_str)
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&Setting> {
        self.settings.get(name)
    }

    pub(crate) fn command(&self) -> &[String] {
        match self.settings.get("command") {
            Some(Setting::Command(words)) => words,
            _ => &[],
        }
    }

    /// For `record`. Paths are made to lead from `folder`.
    pub(crate) fn options(&self, keys: &Keys, folder: &Path) -> Vec<OsString> {
        let library = self.text("library").map(|library| Setting::Text(library.to_owned()));
        let own = keys.all().iter().filter_map(|key| Some((key, self.settings.get(&key.name)?)));
        let given = own.chain(keys.named("module").ok().zip(library.as_ref()));
        let mut words = Vec::new();
        for (key, setting) in given.filter(|(key, setting)| self.takes(key, setting, keys)) {
            let Some(option) = &key.option else { continue };
            if *setting == Setting::Flag(true) {
                words.push(option.into());
            }
            for value in setting.values() {
                let is_path = key.kind == Kind::Path
                    || key.name == "module" && value.contains('/') && !value.starts_with('*');
                let mut word = OsString::from(format!("{option}="));
                let path = || self.typed_paths.get(&key.name).cloned().unwrap_or_else(|| folder.join(value));
                word.push(if is_path { path().into_os_string() } else { value.into() });
                words.push(word);
            }
        }
        words
    }

    /// Both the option's heading and `record` itself must say no.
    fn takes(&self, key: &Key, setting: &Setting, keys: &Keys) -> bool {
        let method = self.method(keys);
        let words =
            || [vec![format!("--method={method}")], key.words(setting), vec!["program".into()]].concat();
        key.methods.is_empty() || key.methods.iter().any(|it| it == method) || keys.judge(&words()).is_ok()
    }

    fn check(&self, keys: &Keys) -> Result<(), String> {
        let subjects: Vec<_> =
            SUBJECTS.into_iter().filter(|name| self.settings.contains_key(*name)).collect();
        let stand_in = match subjects[..] {
            [] => {
                return Err(
                    "this target has nothing to record. Add a command, such as command = [\"./program\"]"
                        .into(),
                );
            }
            [first, second, ..] => return Err(format!("a target has `{first}` or `{second}`, not both")),
            ["command"] => Some("program"),
            ["process"] => Some("--pid=1"),
            [_] => None,
        };
        let mut words = self.options(keys, Path::new(""));
        words.extend(stand_in.map(OsString::from));
        keys.judge(&words)
    }
}
