//! The runs of `record --repeat`. Each is a whole profile, and the one that reports show holds the others.

use crate::Profile;

impl Profile {
    /// Puts the median run first, by its leading metric and then by its wall time. `None` if there is no run.
    pub fn of_runs(mut runs: Vec<Profile>) -> Option<Profile> {
        runs.sort_by_cached_key(|profile| {
            let columns = profile.slices.iter().filter_map(|slice| slice.columns.first());
            (columns.flat_map(|column| &column.values).sum::<u64>(), profile.run.duration_ns)
        });
        let median = runs.remove(runs.len().checked_sub(1)? / 2);
        Some(Profile { reruns: runs, ..median })
    }

    /// This one, and then the others.
    pub fn runs(&self) -> impl Iterator<Item = &Profile> {
        std::iter::once(self).chain(&self.reruns)
    }

    /// From 1, in order of time.
    pub fn run_number(&self) -> usize {
        self.runs().filter(|other| other.run.started_unix_ns < self.run.started_unix_ns).count() + 1
    }

    /// Puts the run with this number first. The error is the number of runs.
    pub fn with_run(mut self, number: usize) -> Result<Profile, usize> {
        let mut runs = std::mem::take(&mut self.reruns);
        runs.push(self);
        runs.sort_by_key(|profile| profile.run.started_unix_ns);
        let index = number.checked_sub(1).filter(|&index| index < runs.len()).ok_or(runs.len())?;
        let chosen = runs.remove(index);
        Ok(Profile { reruns: runs, ..chosen })
    }
}
