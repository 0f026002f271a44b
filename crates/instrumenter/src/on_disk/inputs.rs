use std::path::PathBuf;

use super::DiskError;
use crate::checklist::Checklist;
use crate::module_name::ModuleNames;
use crate::original::Original;
use crate::{Selection, libraries};

/// The x86-64 ABI fixes this path. A file's own loader could be any program, and the user asked to run none.
const SYSTEM_LOADER: &str = "/lib64/ld-linux-x86-64.so.2";

/// Each file once, however many links lead to it.
pub(super) fn open_all(files: &[PathBuf]) -> Result<Vec<Original>, DiskError> {
    let mut opened: Vec<Original> = Vec::new();
    for path in files {
        let file = Original::open(path).map_err(DiskError::reading(path))?;
        if opened.iter().all(|earlier| earlier.real_path != file.real_path) {
            opened.push(file);
        }
    }
    Ok(opened)
}

/// The files, and those of their libraries that `--module` names.
pub(super) fn gather(
    files: &[PathBuf],
    selection: &Selection,
    allow_system: bool,
    checklist: &mut Checklist,
) -> Result<Vec<Original>, DiskError> {
    let mut inputs = open_all(files)?;
    let mut loaded = Vec::new();
    for input in &inputs {
        let names = ModuleNames::of(input);
        if let Some(reason) = names.untouchable() {
            return Err(DiskError::Untouchable { path: input.path.clone(), reason });
        }
        checklist.tick_modules(&names);
        if !selection.modules.is_empty() {
            loaded.extend(libraries::at_start(SYSTEM_LOADER.as_ref(), &input.real_path).unwrap_or_default());
        }
    }
    for library in loaded.iter().filter_map(|path| Original::open(path).ok()) {
        let names = ModuleNames::of(&library);
        checklist.note_library(&names);
        let named_by = checklist.tick_modules(&names);
        if named_by.is_empty() || inputs.iter().any(|input| input.real_path == library.real_path) {
            continue;
        }
        match names.untouchable() {
            Some(_) if named_by.iter().all(|wanted| wanted.contains('*')) => {}
            Some(reason) => return Err(DiskError::Untouchable { path: library.path, reason }),
            None if library.is_system_library() && !allow_system => {
                return Err(DiskError::SystemLibrary(library.path));
            }
            None => inputs.push(library),
        }
    }
    checklist.check_modules()?;
    Ok(inputs)
}
