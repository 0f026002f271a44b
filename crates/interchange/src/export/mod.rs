//! A selection's stacks, in another tool's format.

mod callgrind;
mod chrome;
mod firefox;
mod flame_graph;
mod folded;
mod measure;
mod pprof;
mod speedscope;
mod subject;

use std::io::{self, Write};

use vesper_analysis::Selection;
use vesper_profile::Damage;

use self::measure::Measure;
use self::subject::Subject;

/// For the formats that spell out each stack, whose size grows with the square of a recursion's depth.
const MOST_FRAMES: u64 = 200_000_000;

/// Past both, recursions are folded.
const MOST_UNFOLDED_FRAMES: u64 = 1_000_000;
const DEEP: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Pprof,
    Firefox,
    Speedscope,
    Chrome,
    Folded,
    Callgrind,
    Svg,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Analysis(#[from] vesper_analysis::Error),
    #[error(
        "that metric describes single calls, and does not add up along a stack. Use one that does, such as \
         elapsed or calls."
    )]
    PerCall,
    #[error(
        "this format spells out every stack, and these come to over 200 million frames. Use --format firefox or \
         callgrind, or narrow the profile with --thread, --from and --to."
    )]
    TooManyFrames,
    #[error(
        "the profile's figures are past the limit of 63 bits that an export has. The file may be damaged."
    )]
    TooLarge,
    #[error("there is nothing to draw. {0}")]
    NothingToDraw(String),
}

/// An export that has passed its checks, so that a refusal leaves an older output whole.
pub struct Export<'a> {
    subject: Subject<'a>,
    format: Format,
}

impl<'a> Export<'a> {
    /// `labels` go on each sample of a pprof file, beside or in place of the usual ones.
    pub fn new(
        selection: &Selection<'a>,
        damage: Option<&Damage>,
        format: Format,
        labels: Vec<(String, String)>,
    ) -> Result<Export<'a>, ExportError> {
        let mut subject = Subject::new(selection, damage, format, labels)?;
        let (run, totals) = (&subject.profile.run, &subject.report.totals);
        let is_too_large = |(metric, &total): (usize, &u64)| {
            let time = Measure::sampled_time(run, metric).map_or(0, |time| time.scaled(total));
            i64::try_from(total.max(time)).is_err()
        };
        if totals.iter().enumerate().any(is_too_large) {
            return Err(ExportError::TooLarge);
        }
        if subject.depths.iter().any(|&depth| depth > DEEP)
            && spelt_frames(&subject, format) > MOST_UNFOLDED_FRAMES
        {
            subject.fold_recursion();
        }
        if spelt_frames(&subject, format) > MOST_FRAMES {
            return Err(ExportError::TooManyFrames);
        }
        if format == Format::Svg && subject.weighed().next().is_none() {
            return Err(ExportError::NothingToDraw(subject.warnings.join(" ")));
        }
        Ok(Export { subject, format })
    }

    /// What a reader of the figures should know. The file has them too, where its format has a place.
    pub fn warnings(&self) -> &[String] {
        &self.subject.warnings
    }

    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        let write = match self.format {
            Format::Pprof => pprof::write,
            Format::Firefox => firefox::write,
            Format::Speedscope => speedscope::write,
            Format::Chrome => chrome::write,
            Format::Folded => folded::write,
            Format::Callgrind => callgrind::write,
            Format::Svg => flame_graph::write,
        };
        write(&self.subject, output)
    }
}

fn spelt_frames(subject: &Subject, format: Format) -> u64 {
    match format {
        Format::Firefox | Format::Callgrind => 0,
        Format::Chrome if subject.calls.is_some() => 0,
        Format::Speedscope | Format::Chrome => subject.frames_in(subject.weighed().map(|(it, _)| it.node)),
        Format::Pprof => subject.frames_in(subject.by_thread_and_node().into_keys().map(|(_, node)| node)),
        Format::Folded | Format::Svg => subject.frames_in(subject.leaves().map(|(node, _)| node)),
    }
}
