use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Status};

use super::{Sampler, Target};
use crate::attach::Attach;
use crate::family::{Family, FamilyId, Root};
use crate::{SampleError, source};

impl Sampler {
    /// Samples a further process and its descendants. On an error nothing has changed.
    pub fn add(&mut self, target: Target) -> Result<(), SampleError> {
        let (Target::Launched(id) | Target::Running(id)) = target;
        let Status { pid, parent, .. } = Status::of(id).map_err(|_| SampleError::NoSuchProcess(id))?;
        if pid == std::process::id() {
            return Err(SampleError::Itself(pid));
        }
        // It may have been forked by a target just now.
        self.answer_changes();
        self.heed_idleness();
        if self.recorder.tasks.is_running(pid) && proc::has_live_thread(pid) {
            return Err(SampleError::AlreadyAdded(pid));
        }
        let is_child = matches!(target, Target::Launched(_)) && parent == std::process::id();
        let family = FamilyId(self.families_added);
        self.families_added += 1;
        self.start_family(family, Root { pid, is_child, is_gone: false });
        let before = self.recorder.tasks.extent();
        let outcome = match target {
            Target::Launched(_) => self.follow_launched(family, pid, is_child),
            Target::Running(_) => self.attach(family).family(pid, &[]),
        };
        if outcome.is_err() {
            self.recorder.tasks.undo_to(before);
            self.let_go(family);
            self.forget(&self.recorder.tasks.members(family));
        }
        if let Some(follower) = self.families.get_mut(&family).and_then(Family::follower) {
            follower.interrupt_some(true);
        }
        outcome
    }

    pub(super) fn start_family(&mut self, id: FamilyId, root: Root) {
        self.families.insert(id, Family::new(root, |thread| self.source.tracing(id, thread)));
    }

    pub(super) fn attach(&mut self, id: FamilyId) -> Attach<'_> {
        let family = self.families.get_mut(&id).expect("the family has just been started");
        let reads_waits = self.wall.is_some();
        Attach { id, family, source: &mut self.source, recorder: &mut self.recorder, reads_waits }
    }

    fn follow_launched(&mut self, id: FamilyId, pid: Pid, is_child: bool) -> Result<(), SampleError> {
        self.attach(id).follow(pid, pid, true).map_err(|error| {
            let obstacle = self.source.obstacle(pid, &error);
            match is_child {
                true => source::unavailable(&self.settings, obstacle),
                false => SampleError::CannotAttach { pid, obstacle },
            }
        })?;
        self.recorder.tasks.hold(pid, id, is_child);
        Ok(())
    }
}
