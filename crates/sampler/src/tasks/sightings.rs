//! What another thread read of a process at the right moment.

use vesper_kernel::Pid;
use vesper_kernel::clock::CpuTime;
use vesper_kernel::pidfd::PidFd;

use super::Tasks;
use super::facts::charge;

pub enum Sighting {
    /// Comes straight after the record of the fork.
    Handle(PidFd),
    /// Comes straight before the record of the `exec`. Its time there tells one `exec` from another.
    Exec {
        exec_ns: u64,
        cpu: Option<CpuTime>,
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

impl Tasks {
    /// Sightings and records must come in order of time. Returns whether the program's arguments were learnt now.
    pub fn sight(&mut self, pid: Pid, sighting: Sighting, time: u64) -> bool {
        if let Sighting::Exec { exec_ns, cpu } = sighting {
            self.coming_exec = Some((pid, exec_ns, cpu));
            return false;
        }
        let Some(process) = self.live_processes.get_mut(&pid) else { return false };
        match sighting {
            Sighting::Handle(handle) => process.handle = Some(handle),
            Sighting::Arguments { exec_ns, arguments } if process.exec_ns == Some(exec_ns) => {
                self.learn_arguments(pid, arguments);
                return true;
            }
            Sighting::Exiting(cpu) if !self.unwatched.contains(&pid) => self.charge_at_end(pid, cpu, time),
            Sighting::Ended { cpu, handle } if process.threads == 0 => {
                process.handle.get_or_insert(handle);
                self.processes.edit(process.record).end_ns.get_or_insert(time);
                cpu.into_iter().for_each(|cpu| self.charge_at_end(pid, cpu, time));
            }
            _ => {}
        }
        false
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
