use serde::Serialize;

use crate::project::share_profiles;
use crate::setting::Setting;
use crate::{Project, words};

/// The target that the answers describe, for the user to confirm.
#[derive(Debug, Serialize)]
pub struct Draft {
    pub name: String,
    pub file: String,
    pub attaches: bool,
    /// The lines that will be added.
    pub toml: String,
    /// What the user should know first, in whole sentences.
    pub notes: Vec<String>,
}

#[derive(Default)]
pub(super) struct Outline {
    pub name: Option<String>,
    pub command: Vec<String>,
    pub library: Option<String>,
    pub process: Option<String>,
    pub pid: Option<u32>,
    pub cwd: Option<String>,
    pub urls: Option<String>,
    pub is_service: bool,
    pub build: Vec<Vec<String>>,
    pub method: String,
}

impl Outline {
    pub fn into_draft(self, project: &Project) -> Draft {
        let (name, notes) = (self.free_name(project), self.notes(project));
        let attaches = self.command.is_empty();
        let text = |value: Option<String>| Setting::Text(value.unwrap_or_default());
        let urls = self.urls.map(|urls| ("ASPNETCORE_URLS".to_owned(), urls));
        let settings = [
            ("name", Setting::Text(name.clone())),
            ("command", Setting::Command(self.command)),
            ("library", text(self.library)),
            ("process", text(self.process)),
            ("pid", text(self.pid.map(|pid| pid.to_string()))),
            ("cwd", text(self.cwd.filter(|cwd| cwd != "."))),
            ("env", Setting::Variables(urls.into_iter().collect())),
            ("build", Setting::Commands(self.build)),
            ("method", Setting::Text(self.method)),
        ];
        let given = settings.iter().filter(|(_, setting)| !setting.to_text().is_empty());
        let lines: String = given.map(|(key, setting)| format!("{key} = {}\n", setting.to_toml())).collect();
        Draft {
            name,
            attaches,
            file: project.path().display().to_string(),
            toml: format!("[[target]]\n{lines}"),
            notes,
        }
    }

    fn free_name(&self, project: &Project) -> String {
        const LONGEST: usize = 50;
        let file = self.library.as_ref().or(self.command.first()).and_then(|path| path.rsplit('/').next());
        let file = file.map(|file| file.split(".so").next().unwrap_or(file).trim_end_matches(".dll"));
        let wanted = self.name.as_deref().or(file).unwrap_or_default().trim_end_matches(".dll");
        let plain = wanted.trim_start_matches(['-', '.']).chars().take(LONGEST);
        let plain: String =
            plain.map(|it| if it.is_alphanumeric() || "._+".contains(it) { it } else { '-' }).collect();
        let mut name = if plain.starts_with(|it| it != '-') { plain } else { format!("target{plain}") };
        let stem = name.clone();
        for number in 2.. {
            if !project.targets.iter().any(|target| share_profiles(target.name(), &name)) {
                break;
            }
            // `NAME-2.vsp` is a profile of the first.
            name = format!("{stem}_{number}");
        }
        name
    }

    fn notes(&self, project: &Project) -> Vec<String> {
        let is_missing = |path: &&String| path.contains('/') && !project.folder().join(path).exists();
        let mut notes = Vec::new();
        if let Some(build) = self.build.last() {
            notes.push(format!("Each run first builds it, with {}.", build[0]));
        } else {
            let missing = self.command.first().into_iter().chain(&self.library).filter(is_missing);
            notes.extend(
                missing.map(|path| format!("{path} is not there yet. Build it before the first run.")),
            );
        }
        if let Some(word) =
            self.command.iter().find(|word| ["|", "<", ">", ">>", "2>", "&&"].contains(&word.as_str()))
        {
            let word = words::join(&[word]);
            notes.push(format!(
                "The program will get {word} as an argument. For a pipe or a redirection, name a script."
            ));
        }
        if self.pid.is_some() {
            notes.push(
                "Other processes have its name, so it is saved by its id, which a restart will change."
                    .to_owned(),
            );
        }
        if self.is_service {
            notes.push("Send it requests while it runs. Stopping it saves the profile.".to_owned());
        }
        notes
    }
}
