use std::env;
use std::path::PathBuf;
use std::time::Duration;

/// Shorter than other clients' 90 s, since a user is waiting for a summary.
const USUAL_PATIENCE_SECONDS: u64 = 10;
const USUAL_LONGEST_SECONDS: u64 = 600;
const USUAL_LARGEST_BYTES: u64 = 8 << 30;

pub struct Settings {
    pub servers: Vec<String>,
    pub cache: Option<PathBuf>,
    /// For a connection, and for each next piece of an answer.
    pub patience: Option<Duration>,
    /// For a whole file.
    pub longest: Option<Duration>,
    pub largest_bytes: u64,
}

impl Settings {
    /// `None` unless a server is named.
    pub fn from_environment() -> Option<Settings> {
        let urls = env::var("DEBUGINFOD_URLS").ok()?;
        // Words such as `ima:ignore` choose a policy for signatures, which only elfutils checks.
        let servers = urls.split_whitespace().filter(|word| !word.starts_with("ima:"));
        let servers: Vec<String> = servers.map(server).collect();
        let seconds =
            |name, usual| limit(name, usual).map(|seconds| Duration::from_secs(seconds.min(u32::MAX.into())));
        (!servers.is_empty()).then(|| Settings {
            servers,
            cache: cache(),
            patience: seconds("DEBUGINFOD_TIMEOUT", USUAL_PATIENCE_SECONDS),
            longest: seconds("DEBUGINFOD_MAXTIME", USUAL_LONGEST_SECONDS),
            largest_bytes: limit("DEBUGINFOD_MAXSIZE", USUAL_LARGEST_BYTES).unwrap_or(u64::MAX),
        })
    }
}

fn server(word: &str) -> String {
    let scheme = if word.contains("://") { "" } else { "http://" };
    format!("{scheme}{}", word.trim_end_matches('/'))
}

/// Zero or less means no limit.
fn limit(variable: &str, usual: u64) -> Option<u64> {
    match env::var(variable).ok().and_then(|text| text.trim().parse::<i64>().ok()) {
        None => Some(usual),
        Some(number) => u64::try_from(number).ok().filter(|&number| number > 0),
    }
}

fn cache() -> Option<PathBuf> {
    let named = |variable| env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let in_home = |name| env::home_dir().map(|home| home.join(name));
    let older = || in_home(".debuginfod_client_cache").filter(|folder| folder.is_dir());
    let usual = || Some(named("XDG_CACHE_HOME").or_else(|| in_home(".cache"))?.join("debuginfod_client"));
    std::path::absolute(named("DEBUGINFOD_CACHE_PATH").or_else(older).or_else(usual)?).ok()
}
