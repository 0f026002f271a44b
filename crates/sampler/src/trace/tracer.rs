use std::io;

use vesper_kernel::Pid;
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::wait::Trap;

use super::changes::Changes;
use super::exits;
use super::repair::Repairs;
use super::stop::{Answer, Stop};
use crate::cut::Reach;
use crate::recorder::Recorder;

/// Decides which stops are samples.
pub trait Policy {
    /// An error mostly means that the thread was killed meanwhile. If it was not, it is resumed all the same.
    fn examine(&mut self, stop: &mut Stop) -> io::Result<()>;

    fn thread_ended(&mut self, tid: Pid, recorder: &mut Recorder);

    /// Asked at a pause that needs no repair: whether the thread is to be let go.
    fn releases(&mut self, _tid: Pid) -> bool {
        false
    }

    fn stops_at_syscalls(&self, _tid: Pid) -> bool {
        false
    }
}

/// Answers the stops of one family, on the thread that traces it.
#[derive(Default)]
pub struct Tracer {
    repairs: Repairs,
}

impl Tracer {
    pub fn forget(&mut self, tid: Pid) {
        self.repairs.forget(tid);
    }

    /// Whether a thread has registers that are not its own, and so must not be let go.
    pub fn has_writes_in_hand(&self) -> bool {
        !self.repairs.is_idle()
    }

    pub fn give_up_writes(&mut self) {
        self.repairs.give_up();
    }

    pub fn answer(
        &mut self,
        tid: Pid,
        trap: Trap,
        changes: &mut Changes,
        policy: &mut dyn Policy,
        recorder: &mut Recorder,
    ) -> io::Result<()> {
        let tracee = Tracee(tid);
        if trap == Trap::Exiting {
            self.forget(tid);
            return exits::answer(tracee, changes);
        }
        let mut stop = Stop { tracee, trap, recorder, changes, answer: Answer::PassOn, sample: None };
        let was_writing = self.repairs.is_busy(tracee);
        if !self.repairs.advance(tracee, trap)?
            && policy.examine(&mut stop).is_err()
            && stop.answer == Answer::Given
        {
            stop.answer = Answer::Swallow;
        }
        if stop.changes.has_news_of(tracee.0) {
            stop.answer = Answer::Given;
        }
        let Stop { answer, sample, .. } = stop;
        let at_syscalls = policy.stops_at_syscalls(tid);
        let resume = |repairs: &Repairs, signal| match at_syscalls || repairs.follows_call(tracee) {
            true => tracee.resume_to_syscall(signal),
            false => tracee.resume(signal),
        };
        match (answer, trap) {
            (Answer::Given, _) => {}
            (Answer::Detach, _) => tracee.detach(0)?,
            (Answer::Swallow, _) => {
                if was_writing {
                    self.repairs.undo_needless_wake(tracee, Trap::Paused)?;
                }
                resume(&self.repairs, 0)?;
            }
            (Answer::PassOn, Trap::Group(_)) => tracee.listen()?,
            (Answer::PassOn, trap) => {
                let signal = self.repairs.undo_needless_wake(tracee, trap)?;
                match trap == Trap::Paused && !self.repairs.is_busy(tracee) && policy.releases(tracee.0) {
                    true => tracee.detach(0)?,
                    false => resume(&self.repairs, signal)?,
                }
            }
        }
        let Some(taken) = sample else { return Ok(()) };
        match (taken.outcome, recorder.last_stack(tracee.0)) {
            (Some(outcome), _) => {
                let stack = recorder.intern(outcome, Reach::Gone);
                recorder.sample(tracee.0, recorder.now(), stack, taken.in_kernel, taken.weight);
            }
            (None, Some(stack)) => recorder.charge(tracee.0, recorder.now(), stack, taken.weight),
            (None, None) => {}
        }
        Ok(())
    }
}
