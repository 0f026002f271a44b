use vesper_profile::{Process, Profile};
use vesper_spec::{near_names, wildcard_matches};

use crate::{Bound, Error};

const NAMES_IN_AN_ERROR: usize = 12;

/// The part of a profile to look at. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Process ids, or names that may have wildcards. A process need match only one.
    pub processes: Vec<String>,
    /// Thread ids or names, likewise.
    pub threads: Vec<String>,
    pub from: Option<Bound>,
    pub to: Option<Bound>,
    /// Drops library frames, so that their time becomes the own time of the user's code that caused it.
    pub just_my_code: bool,
    /// In a profile of wall time, leaves out the waits that a summary sets aside.
    pub hide_idle: bool,
    /// The library frames that `just_my_code` keeps all the same.
    pub neighbours: Neighbours,
}

/// One level of library code on either side of the user's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Neighbours {
    pub callers: bool,
    pub callees: bool,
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
