//! Which processes a summary is about: the program that the user means, without what launched or built it.

use rustc_hash::FxHashMap;
use vesper_profile::{Process, Profile};

use crate::figures::share;
use vesper_profile::tool::{self, Tool};

/// Of all the programs' work. An installed program with less is a script's chore, such as `mkdir`.
const CHORE_SHARE: f64 = 0.05;

/// Of the whole run. An installed program with more, after a build, is no mere step of that build.
const RUN_SHARE: f64 = 0.10;

/// A script that starts this many programs is best told by them. A build needs only a few.
const MANY_LAUNCHES: usize = 8;
const FEW_LAUNCHES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Tool(Tool),
    /// A program, or anything that it started. `head` is the process that a tool started.
    Program {
        head: usize,
    },
}

pub(crate) struct Cast<'a> {
    profile: &'a Profile,
    parts: Vec<Part>,
}

/// All runs of one program, with their workers and helpers.
#[derive(Default)]
struct Family {
    heads: Vec<usize>,
    weight: u64,
    installed: bool,
    /// One of its runs is a root of a session, which the user chose to launch, attach or instrument.
    is_chosen: bool,
    last_start_ns: u64,
}

/// What was launched, attached to or joined, and led to this process.
pub(crate) fn root_of<'a>(profile: &'a Profile, mut process: &'a Process) -> &'a Process {
    if profile.run.session.is_none() {
        return &profile.processes[0];
    }
    while let Some(parent) = process.parent {
        process = &profile.processes[parent as usize];
    }
    process
}

pub(crate) fn command_of<'a>(profile: &'a Profile, process: &'a Process) -> &'a [String] {
    if process.id == 0 && profile.run.session.is_none() { &profile.run.command } else { &process.arguments }
}

impl<'a> Cast<'a> {
    pub fn new(profile: &'a Profile) -> Cast<'a> {
        let mut parts: Vec<Part> = Vec::new();
        for (id, process) in profile.processes.iter().enumerate() {
            parts.push(match process.parent.map(|parent| parts[parent as usize]) {
                Some(inherited @ (Part::Program { .. } | Part::Tool(Tool::Compiler))) => inherited,
                _ => Tool::of(process).map_or(Part::Program { head: id }, Part::Tool),
            });
        }
        Cast { profile, parts }
    }

    pub fn is_build(&self, process: usize) -> bool {
        matches!(self.parts[process], Part::Tool(Tool::BuildDriver | Tool::Compiler))
    }

    /// Whether the run is a build or a script, and not one program of the user's. `meant` is from [`Cast::meant`].
    pub fn is_many_steps(&self, meant: &[bool]) -> bool {
        let processes = &self.profile.processes;
        let is_launch =
            |process: &&Process| process.parent.is_some_and(|it| processes[it as usize].name != process.name);
        let launches = || processes.iter().filter(is_launch);
        let tools_are_meant =
            matches!((self.parts.first(), meant.first()), (Some(Part::Tool(_)), Some(true)));
        let is_own = |(part, &meant): (&Part, &bool)| {
            meant && matches!(*part, Part::Program { head } if !tool::is_installed(&processes[head]))
        };
        let are_many = launches().filter(|process| meant[process.id as usize]).count() >= MANY_LAUNCHES;
        if !tools_are_meant && self.asked_to_run() {
            return false;
        }
        if !tools_are_meant && self.parts.iter().zip(meant).any(is_own) {
            return are_many && self.parts.contains(&Part::Tool(Tool::BuildDriver));
        }
        let builds = || self.is_build(0) || self.compilers().any(|compiler| meant[compiler.id as usize]);
        are_many || launches().count() >= FEW_LAUNCHES && builds()
    }

    /// For each process, whether the user means it. All of them, where the tools are the work.
    pub fn meant(&self, weights: &[u64]) -> Vec<bool> {
        let total: u64 = weights.iter().sum();
        let mut families = self.families(weights);

        if self.compilers().next().is_some() {
            let build_end_ns = self.compilers().map(|compiler| compiler.start_ns).max().unwrap_or(0);
            let asked_to_run = self.asked_to_run();
            families.retain(|family| match family.installed {
                _ if family.is_chosen => true,
                false => asked_to_run || family.last_start_ns >= build_end_ns,
                true if asked_to_run => family.last_start_ns >= build_end_ns,
                true => family.last_start_ns >= build_end_ns && share(family.weight, total) >= RUN_SHARE,
            });
        } else if self.launchers_are_the_work(&families, total) {
            families.clear();
        }

        let weight: u64 = families.iter().map(|family| family.weight).sum();
        if weight == 0 {
            families.sort_by_key(|family| (!family.installed, family.last_start_ns));
            families.drain(..families.len().saturating_sub(1));
        } else {
            let is_chore = |family: &Family| {
                family.installed && !family.is_chosen && share(family.weight, weight) < CHORE_SHARE
            };
            families.retain(|family| family.weight > 0 && !is_chore(family));
        }

        let mut is_head = vec![false; self.parts.len()];
        families.iter().flat_map(|family| &family.heads).for_each(|&head| is_head[head] = true);
        let meant =
            |part: &Part| families.is_empty() || matches!(part, Part::Program { head } if is_head[*head]);
        self.parts.iter().map(meant).collect()
    }

    fn families(&self, weights: &[u64]) -> Vec<Family> {
        let mut families: Vec<Family> = Vec::new();
        let mut by_name = FxHashMap::default();
        for (id, part) in self.parts.iter().enumerate() {
            let Part::Program { head } = *part else { continue };
            let process = &self.profile.processes[head];
            let position = *by_name.entry(&process.name).or_insert_with(|| {
                families.push(Family { installed: tool::is_installed(process), ..Family::default() });
                families.len() - 1
            });
            let family = &mut families[position];
            family.weight += weights[id];
            if id == head {
                family.heads.push(head);
                family.is_chosen |= self.profile.run.session.is_some() && process.parent.is_none();
                family.last_start_ns = family.last_start_ns.max(process.start_ns);
            }
        }
        families
    }

    fn compilers(&self) -> impl Iterator<Item = &'a Process> {
        let processes = self.profile.processes.iter().zip(&self.parts);
        processes.filter(|(_, part)| **part == Part::Tool(Tool::Compiler)).map(|(process, _)| process)
    }

    fn asked_to_run(&self) -> bool {
        self.profile.processes.iter().zip(&self.parts).any(|(process, part)| {
            *part == Part::Tool(Tool::BuildDriver)
                && tool::running_verb(command_of(self.profile, process)).is_some()
        })
    }

    /// As in a script that loops by itself, and calls `date` now and then.
    fn launchers_are_the_work(&self, families: &[Family], total: u64) -> bool {
        let processes = &self.profile.processes;
        // A version manager's shim can outweigh the program, but it ends by becoming it.
        let became = |family: &Family| {
            family
                .heads
                .iter()
                .any(|&head| processes[head].pid == root_of(self.profile, &processes[head]).pid)
        };
        // In wall time a launcher weighs as much as the program that it waits for.
        !self.profile.run.counts_waiting()
            && self.profile.run.instrumentation.is_none()
            && families.iter().all(|family| family.installed && !became(family))
            && families.iter().map(|family| family.weight).sum::<u64>() < total / 2
    }
}
