//! A spinner on standard error, for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner shows nothing, rather than a flicker.
const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// Draws only on a terminal, and clears its line when dropped.
pub struct Progress {
    painter: Option<(Sender<String>, JoinHandle<()>)>,
}

impl Progress {
    pub fn new() -> Progress {
        let painter = io::stderr()
            .is_terminal()
            .then(|| {
                let (sender, messages) = mpsc::channel();
                Some((sender, thread::Builder::new().spawn(move || paint(&messages)).ok()?))
            })
            .flatten();
        Progress { painter }
    }

    /// Says what is being done now. The delay counts from the first message.
    pub fn show(&self, message: impl Into<String>) {
        if let Some((sender, _)) = &self.painter {
            sender.send(message.into()).ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, painter)) = self.painter.take() {
            drop(sender);
            painter.join().ok();
        }
    }
}

fn paint(messages: &mpsc::Receiver<String>) {
    let Ok(mut message) = messages.recv() else { return };
    let started = Instant::now();
    let mut spinner = None;
    loop {
        match messages.recv_timeout(TICK) {
            Ok(next) => message = next,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if started.elapsed() >= DELAY {
            let spinner = spinner.get_or_insert_with(new_spinner);
            spinner.set_message(message.clone());
            spinner.tick();
        }
    }
    if let Some(spinner) = spinner {
        spinner.finish_and_clear();
    }
}

fn new_spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
    ProgressBar::new_spinner().with_style(style)
}
