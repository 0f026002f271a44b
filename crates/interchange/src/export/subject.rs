use std::collections::BTreeMap;

use vesper_analysis::{
    CallFigure, CallSpans, Charge, FunctionKind, Report, Selection, StackFrame, Stacks, View,
};
use vesper_profile::{Damage, Mark, Process, Profile, Thread, Unit};
use vesper_render::printable;

use super::measure::Measure;
use super::{ExportError, Format};

/// What is being exported.
pub struct Subject<'a> {
    pub profile: &'a Profile,
    pub report: Report<'a>,
    pub stacks: Stacks<'a>,
    /// For the formats that have one weight.
    pub lead: Measure,
    /// Each is one line of printable text.
    pub warnings: Vec<String>,
    pub labels: Vec<(String, String)>,
    /// By node.
    pub depths: Vec<u32>,
    /// For a trace of elapsed time, from a run with a timeline. They take the stacks' place.
    pub calls: Option<CallSpans<'a>>,
}

impl<'a> Subject<'a> {
    pub fn new(
        selection: &Selection<'a>,
        damage: Option<&Damage>,
        format: Format,
        labels: Vec<(String, String)>,
    ) -> Result<Subject<'a>, ExportError> {
        let report = selection.report(View::Functions(selection.functions(None)?), damage);
        let (profile, run) = (report.profile, &report.profile.run);
        let metric = match report.lead.of_calls {
            None | Some(CallFigure::Count) => report.lead.metric,
            Some(CallFigure::Untimed) => report.probed.untimed.ok_or(ExportError::PerCall)?,
            Some(_) => return Err(ExportError::PerCall),
        };
        let wants_time = matches!(format, Format::Pprof | Format::Speedscope | Format::Chrome);
        let lead = Measure::sampled_time(run, metric).filter(|_| wants_time);
        let lead = lead.unwrap_or_else(|| Measure::of(run, metric));
        let stacks = selection.stacks(matches!(format, Format::Pprof | Format::Firefox | Format::Callgrind));
        let depths = stacks.depths();
        let wants_calls =
            format == Format::Chrome && run.has_timeline() && report.probed.elapsed == Some(metric);
        let calls = wants_calls.then(|| selection.call_spans(None)).transpose()?;
        let mut warnings = warnings(&report, &lead, format);
        warnings.extend(calls.iter().flat_map(|calls| vesper_render::timeline_gaps(profile, calls.untimed)));
        Ok(Subject { profile, report, stacks, lead, warnings, labels, depths, calls })
    }

    pub fn fold_recursion(&mut self) {
        let deepest = self.depths.iter().max().copied().unwrap_or(0);
        if self.stacks.fold_recursion(self.profile.run.metrics.len()) {
            self.depths = self.stacks.depths();
            self.warnings.push(format!(
                "Each recursion is folded into one turn, since this format spells out every stack and some have \
                 {deepest} frames. No function's figures change. --format firefox keeps every level."
            ));
        }
    }

    pub fn frame(&self, node: u32) -> &StackFrame<'a> {
        &self.stacks.frames[node as usize]
    }

    pub fn process(&self, thread: &Thread) -> &'a Process {
        &self.profile.processes[thread.process as usize]
    }

    /// The node and its callers, innermost first, without the program at the root.
    pub fn stack(&self, node: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(node), |&node| self.frame(node).parent)
            .filter(|&node| self.frame(node).function.kind != FunctionKind::Program)
    }

    pub fn frames_in(&self, nodes: impl Iterator<Item = u32>) -> u64 {
        nodes.map(|node| u64::from(self.depths[node as usize])).sum()
    }

    /// The charges that have any of the lead, with their weight, in order of time.
    pub fn weighed(&self) -> impl Iterator<Item = (&Charge<'a>, u64)> {
        let charges = self.stacks.charges.iter();
        charges.map(|it| (it, self.lead.scaled(it.value(self.lead.metric)))).filter(|&(_, weight)| weight > 0)
    }

    pub fn weighed_by_thread(&self) -> Vec<(&'a Thread, Vec<(&Charge<'a>, u64)>)> {
        let mut threads = BTreeMap::new();
        for (charge, weight) in self.weighed() {
            threads.entry(charge.thread.id).or_insert((charge.thread, Vec::new())).1.push((charge, weight));
        }
        threads.into_values().collect()
    }

    /// The nodes that have any of the lead as their own, with that.
    pub fn leaves(&self) -> impl Iterator<Item = (u32, u64)> {
        let own = |node| (node, self.lead.scaled(self.stacks.exclusive(node)[self.lead.metric]));
        (0..self.stacks.frames.len() as u32).map(own).filter(|&(_, weight)| weight > 0)
    }

    /// Every metric, summed over time.
    pub fn by_thread_and_node(&self) -> BTreeMap<(u32, u32), Vec<u64>> {
        let (mut sums, metrics) = (BTreeMap::new(), self.profile.run.metrics.len());
        for charge in &self.stacks.charges {
            let sum = sums.entry((charge.thread.id, charge.node)).or_insert_with(|| vec![0; metrics]);
            sum.iter_mut().enumerate().for_each(|(metric, sum)| *sum += charge.value(metric));
        }
        sums
    }

    pub fn span_ns(&self) -> (u64, u64) {
        self.report.range.map_or((0, self.profile.run.duration_ns), |range| (range.from_ns, range.to_ns))
    }

    /// The user's marks in the chosen time, each with its title.
    pub fn marks(&self) -> impl Iterator<Item = (&'a Mark, String)> {
        let range = self.report.range;
        let marks = self.profile.marks.iter();
        let chosen =
            marks.filter(move |mark| range.is_none_or(|it| (it.from_ns..=it.to_ns).contains(&mark.time_ns)));
        chosen
            .filter_map(|mark| Some((mark, format!("mark {} {}", mark.id?, mark.text).trim_end().to_owned())))
    }

    pub fn title(&self) -> String {
        let run = &self.profile.run;
        let command = Some(run.command.join(" ")).filter(|command| !command.is_empty());
        let first = || self.profile.processes.first().map(|process| process.name.clone());
        let title = run.name.clone().or(command).or(run.session.clone()).or_else(first);
        printable(title.as_deref().unwrap_or("profile")).into_owned()
    }
}

fn warnings(report: &Report, lead: &Measure, format: Format) -> Vec<String> {
    let (profile, probed) = (report.profile, report.probed);
    let has_all_metrics = matches!(format, Format::Pprof | Format::Callgrind);
    let is_exported = |metric: usize| has_all_metrics || metric == lead.metric;
    let mut warnings = Vec::new();
    if let Some((estimated, elapsed)) = probed.estimated.zip(probed.elapsed)
        && report.totals[estimated] > 0
        && [probed.elapsed, probed.application].into_iter().flatten().any(is_exported)
    {
        let percent = 100.0 * report.totals[estimated] as f64 / report.totals[elapsed].max(1) as f64;
        warnings.push(format!(
            "{percent:.1}% of the elapsed time is estimated: hot, short calls were counted but not timed. The metric \
             `estimated` has that part of each stack."
        ));
    }
    let metrics = profile.run.metrics.iter().enumerate();
    let estimates = metrics.filter(|&(index, metric)| metric.estimated && is_exported(index));
    let estimates: Vec<&str> = estimates.map(|(_, metric)| &*metric.name).collect();
    if !estimates.is_empty() {
        warnings.push(format!("These figures are estimates: {}.", estimates.join(", ")));
    }
    warnings.extend(vesper_render::warnings(report));
    for notice in profile.quality.notices.iter().map(|notice| printable(&notice.text).into_owned()) {
        if !warnings.contains(&notice) {
            warnings.push(notice);
        }
    }
    if report.totals[lead.metric] == 0 && warnings.is_empty() {
        warnings.push(format!("No stack has any {}.", lead.name));
    }
    if format == Format::Chrome && lead.unit != Unit::Nanoseconds {
        warnings.push(format!("A trace has only time, so each microsecond stands for 1 of {}.", lead.name));
    }
    warnings.iter().map(|warning| printable(warning).into_owned()).collect()
}
