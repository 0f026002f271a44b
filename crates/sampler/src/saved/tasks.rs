//! The processes and threads of a `perf.data` file. One gets a record with its first sample, since a file of the
//! whole machine names thousands that never ran.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use vesper_profile::{Process, Thread};

use crate::code::{AddressMap, Region};

/// About what a task or a region takes in memory, without its names.
const TASK_BYTES: usize = 200;
const REGION_BYTES: usize = 64;

#[derive(Default)]
pub struct Tasks {
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    /// About how many bytes have been copied. A record of a few bytes can ask for a copy of a whole address map.
    pub copied_bytes: usize,
    /// By pid and by tid. They outlast their exit, since samples in the kernel can follow that.
    programs: FxHashMap<u32, Program>,
    tasks: FxHashMap<u32, Task>,
}

#[derive(Clone, Default)]
struct Program {
    map: Rc<AddressMap>,
    name: Option<String>,
    executable: Option<String>,
    start_ns: u64,
    /// The nearest one that has a record.
    parent: Option<u32>,
    record: Option<u32>,
}

#[derive(Clone, Default)]
struct Task {
    name: Option<String>,
    start_ns: u64,
    record: Option<u32>,
}

fn length(text: &Option<String>) -> usize {
    text.as_ref().map_or(0, String::len)
}

impl Tasks {
    pub fn fork(&mut self, (pid, tid): (u32, u32), (parent_pid, parent_tid): (u32, u32), start_ns: u64) {
        if pid != parent_pid {
            let from = self.programs.get(&parent_pid).cloned().unwrap_or_default();
            self.copied_bytes += TASK_BYTES + length(&from.name) + length(&from.executable);
            self.programs
                .insert(pid, Program { start_ns, parent: from.record.or(from.parent), record: None, ..from });
        }
        let name = self.tasks.get(&parent_tid).and_then(|task| task.name.clone());
        self.copied_bytes += length(&name);
        self.tasks.insert(tid, Task { name, start_ns, record: None });
    }

    pub fn exec(&mut self, pid: u32, name: String, start_ns: u64) {
        self.exit(pid, pid, start_ns);
        let old = self.programs.remove(&pid).unwrap_or_default();
        old.record.into_iter().for_each(|record| self.processes[record as usize].replaced = true);
        let (name, parent) = (Some(name), old.record.or(old.parent));
        self.programs.insert(pid, Program { name: name.clone(), start_ns, parent, ..Program::default() });
        self.tasks.insert(pid, Task { name, start_ns, record: None });
    }

    pub fn rename(&mut self, pid: u32, tid: u32, name: String) {
        let task = self.tasks.entry(tid).or_default();
        task.record.into_iter().for_each(|record| self.threads[record as usize].name.clone_from(&name));
        task.name = Some(name.clone());
        // What perf makes up for a process that was running already comes before any sample.
        if let program @ Program { record: None, start_ns: 0, .. } = self.programs.entry(pid).or_default()
            && pid == tid
        {
            program.name = Some(name);
        }
    }

    pub fn exit(&mut self, pid: u32, tid: u32, end_ns: u64) {
        if let Some(record) = self.tasks.get(&tid).and_then(|task| task.record) {
            self.threads[record as usize].end_ns = Some(end_ns);
        }
        if let Some(record) = self.programs.get(&pid).and_then(|program| program.record) {
            let process = &mut self.processes[record as usize];
            process.end_ns = (pid == tid || process.end_ns.is_some()).then_some(end_ns);
        }
    }

    pub fn add_mapping(&mut self, pid: u32, region: Region, path: &[u8]) {
        let program = self.programs.entry(pid).or_default();
        program.executable.get_or_insert_with(|| String::from_utf8_lossy(path).into_owned());
        if Rc::strong_count(&program.map) > 1 {
            self.copied_bytes += REGION_BYTES * program.map.region_count();
        }
        Rc::make_mut(&mut program.map).insert(region);
    }

    /// The thread's record, and what its process has mapped.
    pub fn sampled(&mut self, pid: u32, tid: u32) -> (u32, &AddressMap) {
        let (program, task) = (self.programs.entry(pid).or_default(), self.tasks.entry(tid).or_default());
        let name =
            program.name.get_or_insert_with(|| if pid == 0 { "swapper".into() } else { format!(":{pid}") });
        let process = *program.record.get_or_insert_with(|| {
            let (id, name, parent) = (self.processes.len() as u32, name.clone(), program.parent);
            self.processes.push(Process {
                id,
                pid,
                parent,
                name,
                start_ns: program.start_ns,
                ..Process::default()
            });
            id
        });
        let executable = &mut self.processes[process as usize].executable;
        if executable.is_none() {
            executable.clone_from(&program.executable);
        }
        let thread = *task.record.get_or_insert_with(|| {
            let (id, name) = (self.threads.len() as u32, task.name.as_ref().unwrap_or(name).clone());
            self.copied_bytes += TASK_BYTES + name.len();
            self.threads.push(Thread { id, process, tid, name, start_ns: task.start_ns, end_ns: None });
            id
        });
        (thread, &program.map)
    }
}
