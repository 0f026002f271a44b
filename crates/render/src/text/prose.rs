//! The text views' sentences, for the web page to lay out in its own way.

use vesper_analysis::{Report, Summary, View};

use super::Text;
use super::calls::OPEN_CALLS;
use super::page::Page;
use crate::{Options, Terminal};

fn blank<'r>(report: &'r Report, options: &'r Options) -> Text<'r> {
    Text {
        report,
        options,
        page: Page::new(Terminal { width: usize::MAX, colour: false }),
        doubts: Default::default(),
    }
}

/// The summary's times, and each of its paragraphs with its label.
pub(crate) fn of_summary(
    report: &Report,
    summary: &Summary,
    options: &Options,
) -> (Vec<String>, Vec<(String, String)>) {
    let mut text = blank(report, options);
    text.summary(summary);
    (text.time_facts(summary), text.page.paragraphs)
}

/// What the figures of any other view need said.
pub(crate) fn footnotes(report: &Report, options: &Options) -> Vec<String> {
    let text = blank(report, options);
    if text.is_memory() {
        return text.sampling_note().into_iter().collect();
    }
    if matches!(report.view, View::Resources(_)) {
        return vec![super::locks::CAUSED.to_owned()];
    }
    if !text.is_instrumented() || matches!(report.view, View::Summary(_)) {
        return Vec::new();
    }
    for row in report.view.rows() {
        let doubts = report.fields.iter().filter_map(|field| field.source.doubt(&row.figures, report.probed));
        text.doubts.borrow_mut().extend(doubts);
    }
    let open_calls = text.shows_open_calls().then(|| OPEN_CALLS.to_owned());
    text.meaning_of_marks().into_iter().chain(open_calls).collect()
}
