use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use vesper_monitor::standard_stream_at;
use vesper_profile::Replacement;

use super::saving::check_writable;

/// A file that the user has named for output. An older one there stays until [`Destination::finish`].
pub struct Destination {
    writer: BufWriter<File>,
    replacement: Option<Replacement>,
}

impl Destination {
    pub fn open(path: &Path) -> io::Result<Destination> {
        if let Some(file) = already_open(path)? {
            return Ok(Destination::new(file, None));
        }
        let replacement = match path.metadata() {
            // An empty one has nothing to lose, and may be open elsewhere.
            Ok(old) if !old.is_file() || old.len() == 0 => None,
            Ok(_) => {
                check_writable(path)?;
                match Replacement::of(path) {
                    Err(error) if is_closed_folder(&error) => None,
                    made => Some(made?),
                }
            }
            Err(_) => Replacement::of(path).ok(),
        };
        let file = replacement.as_ref().map_or_else(|| File::create(path), |new| new.file().try_clone())?;
        Ok(Destination::new(file, replacement))
    }

    fn new(file: File, replacement: Option<Replacement>) -> Destination {
        Destination { writer: BufWriter::with_capacity(1 << 16, file), replacement }
    }

    pub fn file(&self) -> &File {
        self.writer.get_ref()
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.replacement.map_or(Ok(()), Replacement::commit_or_copy)
    }
}

/// A file that the shell has opened, such as a log, goes on where it is.
fn already_open(path: &Path) -> io::Result<Option<File>> {
    match standard_stream_at(path, &[&io::stdout(), &io::stderr()]) {
        None if path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd") => {
            File::options().append(true).open(path).map(Some)
        }
        stream => Ok(stream),
    }
}

fn is_closed_folder(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
