mod editing;
mod reading;

use std::fs;

use clap::{Arg, ArgAction, Command};
use tempfile::TempDir;

use crate::{FILE_NAME, Keys, Project, ProjectError};

/// A `record` with options that the real one lacks, since no list here may know them.
fn keys() -> Keys {
    let option = |name| Arg::new(name).long(name);
    let record = Command::new("record").args([
        option("method").value_parser(["sample", "guess"]).default_value("sample"),
        option("dice").value_parser(clap::value_parser!(u8)).help_heading("With --method guess"),
        option("lucky-charm").action(ArgAction::Append),
        option("blindly").action(ArgAction::SetTrue),
        Arg::new("command").required(true),
    ]);
    Keys::new(record, |matches| match matches.get_one::<String>("method") {
        Some(method) if method == "sample" && matches.contains_id("dice") => Err("no dice".into()),
        _ => Ok(()),
    })
}

struct Folder(TempDir);

impl Folder {
    fn with(bytes: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        folder.write(bytes);
        folder
    }

    fn write(&self, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(FILE_NAME), bytes).unwrap();
    }

    fn text(&self) -> String {
        fs::read_to_string(self.0.path().join(FILE_NAME)).unwrap()
    }

    fn project(&self) -> Result<Project, ProjectError> {
        Project::find(self.0.path(), &keys())
    }
}
