use std::fs;
use std::path::{Path, PathBuf};

use vesper_image::Image;
use vesper_rewriter::Account;

use super::claim::{Claim, is_unchanged};
use super::{DiskError, backup_of, inputs};
use crate::digest::content_digest;
use crate::dotnet::selection_path;
use crate::original::Original;

/// Puts each file's backup in its place, or removes an assembly's selection. `done` hears of each as soon as it is restored.
pub fn undo(files: &[PathBuf], done: &mut dyn FnMut(&Path)) -> Result<(), DiskError> {
    let (assemblies, files): (Vec<_>, Vec<_>) =
        inputs::open_all(files)?.into_iter().partition(Original::is_assembly);
    let assemblies: Vec<&Path> = assemblies.iter().map(Original::resolved_path).collect();
    if let Some(path) = assemblies.iter().find(|path| !selection_path(path).exists()) {
        return Err(DiskError::NotInstrumented(path.into()));
    }
    let backups = files.iter().map(checked_backup).collect::<Result<Vec<_>, _>>()?;
    for (file, backup) in files.iter().zip(backups) {
        let _claim = Claim::on(file)?;
        if !is_unchanged(&backup, &backup.path) {
            return Err(DiskError::Changed(backup.path));
        }
        let path = file.resolved_path();
        fs::rename(&backup.path, path)
            .map_err(|cause| DiskError::Restore { path: path.to_owned(), cause })?;
        done(path);
    }
    for path in assemblies {
        fs::remove_file(selection_path(path))
            .map_err(|cause| DiskError::Restore { path: path.to_owned(), cause })?;
        done(path);
    }
    Ok(())
}

fn checked_backup(file: &Original) -> Result<Original, DiskError> {
    let path = file.resolved_path().to_owned();
    let Some(image) = file.image().ok().filter(Account::is_in) else {
        return Err(DiskError::NotInstrumented(path));
    };
    let opened = Original::open(&backup_of(&path)).and_then(|backup| Ok((backup.read()?, backup)));
    let (bytes, backup) = opened.map_err(|cause| DiskError::NoBackup { path: path.clone(), cause })?;
    if !backup.path.is_symlink() && is_original_of(&image, bytes) {
        Ok(backup)
    } else {
        Err(DiskError::WrongBackup(path))
    }
}

fn is_original_of(instrumented: &Image, bytes: Vec<u8>) -> bool {
    match Account::read(instrumented) {
        Some(account) => account.seed == content_digest(&bytes),
        // Another version of Vesper made it, and only the build id is left to go by.
        None => Image::from_bytes(bytes).is_ok_and(|backup| {
            !Account::is_in(&backup)
                && !backup.build_id().is_empty()
                && backup.build_id() == instrumented.build_id()
        }),
    }
}
