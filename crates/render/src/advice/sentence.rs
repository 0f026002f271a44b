//! The words for each caveat.

use vesper_analysis::{Caveat, Report, WaitShare};
use vesper_profile::{ClassKind, NoticeKind, Profile};

use super::{few_samples, listed, mostly_waiting, unsampled_kernel, were};
use crate::quantity::{amount, bytes, counted, duration, fine_duration, moment, whole_percent};
use crate::{probe_advice, slowdown};

pub(super) fn sentence(report: &Report, caveat: &Caveat) -> String {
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
        Caveat::Anonymous { weight } if profile.run.imported_from.is_some() => format!(
            "{} is in code that no file backs, such as a JIT compiler's, and has no names. An import reads no perf \
             map; `vesper record` names the functions of a script.",
            whole_percent(*weight, report.totals[report.lead.metric])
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
