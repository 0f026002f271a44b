use std::ops::Range;

use vesper_profile::HeapSize;

use crate::Selection;
use crate::figures::share;

/// The heaps of the chosen processes together. It holds until the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeapPoint {
    pub time_ns: u64,
    pub bytes: u64,
    /// The most since the one before.
    pub highest_bytes: u64,
    pub mapped_bytes: u64,
}

impl HeapPoint {
    /// The largest size in each of so many equal parts of the time.
    pub fn heights(points: &[HeapPoint], time: Range<u64>, parts: usize) -> Vec<u64> {
        let (mut heights, mut before) = (vec![0; parts], (0, 0));
        for point in points {
            let part = share(point.time_ns.saturating_sub(time.start), time.end - time.start) * parts as f64;
            let part = (part as usize).min(parts - 1);
            heights[before.0..=part].iter_mut().for_each(|height| *height = before.1.max(*height));
            heights[part] = heights[part].max(point.highest_bytes);
            before = (part, point.bytes);
        }
        heights
    }
}

impl Selection<'_> {
    /// In order of time. Threads share a heap, so a filter on them has no effect.
    pub fn heap_sizes(&self) -> Vec<HeapPoint> {
        let chosen = self.profile.heap.sizes.iter().filter(|size| self.processes[size.process as usize]);
        let mut sizes: Vec<HeapSize> = chosen.copied().collect();
        // A process's last size may have been read just after its end.
        let mut ends: Vec<Option<u64>> =
            self.profile.processes.iter().map(|process| process.end_ns).collect();
        for size in &sizes {
            ends[size.process as usize].iter_mut().for_each(|end_ns| *end_ns = size.time_ns.max(*end_ns));
        }
        // The last process's heap is left standing, since that is what was live at the end.
        let last_ns = sizes.iter().map(|size| size.time_ns).max().unwrap_or(0);
        for (process, end_ns) in (0..).zip(ends).filter(|&(process, _)| self.processes[process as usize]) {
            let ended = end_ns.filter(|&end_ns| end_ns < last_ns);
            sizes.extend(ended.map(|time_ns| HeapSize { process, time_ns, ..HeapSize::default() }));
        }
        sizes.sort_by_key(|size| size.time_ns);
        let (mut latest, mut sum) = (vec![HeapSize::default(); self.processes.len()], HeapPoint::default());
        let mut points = Vec::new();
        for size in sizes {
            let before = std::mem::replace(&mut latest[size.process as usize], size);
            let others = sum.bytes.saturating_sub(before.bytes);
            sum = HeapPoint {
                time_ns: size.time_ns,
                bytes: others.saturating_add(size.bytes),
                highest_bytes: others.saturating_add(size.highest_bytes),
                mapped_bytes: sum
                    .mapped_bytes
                    .saturating_sub(before.mapped_bytes)
                    .saturating_add(size.mapped_bytes),
            };
            points.push(sum);
        }
        let Some(range) = self.range else { return points };
        let start = points.iter().rfind(|point| point.time_ns <= range.from_ns);
        let start =
            start.map(|point| HeapPoint { time_ns: range.from_ns, highest_bytes: point.bytes, ..*point });
        points.retain(|point| range.from_ns < point.time_ns && point.time_ns <= range.to_ns);
        start.into_iter().chain(points).collect()
    }
}
