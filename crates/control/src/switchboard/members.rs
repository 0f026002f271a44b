//! The processes that have a switch.

use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use vesper_kernel::pidfd::PidFd;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::segment::SegmentId;
use vesper_kernel::{Pid, descriptors};
use vesper_protocol::board::Key;

pub struct Known {
    handle: Option<PidFd>,
    /// Whether it has other ids for its threads than the monitor has.
    is_nested: bool,
    pub family: Option<SegmentId>,
    /// It was found by its doorbell, and so had the runtime before the session reached it.
    pub was_waiting: bool,
    pub has_joined: bool,
    pub uses_api: bool,
    /// The suspends that it has made and not resumed, by switch.
    pub suspends: FxHashMap<Key, u64>,
}

#[derive(Default)]
pub struct Members {
    pub known: FxHashMap<Pid, Known>,
}

impl Members {
    pub fn add(&mut self, pid: Pid) {
        let known = Known {
            handle: PidFd::open(pid).ok().filter(|handle| descriptors::may_keep(handle)),
            is_nested: Status::of(pid).is_ok_and(|status| status.inner_tid != pid),
            family: None,
            was_waiting: false,
            has_joined: false,
            uses_api: false,
            suspends: FxHashMap::default(),
        };
        self.known.insert(pid, known);
    }

    /// A thread's id on the board.
    pub fn inner_tid(&self, pid: Pid, tid: Pid) -> Pid {
        let is_nested = self.known.get(&pid).is_some_and(|known| known.is_nested);
        is_nested.then(|| Status::of(tid).ok()).flatten().map_or(tid, |status| status.inner_tid)
    }

    pub fn has_thread(&self, key: Key) -> bool {
        match self.known.get(&key.pid()) {
            Some(known) if known.is_nested => {
                proc::threads(key.pid()).into_iter().any(|tid| self.inner_tid(key.pid(), tid) == key.tid())
            }
            Some(_) => proc::has_thread(key.pid(), key.tid()),
            None => false,
        }
    }

    /// Those with no handle are looked up only when `is_thorough`.
    pub fn ended(&self, is_thorough: bool) -> Vec<Pid> {
        let (pids, mut handles): (Vec<Pid>, Vec<PollFd>) = (self.known.iter())
            .filter_map(|(pid, known)| Some((*pid, PollFd::new(known.handle.as_ref()?, PollFlags::IN))))
            .unzip();
        if !handles.is_empty() {
            let _ = poll(&mut handles, Some(&Timespec::default()));
        }
        let polled = pids.into_iter().zip(handles).filter(|(_, handle)| !handle.revents().is_empty());
        let others = self.known.iter().filter(|(_, known)| is_thorough && known.handle.is_none());
        let others = others.map(|(pid, _)| *pid).filter(|&pid| !proc::has_live_thread(pid));
        polled.map(|(pid, _)| pid).chain(others).collect()
    }
}
