//! What a memory profile changes in the other views.

use vesper_profile::{Class, ClassKind, HeapMetric, Slice};

use crate::{Caveat, Selection};

/// With fewer samples, shares are rough.
const ENOUGH_SAMPLES: u64 = 100;
/// Less than this, mapped beside the heap, is not worth a word.
const NOTABLE_MAPPED_BYTES: u64 = 4 << 20;

pub(crate) fn class_name(class: &Class) -> String {
    match class.kind() {
        ClassKind::Type => class.name.clone(),
        ClassKind::Mapping => "[anonymous mmap]".to_owned(),
        ClassKind::Size if class.largest <= 4096 => format!("{}-{} B", class.smallest, class.largest),
        ClassKind::Size => {
            let power = ((class.largest / 2).ilog2() / 10).min(4);
            let (unit, shift) = (["B", "KiB", "MiB", "GiB", "TiB"][power as usize], 10 * power);
            format!("{}-{} {unit}", class.smallest >> shift, class.largest >> shift)
        }
        _ => "[unknown]".to_owned(),
    }
}

/// A language's own way to `malloc`. It is left out of stacks, as `malloc` is, so that its caller gets the allocation.
pub(crate) fn is_allocator(name: &str) -> bool {
    let starts =
        ["operator new", "__rust_alloc", "__rust_realloc", "__rdl_", "alloc::alloc::", "alloc::raw_vec::"];
    let name = name.trim_start_matches("__rustc::").trim_start_matches('<');
    starts.iter().any(|start| name.starts_with(start))
}

impl Selection<'_> {
    pub(crate) fn holds(&self, slice: &Slice) -> bool {
        match (self.range, slice.held_until_ns) {
            (None, held) => held.is_none(),
            (Some(range), held) => range.holds(slice) && held.is_none_or(|mark_ns| range.to_ns <= mark_ns),
        }
    }

    /// Whether `held_bytes` tells of a mark, and not of the end.
    pub fn ends_at_mark(&self) -> bool {
        let mut marks = self.profile.marks.iter().filter(|mark| mark.cuts);
        self.range.is_some_and(|range| marks.any(|mark| mark.time_ns == range.to_ns))
    }

    pub(crate) fn heap_caveats(&self) -> Vec<Caveat> {
        let total = |metric: HeapMetric| self.totals[metric as usize];
        let (stacks, mapped_bytes) = (self.stacks_read(), total(HeapMetric::MappedBytes));
        let is_sampled = self.profile.run.period_bytes.is_some();
        let caveats = [
            match self.totals.iter().all(|&total| total == 0) {
                true if self.is_run_empty() => Some(Caveat::NothingAllocated),
                true => Some(Caveat::FilteredOut),
                false => (is_sampled && stacks < ENOUGH_SAMPLES)
                    .then_some(Caveat::FewSamples { stacks: stacks.max(1) }),
            },
            (mapped_bytes >= total(HeapMetric::PeakBytes).max(NOTABLE_MAPPED_BYTES)
                && self.range.is_none()
                && !self.profile.lacks_live_figures())
            .then_some(Caveat::MuchMapped { bytes: mapped_bytes }),
            self.profile.run.part.map(|_| Caveat::LiveInLastPart),
        ];
        caveats.into_iter().flatten().collect()
    }
}
