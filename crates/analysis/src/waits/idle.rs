//! Choosing the waits that say nothing of why a run took as long as it did. `docs/waiting.md` has the rules.

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_profile::Wait;

use super::WaitShare;
use super::names::REACH;
use crate::figures::share;
use crate::{Caveat, Function, Selection};

/// Of the longest thread. What is left must be this much to stand for the whole run.
const WHOLE_STORY: f64 = 0.75;
/// Of the same. With less left over, the main threads' waiting is all there is to tell.
const LEAST_WORK: f64 = 0.05;
/// Of a thread's time.
const NEARLY_ALL: f64 = 0.95;

/// The samples that a selection leaves out.
pub(crate) struct SetAside {
    /// Each a thread and a path.
    pub stacks: FxHashSet<(u32, u32)>,
    pub waits: Vec<WaitShare>,
    pub threads: usize,
}

impl SetAside {
    pub fn weight(&self) -> u64 {
        self.waits.iter().map(|share| share.weight).sum()
    }

    pub fn caveat(&self) -> Caveat {
        Caveat::SetAside { waits: self.waits.clone(), threads: self.threads }
    }
}

/// All the time that one thread waited on one path.
struct Stay {
    thread: u32,
    path: u32,
    wait: Wait,
    weight: u64,
    /// The nearest of the user's functions.
    owner: Option<u32>,
}

/// How sure it is that a stay is idleness, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Idleness {
    None,
    /// The user's thread stayed in one wait throughout. That may be what the others waited for.
    Dormant,
    /// A main thread waited for the others.
    Leading,
    Sure,
}

impl Selection<'_> {
    pub(crate) fn idle_waits(&self) -> Option<SetAside> {
        if self.profile.run.is_contention() {
            return self.abandoned_waits();
        }
        let lengths: Vec<u64> = self.by_thread.iter().map(|values| values[self.lead.metric]).collect();
        if !self.profile.run.counts_waiting() || lengths.iter().filter(|&&length| length > 0).count() < 2 {
            return None;
        }
        let longest = lengths.iter().copied().max()?;
        let stays = self.stays();
        let verdicts = self.judge(&stays, &lengths, longest);
        let from = |least: Idleness| stays.iter().zip(&verdicts).filter(move |(_, it)| **it >= least);
        let left = |least| self.total() - from(least).map(|(stay, _)| stay.weight).sum::<u64>();
        let tiers =
            [(Idleness::Dormant, WHOLE_STORY), (Idleness::Leading, LEAST_WORK), (Idleness::Sure, LEAST_WORK)];
        let (least, _) = tiers.into_iter().find(|&(least, enough)| share(left(least), longest) >= enough)?;
        let idle = || from(least).map(|(stay, _)| stay);
        let set_aside = SetAside {
            stacks: idle().map(|stay| (stay.thread, stay.path)).collect(),
            waits: WaitShare::summed(idle().map(|stay| (stay.wait, stay.weight))),
            threads: idle().map(|stay| stay.thread).collect::<FxHashSet<u32>>().len(),
        };
        (set_aside.weight() > 0).then_some(set_aside)
    }

    fn stays(&self) -> Vec<Stay> {
        let mut weights: FxHashMap<(u32, u32), u64> = FxHashMap::default();
        for (slice, row) in self.samples() {
            *weights.entry((slice.threads[row], slice.paths[row])).or_default() +=
                slice.columns[self.lead.metric].values[row];
        }
        let mut owners: Vec<Option<u32>> = Vec::with_capacity(self.profile.paths.len());
        for node in &self.profile.paths {
            let mut here = self.catalog.frames(node.location).iter().map(|frame| frame.function);
            let own = here.rfind(|&function| self.catalog.functions[function as usize].is_mine());
            owners.push(own.or_else(|| owners[node.parent? as usize]));
        }
        let stay = |((thread, path), weight)| {
            Some(Stay { thread, path, wait: self.wait_of(path)?, weight, owner: owners[path as usize] })
        };
        weights.into_iter().filter_map(stay).collect()
    }

    fn judge(&self, stays: &[Stay], lengths: &[u64], longest: u64) -> Vec<Idleness> {
        let calls = |stay: &Stay, depth, is_it: fn(&Function) -> bool| {
            self.catalog.callers(self.profile, stay.path).take(depth).any(is_it)
        };
        // Rust's usual pool keeps its channel in a mutex, for which all but one of its spare threads wait.
        let receivers: FxHashSet<Option<u32>> = (stays.iter())
            .filter(|stay| stay.wait == Wait::Condition && !self.is_main_thread(stay.thread))
            .filter(|stay| share(stay.weight, longest) >= LEAST_WORK)
            .filter(|stay| calls(stay, REACH, |it| it.name.contains("::mpmc::") && it.name.contains("recv")))
            .map(|stay| stay.owner)
            .collect();
        let has_children = self.weight_by_process().iter().filter(|&&weight| weight > 0).count() > 1;
        let has_own_code = self.catalog.functions.iter().any(Function::is_mine);
        let habits = habits(stays, lengths.len());
        let verdict = |stay: &Stay| {
            let is_main = self.is_main_thread(stay.thread);
            let is_for_others = match stay.wait {
                Wait::Condition | Wait::Join | Wait::Thread => true,
                Wait::Child => has_children,
                Wait::Lock => !is_main && receivers.contains(&stay.owner),
                Wait::Socket => !is_main && calls(stay, 4, is_accept),
                _ => false,
            };
            let (habit, length) = (&habits[stay.thread as usize], lengths[stay.thread as usize]);
            let fills = |weight| share(weight, length - habit.ready) >= NEARLY_ALL;
            let is_resting = !is_main
                && is_passive(stay.wait)
                && fills(habit.passive)
                && share(length, longest) >= WHOLE_STORY;
            match (is_for_others, is_resting) {
                (true, _) if is_main => Idleness::Leading,
                (true, _) => Idleness::Sure,
                (_, true) if has_own_code && !habit.waits_in_own_code => Idleness::Sure,
                (_, true) if fills(stay.weight) => Idleness::Dormant,
                _ => Idleness::None,
            }
        };
        stays.iter().map(verdict).collect()
    }

    pub(super) fn is_main_thread(&self, thread: u32) -> bool {
        let thread = &self.profile.threads[thread as usize];
        thread.tid == self.profile.processes[thread.process as usize].pid
    }
}

/// How one thread spent the time in which it did not run.
#[derive(Clone, Default)]
struct Habit {
    ready: u64,
    passive: u64,
    waits_in_own_code: bool,
}

fn habits(stays: &[Stay], threads: usize) -> Vec<Habit> {
    let mut habits = vec![Habit::default(); threads];
    for stay in stays {
        let habit = &mut habits[stay.thread as usize];
        habit.ready += if stay.wait == Wait::Core { stay.weight } else { 0 };
        habit.passive += if is_passive(stay.wait) { stay.weight } else { 0 };
        habit.waits_in_own_code |= stay.owner.is_some();
    }
    habits
}

/// Whether a thread with nothing to do might wait for it.
fn is_passive(wait: Wait) -> bool {
    !matches!(wait, Wait::Core | Wait::Lock | Wait::File | Wait::FileLock | Wait::Page)
}

fn is_accept(function: &Function) -> bool {
    let name = function.name.trim_start_matches("__libc").trim_start_matches('_');
    name == "accept" || name == "accept4"
}
