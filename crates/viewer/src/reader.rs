//! A thread for one profile. Selections borrow from it, so both live on that thread's stack.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use tokio::sync::oneshot;
use vesper_analysis::Analysis;

use crate::answers::Answers;
use crate::question::Question;
use crate::{Failure, Scope, SourceFolders};

/// A browser cannot scroll through many more.
const MOST_ROWS: usize = 250_000;

pub struct Request {
    pub question: Question,
    pub reply: oneshot::Sender<Result<String, Failure>>,
}

/// The thread ends when the sender is dropped.
pub fn start(file: PathBuf, folders: Arc<SourceFolders>) -> Sender<Request> {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let mut next = requests.recv().ok();
        while let Some(first) = next {
            next = read_and_answer(&file, &folders, first, &requests);
        }
    });
    sender
}

/// Returns the request for which the file must be read again. That is always one for the overview, so that
/// the answers between two of those agree.
fn read_and_answer(
    file: &Path,
    folders: &SourceFolders,
    mut request: Request,
    requests: &Receiver<Request>,
) -> Option<Request> {
    let version = version_of(file);
    let opened = match vesper_profile::open(file) {
        Ok(opened) => opened,
        Err(error) => {
            _ = request.reply.send(Err(Failure(format!("cannot read {}: {error}", file.display()))));
            return requests.recv().ok();
        }
    };
    let analysis = Analysis::new(&opened.profile);
    let mut answers = Answers {
        file,
        version: version.clone().unwrap_or_default(),
        opened: &opened,
        analysis: &analysis,
        folders,
        scope: Scope::default(),
        most_rows: MOST_ROWS,
        selections: Vec::new(),
    };
    // A file that is still being written is read again before the work would pay.
    let mut may_work_ahead = opened.damage.is_none();
    std::thread::scope(|scope| {
        loop {
            if !request.reply.is_closed() {
                _ = request.reply.send(answers.to(&request.question));
            }
            // The timeline comes before the first view, which must not have to share the cores.
            let is_due = may_work_ahead && request.question.view() != "timeline";
            if let Some((.., selection)) = answers.selections.last().filter(|_| is_due) {
                may_work_ahead = false;
                let selection = selection.clone();
                scope.spawn(move || selection.grow_fine_trees());
            }
            request = requests.recv().ok()?;
            if request.question.view() == Question::OVERVIEW
                && version_of(file).is_some_and(|now| Some(now) != version)
            {
                return Some(request);
            }
        }
    })
}

/// A pipe has none, since it can be read only once.
fn version_of(file: &Path) -> Option<String> {
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some(format!("{}-{}-{}.{}", metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}
