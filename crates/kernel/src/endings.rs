//! Waiting for the end of any of many processes, which other threads may add to.

use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::io::Errno;

use crate::Pid;
use crate::pidfd::PidFd;

/// No process has this id.
const STOP: u64 = 0;

pub struct Endings {
    epoll: OwnedFd,
    handles: Mutex<HashMap<Pid, PidFd>>,
}

impl Endings {
    /// The waiting ends when `stop` is readable.
    pub fn new(stop: impl AsFd) -> io::Result<Endings> {
        let epoll = epoll::create(CreateFlags::CLOEXEC)?;
        epoll::add(&epoll, stop, EventData::new_u64(STOP), EventFlags::IN)?;
        Ok(Endings { epoll, handles: Mutex::default() })
    }

    /// `open` is called unless the process is awaited already. The waiting thread is not woken.
    pub fn add(&self, pid: Pid, open: impl FnOnce(Pid) -> Option<PidFd>) {
        let mut handles = self.handles();
        let (data, once) = (EventData::new_u64(pid.into()), EventFlags::IN | EventFlags::ONESHOT);
        if !handles.contains_key(&pid)
            && let Some(handle) = open(pid)
            && epoll::add(&self.epoll, &handle, data, once).is_ok()
        {
            handles.insert(pid, handle);
        }
    }

    /// Blocks until one has ended. `None` once it is to stop.
    pub fn await_next(&self) -> Option<Pid> {
        loop {
            match epoll::wait(&self.epoll, &mut [MaybeUninit::uninit(); 1], None) {
                Ok(([event], _)) => {
                    return Some(event.data.u64()).filter(|&id| id != STOP).map(|id| id as Pid);
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return None,
            }
        }
    }

    pub fn remove(&self, pid: Pid) -> Option<PidFd> {
        self.handles().remove(&pid)
    }

    fn handles(&self) -> MutexGuard<'_, HashMap<Pid, PidFd>> {
        self.handles.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
