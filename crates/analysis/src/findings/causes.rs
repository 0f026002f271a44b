//! The kinds of overhead that a stack can show, and how much time each has.

use std::collections::BTreeMap;

use vesper_profile::{Marker, Wait};
use vesper_spec::Outline;

use crate::views::summary::is_named_own;
use crate::{Function, FunctionKind, Selection};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Contention,
    Exceptions,
    Collector,
    Compiler,
    Allocator,
    Paging,
    Kernel,
}

pub(super) struct Cost<'a> {
    pub weight: u64,
    /// The function through which most of it was entered.
    pub entry: &'a Function<'a>,
    pub culprit: Option<&'a Function<'a>>,
}

pub(super) type Causes<'a> = BTreeMap<Cause, Cost<'a>>;

/// Whole names, less the prefixes below.
#[rustfmt::skip]
const ALLOCATING: &[&str] = &[
    "malloc", "calloc", "realloc", "free", "cfree", "memalign", "posix_memalign", "aligned_alloc", "mallocx",
    "sdallocx", "rallocx", "malloc_aligned", "int_malloc", "int_free", "int_realloc", "rust_alloc", "rust_dealloc",
    "rust_realloc", "rust_alloc_zeroed",
];
const PREFIXES: &[&str] = &["rustc::", "GI_", "libc_", "rjem_", "je_", "mi_", "tc_"];

/// The starts of paths, less their leading underscores.
#[rustfmt::skip]
const STARTS: [(Cause, &[&str]); 4] = [
    (Cause::Allocator, &["operator new", "operator delete"]),
    (Cause::Collector, &["runtime.gcBgMarkWorker", "runtime.gcAssistAlloc", "runtime.bgsweep", "runtime.mallocgc"]),
    (Cause::Exceptions, &[
        "cxa_throw", "cxa_rethrow", "cxxabiv1::__cxa_throw", "cxxabiv1::__cxa_rethrow", "Unwind_RaiseException",
        "Unwind_Resume", "rust_panic", "core::panicking::panic", "std::panicking::begin_panic",
        "std::panic::resume_unwind", "System.Runtime.EH.", "System.Runtime.ExceptionServices.",
    ]),
    // Only a lock that is held leads into these.
    (Cause::Contention, &[
        "lll_lock_wait", "lll_lock_wake", "std::sys::sync::mutex::futex::Mutex::lock_contended",
        "std::sys::sync::mutex::futex::Mutex::wake", "std::sys::sync::rwlock::futex::RwLock::read_contended",
        "std::sys::sync::rwlock::futex::RwLock::write_contended", "parking_lot::raw_mutex::RawMutex::lock_slow",
        "parking_lot::raw_mutex::RawMutex::unlock_slow", "System.Threading.Monitor.Enter_Slowpath",
        "System.Threading.Lock.TryEnterSlow", "sync.Mutex.lockSlow", "internal/sync.Mutex.lockSlow",
    ]),
];

/// These enter the kernel only for a lock that is held.
const LOCKING: &[&str] = &["pthread_mutex_", "pthread_rwlock_"];

impl Cause {
    /// Of the total. Most programs spend some time allocating and in the kernel.
    pub fn notable_share(self) -> f64 {
        match self {
            Cause::Kernel => 0.3,
            Cause::Allocator => 0.2,
            _ => 0.1,
        }
    }

    fn of(function: &Function) -> Option<Cause> {
        match function.kind {
            FunctionKind::Marker(Marker::Kernel) => Some(Cause::Kernel),
            FunctionKind::Marker(Marker::Collector) => Some(Cause::Collector),
            FunctionKind::Marker(Marker::Compiler) => Some(Cause::Compiler),
            FunctionKind::Marker(Marker::Waiting(Wait::Lock)) => Some(Cause::Contention),
            FunctionKind::Marker(Marker::Waiting(Wait::Page)) => Some(Cause::Paging),
            FunctionKind::Mine | FunctionKind::Library => {
                let path = Outline::of(&function.name).path;
                let bare = without_prefixes(&path);
                let by_start = STARTS.iter().find(|(_, starts)| starts.iter().any(|it| bare.starts_with(it)));
                by_start.map(|&(cause, _)| cause).or(ALLOCATING.contains(&bare).then_some(Cause::Allocator))
            }
            _ => None,
        }
    }
}

fn without_prefixes(path: &str) -> &str {
    let stripped =
        PREFIXES.iter().fold(path, |rest, prefix| rest.trim_start_matches('_').trim_start_matches(prefix));
    stripped.trim_start_matches('_')
}

/// What a node's own time is put down to.
#[derive(Clone, Copy, Default)]
struct Blame {
    /// With the function that it begins at.
    cause: Option<(Cause, u32)>,
    owner: Option<u32>,
    is_locking: bool,
}

impl<'a> Selection<'a> {
    /// Each sample counts once: for the outermost cause beneath the last of the user's functions.
    pub(super) fn causes(&self) -> Causes<'a> {
        let (tree, functions) = (self.function_tree(), &self.catalog.functions);
        let mut known = vec![None; functions.len()];
        let mut blames: Vec<Blame> = Vec::with_capacity(tree.len());
        let mut sums: BTreeMap<Cause, [BTreeMap<u32, u64>; 2]> = BTreeMap::new();
        for node in tree.nodes() {
            let function = self.function(tree.step(node));
            let (cause, is_locking) = *known[function.id as usize].get_or_insert_with(|| {
                let name = without_prefixes(&function.name);
                (Cause::of(function), LOCKING.iter().any(|start| name.starts_with(start)))
            });
            let mut blame = tree.parent(node).map_or_else(Blame::default, |parent| blames[parent as usize]);
            // An allocator that is linked in counts as the user's code. But a `catch` block beneath .NET's
            // dispatcher really is.
            let is_inside = blame.cause.is_some() && !function.is_managed();
            if cause.is_none() && !is_inside && is_named_own(function) {
                let is_closure = self.is_closure_of(blame.owner, function);
                blame = Blame {
                    owner: if is_closure { blame.owner } else { Some(function.id) },
                    ..Blame::default()
                };
            }
            let cause =
                cause.map(|it| if it == Cause::Kernel && blame.is_locking { Cause::Contention } else { it });
            blame.cause = blame.cause.or(cause.map(|cause| (cause, function.id)));
            blame.is_locking |= is_locking;
            let weight = tree.exclusive(node)[self.lead.metric];
            if let Some((cause, entry)) = blame.cause.filter(|_| weight > 0) {
                let [entries, owners] = sums.entry(cause).or_default();
                *entries.entry(entry).or_default() += weight;
                blame.owner.into_iter().for_each(|owner| *owners.entry(owner).or_default() += weight);
            }
            blames.push(blame);
        }
        let heaviest = |sums: BTreeMap<u32, u64>| sums.into_iter().max_by_key(|&(_, weight)| weight);
        let cost = |(cause, [entries, owners]): (Cause, [BTreeMap<u32, u64>; 2])| {
            let weight: u64 = entries.values().sum();
            let culprit = heaviest(owners).filter(|&(_, part)| part > weight / 2);
            let entry = &functions[heaviest(entries)?.0 as usize];
            Some((cause, Cost { weight, entry, culprit: culprit.map(|(id, _)| &functions[id as usize]) }))
        };
        sums.into_iter().filter_map(cost).collect()
    }
}
