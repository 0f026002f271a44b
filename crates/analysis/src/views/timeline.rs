use std::cmp::Reverse;

use vesper_profile::{Process, Slice, Thread};

use crate::{HeapPoint, Selection, WaitRow};

const MOST_WAITS_IN_A_LANE: usize = 200;

/// A metric over time, by process and thread.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline<'a> {
    /// The one that comes nearest to the use of the CPU.
    pub metric: usize,
    /// The buckets divide the time from 0 to this evenly.
    pub end_ns: u64,
    pub all: Vec<f64>,
    /// In a memory profile, the heap's largest size in each bucket.
    pub heap: Vec<u64>,
    /// Each process, followed by its threads if it has several.
    pub lanes: Vec<Lane<'a>>,
    /// How many of the lightest processes and threads have no lane.
    pub omitted: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lane<'a> {
    pub process: &'a Process,
    pub thread: Option<&'a Thread>,
    pub total: u64,
    /// What the metric gained in each bucket. A slice is spread evenly over its time.
    pub values: Vec<f64>,
    /// In a profile of contention, a thread's longest waits.
    pub waits: Vec<WaitRow<'a>>,
}

impl<'a> Selection<'a> {
    pub fn timeline(&self, buckets: usize, most_lanes: usize) -> Timeline<'a> {
        let profile = self.profile;
        let metric = self.probed.application.unwrap_or(0);
        let (mut lanes, omitted) = self.lanes(metric, buckets, most_lanes);
        let mut lanes_of = vec![Vec::new(); profile.threads.len()];
        for (index, lane) in lanes.iter().enumerate() {
            let holds = |thread: &&Thread| {
                lane.thread.map_or(thread.process == lane.process.id, |own| own.id == thread.id)
            };
            profile.threads.iter().filter(holds).for_each(|thread| lanes_of[thread.id as usize].push(index));
        }

        // The last slice reaches past the end of the run, and a run that is going on has no duration yet.
        let latest = |time: fn(&Slice) -> u64| profile.slices.iter().map(time).max().unwrap_or(0);
        let is_over = profile.run.duration_ns > latest(|slice| slice.start_ns);
        let end_ns = if is_over { profile.run.duration_ns } else { latest(Slice::end_ns).saturating_add(1) };
        let bucket_of = |ns: u64| ns as f64 / end_ns as f64 * buckets as f64;
        let (mut all, mut sums) = (vec![0.0; buckets], vec![0; lanes.len()]);
        for slice in profile.slices.iter().filter(|slice| self.range.is_none_or(|range| range.holds(slice))) {
            let mut sum = 0;
            for (&thread, &value) in slice.threads.iter().zip(&slice.columns[metric].values) {
                if self.threads[thread as usize] {
                    sum += value;
                    lanes_of[thread as usize].iter().for_each(|&lane| sums[lane] += value);
                }
            }
            let span = (bucket_of(slice.start_ns), bucket_of(slice.end_ns().min(end_ns)));
            spread(&mut all, span, sum);
            for (lane, sum) in lanes.iter_mut().zip(&mut sums).filter(|(_, sum)| **sum > 0) {
                spread(&mut lane.values, span, std::mem::take(sum));
            }
        }
        let mut waits = Vec::from_iter(self.lock_waits());
        waits.sort_by_key(|wait| Reverse(wait.length_ns()));
        for wait in waits {
            let own = lanes_of[wait.thread as usize].last().map(|&lane| &mut lanes[lane]);
            if let Some(lane) =
                own.filter(|lane| lane.thread.is_some() && lane.waits.len() < MOST_WAITS_IN_A_LANE)
            {
                lane.waits.push(self.wait_row(wait));
            }
        }
        let heap = if profile.run.is_memory() {
            HeapPoint::heights(&self.heap_sizes(), 0..end_ns, buckets)
        } else {
            Vec::new()
        };
        Timeline { metric, end_ns, all, heap, lanes, omitted }
    }

    /// The heaviest lanes, still empty, and how many were left out.
    fn lanes(&self, metric: usize, buckets: usize, most: usize) -> (Vec<Lane<'a>>, usize) {
        let profile = self.profile;
        let mut threads = vec![Vec::new(); profile.processes.len()];
        for (thread, values) in profile.threads.iter().zip(&self.by_thread) {
            if values.iter().any(|&value| value > 0) {
                threads[thread.process as usize].push((thread, values[metric]));
            }
        }
        let mut lanes = Vec::new();
        for (process, threads) in
            profile.processes.iter().zip(threads).filter(|(_, threads)| !threads.is_empty())
        {
            let lane = |thread, total| Lane { process, thread, total, values: Vec::new(), waits: Vec::new() };
            lanes.push(lane(None, threads.iter().map(|(_, total)| total).sum()));
            if threads.len() > 1 || profile.run.is_contention() {
                lanes.extend(threads.into_iter().map(|(thread, total)| lane(Some(thread), total)));
            }
        }
        let omitted = lanes.len().saturating_sub(most);
        // A process is as heavy as any of its threads, and comes before them, so it stays if one of them does.
        lanes.sort_by_key(|lane| Reverse(lane.total));
        lanes.truncate(most);
        lanes.sort_by_key(|lane| (lane.process.id, lane.thread.map(|thread| thread.id)));
        lanes.iter_mut().for_each(|lane| lane.values = vec![0.0; buckets]);
        (lanes, omitted)
    }
}

/// `from` and `to` count buckets.
pub(super) fn spread(buckets: &mut [f64], (from, to): (f64, f64), value: u64) {
    let Some(last) = buckets.len().checked_sub(1) else { return };
    let (first, last) = ((from as usize).min(last), (to as usize).min(last));
    if first >= last {
        return buckets[first] += value as f64;
    }
    for (index, bucket) in buckets.iter_mut().enumerate().take(last + 1).skip(first) {
        let overlap = to.min(index as f64 + 1.0) - from.max(index as f64);
        *bucket += value as f64 * overlap / (to - from);
    }
}
