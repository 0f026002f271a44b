//! The keys of a target: a few of its own, and one for each option of `record`.

use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches};
use serde::Serialize;

use crate::error::nearest;
use crate::setting::Setting;

/// Whether options that are each well formed also fit together.
type Check = fn(&ArgMatches) -> Result<(), Box<dyn Error>>;

#[derive(Clone)]
pub struct Keys {
    record: clap::Command,
    check: Check,
    all: Vec<Key>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Key {
    pub name: String,
    pub help: String,
    pub kind: Kind,
    /// Empty where any value will do.
    pub choices: Vec<Choice>,
    pub default: Option<String>,
    /// Those that it is for. Empty means all.
    pub methods: Vec<String>,
    /// As `record` spells it. A target's own keys have none.
    pub option: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Text,
    /// From the file's folder.
    Path,
    Flag,
    List,
    Command,
    Commands,
    Variables,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Choice {
    pub value: String,
    pub label: String,
    pub detail: String,
}

/// An option from a command line.
pub(crate) struct Typed<'a> {
    pub key: &'a Key,
    pub setting: Setting,
    /// Absolute, and with its own bytes, which a setting's text may not hold.
    pub path: Option<PathBuf>,
}

const OWN: [(&str, Kind, &str); 7] = [
    ("name", Kind::Text, "For vesper run, and for the names of its profiles"),
    ("command", Kind::Command, "The program and its arguments. A .dll is run by dotnet"),
    ("cwd", Kind::Path, "The folder that it runs in [default: that of vesper.toml]"),
    ("env", Kind::Variables, "Variables to add to its environment"),
    ("build", Kind::Commands, "Commands to run first, in the folder of vesper.toml"),
    ("library", Kind::Text, "The library of interest, which the command loads. It gets probes too"),
    ("process", Kind::Text, "In place of a command: attach to your running process of this name"),
];

impl Keys {
    pub fn new(record: clap::Command, check: Check) -> Keys {
        let mut record = record.no_binary_name(true).disable_help_flag(true);
        record.build();
        let own = OWN.map(|(name, kind, help)| Key {
            name: name.to_owned(),
            help: help.to_owned(),
            kind,
            choices: Vec::new(),
            default: None,
            methods: Vec::new(),
            option: None,
        });
        let method = record.get_arguments().find(|argument| argument.get_long() == Some("method"));
        let methods = method.map(choices_of).unwrap_or_default();
        let options = record.get_arguments().filter_map(|argument| Key::of(argument, &methods));
        Keys { all: own.into_iter().chain(options).collect(), record, check }
    }

    pub fn all(&self) -> &[Key] {
        &self.all
    }

    /// A dash will do for an underscore.
    pub(crate) fn named(&self, typed: &str) -> Result<&Key, String> {
        let name = typed.replace('-', "_");
        self.all.iter().find(|key| key.name == name).ok_or_else(|| {
            let advice = match name.as_str() {
                "args" | "arguments" => "Arguments follow the program in `command`".to_owned(),
                _ => nearest(&name, self.all.iter().map(|key| key.name.as_str())),
            };
            format!("a target has no key `{typed}`. {advice}")
        })
    }

    pub(crate) fn method(&self) -> Option<&Key> {
        self.named("method").ok()
    }

    /// As `record` would judge these words.
    pub(crate) fn judge(&self, words: &[impl AsRef<OsStr>]) -> Result<(), String> {
        let matches = self.parse(words).map_err(|error| first_paragraph(&error))?;
        (self.check)(&matches).map_err(|error| error.to_string())
    }

    /// Finds only what is wrong with the value itself.
    pub(crate) fn judge_value(&self, key: &Key, setting: &Setting) -> Result<(), String> {
        for value in setting.values() {
            let Err(error) = self.parse(&key.words(&Setting::Text(value.clone()))) else { continue };
            let reason = match (error.kind(), error.source()) {
                (ErrorKind::InvalidValue, _) if !key.choices.is_empty() => {
                    format!(". {}", nearest(value, key.choices.iter().map(|choice| choice.value.as_str())))
                }
                (ErrorKind::ValueValidation, Some(cause)) => format!(": {cause}"),
                (ErrorKind::InvalidValue | ErrorKind::ValueValidation, _) => String::new(),
                _ => continue,
            };
            return Err(format!("`{}` cannot be \"{value}\"{reason}", key.name));
        }
        Ok(())
    }

    /// Options as a user typed them for `record`.
    pub(crate) fn read_options(&self, words: &[OsString]) -> Result<Vec<Typed<'_>>, String> {
        const ANY_PROGRAM: &str = "program";
        let matches = match self.parse(words) {
            Err(error) if error.kind() == ErrorKind::MissingRequiredArgument => {
                self.parse(&[words, &["--".into(), ANY_PROGRAM.into()]].concat())
            }
            Ok(matches) if matches.contains_id("command") => {
                return Err(
                    "only options of record may follow the target. Its arguments are in `command`".into()
                );
            }
            parsed => parsed,
        };
        let matches = matches.map_err(|error| first_paragraph(&error))?;
        let mut settings = Vec::new();
        for argument in self.record.get_arguments() {
            let id = argument.get_id().as_str();
            let Some(key) = argument.get_long().and_then(|long| self.named(long).ok()) else { continue };
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let values = Vec::from_iter(matches.get_raw(id).into_iter().flatten());
                let text = values.join(OsStr::new("\n"));
                let path = (key.kind == Kind::Path).then(|| std::path::absolute(&text).unwrap_or_default());
                settings.push(Typed {
                    key,
                    setting: Setting::from_text(key.kind, &text.to_string_lossy())?,
                    path,
                });
            }
        }
        Ok(settings)
    }

    fn parse(&self, words: &[impl AsRef<OsStr>]) -> Result<ArgMatches, clap::Error> {
        self.record.clone().try_get_matches_from(words.iter().map(AsRef::as_ref))
    }
}

impl Key {
    fn of(argument: &Arg, methods: &[Choice]) -> Option<Key> {
        let long = argument.get_long().filter(|_| !argument.is_hide_set())?;
        let kind = match argument.get_action() {
            ArgAction::Append => Kind::List,
            action if !action.takes_values() => Kind::Flag,
            _ if argument.get_value_parser().type_id() == std::any::TypeId::of::<PathBuf>() => Kind::Path,
            _ => Kind::Text,
        };
        let heading = argument.get_help_heading().unwrap_or_default();
        let named = heading.split([' ', ',']).filter(|word| methods.iter().any(|it| it.value == *word));
        Some(Key {
            name: long.replace('-', "_"),
            help: argument.get_help().map(ToString::to_string).unwrap_or_default(),
            kind,
            choices: if kind == Kind::Flag { Vec::new() } else { choices_of(argument) },
            default: argument.get_default_values().first().map(|value| value.display().to_string()),
            methods: named.map(str::to_owned).collect(),
            option: Some(format!("--{long}")),
        })
    }

    /// For `record`. With the `=`, no value can be taken for an option.
    pub(crate) fn words(&self, setting: &Setting) -> Vec<String> {
        match (&self.option, setting) {
            (None, _) => Vec::new(),
            (Some(option), Setting::Flag(true)) => vec![option.clone()],
            (Some(option), _) => setting.values().iter().map(|value| format!("{option}={value}")).collect(),
        }
    }
}

fn choices_of(argument: &Arg) -> Vec<Choice> {
    let values = argument.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
    let choice = |value: clap::builder::PossibleValue| Choice {
        value: value.get_name().to_owned(),
        label: value.get_name().to_owned(),
        detail: value.get_help().map(ToString::to_string).unwrap_or_default(),
    };
    values.map(choice).collect()
}

/// The rest is about a command line.
fn first_paragraph(error: &clap::Error) -> String {
    let text = error.to_string();
    let words = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error:").split_whitespace();
    words.collect::<Vec<_>>().join(" ")
}
