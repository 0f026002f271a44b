//! What goes to the thread that writes the file.

use std::collections::BTreeSet;
use std::sync::mpsc::Sender;

use vesper_kernel::{descriptors, users};
use vesper_profile::{Mark, Notice, Quality, Run, Update, Usage};
use vesper_sampler::Batch;

use super::Watch;
use crate::names::Given;
use crate::session::{Event, Target};

/// A little under a second, so that no more than that is lost if Vesper is killed.
const FLUSH_NS: u64 = 900_000_000;
/// The first names are read early, so that little is left to do when a short program ends.
const FIRST_FLUSH_NS: u64 = 50_000_000;
/// A session can wait for days, and its file should not grow by much meanwhile.
const IDLE_FLUSH_NS: u64 = 60_000_000_000;
const MOST_REFUSED_USERS: usize = 5;
const FEW_DESCRIPTORS: &str =
    "Vesper ran short of open files, so names, stacks or processes may be missing. Raise `ulimit -n`.";

pub enum Message {
    Started(Vec<Notice>),
    Batch(Box<Batch>),
    /// The batches so far make a part, and the later ones hold nothing that those do.
    Seam {
        time_ns: u64,
        usage: Usage,
    },
    Name(Given),
    Target(Event),
    /// The target has ended or been left, so the terminal is free.
    Stopped,
}

pub struct Batches {
    messages: Sender<Message>,
    /// For the next batch.
    pub marks: Vec<Mark>,
    next_ns: u64,
    next_reading_ns: Option<u64>,
    /// The time and the quality of the last batch, unless a name has been given since.
    last: Option<(u64, Option<Quality>)>,
    records_seen: u32,
    live_records: BTreeSet<u32>,
}

impl Batches {
    pub fn new(messages: Sender<Message>) -> Batches {
        let (marks, live_records, next_reading_ns) = Default::default();
        Batches {
            messages,
            marks,
            next_ns: FIRST_FLUSH_NS,
            next_reading_ns,
            last: None,
            records_seen: 0,
            live_records,
        }
    }

    pub fn tell(&self, message: Message) {
        // If the other thread has given up, the target must still be seen to its end.
        let _ = self.messages.send(message);
    }

    pub fn name(&mut self, given: Option<Given>) {
        given.into_iter().for_each(|given| self.tell(Message::Name(given)));
        self.last = None;
    }

    /// Adds what the source does not know.
    pub fn complete(&mut self, batch: &mut Batch, run: &Run, mut notices: Vec<Notice>) {
        let update = &mut batch.update;
        update.run = Some(run.clone());
        update.marks.append(&mut self.marks);
        update.quality.iter_mut().for_each(|quality| quality.notices.append(&mut notices));
        // A very short program is gone before its arguments can be read.
        if let Some(first) =
            update.processes.first_mut().filter(|first| first.id == 0 && first.arguments.is_empty())
        {
            first.arguments = run.command.clone();
        }
    }

    pub fn send(&mut self, batch: Batch) {
        for record in &batch.update.processes {
            let target = || Target { pid: record.pid, name: record.name.clone() };
            if record.id >= self.records_seen {
                self.records_seen = record.id + 1;
                self.live_records.insert(record.id);
                self.tell(Message::Target(Event::Entered(target())));
            }
            if record.end_ns.is_some() && self.live_records.remove(&record.id) {
                self.tell(Message::Target(Event::Left(target())));
            }
        }
        self.last = batch.update.run.as_ref().map(|run| (run.duration_ns, batch.update.quality.clone()));
        self.tell(Message::Batch(Box::new(batch)));
    }

    fn is_old_news(&self, update: &Update, now_ns: u64) -> bool {
        self.last.as_ref().is_some_and(|(sent_ns, quality)| {
            let nothing = Update { run: update.run.clone(), quality: quality.clone(), ..Update::default() };
            now_ns < sent_ns + IDLE_FLUSH_NS && *update == nothing
        })
    }
}

impl Watch<'_> {
    pub(super) fn flush_if_due(&mut self, now_ns: u64) {
        let is_due = now_ns >= self.batches.next_ns;
        if is_due {
            self.batches.next_ns = now_ns + now_ns.clamp(FIRST_FLUSH_NS, FLUSH_NS);
            self.note_switches();
            if self.marks.are_in_use() {
                // Of a thread that ends, only what was last read is known.
                self.usage(false);
            }
        }
        // What a reading has found may be a second old already, so it cannot wait.
        let reading_ns = self.source.next_reading_ns();
        let was_read = std::mem::replace(&mut self.batches.next_reading_ns, reading_ns) != reading_ns;
        if is_due || was_read && now_ns > FLUSH_NS || self.source.has_new_modules() {
            self.flush();
        }
    }

    pub(super) fn flush(&mut self) {
        if !self.has_started {
            return;
        }
        let mut batch = self.source.take_batch();
        (self.run.duration_ns, self.run.was_switched) = (self.now_ns(), self.board.was_ever_off());
        self.history.note_update(&batch.update);
        self.meter.note_records(&batch.update.processes, self.targets());
        let notices = self.own_notices();
        self.batches.complete(&mut batch, &self.run, notices);
        if self.root.is_some() || !self.batches.is_old_news(&batch.update, self.run.duration_ns) {
            self.batches.send(batch);
        }
    }

    pub(super) fn own_notices(&mut self) -> Vec<Notice> {
        if descriptors::have_run_short() && self.notices.iter().all(|notice| notice.text != FEW_DESCRIPTORS) {
            self.notices.push(Notice::warning(FEW_DESCRIPTORS));
        }
        for user in self.doors.targets.refused_users() {
            if self.refused_users.len() < MOST_REFUSED_USERS {
                self.refused_users.entry(user).or_insert_with(|| users::name_of(user));
            }
        }
        let refused = self.refused_users.values().map(|user| {
            Notice::warning(format!(
                "A process of the user {user} tried to join, and was refused. Root can admit it with vesper session \
                 start --user {user}."
            ))
        });
        let notices = self.notices.iter().cloned().chain(self.board.notices()).chain(self.marks.notices());
        notices.chain(refused).collect()
    }
}
