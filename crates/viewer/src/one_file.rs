//! The page as one file, with the answers to the questions that a reader is likeliest to ask.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::json;
use vesper_analysis::{Analysis, Row};
use vesper_profile::{Opened, Run};
use vesper_render::printable;

use crate::answers::{Answers, views_of};
use crate::question::Question;
use crate::{Failure, Scope, SourceFolders, assets, guard};

const MOST_ROWS: usize = 10_000;

/// Of those with the most work of their own, and as many of those with the largest total.
const DETAILED_FUNCTIONS: usize = 100;

/// Of all source files together, so that the page can be mailed.
const SOURCE_BYTES: usize = 4 << 20;

const OF_ONE_FUNCTION: [&str; 3] = ["caller-callee", "instructions", "source"];

/// What cannot stand for itself in a `data:` address.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?').add(b'"').add(b'<');

pub struct OneFile {
    pub html: String,
    /// The source files whose whole text it holds.
    pub sources: Vec<String>,
}

#[derive(serde::Deserialize)]
struct Source {
    text: Option<serde::de::IgnoredAny>,
}

/// The page opens on `first_view`.
pub fn one_file(
    file: &Path,
    opened: &Opened,
    scope: Scope,
    folders: &SourceFolders,
    first_view: &str,
) -> Result<OneFile, Failure> {
    let analysis = Analysis::new(&opened.profile);
    let mut answers = Answers {
        file,
        version: String::new(),
        opened,
        analysis: &analysis,
        folders,
        scope,
        most_rows: MOST_ROWS,
        selections: Vec::new(),
    };
    let mut questions = vec![Question::of(Question::OVERVIEW), Question::of("timeline")];
    questions.extend(of_whole_run(&opened.profile.run));
    if !answers.scope.filter.just_my_code {
        questions.extend(of_whole_run(&opened.profile.run).map(|question| question.with("mine", 1)));
    }
    let functions = answers.select(&Question::default())?.functions(None).map_err(Failure::new)?;
    questions.extend(of_functions(functions));

    let (mut pairs, mut sources, mut source_bytes) = (Vec::new(), Vec::new(), 0);
    for question in questions {
        let answer = answers.to(&question)?;
        if question.view() == "source" {
            if source_bytes + answer.len() > SOURCE_BYTES {
                continue;
            }
            source_bytes += answer.len();
            let has_text = serde_json::from_str::<Source>(&answer).map_err(Failure::new)?.text.is_some();
            sources.extend(question.text("file").filter(|_| has_text).map(str::to_owned));
        }
        pairs.push(format!("[{},{answer}]", json!(question)));
    }
    let html = document(&format!(r#"{{"view":{},"answers":[{}]}}"#, json!(first_view), pairs.join(",\n")))?;
    Ok(OneFile { html, sources })
}

fn of_whole_run(run: &Run) -> impl Iterator<Item = Question> {
    let views = views_of(run).map(|(view, _)| view).filter(|view| !OF_ONE_FUNCTION.contains(view));
    let whole_tree = Question::of("call-tree").with("trim", "off").with("fold", "off");
    views.map(Question::of).chain([whole_tree]).flat_map(|question| {
        let inverted =
            ["flame", "call-tree"].contains(&question.view()).then(|| question.clone().with("invert", 1));
        [question].into_iter().chain(inverted)
    })
}

/// `functions` come in the order of their own work.
fn of_functions(functions: Vec<Row>) -> Vec<Question> {
    let (busiest, rest) = functions.split_at(DETAILED_FUNCTIONS.min(functions.len()));
    let mut rest: Vec<&Row> = rest.iter().collect();
    rest.sort_by_key(|row| std::cmp::Reverse(row.figures.inclusive[0]));
    let (mut questions, mut files) = (Vec::new(), Vec::new());
    for function in busiest.iter().chain(rest.into_iter().take(DETAILED_FUNCTIONS)).map(|row| row.function) {
        questions.extend(
            ["caller-callee", "instructions"].map(|view| Question::of(view).with("function", function.id)),
        );
        if let Some(file) = function.file.filter(|file| !files.contains(file)) {
            files.push(file);
            questions.push(Question::of("source").with("file", printable(file)));
        }
    }
    questions
}

/// The modules come from an import map, so the served page and this one run the same code.
fn document(data: &str) -> Result<String, Failure> {
    let names = assets::names()
        .into_iter()
        .filter(|name| !name.starts_with("explorer/") && !name.starts_with("compare/"));
    let (mut imports, mut style, mut icon) = (BTreeMap::new(), String::new(), String::new());
    let address =
        |kind: &str, text: &str| format!("data:{kind};charset=utf-8,{}", utf8_percent_encode(text, ESCAPED));
    for (name, text) in names.filter_map(|name| Some((name, assets::text(name)?))) {
        match name.rsplit('.').next() {
            Some("js") => {
                _ = imports.insert(
                    format!("web/{name}"),
                    address("text/javascript", &with_bare_imports(name, &text)),
                )
            }
            Some("css") => style.push_str(&text),
            Some("svg") => icon = address("image/svg+xml", &text),
            _ => {}
        }
    }
    let nonce = guard::secret().map_err(Failure::new)?;
    // No text in JSON can then close its element, or open a comment.
    let data = data.replace('<', "\\u003c");
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{nonce}' data:; style-src 'nonce-{nonce}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Vesper</title>
<link rel="icon" href="{icon}">
<style nonce="{nonce}">{style}</style>
<script type="importmap" nonce="{nonce}">{}</script>
<script type="application/json" id="report">{data}</script>
<script type="module" nonce="{nonce}">import "web/app.js";</script>
<body><noscript>This report needs JavaScript. Save it, and open it in a browser.</noscript></body>
</html>
"#,
        json!({ "imports": imports })
    ))
}

/// A `data:` module has no folder, so `"./table.js"` becomes `"web/profile/table.js"`. Modules lie at most one
/// folder deep.
fn with_bare_imports(name: &str, module: &str) -> String {
    let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
    module.replace("\"../", "\"web/").replace("\"./", &format!("\"web/{folder}"))
}
