use vesper_profile::Process;

use crate::Selection;
use crate::figures::share;

/// Of the run's samples. Processes that have this much may borrow the whole run's CPU time.
const NEARLY_ALL: f64 = 0.97;

/// How long the summary's processes ran, from start to end, whatever the filters and switches say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    pub wall_ns: u64,
    pub user_ns: Option<u64>,
    pub kernel_ns: Option<u64>,
    pub processes: usize,
    pub threads: usize,
}

impl Times {
    pub fn cpu_ns(&self) -> Option<u64> {
        Some(self.user_ns?.saturating_add(self.kernel_ns.unwrap_or(0)))
    }
}

impl Selection<'_> {
    pub(super) fn times(&self) -> Times {
        let run = &self.profile.run;
        let is_chosen = |process: &&Process| self.processes[process.id as usize];
        let chosen = || self.profile.processes.iter().filter(is_chosen);
        let start_ns = chosen().map(|process| process.start_ns).min().unwrap_or(0);
        let end_ns = chosen().map(|process| process.end_ns.unwrap_or(run.duration_ns)).max().unwrap_or(0);

        // The time between a program's runs belongs to whatever started them.
        let lifetime =
            |process: &Process| process.end_ns.unwrap_or(run.duration_ns).saturating_sub(process.start_ns);
        let lifetimes_ns = chosen().map(lifetime).fold(0, u64::saturating_add);

        let weights = self.weight_by_process();
        let sum = |time: fn(&Process) -> Option<u64>| chosen().filter_map(time).reduce(u64::saturating_add);
        let timed: u64 = chosen().filter(|p| p.cpu_ns.is_some()).map(|p| weights[p.id as usize]).sum();
        let knows_enough = self.total() == 0 || share(timed, self.total()) >= NEARLY_ALL;
        let own = sum(|process| process.cpu_ns).filter(|_| knows_enough).map(|cpu_ns| {
            let kernel_ns = sum(|process| process.kernel_ns);
            (cpu_ns.saturating_sub(kernel_ns.unwrap_or(0)), kernel_ns)
        });
        let whole = run.user_ns.map(|user_ns| (user_ns, run.kernel_ns));
        let cpu = match chosen().count() == self.profile.processes.len() {
            // The run's figure misses descendants that nobody waited for, and the sum misses short ones.
            true => [own, whole]
                .into_iter()
                .flatten()
                .max_by_key(|(user, kernel)| user.saturating_add(kernel.unwrap_or(0))),
            false => {
                // A process without probes has no calls, however much it works.
                let is_nearly_all = || share(self.count(), self.count_in_run()) >= NEARLY_ALL;
                own.or(whole.filter(|_| !self.is_instrumented() && !run.was_switched && is_nearly_all()))
            }
        };

        let is_last_image = |process: &Process| !process.replaced;
        let threads =
            self.profile.threads.iter().map(|thread| &self.profile.processes[thread.process as usize]);
        Times {
            wall_ns: end_ns.saturating_sub(start_ns).min(lifetimes_ns),
            user_ns: cpu.map(|(user_ns, _)| user_ns),
            kernel_ns: cpu.and_then(|(_, kernel_ns)| kernel_ns),
            processes: chosen().filter(|process| is_last_image(process)).count().max(1),
            threads: threads.filter(is_chosen).filter(|process| is_last_image(process)).count().max(1),
        }
    }
}
