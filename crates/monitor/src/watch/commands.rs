use super::Watch;
use crate::desk::Caller;
use crate::session::SessionError;
use crate::session::wire::{Command, answer};

impl Watch<'_> {
    pub(super) fn obey(&mut self, command: Command, caller: Caller) {
        let answer = match command {
            Command::Describe => answer(Ok::<_, SessionError>(&self.description)),
            Command::RecordMemory => answer(self.record_memory()),
            Command::Launch { pid, choice, changes_python } => {
                answer(self.launch(pid, choice, changes_python))
            }
            Command::Attach(which, choice) => answer(self.attach(&which, choice, caller.pid)),
            Command::Detach(which) => answer(self.detach(&which)),
            Command::Change(scope, change) => answer(self.change(scope, change)),
            Command::Mark(id, text) => answer(self.mark_by_command(id, text)),
            Command::Status => answer(Ok(self.status(caller.pid))),
            Command::Targets => answer(Ok(self.awaited(caller.pid))),
            Command::Stop | Command::AwaitEnd => {
                self.is_ending |= matches!(command, Command::Stop);
                self.stoppers.retain(Caller::is_there);
                return self.stoppers.push(caller);
            }
        };
        self.doors.commands.answer(caller, &answer);
    }
}
