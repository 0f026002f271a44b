//! Launching, attaching and detaching.

use vesper_control::Subject;
use vesper_kernel::{Pid, proc};
use vesper_protocol::switch::{Change, State};
use vesper_sampler::{SampleError, Sampler, Target as Added};

use super::memory::wants_memory;
use super::{Message, Watch};
use crate::processes::{self, target};
use crate::session::wire::Choice;
use crate::session::{Event, Outcome, Sampling, SessionError, Target, Which};
use crate::source::Source;
use crate::surroundings::python_notice;

impl Watch<'_> {
    pub(super) fn launch(
        &mut self,
        pid: Pid,
        choice: Option<Choice>,
        changes_python: bool,
    ) -> Result<Outcome, SessionError> {
        let mut outcome = self.with_sampler(choice, |watch| match watch.add(Added::Launched(pid)) {
            // The command that launches it may be a target's child.
            Ok(()) | Err(SampleError::AlreadyAdded(_)) => Ok(Outcome::default()),
            Err(error) => Err(error.into()),
        })?;
        if let Some(notice) = changes_python.then(python_notice) {
            outcome.warnings.push(notice.text.clone());
            if !self.notices.contains(&notice) {
                self.notices.push(notice);
            }
        }
        Ok(outcome)
    }

    pub(super) fn attach(
        &mut self,
        which: &[Which],
        choice: Option<Choice>,
        caller: Pid,
    ) -> Result<Outcome, SessionError> {
        let found =
            which.iter().map(|which| processes::find(which, caller)).collect::<Result<Vec<_>, _>>()?;
        let before = self.targets();
        if found.iter().flatten().any(|&pid| wants_memory(pid)) {
            // Otherwise it is sampled, or is refused below.
            let _ = self.record_memory();
        }
        self.with_sampler(choice, |watch| {
            let (mut outcome, mut first_error) = (Outcome::default(), None);
            for (which, pids) in which.iter().zip(found) {
                let count = pids.len();
                if count > 1 {
                    outcome
                        .warnings
                        .push(format!("{count} processes are {which}, and all of them were meant."));
                }
                for pid in pids {
                    match watch.attach_one(pid, &before) {
                        Ok(true) => outcome.targets.push(target(pid)),
                        Ok(false) => {
                            outcome.warnings.push(format!("Process {pid} is already in the session."))
                        }
                        Err(error) => {
                            outcome.warnings.push(format!("Process {pid} was not attached: {error}."));
                            first_error.get_or_insert(error);
                        }
                    }
                }
            }
            match first_error {
                Some(error) if outcome.targets.is_empty() => Err(error),
                _ => Ok(outcome),
            }
        })
    }

    pub(super) fn detach(&mut self, which: &[Which]) -> Result<Outcome, SessionError> {
        let attached = self.attached();
        let mut pids = if which.is_empty() { attached.clone() } else { Vec::new() };
        for which in which {
            let count = pids.len();
            pids.extend(attached.iter().filter(|&&pid| processes::matches(which, pid)));
            if pids.len() == count {
                return Err(SessionError::NotInSession(which.clone()));
            }
        }
        // Their usage up to now counts, and none after.
        self.usage(true);
        match &mut self.source {
            Source::Samples(sampler) => sampler.detach_all(&pids)?,
            _ => pids.iter().try_for_each(|&pid| {
                match self.move_switch(Subject::Process(pid), Change::Detach) {
                    Err(_) if !proc::has_live_thread(pid) => Ok(()),
                    moved => moved,
                }
            })?,
        }
        self.step();
        self.flush();
        self.usage(true);
        let remaining = self.attached();
        let targets: Vec<_> =
            attached.into_iter().filter(|pid| !remaining.contains(pid)).map(target).collect();
        for target in targets.iter().filter(|_| self.source.has_probes()) {
            self.batches.tell(Message::Target(Event::Left(target.clone())));
        }
        let warnings = targets.is_empty().then(|| "No process was attached.".to_owned());
        Ok(Outcome { targets, warnings: warnings.into_iter().collect() })
    }

    /// Those that `stop --wait` waits for. A target that gives the command cannot end first.
    pub(super) fn awaited(&self, caller: Pid) -> Vec<Target> {
        let waiting: Vec<Pid> = processes::lineage(caller).collect();
        let pids = self.attached().into_iter();
        pids.filter(|pid| !waiting.contains(pid) && proc::has_live_thread(*pid)).map(target).collect()
    }

    pub(super) fn add(&mut self, target: Added) -> Result<(), SampleError> {
        let before = self.source.processes();
        match (&mut self.source, target) {
            (Source::Samples(sampler), _) => sampler.add(target)?,
            (Source::Probes(collector), Added::Launched(pid)) => collector.follow(pid),
            (Source::Hooks(collector), Added::Launched(pid)) => collector.follow(pid),
            _ => {}
        }
        self.has_launched |= matches!(target, Added::Launched(_));
        self.history.had_targets = true;
        self.meter.note_new_target();
        for pid in self.source.processes().into_iter().filter(|pid| !before.contains(pid)) {
            if matches!(target, Added::Running(_)) {
                self.meter.meet(pid);
            }
            self.history.note(self.board.decision(pid, None));
        }
        Ok(())
    }

    fn attached(&self) -> Vec<Pid> {
        let mut pids = self.targets();
        pids.retain(|&pid| self.board.decision(pid, None).state != State::Detached);
        pids
    }

    /// False if it was attached before this command.
    fn attach_one(&mut self, pid: Pid, before: &[Pid]) -> Result<bool, SessionError> {
        if !self.source.has_probes() {
            return match self.add(Added::Running(pid)) {
                // It may have come with its parent just now.
                Ok(()) | Err(SampleError::AlreadyAdded(_)) => Ok(!before.contains(&pid)),
                Err(error) => Err(error.into()),
            };
        }
        if self.board.decision(pid, None).state == State::Detached {
            self.move_switch(Subject::Process(pid), Change::Attach)?;
            self.batches.tell(Message::Target(Event::Entered(target(pid))));
            return Ok(true);
        }
        match self.with_probes().contains(&pid) {
            // It joins at its next allocation, if it has not yet.
            _ if self.run.is_memory() && wants_memory(pid) => Ok(true),
            true => Ok(false),
            false if self.run.is_contention() => Err(SessionError::Invalid(format!(
                "process {pid} cannot be given hooks while it runs. Start it with `vesper session launch`"
            ))),
            false if self.source.has_hooks() => Err(SessionError::Invalid(format!(
                "process {pid} cannot be given hooks while it runs. Start it with `vesper session launch` or, under \
                 .NET, with the variables of `vesper env --memory`"
            ))),
            false => Err(SessionError::NoProbes { pid, name: target(pid).name }),
        }
    }

    /// Makes the sampler if there is none yet. If `work` then fails, the choice is open again.
    fn with_sampler(
        &mut self,
        choice: Option<Choice>,
        work: impl FnOnce(&mut Self) -> Result<Outcome, SessionError>,
    ) -> Result<Outcome, SessionError> {
        let known_notices = self.source.notices().len();
        let mut replacement = None;
        let fallback = match (&self.source, choice.map(Choice::into_sampling).transpose()?) {
            (Source::Waiting(usual), choice) => {
                let chosen = choice.map(|Sampling { event, rate }| usual.with(event, rate)).transpose()?;
                let (settings, usual) = (chosen.unwrap_or_else(|| usual.clone()), usual.clone());
                let sampler = Sampler::new(settings.clone(), self.board.clone(), self.origin_ns)?;
                if !usual.is_default() && !usual.samples_like(&settings) {
                    replacement = Some(format!(
                        "The session samples {}, in place of {}, which was chosen at its start.",
                        settings.in_words(),
                        usual.in_words()
                    ));
                }
                let run = self.run.clone();
                (self.run.metrics, self.run.sampling) =
                    (settings.metrics(), Some(sampler.sampling().clone()));
                self.source = Source::Samples(Box::new(sampler));
                Some((usual, run))
            }
            (Source::Samples(sampler), Some(_)) => {
                return Err(SessionError::EventAlreadyChosen(sampler.sampling().event.clone()));
            }
            (Source::Probes(_) | Source::Hooks(_), Some(_)) => return Err(SessionError::NotSampling),
            (_, None) => None,
        };
        let outcome = work(self);
        if let (Err(_), Some((usual, run))) = (&outcome, fallback) {
            (self.source, self.run) = (Source::Waiting(usual), run);
        }
        self.step();
        let mut outcome = outcome?;
        outcome.warnings.extend(replacement);
        outcome.warnings.extend(self.source.notices().iter().skip(known_notices).map(|it| it.text.clone()));
        Ok(outcome)
    }
}
