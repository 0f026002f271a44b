//! The flags that choose a part of a profile.

use anyhow::Context;
use vesper_analysis::{Bound, Filter, MarkName};

#[derive(clap::Args)]
pub struct Filters {
    /// Hide library functions, and charge their work to your code that called them
    #[arg(long, help_heading = "Filters")]
    pub just_my_code: bool,
    /// With --event wall or --method contention, leave out the waits of idle threads, as the summary does
    #[arg(long, help_heading = "Filters")]
    pub hide_idle: bool,
    /// Only this process, or those of this name; can be repeated
    #[arg(long, value_name = "PID|NAME", value_parser = crate::commands::names::parser(), help_heading = "Filters")]
    process: Vec<String>,
    /// Only this thread, or those of this name; can be repeated
    #[arg(long, value_name = "TID|NAME", value_parser = crate::commands::names::parser(), help_heading = "Filters")]
    pub thread: Vec<String>,
    /// Only from this time in the run, such as 1.5s or 200ms, or from a mark: mark:1, or mark:1#3 for the third with that id
    #[arg(long, value_name = "TIME|mark:ID[#N]", help_heading = "Filters")]
    from: Option<String>,
    /// Only up to this time or mark; without #N, the first mark with that id after --from
    #[arg(long, value_name = "TIME|mark:ID[#N]", help_heading = "Filters")]
    to: Option<String>,
}

impl Filters {
    pub fn filter(&self) -> anyhow::Result<Filter> {
        let end = |flag, text: &Option<String>| {
            text.as_deref().map(|text| bound(text).context(format!("{flag} {text}"))).transpose()
        };
        Ok(Filter {
            processes: self.process.clone(),
            threads: self.thread.clone(),
            from: end("--from", &self.from)?,
            to: end("--to", &self.to)?,
            just_my_code: self.just_my_code,
            hide_idle: self.hide_idle,
            ..Filter::default()
        })
    }

    /// The filters as they were typed, for a suggested command to repeat.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let flags = [
            ("--process", &self.process[..]),
            ("--thread", &self.thread),
            ("--from", self.from.as_slice()),
            ("--to", self.to.as_slice()),
        ];
        flags
            .iter()
            .flat_map(|&(flag, values)| values.iter().map(move |value| (flag, value.clone())))
            .collect()
    }
}

fn bound(text: &str) -> anyhow::Result<Bound> {
    if text.starts_with(MarkName::PREFIX) {
        return MarkName::parse(text).map(Bound::Mark).context(
            "that is not a mark. Give its id, as in mark:1, or mark:1#3 for the third with that id. `--view marks` \
             lists them.",
        );
    }
    let seconds = text.parse().ok().and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    let time = seconds.or_else(|| humantime::parse_duration(text).ok());
    let time =
        time.context("that is not a time. Give one from the start of the run, such as 1.5s or 200ms, or a mark, such as mark:1.")?;
    Ok(Bound::Time(time.as_nanos().try_into().unwrap_or(u64::MAX)))
}
