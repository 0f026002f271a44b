use std::io;

use vesper_kernel::Pid;
use vesper_kernel::proc::{self, ThreadWatch};
use vesper_profile::Notice;

use crate::SampleError;
use crate::family::{Family, FamilyId};
use crate::machine::Obstacle;
use crate::recorder::Recorder;
use crate::source::Source;
use crate::trace::objection;

/// A process that makes threads without pause would otherwise never be done with.
const MAX_PASSES: usize = 8;

/// Takes in processes that run already.
pub struct Attach<'a> {
    pub id: FamilyId,
    pub family: &'a mut Family,
    pub source: &'a mut Source,
    pub recorder: &'a mut Recorder,
    pub reads_waits: bool,
}

impl Attach<'_> {
    /// Takes in the descendants that run already too: a server's work is often in its workers.
    /// Those `left_out`, and those of another family, are passed over with their own descendants.
    pub fn family(&mut self, root: Pid, left_out: &[Pid]) -> Result<(), SampleError> {
        self.process(root)?;
        let mut waiting = proc::children(root);
        while let Some(pid) = waiting.pop() {
            let tasks = &self.recorder.tasks;
            let is_taken = tasks.is_running(pid) && tasks.family(pid) != Some(self.id);
            if pid == std::process::id() || is_taken || left_out.contains(&pid) {
                continue;
            }
            match self.process(pid) {
                Ok(()) => waiting.extend(proc::children(pid)),
                Err(SampleError::NoSuchProcess(_)) => {}
                Err(error) => {
                    self.recorder.notice(Notice::warning(format!("A descendant is missing: {error}")))
                }
            }
        }
        Ok(())
    }

    /// Follows the thread and all that it makes: from its next `exec`, or else from now.
    pub fn follow(&mut self, pid: Pid, tid: Pid, on_exec: bool) -> io::Result<()> {
        match (&mut *self.source, self.family.follower()) {
            (Source::Perf(collector), _) => collector.follow(self.id, tid, on_exec),
            (_, follower) => follower.map_or(Ok(()), |follower| follower.follow(pid, tid, on_exec)),
        }
    }

    fn follows(&mut self, tid: Pid) -> bool {
        match &*self.source {
            Source::Perf(collector) => collector.follows(self.id, tid),
            _ => self.family.follower().is_some_and(|follower| follower.follows(tid)),
        }
    }

    fn process(&mut self, pid: Pid) -> Result<(), SampleError> {
        let living = || proc::threads(pid).into_iter().filter(|&tid| proc::is_alive(tid));
        let first = living().next().ok_or(SampleError::NoSuchProcess(pid))?;
        let refused = |error: io::Error| SampleError::CannotAttach {
            pid,
            obstacle: Obstacle::of_ptrace(first, &error),
        };
        proc::maps(first).map_err(refused)?;
        if self.reads_waits {
            ThreadWatch::open(first).and_then(|watch| watch.blocked()).map_err(refused)?;
        }
        self.recorder.adopt(self.id, pid, first, self.recorder.now());
        if let (Some(_), Some(reason)) = (self.family.follower(), objection(first, self.recorder)) {
            return Err(SampleError::Unsupported { program: self.recorder.name(pid), reason });
        }
        // Until a pass finds nothing new. A thread made later descends from one that is followed.
        for _ in 0..MAX_PASSES {
            let new: Vec<Pid> = living().filter(|tid| !self.follows(*tid)).collect();
            for &tid in &new {
                match self.follow(pid, tid, false) {
                    Ok(()) => self.recorder.adopt(self.id, pid, tid, self.recorder.now()),
                    Err(_) if !proc::is_alive(tid) => {}
                    Err(error) => {
                        return Err(SampleError::CannotAttach {
                            pid,
                            obstacle: self.source.obstacle(tid, &error),
                        });
                    }
                }
            }
            if new.is_empty() {
                break;
            }
        }
        // For what was mapped before the events were open.
        self.recorder.reload_mappings(pid, first);
        Ok(())
    }
}
