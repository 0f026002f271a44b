use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use vesper_kernel::Pid;
use vesper_kernel::proc::Status;
use vesper_kernel::tracing_thread::TracingThread;
use vesper_kernel::wait::Trap;

use crate::recorder::Recorder;
use crate::trace::{Changes, DeepStacks, Follower, Policy, Tracer};

/// Never used twice in a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FamilyId(pub u32);

pub type Families = BTreeMap<FamilyId, Family>;

/// A process that was added, and its descendants. Dropping it ends their tracing.
pub struct Family {
    pub root: Root,
    pub tracing: Tracing,
    pub tracer: Tracer,
    thread: Arc<TracingThread>,
}

#[derive(Clone, Copy)]
pub struct Root {
    pub pid: Pid,
    /// Of this process, so a wait tells its end.
    pub is_child: bool,
    /// It has ended or been detached, and its id may be another's.
    pub is_gone: bool,
}

pub enum Tracing {
    /// Beside perf events.
    Deep(DeepStacks),
    All(Follower),
}

impl Family {
    pub fn new(root: Root, tracing: impl FnOnce(Arc<TracingThread>) -> Tracing) -> Family {
        let thread = if root.is_child { TracingThread::current() } else { TracingThread::separate() };
        let thread = Arc::new(thread);
        Family { root, tracing: tracing(Arc::clone(&thread)), tracer: Tracer::default(), thread }
    }

    pub fn deep(&mut self) -> Option<&mut DeepStacks> {
        match &mut self.tracing {
            Tracing::Deep(deep) => Some(deep),
            Tracing::All(_) => None,
        }
    }

    pub fn follower(&mut self) -> Option<&mut Follower> {
        match &mut self.tracing {
            Tracing::Deep(_) => None,
            Tracing::All(follower) => Some(follower),
        }
    }

    /// Answers the stops at the head of the queue for as long as they are this family's. It leaves off at a
    /// stop by job control, which the caller may have to report.
    pub fn answer(&mut self, id: FamilyId, changes: &mut Changes, recorder: &mut Recorder) -> io::Result<()> {
        let (tracer, policy, tracer_tid) = (&mut self.tracer, self.tracing.policy(), self.thread.tid());
        self.thread.run(|| {
            let mut is_first = true;
            while let Some((tid, trap)) = changes.pop_trap_if(|tid, trap| {
                is_first || !matches!(trap, Trap::Group(_)) && is_traced_by(id, tracer_tid, tid, recorder)
            }) {
                is_first = false;
                // It fails only for a thread that was killed meanwhile.
                let _ = tracer.answer(tid, trap, changes, policy, recorder);
            }
        })
    }

    pub fn traces(&self, id: FamilyId, tid: Pid, recorder: &Recorder) -> bool {
        is_traced_by(id, self.thread.tid(), tid, recorder)
    }

    pub fn thread_ended(&mut self, tid: Pid, recorder: &mut Recorder) {
        self.tracer.forget(tid);
        self.tracing.policy().thread_ended(tid, recorder);
    }

    pub fn give_up_writes(&mut self) {
        // It fails only if the thread never started, and then it has no writes in hand.
        let _ = self.thread.run(|| self.tracer.give_up_writes());
    }
}

impl Tracing {
    fn policy(&mut self) -> &mut (dyn Policy + Send) {
        match self {
            Tracing::Deep(deep) => deep,
            Tracing::All(follower) => follower,
        }
    }
}

/// For a thread that is in a ptrace stop.
fn is_traced_by(id: FamilyId, tracer: Option<Pid>, tid: Pid, recorder: &Recorder) -> bool {
    match recorder.tasks.thread(tid).and_then(|thread| recorder.tasks.family(thread.pid)) {
        Some(family) => family == id,
        None => tracer.is_some_and(|tracer| Status::of(tid).is_ok_and(|status| status.tracer == tracer)),
    }
}
