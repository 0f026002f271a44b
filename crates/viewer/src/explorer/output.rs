use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::process::Stdio;

use vesper_render::printable;

const SHOWN_BYTES: u64 = 64 << 10;

/// What a recording and its target print. A pipe would block the target, or kill it once the server has closed.
pub struct Output(File);

impl Output {
    pub fn new() -> io::Result<Output> {
        tempfile::Builder::new()
            .prefix("vesper-")
            .append(true)
            .tempfile()
            .map(|file| Output(file.into_file()))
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
