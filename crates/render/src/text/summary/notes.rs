//! What the summary covers, and how far to trust it.

use vesper_analysis::{Hidden, Share, Summary};
use vesper_profile::NoticeKind;

use super::LABEL_WIDTH;
use crate::advice::{self, listed};
use crate::probe_advice::{self, Coverage};
use crate::quantity::{count, counted, fine_duration, named_amount, whole_percent};
use crate::slowdown;
use crate::text::Text;
use crate::text::calls::OPEN_CALLS;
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
            let each = shares
                .iter()
                .map(|share| format!("{} {}", copies(share), whole_percent(share.weight, self.total())));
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

    pub(super) fn unrecorded_line(&mut self, programs: &[Share]) {
        if !programs.is_empty() {
            let why = if self.report.profile.run.was_switched { "switched off or idle" } else { "idle" };
            let names = listed(&first_few(programs.iter().map(copies).collect()));
            let text = format!("{names}, {why} throughout; see `--view processes`");
            self.page.labelled("No data", LABEL_WIDTH, &text, PLAIN);
        }
    }

    pub(super) fn quality_line(&mut self) {
        let (profile, trust) = (self.report.profile, &self.report.trust);
        // Those formats do not tell how many stacks were read, lost or cut.
        if let Some(format) =
            profile.run.imported_from.as_ref().filter(|_| profile.quality.samples_taken == 0)
        {
            let total = named_amount(&profile.run, 0, self.report.totals[0]);
            return self.page.labelled(
                "Quality",
                LABEL_WIDTH,
                &format!("{total}, imported from {format}"),
                PLAIN,
            );
        }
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
        facts[0].push_str(if profile.run.was_switched { " while switched on" } else { "" });
        match profile.quality.samples_lost {
            0 if trust.stacks == 0 => {}
            0 => facts.push("none lost".to_owned()),
            lost => facts.push(format!("{} lost", count(lost))),
        }
        match trust.truncated_samples {
            0 if trust.stacks == 0 => {}
            // perf's frame pointers can skip a caller without a sign.
            0 if profile.run.imported_from.is_some() => {}
            0 => facts.push("all stacks whole".to_owned()),
            cut => facts.push(format!("{} [truncated]", whole_percent(cut, advice::samples(self.report)))),
        }
        self.page.labelled("Quality", LABEL_WIDTH, &facts.join(", "), PLAIN);
    }

    pub(super) fn probe_quality(&mut self) {
        let (report, quality) = (self.report, &self.report.profile.quality);
        let coverage = Coverage::of(quality);
        let calls = report.probed.calls.map_or(0, |calls| report.totals[calls]);
        let when = if report.profile.run.was_switched { " while switched on" } else { "" };
        let mut text =
            format!("{}{when}; {} probed", counted(calls, "call"), counted(coverage.probed, "function"));
        let others = [
            (coverage.small, "small and left out"),
            (coverage.excluded, "excluded"),
            (coverage.unprobed, "unprobed"),
        ];
        for (number, what) in others.into_iter().filter(|&(number, _)| number > 0) {
            text += &format!(", {} {what}", count(number));
        }
        match report.probed.probe.filter(|_| calls > 0) {
            Some(probe) => text += &format!(". {}", self.timing_quality(report.totals[probe], calls)),
            None if calls > 0 => text += ". No call was timed; `--timing exact` times them all.",
            None => {}
        }
        text.extend(self.doubts().map(|doubts| format!(" {doubts}")));
        if self.shows_open_calls() {
            text = format!("{}. {OPEN_CALLS}", text.trim_end_matches('.'));
        }
        self.page.labelled("Quality", LABEL_WIDTH, &text, PLAIN);
        if let Some(unprobed) = probe_advice::unprobed(quality) {
            self.page.labelled("Unprobed", LABEL_WIDTH, &unprobed, PLAIN);
        }
    }

    fn timing_quality(&self, probe_ns: u64, calls: u64) -> String {
        let report = self.report;
        let total = |metric: Option<usize>| metric.map_or(0, |metric| report.totals[metric]);
        let timed = match total(report.probed.untimed) {
            0 if total(report.probed.estimated) == 0 => "Every call was timed".to_owned(),
            untimed => format!(
                "{} timed, and {} of the time is estimated",
                advice::were(calls.saturating_sub(untimed), "call"),
                whole_percent(total(report.probed.estimated), total(report.probed.elapsed)),
            ),
        };
        let each = probe_advice::cost_of_a_call_ns(report).map(|ns| {
            let mean = if report.probed.is_adaptive() { " on average" } else { "" };
            format!(" ({ns:.*} ns a call{mean})", usize::from(ns < 9.95))
        });
        let longer =
            report.trust.slowdown.map(|times| format!("; it made the run {}", slowdown::longer(times)));
        let with_jit = report.trust.slowdown_with_jit.map(|times| {
            format!(" Probed assemblies lost their precompiled code; with JIT compilation, that is about {times:.1} times as long.")
        });
        format!(
            "{timed}. Probe cost of {}{} subtracted{}.{} Application time is an estimate.",
            fine_duration(probe_ns),
            each.unwrap_or_default(),
            longer.unwrap_or_default(),
            with_jit.unwrap_or_default(),
        )
    }

    pub(super) fn notes(&mut self) {
        let report = self.report;
        if let Some(cut) = &report.trust.cut_short {
            self.page.labelled("Damaged", LABEL_WIDTH, &advice::damage(report, cut), WARNING);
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

fn copies(share: &Share) -> String {
    if share.count > 1 { format!("{} ×{}", share.name, share.count) } else { share.name.to_owned() }
}

fn first_few(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MOST_NAMES {
        let more = items.drain(MOST_NAMES - 1..).count();
        items.push(format!("{more} more"));
    }
    items
}
