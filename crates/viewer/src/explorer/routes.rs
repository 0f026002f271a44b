//! Only `POST` changes or starts anything.

use std::error::Error;
use std::process::Command;
use std::sync::Arc;

use axum::extract::State;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use vesper_project::{Answers, Change, Project, Wizard, processes};

use super::recording::{Origin, Recording};
use super::steering::Action;
use super::{Explorer, locked};
use crate::Failure;

type Answer = Result<Value, Box<dyn Error>>;

#[derive(Deserialize)]
struct Named {
    target: String,
}

#[derive(Deserialize)]
struct Changes {
    target: String,
    changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Attachment {
    pid: u32,
}

#[derive(Deserialize)]
struct Steering {
    id: u64,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
struct Dismissal {
    id: u64,
}

impl Explorer {
    pub fn routes(self: &Arc<Explorer>) -> Router {
        Router::new()
            .route("/api/explorer", query(|explorer| Ok(explorer.overview())))
            .route("/api/explorer/keys", query(|explorer| Ok(json!(explorer.keys.all()))))
            .route("/api/explorer/processes", query(|_| Ok(json!(processes::list()))))
            .route("/api/explorer/wizard", command(Explorer::next_step))
            .route("/api/explorer/add", command(Explorer::add))
            .route("/api/explorer/change", command(Explorer::change))
            .route("/api/explorer/remove", command(Explorer::remove))
            .route("/api/explorer/launch", command(Explorer::launch))
            .route("/api/explorer/attach", command(Explorer::attach))
            .route("/api/explorer/steer", command(Explorer::steer))
            .route("/api/explorer/dismiss", command(Explorer::dismiss))
            .with_state(self.clone())
    }

    fn next_step(&self, answers: Answers) -> Answer {
        Ok(json!(Wizard::new(&self.project()?, &self.here).step(&answers)))
    }

    fn add(&self, answers: Answers) -> Answer {
        Ok(json!(Wizard::new(&self.project()?, &self.here).save(&answers)?))
    }

    fn change(&self, Changes { target, changes }: Changes) -> Answer {
        self.project()?.change(&target, &changes)?;
        Ok(Value::Null)
    }

    fn remove(&self, Named { target }: Named) -> Answer {
        self.project()?.remove_target(&target)?;
        Ok(Value::Null)
    }

    fn launch(&self, Named { target: name }: Named) -> Answer {
        let project = self.project()?;
        let target = project.target(Some(&name))?;
        let mut recordings = locked(&self.recordings);
        let is_earlier = |it: &Arc<Recording>| it.target.as_ref().is_some_and(|(target, _)| *target == name);
        if recordings.iter().any(|it| is_earlier(it) && it.is_running()) {
            return Err(format!("{name} is still running. Stop it first.").into());
        }
        let before = project.profiles_of(target);
        let origin = if target.attaches() { Origin::Attached } else { Origin::Launched };
        let mut recording = self.start(&name, origin, &["run", &name])?;
        recording.target = Some((name.clone(), before));
        recordings.retain(|it| !is_earlier(it));
        let id = recording.id;
        recordings.push(Arc::new(recording));
        Ok(json!(id))
    }

    fn attach(&self, Attachment { pid }: Attachment) -> Answer {
        let process = processes::list().into_iter().find(|process| process.pid == pid);
        let process = process.ok_or_else(|| format!("You have no process {pid}. It may have ended."))?;
        let recording = self.start(&process.name, Origin::Attached, &["record", &format!("--pid={pid}")])?;
        let id = recording.id;
        locked(&self.recordings).push(Arc::new(recording));
        Ok(json!(id))
    }

    fn steer(&self, Steering { id, action }: Steering) -> Answer {
        Ok(json!(self.recording(id)?.steer(action)?))
    }

    fn dismiss(&self, Dismissal { id }: Dismissal) -> Answer {
        locked(&self.recordings).retain(|recording| recording.id != id || recording.is_running());
        Ok(Value::Null)
    }

    fn start(&self, title: &str, origin: Origin, words: &[&str]) -> Result<Recording, String> {
        let mut command = Command::new(&self.vesper);
        command.args(words).current_dir(Project::folder_for(&self.here));
        Recording::start(title, origin, &mut command)
            .map_err(|error| format!("Cannot start {title}: {error}"))
    }
}

fn query(answer: fn(&Explorer) -> Answer) -> MethodRouter<Arc<Explorer>> {
    get(move |State(explorer): State<Arc<Explorer>>| aside(move || answer(&explorer)))
}

fn command<T: DeserializeOwned + Send + 'static>(
    obey: fn(&Explorer, T) -> Answer,
) -> MethodRouter<Arc<Explorer>> {
    post(move |State(explorer): State<Arc<Explorer>>, Json(request): Json<T>| {
        aside(move || obey(&explorer, request))
    })
}

/// Each of them waits for files or for a monitor.
async fn aside(work: impl FnOnce() -> Answer + Send + 'static) -> Result<Json<Value>, Failure> {
    tokio::task::spawn_blocking(|| work().map(Json).map_err(Failure::new)).await.map_err(Failure::new)?
}
