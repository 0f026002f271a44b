use std::ffi::OsString;
use std::process::ExitStatus;

use vesper_kernel::launch::HeldChild;
use vesper_kernel::witness::Witness;
use vesper_kernel::{Pid, descriptors, signal, users, wait};

use super::wire::{Command, Description, Probes};
use super::{Outcome, Sampling, Session, SessionError};
use crate::relay::{self, Relay};
use crate::surroundings::Surroundings;
use crate::{Progress, RecordError};

/// A child of this process that has begun its program. Dropping this leaves it running.
pub struct Launched {
    pub pid: Pid,
    pub warnings: Vec<String>,
    session: String,
}

impl Session {
    /// The program gets this process's folder, environment and streams. It forks, so there must be no other
    /// thread once `progress` has been told of [`Progress::Launching`].
    pub fn launch(
        &self,
        command: &[OsString],
        sampling: Option<Sampling>,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Launched, SessionError> {
        let Description { address, program, probes, hooks } = self.ask(Command::Describe)?;
        if self.owner != users::current() {
            // The monitor chooses the code that an instrumented program runs.
            return Err(SessionError::Denied(format!(
                "a program of root's never joins another user's session. Launch it as {}",
                users::name_of(self.owner)
            )));
        }
        let selection = probes.map(Probes::into_selection);
        let surroundings = Surroundings::prepare(selection, hooks, program, command, progress)?;
        let variables = surroundings.variables(&self.checked_name, &address);
        let child = HeldChild::for_tracer(command, &variables, self.monitor)?;
        signal::keep_ended_children();
        let pid = child.pid();
        let (choice, changes_python) = (sampling.map(Into::into), surroundings.changes_python());
        let started =
            self.ask(Command::Launch { pid, choice, changes_python }).and_then(|outcome: Outcome| {
                let program = command[0].to_string_lossy().into_owned();
                child.release().wait().map_err(|cause| RecordError::launch(program, cause))?;
                Ok(Launched { pid, warnings: outcome.warnings, session: self.checked_name.to_string() })
            });
        started.inspect_err(|_| wait::kill_and_reap(pid))
    }
}

impl Launched {
    /// Waits for its end, and passes signals on to it meanwhile. It closes standard input and output.
    pub fn wait(self) -> Result<ExitStatus, SessionError> {
        let mut relay = Relay::new(self.pid, Witness::start()?);
        let signals = relay::take_signals()?;
        let _ = descriptors::give_up_standard_input_and_output();
        let ending = relay.await_end_with(&signals, || {
            // Before it answers anything, the monitor takes in the end, and with it the final CPU time.
            let _ = Session::find(Some(&self.session))
                .and_then(|session| session.ask::<Description>(Command::Describe));
        });
        signals.release();
        Ok(ending.status)
    }
}
