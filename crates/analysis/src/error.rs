/// A request that this profile cannot answer. The names in it come from the target, unescaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("no sampled function matches `{spec}`. {}", or_else(near, "`--view functions` lists them all."))]
    NoFunction { spec: String, near: Vec<String> },
    #[error("`{spec}` matches functions of this profile, but {reason}")]
    FunctionLeftOut { spec: String, reason: &'static str },
    #[error("no process matches `{wanted}`. These ran: {}. `--view processes` lists them all.", known.join(", "))]
    NoProcess { wanted: String, known: Vec<String> },
    #[error("no thread matches `{wanted}`. These ran: {}. `--view processes` lists them all.", known.join(", "))]
    NoThread { wanted: String, known: Vec<String> },
    #[error("this profile has no metric `{wanted}`. It has {}.", known.join(", "))]
    NoMetric { wanted: String, known: Vec<String> },
    #[error("the time range is empty: --from must come before --to")]
    EmptyRange,
    #[error("--from is past the end of the run, which lasted {:.3} s", *duration_ns as f64 / 1e9)]
    PastTheEnd { duration_ns: u64 },
}

fn or_else(near: &[String], advice: &str) -> String {
    if near.is_empty() { advice.to_owned() } else { format!("Did you mean {}?", near.join(", ")) }
}
