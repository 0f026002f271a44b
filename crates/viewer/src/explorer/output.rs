use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate};
use vesper_render::printable;

const SHOWN_BYTES: u64 = 64 << 10;
/// So much more than is shown that a reader of the end never meets the hole.
const KEPT_BYTES: u64 = 1 << 20;
const BETWEEN_TRIMS: Duration = Duration::from_millis(250);

/// What a recording and its target print. A pipe would block the target, or kill it once the server has closed.
pub struct Output(Arc<File>);

impl Output {
    pub fn new() -> io::Result<Output> {
        let file = Arc::new(tempfile::Builder::new().prefix("vesper-").append(true).tempfile()?.into_file());
        let watched = Arc::downgrade(&file);
        thread::Builder::new().spawn(move || {
            while watched.upgrade().is_some_and(|file| free_all_but_end(&file).is_ok()) {
                thread::sleep(BETWEEN_TRIMS);
            }
        })?;
        Ok(Output(file))
    }

    pub fn stream(&self) -> io::Result<Stdio> {
        self.0.try_clone().map(Stdio::from)
    }

    /// Its end, with a progress line as a terminal would leave it.
    pub fn tail(&self) -> String {
        let length = self.0.metadata().map_or(0, |file| file.len());
        let start = length.saturating_sub(SHOWN_BYTES);
        let mut bytes = vec![0; (length - start) as usize];
        let read = self.0.read_at(&mut bytes, start).unwrap_or(0);
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes[..read])).to_string();
        let shown = |line: &str| {
            let parts: Vec<_> =
                line.rsplit('\r').next().unwrap_or_default().split('\t').map(printable).collect();
            parts.join("\t")
        };
        let cut = (start > 0).then(|| format!("[{start} earlier bytes are not shown]"));
        cut.into_iter().chain(text.lines().map(shown)).collect::<Vec<_>>().join("\n")
    }
}

/// A hole gives the room back, and the program writes on as before.
fn free_all_but_end(file: &File) -> io::Result<()> {
    match file.metadata()?.len().saturating_sub(KEPT_BYTES) {
        0 => Ok(()),
        old => Ok(fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, 0, old)?),
    }
}
