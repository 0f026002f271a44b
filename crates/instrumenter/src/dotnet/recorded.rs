//! The file in which `vesper instrument` records an assembly's selection: one flag to a line, less its dashes.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use vesper_spec::Spec;

use crate::Selection;
use crate::on_disk::DiskError;
use crate::original::Original;

const HEADING: &str =
    "# Which methods of the assembly beside this file get probes. See vesper instrument --help.";

pub(crate) fn selection_path(assembly: &Path) -> PathBuf {
    assembly.with_added_extension("vesper")
}

/// `None` if the assembly has no such file. It holds names and no tokens, so it outlasts a rebuild.
pub fn recorded_selection(assembly: &Path) -> Result<Option<Selection>, DiskError> {
    let path = selection_path(assembly);
    match Original::open(&path).and_then(|opened| io::read_to_string(opened.file)) {
        Ok(text) => parse(&text).map(Some).map_err(|line| DiskError::BadSelectionFile { path, line }),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(DiskError::reading(&path)(error)),
    }
}

pub(crate) fn selection_text(selection: &Selection) -> String {
    let line = |flag: &str, spec: &Spec| format!("{flag} {}\n", spec.to_string().replace(['\n', '\r'], " "));
    let lines = (selection.include.iter().map(|spec| line("include", spec)))
        .chain(selection.exclude.iter().map(|spec| line("exclude", spec)))
        .chain(selection.include_small.then(|| "include-small\n".to_owned()));
    format!("{HEADING}\n{}", lines.collect::<String>())
}

/// The error is the number of a line.
fn parse(text: &str) -> Result<Selection, usize> {
    let mut selection = Selection::default();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
        let (flag, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match (flag, value.trim().parse::<Spec>()) {
            _ if line.is_empty() || line.starts_with('#') => {}
            ("include", Ok(spec)) => selection.include.push(spec),
            ("exclude", Ok(spec)) => selection.exclude.push(spec),
            ("include-small", Err(_)) => selection.include_small = true,
            _ => return Err(number),
        }
    }
    Ok(selection)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_an_editor_saved_reads_as_a_clean_one() {
        let saved =
            "\u{feff}# Mine\r\n\r\n  include\t Shop.*; Add(int, int) \r\ninclude-small\r\nexclude Log";
        let clean = format!("{HEADING}\ninclude Shop.*; Add(int, int)\nexclude Log\ninclude-small\n");
        assert_eq!(selection_text(&parse(saved).unwrap()), clean);
        assert_eq!(selection_text(&parse(&clean).unwrap()), clean);
    }

    #[test]
    fn a_line_that_means_nothing_is_named() {
        for line in ["include", "includes Add", "include-small no"] {
            assert_eq!(parse(&format!("\n{line}\n")).err(), Some(2), "{line}");
        }
    }
}
