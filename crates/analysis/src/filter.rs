use vesper_profile::{Process, Profile, Slice};
use vesper_spec::{near_names, wildcard_matches};

use crate::Error;

const NAMES_IN_AN_ERROR: usize = 12;

/// The part of a profile to look at. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Process ids, or names that may have wildcards. A process need match only one.
    pub processes: Vec<String>,
    /// Thread ids or names, likewise.
    pub threads: Vec<String>,
    pub from_ns: Option<u64>,
    pub to_ns: Option<u64>,
    /// Drops library frames, so that their time becomes the own time of the user's code that caused it.
    pub just_my_code: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    pub from_ns: u64,
    pub to_ns: u64,
}

impl TimeRange {
    pub(crate) fn holds(self, slice: &Slice) -> bool {
        self.from_ns <= slice.start_ns && slice.start_ns < self.to_ns
    }
}

impl Filter {
    /// For each process, whether it passes.
    pub(crate) fn choose_processes(&self, profile: &Profile) -> Result<Vec<bool>, Error> {
        choose_processes(profile, &self.processes)
    }

    /// For each thread, whether it passes and belongs to a chosen process.
    pub(crate) fn choose_threads(&self, profile: &Profile, processes: &[bool]) -> Result<Vec<bool>, Error> {
        let eligible = |thread: &vesper_profile::Thread| processes[thread.process as usize];
        let chosen = choose(&profile.threads, &self.threads, |thread, wanted| {
            eligible(thread) && (wanted.parse() == Ok(thread.tid) || wildcard_matches(wanted, &thread.name))
        });
        let chosen = chosen.map_err(|wanted| {
            let names = profile.threads.iter().filter(|thread| eligible(thread)).map(|thread| &*thread.name);
            Error::NoThread { wanted: wanted.to_owned(), known: nearest_first(wanted, names) }
        })?;
        Ok(profile.threads.iter().zip(chosen).map(|(thread, chosen)| chosen && eligible(thread)).collect())
    }

    /// Moves each bound to the nearest edge of a slice, so that ranges which meet share no sample.
    pub(crate) fn choose_range(&self, profile: &Profile) -> Result<Option<TimeRange>, Error> {
        if self.from_ns.is_none() && self.to_ns.is_none() {
            return Ok(None);
        }
        let end_ns = profile.slices.iter().map(Slice::end_ns).fold(profile.run.duration_ns, u64::max);
        let from = self.from_ns.unwrap_or(0);
        if self.to_ns.is_some_and(|to| to <= from) {
            return Err(Error::EmptyRange);
        }
        if from >= end_ns && from > 0 {
            return Err(Error::PastTheEnd { duration_ns: profile.run.duration_ns });
        }
        let to = self.to_ns.unwrap_or(end_ns).min(end_ns);
        let edges = |time: u64| {
            let around = profile.slices.iter().find(|slice| slice.start_ns < time && time < slice.end_ns());
            around.map_or((time, time), |slice| (slice.start_ns, slice.end_ns()))
        };
        let nearest = |time: u64| {
            let (before, after) = edges(time);
            if time - before <= after - time { before } else { after }
        };
        Ok(Some(match (nearest(from), nearest(to)) {
            (from_ns, to_ns) if from_ns < to_ns => TimeRange { from_ns, to_ns },
            _ => TimeRange { from_ns: edges(from).0, to_ns: edges(to).1 },
        }))
    }
}

pub(crate) fn choose_processes(profile: &Profile, wanted: &[String]) -> Result<Vec<bool>, Error> {
    choose(&profile.processes, wanted, is_process).map_err(|wanted| Error::NoProcess {
        wanted: wanted.to_owned(),
        known: nearest_first(wanted, profile.processes.iter().map(|process| &*process.name)),
    })
}

fn is_process(process: &Process, wanted: &str) -> bool {
    let file_name = |path| str::rsplit(path, '/').next().unwrap_or(path);
    wanted.parse() == Ok(process.pid)
        || wildcard_matches(file_name(wanted), &process.name)
        || process.executable.as_deref().is_some_and(|path| path == wanted)
}

/// Which records match any of the wanted names; all of them if none is wanted. The error is a name that
/// matches nothing.
fn choose<'a, T>(
    records: &[T],
    wanted: &'a [String],
    is: impl Fn(&T, &str) -> bool,
) -> Result<Vec<bool>, &'a str> {
    if let Some(unmatched) = wanted.iter().find(|name| !records.iter().any(|record| is(record, name))) {
        return Err(unmatched);
    }
    Ok(records.iter().map(|record| wanted.is_empty() || wanted.iter().any(|name| is(record, name))).collect())
}

fn nearest_first<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names.dedup();
    let near = near_names(wanted, names.iter().copied());
    names.sort_by_key(|name| near.iter().position(|near| near == name).unwrap_or(near.len()));
    let mut listed: Vec<String> = names.iter().take(NAMES_IN_AN_ERROR).map(|&name| name.to_owned()).collect();
    if names.len() > listed.len() {
        listed.push(format!("and {} more", names.len() - listed.len()));
    }
    listed
}
