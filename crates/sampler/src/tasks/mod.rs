pub mod facts;
mod kin;
mod sightings;
mod table;
mod unwatched;

use std::collections::BTreeSet;
use std::process::ExitStatus;

use rustc_hash::FxHashMap;
use vesper_kernel::clock::CpuTime;
use vesper_kernel::pidfd::PidFd;
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, proc};
use vesper_profile::{Process, Thread};

use self::facts::{charge, complete_name, executable, set_status};
use self::kin::Held;
pub use self::sightings::{Sequel, Sighting};
pub use self::table::Table;
use crate::code::AddressMap;
use crate::family::FamilyId;
use crate::generated::GeneratedCode;

/// How long after a process's end its last counts and its exit status may still arrive.
const SETTLING_NS: u64 = 100_000_000;

pub struct LiveProcess {
    record: u32,
    pub map: AddressMap,
    pub generated: GeneratedCode,
    /// The last that it, or its parent, was seen with.
    pub rights: Rights,
    family: Option<FamilyId>,
    /// This process's own child, whose end a wait will tell.
    is_awaited: bool,
    /// Sampled since it forked, or has a child, or ran a program of its own. Until then an `exec` reuses
    /// the record, so that a shell's every command does not leave a copy of the shell behind.
    matters: bool,
    /// It ran before it was watched, so perf does not count all of its threads.
    adopted: bool,
    threads: u32,
    /// At any one time, under its present program.
    most_threads: u32,
    /// CPU time that belongs to earlier records of this pid, or to the time before attaching.
    cpu_before: Option<CpuTime>,
    /// The clock was read after the last thread ended, so the record's CPU time is final.
    cpu_is_final: bool,
    /// From perf: the CPU time of the threads that have ended.
    ended_threads_ns: Option<u64>,
    handle: Option<PidFd>,
    /// Of its last `exec`, as a [`Sighting`] gave it.
    exec_ns: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct LiveThread {
    pub record: u32,
    pub pid: Pid,
    pub tid: Pid,
    pub samples: u64,
    pub start_ns: u64,
    /// The scheduler's figures for it began at `start_ns`.
    pub is_fresh: bool,
    /// Those figures also hold the little that it did before its first `exec`.
    pub was_held: bool,
    reread_name_at: u64,
}

/// The processes and threads of a recording. Times count from its start.
#[derive(Default)]
pub struct Tasks {
    processes: Table<Process>,
    threads: Table<Thread>,
    live_processes: FxHashMap<Pid, LiveProcess>,
    live_threads: FxHashMap<Pid, LiveThread>,
    held: FxHashMap<Pid, Held>,
    /// With their ends, until they are taken.
    ended_threads: Vec<(LiveThread, u64)>,
    /// From a [`Sighting::Exec`], for the record that follows it.
    coming_exec: Option<(Pid, u64, Option<CpuTime>)>,
    unwatched: Vec<Pid>,
    /// Records of forks that have yet to get their parents' arguments. Most `exec` first, and a parent's can be long.
    copies: BTreeSet<u32>,
}

impl Tasks {
    pub fn process(&mut self, pid: Pid) -> Option<&mut LiveProcess> {
        self.live_processes.get_mut(&pid)
    }

    pub fn map(&self, pid: Pid) -> Option<&AddressMap> {
        self.live_processes.get(&pid).map(|process| &process.map)
    }

    pub fn record(&self, pid: Pid) -> Option<&Process> {
        self.live_processes.get(&pid).map(|process| &self.processes.records[process.record as usize])
    }

    pub fn thread(&self, tid: Pid) -> Option<LiveThread> {
        self.live_threads.get(&tid).copied()
    }

    pub fn tids(&self) -> Vec<Pid> {
        self.live_threads.keys().copied().collect()
    }

    pub fn running(&self) -> Vec<Pid> {
        let running = self.live_processes.iter().filter(|(_, process)| process.threads > 0);
        running.map(|(pid, _)| pid).chain(self.held.keys()).copied().collect()
    }

    /// A process that was already running. Its threads and mappings are added separately.
    pub fn adopt(&mut self, pid: Pid, parent: Pid, time: u64) {
        self.start_process(pid, parent, time);
        let Some(process) = self.live_processes.get_mut(&pid) else { return };
        process.matters = true;
        (process.map, process.generated) = Default::default();
        process.cpu_before = CpuTime::of(pid);
        process.adopted = true;
        self.copies.remove(&process.record);
        let record = self.processes.edit(process.record);
        record.name = proc::name(pid).unwrap_or_default();
        record.executable = executable(pid);
        record.arguments = proc::arguments(pid);
        complete_name(record);
    }

    /// A copy of its parent, if that is known.
    pub fn start_process(&mut self, pid: Pid, parent: Pid, time: u64) {
        self.settle(pid);
        let (mut record, mut map, mut generated, mut family, mut rights) = Default::default();
        if let Some(parent) = self.live_processes.get_mut(&parent) {
            parent.matters = true;
            let Process { name, executable, .. } = &self.processes.records[parent.record as usize];
            let (name, executable) = (name.clone(), executable.clone());
            record = Process { parent: Some(parent.record), name, executable, ..Process::default() };
            (map, family, rights) = (parent.map.clone(), parent.family, parent.rights.clone());
            generated = parent.generated.inherited(pid);
        }
        let record = self.processes.push(|id| Process { id, pid, start_ns: time, ..record });
        self.copies.insert(record);
        let (cpu_before, handle) = (Some(CpuTime::default()), facts::handle(pid));
        let process = LiveProcess {
            record,
            map,
            generated,
            rights,
            family,
            is_awaited: false,
            matters: false,
            adopted: false,
            threads: 0,
            most_threads: 0,
            cpu_before,
            cpu_is_final: false,
            ended_threads_ns: None,
            handle,
            exec_ns: None,
        };
        self.live_processes.insert(pid, process);
    }

    /// Without a creator to take the name from, it is read from the system.
    pub fn start_thread(&mut self, pid: Pid, tid: Pid, creator: Option<Pid>, time: u64) {
        let Some(process) =
            self.live_processes.get_mut(&pid).filter(|_| !self.live_threads.contains_key(&tid))
        else {
            return;
        };
        let creator = creator.and_then(|creator| self.live_threads.get(&creator));
        let creator_is_known = creator.is_some();
        let inherited = creator.map(|creator| self.threads.records[creator.record as usize].name.clone());
        let name = inherited.or_else(|| proc::name(tid)).unwrap_or_default();
        let record = self.threads.push(|id| Thread {
            id,
            process: process.record,
            tid,
            name,
            start_ns: time,
            end_ns: None,
        });
        process.threads += 1;
        process.most_threads = process.most_threads.max(process.threads);
        self.live_threads.insert(
            tid,
            LiveThread {
                record,
                pid,
                tid,
                samples: 0,
                start_ns: time,
                is_fresh: creator_is_known,
                was_held: false,
                reread_name_at: 0,
            },
        );
    }

    pub fn exec(&mut self, pid: Pid, name: String, time: u64) {
        let was_held = self.release(pid, time);
        let Some(process) = self.live_processes.get_mut(&pid) else { return };
        let sighted = self.coming_exec.take().filter(|(sighted, ..)| *sighted == pid);
        process.exec_ns = sighted.map(|(_, exec_ns, _)| exec_ns);
        let mut first_thread = self.live_threads.remove(&pid).map(|thread| thread.record);
        let others =
            self.live_threads.extract_if(|_, thread| thread.pid == pid).map(|(_, thread)| thread.record);
        for thread in others.chain(first_thread.take_if(|_| process.matters)) {
            self.threads.edit(thread).end_ns = Some(time);
        }
        if process.matters {
            let now = sighted.map_or_else(|| CpuTime::of(pid), |(.., cpu)| cpu);
            let old = self.processes.edit(process.record);
            (old.end_ns, old.replaced) = (Some(time), true);
            // If the clock is gone, the new program is charged with the old one's time as well.
            if !charge(old, process.cpu_before, now) {
                (old.cpu_ns, old.kernel_ns) = (None, None);
            }
            process.cpu_before = now.or(process.cpu_before);
            let parent = Some(process.record);
            process.record =
                self.processes.push(|id| Process { id, pid, parent, start_ns: time, ..Process::default() });
        }
        (process.matters, process.map) = (true, AddressMap::default());
        (process.threads, process.most_threads) = (1, 1);
        process.generated.exec();
        self.copies.remove(&process.record);
        let record = self.processes.edit(process.record);
        (record.name, record.executable, record.arguments) = (name.clone(), None, Vec::new());
        let start_ns = record.start_ns;
        let thread = |id| Thread { id, process: process.record, tid: pid, name, start_ns, end_ns: None };
        let record = match first_thread {
            Some(id) => self.threads.replace(id, thread(id)),
            None => self.threads.push(thread),
        };
        self.live_threads.insert(
            pid,
            LiveThread {
                record,
                pid,
                tid: pid,
                samples: 0,
                start_ns,
                is_fresh: first_thread.is_some() && !was_held,
                was_held,
                reread_name_at: 0,
            },
        );
    }

    /// For a process that is known to be still at the program of its record.
    pub fn learn_program(&mut self, pid: Pid) {
        executable(pid).into_iter().for_each(|path| self.learn_executable(pid, path.as_bytes()));
        self.learn_arguments(pid, proc::arguments(pid));
    }

    /// Called as a new program's files are mapped. The first is the program.
    pub fn learn_executable(&mut self, pid: Pid, path: &[u8]) {
        if let Some(id) =
            self.record(pid).filter(|record| record.executable.is_none()).map(|record| record.id)
        {
            let record = self.processes.edit(id);
            record.executable = Some(String::from_utf8_lossy(path).into_owned());
            complete_name(record);
        }
    }

    fn learn_arguments(&mut self, pid: Pid, arguments: Vec<String>) {
        let Some(process) = self.live_processes.get_mut(&pid) else { return };
        let record = self.processes.edit(process.record);
        record.arguments = arguments;
        complete_name(record);
        record.executable.iter().for_each(|program| process.generated.note_program(pid, program));
    }

    pub fn rename_thread(&mut self, tid: Pid, name: String) {
        if let Some(thread) =
            self.thread(tid).filter(|t| self.threads.records[t.record as usize].name != name)
        {
            self.threads.edit(thread.record).name = name;
        }
    }

    /// Where nothing reports a change of name. Threads name themselves early, so it is read ever more seldom.
    pub fn refresh_thread_name(&mut self, tid: Pid) {
        let Some(thread) =
            self.live_threads.get_mut(&tid).filter(|thread| thread.samples >= thread.reread_name_at)
        else {
            return;
        };
        thread.reread_name_at = 2 * thread.samples + 1;
        if let Some(name) = proc::name(tid) {
            self.rename_thread(tid, name);
        }
    }

    pub fn note_samples(&mut self, tid: Pid, samples: u64) {
        let Some(thread) = self.live_threads.get_mut(&tid) else { return };
        thread.samples += samples;
        if let Some(process) = self.live_processes.get_mut(&thread.pid) {
            process.matters = true;
        }
    }

    pub fn end_thread(&mut self, tid: Pid, time: u64) {
        let Some(thread) = self.live_threads.remove(&tid) else { return };
        self.threads.edit(thread.record).end_ns = Some(time);
        self.ended_threads.push((thread, time));
        let Some(process) = self.live_processes.get_mut(&thread.pid) else { return };
        process.threads -= 1;
        if process.threads == 0 {
            let record = self.processes.edit(process.record);
            record.end_ns = Some(time);
            process.cpu_is_final = charge(record, process.cpu_before, CpuTime::of(thread.pid));
            self.charge_ended_threads(thread.pid);
        }
    }

    pub fn count_ended_thread(&mut self, pid: Pid, cpu_ns: u64) {
        if let Some(process) = self.live_processes.get_mut(&pid).filter(|process| !process.adopted) {
            *process.ended_threads_ns.get_or_insert(0) += cpu_ns;
        }
        self.charge_ended_threads(pid);
    }

    /// For a process that was reaped before its clock was read. The next mark cannot wait until it is settled.
    fn charge_ended_threads(&mut self, pid: Pid) {
        if let Some(process) = self.live_processes.get(&pid).filter(|it| it.threads == 0 && !it.cpu_is_final)
            && let Some((ns, before)) = process.ended_threads_ns.zip(process.cpu_before)
        {
            let record = self.processes.edit(process.record);
            record.cpu_ns = record.cpu_ns.max(Some(ns.saturating_sub(before.total_ns)));
        }
    }

    /// What a wait for the process told.
    pub fn end_process(&mut self, pid: Pid, status: ExitStatus, cpu: Option<CpuTime>, time: u64) {
        self.held.remove(&pid);
        self.threads_of(pid).into_iter().for_each(|tid| self.end_thread(tid, time));
        let Some(process) = self.live_processes.remove(&pid) else { return };
        let record = self.processes.edit(process.record);
        record.end_ns = Some(time);
        charge(record, process.cpu_before, cpu);
        set_status(record, status);
    }

    /// Brings CPU times up to date, and forgets processes that ended a while before `time`.
    pub fn refresh(&mut self, time: u64) {
        let mut settled = Vec::new();
        for (&pid, process) in &self.live_processes {
            match self.processes.records[process.record as usize].end_ns {
                None => _ = charge(self.processes.edit(process.record), process.cpu_before, CpuTime::of(pid)),
                // A large process can take longer than that to give up its memory, and only then is its status known.
                Some(end) if end + SETTLING_NS < time && !process.is_awaited => settled.push(pid),
                Some(_) => {}
            }
        }
        settled.into_iter().for_each(|pid| self.settle(pid));
    }

    /// Completes the record of a process that has ended or been let go.
    pub fn settle(&mut self, pid: Pid) {
        self.held.remove(&pid);
        let Some(process) = self.live_processes.remove(&pid) else { return };
        self.live_threads.retain(|_, thread| thread.pid != pid);
        let record = self.processes.edit(process.record);
        if !process.cpu_is_final {
            let counted = process.ended_threads_ns.zip(process.cpu_before);
            (record.cpu_ns, record.kernel_ns) =
                (counted.map(|(ns, before)| ns.saturating_sub(before.total_ns)), None);
        }
        if let Some(status) = process.handle.and_then(|handle| handle.exit_status()) {
            set_status(record, status);
        }
    }

    pub fn take_ended_threads(&mut self) -> Vec<(LiveThread, u64)> {
        std::mem::take(&mut self.ended_threads)
    }

    pub fn take_changes(&mut self) -> (Vec<Process>, Vec<Thread>) {
        for id in std::mem::take(&mut self.copies) {
            let records = &self.processes.records;
            if let Some(parent) = records.get(id as usize).and_then(|record| record.parent) {
                self.processes.edit(id).arguments = records[parent as usize].arguments.clone();
            }
        }
        (self.processes.take_changes(), self.threads.take_changes())
    }
}
