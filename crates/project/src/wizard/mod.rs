//! From the answers so far to the next questions. It keeps no state, so a front end can go back by forgetting answers.

mod draft;
mod pages;
mod paths;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::draft::Draft;
use crate::programs::{self, Program};
use crate::{Choice, Project, ProjectError};

/// By the questions' ids. An empty answer takes the default.
pub type Answers = BTreeMap<String, String>;

#[derive(Debug, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    Ask(Questions),
    Confirm(Draft),
}

/// At least one has no answer yet, or a problem.
#[derive(Debug, Serialize)]
pub struct Questions {
    pub title: &'static str,
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Question {
    pub id: &'static str,
    pub prompt: &'static str,
    pub hint: String,
    pub choices: Vec<Choice>,
    /// The choices are only suggestions, so an answer is never a place in their list.
    pub is_open: bool,
    pub default: String,
    /// Why its answer will not do.
    pub problem: Option<String>,
}

pub struct Wizard<'a> {
    project: &'a Project,
    /// What the user's paths lead from.
    here: PathBuf,
    programs: Vec<Program>,
}

impl<'a> Wizard<'a> {
    pub fn new(project: &'a Project, here: &Path) -> Wizard<'a> {
        Wizard { project, here: here.to_owned(), programs: programs::find(here, project.folder()) }
    }

    pub fn step(&self, answers: &Answers) -> Step {
        self.draft(answers).map_or_else(Step::Ask, Step::Confirm)
    }

    /// Adds the target to the file, and returns its name.
    pub fn save(&self, answers: &Answers) -> Result<String, ProjectError> {
        let draft = self.draft(answers).map_err(|Questions { questions, .. }| {
            let problem = questions.into_iter().find_map(|question| question.problem);
            ProjectError::Refused(problem.unwrap_or_else(|| "a question has no answer yet".to_owned()))
        })?;
        self.project.source.replace(&self.project.with_section(&draft.toml)?)?;
        Ok(draft.name)
    }
}

/// Questions that are shown together.
struct Page<'a> {
    title: &'static str,
    answers: &'a Answers,
    questions: Vec<Question>,
    is_whole: bool,
}

impl<'a> Page<'a> {
    fn new(title: &'static str, answers: &'a Answers) -> Page<'a> {
        Page { title, answers, questions: Vec::new(), is_whole: true }
    }

    /// The value means nothing until [`Page::finish`] has passed.
    fn ask<T: Default>(&mut self, mut question: Question, read: impl FnOnce(&str) -> Result<T, String>) -> T {
        let answer = self.answers.get(question.id).map(|answer| match answer.trim() {
            "" => question.default.as_str(),
            answer => answer,
        });
        let value = answer.map(|answer| match question.choices.is_empty() || question.is_open {
            _ if answer.contains('\0') => Err("an answer cannot hold a NUL character".to_owned()),
            true => read(answer),
            false => read(chosen(&question.choices, answer)?),
        });
        let value = value.transpose().unwrap_or_else(|problem| {
            question.problem = Some(problem);
            None
        });
        self.is_whole &= value.is_some();
        self.questions.push(question);
        value.unwrap_or_default()
    }

    fn finish(self) -> Result<(), Questions> {
        if self.is_whole { Ok(()) } else { Err(Questions { title: self.title, questions: self.questions }) }
    }
}

/// By its value, its label, or its place in the list.
fn chosen<'a>(choices: &'a [Choice], answer: &str) -> Result<&'a str, String> {
    let named = choices.iter().find(|it| it.value == answer || it.label.eq_ignore_ascii_case(answer));
    let choice = named.or_else(|| choices.get(answer.parse::<usize>().ok()?.checked_sub(1)?));
    let refusal =
        || format!("\"{answer}\" is not among the choices. Give a number from 1 to {}", choices.len());
    choice.map(|choice| choice.value.as_str()).ok_or_else(refusal)
}
