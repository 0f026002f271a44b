use crate::runtime::{self, Switch};
use crate::{Level, Status};

/// Undoes a start or a suspend when it is dropped, also in a panic.
///
/// One for a [`Thread`](crate::Thread) is not `Send`, so it cannot be held across an `await` in a task that
/// may move to another thread.
#[derive(Debug)]
#[must_use = "it is undone as soon as the guard is dropped"]
pub struct Guard<L: Level> {
    level: L,
    /// Looked up beforehand, so that the drop is small enough to be inlined.
    undo: Option<Switch>,
    status: Status,
}

/// Calls [`start`](crate::start) now, and [`stop`](crate::stop) when the guard is dropped. These do not nest.
#[inline(always)]
pub fn started<L: Level>(level: L) -> Guard<L> {
    Guard { level, status: crate::start(level), undo: runtime::STOP.as_switch() }
}

/// Calls [`suspend`](crate::suspend) now, and [`resume`](crate::resume) when the guard is dropped. These nest.
#[inline(always)]
pub fn suspended<L: Level>(level: L) -> Guard<L> {
    Guard { level, status: crate::suspend(level), undo: runtime::RESUME.as_switch() }
}

impl<L: Level> Guard<L> {
    /// Of the first call. If that had no effect, there is no second.
    #[inline(always)]
    pub fn status(&self) -> Status {
        self.status
    }
}

impl<L: Level> Drop for Guard<L> {
    #[inline(always)]
    fn drop(&mut self) {
        if let (Status::Ok, Some(undo)) = (self.status, self.undo) {
            undo(L::NUMBER, self.level.id());
        }
    }
}
