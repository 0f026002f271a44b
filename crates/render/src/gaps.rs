//! What is not known of a run's processes, and why.

use vesper_analysis::{Build, Report};
use vesper_profile::{Method, Process, Run};

use crate::quantity::{count, counted, duration};

/// Between the programs' CPU time and what `time` would report, as a share of the greater.
const NOTABLE_DIFFERENCE: f64 = 0.05;
const NOTABLE_NS: u64 = 10_000_000;

/// Each of its fields that is null, or that leaves something out, with a phrase that can follow "because".
pub(crate) fn of_process<'p>(run: &Run, process: &'p Process) -> Vec<(&'static str, &'p str)> {
    let unless_imported =
        |reason| if run.imported_from.is_some() { "the imported file did not say" } else { reason };
    let unwatched = process.unwatched.as_deref();
    let no_cpu = match (process.replaced, run.part) {
        (_, Some(2..)) if process.start_ns == 0 => "it began in an earlier part of the session",
        (true, _) => "it is counted with the program that replaced it",
        (false, _) => "the process was gone before its clock could be read",
    };
    let has_ended = process.end_ns.is_some() && !process.replaced;
    let gaps = [
        process.arguments.is_empty().then_some(("arguments", "the program ended before they could be read")),
        process.cpu_ns.is_none().then_some(("cpu_ns", unwatched.unwrap_or(no_cpu))),
        (has_ended && process.exit_code.or(process.signal).is_none())
            .then_some(("exit_code", "only its parent was told, as is usual before Linux 6.15")),
        unwatched.map(|reason| ("children", reason)),
    ];
    gaps.into_iter().flatten().map(|(field, reason)| (field, unless_imported(reason))).collect()
}

/// Those that a summary mentions too.
pub(crate) fn in_figures(report: &Report, build: &Build) -> Vec<String> {
    let run = &report.profile.run;
    if run.imported_from.is_some() {
        return vec!["The imported file has no command lines and no CPU times of processes.".to_owned()];
    }
    let arguments = (build.without_arguments > 0).then(|| {
        let remedy = match run.method() {
            Method::Sample => " `--sampler timer` stops each program as it starts, and so reads every one.",
            _ => "",
        };
        let all = counted((build.rows.len() + build.omitted) as u64, "process");
        format!(
            "{} of {all} ended before their arguments could be read.{remedy}",
            count(build.without_arguments as u64)
        )
    });
    let missing_ns = build.waited_cpu_ns.and_then(|waited_ns| notable_excess(waited_ns, build.cpu_ns));
    let cpu = missing_ns.map(|ns| {
        let cause = match build.unwatched {
            0 => "processes that were reaped before their clocks were read".to_owned(),
            all => format!("{} that ran unobserved, and any children", counted(all as u64, "process")),
        };
        format!("{} of CPU time is in no program's figure. It belongs to {cause}.", duration(ns))
    });
    arguments.into_iter().chain(cpu).collect()
}

pub(crate) fn of_build(report: &Report, build: &Build) -> Vec<String> {
    let notes = [
        (
            !build.is_placed && !build.load.is_empty(),
            "Each process's CPU time is taken to be spread evenly over its life, so idle stretches are rough.",
        ),
        (build.unwatched > 0, "No stretch counts as idle while a process runs unobserved."),
        (
            report.range.is_some(),
            "The programs' CPU times within the range are estimates. Each process's row covers its whole life.",
        ),
    ];
    let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned());
    let excess = build.waited_cpu_ns.and_then(|waited_ns| notable_excess(build.cpu_ns, waited_ns)).map(|ns| {
        format!(
            "The programs have {} more CPU time than `time` would say. It leaves out processes that nobody waited \
             for. In a virtual machine, the figure of a process that was reaped at once also holds time that the \
             host took.",
            duration(ns)
        )
    });
    in_figures(report, build).into_iter().chain(excess).chain(notes).collect()
}

fn notable_excess(ns: u64, over_ns: u64) -> Option<u64> {
    let excess_ns = ns.saturating_sub(over_ns);
    (excess_ns >= NOTABLE_NS && excess_ns as f64 > NOTABLE_DIFFERENCE * ns as f64).then_some(excess_ns)
}
