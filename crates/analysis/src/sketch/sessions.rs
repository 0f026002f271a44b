//! Sketches of sessions, switches and marks.

use vesper_profile::{Mark, Usage};

use super::Sketch;

impl Sketch {
    pub fn in_session(mut self, name: &str) -> Sketch {
        if let Some(run) = &mut self.update.run {
            (run.session, run.command) = (Some(name.to_owned()), Vec::new());
        }
        self
    }

    /// Another root process.
    pub fn join(self, command: &str) -> Sketch {
        self.start(None, command)
    }

    pub fn without_processes(mut self) -> Sketch {
        (self.update.processes, self.update.threads) = (Vec::new(), Vec::new());
        self
    }

    pub fn switched(mut self) -> Sketch {
        self.update.run.iter_mut().for_each(|run| run.was_switched = true);
        self
    }

    /// A mark that cuts, made now by the last process.
    pub fn mark(mut self, id: u32, text: &str) -> Sketch {
        let (time_ns, process) = (self.now_ns, self.update.processes.last().map(|process| process.pid));
        self.update.marks.push(Mark {
            id: Some(id),
            text: text.into(),
            time_ns,
            cuts: true,
            process,
            usage: None,
        });
        self
    }

    pub fn automatic_mark(mut self, usage: Usage) -> Sketch {
        self.update.marks.push(Mark { time_ns: self.now_ns, usage: Some(usage), ..Mark::default() });
        self
    }
}
