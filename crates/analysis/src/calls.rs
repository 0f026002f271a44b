/// The entries to a row, in an instrumented run. Unlike a metric, they never add up from callee to caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Calls {
    pub count: u64,
    /// Those of them that adaptive timing only counted.
    pub(crate) untimed: u64,
    /// Of all the calls together. Each level of a recursion adds its own, so this can exceed the run's time.
    pub(crate) duration_ns: Option<u128>,
    /// The shortest and the longest.
    pub(crate) extremes_ns: Option<(u64, u64)>,
    /// Of the one function that all the calls are of.
    pub(crate) percentiles: Option<Percentiles>,
    /// Some of the row has its place in the call tree.
    pub(crate) placed: bool,
    /// Some of it is under `[more call paths]`, where callees are not known.
    pub(crate) unplaced: bool,
    /// Some of its callees may be under `[more call paths]`.
    pub(crate) may_lack_callees: bool,
    /// The duration may hold only a part of a call, or a part of one that is not counted.
    pub(crate) is_rough: bool,
    /// The inclusive time was not all read from the clock. Calls nested in the row's own have no say in this.
    pub(crate) is_total_estimated: bool,
    /// The extremes hold the cost of those callees' probes.
    pub(crate) has_untimed_callees: bool,
    /// The row is of whole threads, so it does not matter how their time was shared among functions.
    pub(crate) is_of_threads: bool,
}

/// Of all the calls of a function in a selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Percentiles {
    pub function: u32,
    pub count: u64,
    /// The length of each is known, and of no others.
    pub is_whole: bool,
    pub p50_ns: u64,
    pub p99_ns: u64,
    /// For a part of a long session, which has no extremes.
    pub longest_ns: Option<u64>,
}

impl Percentiles {
    /// There are so few calls that it is the longest, whose length is known exactly.
    pub const LONGEST: u64 = u64::MAX;
}

/// A figure of a row's calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFigure {
    Count,
    Untimed,
    Min,
    Mean,
    Max,
    P50,
    P99,
}

impl Calls {
    /// No call was recorded from its start to its end.
    pub(crate) const NO_MIN: u64 = u64::MAX;

    /// Times are elapsed nanoseconds.
    pub fn get(&self, figure: CallFigure) -> Option<u64> {
        match figure {
            CallFigure::Count => Some(self.count),
            CallFigure::Untimed => Some(self.untimed),
            CallFigure::Min => self.extremes_ns.map(|(min, _)| min).filter(|&min| min != Calls::NO_MIN),
            CallFigure::Mean => self.duration_ns?.checked_div(self.count.into())?.try_into().ok(),
            CallFigure::Max => self.extremes_ns.map(|(_, max)| max),
            CallFigure::P50 => self.percentile(|of| of.p50_ns),
            CallFigure::P99 => self.percentile(|of| of.p99_ns),
        }
    }

    /// The timed calls of a path that was later untimed are its first, and no fair sample.
    fn percentile(&self, which: fn(Percentiles) -> u64) -> Option<u64> {
        let all = self.percentiles.filter(|of| of.count == self.count && self.untimed == 0)?;
        let (ns, longest) = (which(all), self.get(CallFigure::Max).or(all.longest_ns)?);
        Some(ns.max(self.get(CallFigure::Min).unwrap_or(0)).min(longest))
    }

    pub fn add(&mut self, other: &Calls) {
        if self.count == 0 {
            (self.duration_ns, self.extremes_ns) = (other.duration_ns, other.extremes_ns);
            self.percentiles = other.percentiles;
        } else if other.count > 0 {
            self.percentiles = self.percentiles.filter(|&of| Some(of) == other.percentiles);
            self.duration_ns = self.duration_ns.zip(other.duration_ns).map(|(a, b)| a + b);
            self.extremes_ns =
                self.extremes_ns.zip(other.extremes_ns).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        }
        self.count += other.count;
        self.untimed += other.untimed;
        self.is_total_estimated |= other.is_total_estimated;
        self.has_untimed_callees |= other.has_untimed_callees;
        self.placed |= other.placed;
        self.unplaced |= other.unplaced;
        self.may_lack_callees |= other.may_lack_callees;
        self.is_rough |= other.is_rough;
    }

    /// For a row whose inclusive values are made of exclusive ones, which are known wherever a call is.
    pub(crate) fn of_own_work(self, is_estimated: bool) -> Calls {
        Calls { unplaced: false, may_lack_callees: false, is_total_estimated: is_estimated, ..self }
    }

    /// For calls within others of the same row, which add nothing to its inclusive values.
    pub(crate) fn nested(self) -> Calls {
        Calls { is_total_estimated: false, ..self }
    }
}
