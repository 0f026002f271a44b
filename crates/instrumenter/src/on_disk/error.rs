use std::io;
use std::path::{Path, PathBuf};

use vesper_rewriter::{Obstacle, Refusal};

use super::backup_of;
use crate::InstrumentError;

#[derive(Debug, thiserror::Error)]
pub enum DiskError {
    #[error(transparent)]
    Selection(#[from] InstrumentError),
    #[error("cannot read {}: {cause}", .path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}. Name a folder that you can write to with --output-dir", .path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot instrument {}, because {refusal}{}", .path.display(), remedy(.refusal))]
    Refused { path: PathBuf, refusal: Refusal },
    #[error("cannot instrument {}, because {reason}", .path.display())]
    Untouchable { path: PathBuf, reason: &'static str },
    #[error("cannot insert a call into {function} in {}, because {obstacle}. Name its caller or a callee instead", .path.display())]
    NoInsertion { path: PathBuf, function: String, obstacle: Obstacle },
    #[error(
        "cannot insert a call into {}, because Vesper never changes an assembly. Call DataCollection in its source \
         instead; vesper sdk DIR writes that class",
        .0.display()
    )]
    InsertionInAssembly(PathBuf),
    #[error(
        "line {line} of {} is none of `include SPEC`, `exclude SPEC` and `include-small`. Mend it, or run vesper \
         instrument on the assembly again",
        .path.display()
    )]
    BadSelectionFile { path: PathBuf, line: usize },
    #[error("--module names {}, which every program on the system shares. Add --output-dir to make a copy", .0.display())]
    SystemLibrary(PathBuf),
    #[error(
        "no function is left to probe. See each one's fate with --list, and add --include-small or exclude fewer"
    )]
    NothingSelected,
    #[error(
        "{} is in the way: it differs from {}, and may be the only copy of an earlier build. Remove or rename it, or use --output-dir",
        backup_of(.0).display(), .0.display()
    )]
    BackupInTheWay(PathBuf),
    #[error("{} is the backup of another file, and has to stay as it is. Use --output-dir", .0.display())]
    IsBackup(PathBuf),
    #[error("--output-dir would overwrite {} itself. Name another folder, or none to keep a backup", .0.display())]
    OutputIsInput(PathBuf),
    #[error("{} exists, and is not an earlier result of --output-dir. Remove it, or name another folder", .0.display())]
    OutputIsForeign(PathBuf),
    #[error("two of the files would both become {}. Give each its own --output-dir", .0.display())]
    OutputClash(PathBuf),
    #[error("{} was changed by another program meanwhile, so it was left alone. Try again", .0.display())]
    Changed(PathBuf),
    #[error("{} is not instrumented, so there is nothing to undo{}", .0.display(), leftover(.0))]
    NotInstrumented(PathBuf),
    #[error("cannot restore {}: {} cannot be read ({cause}). Build or install it again", .path.display(), backup_of(.path).display())]
    NoBackup { path: PathBuf, cause: io::Error },
    #[error(
        "{} is not the file that {} was made from, so both were left alone. Build or install it again",
        backup_of(.0).display(), .0.display()
    )]
    WrongBackup(PathBuf),
    #[error("cannot restore {}: {cause}", .path.display())]
    Restore { path: PathBuf, cause: io::Error },
    #[error("{} was instrumented by another version of Vesper, or is damaged. List its original instead", .0.display())]
    UnreadableAccount(PathBuf),
}

impl DiskError {
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> DiskError {
        move |cause| DiskError::Read { path: path.to_owned(), cause }
    }

    pub(super) fn writing(path: &Path) -> impl Fn(io::Error) -> DiskError {
        move |cause| DiskError::Write { path: path.to_owned(), cause }
    }
}

fn remedy(refusal: &Refusal) -> &'static str {
    match refusal {
        Refusal::AlreadyInstrumented => ". To choose other functions, first restore it with --undo",
        Refusal::NotElf => ". Name a compiled program, a shared library or a .NET assembly",
        Refusal::ObjectFile | Refusal::CoreFile | Refusal::NotX86_64 | Refusal::Damaged(_) => "",
        _ => ". To sample it instead, use vesper record",
    }
}

fn leftover(path: &Path) -> String {
    match backup_of(path) {
        backup if backup.exists() => format!(". If it has been rebuilt, {} can be removed", backup.display()),
        _ => String::new(),
    }
}
