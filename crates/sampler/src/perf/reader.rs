use rustc_hash::FxHashMap;
use vesper_kernel::Pid;
use vesper_kernel::perf::{Counter, Rate, Record, Sample};
use vesper_profile::{Marker, Notice};
use vesper_unwind::{Cut, StackCopy};

use super::holes;
use super::lookout::News;
use crate::cut::Reach;
use crate::family::{Families, Family, FamilyId};
use crate::recorder::Recorder;
use crate::tally::Weight;
use crate::tasks::Sequel;
use crate::trace::{DeepStacks, x86_64};

const HIDDEN: &str = "the kernel hides a program that is set-uid or unreadable";

/// The thread that events were opened on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opening {
    pub family: FamilyId,
    pub tid: Pid,
}

/// Gives each record its meaning.
pub struct Reader {
    pub rate: Rate,
    /// Not while page faults are what is being counted.
    fills_holes: bool,
    /// By the id of each sampling event.
    pub opened_on: FxHashMap<u64, Opening>,
    /// A thread made during the attach has its creator's events as well as its own. Only those that were
    /// opened on this thread count for it.
    pub counted_by: FxHashMap<Pid, Opening>,
    pub lifecycle_lost: bool,
}

impl Reader {
    pub fn new(counter: Counter, rate: Rate) -> Reader {
        let (opened_on, counted_by) = Default::default();
        Reader {
            rate,
            fills_holes: counter != Counter::PAGE_FAULTS,
            opened_on,
            counted_by,
            lifecycle_lost: false,
        }
    }

    pub fn read(&mut self, record: Record, time: u64, recorder: &mut Recorder, families: &mut Families) {
        match record {
            Record::Sample(sample) => self.sample(&sample, time, recorder, families),
            // Its parent has been let go, or was never heard of. In the second case a sample will bring it in.
            Record::Fork { parent_pid, .. } if recorder.tasks.family(parent_pid).is_none() => {}
            Record::Fork { tid, .. } if recorder.tasks.thread(tid).is_some() => {}
            Record::Fork { pid, tid, parent_pid, parent_tid } => {
                if pid != parent_pid {
                    recorder.fork(pid, parent_pid, time);
                }
                recorder.tasks.start_thread(pid, tid, Some(parent_tid), time);
            }
            Record::Name { pid, tid, name, exec } => {
                let name = String::from_utf8_lossy(name).into_owned();
                match exec {
                    true => {
                        let deep = deep_stacks(pid, recorder, families);
                        deep.into_iter().for_each(|deep| deep.forget_base(pid));
                        recorder.tasks.exec(pid, name, time);
                    }
                    false => recorder.tasks.rename_thread(tid, name),
                }
            }
            Record::Map { pid, tid, mapping } => {
                recorder.add_mapping(pid, tid, &mapping);
                if mapping.inode != 0 {
                    recorder.tasks.learn_executable(pid, &mapping.path);
                }
            }
            Record::Exit { pid, tid } => {
                // The kernel takes the events away, with this same record, when an `exec` gains privileges.
                let is_hidden = recorder.tasks.record(tid).is_some_and(|record| record.executable.is_none());
                self.counted_by.remove(&tid);
                deep_stacks(pid, recorder, families).into_iter().for_each(|deep| deep.forget(tid));
                recorder.end_thread(tid, time);
                if is_hidden {
                    let name = recorder.name(tid);
                    recorder.notice(Notice::warning(format!(
                        "{name} and its children were not sampled: {HIDDEN}. Start it, then attach with --pid as root."
                    )));
                    recorder.tasks.lose_sight_of(pid, HIDDEN);
                }
            }
            Record::FinalCount { pid, count } => recorder.tasks.count_ended_thread(pid, count),
            Record::Lost(_) => self.lifecycle_lost = true,
            Record::Throttled => recorder.notice(Notice::warning(
                "The kernel throttled sampling, so busy stretches have too few samples. Use a lower frequency or \
                 a longer period.",
            )),
        }
    }

    pub fn read_news(&mut self, news: News, time: u64, recorder: &mut Recorder, families: &mut Families) {
        match news {
            News::Record(bytes) => Record::parse(&bytes, false)
                .into_iter()
                .for_each(|it| self.read(it, time, recorder, families)),
            News::Sighting(pid, sighting) => match recorder.tasks.sight(pid, sighting, time) {
                Some(Sequel::ArgumentsLearnt) if self.fills_holes => holes::fill_first_stack(pid),
                Some(Sequel::DoubtfulCpuTime) => {
                    let name = recorder.name(pid);
                    recorder.notice(Notice::warning(format!(
                        "Vesper was held up as {name} was replaced by another program, so the CPU time of that \
                         process may include some of its successor's. `--sampler timer` keeps them apart."
                    )));
                }
                _ => {}
            },
        }
    }

    fn sample(&mut self, sample: &Sample, time: u64, recorder: &mut Recorder, families: &mut Families) {
        let &Sample { pid, tid, in_kernel, .. } = sample;
        let Some(&opening) = self.opened_on.get(&sample.event) else { return };
        let Some(deep) = families.get_mut(&opening.family).and_then(Family::deep) else { return };
        if *self.counted_by.entry(tid).or_insert(opening) != opening || recorder.tasks.is_held(pid) {
            return;
        }
        recorder.adopt(opening.family, pid, tid, time);
        if !recorder.switches.record(pid, tid, time) || deep.replaces_sample(tid, time, in_kernel) {
            return;
        }
        let (Rate::Period(period) | Rate::Frequency(period)) = self.rate;
        let weight = Weight::events(sample.period.unwrap_or(period));
        // In the midst of an `exec` or an exit there is no user stack to speak of.
        let Some(values) = sample.registers.filter(|_| !(in_kernel && sample.stack.is_empty())) else {
            let stack = recorder.marked(None, Marker::Kernel);
            return recorder.sample(tid, time, stack, false, weight);
        };
        let (registers, start) = x86_64::from_perf(values);
        let (outcome, reach) =
            match recorder.unwind(pid, time, registers, &mut StackCopy { start, bytes: sample.stack }) {
                Err(Cut::OutOfReach) if deep.complete_copy(tid, time, recorder) => (Ok(()), Reach::default()),
                Err(Cut::OutOfReach) => {
                    if self.fills_holes {
                        holes::fill_after(tid, start, sample.stack.len());
                    }
                    (Err(Cut::OutOfReach), deep.note_cut_copy(pid, tid, recorder))
                }
                outcome => (outcome, Reach::default()),
            };
        let stack = recorder.intern(outcome, reach);
        recorder.sample(tid, time, stack, in_kernel, weight);
    }
}

fn deep_stacks<'a>(pid: Pid, recorder: &Recorder, families: &'a mut Families) -> Option<&'a mut DeepStacks> {
    families.get_mut(&recorder.tasks.family(pid)?)?.deep()
}
