//! The members of a JSON report that are not rows.

use serde_json::{Map, Value, json};
use vesper_analysis::{Caveat, CutShort, Field, Report, Share, Summary, View, WaitShare};
use vesper_profile::NoticeKind;

use super::{fields, heap, locks};
use crate::findings::findings;
use crate::probe_advice::{Coverage, cost_of_a_call_ns};
use crate::text::{RANKING_TITLES, command};
use crate::{Options, advice, slowdown};

pub(super) fn overview(report: &Report, options: &Options) -> Vec<(&'static str, Value)> {
    let mut members = vec![
        ("view", json!(report.view.name())),
        ("method", json!(report.profile.run.method().name())),
        ("run", run(report)),
        ("range", json!(report.range.map(|range| json!({"from_ns": range.from_ns, "to_ns": range.to_ns})))),
        ("totals", totals(report)),
        ("quality", quality(report)),
    ];
    match &report.view {
        View::Build(build) => members.push(("build", super::build::overview(build))),
        View::Summary(summary) => {
            members.push(("build", json!(summary.build.as_ref().map(super::build::overview))))
        }
        _ => {}
    }
    if let View::Summary(summary) = &report.view {
        members.extend(summary_members(report, summary, options));
        members.push(("waits", waits(&summary.waits)));
        members.push(("findings", json!(findings(report, summary, &options.invocation))));
        if let Some(lists) = &summary.rankings {
            let titles = fields::ranked(lists).into_iter().zip(RANKING_TITLES);
            members.push(("titles", titles.map(|((name, _), title)| (name, title)).collect()));
        }
    }
    members
}

fn joined<const N: usize>(objects: [Value; N]) -> Value {
    let members = objects.into_iter().flat_map(|object| match object {
        Value::Object(members) => members,
        _ => Map::new(),
    });
    Value::Object(members.collect())
}

fn run(report: &Report) -> Value {
    let run = &report.profile.run;
    let sampling = run.sampling.as_ref();
    let of_method = match report.probed.calls {
        Some(_) if report.probed.is_adaptive() => json!({"timing": "adaptive"}),
        Some(_) => json!({"timing": if report.probed.elapsed.is_some() { "exact" } else { "counts" }}),
        None if run.is_contention() => json!({}),
        None if run.is_memory() => json!({"period_bytes": run.period_bytes}),
        None => json!({
            "event": sampling.map(|sampling| &sampling.event),
            "sampler": sampling.map(|sampling| &sampling.sampler),
            "period_ns": sampling.and_then(|sampling| sampling.period_ns),
            "period_events": sampling.and_then(|sampling| sampling.period_events),
            "includes_kernel": sampling.map(|sampling| sampling.includes_kernel),
        }),
    };
    joined([
        json!({"command": run.command, "attached": run.attached}),
        json!({"session": run.session, "name": run.name, "was_switched": run.was_switched}),
        json!({"host": run.host, "imported_from": run.imported_from, "part": run.part}),
        json!({"runs": report.profile.runs().count(), "number": report.profile.run_number()}),
        of_method,
        json!({
            "started_unix_ns": run.started_unix_ns,
            "duration_ns": run.duration_ns,
            "user_ns": run.user_ns,
            "kernel_ns": run.kernel_ns,
            "cores": run.cores,
        }),
    ])
}

fn totals(report: &Report) -> Value {
    let unmeasured =
        report.probed.calls.map(|_| json!({"elapsed_ns": null, "application_ns": null, "probe_ns": null}));
    let measured =
        report.profile.run.metrics.iter().map(Field::total_name).zip(report.totals.iter().copied());
    joined([unmeasured.unwrap_or_default(), measured.collect()])
}

fn quality(report: &Report) -> Value {
    let notices = report.profile.quality.notices.iter().map(|notice| {
        let kind = if notice.kind() == NoticeKind::Fallback { "fallback" } else { "warning" };
        json!({"kind": kind, "text": notice.text})
    });
    let damage = |cut: &CutShort| json!({"text": advice::damage(report, cut), "read_ns": cut.read_ns});
    joined([
        if report.probed.calls.is_some() {
            probe_quality(report)
        } else if report.profile.run.is_memory() {
            heap::quality(report)
        } else if report.profile.run.is_contention() {
            locks::quality(report)
        } else {
            sample_quality(report)
        },
        json!({
            "notices": notices.collect::<Value>(),
            "caveats": advice::caveats(report),
            "damage": report.trust.cut_short.as_ref().map(damage),
        }),
    ])
}

fn sample_quality(report: &Report) -> Value {
    let (quality, trust) = (&report.profile.quality, &report.trust);
    let cut_stacks =
        quality.cut_stacks.iter().map(|cut| json!({"reason": cut.reason, "samples": cut.samples}));
    let set_aside = trust.caveats.iter().find_map(|caveat| match caveat {
        Caveat::SetAside { waits: each, threads } => Some(json!({"threads": threads, "waits": waits(each)})),
        _ => None,
    });
    json!({
        "set_aside": set_aside,
        "samples_taken": quality.samples_taken,
        "samples_lost": quality.samples_lost,
        "truncated_samples": trust.truncated_samples,
        "cut_stacks": cut_stacks.collect::<Value>(),
        "margin_points": trust.margin().map(|margin| (margin * 10.0).round() / 10.0),
    })
}

fn waits(shares: &[WaitShare]) -> Value {
    shares.iter().map(|share| json!({"wait": share.wait.key(), "samples": share.weight})).collect()
}

fn probe_quality(report: &Report) -> Value {
    let (quality, metrics) = (&report.profile.quality, &report.profile.run.metrics);
    let modules = &quality.probed_modules;
    let each = modules.iter().map(|of| {
        json!({"path": of.path, "probed": of.probed, "small": of.small, "excluded": of.excluded, "unprobed": of.unprobed.len()})
    });
    let unprobed = modules.iter().flat_map(|module| {
        let name = module.path.rsplit('/').next();
        module
            .unprobed
            .iter()
            .map(move |of| json!({"function": of.function, "module": name, "reason": of.reason}))
    });
    let unplaced = report.trust.caveats.iter().find_map(|caveat| match caveat {
        Caveat::MorePaths { calls } => Some(*calls),
        _ => None,
    });
    let coverage = Coverage::of(quality);
    let total = |metric: Option<usize>| metric.map(|metric| report.totals[metric]);
    let estimated_ns = total(report.probed.estimated).unwrap_or(0);
    let estimated_share = total(report.probed.elapsed).map(|ns| estimated_ns as f64 / ns.max(1) as f64);
    let of_probes = json!({
        "functions_probed": coverage.probed,
        "functions_small": coverage.small,
        "functions_excluded": coverage.excluded,
        "unprobed": unprobed.collect::<Value>(),
        "modules": each.collect::<Value>(),
        "probe_cost_ns": cost_of_a_call_ns(report).map(|ns| (ns * 1e3).round() / 1e3),
        "timed_probe_cost_ns": quality.probe_cost_ps.map(|ps| ps as f64 / 1e3),
        "probe_removed_ns": total(report.probed.probe),
        "estimated_share": estimated_share,
        "slowdown": report.trust.slowdown.map(|times| (times * 100.0).round() / 100.0),
        "slowdown_with_jit": report.trust.slowdown_with_jit.map(|times| (times * 100.0).round() / 100.0),
        "faster": slowdown::faster_command(report).map(|words| words.join(" ")),
        "estimated": metrics.iter().filter(|metric| metric.estimated).map(Field::total_name).collect::<Value>(),
        "unplaced_calls": unplaced.unwrap_or(0),
    });
    let calls = &report.profile.single_calls;
    let timeline = json!({"calls": calls.spans.len(), "dropped": calls.dropped_spans, "whole_from_ns": calls.spans_whole_from_ns});
    joined([
        of_probes,
        if report.profile.run.has_timeline() { json!({"timeline": timeline}) } else { Value::Null },
    ])
}

fn summary_members(report: &Report, summary: &Summary, options: &Options) -> [(&'static str, Value); 8] {
    let metric = &Field::total_name(&report.profile.run.metrics[report.lead.metric]);
    let shares = |programs: &[Share]| {
        let each = programs.iter().map(|p| json!({"name": p.name, "count": p.count, metric: p.weight}));
        each.collect::<Value>()
    };
    let times = summary.times;
    [
        ("program", json!(summary.process.map(|process| &process.name))),
        ("launcher", json!(summary.launcher)),
        ("programs", shares(&summary.programs)),
        ("threads", shares(&summary.threads)),
        ("hidden", shares(&summary.hidden.programs)),
        ("unrecorded", shares(&summary.unrecorded)),
        ("times", json!({"wall_ns": times.wall_ns, "user_ns": times.user_ns, "kernel_ns": times.kernel_ns})),
        (
            "next",
            json!(summary.next.as_ref().map(|next| command::words(next, &options.invocation).join(" "))),
        ),
    ]
}
