//! Sketches of instrumented runs.

use vesper_profile::{
    Column, Extremes, Instrumentation, LocationKind, Method, Metric, ProbedModule, Quality, Run, Slice,
    Timing, Unit,
};

use super::{MS, Sketch};

const SLICE_MS: u64 = 100;

impl Sketch {
    /// In place of sampling. Rows go to one slice until [`Sketch::next_slice`].
    pub fn instrumented(mut self, timing: Timing, counters: &[&str]) -> Sketch {
        let time =
            |name: &str, estimated| Metric { name: name.into(), unit: Unit::Nanoseconds.into(), estimated };
        let mut metrics = match timing {
            Timing::Counts => vec![Metric::count(Metric::CALLS)],
            Timing::Exact | Timing::Adaptive => vec![
                time(Metric::ELAPSED, false),
                time(Metric::APPLICATION, true),
                Metric::count(Metric::CALLS),
                time(Metric::PROBE, false),
            ],
        };
        if timing == Timing::Adaptive {
            metrics.extend([time(Metric::ESTIMATED, false), Metric::count(Metric::UNTIMED)]);
        }
        metrics.extend(counters.iter().map(|name| Metric::count(name)));
        self.update.run = self.update.run.map(|run| Run {
            method: Method::Instrument.into(),
            metrics,
            sampling: None,
            instrumentation: Some(Instrumentation {
                timing: timing.into(),
                selection: Some(Default::default()),
                ..Instrumentation::default()
            }),
            ..run
        });
        self.update.quality = Some(Quality {
            probe_cost_ps: (timing != Timing::Counts).then_some(20_000),
            probed_modules: vec![ProbedModule { path: "/src/app".into(), probed: 12, ..Default::default() }],
            ..Quality::default()
        });
        self.next_slice()
    }

    pub fn next_slice(mut self) -> Sketch {
        let metrics = self.update.run.as_ref().map_or(0, |run| run.metrics.len());
        let (start_ns, columns) = (self.now_ns, vec![Column::default(); metrics]);
        self.update.slices.push(Slice { start_ns, length_ns: SLICE_MS * MS, columns, ..Slice::default() });
        self.spend(SLICE_MS, SLICE_MS, 0)
    }

    /// A path that was entered `count` times, and ran for `own_ns` in all. It is written as for `samples`.
    pub fn calls(mut self, stack: &str, count: u64, own_ns: u64) -> Sketch {
        let (path, thread) = (self.path(stack), self.update.threads.len() as u32 - 1);
        self.update.locations.iter_mut().for_each(|location| location.kind = LocationKind::Function);
        let slice = self.update.slices.last_mut().expect("`instrumented` added one");
        slice.threads.push(thread);
        slice.paths.push(path);
        slice.columns.iter_mut().for_each(|column| column.values.push(0));
        self.with(Metric::CALLS, count).with(Metric::ELAPSED, own_ns).with(Metric::APPLICATION, own_ns)
    }

    /// As [`Sketch::calls`], for a path whose calls were only counted.
    pub fn untimed(self, stack: &str, count: u64, own_ns: u64) -> Sketch {
        self.calls(stack, count, own_ns).with(Metric::UNTIMED, count).with(Metric::ESTIMATED, own_ns)
    }

    /// Sets a metric of the last row, if the run has it.
    pub fn with(mut self, metric: &str, value: u64) -> Sketch {
        let metrics = self.update.run.iter().flat_map(|run| &run.metrics);
        let columns = self.update.slices.last_mut().into_iter().flat_map(|slice| &mut slice.columns);
        let named = columns.zip(metrics).filter(|(_, of)| of.name == metric);
        named.filter_map(|(column, _)| column.values.last_mut()).for_each(|last| *last = value);
        self
    }

    /// The shortest and the longest call of the last row.
    pub fn lasting(mut self, min_ns: u64, max_ns: u64) -> Sketch {
        let slice = self.update.slices.last().expect("`instrumented` added one");
        let last = slice.threads.last().zip(slice.paths.last());
        let of = |(&thread, &path)| Extremes { thread, path, min_ns: Some(min_ns), max_ns };
        self.update.extremes.extend(last.map(of));
        self
    }

    pub fn also_inlined(mut self, name: &str, places: u32) -> Sketch {
        let named = self.update.symbols.functions.iter_mut().filter(|function| function.name == name);
        named.for_each(|function| function.inlined_at = places);
        self
    }
}
