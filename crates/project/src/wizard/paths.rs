//! Paths as the user types them, and as they are saved: from the project's folder.

use std::env;
use std::path::{Path, PathBuf};

use super::Wizard;
use crate::launch::is_assembly;
use crate::programs::{is_executable, relative};
use crate::words;

impl Wizard<'_> {
    /// A path that leads nowhere yet is taken, since the program may not be built.
    pub(super) fn program(&self, answer: &str) -> Result<String, String> {
        let (path, first_word) = (self.typed(answer), answer.split(' ').next().unwrap_or_default());
        let is_in_path = |name: &str| {
            let folders = env::var_os("PATH").unwrap_or_default();
            !name.contains('/') && env::split_paths(&folders).any(|folder| is_executable(&folder.join(name)))
        };
        if answer.is_empty() {
            Err("name the program".to_owned())
        } else if is_executable(&path) || path.is_file() && is_assembly(answer) {
            Ok(self.saved_program(&path))
        } else if is_in_path(answer) {
            Ok(answer.to_owned())
        } else if path.is_dir() {
            Err(format!("{answer} is a folder. Name the program in it"))
        } else if path.exists() {
            Err(format!("{answer} is not executable. Name the built program, or use chmod +x on a script"))
        } else if first_word != answer && (is_in_path(first_word) || self.typed(first_word).is_file()) {
            Err(format!("give only the program here, {first_word}. Its arguments come next"))
        } else if answer.contains('/') {
            Ok(self.saved_program(&path))
        } else {
            Err(format!(
                "there is no {answer} in this folder or in your PATH. If it is not built yet, type ./{answer}"
            ))
        }
    }

    /// With a `/`, so that it is not looked for in `PATH`.
    pub(super) fn saved_program(&self, path: &Path) -> String {
        match relative(path, self.project.folder()) {
            text if text.contains('/') => text,
            name => format!("./{name}"),
        }
    }

    /// A bare name stays one, and matches whichever copy the host loads.
    pub(super) fn library(&self, answer: &str) -> Result<String, String> {
        match self.typed(answer) {
            _ if answer.is_empty() => Err("name the library".to_owned()),
            path if path.is_dir() => Err(format!("{answer} is a folder. Name the library in it")),
            path if answer.contains('/') => Ok(self.saved_program(&path)),
            _ => Ok(answer.to_owned()),
        }
    }

    pub(super) fn folder(&self, answer: &str) -> Result<String, String> {
        match self.typed(answer).canonicalize() {
            Ok(folder) if folder.is_dir() => Ok(relative(&folder, self.project.folder())),
            _ => Err(format!("there is no folder {answer} in {}", self.here.display())),
        }
    }

    /// A terminal quotes a file that is dropped on it.
    fn typed(&self, answer: &str) -> PathBuf {
        let answer = match words::split(answer).as_deref() {
            Ok([word]) if !self.here.join(answer).exists() => word.clone(),
            _ => answer.to_owned(),
        };
        match Path::new(&answer).strip_prefix("~").ok().zip(env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.here.join(answer),
        }
    }
}
