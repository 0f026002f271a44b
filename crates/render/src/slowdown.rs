//! What to do about probes that made a run much longer.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use vesper_analysis::{Caveat, Report};
use vesper_profile::Run;

use crate::advice::listed;
use crate::quantity::whole_percent;
use crate::text::command::{self, flag, path};

/// Follows "made the run". Only the probes' own cost is known, and not what they do to the code around them.
pub(crate) fn longer(slowdown: f64) -> String {
    match slowdown {
        ..1.005 => "under 1% longer by itself".to_owned(),
        ..1.095 => format!("at least {:.0}% longer", 100.0 * (slowdown - 1.0)),
        ..9.95 => format!("at least {slowdown:.1} times as long"),
        _ => format!("at least {slowdown:.0} times as long"),
    }
}

pub(crate) fn advice(report: &Report, specs: &[String], probe_ns: u64) -> String {
    let what = format!("Probes made the run {}", longer(report.trust.slowdown.unwrap_or(1.0)));
    if specs.is_empty() {
        return format!(
            "{what}, and no few functions are to blame. Probe less with `--include SPEC`, or record with \
             `--method sample`."
        );
    }
    let share = whole_percent(probe_ns, report.probed.probe.map_or(0, |probe| report.totals[probe]));
    let whose = if specs.len() == 1 { "its" } else { "their" };
    let place = match report.profile.run.session {
        Some(_) => "the session's options or, for a file instrumented on disk, to those that it was given",
        None => "the options",
    };
    format!(
        "{what}, and {share} of that is due to {}. To count {whose} time as {whose} callers', add `{}` to {place}.",
        listed(specs),
        exclusion(specs),
    )
}

/// The command that follows the advice, quoted for a shell. `None` if the profile does not tell all of it.
pub(crate) fn faster_command(report: &Report) -> Option<Vec<String>> {
    let run = &report.profile.run;
    report.trust.caveats.iter().find_map(|caveat| match caveat {
        Caveat::Slowed { specs, .. } if specs.is_empty() => None,
        Caveat::Slowed { specs, files, .. } if run.session.is_some() => Some(instrument_again(specs, files)),
        Caveat::Slowed { specs, .. } => record_again(specs, run),
        _ => None,
    })
}

fn record_again(specs: &[String], run: &Run) -> Option<Vec<String>> {
    let earlier = run.instrumentation.as_ref()?.selection.as_ref()?;
    let mut words = vec![flag("--method", "instrument")];
    words.extend(earlier.include_small.then(|| "--include-small".to_owned()));
    for (name, values) in
        [("--module", &earlier.modules), ("--include", &earlier.include), ("--exclude", &earlier.exclude)]
    {
        words.extend(values.iter().map(|value| flag(name, value)));
    }
    words.push(exclusion(specs));
    command::record(run, words, &run.command)
}

/// A file that has probes cannot be given others.
fn instrument_again(specs: &[String], files: &[PathBuf]) -> Vec<String> {
    let files = files.iter().map(|file| path(file.as_os_str().as_bytes()));
    let mut words = vec!["vesper instrument --undo".to_owned()];
    words.extend(files.clone());
    words.push("&& vesper instrument".to_owned());
    words.extend(files.chain([exclusion(specs)]));
    words
}

pub(crate) fn exclusion(specs: &[String]) -> String {
    flag("--exclude", &specs.join(";"))
}
