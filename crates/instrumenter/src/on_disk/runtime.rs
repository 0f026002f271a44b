use std::path::PathBuf;

use vesper_embedded::RUNTIME;

use crate::install::{RUNTIME_NAME, install};
use crate::trusted_folder::{self, must_be_public};

const ROOTS_FOLDER: &str = "/var/lib/vesper";

/// Puts the runtime at a path that no version of Vesper changes, for files to carry. The text is a warning.
pub fn install_lastingly() -> (Option<PathBuf>, Option<String>) {
    let install_in = |folder: &PathBuf| install(&trusted_folder::make(folder)?, RUNTIME_NAME, RUNTIME);
    let usual = trusted_folder::xdg("XDG_DATA_HOME", ".local/share").map(|folder| folder.join("vesper"));
    let mut reason = "HOME is not set".to_owned();
    for folder in usual.into_iter().chain(must_be_public().then(|| ROOTS_FOLDER.into())) {
        match install_in(&folder) {
            Ok(path) => return (Some(path), None),
            Err(error) => reason = format!("{} cannot be used ({error})", folder.display()),
        }
    }
    let path = trusted_folder::temporary().iter().find_map(|folder| install_in(folder).ok());
    let place = path.as_ref().map_or("not installed".into(), |path| format!("kept as {}", path.display()));
    let warning = format!(
        "The probes' runtime is {place}, because {reason}. vesper record brings its own; set XDG_DATA_HOME to \
         choose a lasting place."
    );
    (path, Some(warning))
}
