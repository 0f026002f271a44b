//! `vesper report`, and the summary that `record` prints.

mod arguments;
mod filters;
pub mod newest;
mod output;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::anyhow;
use vesper_analysis::{Analysis, Filter, Selection, View};
use vesper_profile::{Opened, Profile};
use vesper_render::{Invocation, Options, Saved, printable};
use vesper_viewer::SourceFolders;

pub use arguments::Arguments;
use arguments::{Format, ViewName};
pub use filters::Filters;
pub use output::Output;

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    // An error can quote names from the profile.
    report(&arguments).map_err(|error| anyhow!("{}", printable(&format!("{error:#}"))))?;
    Ok(ExitCode::SUCCESS)
}

/// Writes to standard error the summary of a profile that has just been saved.
pub fn print_summary(profile: &Profile, saved: &Path) {
    let analysis = Analysis::new(profile);
    let options = Options {
        folder: working_folder(),
        invocation: Invocation {
            file: saved.to_owned(),
            is_newest: newest::is_newest(saved),
            filters: Vec::new(),
        },
        saved: Some(Saved { bytes: saved.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()) }),
        ..Options::default()
    };
    let text = analysis.select(&Filter::default(), None).and_then(|selection| {
        let summary = View::Summary(Box::new(selection.summary(None, None)?));
        Ok(vesper_render::to_text(
            &selection.report(summary, None),
            &options,
            output::terminal(&io::stderr()),
        ))
    });
    match text {
        Ok(text) => _ = write!(io::stderr(), "\n{text}"),
        Err(error) => warn(&error.to_string()),
    }
}

fn report(arguments: &Arguments) -> anyhow::Result<()> {
    arguments.check()?;
    let file = arguments.file.clone().map_or_else(newest::newest_profile, Ok)?;
    let mut opened = super::diff::open(&file)?;
    if let Some(number) = arguments.run {
        opened.profile = opened.profile.with_run(number).map_err(|runs| {
            anyhow!(
                "{} has no run {number}: it has {runs}, counted from 1. `record --repeat N` makes several.",
                file.display()
            )
        })?;
    }
    if arguments.format == Format::Html {
        return write_page(arguments, &file, &opened);
    }
    let analysis = Analysis::new(&opened.profile);
    let selection = analysis.select(&arguments.filters.filter()?, arguments.metric.as_deref())?;
    let report = selection.report(view(&selection, arguments)?, opened.damage.as_ref());

    let mut options = Options {
        limit: arguments.limit(),
        chosen_functions: arguments.function.is_some(),
        folder: working_folder(),
        invocation: Invocation {
            is_newest: newest::is_newest(&file),
            file,
            filters: arguments.filter_flags(),
        },
        ..Options::default()
    };
    let mut warnings = arguments.warnings(&report);
    if (arguments.view, arguments.format) == (ViewName::Summary, Format::Csv) {
        warnings.extend(vesper_render::why_empty(&report));
    }
    if let View::Lines(rows) = &report.view {
        let folders = SourceFolders::new(working_folder(), &arguments.source_path)?;
        options.sources = folders.read(rows, &opened.profile.run, &mut warnings);
    }

    let mut output = Output::open(arguments.output.as_deref(), &options.invocation.file)?;
    let terminal = output.terminal;
    let written = match arguments.format {
        Format::Text => output.write_all(vesper_render::to_text(&report, &options, terminal).as_bytes()),
        Format::Json => vesper_render::write_json(&report, &options, &mut output),
        Format::Csv => vesper_render::write_csv(&report, &options, &mut output),
        Format::Html => unreachable!("the page was written above"),
    };
    output.finish(written)?;
    vesper_render::warnings(&report).iter().chain(&warnings).for_each(|warning| warn(warning));
    Ok(())
}

fn write_page(arguments: &Arguments, file: &Path, opened: &Opened) -> anyhow::Result<()> {
    let scope = vesper_viewer::Scope {
        filter: arguments.filters.filter()?,
        flags: arguments.filter_flags(),
        metric: arguments.metric.clone(),
    };
    let folders = SourceFolders::new(working_folder(), &arguments.source_path)?;
    let page = vesper_viewer::one_file(file, opened, scope, &folders, &arguments.view.name())?;
    let mut output = Output::open(arguments.output.as_deref(), file)?;
    let written = output.write_all(page.html.as_bytes());
    output.finish(written)?;
    if !page.sources.is_empty() {
        super::record::say(&format!(
            "the page holds the whole text of {}. To leave source out, write it from an empty folder",
            page.sources.join(", ")
        ));
    }
    Ok(())
}

fn view<'a>(selection: &Selection<'a>, arguments: &Arguments) -> Result<View<'a>, vesper_analysis::Error> {
    let function = arguments.function.as_ref();
    Ok(match arguments.view {
        ViewName::Summary => {
            View::Summary(Box::new(selection.summary(arguments.program.as_deref(), arguments.limit())?))
        }
        ViewName::Functions => View::Functions(selection.functions(function)?),
        ViewName::CallTree => View::CallTree(selection.call_tree(arguments.tree_options())?),
        ViewName::HotPath => View::HotPath(selection.hot_path(arguments.root())?),
        ViewName::CallerCallee => View::CallerCallee(selection.caller_callee(function, arguments.limit())?),
        ViewName::Modules => View::Modules(selection.modules()),
        ViewName::Lines => View::Lines(selection.lines(function)?),
        ViewName::Instructions => View::Instructions(selection.instructions(function)?),
        ViewName::Processes => View::Processes(selection.processes()),
        ViewName::Build => View::Build(selection.build(arguments.limit())),
        ViewName::Marks => View::Marks(selection.marks(arguments.limit())),
        ViewName::Slowest => {
            View::Slowest(selection.slowest(function, arguments.limit(), arguments.tree_options().trim)?)
        }
        ViewName::Allocations => View::Allocations(selection.allocations(arguments.tree_options())?),
        ViewName::Resources => View::Resources(selection.resources(arguments.tree_options())?),
        ViewName::Lifetimes => View::Lifetimes(selection.lifetimes()?),
    })
}

pub fn working_folder() -> Option<PathBuf> {
    std::env::current_dir().ok()
}

pub fn warn(warning: &str) {
    _ = writeln!(io::stderr(), "vesper: warning: {}", printable(warning));
}
