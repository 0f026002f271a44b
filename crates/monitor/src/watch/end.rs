use vesper_profile::Notice;

use super::{Message, Watch};
use crate::RecordError;
use crate::desk::Caller;
use crate::doors::session_flag;
use crate::emptiness::Circumstances;
use crate::source::Last;

pub struct Watched {
    /// A fault in the request that only the whole run could show.
    pub error: Option<RecordError>,
    pub why_empty: Option<String>,
    /// They wait for the file to be whole.
    pub stoppers: Vec<Caller>,
}

impl Watch<'_> {
    /// Sends the last batch, and gives up the session's name.
    pub(super) fn end(mut self) -> Result<Watched, RecordError> {
        if let Some(cause) = self.failure {
            drop(self.doors);
            self.board.close();
            return Err(RecordError::launch(self.run.command.first().cloned().unwrap_or_default(), cause));
        }
        self.run.duration_ns = self.now_ns();
        if self.root.as_ref().is_none_or(|root| root.has_ended() || root.relay.is_none()) {
            self.batches.tell(Message::Stopped);
        }
        self.note_switches();
        self.board.inspect();
        let (has_probes, mut notices) = (self.source.has_probes(), self.own_notices());
        let has_hooks = self.source.has_hooks();
        let flag = session_flag(&self.doors.name);
        let Last { mut batch, running, changes, mut error } = self.source.finish();
        // In this order, or a process might join anew.
        drop(self.doors.targets);
        self.board.close();
        self.run.was_switched = self.board.was_ever_off();
        if let Some(root) = self.root {
            notices.extend(root.account(&mut self.run, &batch, &running));
            root.note(&changes);
        }
        error.take_if(|_| !self.has_launched);
        if !self.has_launched && self.description.has_choices() {
            notices.push(Notice::warning(
                "--include, --exclude, --include-small, --module and --program choose what is probed in launched programs, and none \
                 was launched. For a file on disk, give them to vesper instrument.",
            ));
        }
        self.history.note_update(&batch.update);
        let why_empty = self.history.why_empty(&Circumstances {
            has_probes,
            has_hooks,
            is_contention: self.run.is_contention(),
            is_named: self.run.session.is_some(),
            was_ever_on: self.board.was_ever_on(),
            refused_user: self.refused_users.values().next().map(String::as_str).filter(|_| has_probes),
            flag: &flag,
        });
        notices.splice(..0, why_empty.clone().map(Notice::warning));
        self.batches.complete(&mut batch, &self.run, notices);
        self.batches.send(batch);
        Ok(Watched { error: error.map(RecordError::from), why_empty, stoppers: self.stoppers })
    }
}
