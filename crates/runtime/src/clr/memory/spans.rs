use crate::hooked::List;

#[derive(Clone, Copy)]
pub struct Span {
    pub start: u64,
    pub length: u64,
    /// Where survivors went, or a region's generation.
    pub value: u64,
}

/// Stretches of the heap that do not overlap.
pub struct Spans {
    pub list: List<Span>,
    /// How many begin at or before the last address that was looked for. The next is mostly near it.
    passed: usize,
}

impl Spans {
    pub const EMPTY: Spans = Spans { list: List::EMPTY, passed: 0 };

    /// Before any is looked for.
    pub fn sort(&mut self) {
        self.list.all().sort_unstable_by_key(|span| (span.start, span.length));
        self.passed = 0;
    }

    #[inline]
    pub fn around(&mut self, address: u64) -> Option<Span> {
        let spans = self.list.all();
        let is_passed = |span: &Span| span.start <= address;
        if !spans[..self.passed].last().is_none_or(is_passed) || spans.get(self.passed).is_some_and(is_passed)
        {
            self.passed = spans.partition_point(is_passed);
        }
        spans[..self.passed].last().copied().filter(|span| address - span.start < span.length)
    }
}
