//! Every process that has joined, and every one of a family that was launched. Of those, the ones with the auditor
//! announce themselves; the rest are learnt of from perf events or, where those are denied, by looking in `/proc`.

mod joiners;
mod witness;

use std::os::fd::{AsFd, BorrowedFd};

use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use vesper_kernel::clock::CpuTime;
use vesper_kernel::perf::Record;
use vesper_kernel::pidfd::PidFd;
use vesper_kernel::rights::Rights;
use vesper_kernel::wait::{self, Change, Ending};
use vesper_kernel::{Pid, proc};
use vesper_profile::Process;
use vesper_sampler::machine::Obstacle;
use vesper_sampler::{RootChange, Table, facts};

use self::witness::Witness;
use crate::harvest;

/// How long a parent may take to reap its child, which is when the exit status can be learnt.
const SETTLING_NS: u64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// A copy of its parent that has recorded nothing. An `exec` reuses the record.
    Forked,
    /// It has begun a program, and has not said so itself.
    Unannounced,
    Known,
}

/// How a process's forks and execs are learnt of. Its descendants have the same.
#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Witness,
    Polling,
    /// It was not launched, so only those count that join for themselves.
    Joining,
}

struct Live {
    watch: Watch,
    /// Only a wait can tell of its end, with the status and the CPU time.
    is_child: bool,
    record: u32,
    stage: Stage,
    handle: Option<PidFd>,
    /// The CPU time of earlier programs of the same process.
    cpu_before: Option<CpuTime>,
    last_exit_ns: Option<u64>,
}

/// Times count from the start of the run.
pub struct Census {
    pub records: Table<Process>,
    /// The records that began with an `exec`.
    pub programs: Vec<u32>,
    /// Why there is no witness.
    pub obstacle: Option<Obstacle>,
    /// By record, the last that its process was seen with.
    rights: FxHashMap<u32, Rights>,
    origin_ns: u64,
    surveyed_ns: u64,
    witness: Witness,
    live: FxHashMap<Pid, Live>,
    ended: Vec<(u32, u64)>,
    unsettled: Vec<(u32, PidFd)>,
}

impl Census {
    pub fn new(origin_ns: u64) -> Census {
        let (records, programs, obstacle, rights, witness, live, ended, unsettled) = Default::default();
        Census {
            records,
            programs,
            obstacle,
            rights,
            origin_ns,
            surveyed_ns: 0,
            witness,
            live,
            ended,
            unsettled,
        }
    }

    /// `root` is held before its `exec`.
    pub fn follow(&mut self, root: Pid, now: u64) {
        let obstacle = self.witness.follow(root).err();
        let live = self.forked(root, 0, now);
        live.watch = if obstacle.is_none() { Watch::Witness } else { Watch::Polling };
        live.is_child = wait::is_child(root);
        self.obstacle = self.obstacle.take().or(obstacle);
    }

    /// For the paths in a record. A process that was gone at once has those of its parent.
    pub fn rights(&self, record: u32) -> Rights {
        let mut line = std::iter::successors(Some(record), |&id| self.records.records[id as usize].parent);
        line.find_map(|id| self.rights.get(&id)).cloned().unwrap_or_default()
    }

    pub fn is_child(&self, pid: Pid) -> bool {
        self.live.get(&pid).is_some_and(|live| live.is_child)
    }

    pub fn processes(&self) -> Vec<Pid> {
        let mut pids: Vec<Pid> = self.live.keys().copied().collect();
        pids.sort_unstable();
        pids
    }

    pub fn knows(&self, pid: Pid) -> bool {
        self.live.contains_key(&pid)
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let handles =
            self.live.values().filter(|live| !live.is_child).filter_map(|live| live.handle.as_ref());
        self.witness.descriptors().chain(handles.map(PidFd::as_fd))
    }

    /// The records that have ended since the last call, with their ends.
    pub fn take_ended(&mut self) -> Vec<(u32, u64)> {
        std::mem::take(&mut self.ended)
    }

    pub fn running(&self) -> Vec<String> {
        let others = self.live.iter().filter(|(pid, live)| !live.is_child && proc::has_live_thread(**pid));
        others.map(|(_, live)| self.records.records[live.record as usize].name.clone()).collect()
    }

    /// As [`Census::update`], and returns what has become of the followed programs that are this process's children.
    pub fn reap(&mut self, now: u64) -> Vec<(Pid, RootChange)> {
        let changes = std::iter::from_fn(wait::poll).filter(|(pid, _)| self.is_child(*pid));
        let changes = changes.filter_map(|(pid, change)| match change {
            Change::Ended(ending) => Some((pid, RootChange::Ended(ending))),
            Change::Stopped(signal) => Some((pid, RootChange::Stopped { signal })),
            Change::Trapped(_) => None,
        });
        let changes: Vec<_> = changes.collect();
        self.update(now);
        for &(pid, change) in &changes {
            if let RootChange::Ended(ending) = change {
                self.child_ended(pid, ending, now);
            }
        }
        changes
    }

    /// Catches up with all that has happened by `now`.
    pub fn update(&mut self, now: u64) {
        let handles = self.live.iter().filter(|(_, live)| !live.is_child);
        let (pids, mut handles): (Vec<Pid>, Vec<PollFd>) = handles
            .filter_map(|(pid, live)| Some((*pid, PollFd::new(live.handle.as_ref()?, PollFlags::IN))))
            .unzip();
        let _ = poll(&mut handles, Some(&Timespec::default()));
        let over = pids.into_iter().zip(handles).filter(|(_, handle)| !handle.revents().is_empty());
        let over: Vec<Pid> = over.map(|(pid, _)| pid).collect();
        let (mut witness, origin) = (std::mem::take(&mut self.witness), self.origin_ns);
        witness.read(vesper_kernel::clock::now_ns(), |record, time| {
            self.witnessed(record, time.saturating_sub(origin))
        });
        self.witness = witness;
        over.into_iter().for_each(|pid| self.end(pid, now, CpuTime::of(pid)));
    }

    fn witnessed(&mut self, record: Record, time: u64) {
        match record {
            Record::Fork { pid, tid, parent_pid, .. } if pid == tid => _ = self.forked(pid, parent_pid, time),
            Record::Name { pid, name, exec: true, .. } => {
                self.began(pid, String::from_utf8_lossy(name).into(), time)
            }
            Record::Map { pid, mapping, .. } => {
                self.learn_program(pid, Some(String::from_utf8_lossy(&mapping.path).into()))
            }
            Record::Exit { pid, .. } => {
                _ = self.live.entry(pid).and_modify(|live| live.last_exit_ns = Some(time))
            }
            _ => {}
        }
    }

    /// The slower work: CPU times, exit statuses, and what no descriptor tells.
    pub fn survey(&mut self, now: u64) {
        let mut pids: Vec<Pid> = self.live.keys().copied().collect();
        while let Some(pid) = pids.pop() {
            let Some(live) = self.live.get(&pid) else { continue };
            if !live.is_child && live.handle.is_none() && !proc::has_live_thread(pid) {
                self.end(pid, now, CpuTime::of(pid));
                continue;
            }
            facts::charge(self.records.edit(live.record), live.cpu_before, CpuTime::of(pid));
            let watch = live.watch;
            if watch != Watch::Witness {
                self.look_for_exec(pid);
            }
            if watch == Watch::Polling {
                let mut children = proc::children(pid);
                children.retain(|&child| !self.knows(child) && proc::has_live_thread(child));
                for child in children {
                    self.forked(child, pid, now);
                    pids.push(child);
                }
            }
        }
        self.surveyed_ns = now;
        self.unsettled.retain(|(record, handle)| match handle.exit_status() {
            Some(status) => {
                facts::set_status(self.records.edit(*record), status);
                false
            }
            None => self.records.records[*record as usize].end_ns.is_some_and(|end| now < end + SETTLING_NS),
        });
    }

    fn look_for_exec(&mut self, pid: Pid) {
        let Process { executable: known, start_ns, .. } =
            &self.records.records[self.live[&pid].record as usize];
        let running = facts::executable(pid).filter(|running| Some(running) != known.as_ref());
        let is_new =
            running.is_some() && (known.is_some() || running != facts::executable(std::process::id()));
        // One that still records has only had its file renamed.
        if is_new && !harvest::has_area(pid) {
            // The earliest that it can have been, so that no open call gains the new program's time.
            self.began(pid, proc::name(pid).unwrap_or_default(), self.surveyed_ns.max(*start_ns));
            self.learn_program(pid, running);
        }
    }

    /// For a process that has calls of its own to record.
    pub fn keep(&mut self, pid: Pid) {
        self.live.entry(pid).and_modify(|live| live.stage = Stage::Known);
    }

    /// A process has said which program it has begun.
    pub fn announced(&mut self, pid: Pid, name: String, arguments: Vec<String>, now: u64) -> u32 {
        self.record_of(pid, None, now);
        let executable = facts::executable(pid);
        let live = &self.live[&pid];
        let seen = &self.records.records[live.record as usize].executable;
        if live.stage != Stage::Unannounced || live.watch != Watch::Witness && *seen != executable {
            self.began(pid, String::new(), now);
        }
        self.keep(pid);
        let record = self.records.edit(self.live[&pid].record);
        (record.name, record.arguments) = (name, arguments);
        record.executable = executable.or(record.executable.take());
        record.id
    }

    fn forked(&mut self, pid: Pid, parent: Pid, time: u64) -> &mut Live {
        self.end(pid, time, None);
        let mut record = Process::default();
        let watch = self.live.get(&parent).map_or(Watch::Witness, |parent| parent.watch);
        if let Some(parent) = self.live.get_mut(&parent) {
            parent.stage = if parent.stage == Stage::Forked { Stage::Known } else { parent.stage };
            let Process { name, executable, arguments, .. } =
                self.records.records[parent.record as usize].clone();
            record = Process { parent: Some(parent.record), name, executable, arguments, ..record };
        }
        let record = self.records.push(|id| Process { id, pid, start_ns: time, ..record });
        let handle = facts::handle(pid);
        let cpu_before = Some(CpuTime::default());
        let live = Live {
            watch,
            is_child: false,
            record,
            stage: Stage::Forked,
            handle,
            cpu_before,
            last_exit_ns: None,
        };
        self.live.entry(pid).insert_entry(live).into_mut()
    }

    fn began(&mut self, pid: Pid, name: String, time: u64) {
        let Some(live) = self.live.get_mut(&pid) else { return };
        if live.stage != Stage::Forked {
            let (old, cpu) = (self.records.edit(live.record), CpuTime::of(pid));
            (old.end_ns, old.replaced) = (Some(time), true);
            facts::charge(old, live.cpu_before, cpu);
            live.cpu_before = cpu.or(live.cpu_before);
            self.ended.push((live.record, time));
            let parent = Some(live.record);
            live.record =
                self.records.push(|id| Process { id, pid, parent, start_ns: time, ..Process::default() });
        }
        (live.stage, live.last_exit_ns) = (Stage::Unannounced, None);
        self.rights.extend(Rights::of(pid).map(|rights| (live.record, rights)));
        let record = self.records.edit(live.record);
        (record.name, record.executable, record.arguments) = (name, None, Vec::new());
        self.programs.extend((live.watch != Watch::Joining).then_some(live.record));
    }

    /// The first file that a new program maps is its own.
    fn learn_program(&mut self, pid: Pid, mapped: Option<String>) {
        let Some(live) = self.live.get(&pid).filter(|live| live.stage == Stage::Unannounced) else { return };
        let record = self.records.edit(live.record);
        record.executable = record.executable.take().or(mapped);
        if record.arguments.is_empty() && facts::executable(pid) == record.executable {
            record.arguments = proc::arguments(pid);
        }
        facts::complete_name(record);
    }

    pub fn child_ended(&mut self, pid: Pid, ending: Ending, now: u64) {
        if let Some(record) = self.live.get(&pid).map(|live| live.record) {
            self.end(pid, now, ending.cpu);
            facts::set_status(self.records.edit(record), ending.status);
        }
    }

    fn end(&mut self, pid: Pid, now: u64, cpu: Option<CpuTime>) {
        let Some(live) = self.live.remove(&pid) else { return };
        let (record, end) = (self.records.edit(live.record), live.last_exit_ns.unwrap_or(now));
        record.end_ns = Some(end);
        if !facts::charge(record, live.cpu_before, cpu) {
            (record.cpu_ns, record.kernel_ns) = (None, None);
        }
        self.ended.push((live.record, end));
        self.unsettled.extend(live.handle.map(|handle| (live.record, handle)));
    }
}
