/// Something that a process could not record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Paths,
    Calls,
    Threads,
    Children,
    Counters,
    Clocks,
    Waits,
    Guesses,
    Cuts,
    Modules,
    Damage,
    Lengths,
    Watched,
    BrokenCalls,
}

impl Loss {
    /// Whether nothing that the process does later can make up for it.
    pub fn is_final(self) -> bool {
        !matches!(self, Loss::Waits | Loss::Guesses)
    }

    /// `names` are the programs that suffered it, `count` times in all.
    pub fn describe(self, names: &str, count: u64) -> String {
        match self {
            Loss::Paths => format!(
                "The call tree of {names} was full, so later paths are under [more call paths]. Counts and exclusive \
                 times hold; inclusive times lack those calls. Raise --tree-limit, or --exclude more."
            ),
            Loss::Calls => format!(
                "{count} calls of {names} found no room at all, and are not counted. Raise --tree-limit."
            ),
            Loss::Threads => format!(
                "{count} threads of {names} found no room, and are not recorded. Raise --tree-limit, or run fewer at once."
            ),
            Loss::Children => {
                format!("{count} children that {names} forked could not reach Vesper, and are not recorded.")
            }
            Loss::Counters => {
                format!(
                    "Some threads of {names} were not allowed to read a counter, so its column lacks them."
                )
            }
            Loss::Clocks => format!(
                "{names} was not allowed to read its CPU clocks, so its application time includes waiting and the kernel."
            ),
            Loss::Waits => format!(
                "Some threads of {names} ran no probe while they were switched on, as when they sleep throughout. \
                 That time is in no function. Counts hold; sample with --event wall to see it."
            ),
            Loss::Guesses => format!(
                "The application time of {names} may be off by up to {count} ms, in calls that were open when it was \
                 switched on or off: the clocks do not tell on which side of the switch it ran. Elapsed times hold."
            ),
            Loss::Cuts => format!(
                "A thread of {names} ran no probe from being switched on until after a mark. All that time counts as \
                 after the mark. Counts, and times of the whole run, hold."
            ),
            Loss::Modules => format!(
                "{names} could not reach Vesper when it loaded {count} modules, so those ran without probes."
            ),
            Loss::Lengths => format!(
                "Some functions of {names} have no percentiles, since there was no room for them. Raise --tree-limit."
            ),
            Loss::Watched => format!(
                "--slowest matches {count} more functions of {names} than there is room for, and their calls are not \
                 kept. Name fewer."
            ),
            Loss::BrokenCalls => format!(
                "--slowest passed over {count} calls or parts of calls in {names}. They were open when recording was \
                 switched or ended, or their stack was switched out."
            ),
            Loss::Damage => crate::damage::warning(names),
        }
    }
}
