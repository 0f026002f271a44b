//! The sentences that say how far to trust a report, and what to do about it.

mod sentence;

use vesper_analysis::{Caveat, CutShort, Fault, Report, View};
use vesper_profile::{Damage, Marker, NoticeKind};

use self::sentence::sentence;
use crate::printable;
use crate::quantity::{counted, duration, whole_percent};

/// Of the samples. With fewer cut stacks, the commonest reason is enough.
const MANY_CUT: f64 = 0.05;

/// What to tell the reader on standard error, since the view itself does not show it. Safe to print.
pub fn warnings(report: &Report) -> Vec<String> {
    let mut warnings = Vec::from_iter(report.trust.cut_short.as_ref().map(|cut| damage(report, cut)));
    if !matches!(report.view, View::Summary(_)) {
        let lost = report.profile.quality.samples_lost;
        warnings.extend((lost > 0).then(|| format!("{} lost during the recording.", were(lost, "sample"))));
        warnings.extend(cut_stacks(report));
        warnings.extend(notices_if_empty(report));
        warnings.extend(caveats(report));
    }
    if let View::Slowest(view) = &report.view {
        warnings.extend(crate::single_calls::remarks(view, report));
    }
    if let View::CallTree(tree) = &report.view
        && let Some(depth) = tree.depth_limit
    {
        warnings.push(format!(
            "The inverted tree is too large to finish, so it stops {} from each function. \
             Narrow it with --root, --process or --from and --to.",
            counted(depth as u64, "caller")
        ));
    }
    warnings.iter().map(|warning| printable(warning).into_owned()).collect()
}

/// For an empty profile's summary as CSV, which has no place for the reasons. Safe to print.
pub fn why_empty(report: &Report) -> Vec<String> {
    let reasons = notices_if_empty(report).chain(caveats_besides(report, &[])).filter(|_| is_empty(report));
    reasons.map(|reason| printable(&reason).into_owned()).collect()
}

pub(crate) fn is_empty(report: &Report) -> bool {
    report.profile.slices.iter().all(|slice| slice.paths.is_empty())
}

/// The recorder's reasons for an empty profile, which only the summary shows otherwise.
fn notices_if_empty(report: &Report) -> impl Iterator<Item = String> {
    // Under hooks they tell of allocations or waits that every view lacks.
    let notices = if is_empty(report) || report.profile.run.is_memory() || report.profile.run.is_contention()
    {
        &report.profile.quality.notices[..]
    } else {
        &[]
    };
    notices.iter().filter(|notice| notice.kind() == NoticeKind::Warning).map(|notice| notice.text.clone())
}

pub(crate) fn were(number: u64, noun: &str) -> String {
    format!("{} {}", counted(number, noun), if number == 1 { "was" } else { "were" })
}

pub(crate) fn samples(report: &Report) -> u64 {
    report.totals[report.profile.run.samples_metric()]
}

pub(crate) fn damage(report: &Report, cut: &CutShort) -> String {
    let noun = if report.probed.calls.is_some() {
        "call"
    } else if report.profile.run.is_memory() {
        "allocation"
    } else if report.profile.run.is_contention() {
        "wait"
    } else {
        "sample"
    };
    let samples = counted(cut.count_read, noun);
    let extent = match report.profile.run.duration_ns {
        _ if cut.damage == Damage::TrailingBytes => format!("The whole run was read ({samples})"),
        _ if cut.count_read == 0 => format!("No {noun}s could be read"),
        whole if whole > cut.read_ns && duration(whole) != duration(cut.read_ns) => {
            format!("Only the first {} of {} was read ({samples})", duration(cut.read_ns), duration(whole))
        }
        _ => format!("The first {} of the run was read ({samples})", duration(cut.read_ns)),
    };
    let lacks_live = report.profile.run.is_memory() && cut.damage != Damage::TrailingBytes;
    let live = if lacks_live {
        " What was live at the end and at the peak is written last, and may be missing."
    } else {
        ""
    };
    format!("{extent}, as {}.{live}", cut.damage)
}

pub(crate) fn cut_stacks(report: &Report) -> Option<String> {
    let cut = Some(report.trust.truncated_samples).filter(|&cut| cut > 0)?;
    let mut reasons: Vec<_> = report.profile.quality.cut_stacks.iter().collect();
    reasons.sort_by_key(|cut| std::cmp::Reverse(cut.samples));
    let all = reasons.iter().fold(0u64, |sum, cut| sum.saturating_add(cut.samples));
    // The profile keeps reasons only for the whole run, and this view's stacks may have had other ones.
    let scope = if cut < all { " in the whole run," } else { "" };
    let because = match &reasons[..] {
        [] => String::new(),
        [only] => format!(", because {}", only.reason),
        [first, ..] if (cut as f64) < MANY_CUT * samples(report) as f64 => {
            format!(";{scope} most often because {}", first.reason)
        }
        _ => {
            let each = reasons
                .iter()
                .take(3)
                .map(|cut| format!("{} because {}", whole_percent(cut.samples, all), cut.reason));
            format!(":{scope} {}", each.collect::<Vec<_>>().join("; "))
        }
    };
    Some(format!(
        "{} of the stacks are cut and hang under [truncated]{because}.",
        whole_percent(cut, samples(report))
    ))
}

/// Less those that the summary's findings say.
pub(crate) fn caveats(report: &Report) -> Vec<String> {
    caveats_besides(report, if let View::Summary(summary) = &report.view { &summary.findings } else { &[] })
}

fn caveats_besides(report: &Report, findings: &[Fault]) -> Vec<String> {
    // The damage explains an empty profile better than any guess at how the program ran.
    let is_explained = report.trust.cut_short.as_ref().is_some_and(|cut| cut.damage != Damage::TrailingBytes);
    // The summary shows the collector's notices, and a full tree has one.
    let mut notices = report.profile.quality.notices.iter();
    let tells_of_full_tree = matches!(report.view, View::Summary(_))
        && notices.any(|notice| notice.text.contains(Marker::MorePaths.name()));
    let applies = |caveat: &&Caveat| {
        if let Caveat::MorePaths { .. } = caveat {
            return !tells_of_full_tree;
        }
        if let Caveat::NothingAllocated | Caveat::NothingBlocked = caveat {
            return !is_explained && notices_if_empty(report).next().is_none();
        }
        if let Caveat::NothingRecorded = caveat {
            // Every view shows the notices of an empty profile, and one of them may have said so already.
            return !is_explained && !notices_if_empty(report).any(|text| text.contains("is empty"));
        }
        !(is_explained
            && matches!(
                caveat,
                Caveat::NothingSampled { .. } | Caveat::NothingCalled | Caveat::Shortfall { .. }
            ))
    };
    let is_unsaid = |caveat: &&Caveat| !findings.iter().any(|fault| fault.kind.covers(caveat));
    report
        .trust
        .caveats
        .iter()
        .filter(applies)
        .filter(is_unsaid)
        .map(|caveat| sentence(report, caveat))
        .collect()
}

pub(crate) fn few_samples(report: &Report, stacks: u64) -> String {
    let margin = report.trust.margin().unwrap_or(0.0);
    format!(
        "Too few samples: with {} read, a share can be off by {margin:.0} points.",
        counted(stacks, "stack")
    )
}

pub(crate) fn unsampled_kernel(share: &str, kernel_ns: u64) -> String {
    format!(
        "{share} of the CPU time ({}) was spent in the kernel, and is not in these shares.",
        duration(kernel_ns)
    )
}

pub(crate) fn mostly_waiting(cpu_ns: u64, wall_ns: u64) -> String {
    format!(
        "It ran on a core for only {} of {}, and spent the rest blocked or waiting for a core.",
        duration(cpu_ns),
        duration(wall_ns)
    )
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn listed(names: &[String]) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}
