//! VSPerfReport.

mod diff;
mod symbols;

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use vesper_analysis::{Analysis, CallFigure, Doubt, Report, Row, Source, View};
use vesper_classic::report::{self, Format, Kind, Request, SYNTAX};
use vesper_kernel::inode::Inode;
use vesper_profile::{Metric, Notice, Opened};

use super::{read, say, warn};
use crate::commands::destination::Destination;
use crate::commands::saving::holds_profile;

pub fn run(arguments: &[OsString]) -> anyhow::Result<()> {
    let Some(line) = read(&SYNTAX, arguments)? else { return Ok(()) };
    let mut request = Request::new(&line)?;
    request.baseline.iter_mut().chain([&mut request.file]).for_each(add_extension);
    if let Some(baseline) = &request.baseline {
        return diff::compare(&request, baseline);
    }
    let mut opened = vesper_profile::open(&request.file)
        .with_context(|| format!("cannot read {}", request.file.display()))?;
    let kinds = request.summaries.of(&opened.profile)?;
    if request.traces_calls && !opened.profile.run.has_timeline() {
        bail!(
            "/CallTrace needs single calls, and {} has only their sums. Record with /Start:Trace /Timeline, or with \
             `vesper record --method instrument --timeline`",
            request.file.display()
        );
    }
    symbols::apply(&request, &mut opened)?;
    if request.prints_marks || !kinds.is_empty() {
        summarise(&request, &opened, &kinds)?;
    }
    if request.traces_calls {
        trace_calls(&request, &opened)?;
    }
    if request.saves_analysis {
        save_analysis(&request, &opened)?;
    }
    Ok(())
}

/// /Output adds one when recording.
fn add_extension(file: &mut PathBuf) {
    let spellings = ["vsp", "VSP", "Vsp", "vSP", "VSp", "vsP", "VsP", "vSp"];
    // The bare name may be the program's.
    let is_profile = file.is_file() && vesper_profile::looks_like_profile(file);
    let mut spelt = spellings.iter().map(|it| file.with_added_extension(it));
    if let Some(found) = spelt.find(|it| it.is_file()).filter(|_| !is_profile) {
        *file = found;
    }
}

fn summarise(request: &Request, Opened { profile, damage }: &Opened, kinds: &[Kind]) -> anyhow::Result<()> {
    let analysis = Analysis::new(profile);
    // The files have samples, so those go first even where the profile has the events that they stand for.
    let lead = profile.run.sampling.as_ref().map(|_| Metric::SAMPLES);
    let selection = analysis.select(&request.filter, lead)?;
    let view = if kinds.is_empty() {
        View::Marks(selection.marks(None))
    } else {
        View::Functions(selection.functions(None)?)
    };
    let report = selection.report(view, damage.as_ref());

    if request.prints_marks {
        let lines = report::mark_lines(&selection);
        lines.iter().for_each(|line| say(line));
        if lines.is_empty() {
            say(if profile.marks.is_empty() {
                "The profile has no marks."
            } else {
                "No mark passes the filters."
            });
        }
    }
    for kind in kinds {
        let table = kind.table(&selection, &report, request.format)?;
        create(&request.destination(&kind.file_ending(request.format)), request, |file| {
            table.write(request.format, file)
        })?;
    }
    let mut warnings = vesper_render::warnings(&report);
    if !kinds.is_empty() {
        explain(&report, request.format, kinds);
        // There is no summary here to show them.
        let notices = profile.quality.notices.iter().map(|notice| notice.text.clone());
        let unsaid: Vec<String> = notices
            .filter(|text| !warnings.iter().any(|said| *said == vesper_render::printable(text)))
            .collect();
        warnings.extend(unsaid);
    }
    warnings.iter().for_each(|warning| warn(None, warning));
    Ok(())
}

fn trace_calls(request: &Request, Opened { profile, damage }: &Opened) -> anyhow::Result<()> {
    let analysis = Analysis::new(profile);
    let selection = analysis.select(&request.filter, None)?;
    let spans = selection.call_spans(None)?;
    let table = report::call_trace(&spans, selection.marks(None).rows);
    let ending = if request.format == Format::Xml { "_CallTrace.xml" } else { "_CallTrace.csv" };
    create(&request.destination(ending), request, |file| table.write(request.format, file))?;
    say("Times are nanoseconds. An exit has no elapsed time if its call was not seen whole.");
    let mut warnings =
        vesper_render::warnings(&selection.report(View::Functions(Vec::new()), damage.as_ref()));
    warnings.extend(vesper_render::timeline_gaps(profile, spans.untimed));
    warnings.iter().for_each(|warning| warn(None, warning));
    Ok(())
}

/// What the files have no place to say.
fn explain(report: &Report, format: Format, kinds: &[Kind]) {
    if let Some(range) = report.range {
        let [from, to] = [range.from_ns, range.to_ns].map(|ns| ns as f64 / 1e6);
        say(&format!("The figures are of {from} ms to {to} ms, the nearest edges of the profile's slices."));
    }
    if !report.profile.reruns.is_empty() {
        say(&format!("The figures are of the median of {} runs.", report.profile.runs().count()));
    }
    if report.profile.run.was_switched {
        say("The figures cover only the time for which recording was switched on.");
    }
    if report.probed.elapsed.is_some() {
        let is_short = format == Format::Csv && kinds.contains(&Kind::CallTree);
        let exception = if is_short { ", but milliseconds in the call tree" } else { "" };
        say(&format!("Times are nanoseconds{exception}. Application times are estimates."));
        report::estimates_note(report).iter().for_each(|note| say(note));
        let is_rough = |row: &&Row| {
            Source::Calls(CallFigure::Mean).doubt(&row.figures, report.probed) == Some(Doubt::CutCalls)
        };
        if report.view.rows().iter().any(is_rough) {
            say("Averages may hold parts of calls that began or ended outside the time that is covered.");
        }
    }
}

fn save_analysis(request: &Request, opened: &Opened) -> anyhow::Result<()> {
    let mut profile = report::condensed(&opened.profile);
    if let Some(damage) = &opened.damage {
        let notice = format!("This may be only the first part of a recording. In the original, {damage}.");
        warn(None, &notice);
        profile.quality.notices.push(Notice::warning(notice));
    }
    create(&request.destination(".vsps"), request, |file| vesper_profile::write(&profile, file))
}

fn create(
    path: &Path,
    request: &Request,
    write: impl FnOnce(&mut Destination) -> io::Result<()>,
) -> anyhow::Result<()> {
    if Inode::at(path).is_some_and(|output| Some(output) == Inode::at(&request.file)) {
        bail!("{} is the profile that is being read. Name another place with /Output", path.display());
    }
    if holds_profile(path) && path.extension().is_none_or(|ending| ending != "vsps") {
        bail!("{} holds a profile. Name another place with /Output", path.display());
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| {
        let mut file = Destination::open(path)?;
        write(&mut file)?;
        file.finish()
    });
    written.with_context(|| format!("cannot write {}", path.display()))?;
    say(&format!("Wrote {}", path.display()));
    Ok(())
}
