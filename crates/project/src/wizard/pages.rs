//! The questions, in order.

use std::path::Path;

use super::draft::Outline;
use super::{Answers, Draft, Page, Question, Questions, Wizard};
use crate::programs::{Program, relative};
use crate::{Choice, processes, words};

const KINDS: [(&str, &str, &str); 4] = [
    ("program", "A program", "Native or .NET, or a script that starts one. Vesper launches it"),
    ("library", "A library", "A .so or a .dll, with a host program that loads it"),
    ("process", "A running process", "Vesper attaches to it, and leaves it running"),
    ("service", "An ASP.NET service", "Vesper launches it; you send it requests, and then stop it"),
];

const SOMETHING_ELSE: &str = "other";

enum Subject<'a> {
    Offered(&'a Program),
    Kind(String),
}

impl Wizard<'_> {
    pub(super) fn draft(&self, answers: &Answers) -> Result<Draft, Questions> {
        let mut outline = match self.ask_subject(answers)? {
            Subject::Kind(kind) if kind == "process" => ask_process(answers)?,
            subject => self.ask_command(&subject, answers)?,
        };
        outline.method = self.ask_method(outline.command.is_empty(), answers)?;
        Ok(outline.into_draft(self.project))
    }

    fn ask_subject(&self, answers: &Answers) -> Result<Subject<'_>, Questions> {
        let pick = |id, prompt, choices: Vec<Choice>| {
            let mut page = Page::new("Target", answers);
            let default = choices[0].value.clone();
            let value = page.ask(Question { id, prompt, choices, default, ..Question::default() }, as_typed);
            page.finish().map(|()| value)
        };
        if !self.programs.is_empty() {
            let path = |program: &Program| relative(&program.path, self.project.folder());
            let offer = |it: &Program| {
                let state = if it.path.exists() { "" } else { ", not built yet" };
                choice(&path(it), &it.name, &format!("{}{state}: {}", it.origin, path(it)))
            };
            let other = choice(
                SOMETHING_ELSE,
                "Something else",
                "Another program, a library, a process or a service",
            );
            let choices = self.programs.iter().map(offer).chain([other]).collect();
            let picked =
                pick("offered", "Which of this project's programs do you want to profile?", choices)?;
            if let Some(program) = self.programs.iter().find(|program| path(program) == picked) {
                return Ok(Subject::Offered(program));
            }
        }
        let kinds = KINDS.map(|(value, label, detail)| choice(value, label, detail));
        pick("kind", "What do you want to profile?", kinds.into()).map(Subject::Kind)
    }

    fn ask_command(&self, subject: &Subject, answers: &Answers) -> Result<Outline, Questions> {
        let (mut page, mut outline) = (Page::new("Details", answers), Outline::default());
        let open =
            |id, prompt, hint: &str| Question { id, prompt, hint: hint.to_owned(), ..Question::default() };
        let (program, is_service) = match subject {
            Subject::Offered(program) => {
                (outline.name, outline.build) = (Some(program.name.clone()), program.build.clone());
                (self.saved_program(&program.path), program.content_root.is_some())
            }
            Subject::Kind(kind) => {
                let (prompt, hint) = match kind.as_str() {
                    "library" => {
                        let question =
                            open("library", "Library", "Its path or its file name, such as libshop.so");
                        outline.library = page.ask(question, |answer| self.library(answer).map(Some));
                        ("Host program", "The program that loads the library")
                    }
                    "service" => ("Service", "Its .dll or its program, such as bin/Release/net10.0/Shop.dll"),
                    _ => ("Program", "Its path, or a name in your PATH"),
                };
                (page.ask(open("program", prompt, hint), |answer| self.program(answer)), kind == "service")
            }
        };
        let hint = "Quote one that has spaces. No shell reads them, so $HOME and * stay as they are";
        let arguments = page.ask(open("arguments", "Arguments", hint), words::split);
        let (default, hint) = match subject {
            Subject::Offered(Program { content_root: Some(root), .. }) => {
                (relative(root, &self.here), CONTENT_ROOT)
            }
            _ if is_service => (String::new(), CONTENT_ROOT),
            _ => (".".to_owned(), "The folder that it runs in"),
        };
        outline.cwd =
            page.ask(Question { default, ..open("folder", "Folder", hint) }, |answer| match answer {
                "" => Ok(Path::new(&program).parent().map(|folder| relative(folder, Path::new("")))),
                answer => self.folder(answer).map(Some),
            });
        if is_service {
            let hint = "Where it listens, such as http://localhost:5000. Leave it empty for the service's own setting";
            outline.urls = page.ask(open("urls", "Address", hint), urls);
        }
        outline.command = std::iter::once(program).chain(arguments).collect();
        outline.is_service = is_service;
        page.finish().map(|()| outline)
    }

    fn ask_method(&self, attaches: bool, answers: &Answers) -> Result<String, Questions> {
        let keys = &self.project.keys;
        let all = keys.method().map(|key| key.choices.clone()).unwrap_or_default();
        let subject = if attaches { "--pid=1" } else { "program" };
        let (choices, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| keys.judge(&[&format!("--method={}", it.value), subject]).is_ok());
        let others: Vec<_> = others.into_iter().map(|choice| choice.value).collect();
        let hint = match others.is_empty() {
            true => "You can change this later".to_owned(),
            false => format!("For {}, Vesper has to launch the program itself", others.join(" or ")),
        };
        let default = keys.method().and_then(|key| key.default.clone()).unwrap_or_default();
        let prompt = "How should Vesper measure it?";
        let mut page = Page::new("Method", answers);
        let method = page
            .ask(Question { id: "method", prompt, hint, choices, default, ..Question::default() }, as_typed);
        page.finish().map(|()| method)
    }
}

const CONTENT_ROOT: &str =
    "The folder with its appsettings.json. Leave it empty for the service's own folder";

/// A name is saved where it is enough, since it outlasts a restart.
fn ask_process(answers: &Answers) -> Result<Outline, Questions> {
    let running = processes::list();
    let question = Question {
        id: "process",
        prompt: "Process",
        hint: "Its id or its name".to_owned(),
        choices: running.iter().map(|it| choice(&it.pid.to_string(), &it.name, &it.command)).collect(),
        is_open: true,
        ..Question::default()
    };
    let mut page = Page::new("Details", answers);
    let outline = page.ask(question, |answer| {
        let (name, pid) = match answer.parse() {
            _ if answer.is_empty() => return Err("give the id or the name of a process".to_owned()),
            Ok(pid) => {
                let process = running.iter().find(|process| process.pid == pid);
                let name = &process.ok_or_else(|| format!("you have no process {pid}"))?.name;
                (name.clone(), (processes::find(name) != Ok(pid)).then_some(pid))
            }
            Err(_) => processes::find(answer).map(|_| (answer.to_owned(), None))?,
        };
        Ok(Outline {
            process: pid.is_none().then(|| name.clone()),
            name: Some(name),
            pid,
            ..Outline::default()
        })
    });
    page.finish().map(|()| outline)
}

fn urls(answer: &str) -> Result<Option<String>, String> {
    match answer.split(';').all(|url| url.starts_with("http://") || url.starts_with("https://")) {
        _ if answer.is_empty() => Ok(None),
        true => Ok(Some(answer.to_owned())),
        false => Err("an address starts with http:// or https://".to_owned()),
    }
}

fn as_typed(answer: &str) -> Result<String, String> {
    Ok(answer.to_owned())
}

fn choice(value: &str, label: &str, detail: &str) -> Choice {
    Choice { value: value.to_owned(), label: label.to_owned(), detail: detail.to_owned() }
}
