//! A long recording as a series of profiles, each of which opens alone.

use crate::{Heap, HeapMetric, Process, Profile, Quality, Symbols, Thread, Update, Usage};

/// The moment at which a part begins, with the counts that the recorder had reached by then.
#[derive(Clone, Debug, Default)]
pub struct Seam {
    pub time_ns: u64,
    pub quality: Quality,
    pub usage: Usage,
}

impl Seam {
    /// Makes the update's times and counts start from here. What cannot be divided between parts becomes unknown.
    pub fn shift(&self, update: &mut Update) {
        let shift = |time_ns: &mut u64| *time_ns = time_ns.saturating_sub(self.time_ns);
        if let Some(run) = &mut update.run {
            run.started_unix_ns += self.time_ns;
            shift(&mut run.duration_ns);
        }
        update.quality.iter_mut().for_each(|quality| self.subtract_from(quality));
        for process in &mut update.processes {
            if process.start_ns < self.time_ns {
                (process.cpu_ns, process.kernel_ns) = (None, None);
            }
            process.end_ns.iter_mut().chain([&mut process.start_ns]).for_each(shift);
        }
        for thread in &mut update.threads {
            thread.end_ns.iter_mut().chain([&mut thread.start_ns]).for_each(shift);
        }
        // A sample that was taken just before the seam can be read just after it, and then counts for this part.
        for slice in &mut update.slices {
            let mut end_ns = slice.end_ns();
            [&mut end_ns, &mut slice.start_ns].into_iter().for_each(shift);
            slice.length_ns = end_ns - slice.start_ns;
            slice.held_until_ns.iter_mut().for_each(shift);
        }
        update.heap.sizes.iter_mut().for_each(|size| shift(&mut size.time_ns));
        update.lock_waits.iter_mut().flat_map(|wait| [&mut wait.start_ns, &mut wait.end_ns]).for_each(shift);
        update.extremes.clear();
        update.single_calls.shift(self.time_ns);
        for mark in &mut update.marks {
            shift(&mut mark.time_ns);
            let since = |now: Option<u64>, then: Option<u64>| Some(now?.saturating_sub(then?));
            mark.usage = mark.usage.map(|usage| Usage {
                cpu_ns: since(usage.cpu_ns, self.usage.cpu_ns),
                context_switches: since(usage.context_switches, self.usage.context_switches),
                read_bytes: since(usage.read_bytes, self.usage.read_bytes),
                written_bytes: since(usage.written_bytes, self.usage.written_bytes),
                ..usage
            });
        }
    }

    fn subtract_from(&self, quality: &mut Quality) {
        quality.samples_taken = quality.samples_taken.saturating_sub(self.quality.samples_taken);
        quality.samples_lost = quality.samples_lost.saturating_sub(self.quality.samples_lost);
        quality.cut_stacks.retain_mut(|cut| {
            let earlier = self.quality.cut_stacks.iter().find(|earlier| earlier.reason == cut.reason);
            cut.samples = cut.samples.saturating_sub(earlier.map_or(0, |earlier| earlier.samples));
            cut.samples > 0
        });
    }
}

/// Which records of a table stay, and the ids that they get.
struct Kept(Vec<Option<u32>>);

impl Kept {
    fn new(length: usize, wanted: impl Iterator<Item = u32>) -> Kept {
        let mut ids = vec![None; length];
        wanted.for_each(|id| ids[id as usize] = Some(0));
        ids.iter_mut().flatten().zip(0..).for_each(|(id, next)| *id = next);
        Kept(ids)
    }

    fn thin<T>(&self, table: &mut Vec<T>) {
        let mut ids = self.0.iter();
        table.retain(|_| ids.next().is_some_and(Option::is_some));
    }

    fn renumber(&self, id: &mut u32) {
        *id = self.0[*id as usize].expect("what is referred to is kept");
    }
}

impl Profile {
    /// Whether it has allocations, but was closed or cut before any process's live blocks were written.
    pub fn lacks_live_figures(&self) -> bool {
        let has = |metric: HeapMetric| {
            let mut columns = self.slices.iter().filter_map(|slice| slice.columns.get(metric as usize));
            columns.any(|column| column.values.iter().any(|&value| value != 0))
        };
        self.run.is_memory()
            && has(HeapMetric::Bytes)
            && !has(HeapMetric::PeakBytes)
            && !has(HeapMetric::LiveBytes)
    }

    /// The first update of the part that follows this one: every table, under the same ids, and no figures.
    pub fn sequel(&self) -> Update {
        let mut update = Update {
            run: Some(self.run.clone()),
            quality: Some(self.quality.clone()),
            processes: self.processes.clone(),
            threads: self.threads.clone(),
            modules: self.modules.clone(),
            locations: self.locations.clone(),
            paths: self.paths.clone(),
            symbols: self.symbols.clone(),
            heap: Heap { classes: self.heap.classes.clone(), ..Heap::default() },
            ..Update::default()
        };
        let (time_ns, quality) = (self.run.duration_ns, self.quality.clone());
        Seam { time_ns, quality, ..Seam::default() }.shift(&mut update);
        update
    }

    /// Ends the slices with the run, and drops what only earlier parts have a use for. No update fits it afterwards.
    pub fn prune(&mut self) {
        for slice in &mut self.slices {
            slice.length_ns = slice.length_ns.min(self.run.duration_ns.saturating_sub(slice.start_ns));
        }
        self.prune_tasks();
        self.prune_paths();
        self.prune_symbols();
    }

    fn prune_tasks(&mut self) {
        let Profile { processes, threads, slices, extremes, heap, lock_waits, single_calls, .. } = self;
        let is_alive = |process: &&Process| process.end_ns != Some(0);
        let ran =
            |thread: &&Thread| thread.end_ns != Some(0) && is_alive(&&processes[thread.process as usize]);
        let in_slices = slices.iter_mut().flat_map(|slice| &mut slice.threads);
        let in_slices = in_slices.chain(single_calls.threads_mut());
        let in_slices = in_slices.chain(lock_waits.iter_mut().map(|wait| &mut wait.thread));
        let references: Vec<&mut u32> =
            in_slices.chain(extremes.iter_mut().map(|of| &mut of.thread)).collect();
        let wanted = threads.iter().filter(ran).map(|thread| thread.id);
        let kept = Kept::new(threads.len(), wanted.chain(references.iter().map(|id| **id)));
        kept.thin(threads);
        references
            .into_iter()
            .chain(threads.iter_mut().map(|it| &mut it.id))
            .for_each(|id| kept.renumber(id));

        let wanted = processes.iter().filter(is_alive).map(|process| process.id);
        let of_heap = heap.sizes.iter_mut().map(|size| &mut size.process);
        let of_heap = of_heap.chain(heap.deaths.iter_mut().map(|deaths| &mut deaths.process));
        let references: Vec<&mut u32> = threads.iter_mut().map(|it| &mut it.process).chain(of_heap).collect();
        let kept = Kept::new(processes.len(), wanted.chain(references.iter().map(|id| **id)));
        kept.thin(processes);
        references.into_iter().for_each(|id| kept.renumber(id));
        for process in processes {
            kept.renumber(&mut process.id);
            process.parent = process.parent.and_then(|parent| kept.0[parent as usize]);
        }
    }

    fn prune_paths(&mut self) {
        let Profile { paths, locations, slices, extremes, symbols, heap, single_calls, lock_waits, .. } =
            self;
        let in_slices = slices.iter_mut().flat_map(|slice| &mut slice.paths);
        let in_slices = in_slices.chain(lock_waits.iter_mut().map(|wait| &mut wait.path));
        let in_slices = in_slices.chain(heap.classes.iter_mut().flat_map(|class| &mut class.path));
        let in_slices = in_slices.chain(single_calls.paths_mut());
        let references: Vec<&mut u32> = in_slices.chain(extremes.iter_mut().map(|of| &mut of.path)).collect();
        let mut is_used = vec![false; paths.len()];
        for &&mut path in &references {
            let mut next = Some(path);
            while let Some(id) = next.filter(|&id| !std::mem::replace(&mut is_used[id as usize], true)) {
                next = paths[id as usize].parent;
            }
        }
        let kept =
            Kept::new(paths.len(), (0..).zip(is_used).filter_map(|(id, is_used)| is_used.then_some(id)));
        kept.thin(paths);
        references
            .into_iter()
            .chain(paths.iter_mut().flat_map(|it| &mut it.parent))
            .for_each(|id| kept.renumber(id));

        let of_lengths = single_calls.lengths.iter().map(|it| it.location);
        let kept = Kept::new(locations.len(), paths.iter().map(|node| node.location).chain(of_lengths));
        single_calls.lengths.iter_mut().for_each(|it| kept.renumber(&mut it.location));
        kept.thin(locations);
        kept.thin(&mut symbols.sites);
        paths.iter_mut().for_each(|node| kept.renumber(&mut node.location));
    }

    fn prune_symbols(&mut self) {
        let Symbols { files, functions, sites } = &mut self.symbols;
        let mut frames: Vec<_> = sites.iter_mut().flat_map(|site| &mut site.frames).collect();
        let kept = Kept::new(functions.len(), frames.iter().map(|frame| frame.function));
        kept.thin(functions);
        frames.iter_mut().for_each(|frame| kept.renumber(&mut frame.function));

        let of_frames = frames.into_iter().flat_map(|frame| &mut frame.file);
        let references: Vec<&mut u32> =
            of_frames.chain(functions.iter_mut().flat_map(|it| &mut it.file)).collect();
        let kept = Kept::new(files.len(), references.iter().map(|id| **id));
        kept.thin(files);
        references.into_iter().for_each(|id| kept.renumber(id));
    }
}
