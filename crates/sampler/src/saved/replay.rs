use rustc_hash::FxHashMap;
use vesper_image::MappedAddress;
use vesper_profile::{CutStacks, Marker, Metric, Notice, Quality, Run, Sampling};
use vesper_unwind::{AddressSpace, CodeAddress, Cut, Frame, StackCopy, Unwinder, Unwound};

use super::code::{Files, Space};
use super::event::{Event, Sample};
use super::fields::Fields;
use super::header::Header;
use super::stream::{Ending, Record, SAMPLE};
use super::tasks::Tasks;
use super::{Finder, PerfDataError};
use crate::code::Modules;
use crate::cut::{self, Reach};
use crate::tally::{Tally, Weight};
use crate::{Batch, from_perf};

const MAP: u32 = 1;
const LOST: u32 = 2;
const NAME: u32 = 3;
const EXIT: u32 = 4;
const THROTTLE: u32 = 5;
const FORK: u32 = 7;
const MAP_2: u32 = 10;
const LOST_SAMPLES: u32 = 13;

const MODE: u16 = 7;
const USER_MODE: u16 = 2;
const IS_EXEC: u16 = 1 << 13;
const IS_DATA: u16 = 1 << 13;
const HAS_BUILD_ID: u16 = 1 << 14;

/// In a call chain, the words from here up say whose addresses follow.
const FIRST_CONTEXT: u64 = -4095i64 as u64;
const USER_CONTEXT: u64 = -512i64 as u64;

const MOST_PATHS: u32 = 20_000_000;
const MOST_TASK_BYTES: usize = 1 << 30;
const MOST_MODULE_NOTICES: usize = 20;

pub struct Replay<'a> {
    header: &'a Header,
    chosen: usize,
    files: Files<'a>,
    tasks: Tasks,
    unwinder: Unwinder,
    unwound: Unwound,
    tally: Tally,
    origin: Option<u64>,
    duration_ns: u64,
    /// By event.
    samples: Vec<u64>,
    events: u64,
    /// The least and the greatest.
    periods: (u64, u64),
    cuts: FxHashMap<Cut, u64>,
    /// Newer versions of perf state the same loss in two ways.
    lost: [u64; 2],
    unreadable: u64,
    was_throttled: bool,
}

impl<'a> Replay<'a> {
    pub fn new(header: &'a Header, chosen: usize, find: Finder<'a>) -> Replay<'a> {
        Replay {
            header,
            chosen,
            files: Files::new(find),
            tasks: Tasks::default(),
            unwinder: Unwinder::default(),
            unwound: Unwound::default(),
            tally: Tally::default(),
            origin: None,
            duration_ns: 0,
            samples: vec![0; header.events.len()],
            events: 0,
            periods: (u64::MAX, 0),
            cuts: FxHashMap::default(),
            lost: [0; 2],
            unreadable: 0,
            was_throttled: false,
        }
    }

    pub fn first_sampled_event(&self) -> Option<usize> {
        self.samples.iter().position(|&samples| samples > 0)
    }

    pub fn take(&mut self, record: &Record) -> Result<(), PerfDataError> {
        // What perf makes up for the state at its start has no time.
        self.origin = self.origin.or(Some(record.time).filter(|&time| time > 0));
        let time = record.time.saturating_sub(self.origin.unwrap_or(0)).min(i64::MAX as u64);
        self.duration_ns = self.duration_ns.max(time + 1);
        let understood = match record.kind {
            SAMPLE => {
                let sample = self.header.events[record.event].sample(&record.body);
                self.samples[record.event] += u64::from(sample.is_some());
                if let Some(sample) = sample.as_ref().filter(|_| record.event == self.chosen) {
                    self.sample(sample, record.misc & MODE == USER_MODE, time)?;
                }
                sample.map(drop)
            }
            _ => self.change(record, time),
        };
        self.unreadable += u64::from(understood.is_none());
        if self.tasks.copied_bytes > MOST_TASK_BYTES {
            return Err(PerfDataError::Limit("1 GiB for its processes, threads and their mappings"));
        }
        Ok(())
    }

    fn change(&mut self, record: &Record, time: u64) -> Option<()> {
        let mut fields = Fields(&record.body);
        match record.kind {
            MAP | MAP_2 if record.misc & MODE == USER_MODE && record.misc & IS_DATA == 0 => {
                let (pid, _) = (fields.u32()?, fields.u32()?);
                let (start, length, offset) = (fields.u64()?, fields.u64()?, fields.u64()?);
                let identity = fields.bytes(if record.kind == MAP_2 { 32 } else { 0 })?;
                let path = fields.text();
                let build_id = match identity {
                    [length, _, _, _, id @ ..] if record.misc & HAS_BUILD_ID != 0 => {
                        id.get(..usize::from(*length))?
                    }
                    _ => self.header.build_ids.get(path).map_or(&[][..], |id| id),
                };
                let region =
                    self.files.region(start..start.checked_add(length.max(1))?, offset, path, build_id);
                self.tasks.add_mapping(pid, region, path);
            }
            NAME => {
                let (pid, tid) = (fields.u32()?, fields.u32()?);
                let name = String::from_utf8_lossy(fields.text()).into_owned();
                match record.misc & IS_EXEC {
                    0 => self.tasks.rename(pid, tid, name),
                    _ => self.tasks.exec(pid, name, time),
                }
            }
            FORK | EXIT => {
                let (pid, parent_pid, tid, parent_tid) =
                    (fields.u32()?, fields.u32()?, fields.u32()?, fields.u32()?);
                match record.kind {
                    FORK => self.tasks.fork((pid, tid), (parent_pid, parent_tid), time),
                    _ => self.tasks.exit(pid, tid, time),
                }
            }
            LOST => self.lost[0] = self.lost[0].saturating_add(Fields::at(fields.0, 8).u64()?),
            LOST_SAMPLES => self.lost[1] = self.lost[1].saturating_add(fields.u64()?),
            THROTTLE => self.was_throttled = true,
            _ => {}
        }
        Some(())
    }

    fn sample(&mut self, sample: &Sample, is_user: bool, time: u64) -> Result<(), PerfDataError> {
        self.events =
            self.events.checked_add(sample.period).ok_or(PerfDataError::Damaged("its periods overflow"))?;
        self.periods = (self.periods.0.min(sample.period), self.periods.1.max(sample.period));
        let (thread, map) = self.tasks.sampled(sample.pid, sample.tid);
        let mut space = Space { map, files: &self.files };
        self.unwound.clear();
        let outcome = match sample.registers.filter(|_| !sample.stack.is_empty()).map(from_perf) {
            Some((registers, start)) => {
                let mut memory = StackCopy { start, bytes: sample.stack };
                self.unwinder.unwind(registers, &mut space, &mut memory, &mut self.unwound)
            }
            None => {
                let outcome = follow_chain(sample, is_user, &space, &mut self.unwound.frames);
                let lacks_copy = is_user && self.header.events[self.chosen].has_stack_copies();
                if lacks_copy && self.unwound.frames.len() == 1 { Err(Cut::OutOfReach) } else { outcome }
            }
        };
        outcome.err().into_iter().for_each(|cut| *self.cuts.entry(cut).or_default() += 1);
        let root = outcome.is_err().then(|| Modules::marker_frame(Marker::Truncated));
        let kernel = (!is_user).then(|| Modules::marker_frame(Marker::Kernel));
        let path =
            self.tally.path(root.into_iter().chain(self.unwound.frames.iter().rev().copied()).chain(kernel));
        self.tally.add(time, thread, path, Weight::events(sample.period));
        if path < MOST_PATHS { Ok(()) } else { Err(PerfDataError::Limit("20 million call paths")) }
    }

    pub fn finish(mut self, ending: Ending) -> Result<Batch, PerfDataError> {
        let (header, taken) = (self.header, self.samples[self.chosen]);
        let event = &header.events[self.chosen];
        match ending {
            Ending::Broken if taken == 0 => {
                return Err(PerfDataError::Damaged("it breaks off before any sample"));
            }
            _ if taken == 0 => return Err(PerfDataError::NoSamples(event.name.clone())),
            _ => {}
        }
        let period = Some(self.periods.0).filter(|&least| least == self.periods.1);
        let period_ns = period.filter(|_| event.is_clock);
        let (mut update, modules) = self.tally.take(period_ns.is_none());
        let mut notices = self.notices(event, ending);
        notices.extend(
            modules.iter().filter_map(|&(key, id)| self.files.doubt(key, id)).take(MOST_MODULE_NOTICES),
        );
        let events = period_ns.is_none().then(|| Metric::count(Metric::EVENTS));
        let program =
            header.command.iter().position(|word| word == "--").map(|at| header.command[at + 1..].to_vec());
        update.run = Some(Run {
            metrics: events.into_iter().chain([Metric::count(Metric::SAMPLES)]).collect(),
            sampling: Some(Sampling {
                event: if period_ns.is_some() { "cpu".to_owned() } else { event.name.clone() },
                period_ns,
                period_events: period.filter(|_| period_ns.is_none()),
                sampler: "perf".to_owned(),
                includes_kernel: event.includes_kernel(),
            }),
            command: program.unwrap_or_default(),
            duration_ns: self.duration_ns,
            cores: header.cores,
            kernel: header.kernel.clone(),
            host: header.host.clone(),
            imported_from: Some("perf.data".to_owned()),
            ..Run::default()
        });
        let samples_lost = self.lost[0].max(self.lost[1]);
        let cut_stacks = self.cut_stacks();
        update.quality =
            Some(Quality { samples_taken: taken, samples_lost, cut_stacks, notices, ..Quality::default() });
        (update.processes, update.threads) = (self.tasks.processes, self.tasks.threads);
        let modules = modules.into_iter().map(|(key, id)| self.files.get(key).hand_over(id));
        Ok(Batch { update, modules: modules.collect(), events_so_far: self.events })
    }

    fn cut_stacks(&self) -> Vec<CutStacks> {
        let reason = |cut| match cut {
            Cut::OutOfReach => {
                "they went on past perf's copy, which `--call-graph dwarf,65528` makes longer".into()
            }
            _ => cut::reason(cut, Reach::default(), |key| self.files.get(key).module.name().into_owned()),
        };
        cut::summed(self.cuts.iter().map(|(&cut, &samples)| (reason(cut), samples)))
    }

    fn notices(&self, event: &Event, ending: Ending) -> Vec<Notice> {
        let others = self.header.events.iter().zip(&self.samples).enumerate();
        let others = others.filter(|&(index, (_, &samples))| index != self.chosen && samples > 0);
        let others = others.map(|(_, (event, _))| &*event.name).collect::<Vec<_>>().join(", ");
        let stacks = match event.has_chains() {
            true => {
                "perf followed frame pointers, so wherever code has none, a caller is missing without a sign."
            }
            false => "perf recorded no stacks, so functions have no callers.",
        };
        let texts = [
            (ending == Ending::Broken || self.header.is_unfinished).then(|| {
                "The perf.data file is cut short or damaged, so this is only what comes before that."
                    .to_owned()
            }),
            (self.unreadable > 0).then(|| format!("{} damaged records were left out.", self.unreadable)),
            (!others.is_empty()).then(|| {
                format!(
                    "These are the samples of {}. For those of {others}, import with --event.",
                    event.name
                )
            }),
            (!event.has_stack_copies())
                .then(|| format!("{stacks} For whole stacks, give it `--call-graph dwarf`.")),
            self.was_throttled
                .then(|| "The kernel throttled sampling, so busy stretches have too few samples.".into()),
        ];
        texts.into_iter().flatten().map(Notice::warning).collect()
    }
}

/// The user's part of the chain that the kernel walked, or else the sampled address alone.
fn follow_chain(sample: &Sample, is_user: bool, space: &Space, frames: &mut Vec<Frame>) -> Result<(), Cut> {
    let words = sample.chain.iter().map(|word| u64::from_le_bytes(*word));
    let user = words.skip_while(|&word| word != USER_CONTEXT).skip(1);
    // A program's first frame has a null return address.
    let mut user = user.take_while(|&word| word != 0 && word < FIRST_CONTEXT).peekable();
    let alone = (is_user && user.peek().is_none()).then_some(sample.ip);
    for address in alone.into_iter().chain(user).map(MappedAddress) {
        let is_call = !frames.is_empty();
        let address = if is_call {
            CodeAddress::ReturnAddress(address)
        } else {
            CodeAddress::InstructionPointer(address)
        };
        let code = space.code_at(address.lookup()).ok_or(Cut::Unmapped)?;
        frames.push(Frame { module: code.module, address: code.address, is_call });
    }
    Ok(())
}
