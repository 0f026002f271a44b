//! The variables that make .NET load Vesper's runtime as its profiler.

use std::ffi::OsString;
use std::path::Path;

const CLASS: &str = "{9D6B7C52-3E0A-4F1B-8C47-56455350A1D2}";

/// .NET prefers these to `CORECLR_PROFILER_PATH`.
const STRONGER_PATHS: [&str; 2] = ["CORECLR_PROFILER_PATH_64", "DOTNET_PROFILER_PATH_64"];

/// The JIT would turn a call into a jump or a loop only in a method's last tier, so paths and counts would
/// depend on the moment.
const NO_TAIL_CALLS: [&str; 2] = ["DOTNET_TailCallOpt", "DOTNET_TailCallLoopOpt"];

/// What to set for a program, given what it would inherit, and a warning if that displaces another profiler.
pub fn variables(
    runtime: &Path,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> (Vec<(OsString, OsString)>, Option<String>) {
    let paths = STRONGER_PATHS.into_iter().filter(|name| inherited(name).is_some());
    let variables = [("CORECLR_ENABLE_PROFILING", "1".into()), ("CORECLR_PROFILER", CLASS.into())]
        .into_iter()
        .chain(["CORECLR_PROFILER_PATH"].into_iter().chain(paths).map(|name| (name, runtime.into())))
        .chain(NO_TAIL_CALLS.map(|name| (name, "0".into())));
    let warning = other_profiler(&inherited).map(|other| {
        format!(
            ".NET takes one profiler at a time, so programs run without {other}, which CORECLR_PROFILER had named. \
             To keep it, sample them instead."
        )
    });
    (variables.map(|(name, value)| (name.into(), value)).collect(), warning)
}

/// Why .NET passes over Vesper in a process with this environment: a phrase that can follow "because".
pub fn why_not_loaded(variable: impl Fn(&str) -> Option<OsString>) -> Option<String> {
    let setting = |name: &str| {
        let mut names = ["DOTNET_", "COMPlus_"].into_iter().map(|prefix| format!("{prefix}{name}"));
        names.find_map(|name| variable(&name).filter(|value| !value.is_empty()).map(|value| (name, value)))
    };
    let mut settings = ["EnableDiagnostics", "EnableDiagnostics_Profiler"].into_iter().filter_map(setting);
    if let Some((name, _)) = settings.find(|(_, value)| value == "0") {
        return Some(format!("{name}=0 forbids .NET to load a profiler; unset that variable"));
    }
    if let Some(other) = other_profiler(&variable) {
        return Some(format!("CORECLR_PROFILER names another profiler, {other}, and .NET takes only one"));
    }
    if !is_enabled(&variable) || variable("CORECLR_PROFILER").is_none() {
        return Some(
            "it was started without CORECLR_ENABLE_PROFILING=1 and the other variables of vesper env".into(),
        );
    }
    match profiler_path(&variable) {
        Some(path) if Path::new(&path).is_file() => None,
        _ => Some("CORECLR_PROFILER_PATH leads to no file; take the variables from vesper env again".into()),
    }
}

fn is_enabled(variable: &impl Fn(&str) -> Option<OsString>) -> bool {
    variable("CORECLR_ENABLE_PROFILING").is_some_and(|value| value == "1")
}

fn profiler_path(variable: &impl Fn(&str) -> Option<OsString>) -> Option<OsString> {
    STRONGER_PATHS.into_iter().chain(["CORECLR_PROFILER_PATH"]).find_map(variable)
}

fn other_profiler(variable: &impl Fn(&str) -> Option<OsString>) -> Option<String> {
    let class = variable("CORECLR_PROFILER").filter(|class| !class.is_empty() && class != CLASS)?;
    is_enabled(variable).then(|| profiler_path(variable).unwrap_or(class).to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn among(variables: &[(&str, &str)]) -> impl Fn(&str) -> Option<OsString> {
        |wanted| variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.into())
    }

    #[test]
    fn another_profiler_is_displaced_under_each_of_its_names_and_with_a_warning() {
        let theirs = [
            ("CORECLR_ENABLE_PROFILING", "1"),
            ("CORECLR_PROFILER", "{1}"),
            ("CORECLR_PROFILER_PATH_64", "/a.so"),
        ];
        let ours = std::env::current_exe().unwrap();
        let (set, warning) = variables(&ours, among(&theirs));
        assert!(warning.unwrap().contains("without /a.so"));
        assert!(why_not_loaded(among(&theirs)).unwrap().contains("another profiler, /a.so"));
        let set: Vec<_> =
            set.iter().map(|(name, value)| (name.to_str().unwrap(), value.to_str().unwrap())).collect();
        assert!(set.contains(&("CORECLR_PROFILER_PATH_64", ours.to_str().unwrap())));
        assert_eq!((why_not_loaded(among(&set)), variables(&ours, among(&set)).1), (None, None));
    }
}
