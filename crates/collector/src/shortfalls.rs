//! What the profile lacks, and why, in words for the summary.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_instrumenter::{Decision, Role};
use vesper_profile::tool::{self, Tool};
use vesper_profile::{Notice, Process};

use crate::census::Census;
use crate::copies::Verdict;
use crate::losses::Loss;

/// Waiting less long for a plugin's copy is not worth a warning.
const NOTABLE_WAIT: Duration = Duration::from_millis(20);
const NAMES_SHOWN: usize = 3;

#[derive(Default)]
pub struct Shortfalls {
    roles: FxHashMap<u32, Role>,
    /// Files with probes that a process has loaded, and that have not yet asked to record.
    awaited: FxHashMap<u32, Vec<String>>,
    joined: FxHashSet<u32>,
    /// The names of files that ran without probes, by a phrase that can follow "because".
    unprobed: BTreeMap<String, Vec<String>>,
    /// The programs that had each, and how often in all.
    losses: BTreeMap<Loss, (BTreeSet<String>, u64)>,
    slow_plugins: Vec<(String, Duration)>,
    /// Processes that have loaded .NET and not yet the profiler, and any reason that their environment gives.
    awaited_profilers: FxHashMap<u32, Option<String>>,
    /// How many chosen methods have no hooks, in each assembly that was loaded before the session.
    late_assemblies: BTreeMap<String, usize>,
}

impl Shortfalls {
    /// Of the process itself or of its nearest ancestor that has one.
    pub fn role(&self, records: &[Process], record: Option<u32>) -> Option<Role> {
        std::iter::successors(record, |&id| records[id as usize].parent)
            .find_map(|id| self.roles.get(&id).copied())
    }

    /// A process that was not launched has no role, and is there because the user wants it.
    pub fn is_wanted(&self, process: u32) -> bool {
        self.roles.get(&process).is_none_or(|&role| role == Role::Target)
    }

    pub fn await_profiler(&mut self, process: u32, doubt: Option<String>) {
        self.awaited_profilers.insert(process, doubt);
    }

    pub fn note_profiler(&mut self, process: u32) {
        self.awaited_profilers.remove(&process);
    }

    pub fn note_late_assembly(&mut self, name: String, missing: usize) {
        if missing > 0 {
            self.late_assemblies.insert(name, missing);
        }
    }

    pub fn note_verdict(&mut self, verdict: &Verdict) {
        let name = file_name(&verdict.path);
        self.roles.extend(verdict.role.map(|role| (verdict.process, role)));
        match &verdict.decision {
            Decision::Failed(reason) => self.ran_unprobed(name, reason.clone()),
            Decision::NotChosen => {}
            Decision::Copy(_) | Decision::AlreadyInstrumented => {
                if self.joined.contains(&verdict.process) && verdict.took > NOTABLE_WAIT {
                    self.slow_plugins.push((name.clone(), verdict.took));
                }
                self.awaited.entry(verdict.process).or_default().push(name);
            }
        }
    }

    pub fn note_unused_copy(&mut self, process: u32, path: &Path, reason: String) {
        let name = file_name(path);
        self.awaited.entry(process).or_default().retain(|awaited| *awaited != name);
        self.ran_unprobed(name, reason);
    }

    pub fn note_joined(&mut self, process: u32) {
        self.joined.insert(process);
    }

    pub fn note_losses(&mut self, program: &str, losses: &[(Loss, u64)]) {
        for &(loss, count) in losses.iter().filter(|(_, count)| *count > 0) {
            let (programs, total) = self.losses.entry(loss).or_default();
            programs.insert(program.to_owned());
            *total = total.saturating_add(count);
        }
    }

    /// For a part of a long session, and for the file that a killed monitor leaves.
    pub fn losses_so_far<'a>(
        &self,
        live: impl Iterator<Item = (&'a str, impl AsRef<[(Loss, u64)]>)>,
    ) -> Vec<Notice> {
        let mut all = Shortfalls { losses: self.losses.clone(), ..Shortfalls::default() };
        live.for_each(|(program, losses)| all.note_losses(program, losses.as_ref()));
        all.losses.retain(|loss, _| loss.is_final());
        all.loss_texts().map(Notice::warning).collect()
    }

    fn loss_texts(&self) -> impl Iterator<Item = String> {
        self.losses.iter().map(|(loss, (programs, count))| loss.describe(&listed(programs.iter()), *count))
    }

    pub fn ran_unprobed(&mut self, name: String, reason: String) {
        add(&mut self.unprobed, name, reason);
    }

    /// `untimed` names the imports whose calls were not all timed.
    pub fn notices(&self, census: &Census, untimed: &[String]) -> Vec<Notice> {
        let records = &census.records.records;
        let mut unprobed = self.unprobed.clone();
        for (_, names) in self.awaited.iter().filter(|(process, _)| !self.joined.contains(process)) {
            let reason =
                "it could not load the runtime or reach Vesper, as in another namespace, or it ended first";
            names.iter().for_each(|name| add(&mut unprobed, name.clone(), reason.into()));
        }
        for (&process, doubt) in &self.awaited_profilers {
            let reason = doubt.as_deref().unwrap_or(
                ".NET did not load Vesper's profiler. Its runtimeconfig.json or its host may have switched \
                 diagnostics off, or it ended first",
            );
            let name = format!("The managed code of {}", records[process as usize].name);
            add(&mut unprobed, name, reason.into());
        }
        let is_unheard = |id: &&u32| !self.roles.contains_key(id) && !self.joined.contains(id);
        for process in census.programs.iter().filter(is_unheard).map(|&id| &records[id as usize]) {
            if self.was_wanted(records, process) {
                add(
                    &mut unprobed,
                    process.name.clone(),
                    census.rights(process.id).lend(|| why_unheard(process)),
                );
            }
        }
        let without_probes = unprobed
            .iter()
            .map(|(reason, names)| format!("{} ran without probes, because {reason}.", listed(names.iter())));
        let waits = self.slow_plugins.iter().map(|(name, took)| {
            let ms = took.as_millis();
            format!(
                "Loading {name} includes {ms} ms of rewriting it. Record again to have it from the cache."
            )
        });
        let untimed = (!untimed.is_empty()).then(|| {
            format!(
                "Some calls to {} are counted but not timed: a callback ends by jumping there, and returns to code \
                 with no probes. That code has the time. Build with -fno-optimize-sibling-calls to time them.",
                listed(untimed.iter())
            )
        });
        let late = self.late_assemblies.iter().map(|(name, missing)| {
            format!(
                "{missing} of the chosen methods of {name} have no probes, because the program loaded it before this \
                 session began. Start the program after the session, or after vesper instrument {name}."
            )
        });
        let warnings = without_probes.chain(late).chain(self.loss_texts()).chain(waits).chain(untimed);
        let blind = census.obstacle.as_ref().map(|obstacle| {
            let cause = &obstacle.cause;
            Notice::fallback(format!(
                "A short process that ran without probes may have gone unnoticed, since {cause}."
            ))
        });
        warnings.map(Notice::warning).chain(blind).collect()
    }

    /// Whether it would have been instrumented, as far as can be told of a process that never asked.
    fn was_wanted(&self, records: &[Process], process: &Process) -> bool {
        Tool::of(process).is_none()
            && match self.role(records, process.parent) {
                None | Some(Role::Launcher) => true,
                Some(Role::Build) => false,
                Some(_) => !tool::is_installed(process),
            }
    }
}

fn add(unprobed: &mut BTreeMap<String, Vec<String>>, name: String, reason: String) {
    let names = unprobed.entry(reason).or_default();
    if !names.contains(&name) {
        names.push(name);
    }
}

/// For a program that the auditor never ran in.
fn why_unheard(process: &Process) -> String {
    let reason =
        process.executable.as_ref().and_then(|path| vesper_instrumenter::why_unsuitable(path.as_ref()));
    reason.unwrap_or_else(|| {
        "it was started without Vesper's environment variables, as by env -i, or in another network namespace".into()
    })
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn listed<'a>(mut names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let first = names.by_ref().take(NAMES_SHOWN).cloned().collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
