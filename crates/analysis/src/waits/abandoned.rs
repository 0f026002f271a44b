//! A thread that rests on a semaphore until its process ends, as one for Ctrl-C does, held nothing up.

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_profile::{ClassKind, LockMetric, Wait};

use super::{SetAside, WaitShare};
use crate::Selection;

impl Selection<'_> {
    pub(super) fn abandoned_waits(&self) -> Option<SetAside> {
        let profile = self.profile;
        let process_of = |thread: u32| &profile.processes[profile.threads[thread as usize].process as usize];
        let open = || profile.lock_waits.iter().filter(|wait| wait.is_open);
        // A process that was killed, or whose main thread still waited, may have hung on the semaphore.
        let hung: FxHashSet<u32> = open()
            .filter(|wait| self.is_main_thread(wait.thread))
            .map(|wait| process_of(wait.thread).id)
            .collect();
        let mut waits: FxHashMap<(u32, u32), u64> = open()
            .filter(|wait| profile.heap.classes[wait.class as usize].kind() == ClassKind::Semaphore)
            .filter(|wait| {
                let process = process_of(wait.thread);
                process.exit_code.is_some() && !hung.contains(&process.id)
            })
            .map(|wait| ((wait.thread, wait.path), 0))
            .collect();
        if waits.is_empty() || !self.filter.threads.is_empty() {
            return None;
        }
        for slice in &profile.slices {
            let counts = &slice.columns[LockMetric::Contentions as usize].values;
            for ((&thread, &path), count) in slice.threads.iter().zip(&slice.paths).zip(counts) {
                waits.entry((thread, path)).and_modify(|sum| *sum += count);
            }
        }
        // Earlier waits there did end, and may have been contention.
        waits.retain(|_, count| *count <= 1);

        let (mut stacks, mut weight) = (FxHashSet::default(), 0);
        for (slice, row) in self.samples() {
            let stack = (slice.threads[row], slice.paths[row]);
            if waits.contains_key(&stack) {
                stacks.insert(stack);
                weight += slice.columns[LockMetric::Blocked as usize].values[row];
            }
        }
        let threads = stacks.iter().map(|&(thread, _)| thread).collect::<FxHashSet<u32>>().len();
        (weight > 0).then(|| SetAside {
            stacks,
            waits: vec![WaitShare { wait: Wait::Condition, weight }],
            threads,
        })
    }
}
