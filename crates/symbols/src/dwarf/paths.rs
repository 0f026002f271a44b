use std::path::{Component, Path, PathBuf};

use gimli::Reader as _;

use super::unit::UnitView;

/// The path of a file in a unit's line table: absolute, unless the compiler was told to hide its folder.
pub(super) fn of_file(unit: UnitView, index: u64) -> Option<String> {
    let header = unit.unit.parsed.line_program.as_ref()?.header();
    // Before DWARF 5, files count from 1, and 0 means none.
    let file = header.file(index).filter(|_| index != 0 || header.version() >= 5)?;
    let mut path = PathBuf::new();
    if let Some(build_folder) = &unit.unit.parsed.comp_dir {
        path.push(&*build_folder.to_string_lossy().ok()?);
    }
    // Folder 0 is the build folder again, which must not be doubled when it is relative.
    if file.directory_index() != 0 || path.as_os_str().is_empty() {
        path.extend(file.directory(header).and_then(|folder| unit.string(folder)));
    }
    path.push(unit.string(file.path_name())?);
    Some(tidy(&path).to_string_lossy().into_owned())
}

/// Removes `.` and `..`, so that a header has one path however it was included.
fn tidy(path: &Path) -> PathBuf {
    let parts: Vec<_> = path.components().filter(|part| *part != Component::CurDir).collect();
    // Clang finds its C++ library through `/bin/../lib/gcc/...`, where `/bin` is a link: the file system
    // knows better than the text where that leads.
    if path.is_absolute()
        && let Some(last_up) = parts.iter().rposition(|part| *part == Component::ParentDir)
        && let Ok(mut real) = parts[..=last_up].iter().collect::<PathBuf>().canonicalize()
    {
        real.extend(&parts[last_up + 1..]);
        return real;
    }
    let mut tidy = PathBuf::new();
    for part in parts {
        if part == Component::ParentDir && tidy.file_name().is_some() {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_are_resolved_without_leaving_a_relative_root() {
        for (path, expected) in [
            ("/no/such/build/../src/./a.c", "/no/such/src/a.c"),
            ("./malloc/../include/list.h", "include/list.h"),
            ("../../a.c", "../../a.c"),
        ] {
            assert_eq!(tidy(Path::new(path)).to_str(), Some(expected));
        }
    }
}
