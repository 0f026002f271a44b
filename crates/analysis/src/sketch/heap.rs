use vesper_profile::{Class, Column, Deaths, Generation, HeapMetric, HeapSize, Method, Slice};

use super::{MS, Sketch};

impl Sketch {
    pub fn of_memory(mut self, period_bytes: Option<u64>) -> Sketch {
        if let Some(run) = &mut self.update.run {
            (run.method, run.sampling, run.period_bytes) = (Method::Memory.into(), None, period_bytes);
            run.metrics = HeapMetric::metrics(period_bytes.is_some());
        }
        self
    }

    /// In 10 ms, objects of a type and a size. `fates` counts those that die in each generation, and then those
    /// that live to the end. All are live at the peak.
    pub fn objects(mut self, stack: &str, (name, size): (&str, u64), fates: [u64; 5]) -> Sketch {
        let (path, process) = (self.path(stack), self.update.processes.len() as u32 - 1);
        let (heap, class) = (&mut self.update.heap, Class::of_type(name));
        let class = heap.classes.iter().position(|known| *known == class).unwrap_or_else(|| {
            heap.classes.push(class);
            heap.classes.len() - 1
        }) as u32;
        let generations = [Generation::Zero, Generation::One, Generation::Two, Generation::Large];
        for (generation, instances) in generations.into_iter().zip(fates) {
            heap.deaths.push(Deaths {
                process,
                class,
                generation: generation.into(),
                instances,
                bytes: instances * size,
            });
        }
        let (all, [.., live]) = (fates.iter().sum::<u64>(), fates);
        let bytes = heap.sizes.last().map_or(0, |size| size.bytes) + all * size;
        let time_ns = self.now_ns + 10 * MS;
        heap.sizes.push(HeapSize { process, time_ns, bytes, highest_bytes: bytes, mapped_bytes: 0 });
        let value = |metric| match metric {
            HeapMetric::Allocations => all,
            HeapMetric::Bytes | HeapMetric::PeakBytes => all * size,
            HeapMetric::LiveAllocations => live,
            HeapMetric::LiveBytes | HeapMetric::HeldBytes => live * size,
            _ => 0,
        };
        self.update.slices.push(Slice {
            start_ns: self.now_ns,
            length_ns: 10 * MS,
            threads: vec![self.update.threads.len() as u32 - 1],
            paths: vec![path],
            classes: vec![class],
            columns: HeapMetric::ALL.map(|metric| Column { values: vec![value(metric)] }).into(),
            held_until_ns: None,
        });
        self.spend(10, 10, 0)
    }
}
