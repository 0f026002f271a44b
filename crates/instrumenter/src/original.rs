use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vesper_assembly::Assembly;
use vesper_image::{Image, ImageError};
use vesper_kernel::inode::Inode;
use vesper_kernel::rights::Rights;
use vesper_symbols::FunctionNames;

/// One state of a file. No write leaves the time of change as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub inode: Inode,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Stamp {
        Stamp {
            inode: Inode::of(metadata),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// A new link or owner moves the time of change too, but does not touch the content.
    pub fn has_content_of(self, other: Stamp) -> bool {
        Stamp { changed: other.changed, ..self } == other
    }
}

/// An open program or library that may be instrumented.
pub(crate) struct Original {
    pub file: File,
    pub metadata: Metadata,
    /// As the user or the loader gave it.
    pub path: PathBuf,
    /// With links resolved.
    pub real_path: PathBuf,
    /// For the files that it leads to, such as its debug file.
    pub rights: Rights,
}

impl Original {
    pub fn open(path: &Path) -> io::Result<Original> {
        // Opening a pipe would block.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Original::new(File::open(path)?, path, &Rights::default())
    }

    pub fn new(file: File, path: &Path, rights: &Rights) -> io::Result<Original> {
        let metadata = file.metadata()?;
        // A target's path may be relative to its own folder, so the descriptor is asked.
        let link = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let real_path =
            link.or_else(|_| rights.lend(|| path.canonicalize())).unwrap_or_else(|_| path.to_owned());
        let undeleted = real_path
            .as_os_str()
            .as_bytes()
            .strip_suffix(b" (deleted)")
            .filter(|_| !rights.lend(|| real_path.exists()));
        let real_path = undeleted.map_or(real_path.clone(), |path| OsStr::from_bytes(path).into());
        Ok(Original { file, metadata, path: path.to_owned(), real_path, rights: rights.clone() })
    }

    pub fn stamp(&self) -> Stamp {
        Stamp::of(&self.metadata)
    }

    /// The path as it was given, unless its last part is a link.
    pub fn resolved_path(&self) -> &Path {
        if self.path.is_symlink() { &self.real_path } else { &self.path }
    }

    pub fn file_name(&self) -> &OsStr {
        self.real_path.file_name().unwrap_or_default()
    }

    pub fn name(&self) -> String {
        self.file_name().to_string_lossy().into_owned()
    }

    pub fn image(&self) -> Result<Image, ImageError> {
        Image::open(self.file.try_clone()?)
    }

    pub fn names(&self) -> Result<FunctionNames, ImageError> {
        Ok(FunctionNames::new(Arc::new(self.image()?), &self.real_path))
    }

    pub fn is_assembly(&self) -> bool {
        let mut start = [0; 1024];
        self.file.read_at(&mut start, 0).is_ok_and(|length| vesper_assembly::is_assembly(&start[..length]))
    }

    pub fn assembly(&self) -> io::Result<Assembly> {
        Assembly::parse(self.read()?).map_err(io::Error::other)
    }

    /// Leaves the file's position alone, since a target may share it.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        // A large file that is no program is refused by its first bytes.
        let mut magic = [0; 4];
        if self.file.read_exact_at(&mut magic, 0).is_ok() && magic != *b"\x7fELF" && !self.is_assembly() {
            return Ok(magic.to_vec());
        }
        let mut bytes = vec![0; self.metadata.len() as usize];
        let outcome = self.file.read_exact_at(&mut bytes, 0);
        if !Stamp::of(&self.file.metadata()?).has_content_of(self.stamp()) {
            return Err(io::Error::other("it changed while it was read"));
        }
        outcome.map(|()| bytes)
    }

    pub fn is_system_library(&self) -> bool {
        let path = self.real_path.as_os_str().as_bytes();
        let rest = path.strip_prefix(b"/usr/").or(path.strip_prefix(b"/")).unwrap_or_default();
        let folder = rest.split(|&byte| byte == b'/').next().unwrap_or_default();
        matches!(folder, b"lib" | b"lib32" | b"lib64" | b"libx32" | b"libexec")
    }

    /// Whether any user can read it, and so may read its copy.
    pub fn is_public(&self) -> bool {
        let is_open = |folder| fs::metadata(folder).is_ok_and(|metadata| metadata.mode() & 0o011 == 0o011);
        self.metadata.mode() & 0o044 == 0o044
            && self.rights.lend(|| self.real_path.ancestors().skip(1).all(is_open))
    }

    /// Why the loader would refuse to load the probes' runtime into this program.
    pub fn privilege(&self) -> Option<&'static str> {
        let mode = self.metadata.mode();
        let has_capabilities = || {
            !rustix::process::geteuid().is_root()
                && rustix::fs::fgetxattr(&self.file, "security.capability", &mut [0u8; 32]).is_ok()
        };
        if mode & 0o4000 != 0 {
            Some("it is set-uid, and the loader lets no probes into such a program")
        } else if mode & 0o2010 == 0o2010 {
            Some("it is set-gid, and the loader lets no probes into such a program")
        } else {
            has_capabilities()
                .then_some("it has file capabilities, and the loader lets no probes into such a program")
        }
    }
}
