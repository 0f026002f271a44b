use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use vesper_profile::Replacement;

/// A file that the user has named for output. An older one there stays until [`Destination::finish`].
pub struct Destination {
    writer: BufWriter<File>,
    replacement: Option<Replacement>,
}

impl Destination {
    pub fn open(path: &Path) -> io::Result<Destination> {
        let replacement = match path.metadata() {
            // An empty one has nothing to lose, and may be open elsewhere, as /dev/stdout is.
            Ok(old) if !old.is_file() || old.len() == 0 => None,
            Ok(_) => {
                // A rename would get past a file that was made read-only.
                File::options().append(true).open(path)?;
                match Replacement::of(path) {
                    Err(error) if is_closed_folder(&error) => None,
                    made => Some(made?),
                }
            }
            Err(_) => Replacement::of(path).ok(),
        };
        let file = replacement.as_ref().map_or_else(|| File::create(path), |new| new.file().try_clone())?;
        Ok(Destination { writer: BufWriter::with_capacity(1 << 16, file), replacement })
    }

    pub fn file(&self) -> &File {
        self.writer.get_ref()
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.replacement.map_or(Ok(()), Replacement::commit_or_copy)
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
