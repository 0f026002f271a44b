use crate::mark::Cutter;
use crate::{
    Extremes, Heap, Location, LockWait, Mark, Module, PathNode, Process, Quality, Run, SingleCalls, Slice,
    Symbols, Thread,
};

/// A whole recording.
///
/// It is built by [`Profile::apply`], which keeps it consistent: every id is in range,
/// and the sum of any metric fits in a `u64`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub run: Run,
    pub quality: Quality,
    /// Outside a session, the first is the one that was launched or attached to.
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    pub modules: Vec<Module>,
    pub locations: Vec<Location>,
    pub paths: Vec<PathNode>,
    /// Nearly, but not strictly, in order of time.
    pub slices: Vec<Slice>,
    pub extremes: Vec<Extremes>,
    /// In the order in which they arrived, which need not be that of time.
    pub marks: Vec<Mark>,
    pub symbols: Symbols,
    pub heap: Heap,
    pub single_calls: SingleCalls,
    pub lock_waits: Vec<LockWait>,
    /// The other runs of `record --repeat`. They have none of their own.
    pub reruns: Vec<Profile>,
    /// Of all values, so that an update that would overflow a total can be refused.
    pub(crate) sum: u64,
    pub(crate) cutter: Cutter,
}
