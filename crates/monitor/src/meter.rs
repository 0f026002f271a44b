//! The targets' usage, for marks.
//!
//! The kernel adds a child's CPU time and I/O to its parent's when that waits for it. So a process that ends under
//! another target is not lost, even if it was never read. Of any other, the last reading is kept.
//! That misses its last CPU time, which its record has. So CPU time is also summed from the records, with what
//! each live process has used since its record was made, and the higher sum counts.

use std::collections::HashMap;

use vesper_kernel::accounts::{self, Stat};
use vesper_kernel::clock::CpuTime;
use vesper_kernel::{Pid, proc};
use vesper_profile::{Process, Usage};

/// CPU time, bytes read and bytes written.
type Sums = [u64; 3];

/// A process's final CPU time can reach its record this long after its end.
const SETTLING_NS: u64 = 150_000_000;

#[derive(Default)]
pub struct Meter {
    /// On the clock of [`accounts::since_boot_ns`].
    origin_ns: u64,
    live: HashMap<Pid, Reading>,
    /// What processes had used before they came into the session.
    earlier: Sums,
    /// The last readings of those that no target has taken over.
    departed: Sums,
    highest: Sums,
    context_switches: u64,
    /// Of each process record. They know of short processes that nobody here waits for.
    recorded_cpu_ns: Vec<u64>,
    recorded_total_ns: u64,
    /// By live record: its process, and that one's own CPU time from before the record began.
    running: HashMap<u32, (Pid, u64)>,
    /// The targets at that time, unless one has been added since.
    recorded_targets: Option<Vec<Pid>>,
    /// Set until records have been made after this time.
    settled_at_ns: Option<u64>,
    io_was_denied: bool,
}

struct Reading {
    stat: Stat,
    sums: Sums,
    own_cpu_ns: u64,
    switches: HashMap<Pid, u64>,
}

impl Meter {
    pub fn new() -> Meter {
        Meter { origin_ns: accounts::since_boot_ns(), ..Meter::default() }
    }

    /// For a process that is attached to: what it has used so far is not counted.
    pub fn meet(&mut self, pid: Pid) {
        if !self.live.contains_key(&pid)
            && let Some(reading) = self.look(pid)
        {
            add(&mut self.earlier, reading.sums);
            self.live.insert(pid, reading);
        }
    }

    /// The same, unless it began during the session.
    pub fn meet_if_older(&mut self, pid: Pid) {
        if Stat::of(pid).is_some_and(|stat| stat.started_ns + accounts::tick_ns() <= self.origin_ns) {
            self.meet(pid);
        }
    }

    /// It may come and go between two readings.
    pub fn note_new_target(&mut self) {
        self.recorded_targets = None;
    }

    /// Whether processes have come or gone since the last records.
    pub fn needs_records(&self, targets: &[Pid]) -> bool {
        self.settled_at_ns.is_some() || self.recorded_targets.as_deref() != Some(targets)
    }

    pub fn note_records(&mut self, records: &[Process], targets: Vec<Pid>) {
        let now_ns = accounts::since_boot_ns();
        self.settled_at_ns = match self.recorded_targets.as_ref() == Some(&targets) {
            true => self.settled_at_ns.filter(|&at_ns| now_ns < at_ns),
            false => Some(now_ns + SETTLING_NS),
        };
        self.recorded_targets = Some(targets);
        for record in records {
            let index = record.id as usize;
            self.recorded_cpu_ns.resize(self.recorded_cpu_ns.len().max(index + 1), 0);
            // A record whose final time is not known has none.
            let cpu_ns = record.cpu_ns.unwrap_or(self.recorded_cpu_ns[index]);
            self.recorded_total_ns += cpu_ns;
            self.recorded_total_ns -= std::mem::replace(&mut self.recorded_cpu_ns[index], cpu_ns);
            let is_running = record.end_ns.is_none() && record.cpu_ns.is_some();
            match is_running.then(|| CpuTime::of(record.pid)).flatten() {
                Some(cpu) => {
                    // A record can be a little old, so the least difference is the truest.
                    let (_, before_ns) = self.running.entry(record.id).or_insert((record.pid, u64::MAX));
                    *before_ns = cpu.total_ns.saturating_sub(cpu_ns).min(*before_ns);
                }
                None => _ = self.running.remove(&record.id),
            }
        }
    }

    pub fn read(&mut self, targets: &[Pid]) -> Usage {
        for &pid in targets {
            if !self.live.contains_key(&pid) {
                self.meet_if_older(pid);
            }
        }
        let mut old = std::mem::take(&mut self.live);
        let were_targets: Vec<Pid> = old.keys().copied().collect();
        for &pid in targets {
            let Some(mut reading) = self.look(pid) else { continue };
            let is_same =
                old.get(&pid).is_some_and(|before| before.stat.started_ns == reading.stat.started_ns);
            let before = is_same.then(|| old.remove(&pid)).flatten();
            for (tid, count) in &reading.switches {
                let known = before.as_ref().and_then(|before| before.switches.get(tid));
                self.context_switches += count.saturating_sub(known.copied().unwrap_or(0));
            }
            // A process that is ending can no longer be read in full.
            before.iter().for_each(|before| raise(&mut reading.sums, before.sums));
            self.live.insert(pid, reading);
        }
        for (pid, last) in old {
            let is_passed_on = were_targets.contains(&last.stat.parent) && !proc::has_live_thread(pid);
            if !is_passed_on {
                add(&mut self.departed, last.sums);
            }
        }
        let mut sums = self.departed;
        self.live.values().for_each(|reading| add(&mut sums, reading.sums));
        raise(
            &mut self.highest,
            std::array::from_fn(|index| sums[index].saturating_sub(self.earlier[index])),
        );
        self.highest[0] = self.highest[0].max(self.cpu_by_records_ns());
        let [cpu_ns, read_bytes, written_bytes] = self.highest.map(Some);
        Usage {
            cpu_ns,
            resident_bytes: Some(self.live.values().map(|reading| reading.stat.resident_bytes).sum()),
            context_switches: Some(self.context_switches),
            read_bytes: read_bytes.filter(|_| !self.io_was_denied),
            written_bytes: written_bytes.filter(|_| !self.io_was_denied),
        }
    }

    fn cpu_by_records_ns(&self) -> u64 {
        let since = |(&id, (pid, before_ns)): (&u32, &(Pid, u64))| {
            let now_ns = self.live.get(pid)?.own_cpu_ns.saturating_sub(*before_ns);
            now_ns.checked_sub(self.recorded_cpu_ns[id as usize])
        };
        self.recorded_total_ns + self.running.iter().filter_map(since).sum::<u64>()
    }

    fn look(&mut self, pid: Pid) -> Option<Reading> {
        let (stat, cpu, bytes) = (Stat::of(pid)?, CpuTime::of(pid)?, accounts::transferred_bytes(pid));
        self.io_was_denied |= bytes.is_none() && proc::is_alive(pid);
        let [read, written] = bytes.unwrap_or_default();
        let switches = proc::threads(pid).into_iter();
        let switches =
            switches.filter_map(|tid| Some((tid, accounts::context_switches(pid, tid)?))).collect();
        Some(Reading {
            stat,
            sums: [cpu.total_ns + stat.childrens_cpu_ns, read, written],
            own_cpu_ns: cpu.total_ns,
            switches,
        })
    }
}

fn add(sums: &mut Sums, more: Sums) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum = sum.saturating_add(more));
}

fn raise(sums: &mut Sums, floor: Sums) {
    sums.iter_mut().zip(floor).for_each(|(sum, floor)| *sum = floor.max(*sum));
}
