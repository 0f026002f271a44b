use std::collections::HashMap;
use std::path::PathBuf;

const TAB_STOP: usize = 4;

/// The source files that could be read, by the path that the profile has for each.
pub type Sources = HashMap<String, SourceText>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceText {
    /// Where it was found.
    pub path: PathBuf,
    lines: Vec<String>,
}

impl SourceText {
    pub fn new(path: PathBuf, bytes: &[u8]) -> SourceText {
        let text = String::from_utf8_lossy(bytes);
        SourceText { path, lines: text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect() }
    }

    pub(crate) fn last_line(&self) -> u32 {
        self.lines.len() as u32
    }

    /// Lines count from 1. Tabs come out as spaces.
    pub(crate) fn line(&self, number: u32) -> Option<String> {
        let line = self.lines.get((number as usize).checked_sub(1)?)?;
        let (mut expanded, mut column) = (String::new(), 0);
        for character in line.trim_end().chars() {
            let (character, count) =
                if character == '\t' { (' ', TAB_STOP - column % TAB_STOP) } else { (character, 1) };
            expanded.extend(std::iter::repeat_n(character, count));
            column += count;
        }
        Some(expanded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_any_editors_file() {
        let source = SourceText::new(PathBuf::new(), b"\xef\xbb\xbfint\ta;\r\n\t// caf\xe9\r\n");
        let lines: Vec<_> = (0..4).map(|number| source.line(number)).collect();
        assert_eq!(lines, [None, Some("int a;".into()), Some("    // caf\u{fffd}".into()), None]);
    }
}
