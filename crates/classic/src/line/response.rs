//! Response files: `@file` stands for the file's lines, one argument to a line.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::word::Word;
use super::{LineError, quotes};

/// Of all files together, each as often as it is named.
const MOST_BYTES: u64 = 16 << 20;
const MOST_FILES: usize = 1000;
const DEEPEST: usize = 8;

type IsFlag<'a> = &'a dyn Fn(&str) -> bool;

pub fn expand(arguments: &[OsString], is_flag: IsFlag) -> Result<Vec<OsString>, LineError> {
    expand_at(arguments, is_flag, 0, &mut Taken::default())
}

#[derive(Default)]
struct Taken {
    files: usize,
    bytes: u64,
}

fn expand_at(
    arguments: &[OsString],
    is_flag: IsFlag,
    depth: usize,
    taken: &mut Taken,
) -> Result<Vec<OsString>, LineError> {
    let mut words = Vec::new();
    for argument in arguments {
        match argument.as_bytes() {
            [b'@', path @ ..] if !path.is_empty() => {
                let path = quotes::path(OsStrExt::from_bytes(path))?;
                if depth == DEEPEST {
                    return Err(bad(
                        &path,
                        "includes itself, or is past the limit of 8 files within each other. Remove the line that names it",
                    ));
                }
                taken.files += 1;
                if taken.files > MOST_FILES {
                    return Err(bad(&path, "is past the limit of 1,000 response files for one command"));
                }
                words.extend(expand_at(&lines(&path, is_flag, taken)?, is_flag, depth + 1, taken)?);
            }
            _ => words.push(argument.clone()),
        }
    }
    Ok(words)
}

fn lines(path: &Path, is_flag: IsFlag, taken: &mut Taken) -> Result<Vec<OsString>, LineError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|source| LineError::Unreadable { path: path.into(), source })?;
    taken.bytes += bytes.len() as u64;
    if taken.bytes > MOST_BYTES {
        return Err(bad(
            path,
            "is past the limit of 16 MiB for all response files together. Check that it is the file you meant",
        ));
    }
    // A byte order mark overrides the encoding.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(bad(path, "is not text in UTF-8, or in UTF-16 with a byte order mark. Save it as UTF-8"));
    }
    if text.trim().is_empty() {
        return Err(bad(path, "is empty. If it is meant to add nothing, put a line with # in it"));
    }
    let lines =
        text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let argument = |line| match second_flag(line, is_flag) {
        Some(flag) => Err(bad(
            path,
            &format!(
                "has {flag} in the middle of the line '{line}'. Give it a line of its own, or quote the value"
            ),
        )),
        None => Ok(without_shell_quotes(line).into()),
    };
    lines.map(argument).collect()
}

/// It would otherwise be taken for a part of the first one's value.
fn second_flag<'a>(line: &'a str, is_flag: IsFlag) -> Option<&'a str> {
    let mut is_quoted = false;
    let words = line.split(|character: char| {
        is_quoted ^= character == '"';
        character.is_whitespace() && !is_quoted
    });
    words.skip(1).find(|word| !word.starts_with('"') && Word::new(word.as_ref()).name.is_some_and(is_flag))
}

/// Takes off the layer of quotes that a shell would have, so that `/Args:"a \"b c\""` is the same here as there.
fn without_shell_quotes(line: &str) -> String {
    let quoted = line.strip_suffix('"').and_then(|line| line.split_once('"'));
    match quoted {
        Some((flag, value))
            if (flag.is_empty() || flag.find(':') == Some(flag.len() - 1))
                && !value.replace("\\\"", "").contains('"') =>
        {
            format!("{flag}{}", value.replace("\\\"", "\""))
        }
        _ => line.to_owned(),
    }
}

fn bad(path: &Path, why: &str) -> LineError {
    LineError::BadResponseFile { path: path.into(), why: why.into() }
}
