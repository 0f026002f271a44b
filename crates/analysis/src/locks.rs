//! What a profile of contention changes in the other views.

use std::iter::successors;

use vesper_profile::{Class, ClassKind, LockMetric, LockWait, Profile, Thread};
use vesper_spec::Outline;

use crate::catalog::{Catalog, Frame};
use crate::views::summary::is_named_own;
use crate::{Caveat, Function, Selection};

/// A language's own ways to a lock, by the start of their names.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "__gthread_", "std::mutex::", "std::recursive_mutex::", "std::timed_mutex::", "std::recursive_timed_mutex::",
    "std::__timed_mutex_impl<", "std::shared_mutex::", "std::shared_timed_mutex::", "std::__shared_mutex_pthread::",
    "std::__glibcxx_rwlock", "std::lock_guard<", "std::unique_lock<", "std::scoped_lock<", "std::shared_lock<",
    "std::counting_semaphore<", "std::__atomic_semaphore::", "std::__detail::__platform_",
    "std::__atomic_wait_address", "std::__condvar::", "std::condition_variable::", "std::thread::join",
    "std::sync::poison::", "std::sync::mutex::", "std::sync::rwlock::", "std::sync::condvar::",
    "std::sys::sync::mutex::", "std::sys::sync::rwlock::", "std::sys::sync::condvar::",
    "std::sys::pal::unix::futex::", "core::mem::drop", "System.Diagnostics.Tracing.NativeRuntimeEventSource.",
    "System.Threading.Monitor.", "System.Threading.Lock.",
];

/// It is left out of stacks, as the C library's function is, so that its caller gets the wait.
pub(crate) fn is_wrapper(name: &str) -> bool {
    let drops_guard = name.starts_with("core::ptr::drop_in_place")
        && ["MutexGuard<", "RwLockReadGuard<", "RwLockWriteGuard<"].iter().any(|guard| name.contains(guard));
    drops_guard || WRAPPERS.iter().any(|start| name.trim_start_matches('<').starts_with(start))
}

pub fn lock_kind(class: &Class) -> &'static str {
    match class.kind() {
        ClassKind::Mutex => "mutex",
        ClassKind::ReadWriteLock => "rwlock",
        ClassKind::Semaphore => "semaphore",
        ClassKind::Condition => "condition",
        ClassKind::Join => "join",
        ClassKind::Barrier => "barrier",
        ClassKind::Futex => "futex",
        _ => "lock",
    }
}

/// Its symbol, or else its kind and the function that first waited for it.
pub(crate) fn class_name(class: &Class, waiter: Option<&Function>) -> String {
    match waiter {
        _ if !class.name.is_empty() => class.name.clone(),
        Some(function) => format!("{} in {}", lock_kind(class), Outline::of(&function.name).path),
        None => format!("[unknown {}]", lock_kind(class)),
    }
}

/// Whether it seems only to take a lock for its caller.
fn passes_on(function: &Function) -> bool {
    let name = Outline::of(&function.name).last_segment().to_ascii_lowercase();
    let name = name.replace("block", "").replace("clock", "");
    ["lock", "mutex", "acquire"].iter().any(|word| name.contains(word))
}

impl Catalog<'_> {
    /// The frame that tells most about a wait: the user's innermost, or else the innermost with a name.
    pub(crate) fn waiter(&self, profile: &Profile, path: u32) -> Option<Frame> {
        let function = |frame: &Frame| &self.functions[frame.function as usize];
        let nodes =
            successors(Some(profile.paths[path as usize]), |node| Some(profile.paths[node.parent? as usize]));
        let frames = nodes.flat_map(|node| self.frames(node.location).iter().rev());
        let code = frames.filter(|frame| function(frame).module.is_some() && !function(frame).is_wrapper);
        let named =
            code.clone().filter(|frame| !function(frame).is_nameless() && !passes_on(function(frame)));
        let mine = named.clone().find(|frame| is_named_own(function(frame)));
        // Every stack begins with the same few named frames.
        let near = || {
            code.clone().take(4).find(|frame| !function(frame).is_nameless() && !passes_on(function(frame)))
        };
        mine.or_else(near).or_else(|| code.clone().next()).copied()
    }
}

/// One of the longer waits.
#[derive(Clone, Debug, PartialEq)]
pub struct WaitRow<'a> {
    pub wait: &'a LockWait,
    pub thread: &'a Thread,
    pub resource: &'a Function<'a>,
    pub is_lock: bool,
    pub function: Option<&'a Function<'a>>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

impl<'a> Selection<'a> {
    /// Those of its threads that reach into its time.
    pub(crate) fn lock_waits(&self) -> impl Iterator<Item = &'a LockWait> {
        self.profile.lock_waits.iter().filter(|wait| {
            self.threads[wait.thread as usize]
                && self
                    .set_aside
                    .as_ref()
                    .is_none_or(|aside| !aside.stacks.contains(&(wait.thread, wait.path)))
                && self.range.is_none_or(|range| wait.start_ns < range.to_ns && wait.end_ns > range.from_ns)
        })
    }

    pub(crate) fn wait_row(&self, wait: &'a LockWait) -> WaitRow<'a> {
        let Selection { profile, catalog, .. } = *self;
        let frame = catalog.waiter(profile, wait.path);
        WaitRow {
            wait,
            thread: &profile.threads[wait.thread as usize],
            resource: &catalog.functions[catalog.classes[wait.class as usize] as usize],
            is_lock: profile.heap.classes[wait.class as usize].kind().is_lock(),
            function: frame.map(|frame| &catalog.functions[frame.function as usize]),
            file: frame.and_then(|frame| Some(&*profile.symbols.files[frame.file? as usize])),
            line: frame.and_then(|frame| frame.line),
        }
    }

    pub(crate) fn lock_caveats(&self) -> Vec<Caveat> {
        let column = LockMetric::Blocked as usize;
        let mut values = self.profile.slices.iter().flat_map(|slice| &slice.columns[column].values);
        let is_filtered =
            self.range.is_some() || !self.filter.threads.is_empty() || !self.filter.processes.is_empty();
        match self.totals[column] {
            0 if is_filtered && values.any(|&ns| ns > 0) => vec![Caveat::FilteredOut],
            0 => vec![Caveat::NothingBlocked],
            _ => Vec::new(),
        }
    }
}
