//! The summary: one screen that says where the time went, how sure that is, and what to try next.

mod findings;
mod heap;
mod hot_line;
mod lists;
mod locks;
mod marks;
mod notes;
mod rankings;

use vesper_analysis::Summary;

pub(crate) use heap::{TYPE_HEADINGS, heap_list_heading};
pub(crate) use locks::LOCK_HEADINGS;
pub(crate) use rankings::RANKING_TITLES;

use super::page::{BOLD, COMMAND, HOT, Line, PLAIN, width};
use super::table::Cell;
use super::{Text, command, processes};
use crate::quantity::{bytes, counted, duration};
use crate::{gaps, printable, slowdown};

/// Wider than this, the eye loses the row.
const WIDEST: usize = 110;
const LABEL_WIDTH: usize = 10;

impl Text<'_> {
    pub(super) fn summary(&mut self, summary: &Summary) {
        self.page.width = self.page.width.min(WIDEST);
        self.title(summary);
        self.times(summary);
        summary.build.iter().for_each(|build| self.build_summary(build));
        match (&summary.rankings, &summary.heap) {
            (Some(rankings), _) => self.rankings(rankings),
            (_, Some(heap)) => self.heap_summary(heap, summary.times.processes),
            _ if let Some(locks) = &summary.locks => self.lock_summary(locks),
            (None, None) => self.lists(summary),
        }
        self.page.blank();
        let names_program = summary.programs.iter().filter(|program| program.weight > 0).count() > 1;
        self.hot_line(&summary.hot_path, !summary.own_code.is_empty(), names_program);
        self.waits_line(summary);
        match &summary.build {
            Some(build) => (gaps::in_figures(self.report, build).iter())
                .for_each(|gap| self.page.labelled("Missing", LABEL_WIDTH, gap, PLAIN)),
            None => self.shares_line(summary),
        }
        self.hidden_line(&summary.hidden);
        self.unrecorded_line(&summary.unrecorded);
        self.marks_lines(&summary.marks);
        if self.is_instrumented() {
            self.probe_quality()
        } else if self.is_memory() {
            self.page.labelled("Quality", LABEL_WIDTH, &self.heap_quality(), PLAIN)
        } else if self.is_contention() {
            self.page.labelled("Quality", LABEL_WIDTH, &self.lock_quality(), PLAIN)
        } else {
            self.quality_line()
        }
        self.runs_line();
        self.single_calls_lines();
        self.notes();
        self.findings(summary);
        self.offer_just_my_code(summary);
        if let Some(words) = slowdown::faster_command(self.report) {
            self.command("Faster", &words);
        }
        self.ending(summary);
    }

    fn title(&mut self, summary: &Summary) {
        let run = &self.report.profile.run;
        if let Some(session) = &run.session {
            return self.session_title(summary, session);
        }
        let Some(process) = summary.process else { return };
        let mut context =
            Vec::from_iter(summary.launcher.as_ref().map(|launcher| format!("under {launcher}")));
        context.extend(run.name.as_ref().map(|name| format!("named {name}")));
        context.extend(run.attached.then(|| format!("attached to {}", self.report.profile.processes[0].pid)));
        context.extend(self.filters());
        let context: String = context.iter().map(|phrase| format!(", {phrase}")).collect();

        // An `exec` hands the process's exit status to a later record.
        let later = &self.report.profile.processes[process.id as usize..];
        let last =
            later.iter().find(|record| record.pid == process.pid && !record.replaced).unwrap_or(process);
        let status = processes::ending(last).unwrap_or_default();
        let style =
            if last.signal.is_some() || last.exit_code.is_some_and(|code| code != 0) { HOT } else { PLAIN };
        let room = self.page.width.saturating_sub(width(&status) + 2);
        let name = Cell::text(&*process.name).styled(BOLD).fitted(room);
        let context = Cell::text(context).fitted(room - name.width().min(room));
        let title = name.then(context);
        let column =
            (title.width() + 2).max(self.page.width.min(80) - width(&status).min(self.page.width.min(80)));
        self.page.line(title.padded_to(column).and(style, &status));
    }

    /// A session has no one program, and so no exit status.
    fn session_title(&mut self, summary: &Summary, session: &str) {
        let programs = summary.programs.iter().filter(|program| program.weight > 0).count();
        let (name, launcher) = match summary.process {
            None => ("No process".to_owned(), None),
            Some(_) if programs > 1 => (counted(programs as u64, "program"), None),
            Some(process) => (process.name.clone(), summary.launcher.as_ref()),
        };
        let mut context = Vec::from_iter(launcher.map(|launcher| format!("under {launcher}")));
        context.push(format!("in session {session}"));
        context.extend(self.report.profile.run.part.map(|number| format!("part {number}")));
        context.extend(self.report.profile.run.name.as_ref().map(|name| format!("named {name}")));
        context.extend(self.filters());
        let name = Cell::text(name).styled(BOLD).fitted(self.page.width);
        self.page.line(name.and(PLAIN, &format!(", {}", context.join(", "))));
    }

    pub(super) fn time_facts(&self, summary: &Summary) -> Vec<String> {
        let (times, run) = (summary.times, &self.report.profile.run);
        if summary.process.is_none() {
            return vec![format!("wall {}", duration(run.duration_ns))];
        }
        if run.imported_from.is_some() && run.duration_ns == 0 {
            return Vec::new();
        }
        // The kernel gives these times only for whole processes.
        let is_part = self.report.range.is_some()
            || self.options.invocation.filters.iter().any(|(flag, _)| *flag == "--thread");
        let scope = match (is_part, run.was_switched) {
            (true, true) => "unfiltered, on or off: ",
            (true, false) => "unfiltered: ",
            (false, true) => "on or off: ",
            (false, false) => "",
        };
        let mut items = vec![format!("{scope}wall {}", duration(times.wall_ns))];
        items.extend(times.user_ns.map(|ns| {
            format!("{} {}", if times.kernel_ns.is_some() { "user" } else { "CPU" }, duration(ns))
        }));
        items.extend(times.kernel_ns.map(|ns| format!("kernel {}", duration(ns))));
        let workers = match times.processes {
            // A thread that never waits is never seen.
            1 if !run.is_contention() => counted(times.threads as u64, "thread"),
            processes => counted(processes as u64, "process"),
        };
        items.push(match times.cpu_ns().filter(|_| times.wall_ns > 0 && run.cores > 0) {
            Some(cpu_ns) => {
                let used = (cpu_ns as f64 / times.wall_ns as f64).min(run.cores.into());
                format!("{workers} on {used:.1} of {}", counted(run.cores.into(), "core"))
            }
            None => workers,
        });
        items
    }

    fn times(&mut self, summary: &Summary) {
        let mut line = Line::default();
        for item in self.time_facts(summary) {
            line = match line.width() {
                0 => Line::of(PLAIN, &item),
                used if used + 3 + width(&item) <= self.page.width => {
                    line.and(PLAIN, "   ").and(PLAIN, &item)
                }
                _ => {
                    self.page.line(line);
                    Line::of(PLAIN, &item)
                }
            };
        }
        self.page.line(line);
    }

    fn single_calls_lines(&mut self) {
        if let Some(account) = self.timeline_account() {
            self.page.labelled("Timeline", LABEL_WIDTH, &account, PLAIN);
        }
        if !self.report.profile.single_calls.kept.is_empty() {
            self.command("Slowest", &command::with_flags(&[("--view", "slowest")], &self.options.invocation));
        }
    }

    fn runs_line(&mut self) {
        let mut walls: Vec<u64> = self.report.profile.runs().map(|profile| profile.run.duration_ns).collect();
        walls.sort_unstable();
        let [shortest, .., longest] = walls[..] else { return };
        let is_chosen = self.options.invocation.filters.iter().any(|(flag, _)| *flag == "--run");
        let text = format!(
            "{}, from {} to {} of wall time. {}; diff and check use them all.",
            walls.len(),
            duration(shortest),
            duration(longest),
            if is_chosen { "This is one" } else { "This is the median, and report --run N shows another" },
        );
        self.page.labelled("Runs", LABEL_WIDTH, &text, PLAIN);
    }

    fn ending(&mut self, summary: &Summary) {
        let invocation = &self.options.invocation;
        if let Some(saved) = self.options.saved {
            let size = saved.bytes.map(|size| format!(", {}", bytes(size))).unwrap_or_default();
            let saved =
                Line::of(BOLD, "Saved").padded_to(LABEL_WIDTH).and(PLAIN, &invocation.file.to_string_lossy());
            self.page.uncut_line(saved.and(PLAIN, &size));
        }
        let can_be_read = self.options.saved.is_none_or(|saved| saved.bytes.is_some());
        let Some(next) = summary.next.as_ref().filter(|_| can_be_read) else { return };
        self.command("Next", &command::words(next, invocation));
    }

    fn command(&mut self, label: &str, words: &[String]) {
        self.page
            .paragraphs
            .push((label.to_owned(), printable(&format!("`{}`", words.join(" "))).into_owned()));
        self.command_lines(label, words);
    }

    fn command_lines(&mut self, label: &str, words: &[String]) {
        let lines = command::wrapped(words, self.page.width - LABEL_WIDTH);
        for (index, line) in lines.iter().enumerate() {
            self.page.uncut_line(
                Line::of(BOLD, if index == 0 { label } else { "" }).padded_to(LABEL_WIDTH).and(COMMAND, line),
            );
        }
    }
}
