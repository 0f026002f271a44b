use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{self, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::question::Question;
use crate::reader::{self, Request};
use crate::{Failure, SourceFolders};

/// The most profiles that are kept in memory.
const MOST_READERS: usize = 4;

/// The files that the page may show. Clones share them.
#[derive(Clone)]
pub struct Profiles {
    known: Arc<Mutex<Known>>,
    folders: Arc<SourceFolders>,
}

#[derive(Default)]
struct Known {
    files: Vec<PathBuf>,
    /// The one that was asked last comes last.
    readers: Vec<(ProfileId, Sender<Request>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ProfileId(usize);

impl ProfileId {
    /// Where the page shows it, relative to the page's own address.
    pub fn address(self) -> String {
        format!("#profile={}", self.0)
    }

    pub fn address_against(self, baseline: ProfileId) -> String {
        format!("{}&base={}", self.address(), baseline.0)
    }
}

impl Profiles {
    pub fn new(folders: SourceFolders) -> Profiles {
        Profiles { known: Arc::default(), folders: Arc::new(folders) }
    }

    /// Reads nothing yet. The file is read when the page asks, and again if it has changed, so it may be one
    /// that is still being written. A path keeps its id.
    pub fn add(&self, path: &Path) -> ProfileId {
        let files = &mut self.known().files;
        let known = files.iter().position(|file| file == path);
        ProfileId(known.unwrap_or_else(|| {
            files.push(path.to_owned());
            files.len() - 1
        }))
    }

    /// Reads the file now, and waits for that. It is for use before the server runs.
    pub fn load(&self, id: ProfileId) -> Result<(), Failure> {
        self.ask(id, Question::of(Question::OVERVIEW))?.blocking_recv().map_err(no_answer)?.map(drop)
    }

    pub(crate) fn routes(&self) -> Router {
        Router::new()
            .route("/api/profiles", get(list))
            .route("/api/profiles/{id}", get(answer))
            .route("/api/profiles/{id}/diff/{base}", get(compare))
            .with_state(self.clone())
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn ask(
        &self,
        id: ProfileId,
        question: Question,
    ) -> Result<oneshot::Receiver<Result<String, Failure>>, Failure> {
        let Known { files, readers } = &mut *self.known();
        let file = files.get(id.0).ok_or_else(no_such_profile)?;
        let reader = match readers.iter().position(|(of, _)| *of == id) {
            Some(position) => readers.remove(position).1,
            None => reader::start(file.clone(), Arc::clone(&self.folders)),
        };
        let (reply, answer) = oneshot::channel();
        reader.send(Request { question, reply }).map_err(no_answer)?;
        readers.push((id, reader));
        readers.drain(..readers.len().saturating_sub(MOST_READERS));
        Ok(answer)
    }
}

fn no_such_profile() -> Failure {
    Failure::new("This viewer has no such profile. Choose one in the Explorer.")
}

fn no_answer<E>(_: E) -> Failure {
    Failure::new("Vesper failed while it read the profile. The terminal of `vesper view` says why.")
}

async fn list(State(profiles): State<Profiles>) -> Json<Value> {
    Json(profiles.known().files.iter().map(|file| json!({ "path": file.to_string_lossy() })).collect())
}

async fn answer(
    State(profiles): State<Profiles>,
    extract::Path(id): extract::Path<usize>,
    Query(question): Query<Question>,
) -> Result<impl IntoResponse, Failure> {
    let answer = profiles.ask(ProfileId(id), question)?.await.map_err(no_answer)??;
    Ok(([(header::CONTENT_TYPE, "application/json")], answer))
}

async fn compare(
    State(profiles): State<Profiles>,
    extract::Path((id, base)): extract::Path<(usize, usize)>,
    Query(question): Query<Question>,
) -> Result<impl IntoResponse, Failure> {
    let file = |id: usize| profiles.known().files.get(id).cloned().ok_or_else(no_such_profile);
    let files = [file(base)?, file(id)?];
    let answer = tokio::task::spawn_blocking(move || crate::comparison::answer(&files, &question));
    Ok(([(header::CONTENT_TYPE, "application/json")], answer.await.map_err(no_answer)??))
}
