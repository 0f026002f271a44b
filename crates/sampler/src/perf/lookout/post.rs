use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustc_hash::FxHashSet;
use vesper_kernel::Pid;
use vesper_kernel::clock::{self, CpuTime};
use vesper_kernel::endings::Endings;
use vesper_kernel::perf::{Record, Ring};
use vesper_kernel::proc::CommandLine;

use crate::tasks::{Sighting, facts};

/// So soon after the record of an `exec`, the arguments are never in place.
const TOO_SOON_NS: u64 = 60_000;
const PATIENCE_NS: u64 = 5_000_000_000;
/// The sampler comes by more often once it has had news, for longer than this.
const ALERT_NS: u64 = 25_000_000;

pub enum News {
    Record(Vec<u8>),
    Sighting(Pid, Sighting),
}

/// One CPU's lifecycle ring. Whichever thread comes first reads it.
pub struct Post {
    pub cpu: u32,
    descriptor: OwnedFd,
    watch: Mutex<Watch>,
}

pub struct Watch {
    ring: Ring,
    /// With their times on the monotonic clock.
    pub news: Vec<(u64, News)>,
    /// For the processes that are likely to end on this CPU.
    pub endings: Option<Arc<Endings>>,
    /// The sampler should open a new file while it is there, or has not been called for a while.
    pub is_urgent: bool,
    /// Records since the last of a process's start, `exec` or end.
    pub dull_records: u32,
    awaited: Vec<Awaited>,
    files: FxHashSet<((u32, u32), u64)>,
    alert_until: u64,
}

/// A program whose arguments have not been read.
struct Awaited {
    pid: Pid,
    exec_ns: u64,
    command_line: Option<CommandLine>,
}

impl Post {
    pub fn new(cpu: u32, ring: Ring) -> io::Result<Post> {
        let descriptor = ring.as_fd().try_clone_to_owned()?;
        let (news, endings, is_urgent, dull_records, awaited, files, alert_until) = Default::default();
        let watch = Watch { ring, news, endings, is_urgent, dull_records, awaited, files, alert_until };
        Ok(Post { cpu, descriptor, watch: Mutex::new(watch) })
    }

    pub fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AsFd for Post {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Watch {
    /// Returns whether there was a record.
    pub fn look(&mut self) -> bool {
        let has_records = self.ring.next_time().is_some();
        self.read_ring();
        self.read_arguments();
        has_records
    }

    pub fn read_ring(&mut self) {
        while let Some(time) = self.ring.next_time() {
            let mut bytes = Vec::new();
            self.ring.consume(|record| bytes.extend_from_slice(record));
            let handle = self.act_on(Record::parse(&bytes, false), time);
            self.news.push((time, News::Record(bytes)));
            self.news.extend(handle.map(|handle| (time, handle)));
        }
    }

    /// It is stamped now, after the look, so that it follows the record of any `exec` that it may have seen the result of.
    pub fn report(&mut self, pid: Pid, sighting: Sighting) {
        self.news.push((clock::now_ns(), News::Sighting(pid, sighting)));
    }

    /// For how long the youngest program's arguments have been wanted.
    pub fn awaited_for(&self) -> Option<Duration> {
        Some(Duration::from_nanos(clock::now_ns().saturating_sub(self.awaited.last()?.exec_ns)))
    }

    fn await_end(&self, pid: Pid) {
        self.endings.iter().for_each(|endings| endings.add(pid, facts::handle));
    }

    /// Returns what must come straight after the record.
    fn act_on(&mut self, record: Option<Record>, time: u64) -> Option<News> {
        let dull_records = std::mem::take(&mut self.dull_records);
        match record? {
            Record::Fork { pid, tid, .. } if pid == tid => {
                return Some(News::Sighting(pid, Sighting::Handle(facts::handle(pid)?)));
            }
            Record::Name { pid, exec: true, .. } => self.began(pid, time),
            Record::Exit { pid, tid } if pid == tid => {
                CpuTime::of(pid).into_iter().for_each(|cpu| self.report(pid, Sighting::Exiting(cpu)));
                self.await_end(pid);
            }
            other => {
                if let Record::Map { mapping, .. } = other {
                    self.is_urgent |= self.files.insert((mapping.device, mapping.inode));
                }
                self.dull_records = dull_records.saturating_add(1);
            }
        }
        None
    }

    fn began(&mut self, pid: Pid, exec_ns: u64) {
        let (cpu, late_ns) = (CpuTime::of(pid), clock::now_ns().saturating_sub(exec_ns));
        self.news.push((exec_ns, News::Sighting(pid, Sighting::Exec { exec_ns, cpu, late_ns })));
        self.awaited.retain(|earlier| earlier.pid != pid);
        self.awaited.push(Awaited { pid, exec_ns, command_line: None });
        if exec_ns >= self.alert_until {
            (self.is_urgent, self.alert_until) = (true, exec_ns + ALERT_NS);
        }
    }

    fn read_arguments(&mut self) {
        for mut awaited in std::mem::take(&mut self.awaited) {
            let Awaited { pid, exec_ns, .. } = awaited;
            let age_ns = clock::now_ns().saturating_sub(exec_ns);
            match if age_ns < TOO_SOON_NS { Ok(Vec::new()) } else { awaited.read() } {
                Ok(arguments) if !arguments.is_empty() => {
                    self.report(pid, Sighting::Arguments { exec_ns, arguments });
                    self.await_end(pid);
                }
                Ok(_) if age_ns < PATIENCE_NS => self.awaited.push(awaited),
                Ok(_) | Err(_) => {}
            }
        }
    }
}

impl Awaited {
    fn read(&mut self) -> io::Result<Vec<String>> {
        let file = self.command_line.take().map_or_else(|| CommandLine::open(self.pid), Ok)?;
        self.command_line.insert(file).read()
    }
}
