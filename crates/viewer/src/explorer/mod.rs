//! The Explorer's side of the server.
//!
//! It records nothing itself. A `recording` is a `vesper run` or `vesper record` of its own, which outlives the server,
//! and `steering` is by that session's commands. `overview` is what the page polls, and `routes` has the rest.

mod leaders;
mod output;
mod overview;
mod recording;
mod routes;
mod steering;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use tokio::signal::unix::{SignalKind, signal};
use vesper_kernel::signal::is_ignored;
use vesper_project::{Keys, Project, ProjectError};

use self::overview::Head;
use self::recording::Recording;
use crate::{Failure, Profiles};

pub struct Explorer {
    here: PathBuf,
    vesper: PathBuf,
    keys: Keys,
    profiles: Profiles,
    recordings: Mutex<Vec<Arc<Recording>>>,
    heads: Mutex<HashMap<PathBuf, Head>>,
}

impl Explorer {
    /// `here` is the working folder, and `vesper` the program that records.
    pub fn new(here: PathBuf, vesper: PathBuf, keys: Keys, profiles: &Profiles) -> Arc<Explorer> {
        let (recordings, heads) = Default::default();
        Arc::new(Explorer { here, vesper, keys, profiles: profiles.clone(), recordings, heads })
    }

    /// Ready at Ctrl-C or `SIGTERM`, or when the terminal closes, unless it runs under `nohup`.
    pub async fn interruption() {
        let hangup = Some(SignalKind::hangup()).filter(|kind| !is_ignored(kind.as_raw_value()));
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        let mut signals: Vec<_> = kinds.flat_map(signal).collect();
        std::future::poll_fn(|context| match signals.iter_mut().any(|it| it.poll_recv(context).is_ready()) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await
    }

    /// Lets go of the processes that it attached to, and leaves those that it launched. Returns what to tell the user.
    pub fn close(&self) -> Vec<String> {
        let recordings = locked(&self.recordings).clone();
        recordings.iter().filter_map(|recording| recording.leave()).collect()
    }

    /// The file is read anew each time, so the page follows an editor.
    fn project(&self) -> Result<Project, ProjectError> {
        Project::find(&self.here, &self.keys)
    }

    fn recording(&self, id: u64) -> Result<Arc<Recording>, Failure> {
        let found = locked(&self.recordings).iter().find(|recording| recording.id == id).cloned();
        found.ok_or_else(|| Failure::new("That recording is no longer listed."))
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
