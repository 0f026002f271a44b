use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use vesper_profile::{Module, ModuleKind, Notice, SymbolSource};

use crate::client::{Client, Failure};
use crate::settings::Settings;

const TICK: Duration = Duration::from_millis(100);
const NAMES_IN_A_NOTICE: usize = 5;
const NOT_FETCHED: &str = "No debug file was fetched for";

/// The debug files that have been asked for. Dropping it waits for nothing.
pub struct Downloads {
    cache: Option<PathBuf>,
    requests: Sender<Vec<u8>>,
    /// In the order of the requests.
    outcomes: Receiver<Result<bool, Failure>>,
    /// Of the file under way, the bytes so far and of how many.
    received: Arc<Mutex<(u64, Option<u64>)>>,
    /// Ids and names of modules.
    pending: VecDeque<(u32, String)>,
    fetched: Vec<u32>,
    /// The names of the modules, by reason.
    failures: BTreeMap<String, Vec<String>>,
}

impl Downloads {
    /// `None` unless the user names a server. It starts a thread.
    pub fn from_environment() -> Option<Downloads> {
        let settings = Settings::from_environment()?;
        let ((requests, asked), (done, outcomes)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let (cache, received) = (settings.cache.clone(), Arc::new(Mutex::new((0, None))));
        let shared = Arc::clone(&received);
        let fetch = move || {
            let progress = |bytes, size| shared.lock().into_iter().for_each(|mut it| *it = (bytes, size));
            let Ok(first) = asked.recv() else { return };
            let mut client = Client::new(settings);
            let _ = [first].into_iter().chain(asked).try_for_each(|build_id| {
                progress(0, None);
                done.send(client.fetch(&build_id, &progress))
            });
        };
        std::thread::Builder::new().spawn(fetch).ok()?;
        let (pending, fetched, failures) = Default::default();
        Some(Downloads { cache, requests, outcomes, received, pending, fetched, failures })
    }

    /// To be searched as a symbol path.
    pub fn cache(&self) -> Option<PathBuf> {
        self.cache.clone()
    }

    /// Whether it was asked for, which it is if a debug file could add to what it has.
    pub fn request(&mut self, module: &Module) -> bool {
        let is_wanted = module.kind() == ModuleKind::File
            && module.symbols() < SymbolSource::DebugInfo
            && !module.build_id.is_empty();
        let is_sent = is_wanted && self.requests.send(module.build_id.clone()).is_ok();
        self.pending.extend(is_sent.then(|| (module.id, module.name().into_owned())));
        is_sent
    }

    /// Until all are done, or `go_on` says no. That is told ten times a second what is being waited for.
    pub fn wait(&mut self, mut go_on: impl FnMut(&str) -> bool) {
        while let Some((_, name)) = self.pending.front() {
            match self.outcomes.recv_timeout(TICK) {
                Ok(outcome) => self.note(outcome),
                Err(RecvTimeoutError::Timeout) if go_on(&self.describe(name)) => {}
                Err(_) => break,
            }
        }
        for (_, name) in std::mem::take(&mut self.pending) {
            self.failures.entry("the download was interrupted".to_owned()).or_default().push(name);
        }
    }

    /// The modules whose debug files are in the cache by now.
    pub fn fetched(&mut self) -> &[u32] {
        while let Ok(outcome) = self.outcomes.try_recv() {
            self.note(outcome);
        }
        &self.fetched
    }

    /// One for each reason for which files could not be fetched. That no server has a file is no news.
    pub fn notices(&self) -> Vec<Notice> {
        let notice = |(reason, names): (&String, &Vec<String>)| {
            let more = names.len().saturating_sub(NAMES_IN_A_NOTICE);
            let more = if more == 0 { String::new() } else { format!(" and {more} more") };
            let names = names[..names.len().min(NAMES_IN_A_NOTICE)].join(", ");
            Notice::warning(format!(
                "{NOT_FETCHED} {names}{more}: {reason}. `vesper symbolize FILE` tries again."
            ))
        };
        self.failures.iter().map(notice).collect()
    }

    /// Whether it is one of [`Downloads::notices`], which lapse with another try.
    pub fn gave(notice: &Notice) -> bool {
        notice.text.starts_with(NOT_FETCHED)
    }

    fn note(&mut self, outcome: Result<bool, Failure>) {
        let Some((id, name)) = self.pending.pop_front() else { return };
        match outcome {
            Ok(is_fetched) => self.fetched.extend(is_fetched.then_some(id)),
            Err(failure) => self.failures.entry(failure.to_string()).or_default().push(name),
        }
    }

    fn describe(&self, name: &str) -> String {
        let megabytes = |bytes: u64| bytes as f64 / 1e6;
        let amount = match self.received.lock().map_or((0, None), |received| *received) {
            (0, _) => "waiting for the server".to_owned(),
            (bytes, None) => format!("{:.1} MB", megabytes(bytes)),
            (bytes, Some(size)) => format!("{:.1} of {:.1} MB", megabytes(bytes), megabytes(size)),
        };
        format!("fetching the debug file of {name}: {amount} ({} to go)", self.pending.len())
    }
}
