/// What a thread that was not running waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wait {
    /// It was ready to run.
    Core,
    /// A mutex or a read-write lock.
    Lock,
    /// A condition variable, a semaphore, a barrier or a channel.
    Condition,
    /// The end of another thread.
    Join,
    /// One of the last three, where nothing tells which.
    Thread,
    File,
    FileLock,
    Socket,
    Pipe,
    Terminal,
    /// Several kinds of descriptor at once, or one that only carries notifications.
    Events,
    Child,
    Signal,
    Sleep,
    /// A page of memory, from a file or from swap.
    Page,
    Other,
}

impl Wait {
    #[rustfmt::skip]
    pub const ALL: [Wait; 16] = [
        Wait::Core, Wait::Lock, Wait::Condition, Wait::Join, Wait::Thread, Wait::File, Wait::FileLock,
        Wait::Socket, Wait::Pipe, Wait::Terminal, Wait::Events, Wait::Child, Wait::Signal, Wait::Sleep,
        Wait::Page, Wait::Other,
    ];

    /// Its name in JSON, and that of its marker.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            Wait::Core => ("core", "[waiting for a core]"),
            Wait::Lock => ("lock", "[waiting for a lock]"),
            Wait::Condition => ("condition", "[waiting for a condition]"),
            Wait::Join => ("join", "[waiting for a thread to end]"),
            Wait::Thread => ("thread", "[waiting for another thread]"),
            Wait::File => ("file", "[waiting for a file]"),
            Wait::FileLock => ("file-lock", "[waiting for a file lock]"),
            Wait::Socket => ("socket", "[waiting for a socket]"),
            Wait::Pipe => ("pipe", "[waiting for a pipe]"),
            Wait::Terminal => ("terminal", "[waiting for a terminal]"),
            Wait::Events => ("events", "[waiting for events]"),
            Wait::Child => ("child", "[waiting for a child]"),
            Wait::Signal => ("signal", "[waiting for a signal]"),
            Wait::Sleep => ("sleep", "[sleeping]"),
            Wait::Page => ("page", "[waiting for a page]"),
            Wait::Other => ("other", "[blocked]"),
        }
    }

    pub fn key(self) -> &'static str {
        self.names().0
    }

    /// Such as `waiting for a lock`.
    pub fn phrase(self) -> &'static str {
        self.names().1.trim_matches(['[', ']'])
    }
}
