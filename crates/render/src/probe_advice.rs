//! The sentences that say how far to trust an instrumented run.

use vesper_analysis::Report;
use vesper_profile::{NoticeKind, ProbedModule, Profile, Quality};

use crate::advice::listed;
use crate::quantity::{count, counted, whole_percent};
use crate::slowdown::exclusion;
use crate::text::fit::brief_name;

const MOST_UNPROBED: usize = 3;

/// What became of the functions of all probed modules.
pub(crate) struct Coverage {
    pub probed: u64,
    pub small: u64,
    pub excluded: u64,
    pub unprobed: u64,
}

impl Coverage {
    pub fn of(quality: &Quality) -> Coverage {
        let sum = |of: fn(&ProbedModule) -> u64| quality.probed_modules.iter().map(of).sum();
        Coverage {
            probed: sum(|module| module.probed.into()),
            small: sum(|module| module.small.into()),
            excluded: sum(|module| module.excluded.into()),
            unprobed: sum(|module| module.unprobed.len() as u64),
        }
    }
}

/// With adaptive timing it is the mean, as a timed call costs far more than the others.
pub(crate) fn cost_of_a_call_ns(report: &Report) -> Option<f64> {
    if !report.probed.is_adaptive() {
        return report.profile.quality.probe_cost_ps.map(|ps| ps as f64 / 1e3);
    }
    let (probe_ns, calls) = (report.totals[report.probed.probe?], report.totals[report.probed.calls?]);
    (calls > 0).then(|| probe_ns as f64 / calls as f64)
}

/// The first few functions that could not be rewritten, with the reasons.
pub(crate) fn unprobed(quality: &Quality) -> Option<String> {
    let all: Vec<_> = quality.probed_modules.iter().flat_map(|module| &module.unprobed).collect();
    let mut first = all[..all.len().min(MOST_UNPROBED)].to_vec();
    first.sort_by_key(|unprobed| &unprobed.reason);
    let mut parts: Vec<String> = (first.chunk_by(|a, b| a.reason == b.reason))
        .map(|alike| {
            let names: Vec<String> = alike.iter().map(|unprobed| brief_name(&unprobed.function)).collect();
            format!("{} ({})", names.join(", "), alike[0].reason)
        })
        .collect();
    let more = (all.len() - first.len()) as u64;
    parts.extend((more > 0).then(|| format!("{} more in `--format json`", count(more))));
    (!all.is_empty()).then(|| format!("{}. Callers get the time.", parts.join("; ")))
}

pub(crate) fn nothing_called(profile: &Profile) -> String {
    let Coverage { probed, small, excluded, .. } = Coverage::of(&profile.quality);
    let is_explained = profile.quality.notices.iter().any(|notice| notice.kind() == NoticeKind::Warning);
    let (why, remedy) = match probed {
        _ if profile.quality.probed_modules.is_empty() => (
            format!("no process ran with probes{}", if is_explained { ", as the warning says" } else { "" }),
            "Name the program with `--program NAME` or a library with `--module NAME`",
        ),
        0 if excluded > 0 => {
            ("the selection left no function to probe".to_owned(), "Widen `--include` or `--exclude`")
        }
        0 if small > 0 => ("every function is too small for probes".to_owned(), "Add `--include-small`"),
        _ => (
            format!(
                "no probed function ran (there {})",
                if probed == 1 { "is 1".into() } else { format!("are {}", count(probed)) }
            ),
            if excluded > 0 {
                "Widen `--include` or `--exclude`"
            } else {
                "Add `--include-small` or `--module NAME`"
            },
        ),
    };
    format!("No calls were recorded: {why}. {remedy}, or record with `--method sample`.")
}

pub(crate) fn more_paths(calls: u64) -> String {
    format!(
        "The call tree was full, so {} {} under [more call paths]. Counts and own figures are right, but \
         callers' totals lack them. Raise `--tree-limit`, or `--exclude` some functions.",
        counted(calls, "call"),
        if calls == 1 { "is" } else { "are" },
    )
}

pub(crate) fn costly_probes(report: &Report, specs: &[String], calls: u64) -> String {
    let all = report.probed.calls.map_or(0, |metric| report.totals[metric]);
    let worst = format!("{} ({} of the calls)", listed(specs), whole_percent(calls, all));
    let exclude = exclusion(specs);
    let (what, flag) = match report.probed.outweighs(&report.totals) {
        _ if specs.is_empty() => {
            ("the program's own work, so its times are rough".to_owned(), "--include SPEC")
        }
        true => (format!("the program's own work, so its times are rough, above all in {worst}"), &*exclude),
        false => (format!("the work of {worst}, so the times there are rough"), &*exclude),
    };
    let has_counters = (0..report.totals.len()).any(|metric| report.probed.is_counter(metric));
    let cost = if has_counters { ", without `--counter`" } else { "" };
    format!("Probes cost more than {what}. Record with `--timing adaptive` (the default{cost}) or `{flag}`.")
}

pub(crate) fn also_inlined(functions: &[(String, u32)], more: usize, is_rust: bool) -> String {
    let how = match is_rust {
        true => "use `#[inline(never)]` or a dev build",
        false => "build with -fno-inline",
    };
    let places = |places: u32| counted(places.into(), "place");
    let what = match functions {
        [(name, at)] => format!("{} is also inlined at {}", brief_name(name), places(*at)),
        _ => {
            let each =
                functions.iter().map(|(name, at)| format!("{} (at {})", brief_name(name), places(*at)));
            let all: Vec<String> = each.chain((more > 0).then(|| format!("{more} more"))).collect();
            format!("{} are also inlined", listed(&all))
        }
    };
    format!("{what}, and so undercounted. For an exact count, {how}.")
}
