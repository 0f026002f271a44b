//! The sentences that say how far to trust a report, and what to do about it.

use vesper_analysis::{Caveat, CutShort, Fault, Report, View, WaitShare};
use vesper_profile::{ClassKind, Damage, Marker, NoticeKind, Profile};

use crate::quantity::{amount, bytes, counted, duration, fine_duration, moment, whole_percent};
use crate::{printable, probe_advice, slowdown};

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
        whole if whole > cut.read_ns => {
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

fn sentence(report: &Report, caveat: &Caveat) -> String {
    let profile = report.profile;
    let is_instrumented = report.probed.calls.is_some();
    match caveat {
        Caveat::FilteredOut => format!(
            "The run has {}, but none in the chosen processes, threads and time. `--view processes` shows who \
             ran when.",
            if is_instrumented {
                "calls"
            } else if profile.run.is_memory() {
                "allocations"
            } else if profile.run.is_contention() {
                "waits for locks"
            } else {
                "samples"
            }
        ),
        Caveat::NothingAllocated if profile.run.period_bytes.is_some() => {
            "No allocation was sampled. Give the program more work, or record with a shorter `--period`."
                .to_owned()
        }
        Caveat::NothingAllocated => "No allocation was recorded.".to_owned(),
        Caveat::NothingBlocked if has_condition_waits(report) => {
            "No wait for a lock was seen, but a wait to get the mutex back in `pthread_cond_wait` counts as idle. \
             Record with `--event wall` to tell the two apart."
                .to_owned()
        }
        Caveat::NothingBlocked => {
            "No thread waited for a lock that another held. Record with `--event wall` to see every kind of wait.".to_owned()
        }
        Caveat::LiveInLastPart => {
            "With --rotate, a process's figures at the end and at the peak are only in the part in which it or \
             the session ends. There they take in blocks from earlier parts."
                .to_owned()
        }
        Caveat::MuchMapped { bytes: mapped } => format!(
            "It mapped more ({}) than its heap ever held. Blocks that an allocator or a collector of its own cuts \
             from that are not counted. `--metric mapped_bytes` shows who maps.",
            bytes(*mapped)
        ),
        Caveat::NothingCalled => probe_advice::nothing_called(profile),
        Caveat::NothingRecorded => nothing_recorded(profile),
        Caveat::MarkSnapped { mark, time_ns, used_ns } => format!(
            "{mark}, at {}, lies inside a slice of time, so that end of the range is {} {}, at the slice's edge.",
            moment(*time_ns),
            fine_duration(time_ns.abs_diff(*used_ns)),
            if used_ns < time_ns { "earlier" } else { "later" }
        ),
        Caveat::MorePaths { calls } => probe_advice::more_paths(*calls),
        Caveat::Slowed { specs, probe_ns, .. } => slowdown::advice(report, specs, *probe_ns),
        Caveat::CostlyProbes { specs, calls } => probe_advice::costly_probes(report, specs, *calls),
        Caveat::AlsoInlined { functions, more, is_rust } => {
            probe_advice::also_inlined(functions, *more, *is_rust)
        }
        Caveat::NoLines { module } if is_instrumented => format!(
            "Inlined calls are not counted, and {module} has no debug information to say where there are any. \
             Build it with -g (for Cargo, `debug = true` in the profile)."
        ),
        Caveat::NothingSampled { cpu_ns } => nothing_sampled(profile, *cpu_ns),
        Caveat::FewSamples { stacks } => {
            let doubt = few_samples(report, *stacks);
            match report.trust.caveats.iter().any(Caveat::explains_few_samples) {
                true => doubt,
                false if profile.run.was_switched => {
                    format!("{doubt} Keep recording switched on for longer, or use {}.", more_often(profile))
                }
                false => {
                    format!("{doubt} Give the program more work, or record with {}.", more_often(profile))
                }
            }
        }
        Caveat::KernelUnsampled { kernel_ns, cpu_ns } => format!(
            "{} Record with `--sampler timer` to charge it to its callers.",
            unsampled_kernel(&whole_percent(*kernel_ns, *cpu_ns), *kernel_ns)
        ),
        Caveat::MostlyWaiting { cpu_ns, wall_ns } => {
            format!("{} Record with `--event wall` to see where.", mostly_waiting(*cpu_ns, *wall_ns))
        }
        Caveat::Shortfall { sampled_ns, expected_ns, short_processes } => {
            let why = match profile.quality.samples_lost {
                0 if *short_processes >= 5 => format!(
                    ": {} ended before a second sample was due. A higher `--frequency` sees more of them",
                    counted(*short_processes as u64, "process")
                ),
                0 => ". The rest went to threads or processes that were too brief, or could not be sampled"
                    .to_owned(),
                lost => format!(": {} lost. A lower `--frequency` loses fewer", were(lost, "sample")),
            };
            format!(
                "The samples cover only {} of {} of CPU time{why}.",
                duration(*sampled_ns),
                duration(*expected_ns)
            )
        }
        Caveat::Nameless { modules } => format!(
            "{} {} stripped, so some functions show as addresses. Install the debug symbols (on Debian, the \
             package's -dbgsym) or keep an unstripped copy, then run `vesper symbolize` on this profile.",
            listed(modules),
            if modules.len() == 1 { "is" } else { "are" }
        ),
        Caveat::NoLines { module } => format!(
            "Your code in {module} has no lines, and inlined functions count for their callers. Build it with \
             -g (for Cargo, `debug = true` in the profile)."
        ),
        Caveat::NoPdb { module } => format!(
            "Your code in {module} has no lines, as its Portable PDB was not found. Build it with \
             `<DebugType>portable</DebugType>`, or run `vesper symbolize FILE --symbol-path DIR`."
        ),
        Caveat::Anonymous { weight } => format!(
            "{} is in code that no file backs, such as a JIT compiler's, and has no names. For the functions \
             of a script, have its runtime write a perf map: set NODE_OPTIONS=--perf-basic-prof for Node.js, or \
             PYTHONPERFSUPPORT=1 for Python.",
            whole_percent(*weight, report.totals[report.lead.metric])
        ),
        Caveat::Idle { weight } => format!(
            "{} of the time is threads that wait for other threads. It is in the figures, but not in the choice \
             of functions.",
            whole_percent(*weight, report.totals[report.lead.metric])
        ),
        Caveat::SetAside { waits, threads } if report.profile.run.is_contention() => format!(
            "Set aside as idle, in {}: {} on a semaphore, in a wait that lasted until its process exited. \
             `--view resources` shows all of the time.",
            counted(*threads as u64, "thread"),
            fine_duration(waits.iter().map(|share| share.weight).sum())
        ),
        Caveat::SetAside { waits, threads } => set_aside(report, waits, *threads),
        Caveat::NoSuchProgram { wanted, known } => {
            format!("No process matches `--program {wanted}`. These ran: {}.", known.join(", "))
        }
        Caveat::NoOwnCode => format!(
            "None of the {} code is yours: all of it is the system's or a library's. Leave out --just-my-code \
             to see it.",
            if is_instrumented { "probed" } else { "sampled" }
        ),
    }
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

fn has_condition_waits(report: &Report) -> bool {
    report.profile.heap.classes.iter().any(|class| class.kind() == ClassKind::Condition)
}

fn set_aside(report: &Report, waits: &[WaitShare], threads: usize) -> String {
    let time = |weight| amount(&report.profile.run, report.lead.metric, weight);
    let mut each: Vec<String> =
        waits.iter().map(|share| format!("{} {}", time(share.weight), share.wait.phrase())).collect();
    if each.len() > 4 {
        each.splice(3.., [format!("{} in other waits", time(waits[3..].iter().map(|it| it.weight).sum()))]);
    }
    format!(
        "Set aside as idle, in {}: {}. `--view call-tree` shows all of the time.",
        counted(threads as u64, "thread"),
        listed(&each)
    )
}

fn more_often(profile: &Profile) -> &'static str {
    let is_clock = !profile.run.is_memory()
        && profile.run.sampling.as_ref().is_none_or(|sampling| sampling.period_ns.is_some());
    if is_clock { "a higher `--frequency`" } else { "a shorter `--period`" }
}

fn nothing_recorded(profile: &Profile) -> String {
    let is_explained = profile.quality.notices.iter().any(|notice| notice.kind() == NoticeKind::Warning);
    let sentence = match profile.processes.is_empty() {
        _ if is_explained => "Nothing was recorded; the warnings say why.",
        true => {
            "Nothing was recorded: no process took part in the session. Add one with `vesper session launch` or \
             `vesper session attach`."
        }
        false => {
            "Nothing was recorded: recording was switched off for some or all of the run. \
             `vesper session on` switches it on."
        }
    };
    sentence.to_owned()
}

fn nothing_sampled(profile: &Profile, cpu_ns: Option<u64>) -> String {
    let sampling = profile.run.sampling.as_ref();
    let period_ns = sampling.and_then(|sampling| sampling.period_ns);
    let is_ample = period_ns.is_none_or(|period| cpu_ns.is_none_or(|cpu| cpu > period.saturating_mul(50)));
    let why = match (sampling, period_ns) {
        _ if profile.quality.samples_lost > 0 => {
            return "Every sample was lost. A lower `--frequency` loses fewer.".to_owned();
        }
        _ if is_ample
            && profile.quality.notices.iter().any(|notice| notice.kind() == NoticeKind::Warning) =>
        {
            return "Nothing was sampled; the warnings say why.".to_owned();
        }
        (Some(sampling), None) => format!("The program caused too few {} for a sample", sampling.event),
        _ => {
            let used = match cpu_ns {
                Some(cpu_ns) => format!("used only {} of CPU time", duration(cpu_ns)),
                None => format!("ran for {}", duration(profile.run.duration_ns)),
            };
            let every = period_ns.map(|ns| format!(", and a sample is due every {}", duration(ns)));
            format!("The program {used}{}: too short to sample", every.unwrap_or_default())
        }
    };
    format!("{why}. Give it more work, or record with {}.", more_often(profile))
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn listed(names: &[String]) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}
