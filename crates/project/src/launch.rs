use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::setting::Setting;
use crate::{Project, ProjectError, Target, processes};

/// A target as the commands that build and record it. No shell reads any of them.
pub struct Launch<'a> {
    project: &'a Project,
    target: &'a Target,
}

impl<'a> Launch<'a> {
    pub fn new(project: &'a Project, target: &'a Target) -> Launch<'a> {
        Launch { project, target }
    }

    /// Each with its words. They run without the target's variables.
    pub fn builds(&self) -> Vec<(&'a [String], Command)> {
        let Some(Setting::Commands(commands)) = self.target.setting("build") else { return Vec::new() };
        let build = |words: &'a Vec<String>| {
            let mut command = Command::new(self.located(&words[0]));
            command.args(&words[1..]).current_dir(self.project.folder());
            (&words[..], command)
        };
        commands.iter().map(build).collect()
    }

    /// Whether there is a program to run without a build.
    pub fn is_built(&self) -> bool {
        self.target
            .command()
            .first()
            .is_none_or(|program| !is_file_name(program) || self.located(program).exists())
    }

    /// `vesper record`, in the target's folder and environment. `called_from` is where the user is.
    pub fn record(&self, vesper: &Path, called_from: &Path) -> Result<Command, ProjectError> {
        let (target, folder) = (self.target, self.project.folder());
        let mut command = Command::new(vesper);
        command
            .arg("record")
            .arg("--series")
            .arg(folder)
            .arg(target.name())
            .arg("--called-from")
            .arg(called_from);
        command.args(target.options(&self.project.keys, folder));
        if let Some(name) = target.text("process") {
            command.arg(format!("--pid={}", processes::find(name).map_err(ProjectError::Refused)?));
        }
        let Some((program, arguments)) = target.command().split_first() else { return Ok(command) };

        let cwd = target.text("cwd").map_or_else(|| folder.to_owned(), |cwd| folder.join(cwd));
        let cwd = cwd.canonicalize().ok().filter(|cwd| cwd.is_dir()).ok_or_else(|| {
            let (name, cwd) = (target.name(), cwd.display());
            ProjectError::Refused(format!(
                "{name} is to run in {cwd}, which is not a folder. Make it, or change `cwd`"
            ))
        })?;
        command.env("PWD", &cwd).current_dir(&cwd).arg("--");
        if let Some(Setting::Variables(pairs)) = target.setting("env") {
            command.envs(pairs.iter().cloned());
        }
        if is_assembly(program) {
            command.arg("dotnet");
        }
        // A program can see how it was named, so that stays as it is where it can.
        let program: OsString = if cwd == folder { program.into() } else { self.located(program).into() };
        command.arg(program).args(arguments);
        Ok(command)
    }

    fn located(&self, program: &str) -> PathBuf {
        match is_file_name(program) {
            true => self.project.folder().join(program).components().collect(),
            false => program.into(),
        }
    }
}

pub(crate) fn is_assembly(program: &str) -> bool {
    program.ends_with(".dll")
}

/// Any other name is looked for in `PATH`.
fn is_file_name(program: &str) -> bool {
    program.contains('/') || is_assembly(program)
}
