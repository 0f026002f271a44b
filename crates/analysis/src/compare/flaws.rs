//! What makes a recording a poor witness, or two of them unlike.

use vesper_profile::{Damage, Metric, Module, NoticeKind, Profile, Run};

use super::measure::Measure;
use super::{Comparison, Recording};
use crate::figures::share;
use crate::{Caveat, Selection};

/// Of the samples. With more of them lost or cut, a figure may be off by more than most budgets allow.
const TOLERABLE: f64 = 0.05;

/// SIGINT and SIGTERM, by which a service is stopped.
const STOPPING_SIGNALS: [u32; 2] = [2, 15];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("{file} is not whole, as {damage}. Record it again.")]
    Damaged { file: String, damage: Damage },
    #[error("{file} has a run with nothing in it. `vesper report` says why.")]
    Empty { file: String },
    #[error("{file} lost {percent:.0}% of its samples. Record it at a lower rate.")]
    Lost { file: String, percent: f64 },
    #[error(
        "{percent:.0}% of the stacks in {file} are cut, so inclusive figures are too low. `vesper report` says why."
    )]
    CutStacks { file: String, percent: f64 },
    #[error(
        "{file} had no room for all call paths, so inclusive figures may be too low. Probe fewer functions."
    )]
    MorePaths { file: String },
    #[error("The program in {file} {ending}, so it may not have done all its work.")]
    Failed { file: String, ending: String, is_grave: bool },
    #[error(
        "The profiles were recorded with different --include, --exclude, --include-small or --module, which moves \
         calls and time between functions. Record both in the same way."
    )]
    OtherProbes { is_grave: bool },
    #[error(
        "Only one of the profiles has samples of the kernel. Record both as the same user, with the same --sampler."
    )]
    OtherSampler,
    #[error("The programs had different arguments: `{base}` and `{new}`.")]
    OtherArguments { base: String, new: String },
    #[error("The profiles were sampled at different rates. All figures are brought to that of the new one.")]
    OtherRate,
    #[error(
        "{file} does not say how often it was sampled, so its counts cannot be held against the other's. Only \
         shares can, as with `vesper diff --shares`."
    )]
    UnknownRate { file: String },
    #[error(
        "{one} and {other} are of different builds of {module}, so they are not runs of one workload. Name the \
         files of one build."
    )]
    MixedBuilds { one: String, other: String, module: String },
    #[error(
        "{file} is one part of a session, and may lack what was live at the peak or the end. Record without --rotate."
    )]
    Part { file: String },
    #[error(
        "{module} is stripped, and its builds differ, so its nameless functions cannot be matched and are added up. \
         `vesper symbolize` can name them."
    )]
    Stripped { module: String },
    #[error("{function} is inlined at {new} places, and was at {base}. Calls from those are not counted.")]
    Inlined { function: String, base: u32, new: u32 },
    #[error("{file}: {text}")]
    Notice { file: String, text: String },
}

impl Flaw {
    /// No budget can be judged in spite of it.
    pub fn is_grave(&self) -> bool {
        use Flaw::*;
        match self {
            Damaged { .. }
            | Empty { .. }
            | Lost { .. }
            | CutStacks { .. }
            | MorePaths { .. }
            | UnknownRate { .. }
            | MixedBuilds { .. }
            | Part { .. }
            | OtherSampler => true,
            Failed { is_grave, .. } | OtherProbes { is_grave } => *is_grave,
            OtherArguments { .. } | OtherRate | Stripped { .. } | Inlined { .. } | Notice { .. } => false,
        }
    }
}

impl Comparison<'_> {
    /// Those that bear on the measure, each once.
    pub(super) fn flaws(&self, measure: &Measure) -> Vec<Flaw> {
        let recordings = self.base.iter().chain(&self.new);
        let of_runs = recordings.flat_map(|recording| std::iter::repeat_n(recording, recording.runs()));
        let own = of_runs.zip(&self.runs).flat_map(|(recording, run)| self.flaws_of(recording, run, measure));
        let stripped = self.identities.all.iter().filter(|it| it.is_lump && !self.base.is_empty());
        let stripped = stripped.filter_map(|lump| Some(Flaw::Stripped { module: lump.module.clone()? }));
        let mixed = [&self.base, &self.new].into_iter().filter_map(|side| mixed_builds(side));
        let mut flaws = Vec::new();
        for flaw in own.chain(self.differences(measure)).chain(mixed).chain(stripped) {
            if !flaws.contains(&flaw) {
                flaws.push(flaw);
            }
        }
        flaws
    }

    fn flaws_of(&self, recording: &Recording, run: &Selection, measure: &Measure) -> Vec<Flaw> {
        let (file, quality) = (|| recording.name.clone(), &run.profile.quality);
        let lost = share(quality.samples_lost, quality.samples_lost.saturating_add(quality.samples_taken));
        let needs_callers = measure.is_inclusive() || !measure.is_sum();
        let cut = if needs_callers { share(run.truncated_samples(), run.count()) } else { 0.0 };
        let is_full = || run.probe_caveats().iter().any(|caveat| matches!(caveat, Caveat::MorePaths { .. }));
        let is_of_whole_run = ["_live_", "_peak_"].iter().any(|word| measure.field.name.contains(word));
        let flaws = [
            (is_of_whole_run && run.profile.run.part.is_some()).then(|| Flaw::Part { file: file() }),
            recording.opened.damage.clone().map(|damage| Flaw::Damaged { file: file(), damage }),
            run.totals.iter().all(|&total| total == 0).then(|| Flaw::Empty { file: file() }),
            (lost > TOLERABLE).then(|| Flaw::Lost { file: file(), percent: 100.0 * lost }),
            (cut > TOLERABLE).then(|| Flaw::CutStacks { file: file(), percent: 100.0 * cut }),
            (needs_callers && run.is_instrumented() && is_full()).then(|| Flaw::MorePaths { file: file() }),
            self.failure(run.profile).map(|(ending, is_grave)| Flaw::Failed {
                file: file(),
                ending,
                is_grave,
            }),
        ];
        let notices =
            quality.notices.iter().filter(|it| it.kind() == NoticeKind::Warning && it.module.is_none());
        let notices = notices.map(|notice| Flaw::Notice { file: file(), text: notice.text.clone() });
        flaws.into_iter().flatten().chain(notices).collect()
    }

    /// A status other than 0 may be the program's habit, as it is `grep`'s. Other runs can show whether it is.
    fn failure(&self, profile: &Profile) -> Option<(String, bool)> {
        let is_shared = self.runs.iter().all(|run| ending(run.profile) == ending(profile));
        match ending(profile) {
            (_, Some(signal)) if is_shared && STOPPING_SIGNALS.contains(&signal) => None,
            (_, Some(signal)) => Some((format!("was ended by signal {signal}"), true)),
            (Some(code @ 1..), _) => {
                Some((format!("exited with status {code}"), !is_shared || self.runs.len() == 1))
            }
            _ => None,
        }
    }

    fn differences(&self, measure: &Measure) -> Vec<Flaw> {
        let Some(base) = self.base.first().map(|base| base.run()) else { return Vec::new() };
        let (runs, new) = ([base, self.run()], self.run());
        let [base_probes, new_probes] = runs.map(|run| run.instrumentation.as_ref().map(|it| &it.selection));
        let samplings = base.sampling.as_ref().zip(new.sampling.as_ref());
        let [base_arguments, new_arguments] =
            runs.map(|run| run.command.get(1..).unwrap_or_default().join(" "));
        let has_rate =
            |run: &Run| run.sampling.as_ref().is_some_and(|it| it.period_ns.or(it.period_events).is_some());
        let rateless = if has_rate(base) { self.new[0] } else { self.base[0] };
        let flaws = [
            (has_rate(base) != has_rate(new) && new.metrics[measure.metric].name == Metric::SAMPLES)
                .then(|| Flaw::UnknownRate { file: rateless.name.clone() }),
            (base_probes != new_probes).then_some(Flaw::OtherProbes { is_grave: !measure.is_calls() }),
            samplings.filter(|(a, b)| a.includes_kernel != b.includes_kernel).map(|_| Flaw::OtherSampler),
            samplings
                .and_then(|(a, b)| a.period_ns.zip(b.period_ns))
                .filter(|(a, b)| a != b)
                .map(|_| Flaw::OtherRate),
            (base_arguments != new_arguments)
                .then_some(Flaw::OtherArguments { base: base_arguments, new: new_arguments }),
        ];
        flaws.into_iter().flatten().collect()
    }

    /// The wanted functions that lose more of their calls to inlining than they did.
    pub(super) fn more_inlined(&self, wanted: &[bool]) -> Vec<Flaw> {
        let places = |index: usize, id: u32| {
            let functions = self.runs[index].catalog.functions.iter().zip(&self.identities.of_runs[index]);
            functions.filter(|&(_, &its)| its == id).map(|(function, _)| function.inlined_at).max()
        };
        let functions = self.identities.all.iter().map(|identity| &identity.function);
        let inlined = functions.filter(|function| wanted[function.id as usize] && function.inlined_at > 0);
        let flaw = |function: &crate::Function| {
            let (base, new) = (places(0, function.id)?, places(self.base_runs, function.id)?);
            (new > base).then(|| Flaw::Inlined { function: function.name.to_string(), base, new })
        };
        inlined.filter_map(flaw).collect()
    }
}

/// An older file among the runs, as `*.vsp` may bring, would pass a rise off as noise.
fn mixed_builds(side: &[&Recording]) -> Option<Flaw> {
    let (first, others) = side.split_first()?;
    let is_rebuilt = |module: &&Module| {
        let mut namesakes =
            first.opened.profile.modules.iter().filter(|it| it.path == module.path).peekable();
        namesakes.peek().is_some() && namesakes.all(|it| it.build_id != module.build_id)
    };
    others.iter().find_map(|other| {
        let module =
            other.opened.profile.modules.iter().filter(|it| !it.build_id.is_empty()).find(is_rebuilt)?;
        let (one, other) = (first.name.clone(), other.name.clone());
        Some(Flaw::MixedBuilds { one, other, module: module.name().into_owned() })
    })
}

/// The exit code and the signal of the launched program.
fn ending(profile: &Profile) -> (Option<u32>, Option<u32>) {
    let first = profile.processes.first().filter(|_| profile.run.session.is_none());
    let last =
        profile.processes.iter().find(|it| Some(it.pid) == first.map(|first| first.pid) && !it.replaced);
    last.map_or((None, None), |process| (process.exit_code, process.signal))
}
