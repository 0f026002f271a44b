use vesper_kernel::Pid;
use vesper_profile::{Mark, Usage};
use vesper_protocol::api::LONGEST_MARK_TEXT;

use super::{Message, Watch};
use crate::marks::{MOST_CUTS, MOST_MARKS};
use crate::session::{Outcome, SessionError};

/// Marks that do not cut share a reading of the usage, where reading would take over this part of the time.
const READING_DIVISOR: u64 = 4;

/// With the time until which it may be used again.
pub type LastUsage = Option<(Usage, u64)>;

impl Watch<'_> {
    pub(super) fn mark_by_command(&mut self, id: u32, mut text: String) -> Result<Outcome, SessionError> {
        if !is_mark_id(id.into()) {
            return Err(SessionError::Invalid(format!("a mark's id is from 1 to {}", i32::MAX)));
        }
        let mut warnings = Vec::new();
        if shorten(&mut text, LONGEST_MARK_TEXT) {
            warnings.push(format!("The mark's text was cut to {LONGEST_MARK_TEXT} bytes."));
        }
        if !self.mark(id, text, None, None).ok_or(SessionError::TooManyMarks(MOST_MARKS))? {
            warnings.push(format!("The mark is kept, but only the first {MOST_CUTS} cut the profile."));
        }
        Ok(Outcome { targets: Vec::new(), warnings })
    }

    /// Whether it cut; `None` if it is refused. `own_time_ns` is on the monotonic clock.
    pub(super) fn mark(
        &mut self,
        id: u32,
        text: String,
        process: Option<Pid>,
        own_time_ns: Option<i64>,
    ) -> Option<bool> {
        let cuts = self.marks.take(own_time_ns.is_some())?;
        if cuts {
            self.update_records();
        }
        let now_ns = cuts.then(|| self.source.cut()).flatten().unwrap_or_else(|| self.now_ns());
        let (time_ns, usage) =
            match own_time_ns.map(|time_ns| time_ns.saturating_sub_unsigned(self.origin_ns)) {
                // What the usage was then is not known.
                Some(time_ns) => (time_ns.clamp(0, now_ns as i64), None),
                None => (now_ns as i64, Some(self.usage(cuts))),
            };
        if own_time_ns.is_some_and(|own| own.checked_sub_unsigned(self.origin_ns) != Some(time_ns)) {
            self.marks.note_moved();
        }
        self.batches.marks.push(Mark { id: Some(id), text, time_ns: time_ns as u64, cuts, process, usage });
        if cuts {
            self.flush();
        }
        Some(cuts)
    }

    pub(super) fn mark_if_due(&mut self, time_ns: u64) {
        if self.marks.take_automatic(time_ns) {
            self.update_records();
            let usage = Some(self.usage(false));
            self.batches.marks.push(Mark {
                id: None,
                text: String::new(),
                time_ns,
                cuts: false,
                process: None,
                usage,
            });
        }
    }

    /// Ends the slices as a mark does, so that each sample and call falls on one side.
    pub(super) fn rotate_if_due(&mut self, now_ns: u64) {
        let Some(rotation) = self.rotation.filter(|_| now_ns >= self.next_seam_ns) else { return };
        self.update_records();
        let time_ns = self.source.cut().unwrap_or(now_ns);
        let usage = self.usage(true);
        self.source.close_part();
        self.flush();
        self.batches.tell(Message::Seam { time_ns, usage });
        self.next_seam_ns = rotation.next_after(time_ns);
    }

    /// So that a process's last CPU time falls before the mark that follows its end.
    fn update_records(&mut self) {
        if self.meter.needs_records(&self.targets()) {
            self.flush();
        }
    }

    pub(super) fn usage(&mut self, must_be_fresh: bool) -> Usage {
        let start_ns = self.now_ns();
        match self.last_usage {
            Some((usage, until_ns)) if start_ns < until_ns && !must_be_fresh => usage,
            _ => {
                let usage = self.meter.read(&self.targets());
                self.last_usage = Some((usage, start_ns + (self.now_ns() - start_ns) * READING_DIVISOR));
                usage
            }
        }
    }
}

pub fn is_mark_id(id: u64) -> bool {
    (1..=i32::MAX as u64).contains(&id)
}

/// Whether it was too long.
pub fn shorten(text: &mut String, most_bytes: usize) -> bool {
    let was_too_long = text.len() > most_bytes;
    text.truncate(text.floor_char_boundary(most_bytes));
    was_too_long
}
