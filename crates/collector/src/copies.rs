//! Answers the auditor's questions. Rewriting a file can take seconds, and other processes must be able to
//! join meanwhile, so this has a thread of its own.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use vesper_control::Request;
use vesper_instrumenter::{Decision, Launched, Provider, Role};
use vesper_kernel::rights::Rights;
use vesper_protocol::message::ASK_ABOUT_LIBRARIES;

pub struct Question {
    pub request: Request,
    /// The process's record.
    pub process: u32,
    /// `None` for a library.
    pub launched: Option<Launched>,
}

/// It arrives before any request that the process makes after its answer.
pub struct Verdict {
    pub process: u32,
    pub path: PathBuf,
    pub file: File,
    pub rights: Rights,
    /// `None` for a library.
    pub role: Option<Role>,
    pub decision: Decision,
    pub took: Duration,
}

pub struct Copies {
    questions: Sender<Question>,
    verdicts: Receiver<Verdict>,
    worker: JoinHandle<Provider>,
}

impl Copies {
    pub fn start(mut provider: Provider) -> std::io::Result<Copies> {
        let (questions, asked) = mpsc::channel();
        let (tell, verdicts) = mpsc::channel();
        let worker = std::thread::Builder::new().spawn(move || {
            asked.into_iter().for_each(|question| _ = answer(&mut provider, question, &tell));
            provider
        })?;
        Ok(Copies { questions, verdicts, worker })
    }

    pub fn ask(&self, question: Question) {
        // If the worker is gone, dropping the request lets the process run on as it is.
        let _ = self.questions.send(question);
    }

    pub fn verdicts(&self) -> Vec<Verdict> {
        self.verdicts.try_iter().collect()
    }

    /// `None` if the worker has panicked.
    pub fn finish(self) -> Option<Provider> {
        drop(self.questions);
        self.worker.join().ok()
    }
}

fn answer(provider: &mut Provider, question: Question, tell: &Sender<Verdict>) -> Option<()> {
    let Question { mut request, process, launched } = question;
    let file = request.file.take()?;
    let (started, rights) = (Instant::now(), Rights::of_target(request.pid));
    let (path, role, decision) = match launched {
        Some(launched) => {
            let (role, decision) = provider.program(file.try_clone().ok()?, &launched, &rights);
            (launched.path, Some(role), decision)
        }
        None => {
            let path = Path::new(OsStr::from_bytes(&request.body));
            (path.to_owned(), None, provider.library(file.try_clone().ok()?, path, &rights))
        }
    };
    let copy = match &decision {
        Decision::Copy(copy) => copy.clone(),
        _ => PathBuf::new(),
    };
    let _ = tell.send(Verdict { process, path, file, rights, role, decision, took: started.elapsed() });
    let value = if role == Some(Role::Target) { ASK_ABOUT_LIBRARIES } else { 0 };
    request.answer(value, copy.as_os_str().as_bytes(), None).then_some(())
}
