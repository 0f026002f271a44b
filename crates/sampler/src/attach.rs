use std::io;

use vesper_kernel::Pid;
use vesper_kernel::proc::{self, ThreadWatch};
use vesper_profile::Notice;

use crate::SampleError;
use crate::machine::Obstacle;
use crate::recorder::Recorder;
use crate::source::Source;
use crate::trace::objection;

/// A process that makes threads without pause would otherwise never be done with.
const MAX_PASSES: usize = 8;

/// Takes in processes that run already.
pub struct Attach<'a> {
    pub source: &'a mut Source,
    pub recorder: &'a mut Recorder,
    pub reads_waits: bool,
}

impl Attach<'_> {
    /// Takes in the descendants that run already too: a server's work is often in its workers.
    pub fn family(&mut self, root: Pid) -> Result<(), SampleError> {
        self.process(root)?;
        let mut waiting = proc::children(root);
        while let Some(pid) = waiting.pop() {
            if pid == std::process::id() {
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
        self.recorder.adopt(pid, first, self.recorder.now());
        if let (Source::Ptrace(_), Some(reason)) = (&self.source, objection(first, self.recorder)) {
            return Err(SampleError::Unsupported { program: self.recorder.name(pid), reason });
        }
        // Until a pass finds nothing new. A thread made later descends from one that is followed.
        for _ in 0..MAX_PASSES {
            let new: Vec<Pid> = living().filter(|tid| !self.source.follows(*tid)).collect();
            for &tid in &new {
                match self.source.follow(pid, tid, false) {
                    Ok(()) => self.recorder.adopt(pid, tid, self.recorder.now()),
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
