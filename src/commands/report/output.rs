//! Where a report goes, and what that place can show.

use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, bail};
use vesper_kernel::inode::Inode;
use vesper_render::Terminal;

use crate::commands::destination::Destination;
use crate::commands::saving::holds_profile;

/// For a pipe or a file.
const USUAL_WIDTH: usize = 120;

pub fn terminal(stream: &(impl RawStream + AsFd)) -> Terminal {
    let asked =
        std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|&columns| columns > 0);
    let measured = || terminal_size::terminal_size_of(stream).map(|(width, _)| width.0.into());
    Terminal {
        width: asked.or_else(measured).unwrap_or(USUAL_WIDTH),
        colour: AutoStream::choice(stream) != ColorChoice::Never,
    }
}

pub struct Output {
    pub terminal: Terminal,
    name: String,
    sink: Sink,
}

enum Sink {
    Standard(BufWriter<io::Stdout>),
    File(Destination),
}

impl Output {
    /// Standard output, unless a path is given.
    pub fn open(path: Option<&Path>, profile: &Path) -> anyhow::Result<Output> {
        Output::sparing(path, &[profile])
    }

    /// The same, for a command that reads several files.
    pub fn sparing(path: Option<&Path>, inputs: &[impl AsRef<Path>]) -> anyhow::Result<Output> {
        let (terminal, name, sink) = match path.filter(|&path| path != "-") {
            None => {
                let stream = BufWriter::with_capacity(1 << 16, io::stdout());
                (terminal(&io::stdout()), "the report".to_owned(), Sink::Standard(stream))
            }
            Some(path) => {
                if Inode::at(path).is_some_and(|output| inputs.iter().any(|it| Some(output) == Inode::at(it)))
                {
                    bail!(
                        "writing to {} would overwrite the profile or other input. Name another file.",
                        path.display()
                    );
                }
                if holds_profile(path) {
                    bail!(
                        "writing to {} would overwrite the profile in it. Name another file.",
                        path.display()
                    );
                }
                let file =
                    Destination::open(path).with_context(|| format!("cannot write {}", path.display()))?;
                (terminal(file.file()), path.display().to_string(), Sink::File(file))
            }
        };
        Ok(Output { terminal, name, sink })
    }

    /// A reader that has seen enough and closed the pipe, as `head` does, is no failure.
    pub fn finish(self, written: io::Result<()>) -> anyhow::Result<()> {
        let finished = written.and_then(|()| match self.sink {
            Sink::Standard(mut stream) => stream.flush(),
            Sink::File(file) => file.finish(),
        });
        match finished {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result.with_context(|| format!("cannot write {}", self.name)),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::Standard(stream) => stream,
            Sink::File(file) => file,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
