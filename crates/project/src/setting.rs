//! The value of one key: in TOML, and as the text that a user types into a field.

use toml_edit::{Array, InlineTable, Item, Value};

use crate::{Key, Kind, words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    Text(String),
    Flag(bool),
    List(Vec<String>),
    Command(Vec<String>),
    Commands(Vec<Vec<String>>),
    Variables(Vec<(String, String)>),
}

impl Setting {
    pub fn from_toml(key: &Key, item: &Item) -> Result<Setting, String> {
        let (name, value) = (&key.name, item.as_value());
        let setting = match key.kind {
            Kind::Text | Kind::Path => value.and_then(text_of).map(Setting::Text),
            Kind::Flag => item.as_bool().map(Setting::Flag),
            Kind::List => {
                value.and_then(|it| texts_of(it).or_else(|| Some(vec![text_of(it)?]))).map(Setting::List)
            }
            Kind::Command => value.and_then(command_of).map(Setting::Command),
            Kind::Commands => {
                let several = || item.as_array()?.iter().map(command_of).collect();
                value.and_then(command_of).map(|one| vec![one]).or_else(several).map(Setting::Commands)
            }
            Kind::Variables => variables_of(item).map(Setting::Variables),
        };
        let setting = setting.ok_or_else(|| match key.kind {
            Kind::Text | Kind::Path => format!("`{name}` takes one value: text in quotes, or a number"),
            Kind::Flag => format!("`{name}` is true or false, without quotes"),
            Kind::List => format!("`{name}` takes a list, such as [\"one\", \"two\"]"),
            Kind::Command | Kind::Commands => {
                let typed =
                    item.as_str().and_then(|line| words::split(line).ok()).filter(|it| !it.is_empty());
                let example = typed.unwrap_or_else(|| vec!["./program".into(), "argument".into()]);
                format!("`{name}` is a list of words, since no shell splits it: {name} = {}", array(&example))
            }
            Kind::Variables => {
                format!("`{name}` takes names and values, such as {name} = {{ LANG = \"C\" }}")
            }
        })?;
        match &setting {
            _ if setting.to_text().contains('\0') => Err(format!("`{name}` cannot hold a NUL character")),
            Setting::Text(text) if text.is_empty() => {
                Err(format!("`{name}` is empty. Fill it in, or leave it out"))
            }
            Setting::Variables(pairs)
                if pairs.iter().any(|(name, _)| name.is_empty() || name.contains('=')) =>
            {
                Err("the name of a variable cannot be empty or hold a =".to_owned())
            }
            _ => Ok(setting),
        }
    }

    pub fn to_toml(&self) -> Value {
        match self {
            Setting::Text(text) => match text.parse::<i64>() {
                Ok(number) if number.to_string() == *text => number.into(),
                _ => text.into(),
            },
            Setting::Flag(flag) => (*flag).into(),
            Setting::List(words) | Setting::Command(words) => array(words),
            Setting::Commands(commands) if commands.len() == 1 => array(&commands[0]),
            Setting::Commands(commands) => commands.iter().map(|it| array(it)).collect::<Array>().into(),
            Setting::Variables(pairs) => pairs.iter().cloned().collect::<InlineTable>().into(),
        }
    }

    /// Lists, commands and variables have one to a line.
    pub fn from_text(kind: Kind, text: &str) -> Result<Setting, String> {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let variable = |line: &str| match line.split_once('=') {
            Some((name, value)) => Ok((name.trim().to_owned(), value.to_owned())),
            None => Err(format!("\"{line}\" has no =. Write each variable as NAME=value")),
        };
        Ok(match kind {
            Kind::Text | Kind::Path => Setting::Text(text.trim().to_owned()),
            Kind::Flag => Setting::Flag(text == "true"),
            Kind::List => Setting::List(lines.map(|line| line.trim().to_owned()).collect()),
            Kind::Command => Setting::Command(words::split(text)?),
            Kind::Commands => Setting::Commands(lines.map(words::split).collect::<Result<_, _>>()?),
            Kind::Variables => Setting::Variables(lines.map(variable).collect::<Result<_, _>>()?),
        })
    }

    /// Empty where the setting says nothing.
    pub fn to_text(&self) -> String {
        match self {
            Setting::Text(text) => text.clone(),
            Setting::Flag(flag) => if *flag { "true" } else { "" }.to_owned(),
            Setting::List(values) => values.join("\n"),
            Setting::Command(command) => words::join(command),
            Setting::Commands(commands) => {
                commands.iter().map(|it| words::join(it)).collect::<Vec<_>>().join("\n")
            }
            Setting::Variables(pairs) => {
                pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("\n")
            }
        }
    }

    /// What an option is given.
    pub fn values(&self) -> &[String] {
        match self {
            Setting::Text(text) => std::slice::from_ref(text),
            Setting::List(values) => values,
            _ => &[],
        }
    }
}

fn array(words: &[String]) -> Value {
    words.iter().collect::<Array>().into()
}

pub(crate) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.value().clone()),
        Value::Integer(number) => Some(number.value().to_string()),
        Value::Float(number) => Some(number.value().to_string()),
        Value::Boolean(flag) => Some(flag.value().to_string()),
        _ => None,
    }
}

/// A program would tell 1.10 from 1.1, so such a number has to be in quotes.
fn exact_text_of(value: &Value) -> Option<String> {
    text_of(value).filter(|_| !value.is_float())
}

fn texts_of(value: &Value) -> Option<Vec<String>> {
    value.as_array()?.iter().map(exact_text_of).collect()
}

fn command_of(value: &Value) -> Option<Vec<String>> {
    texts_of(value).filter(|words| words.first().is_some_and(|program| !program.is_empty()))
}

fn variables_of(item: &Item) -> Option<Vec<(String, String)>> {
    let pairs = item.as_table_like()?.iter();
    pairs.map(|(name, value)| Some((name.to_owned(), exact_text_of(value.as_value()?)?))).collect()
}
