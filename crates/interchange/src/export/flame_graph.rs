use std::io::{self, Write};

use inferno::flamegraph::{self, Options};
use quick_xml::escape::escape;
use rustc_hash::FxHashSet;
use vesper_analysis::{Extent, Function, Row, Source};

use super::{Subject, folded};
use crate::folded::{disguise, reveal};

const SUBTITLE_CHARACTERS: usize = 130;

pub fn write(subject: &Subject, output: &mut dyn Write) -> io::Result<()> {
    let estimated = estimated_functions(subject);
    let name = |function: &Function| {
        let mark = if estimated.contains(&function.id) { " (estimated)" } else { "" };
        disguise(&format!("{}{mark}", function.name))
    };
    let (mut options, mut lines) = (Options::default(), Vec::new());
    // What is too narrow to be drawn is most of a large profile's text.
    let narrowest = subject.report.totals[subject.lead.metric] as f64 * options.min_width / 100.0;
    folded::lines(subject, narrowest as u64, name, |line| {
        lines.push(line);
        Ok(())
    })?;

    options.title = subject.title();
    options.subtitle = subtitle(&subject.warnings);
    options.count_name = vesper_render::printable(&subject.lead.title()).into_owned();
    options.deterministic = true;
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;

    let description = format!("<desc>{}</desc></svg>", escape(subject.warnings.join("\n")));
    let svg = String::from_utf8_lossy(&svg);
    let svg = format!("{}{description}", svg.trim_end().strip_suffix("</svg>").unwrap_or(&svg));
    // XML has no way to write U+FFFE and U+FFFF.
    writeln!(output, "{}", reveal(&svg).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}

/// Those whose width rests on an estimate, unless every width does.
fn estimated_functions(subject: &Subject) -> FxHashSet<u32> {
    let width = Source::Sum { metric: subject.lead.metric, extent: Extent::Inclusive };
    let is_doubtful = |row: &&Row| width.doubt(&row.figures, subject.report.probed).is_some();
    subject.report.view.rows().into_iter().filter(is_doubtful).map(|row| row.function.id).collect()
}

fn subtitle(warnings: &[String]) -> Option<String> {
    let (first, others) = warnings.split_first()?;
    let mut text: String = first.chars().take(SUBTITLE_CHARACTERS).collect();
    text.push_str(if text.len() < first.len() { "…" } else { "" });
    Some(if others.is_empty() { text } else { format!("{text} (and {} more warnings)", others.len()) })
}
