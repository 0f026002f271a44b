use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum InstrumentError {
    #[error(
        "cannot instrument {}, because {reason}. To sample it instead, use vesper record without --method instrument",
        .path.display()
    )]
    Unsuitable { path: PathBuf, reason: String },
    #[error("{flag} {spec} matches no function in {searched}{}", function_hint(.near, *.is_import))]
    NoFunction { flag: &'static str, spec: String, searched: String, near: Vec<String>, is_import: bool },
    #[error("--module {name} matches no library that is loaded{}", known("Those are", .libraries))]
    NoModule { name: String, libraries: Vec<String> },
    #[error("--program {name} matches no program that ran with Vesper's environment{}", known("Those were", .programs))]
    NoProgram { name: String, programs: Vec<String> },
    #[error(
        "there is nowhere to keep instrumented copies: {0}. Set VESPER_CACHE_DIR to a folder that only you can write to"
    )]
    NoCache(String),
    #[error("VESPER_CACHE_LIMIT is `{0}`, which is not a size. Give one such as 500M or 2G")]
    BadCacheLimit(String),
}

fn function_hint(near: &[String], is_import: bool) -> String {
    match near {
        _ if is_import => {
            ". It is a library's function: calls to it are counted wherever the caller has probes. To choose \
             among the library's own functions, add --module"
                .into()
        }
        [] => ". For the names, run vesper instrument --list FILE".into(),
        [only] => format!(". Did you mean {only}?"),
        _ => format!(". Near names: {}", near.join(", ")),
    }
}

fn known(lead: &str, names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!(". {lead} {}", listed(names)) }
}

/// The first few names, and the number of the rest.
pub(crate) fn listed(names: &[String]) -> String {
    const MOST: usize = 8;
    match names.split_at_checked(MOST) {
        Some((first, rest)) if rest.len() > 1 => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
