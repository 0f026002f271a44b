use std::os::unix::fs::MetadataExt;
use std::path::Path;

use toml_edit::{Document, Item, Table, TomlError};
use vesper_analysis::Budget;
use vesper_monitor::Series;

use crate::error::{Fault, nearest};
use crate::source::Source;
use crate::{Keys, Mistake, ProjectError, Target};

pub const FILE_NAME: &str = "vesper.toml";

const MOST_TARGETS: usize = 1000;
const SECTIONS: [&str; 2] = ["target", "budget"];

/// A `vesper.toml` with no mistake in it, or the place for one.
#[derive(Clone)]
pub struct Project {
    pub targets: Vec<Target>,
    pub budgets: Vec<Budget>,
    pub(crate) source: Source,
    pub(crate) keys: Keys,
}

impl Project {
    /// The nearest file from `here` upward. Without one, an empty project in `here`, which is absolute.
    pub fn find(here: &Path, keys: &Keys) -> Result<Project, ProjectError> {
        let folder = Project::folder_for(here);
        let path = folder.join(FILE_NAME);
        if (folder != here || is_shared(here)) && is_foreign(&path, here) {
            return Err(ProjectError::Foreign(path));
        }
        let source = Source::read(path)?;
        match read(&source.text, keys) {
            Ok((targets, budgets)) => Ok(Project { targets, budgets, source, keys: keys.clone() }),
            Err(mistake) => Err(ProjectError::Mistake { path: source.path, mistake }),
        }
    }

    /// Where [`Project::find`] looks, whether or not the file there is sound.
    pub fn folder_for(here: &Path) -> &Path {
        here.ancestors().find(|folder| folder.join(FILE_NAME).exists()).unwrap_or(here)
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(self.path())
    }

    pub fn exists(&self) -> bool {
        self.source.exists()
    }

    /// With no name, the only one.
    pub fn target(&self, name: Option<&str>) -> Result<&Target, ProjectError> {
        let (names, path) = (self.targets.iter().map(Target::name), self.path().display());
        let refusal = match (name, &self.targets[..]) {
            _ if !self.exists() => {
                format!("there is no {FILE_NAME} in this folder or above it. Make one with `vesper init`")
            }
            (_, []) => format!("{path} has no target. Add one with `vesper init`"),
            (None, [only]) => return Ok(only),
            (None, _) => {
                format!("{path} has several targets. Name one: {}", names.collect::<Vec<_>>().join(", "))
            }
            (Some(name), targets) => match targets.iter().find(|target| target.name() == name) {
                Some(target) => return Ok(target),
                None => format!("{path} has no target `{name}`. {}", nearest(name, names)),
            },
        };
        Err(ProjectError::Refused(refusal))
    }
}

/// It is neither the user's, nor root's, nor that of the working folder's owner.
fn is_foreign(path: &Path, here: &Path) -> bool {
    let owner = |path: &Path| path.symlink_metadata().ok().map(|metadata| metadata.uid());
    ![None, Some(0), Some(vesper_kernel::users::current()), owner(here)].contains(&owner(path))
}

/// Anyone can leave a file there, as in `/tmp`.
pub(crate) fn is_shared(folder: &Path) -> bool {
    const STICKY_AND_OPEN: u32 = 0o1002;
    folder.metadata().is_ok_and(|metadata| metadata.mode() & STICKY_AND_OPEN == STICKY_AND_OPEN)
}

pub(crate) fn read(text: &str, keys: &Keys) -> Result<(Vec<Target>, Vec<Budget>), Mistake> {
    read_sections(text, keys).map_err(|fault| fault.in_text(text))
}

fn read_sections(text: &str, keys: &Keys) -> Result<(Vec<Target>, Vec<Budget>), Fault> {
    let document = Document::parse(text).map_err(|error| syntax_fault(&error, text))?;
    let (mut targets, mut budgets) = (Vec::<Target>::new(), Vec::new());
    for (name, item) in document.iter() {
        let span = document.key(name).and_then(|key| key.span());
        for table in tables(name, item, keys).map_err(|cause| Fault::at(span, cause))? {
            if name == "budget" {
                budgets.push(crate::budget::read(table, text)?);
                continue;
            }
            if targets.len() == MOST_TARGETS {
                return Err(Fault::at(table.span(), "this target is past the limit of 1,000"));
            }
            let target = Target::read(table, keys)?;
            if let Some(twin) = targets.iter().find(|other| share_profiles(other.name(), target.name())) {
                let cause =
                    format!("there is already a target named `{}`. Give this one another name", twin.name());
                return Err(Fault::at(table.key("name").and_then(|key| key.span()), cause));
            }
            targets.push(target);
        }
    }
    Ok((targets, budgets))
}

/// Text that was pasted from a web page can look right and not be.
fn syntax_fault(error: &TomlError, text: &str) -> Fault {
    let fault = Fault::at(error.span(), "").in_text(text);
    let line = text.lines().nth(fault.line - 1).unwrap_or_default();
    let is_lookalike =
        |it: &char| !it.is_ascii() && (it.is_whitespace() || "\u{200b}\u{feff}‘’“”".contains(*it));
    let advice = line.chars().find(is_lookalike).map(|lookalike| {
        format!(". The line has the character U+{:04X}; type a plain space or quote there", lookalike as u32)
    });
    let reason = error.message().trim().replace('\n', "; ");
    Fault::at(error.span(), format!("this is not TOML: {reason}{}", advice.unwrap_or_default()))
}

fn tables<'a>(name: &str, item: &'a Item, keys: &Keys) -> Result<impl Iterator<Item = &'a Table>, String> {
    match item.as_array_of_tables() {
        Some(tables) if SECTIONS.contains(&name) => Ok(tables.iter()),
        _ if SECTIONS.contains(&name) => {
            Err(format!("each {name} starts with a line [[{name}]], in double brackets"))
        }
        _ if keys.named(name).is_ok() => {
            Err(format!("`{name}` belongs to a target, so put it under a line [[target]]"))
        }
        _ => Err(format!("there is no section `{name}`. {}", nearest(name, SECTIONS))),
    }
}

/// Names that differ only in their punctuation can.
pub(crate) fn share_profiles(one: &str, other: &str) -> bool {
    Series::new(Path::new(""), one) == Series::new(Path::new(""), other)
}
