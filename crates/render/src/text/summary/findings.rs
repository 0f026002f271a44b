//! What the threads waited for, and what is worth mending.

use vesper_analysis::Summary;

use super::LABEL_WIDTH;
use crate::findings::findings;
use crate::quantity::whole_percent;
use crate::text::page::{Line, PLAIN};
use crate::text::{Text, fit};

/// Of the total.
const LEAST_WAIT_SHARE: f64 = 0.01;

impl Text<'_> {
    pub(super) fn waits_line(&mut self, summary: &Summary) {
        let least = LEAST_WAIT_SHARE * self.total() as f64;
        let each = summary.waits.iter().filter(|share| share.weight as f64 >= least).map(|share| {
            let what = share.wait.phrase().trim_start_matches("waiting ");
            format!("{} {what}", whole_percent(share.weight, self.total()))
        });
        let each: Vec<String> = each.collect();
        if !each.is_empty() {
            self.page.labelled("Waiting", LABEL_WIDTH, &each.join(", "), PLAIN);
        }
    }

    /// They are not among the page's paragraphs, since the viewer gives them a place of their own.
    pub(super) fn findings(&mut self, summary: &Summary) {
        for finding in findings(self.report, summary, &self.options.invocation) {
            let lines = fit::wrapped(&finding.text, self.page.width - LABEL_WIDTH);
            self.page.hanging("Finding", LABEL_WIDTH, lines.iter().map(|line| Line::of(PLAIN, line)));
            self.command_lines("", &finding.command.unwrap_or_default());
        }
    }
}
