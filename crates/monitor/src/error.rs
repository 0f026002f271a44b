use std::io;
use std::path::PathBuf;

use vesper_collector::CollectError;
use vesper_instrumenter::InstrumentError;
use vesper_profile::Inconsistency;
use vesper_sampler::SampleError;

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    Sample(#[from] SampleError),
    #[error(transparent)]
    Collect(#[from] CollectError),
    #[error("cannot run {program}: {cause}{}", launch_hint(.program, .cause))]
    Launch { program: String, cause: io::Error },
    #[error("cannot write {}: {cause}. Name another place with -o FILE", .path.display())]
    Output { path: PathBuf, cause: io::Error },
    #[error("{} exists and is not a Vesper profile, so it was left alone. Name another file with -o", .0.display())]
    WouldOverwrite(PathBuf),
    #[error("another session or recording is writing {}. Stop that first, or name another file with -o", .0.display())]
    OutputInUse(PathBuf),
    #[error("the program's or Vesper's own output goes to {} too, and would spoil the profile. Name another file or pipe with -o", .0.display())]
    OutputIsStream(PathBuf),
    #[error(
        "/proc is not mounted, or is that of another PID namespace, so processes cannot be told apart. Mount this \
         namespace's own, as `unshare --mount-proc` does"
    )]
    ForeignProc,
    #[error("the recording went wrong, which is a fault in Vesper: {0}")]
    Inconsistent(#[from] Inconsistency),
    #[error("cannot start the recording: {}{}", .0, limit_hint(.0))]
    System(#[from] io::Error),
}

impl From<InstrumentError> for RecordError {
    fn from(error: InstrumentError) -> RecordError {
        RecordError::Collect(error.into())
    }
}

impl RecordError {
    pub(crate) fn launch(program: String, cause: io::Error) -> RecordError {
        // `execvp` reports a folder on the PATH that it may not enter, where a shell says "not found".
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_missing = !program.contains('/')
            && !std::env::split_paths(&path).any(|folder| folder.join(&program).exists());
        let cause = if is_missing { io::Error::from_raw_os_error(libc::ENOENT) } else { cause };
        RecordError::Launch { program, cause }
    }

    /// 126 and 127 as a shell gives them.
    pub fn exit_code(&self) -> u8 {
        match self {
            RecordError::Launch { cause, .. } if cause.kind() == io::ErrorKind::NotFound => 127,
            RecordError::Launch { .. } => 126,
            _ => 125,
        }
    }
}

fn limit_hint(cause: &io::Error) -> &'static str {
    match cause.raw_os_error() {
        Some(libc::EAGAIN) => {
            ". Vesper needs a few threads: raise ulimit -u or -v, or the container's limit on processes"
        }
        Some(libc::EMFILE) => ". Raise ulimit -n",
        Some(libc::ENOMEM) => ". Raise ulimit -v",
        _ => "",
    }
}

fn launch_hint(program: &str, cause: &io::Error) -> String {
    let is_here = std::path::Path::new(program).is_file();
    match cause.kind() {
        io::ErrorKind::NotFound if is_here && !program.contains('/') => {
            format!(". For the one in this folder, use ./{program}")
        }
        io::ErrorKind::NotFound if is_here => {
            ". The file is there, so its interpreter or loader is missing".to_owned()
        }
        io::ErrorKind::NotFound => ". Check the name and the PATH".to_owned(),
        io::ErrorKind::PermissionDenied if is_here => ". Make it executable with chmod +x".to_owned(),
        _ => String::new(),
    }
}
