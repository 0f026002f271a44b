//! Probed time in which a thread only waits for the program's other threads. It is as long as their work, but
//! says nothing about it, so the summary counts it and does not lead with it.

use vesper_spec::Outline;

use crate::Selection;
use crate::figures::share;
use crate::tree::Tree;

/// Of the longest thread. With less left over, the waiting is all there is to tell.
const LEAST_WORK: f64 = 0.05;

/// The ends of the paths of functions that wait for a thread to end, or for work from .NET's pool.
#[rustfmt::skip]
const THREAD_WAITS: &[&str] = &[
    "pthread_join", "pthread_clockjoin_ex", "pthread_timedjoin_ex", "pthread_timedjoin_np", "thrd_join",
    "::thread::join", "::Thread::join", "::JoinHandle::join", "::JoinInner::join", "::ScopedJoinHandle::join",
    "System.Threading.Thread.Join", "System.Threading.LowLevelLifoSemaphore.WaitForSignal",
];

/// What a pool's spare threads wait in. Probes time every one of them, for the whole run.
#[rustfmt::skip]
const POOL_WAITS: &[&str] = &[
    "pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait", "pthread_barrier_wait", "sem_wait",
    "cnd_wait", "sigwait", "::condition_variable::wait", "::Condvar::wait", "::Condvar::wait_timeout",
    "::Condvar::wait_optional_timeout", "::park_timeout", "::Context::wait_until",
];

/// Less their leading underscores.
const CHILD_WAITS: &[&str] = &["wait", "wait3", "wait4", "waitpid", "waitid"];

/// The idle part of each node of the function tree, in the leading metric. The default has none.
#[derive(Default)]
pub(crate) struct Idle {
    exclusive: Vec<u64>,
    inclusive: Vec<u64>,
}

impl Idle {
    pub fn exclusive(&self, node: u32) -> u64 {
        self.exclusive.get(node as usize).copied().unwrap_or(0)
    }

    pub fn inclusive(&self, node: u32) -> u64 {
        self.inclusive.get(node as usize).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.exclusive.iter().sum()
    }

    /// For each of the catalog's functions.
    pub fn by_function(&self, tree: &Tree, functions: usize) -> Vec<IdlePart> {
        let mut parts = vec![IdlePart::default(); functions];
        if !self.exclusive.is_empty() {
            for tally in tree.weighed(self.exclusive.clone()).tally(|node| Some(tree.step(node).function)) {
                let (inclusive, exclusive) = (tally.figures.inclusive[0], tally.figures.exclusive[0]);
                parts[tally.key as usize] = IdlePart { inclusive, exclusive };
            }
        }
        parts
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct IdlePart {
    pub inclusive: u64,
    pub exclusive: u64,
}

impl Selection<'_> {
    pub(crate) fn idle(&self) -> Idle {
        let threads = self.by_thread.iter().filter(|values| values[self.lead.metric] > 0).count();
        let is_elapsed = self.probed.elapsed == Some(self.lead.metric);
        if !is_elapsed || threads < 2 {
            return Idle::default();
        }
        let has_children = self.weight_by_process().iter().filter(|&&weight| weight > 0).count() > 1;
        let tree = self.function_tree();
        let mut waits = vec![None; self.catalog.functions.len()];
        let mut is_idle: Vec<bool> = Vec::with_capacity(tree.len());
        for node in tree.nodes() {
            let function = self.function(tree.step(node));
            let waits =
                *waits[function.id as usize].get_or_insert_with(|| is_wait(&function.name, has_children));
            let in_wait = tree.parent(node).is_some_and(|parent| waits || is_idle[parent as usize]);
            is_idle.push(in_wait && !function.is_mine());
        }

        let idle_part = |(node, is_idle)| if is_idle { tree.exclusive(node)[self.lead.metric] } else { 0 };
        let exclusive: Vec<u64> = tree.nodes().zip(is_idle).map(idle_part).collect();
        let mut inclusive = exclusive.clone();
        for (node, parent) in tree.nodes().rev().filter_map(|node| Some((node, tree.parent(node)?))) {
            inclusive[parent as usize] += inclusive[node as usize];
        }
        let idle = Idle { exclusive, inclusive };
        let longest_thread = self.by_thread.iter().map(|values| values[self.lead.metric]).max();
        let whole = longest_thread.unwrap_or(0);
        if share(self.total() - idle.total(), whole) < LEAST_WORK { Idle::default() } else { idle }
    }
}

fn is_wait(name: &str, has_children: bool) -> bool {
    let path = Outline::of(name).path;
    THREAD_WAITS.iter().any(|end| path.ends_with(end))
        || POOL_WAITS.iter().any(|end| path.ends_with(end))
        // Only another thread can end a park. It is also all that inlining leaves of `thread::scope`.
        || (path.starts_with("std::thread::") && path.ends_with("::park"))
        || (has_children && CHILD_WAITS.contains(&path.trim_start_matches('_')))
}
