use std::io::{self, Write};

/// Keeps what could not be written, and writes that first the next time. So a file catches up once its disk has room
/// again, and is at all times the beginning of a whole one. Only a flush tells of a failure.
pub struct Backlog<W> {
    output: W,
    unwritten: Vec<u8>,
}

impl<W: Write> Backlog<W> {
    pub fn new(output: W) -> Backlog<W> {
        Backlog { output, unwritten: Vec::new() }
    }
}

impl<W: Write> Write for Backlog<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unwritten.extend_from_slice(bytes);
        let _ = self.flush();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            match self.output.write(&self.unwritten) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => drop(self.unwritten.drain(..count)),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.output.flush()
    }
}
