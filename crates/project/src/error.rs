use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error("{}, line {}: {}", .path.display(), .mistake.line, .mistake.cause)]
    Mistake { path: PathBuf, mistake: Mistake },
    #[error("cannot read {}: {cause}", .path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot save {}: {cause}. It was left as it was", .path.display())]
    Save { path: PathBuf, cause: io::Error },
    #[error(
        "{} belongs to another user, and it names programs to run, so it is not used from a folder beneath it, or \
         in one that all users share. Go to its folder or copy it, or make an empty vesper.toml in a folder of your own",
        .0.display()
    )]
    Foreign(PathBuf),
    #[error(
        "{0} was changed in the meantime, so nothing was saved. Look at it again, and repeat your change"
    )]
    ChangedMeanwhile(String),
    /// A change that would have put a mistake into the file, or a request that it cannot meet.
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub line: usize,
    pub cause: String,
}

/// A mistake, at an offset in the text.
pub(crate) struct Fault {
    pub offset: usize,
    pub cause: String,
}

impl Fault {
    pub fn at(span: Option<std::ops::Range<usize>>, cause: impl Into<String>) -> Fault {
        Fault { offset: span.map_or(0, |span| span.start), cause: cause.into() }
    }

    pub fn in_text(self, text: &str) -> Mistake {
        let before = &text.as_bytes()[..self.offset.min(text.len())];
        Mistake { line: 1 + before.iter().filter(|&&byte| byte == b'\n').count(), cause: self.cause }
    }
}

/// A sentence that names the nearest of `known`, and all of them if none is near.
pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const NEAR: f64 = 0.8;
    let (typed, known): (_, Vec<&str>) = (typed.to_lowercase(), known.into_iter().collect());
    let likeness = |name: &&str| strsim::jaro_winkler(&typed, &name.to_lowercase());
    match known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(best) if likeness(&best) >= NEAR => format!("Did you mean `{best}`?"),
        Some(best) => format!("The nearest is `{best}`; there are: {}", known.join(", ")),
        None => "There are none".to_owned(),
    }
}
