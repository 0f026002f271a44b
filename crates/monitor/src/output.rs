use std::fs::{self, File, TryLockError};
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use vesper_kernel::inode::Inode;
use vesper_kernel::proc::{self, Status};
use vesper_profile::{Profile, Replacement};

use crate::{RecordError, Series, Subject};

/// The file of a recording. It is claimed before the target starts, so that a bad path costs no run, and
/// locked, so that no other recording takes it.
pub struct Output {
    path: PathBuf,
    file: File,
    is_new: bool,
    /// What [`Output::compact`] has put in that file's place. While it is open, no other file gets its inode.
    compacted: Mutex<Option<File>>,
}

impl Output {
    /// For `record`: the file that was named, or else the next of the series, which by default is the program's.
    pub fn claim(
        path: Option<&Path>,
        series: Option<Series>,
        program: Option<String>,
        subject: &Subject,
    ) -> Result<Output, RecordError> {
        let name = || match subject {
            Subject::Command(words) => words.first().map(|word| word.to_string_lossy().into_owned()),
            &Subject::Process(id) => proc::name(Status::of(id).ok()?.pid),
        };
        let streams: &[&dyn AsFd] = match subject {
            Subject::Command(_) => &[&io::stderr(), &io::stdout()],
            Subject::Process(_) => &[&io::stderr()],
        };
        match path {
            Some(path) if standard_stream_at(path, streams).is_some() => {
                Err(RecordError::OutputIsStream(path.to_owned()))
            }
            Some(path) => Output::named(path),
            None => Output::numbered(
                &series.unwrap_or_else(|| Series::here(&program.or_else(name).unwrap_or_default())),
            ),
        }
    }

    /// An older profile there stays whole until [`Output::begin`].
    pub fn named(path: &Path) -> Result<Output, RecordError> {
        let failed = |cause| RecordError::Output { path: path.to_owned(), cause };
        let is_new = !path.exists();
        if vesper_profile::holds_other_data(path) {
            return Err(RecordError::WouldOverwrite(path.to_owned()));
        }
        let claimed =
            || claim(path).map_err(failed)?.ok_or_else(|| RecordError::OutputInUse(path.to_owned()));
        let mut file = claimed()?;
        if file.metadata().is_ok_and(|it| it.is_file() && it.nlink() > 1) {
            part_from_links(path).map_err(failed)?;
            file = claimed()?;
        }
        Ok(Output { path: path.to_owned(), file, is_new, compacted: Mutex::default() })
    }

    /// Numbered after the highest that is there.
    pub fn numbered(series: &Series) -> Result<Output, RecordError> {
        let mut number = series.last_number();
        loop {
            number += 1;
            let path = series.path(number);
            match File::create_new(&path) {
                Ok(file) if lock(&file) => {
                    return Ok(Output { path, file, is_new: true, compacted: Mutex::default() });
                }
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(RecordError::Output { path, cause }),
            }
        }
    }

    /// For a monitor that leaves its folder.
    pub fn made_absolute(self) -> Output {
        Output { path: std::path::absolute(&self.path).unwrap_or(self.path), ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn begin(&self) -> io::Result<&File> {
        if self.is_regular() {
            self.file.set_len(0)?;
            (&self.file).rewind()?;
        }
        Ok(&self.file)
    }

    /// Replaces the appended updates with the same profile, packed as a whole.
    pub fn compact(&self, profile: &Profile) -> io::Result<()> {
        let mut compacted = self.compacted.lock().unwrap_or_else(PoisonError::into_inner);
        let is_own =
            |file: &File| compacted.as_ref().is_some_and(|own| Inode::of_open(own) == Inode::of_open(file));
        let is_free = |file: &File| is_own(file) || file.metadata().is_ok_and(|it| it.len() == 0);
        let taken = || io::Error::other("it was moved or removed, and another file now has its name");
        let _claim = if self.is_in_place() {
            None
        } else {
            Some(claim(&self.path)?.filter(is_free).ok_or_else(taken)?)
        };
        vesper_profile::save(profile, &self.path)?;
        *compacted = self.path.is_file().then(|| File::open(&self.path).ok()).flatten();
        Ok(())
    }

    /// Writes a whole profile, also to a pipe or in a folder that takes no new file.
    pub fn replace(&self, profile: &Profile) -> io::Result<()> {
        self.compact(profile).or_else(|error| match self.is_in_place() {
            true => vesper_profile::write(profile, io::BufWriter::new(self.begin()?)),
            false => Err(error),
        })
    }

    /// A target that cleans its folder may have removed the file.
    pub fn is_in_place(&self) -> bool {
        is_at(&self.file, &self.path)
    }

    /// For a recording that never began.
    pub fn abandon(self) {
        if self.is_new && self.is_in_place() {
            let _ = fs::remove_file(&self.path);
        }
    }

    fn is_regular(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.is_file())
    }
}

/// A copy of the descriptor that is open on that very file or pipe. A terminal or `/dev/null` can be shared.
pub fn standard_stream_at(path: &Path, streams: &[&dyn AsFd]) -> Option<File> {
    let there = path.metadata().ok().filter(|there| !there.file_type().is_char_device())?;
    let mut files = streams.iter().flat_map(|stream| stream.as_fd().try_clone_to_owned()).map(File::from);
    files.find(|file| Inode::of_open(file) == Some(Inode::of(&there)))
}

/// Puts a copy in its place, since its other names, as in a snapshot, must keep what they have.
fn part_from_links(path: &Path) -> io::Result<()> {
    let mut copy = Replacement::of(path)?;
    io::copy(&mut File::open(path)?, &mut copy)?;
    copy.commit()
}

/// `None` if another recording has the file.
fn claim(path: &Path) -> io::Result<Option<File>> {
    const ATTEMPTS: usize = 3;
    let open = || File::options().write(true).create(true).truncate(false).open(path);
    let mut file = open()?;
    for _ in 0..ATTEMPTS {
        if !lock(&file) {
            return Ok(None);
        }
        // The recording that had the lock may just have put its compacted file in this one's place.
        if is_at(&file, path) {
            break;
        }
        file = open()?;
    }
    Ok(Some(file))
}

/// False only if another has the lock. Devices and pipes can be shared, and some file systems have no locks.
fn lock(file: &File) -> bool {
    !file.metadata().is_ok_and(|it| it.is_file()) || !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

/// A path such as /dev/stdout comes to lead to a device, which is no sign that the file is gone.
fn is_at(file: &File, path: &Path) -> bool {
    path.metadata().is_ok_and(|there| !there.is_file() || Inode::of_open(file) == Some(Inode::of(&there)))
}

/// Saves a profile whose own file could not be written, so that the run is not lost.
pub fn rescue(profile: &Profile) -> io::Result<PathBuf> {
    in_temporary_folder(|folder| {
        let mut file = tempfile::Builder::new().prefix("vesper-").suffix(".vsp").tempfile_in(folder)?;
        vesper_profile::write(profile, &mut file)?;
        Ok(file.keep()?.1)
    })
}

/// In the first where `work` succeeds. One that is nearly full comes last.
pub fn in_temporary_folder<T>(work: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    const LITTLE_ROOM: u64 = 8 << 20;
    let mut folders = [std::env::temp_dir(), "/var/tmp".into(), "/tmp".into(), "/dev/shm".into()];
    folders.sort_by_cached_key(|folder| {
        rustix::fs::statvfs(folder)
            .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < LITTLE_ROOM)
    });
    let [first, others @ ..] = folders;
    work(&first).or_else(|error| others.iter().find_map(|folder| work(folder).ok()).ok_or(error))
}
