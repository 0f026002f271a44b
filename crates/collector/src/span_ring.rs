use std::collections::VecDeque;

use vesper_profile::{CallSpan, SingleCalls};

/// The latest calls of all processes, and an account of the rest.
pub struct SpanRing {
    limit: usize,
    spans: VecDeque<CallSpan>,
    dropped: u64,
    whole_from_ns: u64,
}

impl SpanRing {
    pub fn new(limit: usize) -> SpanRing {
        SpanRing { limit, spans: VecDeque::new(), dropped: 0, whole_from_ns: 0 }
    }

    pub fn push(&mut self, span: CallSpan) {
        if self.spans.len() >= self.limit
            && let Some(oldest) = self.spans.pop_front()
        {
            self.note_dropped(1, oldest.end_ns());
        }
        self.spans.push_back(span);
    }

    /// None of them ended after `by_ns`.
    pub fn note_dropped(&mut self, count: u64, by_ns: u64) {
        self.dropped = self.dropped.saturating_add(count);
        self.whole_from_ns = self.whole_from_ns.max(by_ns);
    }

    pub fn empty_into(&mut self, calls: &mut SingleCalls) {
        let SpanRing { spans, dropped, whole_from_ns, .. } =
            std::mem::replace(self, SpanRing::new(self.limit));
        (calls.spans, calls.dropped_spans, calls.spans_whole_from_ns) =
            (spans.into(), dropped, whole_from_ns);
    }
}
