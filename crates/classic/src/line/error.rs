use std::io;
use std::path::PathBuf;

/// What is wrong with a command line. Nothing has been done yet.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("{word} is not a flag of {tool}. {}", match near {
        Some(near) => format!("Did you mean {near}?"),
        None => format!("{tool} '/?' lists the flags"),
    })]
    Unknown { word: String, tool: &'static str, near: Option<String> },
    #[error(
        "{word} is not a flag, and {tool} takes nothing else. A value follows its flag after a colon, with no \
         space, and in quotes if it holds one"
    )]
    Stray { word: String, tool: &'static str },
    #[error("/{flag} needs a value, after a colon and with no space: {form}")]
    NoValue { flag: &'static str, form: String },
    #[error("/{0} takes no value")]
    UnwantedValue(&'static str),
    #[error("/{0} is given twice, and only one can count. Leave the other out")]
    Repeated(&'static str),
    #[error("{given}: {why}. The form is {form}")]
    BadValue { given: String, why: String, form: String },
    #[error("{flag} is refused: {why}")]
    Refused { flag: String, why: String },
    /// Flags that are missing or do not go together, as a whole sentence.
    #[error("{0}")]
    Combination(String),
    #[error("{0} is a path on a Windows drive. Give the path that it has on this machine")]
    WindowsPath(String),
    #[error("cannot read the response file {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("the response file {} {why}", path.display())]
    BadResponseFile { path: PathBuf, why: String },
}
