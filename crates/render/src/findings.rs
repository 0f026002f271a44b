//! The words and the next command for each of a summary's findings.

use serde::Serialize;
use vesper_analysis::{Fault, FaultKind, NextStep, Report, Summary};
use vesper_profile::{Module, ModuleKind, Profile, Run};

use crate::quantity::{counted, whole_percent};
use crate::text::command::{self, flag};
use crate::text::fit::brief_name;
use crate::{Invocation, advice, printable};

#[derive(Serialize)]
pub(crate) struct Finding {
    kind: &'static str,
    share: f64,
    function: Option<String>,
    /// Safe to print.
    pub text: String,
    /// Quoted for a shell. `None` where the profile does not tell how to run the program again.
    #[serde(serialize_with = "joined")]
    pub command: Option<Vec<String>>,
}

fn joined<S: serde::Serializer>(words: &Option<Vec<String>>, serializer: S) -> Result<S::Ok, S::Error> {
    words.as_ref().map(|words| words.join(" ")).serialize(serializer)
}

/// What to do about a fault.
enum Step {
    /// With one option and its value, and what that shows.
    Record(&'static str, String, &'static str),
    /// A view of this profile, with a function, or else a thread.
    Report(&'static str, Option<String>, Option<u32>, &'static str),
    Rebuild,
}

pub(crate) fn findings(report: &Report, summary: &Summary, invocation: &Invocation) -> Vec<Finding> {
    let run = &report.profile.run;
    let finding = |fault: &Fault| {
        let (kind, evidence, step) = describe(report, fault);
        let (remedy, command) = match (step, &fault.kind) {
            (Step::Record(option, value, purpose), _) => match record(report.profile, option, &value) {
                Some(command) => (format!("To {purpose}:"), Some(command)),
                None => (format!("To {purpose}, record with `{option} {value}`."), None),
            },
            (Step::Report(view, function, thread, purpose), _) => {
                let next = summary.next.clone().map(|next| NextStep { view, function, ..next });
                let words = next.map(|next| command::words(&next, invocation));
                let filter = thread.map(|tid| flag("--thread", &tid.to_string()));
                (format!("To {purpose}:"), words.map(|words| words.into_iter().chain(filter).collect()))
            }
            (Step::Rebuild, FaultKind::Unoptimised { module }) => rebuild(run, module),
            (Step::Rebuild, _) if run.instrumentation.is_some() => (
                "Probed assemblies never use precompiled code, so some of that may be due to the probes. Sample the \
                 program to see its own, or leave the start out with `--from`."
                    .to_owned(),
                None,
            ),
            (Step::Rebuild, _) => {
                again(run, "Publish it with `PublishReadyToRun`, or leave the start out with `--from`")
            }
        };
        Finding {
            kind,
            share: (fault.share * 1e3).round() / 1e3,
            function: fault.culprit.map(|function| function.name.to_string()),
            text: printable(&format!("{evidence} {remedy}")).into_owned(),
            command,
        }
    };
    summary.findings.iter().map(finding).collect()
}

/// Its name in JSON, its evidence, and what to do.
fn describe(report: &Report, fault: &Fault) -> (&'static str, String, Step) {
    let share = whole_percent((fault.share * 1e6) as u64, 1_000_000);
    let under =
        fault.culprit.map(|it| format!(", mostly under {}", brief_name(&it.name))).unwrap_or_default();
    let spent = |place: &str| format!("{share} of the time is {place}{under}.");
    let record = |option, value: &str, purpose| Step::Record(option, value.to_owned(), purpose);
    let callers = |entry: &str, purpose| Step::Report("caller-callee", Some(entry.to_owned()), None, purpose);
    let who_allocates = || record("--method", "memory", "see who allocates");
    let who_faults = || record("--event", "page-faults", "see who causes them");
    match &fault.kind {
        FaultKind::Waiting { cpu_ns, wall_ns } => (
            "waiting",
            advice::mostly_waiting(*cpu_ns, *wall_ns),
            record("--event", "wall", "see where, and for what"),
        ),
        FaultKind::Unoptimised { module } => (
            "unoptimised",
            format!(
                "{share} of the time is in code that was built without optimisation, in {}.",
                module.name()
            ),
            Step::Rebuild,
        ),
        FaultKind::Kernel { unsampled_ns: Some(ns) } => (
            "kernel",
            advice::unsampled_kernel(&share, *ns),
            record("--sampler", "timer", "charge it to its callers"),
        ),
        FaultKind::Kernel { unsampled_ns: None } => {
            ("kernel", spent("in the kernel"), record("--event", "syscalls", "count the system calls"))
        }
        FaultKind::PageFaults { faults, is_sampled } => {
            let faults = counted(*faults, "page fault");
            let evidence = match is_sampled {
                true => format!("It took {faults}, and {}", spent("in the kernel")),
                false => format!(
                    "It took {faults}, and {share} of the CPU time was in the kernel, which is not in these shares."
                ),
            };
            ("paging", evidence, who_faults())
        }
        FaultKind::PagingIn { faults: Some(faults) } => (
            "paging",
            format!(
                "It was off the CPU for {share} of the time, and {} read from disk.",
                counted(*faults, "page fault")
            ),
            record("--event", "wall", "see who waits for them"),
        ),
        FaultKind::PagingIn { faults: None } => (
            "paging",
            spent("spent waiting for pages from a file or from swap"),
            callers("[waiting for a page]", "see who touches them"),
        ),
        FaultKind::Allocator => ("allocator", spent("in the allocator"), who_allocates()),
        FaultKind::Collector { entry, is_dotnet } => (
            "collector",
            spent(if *is_dotnet { "garbage collection" } else { "allocation and garbage collection" }),
            if *is_dotnet { who_allocates() } else { callers(entry, "see who sets it off") },
        ),
        FaultKind::Compiler => ("jit", spent("JIT compilation"), Step::Rebuild),
        FaultKind::Exceptions { entry } => {
            ("exceptions", spent("spent throwing exceptions or panics"), callers(entry, "see who throws"))
        }
        FaultKind::Contention => (
            "contention",
            spent("spent on locks that another thread holds"),
            record("--method", "contention", "see which locks, and who holds them"),
        ),
        FaultKind::OneThread { thread, threads } => {
            let cores = counted(report.profile.run.cores.into(), "core");
            let who = match threads {
                1 => "One thread".to_owned(),
                _ => format!("One thread of {threads}, {},", thread.name),
            };
            (
                "single-thread",
                format!("{who} did {share} of the work, although there are {cores}."),
                Step::Report("call-tree", None, Some(thread.tid), "see what could be shared out"),
            )
        }
        FaultKind::FewSamples { stacks, frequency } => (
            "few-samples",
            advice::few_samples(report, *stacks),
            record("--frequency", &frequency.to_string(), "take more"),
        ),
    }
}

/// The same recording, with this option in place of those that it cannot go with.
fn record(profile: &Profile, option: &str, value: &str) -> Option<Vec<String>> {
    let run = &profile.run;
    let keeps_event = option == "--frequency" && run.counts_waiting();
    let options = keeps_event.then(|| flag("--event", "wall")).into_iter().chain([flag(option, value)]);
    let around = |start: &str, end: Vec<String>| {
        [start.to_owned()].into_iter().chain(options.clone()).chain(end).collect()
    };
    match profile.processes.first() {
        _ if run.session.is_some() => Some(around("vesper session start", Vec::new())),
        // Only sampling can join a process that is already running.
        Some(process) if run.attached && option != "--method" => {
            let seconds = format!("{}s", run.duration_ns.div_ceil(1_000_000_000).max(1));
            Some(around(
                "vesper record",
                vec![flag("--pid", &process.pid.to_string()), flag("--duration", &seconds)],
            ))
        }
        _ => command::record(run, options.collect(), &run.command),
    }
}

fn same_options(run: &Run) -> Vec<String> {
    match run.instrumentation {
        Some(_) => vec![flag("--method", "instrument")],
        None => Vec::from_iter(run.counts_waiting().then(|| flag("--event", "wall"))),
    }
}

fn again(run: &Run, remedy: &str) -> (String, Option<Vec<String>>) {
    let command = command::record(run, same_options(run), &run.command);
    (format!("{remedy}{}", if command.is_some() { ". Then:" } else { "." }), command)
}

fn rebuild(run: &Run, module: &Module) -> (String, Option<Vec<String>>) {
    let optimised = release_command(&run.command)
        .and_then(|(build, program)| Some((build, command::record(run, same_options(run), &program)?)));
    match optimised {
        Some((build, record)) => {
            let words = build.map(|build| format!("{build} &&")).into_iter().chain(record);
            ("To profile a release build:".to_owned(), Some(words.collect()))
        }
        None if module.kind() == ModuleKind::Assembly => again(run, "Build it with `-c Release`"),
        None => again(run, "Build it with `-O2` (for Cargo, `--release`)"),
    }
}

/// Where the command shows a usual debug build: how to build for release, and what to run then.
fn release_command(command: &[String]) -> Option<(Option<&'static str>, Vec<String>)> {
    let own = command.iter().take_while(|word| *word != "--");
    let chooses = own.clone().any(|word| ["-r", "-c", "--release", "--configuration"].contains(&&**word))
        || own.clone().any(|word| word.starts_with("--profile"));
    let mut words = command.to_vec();
    let tool = command.first()?.rsplit('/').next()?;
    let added: &[&str] = match (tool, command.get(1).map(String::as_str)) {
        ("cargo", Some("run" | "r" | "test" | "t")) if !chooses => &["--release"],
        ("dotnet", Some("run" | "test")) if !chooses => &["-c", "Release"],
        _ => {
            let program = words.get_mut(usize::from(tool == "dotnet"))?;
            let path = program.trim_start_matches("./");
            // Tests and examples lie deeper, and need other commands.
            let (build, release) = match (path.strip_prefix("target/debug/"), path.strip_prefix("bin/Debug/"))
            {
                (Some(name), _) if !name.contains('/') => {
                    ("cargo build --release", format!("target/release/{name}"))
                }
                (_, Some(rest)) => ("dotnet build -c Release", format!("bin/Release/{rest}")),
                _ => return None,
            };
            *program = release;
            return Some((Some(build), words));
        }
    };
    words.splice(2..2, added.iter().map(|&word| word.to_owned()));
    Some((None, words))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_debug_builds_command_leads_to_that_of_the_release_build() {
        for (command, expected) in [
            ("cargo run --bin wc -- -r", Some("cargo run --release --bin wc -- -r")),
            ("cargo run --profile=odd", None),
            ("/opt/dotnet run", Some("/opt/dotnet run -c Release")),
            ("./target/debug/wc a", Some("cargo build --release target/release/wc a")),
            ("target/debug/deps/wc-1f", None),
            (
                "dotnet bin/Debug/net9.0/a.dll",
                Some("dotnet build -c Release dotnet bin/Release/net9.0/a.dll"),
            ),
            ("./a.out target/debug/wc", None),
        ] {
            let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
            let release = super::release_command(&words)
                .map(|(build, words)| format!("{} {}", build.unwrap_or_default(), words.join(" ")));
            assert_eq!(release.as_deref().map(str::trim), expected, "{command}");
        }
    }
}
