use vesper_profile::{Damage, Profile, Slice};

use crate::figures::share;
use crate::{
    CallTree, CallerCallee, Caveat, Function, HotPath, InstructionRow, Lead, LineRow, ModuleRow, ProcessRow,
    Row, Selection, Summary, TimeRange,
};

/// A view, with all that is needed to show it.
#[derive(Clone, Debug, PartialEq)]
pub struct Report<'a> {
    pub profile: &'a Profile,
    pub view: View<'a>,
    /// One for each metric, over the samples that the view covers.
    pub totals: Vec<u64>,
    pub lead: Lead,
    /// The range that a time filter came to, once it was snapped to slices.
    pub range: Option<TimeRange>,
    pub just_my_code: bool,
    pub trust: Trust,
}

#[derive(Clone, Debug, PartialEq)]
pub enum View<'a> {
    Summary(Box<Summary<'a>>),
    Functions(Vec<Row<'a>>),
    CallTree(CallTree<'a>),
    HotPath(HotPath<'a>),
    CallerCallee(CallerCallee<'a>),
    Modules(Vec<ModuleRow<'a>>),
    Lines(Vec<LineRow<'a>>),
    Instructions(Vec<InstructionRow<'a>>),
    Processes(Vec<ProcessRow<'a>>),
}

impl View<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            View::Summary(_) => "summary",
            View::Functions(_) => "functions",
            View::CallTree(_) => "call-tree",
            View::HotPath(_) => "hot-path",
            View::CallerCallee(_) => "caller-callee",
            View::Modules(_) => "modules",
            View::Lines(_) => "lines",
            View::Instructions(_) => "instructions",
            View::Processes(_) => "processes",
        }
    }
}

/// How far to trust a view. It adds to the profile's own `Quality`, which covers the whole run.
#[derive(Clone, Debug, PartialEq)]
pub struct Trust {
    /// About how many stacks were read for the view. One may stand for several samples.
    pub stacks: u64,
    /// The view's samples that hang under `[truncated]`.
    pub truncated_samples: u64,
    pub cut_short: Option<CutShort>,
    pub caveats: Vec<Caveat>,
}

impl Trust {
    /// How far a share may be from the truth, in points: 95% of the time, and at worst.
    pub fn margin(&self) -> Option<f64> {
        (self.stacks > 0).then(|| 98.0 / (self.stacks as f64).sqrt())
    }
}

/// The file held only a part of the recording.
#[derive(Clone, Debug, PartialEq)]
pub struct CutShort {
    pub damage: Damage,
    /// Where the last slice that could be read ends.
    pub read_ns: u64,
    pub samples_read: u64,
}

impl<'a> Selection<'a> {
    /// `view` is one of this selection's, and `damage` is what the reader of the file found.
    pub fn report(&self, view: View<'a>, damage: Option<&Damage>) -> Report<'a> {
        match &view {
            View::Summary(summary) => {
                let (covered, caveats) = (self.narrowed(&summary.covers), summary.caveats.clone());
                covered.report_with(view, damage, caveats)
            }
            _ => self.report_with(view, damage, self.caveats(None)),
        }
    }

    fn report_with(&self, view: View<'a>, damage: Option<&Damage>, caveats: Vec<Caveat>) -> Report<'a> {
        let cut_short = damage.map(|damage| CutShort {
            damage: damage.clone(),
            read_ns: self.profile.slices.iter().map(Slice::end_ns).max().unwrap_or(0),
            samples_read: self.samples_in_run(),
        });
        Report {
            profile: self.profile,
            view,
            totals: self.totals.clone(),
            lead: self.lead,
            range: self.range,
            just_my_code: self.filter.just_my_code,
            trust: Trust {
                stacks: self.stacks_read(),
                truncated_samples: self.truncated_samples(),
                cut_short,
                caveats,
            },
        }
    }

    pub(crate) fn sample_count(&self) -> u64 {
        self.totals[self.profile.run.samples_metric()]
    }

    pub(crate) fn samples_in_run(&self) -> u64 {
        let metric = self.profile.run.samples_metric();
        self.profile.slices.iter().flat_map(|slice| &slice.columns[metric].values).sum()
    }

    /// The profile counts stacks only for the whole run, so a part of it gets its share of them.
    pub(crate) fn stacks_read(&self) -> u64 {
        let stacks_per_sample = match self.profile.quality.samples_taken {
            0 => 1.0,
            taken => share(taken, self.samples_in_run()).min(1.0),
        };
        ((self.sample_count() as f64 * stacks_per_sample).round() as u64).max(self.sample_count().min(1))
    }

    fn truncated_samples(&self) -> u64 {
        if !self.catalog.functions.iter().any(Function::is_truncation) {
            return 0;
        }
        let mut is_cut: Vec<bool> = Vec::with_capacity(self.profile.paths.len());
        for node in &self.profile.paths {
            let function =
                || &self.catalog.functions[self.catalog.frames(node.location)[0].function as usize];
            is_cut.push(
                node.parent.map_or_else(|| function().is_truncation(), |parent| is_cut[parent as usize]),
            );
        }
        let metric = self.profile.run.samples_metric();
        let cut = self.samples().filter(|(slice, row)| is_cut[slice.paths[*row] as usize]);
        cut.map(|(slice, row)| slice.columns[metric].values[row]).sum()
    }
}
