use crate::{
    Extremes, Heap, HeapMetric, Location, LockMetric, LockWait, Mark, Method, Module, ModuleKind, PathNode,
    Process, Profile, Quality, Run, SingleCalls, Slice, Symbols, Thread,
};

/// Each node of a view has a figure for each.
const MOST_METRICS: usize = 128;

/// What changed in a profile.
///
/// `run` and `quality` replace the old ones. A process, thread or module replaces the record with its
/// id, or takes the next one. All else is appended, with ids that count from the start of the profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Update {
    pub run: Option<Run>,
    pub quality: Option<Quality>,
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    pub modules: Vec<Module>,
    pub locations: Vec<Location>,
    pub paths: Vec<PathNode>,
    pub slices: Vec<Slice>,
    pub extremes: Vec<Extremes>,
    /// One that cuts shortens the slices that straddle it, in this update and in earlier ones.
    pub marks: Vec<Mark>,
    pub symbols: Symbols,
    pub heap: Heap,
    pub single_calls: SingleCalls,
    pub lock_waits: Vec<LockWait>,
}

/// An update that does not fit the profile. It names the table at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its {0} are inconsistent")]
pub struct Inconsistency(pub(crate) &'static str);

impl Profile {
    /// Applies the whole update, or none of it.
    pub fn apply(&mut self, update: Update) -> Result<(), Inconsistency> {
        self.check_tables(&update)?;
        self.sum = self.sum_with(&update).ok_or(Inconsistency("totals"))?;
        if let Some(run) = update.run {
            self.run = run;
        }
        if let Some(quality) = update.quality {
            self.quality = quality;
        }
        upsert(&mut self.processes, update.processes, |process| process.id);
        upsert(&mut self.threads, update.threads, |thread| thread.id);
        upsert(&mut self.modules, update.modules, |module| module.id);
        self.locations.extend(update.locations);
        self.paths.extend(update.paths);
        self.slices.extend(update.slices);
        self.extremes.extend(update.extremes);
        self.cutter.cut(&mut self.slices, &update.marks);
        self.marks.extend(update.marks);
        self.add_single_calls(update.single_calls);
        self.heap.classes.extend(update.heap.classes);
        self.heap.sizes.extend(update.heap.sizes);
        self.heap.deaths.extend(update.heap.deaths);
        self.lock_waits.extend(update.lock_waits);
        self.symbols.files.extend(update.symbols.files);
        self.symbols.functions.extend(update.symbols.functions);
        self.symbols.sites.extend(update.symbols.sites);
        Ok(())
    }

    fn sum_with(&self, update: &Update) -> Option<u64> {
        let columns = update.slices.iter().flat_map(|slice| &slice.columns);
        columns.flat_map(|column| &column.values).try_fold(self.sum, |sum, &value| sum.checked_add(value))
    }

    fn check_tables(&self, update: &Update) -> Result<(), Inconsistency> {
        let require = |table, holds: bool| if holds { Ok(()) } else { Err(Inconsistency(table)) };
        let within = |id: u32, length: usize| (id as usize) < length;

        let run = update.run.as_ref().unwrap_or(&self.run);
        let same_columns = self.slices.is_empty() || run.metrics.len() == self.run.metrics.len();
        require("settings", Method::try_from(run.method).is_ok() && !run.metrics.is_empty() && same_columns)?;
        require("metrics, which are past the limit of 128,", run.metrics.len() <= MOST_METRICS)?;

        let has_heap_metrics =
            run.metrics.iter().map(|it| &*it.name).eq(HeapMetric::ALL.map(HeapMetric::name));
        require("settings", run.method() != Method::Memory || has_heap_metrics)?;
        require("settings", !run.is_contention() || run.metrics == LockMetric::metrics())?;

        let processes = grown(&self.processes, &update.processes, |process| process.id, "processes")?;
        let threads = grown(&self.threads, &update.threads, |thread| thread.id, "threads")?;
        let modules = grown(&self.modules, &update.modules, |module| module.id, "modules")?;
        let locations = self.locations.len() + update.locations.len();
        let paths = self.paths.len() + update.paths.len();
        require("processes", update.processes.iter().all(|p| p.parent.is_none_or(|parent| parent < p.id)))?;
        require("threads", update.threads.iter().all(|thread| within(thread.process, processes)))?;
        require("modules", update.modules.iter().all(|module| ModuleKind::try_from(module.kind).is_ok()))?;
        require("locations", update.locations.iter().all(|location| within(location.module, modules)))?;

        let path_fits = |(node, id): (&PathNode, usize)| {
            within(node.location, locations) && node.parent.is_none_or(|parent| within(parent, id))
        };
        require("call paths", update.paths.iter().zip(self.paths.len()..).all(path_fits))?;

        let (heap, classes) = (&update.heap, self.heap.classes.len() + update.heap.classes.len());
        require("heap sizes", heap.sizes.iter().all(|size| within(size.process, processes)))?;
        require(
            "lifetimes",
            heap.deaths.iter().all(|of| within(of.process, processes) && within(of.class, classes)),
        )?;

        let wait_fits =
            |of: &LockWait| within(of.thread, threads) && within(of.path, paths) && within(of.class, classes);
        require("waits", update.lock_waits.iter().all(wait_fits))?;
        require("locks", heap.classes.iter().filter_map(|class| class.path).all(|path| within(path, paths)))?;

        let slice_fits = |slice: &Slice| {
            let rows = slice.paths.len();
            slice.threads.len() == rows
                && (slice.classes.is_empty() || slice.classes.len() == rows)
                && slice.classes.iter().all(|&class| within(class, classes))
                && slice.columns.len() == run.metrics.len()
                && slice.columns.iter().all(|column| column.values.len() == rows)
                && slice.threads.iter().all(|&thread| within(thread, threads))
                && slice.paths.iter().all(|&path| within(path, paths))
        };
        require("slices", update.slices.iter().all(slice_fits))?;
        let extremes_fit = |of: &Extremes| within(of.thread, threads) && within(of.path, paths);
        require("call times", update.extremes.iter().all(extremes_fit))?;

        require("single calls", update.single_calls.fit(threads, locations, paths))?;

        let mut noticed = update.quality.iter().flat_map(|quality| &quality.notices).filter_map(|n| n.module);
        require("notices", noticed.all(|module| within(module, modules)))?;

        let (old, new) = (&self.symbols, &update.symbols);
        let known_file =
            |file: Option<u32>| file.is_none_or(|id| within(id, old.files.len() + new.files.len()));
        let functions = old.functions.len() + new.functions.len();
        let mut frames = new.sites.iter().flat_map(|site| &site.frames);
        require("functions", new.functions.iter().all(|f| within(f.module, modules) && known_file(f.file)))?;
        require("lines", frames.all(|frame| within(frame.function, functions) && known_file(frame.file)))?;
        require("lines", new.sites.iter().all(|site| !site.frames.is_empty()))?;
        require("lines", old.sites.len() + new.sites.len() <= locations)
    }
}

/// The length of a table after `records` are put in it.
fn grown<T>(
    table: &[T],
    records: &[T],
    id: fn(&T) -> u32,
    name: &'static str,
) -> Result<usize, Inconsistency> {
    records.iter().try_fold(table.len(), |length, record| match id(record) as usize {
        id if id <= length => Ok(length.max(id + 1)),
        _ => Err(Inconsistency(name)),
    })
}

fn upsert<T>(table: &mut Vec<T>, records: Vec<T>, id: fn(&T) -> u32) {
    for record in records {
        match table.get_mut(id(&record) as usize) {
            Some(old) => *old = record,
            None => table.push(record),
        }
    }
}
