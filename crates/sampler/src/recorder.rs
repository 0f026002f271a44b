use rustc_hash::FxHashMap;
use vesper_control::Switchboard;
use vesper_kernel::proc::{self, Mapping, Status};
use vesper_kernel::{Pid, clock};
use vesper_profile::{CutStacks, Marker, Module, Notice, Quality, Update};
use vesper_unwind::{Cut, Frame, Memory, Registers, Unwinder, Unwound};

use crate::code::{AddressMap, LoadedFiles, ModuleImage, Modules, Space};
use crate::cut::{self, Reach};
use crate::family::FamilyId;
use crate::generated::dotnet::{self, Assemblies};
use crate::generated::{Context, GeneratedCode};
use crate::live_memory::LiveMemory;
use crate::switches::Switches;
use crate::tally::{Tally, Weight};
use crate::tasks::Tasks;

/// A build of a thousand programs must not give a thousand warnings.
const MAX_NOTICES: usize = 20;
const MORE_NOTICES: &str =
    "There were more warnings than these 20. Record fewer processes to see the others.";

/// What the sampler has gathered since it was last asked.
pub struct Batch {
    pub update: Update,
    /// The modules of `update`, with their files.
    pub modules: Vec<ModuleImage>,
    /// The events that all samples up to now stand for.
    pub events_so_far: u64,
}

/// A stack that has been interned, and can be charged any number of times.
#[derive(Clone, Copy)]
pub struct Stack {
    path: u32,
    cut: Option<(Cut, Reach)>,
}

/// Turns registers and memory into counted call paths, whichever source they come from.
pub struct Recorder {
    pub tasks: Tasks,
    pub switches: Switches,
    pub samples_lost: u64,
    /// The last stack that was unwound.
    pub unwound: Unwound,
    /// Its frames as the profile shows them.
    shown: Vec<Frame>,
    modules: Modules,
    assemblies: Assemblies,
    unwinder: Unwinder,
    tally: Tally,
    /// For processes whose mappings no one reports. `None` when perf does.
    loaded: Option<FxHashMap<Pid, LoadedFiles>>,
    last_stacks: FxHashMap<Pid, Stack>,
    buffer: Vec<u8>,
    origin_ns: u64,
    samples_taken: u64,
    events: u64,
    cuts: FxHashMap<(Cut, Reach), u64>,
    notices: Vec<Notice>,
}

impl Recorder {
    pub fn new(mappings_are_reported: bool, switchboard: Switchboard, origin_ns: u64) -> Recorder {
        Recorder {
            tasks: Tasks::default(),
            switches: Switches::new(switchboard, origin_ns),
            samples_lost: 0,
            shown: Vec::new(),
            modules: Modules::new(),
            assemblies: Assemblies::default(),
            unwinder: Unwinder::default(),
            tally: Tally::default(),
            loaded: (!mappings_are_reported).then(FxHashMap::default),
            unwound: Unwound::default(),
            last_stacks: FxHashMap::default(),
            buffer: Vec::new(),
            origin_ns,
            samples_taken: 0,
            events: 0,
            cuts: FxHashMap::default(),
            notices: Vec::new(),
        }
    }

    /// From the monotonic clock to the time in the profile.
    pub fn elapsed(&self, clock_ns: u64) -> u64 {
        clock_ns.saturating_sub(self.origin_ns)
    }

    /// Returns the time of the cut, which is later than that of any charge so far.
    pub fn cut(&mut self) -> u64 {
        let time = self.now();
        self.tally.grid.cut(time);
        time
    }

    pub fn slice_end(&self, time: u64) -> u64 {
        self.tally.grid.slice(time).end
    }

    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    pub fn now(&self) -> u64 {
        self.elapsed(clock::now_ns())
    }

    pub fn notice(&mut self, notice: Notice) {
        if !self.notices.contains(&notice) && self.notices.len() <= MAX_NOTICES {
            let is_past_limit = self.notices.len() == MAX_NOTICES;
            self.notices.push(if is_past_limit { Notice::warning(MORE_NOTICES) } else { notice });
        }
    }

    pub fn name(&self, pid: Pid) -> String {
        self.tasks.record(pid).map_or_else(|| format!("process {pid}"), |record| record.name.clone())
    }

    /// Takes in a thread whose start was not seen, and its process if need be.
    pub fn adopt(&mut self, family: FamilyId, pid: Pid, tid: Pid, time: u64) {
        if self.tasks.thread(tid).is_some() {
            return;
        }
        if self.tasks.record(pid).is_none_or(|record| record.end_ns.is_some() || record.unwatched.is_some()) {
            self.tasks.adopt(pid, Status::of(pid).map_or(0, |status| status.parent), time);
            self.tasks.set_family(pid, family);
            self.reload_mappings(pid, tid);
        }
        self.tasks.start_thread(pid, tid, None, time);
    }

    pub fn fork(&mut self, pid: Pid, parent: Pid, time: u64) {
        self.tasks.start_process(pid, parent, time);
        self.switches.forked(pid, parent, time);
    }

    pub fn end_thread(&mut self, tid: Pid, time: u64) {
        self.tasks.end_thread(tid, time);
        self.last_stacks.remove(&tid);
        self.loaded.as_mut().map(|loaded| loaded.remove(&tid));
    }

    pub fn add_mapping(&mut self, pid: Pid, tid: Pid, mapping: &Mapping) {
        if let Some(process) = self.tasks.process(pid) {
            process.map.insert(self.modules.region(tid, mapping, &mut process.rights));
        }
        self.note_mappings(pid, std::slice::from_ref(mapping));
    }

    fn note_mappings(&mut self, pid: Pid, mappings: &[Mapping]) {
        self.with_code(pid, 0, |code, mut context, _, _| {
            for mapping in mappings {
                if let Some(region) = context.map.find(mapping.range.start) {
                    code.note_mapping(mapping, region.module, &mut context);
                }
            }
        });
    }

    fn with_code<T>(
        &mut self,
        pid: Pid,
        time: u64,
        work: impl for<'a> FnOnce(&'a mut GeneratedCode, Context<'a>, &mut Unwinder, &mut Unwound) -> T,
    ) -> Option<T> {
        let (process, mut notices) = (self.tasks.process(pid)?, Vec::new());
        let context = Context {
            pid,
            time_ns: self.origin_ns + time,
            map: &process.map,
            rights: &process.rights,
            modules: &mut self.modules,
            assemblies: &mut self.assemblies,
            notices: &mut notices,
        };
        let result = work(&mut process.generated, context, &mut self.unwinder, &mut self.unwound);
        notices.into_iter().for_each(|notice| self.notice(notice));
        Some(result)
    }

    pub fn reload_mappings(&mut self, pid: Pid, tid: Pid) {
        let Some(mappings) = proc::maps(tid).ok().filter(|mappings| !mappings.is_empty()) else { return };
        let mut map = AddressMap::default();
        let mut rights =
            self.tasks.process(pid).map(|process| process.rights.clone()).unwrap_or_default().latest(tid);
        for mapping in mappings.iter().filter(|mapping| mapping.executable) {
            map.insert(self.modules.region(tid, mapping, &mut rights));
        }
        if let Some(loaded) = &mut self.loaded {
            loaded.insert(pid, LoadedFiles::note(tid, &mappings, &map));
        }
        if let Some(process) = self.tasks.process(pid) {
            (process.map, process.rights) = (map, rights);
        }
        self.note_mappings(pid, &mappings);
    }

    pub fn mapped_modules(&self, pid: Pid) -> impl Iterator<Item = &Module> {
        let regions = self.tasks.map(pid).into_iter().flat_map(AddressMap::regions);
        regions.map(|region| self.modules.module(region.module))
    }

    /// Leaves the frames for [`Recorder::intern`].
    pub fn unwind(
        &mut self,
        pid: Pid,
        time: u64,
        registers: Registers,
        memory: &mut impl Memory,
    ) -> Result<(), Cut> {
        self.unwound.clear();
        let outcome = self.with_code(pid, time, |code, context, unwinder, unwound| {
            unwinder.unwind(registers, &mut Space::new(code, context), memory, unwound)
        });
        outcome.unwrap_or(Err(Cut::Unmapped))
    }

    /// For a thread that is stopped or blocked.
    pub fn unwind_in_place(&mut self, pid: Pid, tid: Pid, registers: Registers) -> Result<(), Cut> {
        let mut buffer = std::mem::take(&mut self.buffer);
        let mut memory = LiveMemory::new(tid, &mut buffer);
        let mut outcome = self.unwind(pid, self.now(), registers, &mut memory);
        let is_current = |files: &LoadedFiles| {
            outcome != Err(Cut::Unmapped) && files.still_hold(tid, &self.unwound.frames)
        };
        if self.loaded.as_ref().is_some_and(|loaded| !loaded.get(&pid).is_some_and(is_current)) {
            self.reload_mappings(pid, tid);
            outcome = self.unwind(pid, self.now(), registers, &mut memory);
        }
        self.buffer = buffer;
        outcome
    }

    pub fn intern(&mut self, outcome: Result<(), Cut>, reach: Reach) -> Stack {
        self.shown.clear();
        self.shown.extend(outcome.is_err().then(|| Modules::marker_frame(Marker::Truncated)));
        dotnet::present(
            self.unwound.frames.iter().rev().copied(),
            &self.modules,
            &self.assemblies,
            &mut self.shown,
        );
        let path = self.tally.path(self.shown.iter().copied());
        let reach = if outcome == Err(Cut::OutOfReach) { reach } else { Reach::default() };
        Stack { path, cut: outcome.err().map(|cut| (cut, reach)) }
    }

    /// A marker beneath a stack, or alone.
    pub fn marked(&mut self, stack: Option<Stack>, marker: Marker) -> Stack {
        let path = self.tally.child(stack.map(|stack| stack.path), Modules::marker_frame(marker));
        Stack { path, cut: stack.and_then(|stack| stack.cut) }
    }

    /// Charges a stack that has just been read.
    pub fn sample(&mut self, tid: Pid, time: u64, stack: Stack, in_kernel: bool, weight: Weight) {
        self.sample_with(tid, time, stack, in_kernel.then_some(Marker::Kernel), weight);
    }

    /// The same, with any marker beneath the stack.
    pub fn sample_with(&mut self, tid: Pid, time: u64, stack: Stack, leaf: Option<Marker>, weight: Weight) {
        self.samples_taken += 1;
        self.last_stacks.insert(tid, stack);
        let stack = leaf.map_or(stack, |marker| self.marked(Some(stack), marker));
        self.charge(tid, time, stack, weight);
    }

    pub fn charge(&mut self, tid: Pid, time: u64, stack: Stack, weight: Weight) {
        let Some(thread) = self.tasks.thread(tid) else { return };
        self.charge_record(thread.record, time, stack, weight);
        self.events = self.events.saturating_add(weight.events);
        self.tasks.note_samples(tid, weight.samples);
    }

    /// Also for a thread that has ended.
    pub fn charge_record(&mut self, thread: u32, time: u64, stack: Stack, weight: Weight) {
        self.tally.add(time, thread, stack.path, weight);
        if let Some(cut) = stack.cut {
            *self.cuts.entry(cut).or_default() += weight.samples;
        }
    }

    pub fn last_stack(&self, tid: Pid) -> Option<Stack> {
        self.last_stacks
            .get(&tid)
            .copied()
            .filter(|_| self.tasks.thread(tid).is_some_and(|thread| thread.samples > 0))
    }

    /// For a thread that has gone on unseen.
    pub fn forget_last_stack(&mut self, tid: Pid) {
        self.last_stacks.remove(&tid);
    }

    /// So that no time after a cut is charged to a stack from before it.
    pub fn forget_last_stacks(&mut self) {
        self.last_stacks.clear();
    }

    pub fn has_new_modules(&self) -> bool {
        self.tally.has_new_modules()
    }

    pub fn take_batch(&mut self, with_events: bool) -> Batch {
        let (mut update, new_modules) = self.tally.take(with_events);
        let mut modules = Vec::new();
        for (key, id) in new_modules {
            self.modules.warning(key, id).into_iter().for_each(|notice| self.notice(notice));
            modules.push(self.modules.hand_over(key, id));
        }
        update.modules = modules.iter().map(|described| described.module.clone()).collect();
        (update.processes, update.threads) = self.tasks.take_changes();
        update.quality = Some(Quality {
            probe_cost_ps: None,
            probed_modules: Vec::new(),
            samples_taken: self.samples_taken,
            samples_lost: self.samples_lost,
            cut_stacks: self.cut_stacks(),
            notices: self.notices.clone(),
        });
        Batch { update, modules, events_so_far: self.events }
    }

    fn cut_stacks(&self) -> Vec<CutStacks> {
        let name = |key| self.modules.module(key).name().into_owned();
        cut::summed(
            self.cuts.iter().map(|(&(cut, reach), &samples)| (cut::reason(cut, reach, name), samples)),
        )
    }
}
