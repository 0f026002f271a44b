use std::path::PathBuf;

use vesper_profile::{Marker, NoticeKind, SymbolSource};

use crate::figures::share;
use crate::{FunctionKind, MarkName, OwnRow, Row, Selection, Times, WaitShare};

/// With fewer stacks, a share can be ten points off.
const ENOUGH_STACKS: u64 = 100;

/// Less time than this is start-up and rounding, and not worth a remark.
const NOTABLE_NS: u64 = 30_000_000;
const NOTABLE_KERNEL_SHARE: f64 = 0.2;
const NOTABLE_NAMELESS_SHARE: f64 = 0.2;
const NOTABLE_IDLE_SHARE: f64 = 0.02;

/// On a busy machine a program that never waits still gets only a part of a core.
const MOSTLY_WAITING: f64 = 0.4;
const WELL_SHORT: f64 = 0.7;

/// Something that the figures leave out, or that keeps them from answering the question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// The run has samples, but none passes the filter.
    FilteredOut,
    /// The run has no samples, and no other caveat explains it.
    NothingSampled {
        cpu_ns: Option<u64>,
    },
    /// The run is empty for a reason of the session's or the switches', and not of the program's.
    NothingRecorded,
    /// A mark that bounds the range lies inside a slice.
    MarkSnapped {
        mark: MarkName,
        time_ns: u64,
        used_ns: u64,
    },
    FewSamples {
        stacks: u64,
    },
    KernelUnsampled {
        kernel_ns: u64,
        cpu_ns: u64,
    },
    MostlyWaiting {
        cpu_ns: u64,
        wall_ns: u64,
    },
    /// The samples stand for much less time than was used.
    Shortfall {
        sampled_ns: u64,
        expected_ns: u64,
        short_processes: usize,
    },
    /// Much of the work is in modules that have no names for it. The heaviest comes first.
    Nameless {
        modules: Vec<String>,
    },
    /// The user's leading function has a name but no debug information.
    NoLines {
        module: String,
    },
    /// The user's leading method is in an assembly whose Portable PDB was not found.
    NoPdb {
        module: String,
    },
    /// Much of the leading metric is in `[anonymous code]`.
    Anonymous {
        weight: u64,
    },
    /// The figures leave out these waits, in which so many threads were idle.
    SetAside {
        waits: Vec<WaitShare>,
        threads: usize,
    },
    /// This much of the probed time is threads that wait for the others, which the summary ranks last.
    Idle {
        weight: u64,
    },
    /// The program that was named when recording never ran.
    NoSuchProgram {
        wanted: String,
        known: Vec<String>,
    },
    /// A memory profile has no allocations.
    NothingAllocated,
    /// No thread waited for a lock.
    NothingBlocked,
    /// A part of a rotated session has live and peak figures only for the processes that ended in it.
    LiveInLastPart,
    /// More was mapped than the heap ever held, so there may be an allocator that has no hooks.
    MuchMapped {
        bytes: u64,
    },
    /// Just My Code found none.
    NoOwnCode,
    /// An instrumented run has no calls.
    NothingCalled,
    /// This many calls found no room in the tree.
    MorePaths {
        calls: u64,
    },
    /// Probes outweigh the work of functions that matter. `specs` name the worst, which have `calls` in all.
    CostlyProbes {
        specs: Vec<String>,
        calls: u64,
    },
    /// With adaptive timing, the probes made the run much longer. `specs` name functions of `files` whose probes
    /// cost `probe_ns`. There are none if the cost is spread over many.
    Slowed {
        specs: Vec<String>,
        files: Vec<PathBuf>,
        probe_ns: u64,
    },
    /// Functions whose counts lack their inlined copies, each with the number of those.
    AlsoInlined {
        functions: Vec<(String, u32)>,
        more: usize,
        is_rust: bool,
    },
}

impl Caveat {
    /// It tells of time that went unsampled, and has a better remedy than to sample more often.
    pub fn explains_few_samples(&self) -> bool {
        matches!(self, Caveat::KernelUnsampled { .. } | Caveat::MostlyWaiting { .. })
    }
}

impl Selection<'_> {
    /// `times` are those of the selected processes, where the view has worked them out.
    pub(crate) fn caveats(&self, times: Option<&Times>) -> Vec<Caveat> {
        if self.recorded_nothing() {
            return vec![Caveat::NothingRecorded];
        }
        let mut caveats = if self.is_instrumented() {
            self.probe_caveats()
        } else if self.profile.run.is_memory() {
            self.heap_caveats()
        } else if self.profile.run.is_contention() {
            self.lock_caveats()
        } else {
            self.sample_caveats(times)
        };
        caveats.extend(self.window.into_iter().flat_map(|window| window.caveats()));
        caveats.extend(self.set_aside.as_ref().map(|aside| aside.caveat()));
        let has_own_code = || self.function_tree().steps().any(|step| self.function(step).is_mine());
        if self.filter.just_my_code && self.total() > 0 && !has_own_code() {
            caveats.push(Caveat::NoOwnCode);
        }
        caveats
    }

    /// It came from a file that had the names, and did not say how many stacks were read.
    pub(crate) fn is_named_import(&self) -> bool {
        self.profile.run.imported_from.is_some() && self.profile.quality.samples_taken == 0
    }

    fn recorded_nothing(&self) -> bool {
        let (run, quality) = (&self.profile.run, &self.profile.quality);
        let is_explained = quality.notices.iter().any(|notice| notice.kind() == NoticeKind::Warning);
        let is_sessions = run.session.is_some() && (is_explained || self.profile.processes.is_empty());
        self.is_run_empty() && quality.samples_lost == 0 && (run.was_switched || is_sessions)
    }

    pub(crate) fn is_run_empty(&self) -> bool {
        let columns = self.profile.slices.iter().flat_map(|slice| &slice.columns);
        columns.flat_map(|column| &column.values).all(|&value| value == 0)
    }

    fn sample_caveats(&self, times: Option<&Times>) -> Vec<Caveat> {
        let is_whole_processes = self.range.is_none() && self.filter.threads.is_empty();
        // Wall and CPU time go on while recording is off.
        let is_comparable = is_whole_processes && !self.profile.run.was_switched;
        let mut caveats = times.filter(|_| is_comparable).map_or(vec![], |times| self.unsampled_time(times));
        let is_filtered = !is_whole_processes || !self.filter.processes.is_empty();
        match self.stacks_read() {
            0 if is_filtered && self.count_in_run() > 0 => caveats.insert(0, Caveat::FilteredOut),
            0 if caveats.is_empty() => {
                caveats.push(Caveat::NothingSampled { cpu_ns: times.and_then(Times::cpu_ns) })
            }
            0 => {}
            stacks if stacks < ENOUGH_STACKS && !self.is_named_import() => {
                caveats.push(Caveat::FewSamples { stacks })
            }
            _ => {}
        }
        caveats
    }

    fn unsampled_time(&self, times: &Times) -> Vec<Caveat> {
        let sampling = self.profile.run.sampling.as_ref().filter(|sampling| sampling.event == "cpu");
        let (Some(sampling), Some(cpu_ns)) = (sampling, times.cpu_ns()) else { return Vec::new() };
        let mut caveats = Vec::new();
        let wall_ns = times.wall_ns;
        if share(cpu_ns, wall_ns) < MOSTLY_WAITING && wall_ns.saturating_sub(cpu_ns) >= 2 * NOTABLE_NS {
            caveats.push(Caveat::MostlyWaiting { cpu_ns, wall_ns });
        }
        let kernel_ns = if sampling.includes_kernel { 0 } else { times.kernel_ns.unwrap_or(0) };
        if share(kernel_ns, cpu_ns) >= NOTABLE_KERNEL_SHARE && kernel_ns >= NOTABLE_NS {
            caveats.push(Caveat::KernelUnsampled { kernel_ns, cpu_ns });
        }
        let period_ns = sampling.period_ns.unwrap_or(0);
        let (sampled_ns, expected_ns) =
            (self.count().saturating_mul(period_ns), cpu_ns.saturating_sub(kernel_ns));
        if share(sampled_ns, expected_ns) < WELL_SHORT
            && expected_ns.saturating_sub(sampled_ns) >= 2 * NOTABLE_NS
        {
            let weights = self.weight_by_process();
            let short_processes = weights
                .iter()
                .zip(&self.processes)
                .filter(|&(&weight, &chosen)| chosen && weight <= 1)
                .count();
            caveats.push(Caveat::Shortfall { sampled_ns, expected_ns, short_processes });
        }
        caveats
    }

    /// What the summary's lists lack, or rank in a way of their own. `functions` are this selection's.
    pub(crate) fn list_caveats(&self, functions: &[Row], own_code: &[OwnRow], idle: u64) -> Vec<Caveat> {
        let for_symbols = match own_code.first().map(|own| own.row.function) {
            _ if self.is_named_import() => None,
            None => self.nameless(functions),
            Some(function) if function.is_managed() => (function.module)
                .filter(|module| module.symbols() < SymbolSource::DebugInfo)
                .map(|module| Caveat::NoPdb { module: module.name().into_owned() }),
            Some(function) => (function.module.filter(|_| function.file.is_none()))
                .map(|module| Caveat::NoLines { module: module.name().into_owned() }),
        };
        let anonymous = self.anonymous_weight(functions);
        let notable = [
            (share(anonymous, self.total()) >= NOTABLE_NAMELESS_SHARE)
                .then_some(Caveat::Anonymous { weight: anonymous }),
            (share(idle, self.total()) >= NOTABLE_IDLE_SHARE).then_some(Caveat::Idle { weight: idle }),
            for_symbols,
        ];
        notable.into_iter().flatten().collect()
    }

    pub(crate) fn anonymous_weight(&self, functions: &[Row]) -> u64 {
        let rows =
            functions.iter().filter(|row| row.function.kind == FunctionKind::Marker(Marker::Anonymous));
        rows.map(|row| row.figures.exclusive[self.lead.metric]).sum()
    }

    fn nameless(&self, functions: &[Row]) -> Option<Caveat> {
        let mut weights = vec![0; self.profile.modules.len()];
        for row in functions.iter().filter(|row| row.function.is_nameless()) {
            if let Some(module) =
                row.function.module.filter(|module| module.symbols() < SymbolSource::SymbolTable)
            {
                weights[module.id as usize] += row.figures.exclusive[self.lead.metric];
            }
        }
        let nameless: u64 = weights.iter().sum();
        let mut modules: Vec<_> = self.profile.modules.iter().zip(weights).collect();
        modules.retain(|&(_, weight)| share(weight, nameless) >= NOTABLE_NAMELESS_SHARE);
        modules.sort_by_key(|&(_, weight)| std::cmp::Reverse(weight));
        let modules: Vec<String> = modules.iter().map(|(module, _)| module.name().into_owned()).collect();
        let is_notable = share(nameless, self.total()) >= NOTABLE_NAMELESS_SHARE && !modules.is_empty();
        is_notable.then_some(Caveat::Nameless { modules })
    }
}
