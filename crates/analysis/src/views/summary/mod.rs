//! The summary: which program, where its time went, and what to look at next.

mod heap;
mod idle;
mod lists;
mod locks;
mod next_step;
mod rankings;
mod shares;
mod times;

use vesper_profile::Process;

pub use heap::{HeapList, HeapSummary};
pub(crate) use idle::Idle;
pub(crate) use lists::is_named_own;
pub use lists::{OwnRow, WorkRow};
pub use locks::LockSummary;
pub use next_step::NextStep;
pub use rankings::Rankings;
pub use shares::Share;
pub use times::Times;

use crate::filter::choose_processes;
use crate::focus::{Cast, command_of, root_of};
use crate::{Caveat, Error, Fault, HotPath, MarkRow, Selection, WaitShare};
use vesper_profile::tool::{self, Tool};

const USUAL_ROWS: usize = 6;
const ROWS_IN_A_BUILD: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Summary<'a> {
    /// The process that the summary leads with.
    pub process: Option<&'a Process>,
    /// The command that started it, such as `cargo run`, unless it was started directly.
    pub launcher: Option<String>,
    /// The programs that the summary covers, heaviest first.
    pub programs: Vec<Share<'a>>,
    /// Their threads, by name and heaviest first.
    pub threads: Vec<Share<'a>>,
    pub hidden: Hidden<'a>,
    /// The programs' processes that have nothing to show, as they were switched off or idle.
    pub unrecorded: Vec<Share<'a>>,
    /// Those with an id.
    pub marks: Vec<MarkRow<'a>>,
    pub times: Times,
    /// For a build or a script, which it then leads with. It has no rows.
    pub build: Option<crate::Build<'a>>,
    /// The user's functions, each with the library time that it caused. Empty if they have no names.
    pub own_code: Vec<OwnRow<'a>>,
    /// The functions that do the most work themselves, whoever's they are.
    pub most_work: Vec<WorkRow<'a>>,
    /// In an instrumented run, these lists take the place of the two above.
    pub rankings: Option<Rankings<'a>>,
    /// In a memory profile, so does this.
    pub heap: Option<HeapSummary<'a>>,
    /// And in a profile of contention, this.
    pub locks: Option<LockSummary<'a>>,
    pub hot_path: HotPath<'a>,
    /// In a profile of wall time, what the waits were for, less those that were set aside.
    pub waits: Vec<WaitShare>,
    /// At most three, the most pressing first.
    pub findings: Vec<Fault<'a>>,
    pub next: Option<NextStep>,
    pub(crate) covers: Vec<bool>,
    pub(crate) caveats: Vec<Caveat>,
}

/// The sampled programs that a summary leaves out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hidden<'a> {
    pub programs: Vec<Share<'a>>,
    /// Most of it is compilers and their drivers.
    pub is_build: bool,
}

impl Hidden<'_> {
    pub fn weight(&self) -> u64 {
        self.programs.iter().map(|program| program.weight).sum()
    }
}

impl<'a> Selection<'a> {
    /// `program` names the one to lead with, and `limit` is the length of the lists.
    pub fn summary(&self, program: Option<&str>, limit: Option<usize>) -> Result<Summary<'a>, Error> {
        let cast = Cast::new(self.profile);
        let weights = self.weight_by_process();
        let mut caveats = Vec::new();
        let covers = self.covered_processes(program, &cast, &weights, &mut caveats)?;
        let build = (program.is_none() && self.may_be_a_build() && cast.is_many_steps(&covers))
            .then(|| self.build(Some(0)));
        let covers = if build.is_some() { self.processes.clone() } else { covers };
        let limit = limit.or(build.as_ref().map(|_| ROWS_IN_A_BUILD));
        let covered = self.narrowed(&covers);

        let left_out: Vec<bool> =
            covers.iter().zip(&weights).map(|(&covered, &weight)| !covered && weight > 0).collect();
        let build_weight = |chosen: &[bool]| -> u64 {
            (0..weights.len()).filter(|&id| chosen[id] && cast.is_build(id)).map(|id| weights[id]).sum()
        };
        let hidden_weight = self.total() - covered.total();
        let hidden = Hidden {
            programs: self.program_shares(&left_out, &weights),
            is_build: build_weight(&left_out) > hidden_weight / 2,
        };

        let process = covered.leading_process(&self.program_shares(&covered.processes, &weights));
        let times = covered.times();
        // A compiler that lies outside the system's folders is still not the user's code.
        let is_build = build_weight(&covers) > covered.total() / 2;
        let covered = covered.without_idle();
        let programs = self.program_shares(&covered.processes, &covered.weight_by_process());
        let functions = covered.all_functions();
        let idle = covered.idle();
        let rows = limit.unwrap_or(USUAL_ROWS);
        let own_code = if is_build { Vec::new() } else { covered.own_code(&functions, &idle, rows) };
        let rankings = covered.rankings(&functions, &idle, limit);
        let most_work = match rankings {
            Some(_) => Vec::new(),
            None => covered.most_work(
                &functions,
                &idle,
                if own_code.is_empty() { limit.unwrap_or(10) } else { rows },
            ),
        };
        let (leading_own, busiest) = match &rankings {
            None => (&own_code[..], most_work.iter().map(|work| &work.row).collect()),
            Some(lists) if lists.most_work.is_empty() => (&[][..], Vec::from_iter(&lists.most_called)),
            Some(lists) => (&own_code[..], Vec::from_iter(&lists.most_work)),
        };
        let next = covered.next_step(leading_own, &busiest, &programs, hidden_weight > 0);
        let next = build
            .as_ref()
            .map(|_| NextStep { view: "build", function: None, processes: Vec::new(), hides_idle: false })
            .or(next);
        caveats.extend(covered.caveats(Some(&times)));
        caveats.extend(covered.list_caveats(&functions, &own_code, idle.total()));
        Ok(Summary {
            launcher: process.and_then(|process| self.launcher_of(process)),
            next,
            waits: covered.wait_shares(),
            findings: covered.findings(&times, &caveats, idle.total()),
            // In recursion each step keeps over half, so the path could lead far from the bulk of the work.
            hot_path: covered.follow(covered.function_tree(), &idle, (covered.total() - idle.total()) / 4),
            threads: covered.thread_shares(),
            process,
            programs,
            hidden,
            unrecorded: self.program_shares(&self.unrecorded(&covers), &weights),
            marks: self.marks(None).rows.into_iter().filter(|row| row.mark.id.is_some()).collect(),
            times,
            build,
            own_code,
            most_work,
            rankings,
            heap: covered.heap_summary(&functions, limit),
            locks: covered.lock_summary(&functions, limit),
            covers,
            caveats,
        })
    }

    /// All of one command was sampled for CPU time, and the user has named no part of it.
    fn may_be_a_build(&self) -> bool {
        let run = &self.profile.run;
        run.sampling.as_ref().is_some_and(|sampling| sampling.event == "cpu")
            && (run.session.is_none()
                && run.program.is_none()
                && run.imported_from.is_none()
                && !run.was_switched)
            && (self.filter.processes.is_empty() && self.filter.threads.is_empty())
    }

    fn covered_processes(
        &self,
        program: Option<&str>,
        cast: &Cast,
        weights: &[u64],
        caveats: &mut Vec<Caveat>,
    ) -> Result<Vec<bool>, Error> {
        let named = |name: &str| choose_processes(self.profile, &[name.to_owned()]);
        if let Some(name) = program {
            return named(name);
        }
        if !self.filter.processes.is_empty() || !self.filter.threads.is_empty() {
            return Ok(self.processes.clone());
        }
        match self.profile.run.program.as_deref().map(named) {
            Some(Err(Error::NoProcess { wanted, known })) => {
                caveats.push(Caveat::NoSuchProgram { wanted, known })
            }
            Some(chosen) => return chosen,
            None => {}
        }
        let mut meant = cast.meant(weights);
        let recorded = self.recorded_processes();
        if self.profile.run.was_switched
            && meant.iter().zip(&recorded).any(|(&meant, &recorded)| meant && recorded)
        {
            // Of five copies of a service, the four that stayed off are no part of the story.
            meant.iter_mut().zip(recorded).for_each(|(meant, recorded)| *meant &= recorded);
        }
        let is_idle = meant.iter().zip(weights).all(|(&meant, &weight)| !meant || weight == 0);
        // The user who asks for a time at which only the build ran wants to see the build.
        Ok(if is_idle && self.range.is_some() { self.processes.clone() } else { meant })
    }

    /// For each process, whether the summary leaves it out although the user may have expected it.
    fn unrecorded(&self, covers: &[bool]) -> Vec<bool> {
        let run = &self.profile.run;
        let is_unfiltered = self.range.is_none() && self.filter.threads.is_empty();
        let is_missed = |(process, is_recorded): (&Process, bool)| {
            let is_expected = match run.session {
                _ if process.replaced || Tool::of(process).is_some() => false,
                Some(_) => process.parent.is_none() || run.was_switched,
                None => run.was_switched,
            };
            let id = process.id as usize;
            is_unfiltered && is_expected && self.processes[id] && !covers[id] && !is_recorded
        };
        self.profile.processes.iter().zip(self.recorded_processes()).map(is_missed).collect()
    }

    /// The launched process if it is covered, and else the topmost one above the heaviest program.
    fn leading_process(&self, programs: &[Share]) -> Option<&'a Process> {
        let processes = &self.profile.processes;
        let is_covered = |process: &&Process| self.processes[process.id as usize];
        let heaviest =
            processes.iter().filter(is_covered).find(|process| process.name == programs[0].name)?;
        let ancestors =
            std::iter::successors(Some(heaviest), |process| Some(&processes[process.parent? as usize]));
        ancestors.take_while(is_covered).last()
    }

    fn launcher_of(&self, process: &Process) -> Option<String> {
        let first = Some(root_of(self.profile, process)).filter(|first| first.name != process.name)?;
        let verb = tool::running_verb(command_of(self.profile, first))
            .filter(|_| Tool::of(first) == Some(Tool::BuildDriver));
        Some(verb.map_or_else(|| first.name.clone(), |verb| format!("{} {verb}", first.name)))
    }
}
