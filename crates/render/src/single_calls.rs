//! Words about the slowest calls and the timeline, for text, the page and other tools' files.

use vesper_analysis::{CallFigure, Difference, Probed, Report, Row, SlowCall, Slowest, Source};
use vesper_profile::Profile;

use crate::quantity::{count, counted, fine_duration, moment};
use crate::text::fit;

/// Of a name in a sentence.
const NAME_WIDTH: usize = 48;

/// What the timeline lacks. `untimed` is the number of calls that were only counted.
pub fn timeline_gaps(profile: &Profile, untimed: u64) -> Vec<String> {
    let calls = &profile.single_calls;
    let dropped = (calls.dropped_spans > 0).then(|| {
        format!(
            "The timeline was full, and dropped the oldest {}. It has every timed call that ended after {}. Raise \
             --timeline-limit, or record less with --include or the switches.",
            counted(calls.dropped_spans, "call"),
            moment(calls.spans_whole_from_ns.saturating_add(499_999)),
        )
    });
    let untimed = (untimed > 0).then(|| {
        format!(
            "The timeline lacks {} of hot, short functions, which were counted but not timed. --timing exact keeps those too.",
            counted(untimed, "call")
        )
    });
    dropped.into_iter().chain(untimed).collect()
}

/// `2,000 calls, p50 61.0 µs, p99 3.10 ms`.
pub(crate) fn spread(row: &Row, probed: Probed) -> String {
    let figure = |(title, figure)| {
        let source = Source::Calls(figure);
        let mark = if source.doubt(&row.figures, probed).is_some() { "~" } else { "" };
        Some(format!(", {title} {mark}{}", fine_duration(source.value(&row.figures)?)))
    };
    let figures = [("p50", CallFigure::P50), ("p99", CallFigure::P99)].into_iter().filter_map(figure);
    counted(row.figures.calls.count, "call") + &figures.collect::<String>()
}

/// As a multiple of the typical call.
pub(crate) fn times_typical(call: &SlowCall) -> String {
    match call
        .typical_ns
        .filter(|&ns| ns > 0 && call.rank > 0)
        .map(|ns| call.kept.elapsed_ns as f64 / ns as f64)
    {
        Some(times) if times < 9.95 => format!("{times:.1}×"),
        Some(times) => format!("{}×", count(times.round() as u64)),
        None => String::new(),
    }
}

/// `+5.04 ms in usleep, under flush: not called in the typical call; off the core`.
pub(crate) fn difference(it: &Difference) -> String {
    let name = |name: &str| fit::name(name, NAME_WIDTH);
    let under = it.via.last().map(|caller| format!(", under {}", name(&caller.name))).unwrap_or_default();
    let calls = match (it.calls, it.typical_calls) {
        (1.., 0) => Some("not called in the typical call".to_owned()),
        (calls, usual) if calls > usual => {
            Some(format!("{} against {}", counted(calls, "call"), count(usual)))
        }
        _ => None,
    };
    let waiting = match it.off_core_ns as f64 / it.extra_ns as f64 {
        0.9.. => Some("off the core".to_owned()),
        0.1.. => Some(format!("{} of it off the core", fine_duration(it.off_core_ns))),
        _ => None,
    };
    let reasons = Vec::from_iter(calls.into_iter().chain(waiting)).join("; ");
    let (mark, colon) = (if it.is_estimate { "~" } else { "" }, if reasons.is_empty() { "" } else { ": " });
    format!("{mark}+{} in {}{under}{colon}{reasons}", fine_duration(it.extra_ns), name(&it.function.name))
}

/// The largest difference.
pub(crate) fn headline(call: &SlowCall) -> String {
    match (call.differences.first(), call.typical_ns) {
        (Some(first), _) => difference(first),
        (None, Some(ns)) if call.kept.elapsed_ns > ns => "spread over many functions".to_owned(),
        (None, _) => String::new(),
    }
}

/// What a reader must know of the calls that are shown, and of those that are not.
pub(crate) fn remarks(view: &Slowest, report: &Report) -> Vec<String> {
    let mut remarks = Vec::new();
    let mut remark = |applies: bool, text: &str| remarks.extend(applies.then(|| text.to_owned()));
    let specs = report.profile.run.slowest().join("; ");
    remark(view.calls.is_empty(), &format!("No whole call of {specs} was kept in this part of the run."));
    remark(
        view.is_filtered,
        "Calls were kept for each stretch between marks, from all threads. The filter chooses among those, so it may \
         miss its own slowest.",
    );
    remark(
        view.calls.iter().any(|call| call.kept.is_abridged),
        "Some trees had too many paths. The time of the lightest is in their callers' rows.",
    );
    let notices = report.profile.quality.notices.iter().map(|notice| &notice.text);
    remarks.extend(notices.filter(|text| text.starts_with("--slowest")).cloned());
    remarks
}

pub(crate) fn untimed_note(view: &Slowest) -> Option<String> {
    let note = "A callee that was only counted is given its usual time for each call, with its probes, and its timed \
                caller has the rest. --timing exact times them all.";
    view.calls.iter().flat_map(|call| &call.kept.rows).any(|row| row.is_untimed).then(|| note.to_owned())
}
