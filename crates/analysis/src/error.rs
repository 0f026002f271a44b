use crate::MarkName;

/// A request that this profile cannot answer. The names in it come from the target, unescaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(
        "the {view} view needs a profile of allocations, and this one's method is {method}. Record with --method memory"
    )]
    NotMemory { view: &'static str, method: &'static str },
    #[error(
        "the resources view needs a profile of waits, and this one's method is {method}. Record with --method contention"
    )]
    NotContention { method: &'static str },
    #[error("no sampled function matches `{spec}`. {}", or_else(near, "`--view functions` lists them all."))]
    NoFunction { spec: String, near: Vec<String> },
    #[error(
        "no function that was called matches `{spec}`. {} Inlined functions get no probes, and small ones get \
         them only with `vesper record --include-small`.",
        or_else(near, "`--view functions` lists them all.")
    )]
    NoCalledFunction { spec: String, near: Vec<String> },
    #[error("{function} has no figures: it ran without probes, because {reason}. Its time is its callers'.")]
    Unprobed { function: String, reason: String },
    #[error("`{spec}` matches functions of this profile, but {reason}")]
    FunctionLeftOut { spec: String, reason: &'static str },
    #[error("no process matches `{wanted}`. These ran: {}. `--view processes` lists them all.", known.join(", "))]
    NoProcess { wanted: String, known: Vec<String> },
    #[error("no thread matches `{wanted}`. These ran: {}. `--view processes` lists them all.", known.join(", "))]
    NoThread { wanted: String, known: Vec<String> },
    #[error("this profile has no metric `{wanted}`. It has {}.", known.join(", "))]
    NoMetric { wanted: String, known: Vec<String> },
    #[error("this profile did not measure `{wanted}`. {}", instead(*is_timed))]
    Unmeasured { wanted: String, is_timed: bool },
    #[error(
        "percentiles and the shortest and longest call are known only for the whole run. Leave out --from and --to, \
         or go by elapsed_mean_ns."
    )]
    ExtremesOfPart,
    #[error("this profile has kept no slowest calls. Record with --method instrument --slowest SPEC")]
    NoSlowest,
    #[error("this profile has no timeline of calls. Record with --method instrument --timeline")]
    NoTimeline,
    #[error("there is nothing to look for. {}", reasons.first().map_or("The profile is empty; `vesper report` says why.".into(), |_| reasons.join(" ")))]
    EmptyProfile { reasons: Vec<String> },
    #[error(
        "this profile has no marks with an id. Give a time from the start of the run, such as 1.5s, or make marks \
         with `vesper session mark` while recording."
    )]
    NoMarks,
    #[error("this profile has no {wanted}. It has {}. `--view marks` lists them all.", known.join(", "))]
    NoMark { wanted: MarkName, known: Vec<String> },
    #[error(
        "no {wanted} comes after the start of the range, at {:.3} s. The profile has {}. `--view marks` lists them all.",
        *after_ns as f64 / 1e9,
        known.join(", ")
    )]
    NoLaterMark { wanted: MarkName, after_ns: u64, known: Vec<String> },
    #[error(
        "the time range is empty: its start ({:.3} s) must come before its end ({:.3} s)",
        *from_ns as f64 / 1e9,
        *to_ns as f64 / 1e9
    )]
    EmptyRange { from_ns: u64, to_ns: u64 },
    #[error("the time range starts past the end of the run, which lasted {:.3} s", *duration_ns as f64 / 1e9)]
    PastTheEnd { duration_ns: u64 },
}

fn instead(is_timed: bool) -> &'static str {
    match is_timed {
        true => "For single calls it has elapsed_min_ns, elapsed_mean_ns, elapsed_max_ns and percentiles.",
        false => "It only counts calls; for times, record with `--timing exact`.",
    }
}

fn or_else(near: &[String], advice: &str) -> String {
    if near.is_empty() { advice.to_owned() } else { format!("Did you mean {}?", near.join(", ")) }
}
