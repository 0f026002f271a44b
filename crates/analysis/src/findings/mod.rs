//! The few faults that a summary points out, each with its evidence. `docs/findings.md` has the rules.

mod causes;

use vesper_profile::{Method, Module, Thread, Wait};

use self::causes::{Cause, Causes};
use crate::figures::share;
use crate::{Caveat, Function, Selection, Times};

const MOST_FINDINGS: usize = 3;

/// Less time than this is start-up and rounding.
const NOTABLE_NS: u64 = 30_000_000;
const UNOPTIMISED_SHARE: f64 = 0.2;

/// Faults explain the kernel's time if there is one for each so much of it.
const KERNEL_NS_A_FAULT: u64 = 10_000;
/// Any process takes some faults as it starts.
const FAULTS_OF_A_START: u64 = 5_000;
/// Reads from disk explain the time off the CPU if there is one for each so much of it.
const WAIT_NS_A_MAJOR_FAULT: u64 = 2_000_000;
const NEARLY_ALL: f64 = 0.9;

/// For how long one thread must be busy: beside threads that could have helped it, and alone.
const BUSY_IN_A_POOL_NS: u64 = 200_000_000;
const BUSY_ALONE_NS: u64 = 2_000_000_000;
/// Of the wall time.
const BUSY_SHARE: f64 = 0.75;

const WANTED_STACKS: u64 = 400;
const HIGHEST_FREQUENCY: u64 = 20_000;

/// Something about the run that is worth mending or looking into.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault<'a> {
    pub kind: FaultKind<'a>,
    /// How much of the time it concerns, from 0 to 1. The sentence says of which time.
    pub share: f64,
    /// The user's function that caused more than half of it.
    pub culprit: Option<&'a Function<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FaultKind<'a> {
    /// A CPU profile covers little of the wall time.
    Waiting {
        cpu_ns: u64,
        wall_ns: u64,
    },
    /// `module` has most of that code.
    Unoptimised {
        module: &'a Module,
    },
    /// `unsampled_ns` is its time, where that is not in the samples.
    Kernel {
        unsampled_ns: Option<u64>,
    },
    /// Faults explain the time in the kernel.
    PageFaults {
        faults: u64,
        is_sampled: bool,
    },
    /// Threads waited for pages. `faults` is known for a whole run.
    PagingIn {
        faults: Option<u64>,
    },
    Allocator,
    /// `entry` is a spec for the function under which most of it lies.
    Collector {
        entry: String,
        is_dotnet: bool,
    },
    Compiler,
    Exceptions {
        entry: String,
    },
    Contention,
    OneThread {
        thread: &'a Thread,
        threads: usize,
    },
    FewSamples {
        stacks: u64,
        frequency: u64,
    },
}

impl<'a> FaultKind<'a> {
    /// Whether it says all that the caveat would.
    pub fn covers(&self, caveat: &Caveat) -> bool {
        use FaultKind::*;
        matches!(
            (self, caveat),
            (Waiting { .. } | PagingIn { .. }, Caveat::MostlyWaiting { .. })
                | (Kernel { .. } | PageFaults { .. }, Caveat::KernelUnsampled { .. })
                | (FewSamples { .. }, Caveat::FewSamples { .. })
        )
    }

    /// Earlier ones come first whatever their shares, since they put the later ones in doubt.
    fn rank(&self) -> u8 {
        match self {
            FaultKind::Waiting { .. } | FaultKind::PagingIn { .. } => 0,
            FaultKind::Unoptimised { .. } => 1,
            FaultKind::FewSamples { .. } => 3,
            FaultKind::OneThread { .. } => 4,
            _ => 2,
        }
    }

    fn with_share(self, share: f64) -> Fault<'a> {
        Fault { kind: self, share, culprit: None }
    }
}

impl<'a> Selection<'a> {
    /// `times` and `caveats` are the summary's.
    pub(crate) fn findings(&self, times: &Times, caveats: &[Caveat], idle: u64) -> Vec<Fault<'a>> {
        if self.period_ns().is_none() && !self.is_instrumented() {
            return Vec::new();
        }
        let causes = self.causes();
        let mut found = Vec::from_iter(self.unoptimised());
        found.extend(self.costly_causes(&causes, idle));
        found.extend(caveats.iter().filter_map(|caveat| self.remedy(caveat, caveats)));
        found.iter_mut().for_each(|fault| self.blame_paging(fault, times));
        let is_waiting = caveats.iter().any(|caveat| matches!(caveat, Caveat::MostlyWaiting { .. }));
        found.extend(self.one_busy_thread(times).filter(|_| !is_waiting));
        found.sort_by(|a, b| a.kind.rank().cmp(&b.kind.rank()).then(b.share.total_cmp(&a.share)));
        found.truncate(MOST_FINDINGS);
        found
    }

    /// The time of one sample, where samples are of a clock.
    fn period_ns(&self) -> Option<u64> {
        self.profile.run.sampling.as_ref()?.period_ns.filter(|_| self.profile.run.method() == Method::Sample)
    }

    fn is_long(&self, samples: u64) -> bool {
        self.period_ns().is_some_and(|period_ns| samples.saturating_mul(period_ns) >= NOTABLE_NS)
    }

    fn unoptimised(&self) -> Option<Fault<'a>> {
        let (metric, unit_ns) = match self.probed.application {
            Some(application) => (application, 1),
            None => (self.lead.metric, self.period_ns()?),
        };
        let tree = self.function_tree();
        let mut weights = vec![0; self.profile.modules.len()];
        let mut hosts: Vec<&Function> = Vec::with_capacity(tree.len());
        for node in tree.nodes() {
            let function = self.function(tree.step(node));
            // A thread that waits for a core would have gone on with what it was doing.
            let is_guest = tree.step(node).inlined || function.wait() == Some(Wait::Core);
            let host = tree.parent(node).filter(|_| is_guest).map_or(function, |above| hosts[above as usize]);
            if let Some(module) = host.module.filter(|_| host.is_unoptimised) {
                weights[module.id as usize] += tree.exclusive(node)[metric];
            }
            hosts.push(host);
        }
        let weight: u64 = weights.iter().sum();
        let (module, _) = self.profile.modules.iter().zip(weights).max_by_key(|&(_, weight)| weight)?;
        let part = share(weight, self.totals[metric]);
        (part >= UNOPTIMISED_SHARE && weight.saturating_mul(unit_ns) >= NOTABLE_NS)
            .then(|| FaultKind::Unoptimised { module }.with_share(part))
    }

    fn costly_causes(&self, causes: &Causes<'a>, idle: u64) -> Vec<Fault<'a>> {
        let fault = |(cause, cost): (&Cause, &causes::Cost<'a>)| {
            // Probes time the runtime's work too, but distort that of short library calls.
            let is_timed = self.is_instrumented() && self.lead.metric != self.count_metric();
            let is_telling = self.is_long(cost.weight)
                || (is_timed && matches!(cause, Cause::Collector | Cause::Compiler));
            if !is_telling || share(cost.weight, self.total().saturating_sub(idle)) < cause.notable_share() {
                return None;
            }
            let entry = || self.shortest_spec(cost.entry);
            let kind = match cause {
                Cause::Kernel => FaultKind::Kernel { unsampled_ns: None },
                Cause::Paging => FaultKind::PagingIn { faults: None },
                Cause::Allocator => FaultKind::Allocator,
                Cause::Collector => {
                    FaultKind::Collector { entry: entry(), is_dotnet: cost.entry.module.is_none() }
                }
                Cause::Compiler => FaultKind::Compiler,
                Cause::Exceptions => FaultKind::Exceptions { entry: entry() },
                Cause::Contention => FaultKind::Contention,
            };
            Some(Fault { kind, share: share(cost.weight, self.total()), culprit: cost.culprit })
        };
        causes.iter().filter_map(fault).collect()
    }

    /// For the caveats that another recording would remove.
    fn remedy(&self, caveat: &Caveat, all: &[Caveat]) -> Option<Fault<'a>> {
        match *caveat {
            Caveat::MostlyWaiting { cpu_ns, wall_ns } => {
                Some(FaultKind::Waiting { cpu_ns, wall_ns }.with_share(1.0 - share(cpu_ns, wall_ns)))
            }
            Caveat::KernelUnsampled { kernel_ns, cpu_ns } => {
                Some(FaultKind::Kernel { unsampled_ns: Some(kernel_ns) }.with_share(share(kernel_ns, cpu_ns)))
            }
            Caveat::FewSamples { stacks } => {
                let (run, now) = (&self.profile.run, 1_000_000_000 / self.period_ns()?.max(1));
                let frequency = (now * WANTED_STACKS).div_ceil(stacks.max(1)).next_multiple_of(1000);
                // A timer fires no more often than the kernel's tick.
                let can_help = run.sampling.as_ref()?.sampler == "perf" && 2 * now <= HIGHEST_FREQUENCY;
                (can_help && !run.was_switched && !all.iter().any(Caveat::explains_few_samples)).then(|| {
                    FaultKind::FewSamples { stacks, frequency: frequency.min(HIGHEST_FREQUENCY) }
                        .with_share(1.0)
                })
            }
            _ => None,
        }
    }

    /// The kernel counts faults for the whole run, so they say nothing of a part of it.
    fn blame_paging(&self, fault: &mut Fault, times: &Times) {
        let run = &self.profile.run;
        let run_ns = run.user_ns.unwrap_or(0).saturating_add(run.kernel_ns.unwrap_or(0));
        let is_whole = self.range.is_none() && self.filter.threads.is_empty() && !run.was_switched;
        if !is_whole || share(times.cpu_ns().unwrap_or(0), run_ns) < NEARLY_ALL {
            return;
        }
        let (faults, major) = (run.page_faults.unwrap_or(0), run.major_faults.unwrap_or(0));
        match fault.kind {
            FaultKind::Kernel { unsampled_ns } => {
                let beyond_starts = faults.saturating_sub(FAULTS_OF_A_START * times.processes as u64);
                if beyond_starts > times.kernel_ns.unwrap_or(u64::MAX) / KERNEL_NS_A_FAULT {
                    fault.kind = FaultKind::PageFaults { faults, is_sampled: unsampled_ns.is_none() };
                }
            }
            FaultKind::Waiting { cpu_ns, wall_ns } if major > (wall_ns - cpu_ns) / WAIT_NS_A_MAJOR_FAULT => {
                fault.kind = FaultKind::PagingIn { faults: Some(major) };
            }
            _ => {}
        }
    }

    fn one_busy_thread(&self, times: &Times) -> Option<Fault<'a>> {
        let run = &self.profile.run;
        if run.cores < 2 || self.range.is_some() || !self.filter.threads.is_empty() || run.was_switched {
            return None;
        }
        let period_ns = self.period_ns()?;
        // In wall time, a thread that is ready to run is busy too.
        let mut weights = vec![0; self.threads.len()];
        for (slice, row) in self.samples() {
            if !run.counts_waiting() || self.wait_of(slice.paths[row]).is_none_or(|wait| wait == Wait::Core) {
                weights[slice.threads[row] as usize] += slice.columns[self.lead.metric].values[row];
            }
        }
        let (thread, &weight) =
            self.profile.threads.iter().zip(&weights).max_by_key(|&(_, weight)| weight)?;
        let threads = self.profile.threads.iter().filter(|other| other.process == thread.process).count();
        // These runtimes start threads of their own in any program.
        let has_runtime =
            self.catalog.functions.iter().any(|it| it.is_managed() || it.name == "runtime.goexit");
        let least_ns = if threads > 2 && !has_runtime { BUSY_IN_A_POOL_NS } else { BUSY_ALONE_NS };
        let (busy_ns, part) = (weight.saturating_mul(period_ns), share(weight, weights.iter().sum()));
        let fills_run = !run.counts_waiting() || share(busy_ns, times.wall_ns) >= BUSY_SHARE;
        (part >= NEARLY_ALL && busy_ns >= least_ns && fills_run)
            .then(|| FaultKind::OneThread { thread, threads }.with_share(part))
    }
}
