//! Changes to the file. They touch only what they are about, and never save a mistake.

use toml_edit::{Decor, Document, DocumentMut, Item, RawString, Table, TableLike, Value};

use crate::setting::Setting;
use crate::{Project, ProjectError, project};

/// Of one property, in the text of its field. Empty text stands for a key that is left out.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct Change {
    pub key: String,
    /// What the user saw. If the file has something else by now, the change is refused.
    pub from: String,
    pub to: String,
}

impl Project {
    /// `section` is a whole `[[target]]`.
    pub(crate) fn with_section(&self, section: &str) -> Result<String, ProjectError> {
        let old = &self.source.text;
        let last_line = old.lines().last();
        let ending = if last_line.is_some() && !old.ends_with('\n') { "\n" } else { "" };
        let gap = if last_line.is_some_and(|line| !line.trim().is_empty()) { "\n" } else { "" };
        self.checked([old, ending, gap, section].concat())
    }

    /// Saves changes to a target's properties.
    pub fn change(&self, name: &str, changes: &[Change]) -> Result<(), ProjectError> {
        let properties = self.target(Some(name))?.properties();
        let mut document: DocumentMut = self.source.text.parse().map_err(refused)?;
        let index = self.targets.iter().position(|target| target.name() == name);
        let table = index.and_then(|index| document["target"].as_array_of_tables_mut()?.get_mut(index));
        let table = table.ok_or_else(|| ProjectError::ChangedMeanwhile(format!("the target `{name}`")))?;
        for Change { key, from, to } in changes {
            let key = self.keys.named(key).map_err(refused)?;
            let now = properties.get(key.name.as_str()).map_or("", String::as_str);
            if now != from && now != to {
                return Err(ProjectError::ChangedMeanwhile(format!("`{}` of `{name}`", key.name)));
            }
            let setting = Setting::from_text(key.kind, to);
            let setting = setting.map_err(|cause| refused(format!("in `{}`, {cause}", key.name)))?;
            let spelled =
                table.iter().map(|(typed, _)| typed).find(|typed| typed.replace('-', "_") == key.name);
            let spelled = spelled.unwrap_or(&key.name).to_owned();
            if setting.to_text() != now {
                set(table, &spelled, &setting);
            }
        }
        self.source.replace(&self.checked(document.to_string())?)
    }

    /// Takes out a target's lines. The comments above and beneath them stay, and so do its profiles.
    pub fn remove_target(&self, name: &str) -> Result<(), ProjectError> {
        self.target(Some(name))?;
        let document = Document::parse(self.source.text.as_str()).map_err(refused)?;
        let index = self.targets.iter().position(|target| target.name() == name);
        let table = index.and_then(|index| document["target"].as_array_of_tables()?.get(index));
        let table = table.ok_or_else(|| ProjectError::ChangedMeanwhile(format!("the target `{name}`")))?;
        // Other sections may stand between a target and its [target.env].
        let env = table.get("env").and_then(Item::as_table).filter(|env| !env.is_dotted());
        let mut text = self.source.text.clone();
        for section in env.into_iter().chain([table]) {
            let Some(header) = section.span() else { continue };
            let ends = section.get_values().into_iter().filter_map(|(_, value)| Some(value.span()?.end));
            let last = ends.max().unwrap_or(header.start);
            let start = text[..header.start].rfind('\n').map_or(0, |newline| newline + 1);
            let end = text[last..].find('\n').map_or(text.len(), |newline| last + newline + 1);
            let has_gap_above = text[..start].lines().last().is_none_or(|line| line.trim().is_empty());
            let gap = text[end..].split_inclusive('\n').next().filter(|line| line.trim().is_empty());
            let gap = gap.filter(|_| has_gap_above).map_or(0, str::len);
            text.replace_range(start..end + gap, "");
        }
        self.source.replace(&self.checked(text)?)
    }

    fn checked(&self, text: String) -> Result<String, ProjectError> {
        project::read(&text, &self.keys).map_err(|mistake| refused(mistake.cause))?;
        Ok(text)
    }
}

fn refused(cause: impl ToString) -> ProjectError {
    ProjectError::Refused(cause.to_string())
}

/// A comment that loses its line or its value is kept nearby.
fn set(table: &mut Table, key: &str, setting: &Setting) {
    let position = table.iter().position(|(name, _)| name == key).unwrap_or(0);
    let orphans = match (table.get_mut(key).and_then(Item::as_table_mut), setting) {
        // As [target.env], or as env.NAME.
        (Some(variables), Setting::Variables(pairs)) => set_variables(variables, pairs),
        _ if setting.to_text().is_empty() => remove(table, key),
        _ => put(table, key, setting.to_toml()),
    };
    if !orphans.is_empty() {
        let mut earlier =
            table.iter_mut().take(position).filter_map(|(_, item)| item.as_value_mut()).collect::<Vec<_>>();
        let decor = match earlier.pop() {
            Some(value) => value.decor_mut(),
            None => table.decor_mut(),
        };
        decor.set_suffix(format!("{}\n{}", raw(decor.suffix()), orphans.join("\n")));
    }
}

fn set_variables(variables: &mut Table, pairs: &[(String, String)]) -> Vec<String> {
    let names = variables.iter().map(|(name, _)| name.to_owned());
    let gone: Vec<_> = names.filter(|name| pairs.iter().all(|(kept, _)| kept != name)).collect();
    let mut orphans: Vec<_> = gone.iter().flat_map(|name| remove(variables, name)).collect();
    orphans.extend(pairs.iter().flat_map(|(name, value)| put(variables, name, value.into())));
    orphans
}

/// Returns the comments that went with it.
fn remove(table: &mut Table, key: &str) -> Vec<String> {
    let Some((key, Item::Value(value))) = table.remove_entry(key) else { return Vec::new() };
    [comments(key.leaf_decor()), inner_comments(&value), comments(value.decor())].concat()
}

/// Returns the comments that were inside the old value, and have no place in the new.
fn put(table: &mut Table, key: &str, new: Value) -> Vec<String> {
    let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) else {
        table.insert(key, new.into());
        return Vec::new();
    };
    let mut orphans = inner_comments(old);
    overwrite(old, new);
    let kept = inner_comments(old);
    orphans.retain(|comment| !kept.contains(comment));
    orphans
}

fn overwrite(old: &mut Value, mut new: Value) {
    match (old, &new) {
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter_mut().zip(new).for_each(|(old, new)| overwrite(old, new.clone()));
        }
        (old, Value::String(text)) if crate::setting::text_of(old).as_ref() == Some(text.value()) => {}
        (old, _) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
    }
}

fn inner_comments(value: &Value) -> Vec<String> {
    let whole = |value: &Value| [comments(value.decor()), inner_comments(value)].concat();
    match value {
        Value::Array(array) => {
            array.iter().flat_map(whole).chain(comments_in(Some(array.trailing()))).collect()
        }
        Value::InlineTable(table) => {
            let of_key =
                |name| TableLike::key(table, name).map(|key| comments(key.leaf_decor())).unwrap_or_default();
            let entries = table.iter().flat_map(|(name, value)| [of_key(name), whole(value)].concat());
            entries.chain(comments_in(Some(table.trailing()))).collect()
        }
        _ => Vec::new(),
    }
}

fn comments(decor: &Decor) -> Vec<String> {
    comments_in(decor.prefix()).chain(comments_in(decor.suffix())).collect()
}

fn comments_in(space: Option<&RawString>) -> impl Iterator<Item = String> {
    raw(space).lines().map(str::trim).filter(|line| line.starts_with('#')).map(str::to_owned)
}

fn raw(space: Option<&RawString>) -> &str {
    space.and_then(RawString::as_str).unwrap_or_default()
}
