use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

/// The files that the page may show. Clones share them.
#[derive(Clone, Default)]
pub struct Profiles {
    files: Arc<Mutex<Vec<PathBuf>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ProfileId(usize);

impl ProfileId {
    /// Where the page shows it, relative to the page's own address.
    pub fn address(self) -> String {
        format!("#profile={}", self.0)
    }
}

impl Profiles {
    /// Reads nothing yet. The file is read when the page asks, and again if it has changed, so it may be one
    /// that is still being written. A path keeps its id.
    pub fn add(&self, path: &Path) -> ProfileId {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let known = files.iter().position(|file| file == path);
        ProfileId(known.unwrap_or_else(|| {
            files.push(path.to_owned());
            files.len() - 1
        }))
    }

    pub(crate) fn routes(&self) -> Router {
        Router::new().route("/api/profiles", get(list)).with_state(self.clone())
    }
}

async fn list(State(profiles): State<Profiles>) -> Json<Value> {
    let files = profiles.files.lock().unwrap_or_else(PoisonError::into_inner);
    Json(files.iter().map(|file| json!({ "path": file.to_string_lossy() })).collect())
}
