use std::path::PathBuf;

use anyhow::bail;
use clap::ValueEnum;
use vesper_analysis::{CallFigure, Extent, Report, TreeOptions};
use vesper_spec::Spec;

use super::Filters;

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile [default: the newest .vsp file in this folder]
    pub file: Option<PathBuf>,
    /// What to show
    #[arg(long, value_enum, default_value_t = ViewName::Summary)]
    pub view: ViewName,
    /// JSON and CSV hold every row, unless a flag limits, trims or folds them
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The column that sorts, trims, folds and leads the hot path, such as inclusive_samples, calls or elapsed_max_ns
    #[arg(long, value_name = "FIELD")]
    pub metric: Option<String>,
    /// Show at most this many rows; 0 shows all
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// The functions to look at, such as `lookup`, `Cart::add` or `Shop::*`
    #[arg(long, value_name = "SPEC")]
    pub function: Option<Spec>,
    /// The program that the summary leads with, when several ran
    #[arg(long, value_name = "NAME", conflicts_with = "process", value_parser = crate::commands::names::parser())]
    pub program: Option<String>,
    /// Another folder from which the lines view and the web page may read source; can be repeated
    #[arg(long, value_name = "DIR")]
    pub source_path: Vec<PathBuf>,

    /// Start the call tree or the hot path from these functions
    #[arg(long, value_name = "SPEC", conflicts_with = "function", help_heading = "Trees")]
    root: Option<Spec>,
    /// Start from the functions that did the work, with their callers beneath
    #[arg(long, help_heading = "Trees")]
    invert: bool,
    /// Hide subtrees under this share of the tree [default in text: 2]
    #[arg(long, value_name = "PCT", value_parser = percentage, help_heading = "Trees")]
    trim: Option<f64>,
    /// Hide no subtree
    #[arg(long, conflicts_with = "trim", help_heading = "Trees")]
    no_trim: bool,
    /// Join a call with its only child when they differ by less than this [default in text: 1]
    #[arg(long, value_name = "PCT", value_parser = percentage, help_heading = "Trees")]
    fold: Option<f64>,
    /// Give every call a row
    #[arg(long, conflicts_with = "fold", help_heading = "Trees")]
    no_fold: bool,

    /// Of a profile recorded with --repeat, this run [default: the median]
    #[arg(long, value_name = "N", help_heading = "Filters")]
    pub run: Option<usize>,
    #[command(flatten)]
    pub filters: Filters,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ViewName {
    /// Where the time went, on one screen
    Summary,
    /// Each function's own and total cost
    Functions,
    /// Every call path
    CallTree,
    /// The costliest call path
    HotPath,
    /// Who calls a function, and whom it calls
    CallerCallee,
    /// The program and each library
    Modules,
    /// Source lines, with the source around them
    Lines,
    /// Machine instructions, disassembled
    Instructions,
    /// Every process and thread
    Processes,
    /// Every process on a timeline, summed by program, and when cores stood idle
    Build,
    /// Marks, with the CPU, memory and I/O used between them
    Marks,
    /// The calls that --slowest kept, each set against a typical call
    Slowest,
    /// Under --method memory: each type or size, with the call paths that allocated it
    Allocations,
    /// Under --method memory: how long each type or size lived
    Lifetimes,
    /// Under --method contention: each lock, with the call paths that waited for it and those that held it
    Resources,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    /// Every view, in one web page that works offline
    Html,
}

impl ViewName {
    pub fn name(&self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

impl Arguments {
    /// Refuses a flag that the view has no use for.
    pub fn check(&self) -> anyhow::Result<()> {
        use ViewName::*;
        let is_page = self.format == Format::Html;
        let by_function = [Lines, CallerCallee, Functions, CallTree, HotPath, Instructions, Slowest];
        let uses: [(&str, bool, &[ViewName]); 13] = [
            ("--function", self.function.is_some(), &by_function),
            ("--root", self.root.is_some(), &[CallTree, HotPath]),
            ("--invert", self.invert, &[CallTree]),
            ("--trim", self.trim.is_some(), &[CallTree, Slowest, Allocations, Resources]),
            ("--no-trim", self.no_trim && self.view != HotPath, &[CallTree, Slowest, Allocations, Resources]),
            ("--fold", self.fold.is_some(), &[CallTree, Allocations, Resources]),
            ("--no-fold", self.no_fold && self.view != HotPath, &[CallTree, Allocations, Resources]),
            ("--program", self.program.is_some(), &[Summary]),
            ("--source-path", !self.source_path.is_empty(), &[Lines]),
            ("--limit", self.limit.is_some() && self.view == HotPath, &[CallTree]),
            (
                "--just-my-code",
                self.filters.just_my_code && matches!(self.view, Processes | Build | Marks | Lifetimes),
                &by_function,
            ),
            (
                "--thread",
                !self.filters.thread.is_empty() && matches!(self.view, Marks | Build),
                &[Functions, Processes],
            ),
            (
                "--metric",
                self.metric.is_some() && matches!(self.view, Marks | Build | Slowest),
                &[Functions, Processes],
            ),
        ];
        if is_page {
            let of_page = ["--source-path", "--just-my-code", "--thread", "--metric"];
            let given = uses.iter().filter(|(flag, given, _)| *given && !of_page.contains(flag));
            return match given.map(|&(flag, ..)| flag).chain(self.limit.map(|_| "--limit")).next() {
                Some(flag) => bail!(
                    "--format html holds every view, so it has no use for {flag}. Leave it out, and choose in the page."
                ),
                None => Ok(()),
            };
        }
        match uses.iter().find(|(_, given, views)| *given && !views.contains(&self.view)) {
            None => Ok(()),
            Some(("--program", ..)) => {
                bail!("--program applies only to the summary. Filter other views with --process.")
            }
            Some((flag, _, views)) => {
                let views: Vec<String> = views.iter().map(ViewName::name).collect();
                bail!(
                    "the {} view has no use for {flag}. Leave it out, or use --view {}.",
                    self.view.name(),
                    views.join("|")
                )
            }
        }
    }

    /// About flags that were accepted, but change less than their user may expect.
    pub fn warnings(&self, report: &Report) -> Vec<String> {
        let lead = report.lead;
        let is_per_call = lead.of_calls.is_some_and(|figure| figure != CallFigure::Count);
        let is_tree = matches!(self.view, ViewName::CallTree | ViewName::HotPath);
        let warnings = [
            (
                is_tree && lead.extent == Some(Extent::Exclusive),
                "Trees go by a metric's inclusive values. For functions by their own work, use --view call-tree --invert.",
            ),
            (
                is_per_call && (is_tree || matches!(self.view, ViewName::Summary | ViewName::Processes)),
                "This view goes by total elapsed time. For functions by the time of one call, use --view functions.",
            ),
            (
                self.view == ViewName::Summary && self.filters.just_my_code && report.probed.calls.is_none(),
                "--just-my-code changes nothing in the summary, which already leads with your code.",
            ),
            (
                self.filters.hide_idle
                    && !report.profile.run.counts_waiting()
                    && !report.profile.run.is_contention(),
                "--hide-idle changes nothing here: it is for --event wall and --method contention.",
            ),
        ];
        warnings.iter().filter(|(applies, _)| *applies).map(|(_, warning)| (*warning).to_owned()).collect()
    }

    pub fn limit(&self) -> Option<usize> {
        match (self.limit, self.view) {
            (Some(0), ViewName::Summary | ViewName::Slowest) => Some(usize::MAX),
            (Some(0), _) => None,
            (Some(limit), _) => Some(limit),
            (None, _) if self.format != Format::Text => None,
            (None, ViewName::Summary | ViewName::HotPath | ViewName::Slowest) => None,
            (None, ViewName::CallTree | ViewName::Allocations | ViewName::Resources) => {
                (!self.no_trim).then_some(200)
            }
            (None, ViewName::Lines) if self.function.is_none() => Some(15),
            (None, ViewName::Build) => Some(40),
            (None, ViewName::CallerCallee) => Some(15),
            (None, ViewName::Functions | ViewName::Modules | ViewName::Lifetimes) => Some(30),
            (None, ViewName::Lines | ViewName::Instructions | ViewName::Processes | ViewName::Marks) => {
                Some(50)
            }
        }
    }

    pub fn root(&self) -> Option<&Spec> {
        self.root.as_ref().or(self.function.as_ref())
    }

    pub fn tree_options(&self) -> TreeOptions {
        let usual =
            |percentage, turned_off: bool| (self.format == Format::Text && !turned_off).then_some(percentage);
        TreeOptions {
            root: self.root().cloned(),
            invert: self.invert,
            trim: self.trim.or(usual(TreeOptions::USUAL_TRIM, self.no_trim)),
            fold: self.fold.or(usual(TreeOptions::USUAL_FOLD, self.no_fold)),
            limit: self.limit(),
            ..TreeOptions::default()
        }
    }

    /// The run and the filters as they were typed, for a suggested command to repeat.
    pub fn filter_flags(&self) -> Vec<(&'static str, String)> {
        self.run.map(|run| ("--run", run.to_string())).into_iter().chain(self.filters.flags()).collect()
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("give a percentage from 0 to 100, such as 0.5")
}
