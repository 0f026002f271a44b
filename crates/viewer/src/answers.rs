//! From a question to a view, as JSON.

use std::path::Path;

use serde_json::{Value, json};
use vesper_analysis::{Analysis, Filter, Probed, Selection, TreeOptions, View};
use vesper_profile::{Damage, Opened, Run};
use vesper_render::{Invocation, Options, page, printable};

use crate::question::Question;
use crate::{Failure, SourceFolders};

/// The page's tabs, in order. It shows a view that it does not know as a table, or as a tree if rows have a depth.
const VIEWS: &[(&str, &str)] = &[
    ("summary", "Summary"),
    ("flame", "Flame graph"),
    ("call-tree", "Call tree"),
    ("slowest", "Slowest calls"),
    ("flame-chart", "Flame chart"),
    ("allocations", "Allocations"),
    ("lifetimes", "Lifetimes"),
    ("resources", "Resources"),
    ("caller-callee", "Caller/callee"),
    ("functions", "Functions"),
    ("modules", "Modules"),
    ("lines", "Lines"),
    ("source", "Source"),
    ("instructions", "Disassembly"),
    ("marks", "Marks"),
    ("processes", "Processes"),
    ("build", "Build"),
];

pub fn views_of(run: &Run) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    let (is_memory, is_contention) = (run.is_memory(), run.is_contention());
    let (has_slowest, has_timeline) = (!run.slowest().is_empty(), run.has_timeline());
    VIEWS.iter().copied().filter(move |(name, _)| match *name {
        "allocations" | "lifetimes" => is_memory,
        "slowest" => has_slowest,
        "flame-chart" => has_timeline,
        "resources" => is_contention,
        _ => true,
    })
}

/// In percent. A box of this share is a third of a pixel wide.
const FLAME_TRIM: f64 = 0.02;
/// An inverted tree has a row for nearly every frame of every path: millions, for a large profile. With more paths than
/// this, it is trimmed at least as a flame graph is.
const MOST_PATHS_INVERTED_WHOLE: usize = 10_000;
const TIMELINE_BUCKETS: usize = 500;
const TIMELINE_LANES: usize = 64;
const TIMELINE_MARKS: usize = 200;
const CHART_CALLS: usize = 100_000;
const SUMMARY_ROWS: usize = 8;

/// The source view has the others.
const HOTTEST_LINES: usize = 5_000;

/// Each holds its trees, so that the next view of it, or a step back, is quick.
const KEPT_SELECTIONS: usize = 4;

/// The part of a profile that every answer is about.
#[derive(Default)]
pub struct Scope {
    pub filter: Filter,
    /// The filter as it was typed.
    pub flags: Vec<(&'static str, String)>,
    pub metric: Option<String>,
}

pub struct Answers<'a> {
    pub file: &'a Path,
    /// Changes when the file does.
    pub version: String,
    pub opened: &'a Opened,
    pub analysis: &'a Analysis<'a>,
    pub folders: &'a SourceFolders,
    pub scope: Scope,
    pub most_rows: usize,
    /// The latest last.
    pub selections: Vec<(Filter, Option<String>, Selection<'a>)>,
}

impl<'a> Answers<'a> {
    pub fn to(&mut self, question: &Question) -> Result<String, Failure> {
        if question.view() == Question::OVERVIEW {
            return Ok(self.overview().to_string());
        }
        let (Opened { profile, damage }, folders, most_rows) = (self.opened, self.folders, self.most_rows);
        let filters = self.scope.flags.iter().cloned().chain(question.flags()).collect();
        let options = Options {
            limit: Some(if question.view() == "lines" { HOTTEST_LINES } else { most_rows }),
            invocation: Invocation {
                file: self.file.file_name().unwrap_or_default().into(),
                is_newest: false,
                filters,
            },
            ..Options::default()
        };
        let function = || question.number("function")?.ok_or_else(|| Failure::new("Choose a function."));
        let metric = |key| {
            let named = |name: &str| profile.run.metrics.iter().position(|metric| metric.name == name);
            question.text(key).and_then(named)
        };
        let selection = self.select(question)?;
        let invert = question.text("invert").is_some();
        let least_trim = (invert && profile.paths.len() > MOST_PATHS_INVERTED_WHOLE).then_some(FLAME_TRIM);
        let tree = |trim: Option<f64>, fold| -> Result<View, Failure> {
            let options = TreeOptions {
                root: None,
                invert,
                trim: trim.into_iter().chain(least_trim).reduce(f64::max),
                fold,
                trim_by: metric("trim_by"),
                fold_by: metric("fold_by"),
                limit: Some(most_rows),
            };
            if question.view() == "allocations" {
                return Ok(View::Allocations(selection.allocations(options).map_err(Failure::new)?));
            }
            if question.view() == "resources" {
                return Ok(View::Resources(selection.resources(options).map_err(Failure::new)?));
            }
            Ok(View::CallTree(selection.call_tree_of(question.number("root")?, options)))
        };
        let view = match question.view() {
            "timeline" => {
                let timeline = selection.timeline(TIMELINE_BUCKETS, TIMELINE_LANES);
                return Ok(page::timeline(
                    &profile.run,
                    &timeline,
                    &selection.marks(Some(TIMELINE_MARKS)).rows,
                ));
            }
            "source" => {
                // Only a file that the profile names can be asked for.
                let file = profile
                    .symbols
                    .files
                    .iter()
                    .find(|file| Some(&*printable(file)) == question.text("file"));
                let file = file.ok_or_else(|| Failure::new("The profile names no such source file."))?;
                let (lines, mut warnings) = (selection.lines_of_file(file), Vec::new());
                let text = folders.read_one(file, &lines, profile, &mut warnings);
                let report = selection.report(View::Lines(lines.clone()), damage.as_ref());
                return Ok(page::source(&report, &lines, text.as_ref(), warnings));
            }
            "summary" => {
                View::Summary(Box::new(selection.summary(None, Some(SUMMARY_ROWS)).map_err(Failure::new)?))
            }
            "flame-chart" => {
                let spans = selection.call_spans(Some(most_rows.min(CHART_CALLS))).map_err(Failure::new)?;
                return Ok(page::flame_chart(
                    &selection.report(View::Functions(Vec::new()), damage.as_ref()),
                    &spans,
                ));
            }
            "slowest" => View::Slowest(selection.slowest(None, None, None).map_err(Failure::new)?),
            "flame" => tree(Some(FLAME_TRIM), None)?,
            "lifetimes" => View::Lifetimes(selection.lifetimes().map_err(Failure::new)?),
            "call-tree" | "allocations" | "resources" => tree(
                question.threshold("trim", TreeOptions::USUAL_TRIM)?,
                question.threshold("fold", TreeOptions::USUAL_FOLD)?,
            )?,
            "caller-callee" => View::CallerCallee(selection.caller_callee_of(function()?)),
            "functions" => View::Functions(selection.functions(None).map_err(Failure::new)?),
            "modules" => View::Modules(selection.modules()),
            "lines" => View::Lines(selection.lines(None).map_err(Failure::new)?),
            "instructions" => View::Instructions(selection.instructions_of(function()?)),
            "build" => View::Build(selection.build(Some(most_rows))),
            "marks" => View::Marks(selection.marks(Some(most_rows))),
            "processes" => View::Processes(selection.processes()),
            other => return Err(Failure(format!("There is no view named \"{other}\"."))),
        };
        Ok(page::view(&selection.report(view, damage.as_ref()), &options))
    }

    pub fn select(&mut self, question: &Question) -> Result<&Selection<'a>, Failure> {
        let filter = question.filter(&self.scope.filter)?;
        let metric = question.text("metric").map(str::to_owned).or(self.scope.metric.clone());
        let latest = match self.selections.iter().position(|kept| kept.0 == filter && kept.1 == metric) {
            Some(position) => self.selections.remove(position),
            None => {
                let selection = self.analysis.select(&filter, metric.as_deref()).map_err(Failure::new)?;
                (filter, metric, selection)
            }
        };
        if self.selections.len() == KEPT_SELECTIONS {
            self.selections.remove(0);
        }
        self.selections.push(latest);
        Ok(&self.selections[self.selections.len() - 1].2)
    }

    fn overview(&self) -> Value {
        let run = &self.opened.profile.run;
        let probed = Probed::of(run);
        let is_of_program =
            |&metric: &usize| ![probed.probe, probed.estimated, probed.untimed].contains(&Some(metric));
        let metrics = (0..run.metrics.len()).filter(is_of_program);
        let metrics = metrics.map(
            |metric| json!({"name": run.metrics[metric].name, "title": page::metric_title(run, metric)}),
        );
        // Probes know whole functions only.
        let views = views_of(run)
            .filter(|(name, _)| probed.calls.is_none() || !["lines", "instructions"].contains(name));
        let views = views.filter(|(name, _)| *name != "build" || self.opened.profile.processes.len() > 1);
        let flags = self.scope.flags.iter().map(|(flag, value)| format!("{flag} {value}"));
        let flags = flags.chain(self.scope.metric.iter().map(|metric| format!("--metric {metric}")));
        json!({
            "name": printable(&self.file.file_name().unwrap_or_default().to_string_lossy()),
            "version": self.version,
            "is_unfinished": self.opened.damage == Some(Damage::Cut),
            "command": printable(&run.session.as_ref().map_or_else(|| run.command.join(" "), |name| format!("session {name}"))),
            "method": run.method().name(),
            "metrics": metrics.collect::<Value>(),
            "views": views.map(|(name, title)| json!({"name": name, "title": title})).collect::<Value>(),
            "usual": {"trim": TreeOptions::USUAL_TRIM, "fold": TreeOptions::USUAL_FOLD},
            "flags": flags.collect::<Value>(),
            "just_my_code": self.scope.filter.just_my_code,
        })
    }
}
