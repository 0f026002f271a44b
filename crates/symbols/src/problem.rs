use std::path::PathBuf;

use vesper_image::ImageError;
use vesper_profile::{Module, Notice};

/// Why a module has poorer symbols than it could have.
#[derive(Debug)]
pub(crate) enum Problem {
    /// The module's own file, in part or whole.
    Unreadable(ImageError),
    UnreadableDebugFile(PathBuf, ImageError),
    UnreadablePdb(PathBuf, vesper_assembly::Error),
    StaleDebugFile(PathBuf),
    /// Neither a build id nor a checksum ties it to the module.
    UncheckableDebugFile(PathBuf),
    DamagedDebugInfo,
    MissingAltFile(PathBuf),
    MissingSplitUnits {
        count: usize,
        first: PathBuf,
    },
}

impl Problem {
    pub fn notice(&self, module: &Module) -> Notice {
        const REMEDY: &str = "run `vesper symbolize FILE --symbol-path DIR`";
        let name = module.name();
        let text = match self {
            Problem::Unreadable(ImageError::Changed) => format!(
                "{name} was overwritten before its symbols could be read. With a copy of that build in DIR, {REMEDY}."
            ),
            Problem::Unreadable(error) => format!("Some symbols of {name} could not be read: {error}."),
            Problem::UnreadableDebugFile(path, error) => {
                format!("The debug file {} was not used for {name}: {error}.", path.display())
            }
            Problem::UnreadablePdb(path, error) => {
                format!("{} was not used for {name}: {error}.", path.display())
            }
            Problem::StaleDebugFile(path) => format!(
                "The debug file {} was refused: it is from another build of {name}. With the right one in DIR, {REMEDY}.",
                path.display()
            ),
            Problem::UncheckableDebugFile(path) => format!(
                "The debug file {} was refused: {name} has no build id or debug link to check it against. Link with -Wl,--build-id.",
                path.display()
            ),
            Problem::DamagedDebugInfo => {
                format!("The debug information of {name} is damaged, so some files and lines are missing.")
            }
            Problem::MissingAltFile(path) => format!(
                "Some inlined frames of {name} are missing: its debug information needs {}, which was not found. With that file in DIR, {REMEDY}.",
                path.display()
            ),
            Problem::MissingSplitUnits { count, first } => {
                let files = match count {
                    1 => format!("{} is", first.display()),
                    _ => format!("{} and {} more are", first.display(), count - 1),
                };
                format!(
                    "Some inlined frames of {name} are missing: {files} gone or from another build. With the .dwo files or {name}.dwp in DIR, {REMEDY}."
                )
            }
        };
        Notice { module: Some(module.id), ..Notice::warning(text) }
    }
}
