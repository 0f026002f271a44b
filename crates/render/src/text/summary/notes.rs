//! What the summary covers, and how far to trust it.

use vesper_analysis::{Hidden, Share, Summary};
use vesper_profile::NoticeKind;

use super::LABEL_WIDTH;
use crate::advice::{self, listed};
use crate::quantity::{count, counted, named_amount, whole_percent};
use crate::text::Text;
use crate::text::page::{PLAIN, WARNING};

const MOST_NAMES: usize = 5;

/// Of the samples. With more stacks than this, the difference is not worth a word.
const FEWER_STACKS: f64 = 0.9;

impl Text<'_> {
    /// How the work divides among programs or, within one program, among threads of different names.
    pub(super) fn shares_line(&mut self, summary: &Summary) {
        let programs: Vec<&Share> = summary.programs.iter().filter(|program| program.weight > 0).collect();
        let (label, shares) = if programs.len() > 1 {
            ("Programs", programs)
        } else {
            ("Threads", summary.threads.iter().collect())
        };
        if shares.len() > 1 {
            let each = shares.iter().map(|share| {
                let copies = if share.count > 1 { format!(" ×{}", share.count) } else { String::new() };
                format!("{}{copies} {}", share.name, whole_percent(share.weight, self.total()))
            });
            self.page.labelled(label, LABEL_WIDTH, &first_few(each.collect()).join(", "), PLAIN);
        }
    }

    pub(super) fn hidden_line(&mut self, hidden: &Hidden) {
        if hidden.programs.is_empty() {
            return;
        }
        let cost = named_amount(&self.report.profile.run, self.report.lead.metric, hidden.weight());
        let names = first_few(hidden.programs.iter().map(|program| program.name.to_owned()).collect());
        let what = if hidden.is_build {
            format!("of build ({})", names.join(", "))
        } else {
            format!("in {}", listed(&names))
        };
        self.page.labelled("Hidden", LABEL_WIDTH, &format!("{cost} {what}; see `--view processes`"), PLAIN);
    }

    pub(super) fn quality_line(&mut self) {
        let (profile, trust) = (self.report.profile, &self.report.trust);
        let of_what = match profile.run.sampling.as_ref().map(|sampling| &*sampling.event) {
            None | Some("cpu") => String::new(),
            Some("wall") => " of wall time".to_owned(),
            Some(event) => format!(" of {event}"),
        };
        let mut facts = vec![match trust.margin() {
            None => format!("no samples{of_what}"),
            Some(margin) => {
                let decimals = usize::from(margin < 1.5);
                let samples = advice::samples(self.report);
                // The margin would be a riddle where one stack stands for several samples.
                let basis = match trust.stacks as f64 <= FEWER_STACKS * samples as f64 {
                    true => format!(" from {}", counted(trust.stacks, "stack")),
                    false => String::new(),
                };
                format!("{}{of_what}{basis} (±{margin:.decimals$} points)", counted(samples, "sample"))
            }
        }];
        match profile.quality.samples_lost {
            0 if trust.stacks == 0 => {}
            0 => facts.push("none lost".to_owned()),
            lost => facts.push(format!("{} lost", count(lost))),
        }
        match trust.truncated_samples {
            0 if trust.stacks == 0 => {}
            0 => facts.push("all stacks whole".to_owned()),
            cut => facts.push(format!("{} [truncated]", whole_percent(cut, advice::samples(self.report)))),
        }
        self.page.labelled("Quality", LABEL_WIDTH, &facts.join(", "), PLAIN);
    }

    pub(super) fn notes(&mut self) {
        let report = self.report;
        if let Some(cut) = &report.trust.cut_short {
            self.page.labelled("Damaged", LABEL_WIDTH, &advice::damage(report.profile, cut), WARNING);
        }
        for notice in &report.profile.quality.notices {
            let label = if notice.kind() == NoticeKind::Fallback { "Fallback" } else { "Warning" };
            self.page.labelled(label, LABEL_WIDTH, &notice.text, WARNING);
        }
        for note in advice::cut_stacks(report).into_iter().chain(advice::caveats(report)) {
            self.page.labelled("Note", LABEL_WIDTH, &note, PLAIN);
        }
    }
}

fn first_few(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MOST_NAMES {
        let more = items.drain(MOST_NAMES - 1..).count();
        items.push(format!("{more} more"));
    }
    items
}
