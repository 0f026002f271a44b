//! `vesper init`: the wizard, as lines in and lines out, so that a terminal and a pipe are served alike.

use std::io::{self, BufRead, IsTerminal};
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use vesper_project::{Answers, Draft, Project, Question, Step, Wizard, words};
use vesper_render::printable;

use super::record;
use super::session::shortened;
use crate::messages::{eprint, eprintln};

const MOST_SUGGESTIONS: usize = 15;
const LONGEST_SUGGESTION: usize = 70;

pub fn run() -> anyhow::Result<ExitCode> {
    // An error can quote the file and the answers.
    interview().map_err(|error| anyhow!("{}", printable(&error.to_string())))?;
    Ok(ExitCode::SUCCESS)
}

fn interview() -> anyhow::Result<()> {
    let (here, keys) = (std::env::current_dir()?, record::Arguments::as_keys());
    let project = Project::find(&here, &keys)?;
    let wizard = Wizard::new(&project, &here);
    let mut answers = Answers::new();
    let draft = loop {
        let questions = match wizard.step(&answers) {
            Step::Ask(step) => step.questions,
            Step::Confirm(draft) => break draft,
        };
        if let Some(question) =
            questions.iter().find(|it| it.problem.is_some() || !answers.contains_key(it.id))
        {
            answers.insert(question.id.to_owned(), ask(question)?);
        }
    };
    if !confirm(&draft)? {
        eprintln!("Nothing was saved.");
        return Ok(());
    }
    // The file may have been edited while the questions were open.
    let project = Project::find(&here, &keys)?;
    let name = words::join(&[Wizard::new(&project, &here).save(&answers)?]);
    let file = shortened(project.path()).to_string_lossy();
    eprintln!("Saved {}.  Next: vesper run {name}, or vesper view", printable(&file));
    Ok(())
}

fn ask(question: &Question) -> anyhow::Result<String> {
    let Question { prompt, hint, choices, is_open, default, problem, .. } = question;
    let is_list = !choices.is_empty() && !is_open;
    match problem {
        // The lines that follow were meant for other questions.
        Some(problem) if !io::stdin().is_terminal() => bail!("{problem}. Nothing was saved"),
        Some(problem) => eprintln!("That will not do: {}.", printable(problem)),
        None if is_list => {
            eprintln!("\n{prompt}{}", if hint.is_empty() { String::new() } else { format!(" ({hint})") });
            let width = choices.iter().map(|choice| choice.label.chars().count()).max().unwrap_or(0);
            for (number, choice) in (1..).zip(choices) {
                eprintln!("{number:3}  {:width$}  {}", printable(&choice.label), printable(&choice.detail));
            }
        }
        None => {
            eprintln!();
            for choice in choices.iter().take(MOST_SUGGESTIONS) {
                let (label, detail) = (printable(&choice.label), printable(&choice.detail));
                eprintln!("{:>8}  {label:16} {detail:.LONGEST_SUGGESTION$}", choice.value);
            }
            if choices.len() > MOST_SUGGESTIONS {
                eprintln!("          and {} older ones", choices.len() - MOST_SUGGESTIONS);
            }
            eprintln!("{hint}.");
        }
    }
    match choices.iter().position(|choice| choice.value == *default) {
        Some(index) if is_list => read(&format!("Choose [{}]", index + 1)),
        _ if default.is_empty() => read(prompt),
        _ => read(&format!("{prompt} [{}]", printable(default))),
    }
}

fn confirm(draft: &Draft) -> anyhow::Result<bool> {
    eprintln!("\nThis will be added to {}:\n", printable(&draft.file));
    draft.toml.lines().for_each(|line| eprintln!("    {}", printable(line)));
    eprintln!();
    draft.notes.iter().for_each(|note| eprintln!("{}", printable(note)));
    loop {
        match read("Save it? [Y/n]")?.trim().to_lowercase().as_str() {
            "" | "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => eprintln!("Answer y or n."),
        }
    }
}

fn read(prompt: &str) -> anyhow::Result<String> {
    eprint!("{prompt}: ");
    let line = io::stdin().lock().lines().next().transpose()?;
    if line.is_none() || !io::stdin().is_terminal() {
        eprintln!("{}", printable(line.as_deref().unwrap_or_default()));
    }
    line.ok_or_else(|| {
        anyhow!(
            "the input ended before the last question, so nothing was saved. Run vesper init in a terminal, or give \
             it one answer a line on standard input; an empty line takes the default"
        )
    })
}
