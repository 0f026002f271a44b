use vesper_profile::{Damage, Profile, Slice};

use crate::figures::share;
use crate::{
    Allocations, CallTree, CallerCallee, Caveat, ClassRow, Field, Function, HotPath, InstructionRow, Lead,
    LineRow, Marks, ModuleRow, Probed, ProcessRow, Resources, Row, Selection, Slowest, Summary, TimeRange,
};

/// A view, with all that is needed to show it.
#[derive(Clone, Debug, PartialEq)]
pub struct Report<'a> {
    pub profile: &'a Profile,
    pub view: View<'a>,
    /// One for each metric, over the samples that the view covers.
    pub totals: Vec<u64>,
    /// The figures that each row has.
    pub fields: Vec<Field>,
    pub probed: Probed,
    pub lead: Lead,
    /// The range that a time filter came to, once it was snapped to slices.
    pub range: Option<TimeRange>,
    pub ends_at_mark: bool,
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
    Build(crate::Build<'a>),
    Marks(Marks<'a>),
    Slowest(Slowest<'a>),
    Allocations(Allocations<'a>),
    Lifetimes(Vec<ClassRow<'a>>),
    Resources(Resources<'a>),
}

impl<'a> View<'a> {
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
            View::Build(_) => "build",
            View::Marks(_) => "marks",
            View::Slowest(_) => "slowest",
            View::Allocations(_) => "allocations",
            View::Lifetimes(_) => "lifetimes",
            View::Resources(_) => "resources",
        }
    }

    /// Those whose calls it shows, in its order and with repeats.
    pub(crate) fn functions(&self) -> Vec<&'a Function<'a>> {
        self.rows().into_iter().map(|row| row.function).collect()
    }

    /// Its rows that have a function and may have calls.
    pub fn rows(&self) -> Vec<&Row<'a>> {
        match self {
            View::Summary(summary) => (summary.rankings.iter())
                .flat_map(|lists| lists.most_called.iter().chain(&lists.most_work).chain(&lists.longest))
                .collect(),
            View::Functions(rows) => rows.iter().collect(),
            View::CallTree(tree)
            | View::Allocations(Allocations { tree, .. })
            | View::Resources(Resources { tree, .. }) => tree.rows.iter().map(|node| &node.row).collect(),
            View::Slowest(view) => view.rows.iter().map(|it| &it.row).collect(),
            View::HotPath(hot) => hot.path.iter().chain(&hot.branches).collect(),
            View::CallerCallee(calls) => calls.rows.iter().map(|call| &call.row).collect(),
            View::Build(_) => Vec::new(),
            View::Lines(lines) => lines.iter().map(|line| &line.row).collect(),
            View::Instructions(instructions) => instructions.iter().map(|at| &at.row).collect(),
            View::Modules(_) | View::Processes(_) | View::Marks(_) | View::Lifetimes(_) => Vec::new(),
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
    /// At least how many times as long the probes made what the view covers. `None` unless calls were timed.
    pub slowdown: Option<f64>,
    /// The same with JIT compilation, where probes have cost an assembly its precompiled code.
    pub slowdown_with_jit: Option<f64>,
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
    /// Samples, or calls.
    pub count_read: u64,
}

impl<'a> Selection<'a> {
    /// `view` is one of this selection's, and `damage` is what the reader of the file found.
    pub fn report(&self, view: View<'a>, damage: Option<&Damage>) -> Report<'a> {
        match &view {
            View::Summary(summary) => {
                let (covered, caveats) = (self.narrowed(&summary.covers), summary.caveats.clone());
                covered.without_idle().report_with(view, damage, caveats)
            }
            View::HotPath(HotPath { hides_idle: true, .. }) => {
                let active = self.without_idle();
                active.report_with(view, damage, active.caveats(None))
            }
            _ => self.report_with(view, damage, self.caveats(None)),
        }
    }

    fn report_with(&self, view: View<'a>, damage: Option<&Damage>, mut caveats: Vec<Caveat>) -> Report<'a> {
        caveats.extend(self.also_inlined(&view));
        if !matches!(view, View::Summary(_)) {
            // It casts no doubt on the figures.
            caveats.retain(|caveat| !matches!(caveat, Caveat::Slowed { .. }));
        }
        if let View::Processes(_) = view {
            caveats.retain(|caveat| !matches!(caveat, Caveat::CostlyProbes { .. }));
        }
        if let View::Build(_) = view {
            // Its figures are the kernel's, and owe nothing to samples or calls.
            caveats.retain(|caveat| matches!(caveat, Caveat::MarkSnapped { .. } | Caveat::NothingRecorded));
        }
        if let View::Marks(_) = view {
            // The others are about samples and calls, which this view does not show.
            caveats.retain(|caveat| {
                matches!(
                    caveat,
                    Caveat::NothingRecorded | Caveat::NothingCalled | Caveat::NothingSampled { .. }
                )
            });
        }
        let cut_short = damage.map(|damage| CutShort {
            damage: damage.clone(),
            read_ns: self.profile.slices.iter().map(Slice::end_ns).max().unwrap_or(0),
            count_read: self.count_in_run(),
        });
        let run = &self.profile.run;
        let fields = if let View::Slowest(_) = view { self.fields_of_kept_calls() } else { Field::all(run) };
        Report {
            profile: self.profile,
            view,
            totals: self.totals.clone(),
            fields,
            probed: self.probed,
            lead: self.lead,
            range: self.range,
            ends_at_mark: self.ends_at_mark(),
            just_my_code: self.filter.just_my_code,
            trust: Trust {
                stacks: if self.is_instrumented()
                    || self.is_named_import()
                    || run.is_contention()
                    || run.is_memory() && run.period_bytes.is_none()
                {
                    0
                } else {
                    self.stacks_read()
                },
                truncated_samples: self.truncated_samples(),
                slowdown: self.slowdown(),
                slowdown_with_jit: self.slowdown_with_jit(),
                cut_short,
                caveats,
            },
        }
    }

    /// The metric that counts what was recorded: samples, or calls.
    pub(crate) fn count_metric(&self) -> usize {
        self.probed.calls.unwrap_or_else(|| self.profile.run.samples_metric())
    }

    pub(crate) fn count(&self) -> u64 {
        self.totals[self.count_metric()]
    }

    pub(crate) fn count_in_run(&self) -> u64 {
        let metric = self.count_metric();
        self.profile.slices.iter().flat_map(|slice| &slice.columns[metric].values).sum()
    }

    /// The profile counts stacks only for the whole run, so a part of it gets its share of them.
    pub(crate) fn stacks_read(&self) -> u64 {
        let stacks_per_sample = match self.profile.quality.samples_taken {
            0 => 1.0,
            taken => share(taken, self.count_in_run()).min(1.0),
        };
        ((self.count() as f64 * stacks_per_sample).round() as u64).max(self.count().min(1))
    }

    pub(crate) fn truncated_samples(&self) -> u64 {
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
