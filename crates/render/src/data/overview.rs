//! The members of a JSON report that are not rows.

use serde_json::{Map, Value, json};
use vesper_analysis::{Report, Share, Summary, View};
use vesper_profile::NoticeKind;

use crate::text::command;
use crate::{Options, advice};

pub(super) fn overview(report: &Report, options: &Options) -> Vec<(&'static str, Value)> {
    let run = &report.profile.run;
    let sampling = run.sampling.as_ref();
    let totals =
        run.metrics.iter().zip(&report.totals).map(|(metric, total)| (metric.name.clone(), json!(total)));
    let mut members = vec![
        ("view", json!(report.view.name())),
        ("method", json!(run.method().name())),
        (
            "run",
            json!({
                "command": run.command,
                "attached": run.attached,
                "event": sampling.map(|sampling| &sampling.event),
                "sampler": sampling.map(|sampling| &sampling.sampler),
                "period_ns": sampling.and_then(|sampling| sampling.period_ns),
                "period_events": sampling.and_then(|sampling| sampling.period_events),
                "includes_kernel": sampling.map(|sampling| sampling.includes_kernel),
                "started_unix_ns": run.started_unix_ns,
                "duration_ns": run.duration_ns,
                "user_ns": run.user_ns,
                "kernel_ns": run.kernel_ns,
                "cores": run.cores,
            }),
        ),
        ("range", json!(report.range.map(|range| json!({"from_ns": range.from_ns, "to_ns": range.to_ns})))),
        ("totals", Value::Object(totals.collect::<Map<_, _>>())),
        ("quality", quality(report)),
    ];
    if let View::Summary(summary) = &report.view {
        members.extend(summary_members(report, summary, options));
    }
    members
}

fn quality(report: &Report) -> Value {
    let (quality, trust) = (&report.profile.quality, &report.trust);
    let cut_stacks =
        quality.cut_stacks.iter().map(|cut| json!({"reason": cut.reason, "samples": cut.samples}));
    let notices = quality.notices.iter().map(|notice| {
        let kind = if notice.kind() == NoticeKind::Fallback { "fallback" } else { "warning" };
        json!({"kind": kind, "text": notice.text})
    });
    json!({
        "samples_taken": quality.samples_taken,
        "samples_lost": quality.samples_lost,
        "truncated_samples": trust.truncated_samples,
        "cut_stacks": cut_stacks.collect::<Value>(),
        "margin_points": trust.margin().map(|margin| (margin * 10.0).round() / 10.0),
        "notices": notices.collect::<Value>(),
        "caveats": advice::caveats(report),
        "damage": trust.cut_short.as_ref().map(|cut| json!({"text": advice::damage(report.profile, cut), "read_ns": cut.read_ns})),
    })
}

fn summary_members(report: &Report, summary: &Summary, options: &Options) -> [(&'static str, Value); 7] {
    let metric = &report.profile.run.metrics[report.lead.metric].name;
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
        ("times", json!({"wall_ns": times.wall_ns, "user_ns": times.user_ns, "kernel_ns": times.kernel_ns})),
        (
            "next",
            json!(summary.next.as_ref().map(|next| command::words(next, &options.invocation).join(" "))),
        ),
    ]
}
