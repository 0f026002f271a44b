//! The summary: one screen that says where the time went, how sure that is, and what to try next.

use vesper_analysis::{Function, HotPath, OwnRow, ProgramShare, Row, Summary, WorkRow};
use vesper_profile::NoticeKind;

use super::chain::Chain;
use super::page::{BOLD, COMMAND, DIM, HOT, Line, PLAIN, WARNING, width};
use super::table::{Cell, Column, Table};
use super::{Text, command, fit, processes};
use crate::advice::{self, listed};
use crate::quantity::{bytes, counted, duration, named_amount, whole_percent};

/// Wider than this, the eye loses the row.
const WIDEST: usize = 110;
const LABEL_WIDTH: usize = 10;
const NAMED_PROGRAMS: usize = 4;

/// Of the total. When the user's functions do this much themselves, a second list would repeat the first.
const EXPLAINED_SHARE: f64 = 0.8;

impl Text<'_> {
    pub(super) fn summary(&mut self, summary: &Summary) {
        self.page.width = self.page.width.min(WIDEST);
        self.title(summary);
        self.times(summary);
        self.lists(summary);
        self.page.blank();
        self.hot_line(&summary.hot_path, !summary.own_code.is_empty());
        self.programs(summary);
        self.quality();
        self.ending(summary);
    }

    fn title(&mut self, summary: &Summary) {
        let Some(process) = summary.process else { return };
        let run = &self.report.profile.run;
        let mut context =
            Vec::from_iter(summary.launcher.as_ref().map(|launcher| format!("under {launcher}")));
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

    fn times(&mut self, summary: &Summary) {
        let (times, run) = (summary.times, &self.report.profile.run);
        let mut items = vec![format!("wall {}", duration(times.wall_ns))];
        items.extend(times.user_ns.map(|ns| {
            format!("{} {}", if times.kernel_ns.is_some() { "user" } else { "CPU" }, duration(ns))
        }));
        items.extend(times.kernel_ns.map(|ns| format!("kernel {}", duration(ns))));
        let workers = match times.processes {
            1 => counted(times.threads as u64, "thread"),
            processes => counted(processes as u64, "process"),
        };
        items.push(match times.cpu_ns().filter(|_| times.wall_ns > 0 && run.cores > 0) {
            Some(cpu_ns) => {
                let used = (cpu_ns as f64 / times.wall_ns as f64).min(run.cores.into());
                format!("{workers} on {used:.1} of {}", counted(run.cores.into(), "core"))
            }
            None => workers,
        });
        let mut line = Line::default();
        for item in items {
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

    fn lists(&mut self, summary: &Summary) {
        let own_work = |own: &OwnRow| self.exclusive(&own.row.figures) - own.library_weight;
        let explained = summary.own_code.iter().map(own_work).sum::<u64>() as f64
            >= EXPLAINED_SHARE * self.total() as f64;
        if !summary.own_code.is_empty() {
            let cost = if self.amount_title() == "time" { "time" } else { "work" };
            let rows = summary.own_code.iter().map(|own| (&own.row, self.library_cell(own))).collect();
            self.list(&format!("Your code, with the library {cost} it caused"), rows);
        }
        if !explained && !summary.most_work.is_empty() {
            let caller = |work: &WorkRow| match work
                .caller
                .filter(|_| !work.row.function.is_mine() || work.row.function.is_nameless())
            {
                Some(caller) => Cell::name(&fit::brief_name(&caller.name)).after("under "),
                None => Cell::text(""),
            };
            let rows = summary.most_work.iter().map(|work| (&work.row, caller(work))).collect();
            self.list(
                if summary.own_code.is_empty() {
                    "Functions doing the most work"
                } else {
                    "All code, by its own work"
                },
                rows,
            );
        }
    }

    fn library_cell(&self, own: &OwnRow) -> Cell {
        let whole = self.exclusive(&own.row.figures);
        match own.library.filter(|&(_, weight)| weight >= whole.div_ceil(10)) {
            Some((library, weight)) => Cell::name(&fit::brief_name(&library.name))
                .after(format!("{} in ", whole_percent(weight, self.total()))),
            None => Cell::text(""),
        }
    }

    fn list(&mut self, title: &str, rows: Vec<(&Row, Cell)>) {
        self.page.blank();
        self.page.line(Line::of(BOLD, title));
        let mut table = Table::new([
            Column::number("  own"),
            Column::number("total"),
            Column::number(self.amount_title()).optional(3),
            Column::text("", 26),
            Column::text("", 14).optional(1),
            Column::text("", 18).optional(2),
        ]);
        for (rank, (row, remark)) in rows.into_iter().enumerate() {
            let (own, total) = (self.exclusive(&row.figures), self.inclusive(&row.figures));
            table.row([
                Cell::text(whole_percent(own, self.total())).styled(if rank == 0 { HOT } else { PLAIN }),
                Cell::text(whole_percent(total, self.total())),
                Cell::text(self.amount(own)),
                self.name_cell(row).styled(PLAIN),
                Cell::path(self.place(row.function)),
                remark,
            ]);
        }
        table.write(&mut self.page);
    }

    fn hot_line(&mut self, hot: &HotPath, has_own_code: bool) {
        let Some(last) = hot.path.last() else { return };
        let mut functions: Vec<&Function> = hot.path.iter().map(|row| row.function).collect();
        // Every program starts with the same few frames of its runtime. A marker at the root does say something.
        let is_telling = |function: &&Function| match has_own_code {
            true => function.is_mine(),
            false => !function.is_nameless() && !function.name.starts_with('_'),
        };
        let start =
            functions.iter().skip(1).position(|f| is_telling(f) || f.module.is_none()).map_or(0, |at| at + 1);
        functions.drain(..start);

        let mut chain = Chain::new(&functions);
        if has_own_code {
            chain.count_library_frames();
        }
        let room = self.page.width - LABEL_WIDTH;
        let share = |row: &Row| whole_percent(self.inclusive(&row.figures), self.total());
        let mut lines = chain.lines(room, 2, Line::of(PLAIN, &format!(" {}", share(last))));
        let outweighs_own_work = hot
            .branches
            .first()
            .is_some_and(|first| self.inclusive(&first.figures) > self.exclusive(&last.figures));
        if outweighs_own_work {
            let mut line = Line::of(DIM, "then ");
            for (rank, row) in hot.branches.iter().enumerate() {
                let name = fit::name(&fit::brief_name(&row.function.name), room / 2);
                let item = format!("{}{name} {}", if rank == 0 { "" } else { ", " }, share(row));
                if line.width() + width(&item) > room {
                    break;
                }
                line = line.and(PLAIN, &item);
            }
            lines.push(line);
        }
        self.page.hanging("Hot path", LABEL_WIDTH, lines);
    }

    fn programs(&mut self, summary: &Summary) {
        let sampled: Vec<&ProgramShare> =
            summary.programs.iter().filter(|program| program.weight > 0).collect();
        if sampled.len() > 1 {
            let shares = sampled.iter().map(|program| {
                let copies =
                    if program.processes > 1 { format!(" ×{}", program.processes) } else { String::new() };
                format!("{}{copies} {}", program.name, whole_percent(program.weight, self.total()))
            });
            self.page.labelled("Programs", LABEL_WIDTH, &first_few(shares.collect()).join(", "), PLAIN);
        }
        let hidden = &summary.hidden;
        if !hidden.programs.is_empty() {
            let cost = named_amount(&self.report.profile.run, self.report.lead.metric, hidden.weight());
            let names = first_few(hidden.programs.iter().map(|program| program.name.to_owned()).collect());
            let what = if hidden.is_build {
                format!("of build ({})", names.join(", "))
            } else {
                format!("in {}", listed(&names))
            };
            self.page.labelled(
                "Hidden",
                LABEL_WIDTH,
                &format!("{cost} {what}; see `--view processes`"),
                PLAIN,
            );
        }
    }

    fn quality(&mut self) {
        let (report, quality) = (self.report, &self.report.profile.quality);
        let mut facts = match report.trust.stacks {
            0 => vec!["no samples".to_owned()],
            stacks => vec![counted(stacks, "sample")],
        };
        let event = report.profile.run.sampling.as_ref().map(|sampling| &*sampling.event);
        facts[0].extend(
            event
                .filter(|&event| event != "cpu")
                .map(|event| format!(" of {}", if event == "wall" { "wall time" } else { event })),
        );
        facts[0].extend(
            report.trust.margin().map(|margin| format!(" (±{margin:.*} points)", usize::from(margin < 1.0))),
        );
        match quality.samples_lost {
            0 if report.trust.stacks == 0 => {}
            0 => facts.push("none lost".to_owned()),
            lost => facts.push(format!("{} lost", crate::quantity::count(lost))),
        }
        match report.trust.truncated_samples {
            0 if report.trust.stacks == 0 => {}
            0 => facts.push("all stacks whole".to_owned()),
            cut => facts.push(format!("{} [truncated]", whole_percent(cut, advice::samples(report)))),
        }
        self.page.labelled("Quality", LABEL_WIDTH, &facts.join(", "), PLAIN);

        let damage =
            report.trust.cut_short.as_ref().map(|cut| ("Damaged", advice::damage(report.profile, cut)));
        let notices = quality.notices.iter().map(|notice| {
            (if notice.kind() == NoticeKind::Fallback { "Fallback" } else { "Warning" }, notice.text.clone())
        });
        let notes =
            advice::cut_stacks(report).into_iter().chain(advice::caveats(report)).map(|note| ("Note", note));
        for (label, text) in damage.into_iter().chain(notices).chain(notes) {
            self.page.labelled(label, LABEL_WIDTH, &text, if label == "Note" { PLAIN } else { WARNING });
        }
    }

    fn ending(&mut self, summary: &Summary) {
        let invocation = &self.options.invocation;
        if let Some(saved) = self.options.saved {
            let size = saved.bytes.map(|size| format!(", {}", bytes(size))).unwrap_or_default();
            let saved =
                Line::of(BOLD, "Saved").padded_to(LABEL_WIDTH).and(PLAIN, &invocation.file.to_string_lossy());
            self.page.uncut_line(saved.and(PLAIN, &size));
        }
        let Some(next) = &summary.next else { return };
        let lines = command::wrapped(&command::words(next, invocation), self.page.width - LABEL_WIDTH);
        for (index, line) in lines.iter().enumerate() {
            self.page.uncut_line(
                Line::of(BOLD, if index == 0 { "Next" } else { "" })
                    .padded_to(LABEL_WIDTH)
                    .and(COMMAND, line),
            );
        }
    }
}

fn first_few(mut items: Vec<String>) -> Vec<String> {
    if items.len() > NAMED_PROGRAMS + 1 {
        let more = items.drain(NAMED_PROGRAMS..).count();
        items.push(format!("{more} more"));
    }
    items
}
