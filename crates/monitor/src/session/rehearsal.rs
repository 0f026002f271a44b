//! Finding out that a launch would fail, before a new session replaces an older profile.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use vesper_image::Image;

use super::{Plan, SessionError};
use crate::surroundings::Surroundings;
use crate::{Progress, RecordError};

/// The kernel reads no more of a script's first line.
const LONGEST_FIRST_LINE: u64 = 256;

impl Plan {
    /// Fails as a launch in this session would, as far as the program's file shows.
    pub fn check_launch(
        &self,
        command: &[OsString],
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(), SessionError> {
        let Some(program) = command.first() else { return Ok(()) };
        check_program(program)
            .map_err(|cause| RecordError::launch(program.to_string_lossy().into_owned(), cause))?;
        Surroundings::prepare(
            self.measure.selection(),
            self.measure.hooks(),
            self.program.clone(),
            command,
            progress,
        )?;
        Ok(())
    }
}

fn check_program(program: &OsStr) -> io::Result<()> {
    let path = if program.as_bytes().contains(&b'/') {
        PathBuf::from(program)
    } else {
        let search = std::env::var_os("PATH").unwrap_or_default();
        let mut paths = std::env::split_paths(&search).map(|folder| folder.join(program));
        paths.find(|path| check_executable(path).is_ok()).ok_or(rustix::io::Errno::ACCESS)?
    };
    check_executable(&path)?;
    interpreter(&path).map_or(Ok(()), |interpreter| check_executable(&interpreter))
}

fn check_executable(path: &Path) -> io::Result<()> {
    rustix::fs::access(path, Access::EXEC_OK)?;
    if path.is_file() { Ok(()) } else { Err(rustix::io::Errno::ACCESS.into()) }
}

/// A script's, or an ELF program's loader.
fn interpreter(path: &Path) -> Option<PathBuf> {
    let (file, mut start) = (File::open(path).ok()?, Vec::new());
    (&file).take(LONGEST_FIRST_LINE).read_to_end(&mut start).ok()?;
    let name = match start.strip_prefix(b"#!") {
        Some(rest) => {
            let line = rest.split(|byte| b"\n\0".contains(byte)).next()?;
            line.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty())?.to_vec()
        }
        None => Image::open(file).ok()?.interpreter()?.to_vec(),
    };
    Some(OsString::from_vec(name).into())
}
