//! Names given through the API. They replace those that the sampler or the collector finds, then and later.

use std::collections::HashMap;

use vesper_kernel::Pid;
use vesper_profile::{Profile, Update};

pub struct Given {
    pub pid: Pid,
    /// `None` names the process.
    pub tid: Option<Pid>,
    pub name: String,
    pub time_ns: u64,
}

#[derive(Default)]
pub struct Names {
    /// Until a record turns up, which for a thread can be long after.
    waiting: HashMap<(Pid, Option<Pid>), Vec<Given>>,
    /// Since the last update. Their records may be in the profile already.
    has_new: bool,
    processes: HashMap<u32, String>,
    threads: HashMap<u32, String>,
}

impl Names {
    pub fn add(&mut self, given: Given) {
        self.waiting.entry((given.pid, given.tid)).or_default().push(given);
        self.has_new = true;
    }

    /// Renames the update's records, and adds to it those of the profile that have just been named.
    pub fn put_in(&mut self, update: &mut Update, profile: &Profile) {
        if self.waiting.is_empty() && self.processes.is_empty() && self.threads.is_empty() {
            return;
        }
        let pids: HashMap<u32, Pid> =
            update.processes.iter().map(|process| (process.id, process.pid)).collect();
        let pid_of = |id: u32| pids.get(&id).copied().or(profile.processes.get(id as usize).map(|it| it.pid));
        if std::mem::take(&mut self.has_new) {
            let is_awaited = |pid, tid| self.waiting.contains_key(&(pid, tid));
            let processes =
                profile.processes.iter().filter(|it| is_awaited(it.pid, None) && !pids.contains_key(&it.id));
            update.processes.splice(..0, processes.cloned());
            let threads = profile.threads.iter().filter(|thread| {
                pid_of(thread.process).is_some_and(|pid| is_awaited(pid, Some(thread.tid)))
                    && update.threads.iter().all(|newer| newer.id != thread.id)
            });
            let threads: Vec<_> = threads.cloned().collect();
            update.threads.splice(..0, threads);
        }
        for process in &mut update.processes {
            let given = self.claim(process.pid, None, process.end_ns);
            rename(&mut process.name, process.id, given, &mut self.processes);
        }
        for thread in &mut update.threads {
            let given =
                pid_of(thread.process).and_then(|pid| self.claim(pid, Some(thread.tid), thread.end_ns));
            rename(&mut thread.name, thread.id, given, &mut self.threads);
        }
    }

    /// Records come in order of time, so a name belongs to the first that had not ended when it was given.
    fn claim(&mut self, pid: Pid, tid: Option<Pid>, end_ns: Option<u64>) -> Option<String> {
        let waiting = self.waiting.get_mut(&(pid, tid))?;
        let given = end_ns.is_none_or(|end_ns| end_ns >= waiting[0].time_ns).then(|| waiting.remove(0))?;
        if waiting.is_empty() {
            self.waiting.remove(&(pid, tid));
        }
        Some(given.name)
    }
}

fn rename(name: &mut String, id: u32, given: Option<String>, named: &mut HashMap<u32, String>) {
    if let Some(given) = given {
        named.entry(id).or_insert(given);
    }
    named.get(&id).into_iter().for_each(|given| name.clone_from(given));
}
