//! What another thread read of a process at the right moment.

use vesper_kernel::Pid;
use vesper_kernel::clock::CpuTime;
use vesper_kernel::pidfd::PidFd;

use super::Tasks;
use super::facts::charge;

/// So much CPU time that may be either program's, before an `exec` or after it, is worth a warning.
const NOTABLE_DOUBT_NS: u64 = 50_000_000;

pub enum Sighting {
    /// Comes straight after the record of the fork.
    Handle(PidFd),
    /// Comes straight before the record of the `exec`. Its time there tells one `exec` from another.
    Exec {
        exec_ns: u64,
        cpu: Option<CpuTime>,
        /// How long after the `exec` the clock was read.
        late_ns: u64,
    },
    Arguments {
        exec_ns: u64,
        arguments: Vec<String>,
    },
    /// The first thread has begun to exit.
    Exiting(CpuTime),
    /// The clock is gone if the parent was quicker.
    Ended {
        cpu: Option<CpuTime>,
        handle: PidFd,
    },
}

/// What a sighting calls for.
pub enum Sequel {
    ArgumentsLearnt,
    /// The program may be charged with much of the time of the one that is about to replace it.
    DoubtfulCpuTime,
}

impl Tasks {
    /// Sightings and records must come in order of time.
    pub fn sight(&mut self, pid: Pid, sighting: Sighting, time: u64) -> Option<Sequel> {
        // A launched process gets its first record only with this `exec`.
        if let (Sighting::Exec { exec_ns, cpu, .. }, true) = (&sighting, self.is_held(pid)) {
            self.coming_exec = Some((pid, *exec_ns, *cpu));
        }
        let process = self.live_processes.get_mut(&pid)?;
        match sighting {
            Sighting::Exec { exec_ns, cpu, late_ns } => {
                // What a late reading has beyond all that the old program could have used is the new one's.
                let life_ns = time.saturating_sub(self.processes.records[process.record as usize].start_ns);
                let most_ns = life_ns.saturating_mul(process.most_threads.max(1).into());
                let before = process.cpu_before.unwrap_or_default();
                let cpu = cpu.map(|cpu| cut_back(before, cpu, most_ns));
                self.coming_exec = Some((pid, exec_ns, cpu));
                let doubt_ns = late_ns.min(cpu?.total_ns.saturating_sub(before.total_ns));
                return (process.matters && doubt_ns >= NOTABLE_DOUBT_NS).then_some(Sequel::DoubtfulCpuTime);
            }
            Sighting::Handle(handle) => process.handle = Some(handle),
            Sighting::Arguments { exec_ns, arguments } if process.exec_ns == Some(exec_ns) => {
                self.learn_arguments(pid, arguments);
                return Some(Sequel::ArgumentsLearnt);
            }
            Sighting::Exiting(cpu) if !self.unwatched.contains(&pid) => self.charge_at_end(pid, cpu, time),
            Sighting::Ended { cpu, handle } if process.threads == 0 => {
                process.handle.get_or_insert(handle);
                self.processes.edit(process.record).end_ns.get_or_insert(time);
                cpu.into_iter().for_each(|cpu| self.charge_at_end(pid, cpu, time));
            }
            _ => {}
        }
        None
    }

    fn charge_at_end(&mut self, pid: Pid, cpu: CpuTime, time: u64) {
        let Some(process) = self.live_processes.get_mut(&pid).filter(|it| it.threads == 0) else { return };
        let record = self.processes.edit(process.record);
        let earlier = (record.cpu_ns, record.kernel_ns);
        let was_final = std::mem::replace(&mut process.cpu_is_final, true);
        if !charge(record, process.cpu_before, Some(cpu)) || was_final && record.cpu_ns < earlier.0 {
            ((record.cpu_ns, record.kernel_ns), process.cpu_is_final) = (earlier, was_final);
        }
        // It lived on for at least as long as it worked on.
        if let Some((end_ns, (now, before))) = record.end_ns.as_mut().zip(record.cpu_ns.zip(earlier.0)) {
            *end_ns = (*end_ns + now.saturating_sub(before)).min(time).max(*end_ns);
        }
    }
}

/// The reading, less what it has gained on `before` beyond `most_ns`. The kernel keeps its share of the gain.
fn cut_back(before: CpuTime, now: CpuTime, most_ns: u64) -> CpuTime {
    let gain_ns = now.total_ns.saturating_sub(before.total_ns);
    if gain_ns <= most_ns {
        return now;
    }
    let kernel_ns = now.kernel_ns.saturating_sub(before.kernel_ns) as f64 * most_ns as f64 / gain_ns as f64;
    CpuTime { total_ns: before.total_ns + most_ns, kernel_ns: before.kernel_ns + kernel_ns as u64 }
}
