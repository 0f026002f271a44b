//! In the classic flows a session learns only from its first target that it is to record memory.

use vesper_collector::{HookCollector, HookSettings};
use vesper_kernel::{Pid, proc};
use vesper_profile::{Method, Notice};
use vesper_protocol::message::MEMORY_VARIABLE;

use super::Watch;
use crate::session::{Outcome, SessionError};
use crate::source::Source;
use crate::surroundings::Hooks;

/// Whether it was started with the variables of `vesper env --memory`.
pub(super) fn wants_memory(pid: Pid) -> bool {
    proc::variables(pid)(&MEMORY_VARIABLE.to_string_lossy())
        .is_some_and(|value| !value.is_empty() && value != "0")
}

impl Watch<'_> {
    pub(super) fn record_memory(&mut self) -> Result<Outcome, SessionError> {
        if self.run.is_memory() {
            return Ok(Outcome::default());
        }
        if self.run.is_contention() {
            return Err(SessionError::Invalid(
                "the session records contention, so it cannot record memory. Start a new one".into(),
            ));
        }
        if self.root.is_some() || self.history.had_targets || !self.source.processes().is_empty() {
            return Err(SessionError::Invalid(
                "the session has had a target under another method, so it cannot record memory. Start a new one".into(),
            ));
        }
        let settings = HookSettings::new(Method::Memory);
        self.run.set_method(Method::Memory);
        (self.run.metrics, self.run.sampling, self.run.instrumentation) = (settings.metrics(), None, None);
        (self.description.probes, self.description.hooks) = (None, Some(Hooks::Heap));
        self.source =
            Source::Hooks(Box::new(HookCollector::new(settings, self.board.clone(), self.origin_ns)));
        self.flush();
        Ok(Outcome::default())
    }

    pub(super) fn record_memory_for(&mut self, pid: Pid) {
        if self.record_memory().is_err() {
            self.notices.push(Notice::warning(format!(
                "Process {pid} has the variables of `vesper env --memory`, so it has no probes. Its memory was not \
                 recorded either, because the session had begun with another method."
            )));
        }
    }
}
