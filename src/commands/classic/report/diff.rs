//! Comparing two profiles.

use std::path::Path;

use vesper_analysis::Comparison;
use vesper_classic::report::{self, Format, Request};

use super::create;
use crate::commands::classic::{say, warn};
use crate::commands::diff::{open_all, recordings};

pub fn compare(request: &Request, baseline: &Path) -> anyhow::Result<()> {
    let wanted = &request.diff;
    let files = [baseline.to_owned(), request.file.clone()];
    let opened = open_all(&files)?;
    let recordings = recordings(&files, &opened);
    let comparison = Comparison::new(vec![&recordings[0]], vec![&recordings[1]], &request.filter)?;
    if wanted.lists_tables {
        report::diff_tables(&comparison).iter().for_each(|line| say(line));
        return Ok(());
    }
    if !request.summaries.is_empty() {
        warn(None, "/Summary has no effect with /Diff.");
    }
    let diff = comparison.diff(&wanted.options(&comparison)?)?;
    let ending = if request.format == Format::Xml { "_DiffSummary.xml" } else { "_DiffSummary.csv" };
    create(&request.destination(ending), request, |file| wanted.table(&diff).write(request.format, file))?;
    vesper_render::diff_headlines(&diff).iter().for_each(|(label, text)| say(&format!("{label}: {text}")));
    diff.flaws.iter().for_each(|flaw| warn(None, &flaw.to_string()));
    Ok(())
}
