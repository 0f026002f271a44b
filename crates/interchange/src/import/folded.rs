//! Lines such as `main;parse;read 12`.

use rustc_hash::FxHashMap;
use vesper_profile::{Metric, Notice, Profile, Run};

use super::builder::Builder;
use super::{ImportError, Options};
use crate::folded::{is_number, reveal};

const QUOTED_CHARACTERS: usize = 40;

pub fn read(bytes: &[u8], options: &Options) -> Result<Profile, ImportError> {
    let (text, _, is_mangled) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(ImportError::UnknownFormat);
    }
    let mut builder = Builder::new(1);
    let (module, thread) =
        (builder.module(b"[unknown]", &[]), builder.thread(0, &options.name, 0, &options.name)?);
    let (mut locations, mut stack) = (FxHashMap::default(), Vec::new());
    let (mut was_rounded, mut is_comparison) = (false, true);
    // A second mark is left where two files were joined.
    let lines =
        text.split('\n').zip(1..).flat_map(|(line, number)| line.split('\r').map(move |it| (it, number)));
    for (line, number) in lines.map(|(line, number)| (line.trim_start_matches('\u{feff}').trim(), number)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (frames, count) = split(line).map_err(|problem| ImportError::Line { number, problem })?;
        let whole = count.parse().ok().or_else(|| {
            let fraction = count.parse::<f64>().ok().filter(|&count| count < u64::MAX as f64)?;
            was_rounded |= fraction.fract() != 0.0;
            Some(fraction.round() as u64)
        });
        let problem = || format!("has the count {}, which cannot be held in 64 bits", quoted(count));
        let count = whole.ok_or_else(|| ImportError::Line { number, problem: problem() })?;
        is_comparison &= frames.rsplit_once([' ', '\t']).is_some_and(|(_, last)| is_number(last));
        stack.clear();
        for name in frames.split(';').map(str::trim).filter(|name| !name.is_empty()) {
            stack.push(match locations.get(name) {
                Some(&location) => location,
                None => {
                    let function = builder.function(&reveal(name), module, "", 0)?;
                    *locations.entry(name).or_insert(builder.location(function.into(), &[(function, 0)]))
                }
            });
            Builder::check_depth(stack.len())?;
        }
        if stack.is_empty() {
            return Err(ImportError::Line { number, problem: "has a count but no function".to_owned() });
        }
        builder.add(thread, &stack, &[count])?;
    }
    let notices = [
        (was_rounded, "Some counts had fractions, and were rounded to whole numbers."),
        (is_mangled, "Some names were not UTF-8, and have \u{fffd} in place of the bytes at fault."),
        (
            is_comparison,
            "Every line ends in two numbers, as in a comparison. The last was taken for the count, and the other \
             for part of a name. To compare, import the two profiles and use `vesper diff`.",
        ),
    ];
    let notices = notices.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| Notice::warning(text));
    let run = Run {
        metrics: vec![Metric::count(Metric::SAMPLES)],
        imported_from: Some("folded stacks".to_owned()),
        ..Run::default()
    };
    builder.finish(run, notices.collect())
}

/// Into the stack and the count.
fn split(line: &str) -> Result<(&str, &str), String> {
    let (frames, count) = line.rsplit_once(char::is_whitespace).unwrap_or(("", line));
    let is_count =
        |text: &str| text.starts_with(|it: char| it.is_ascii_digit()) && text.parse::<f64>().is_ok();
    match count {
        _ if is_count(count) => Ok((frames.trim_end(), count)),
        _ if count.strip_prefix('-').is_some_and(is_count) => {
            Err(format!("has the negative count {}", quoted(count)))
        }
        _ if is_count(&count.replace([',', '\''], "")) => Err(format!(
            "has the count {}, which could mean two numbers. Write it with digits only",
            quoted(count)
        )),
        _ => Err(format!(
            "ends in {}, and not in a count. A folded stack reads `main;parse;read 12`. Vesper also imports pprof and \
             perf.data, but not the text that `perf script` prints",
            quoted(count)
        )),
    }
}

fn quoted(text: &str) -> String {
    format!("`{}`", text.chars().take(QUOTED_CHARACTERS).collect::<String>())
}
