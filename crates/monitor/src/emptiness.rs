//! Why a profile has no figures, and what to type.

use vesper_kernel::Pid;
use vesper_profile::Update;
use vesper_protocol::switch::{Decision, Level, State};

/// What the session has seen.
#[derive(Default)]
pub struct History {
    pub has_figures: bool,
    pub had_targets: bool,
    /// A process was found switched on.
    pub was_recording: bool,
    /// What last kept a process from being recorded.
    pub hindrance: Option<Decision>,
    /// The last thread that its own switch kept from being recorded.
    pub thread_left_off: Option<(Pid, State)>,
}

pub struct Circumstances<'a> {
    pub has_probes: bool,
    pub has_hooks: bool,
    pub is_contention: bool,
    /// As against `record`, whose summary explains a program that was simply too short.
    pub is_named: bool,
    pub was_ever_on: bool,
    pub refused_user: Option<&'a str>,
    /// What names the session in a command.
    pub flag: &'a str,
}

impl History {
    pub fn note_update(&mut self, update: &Update) {
        let mut values =
            update.slices.iter().flat_map(|slice| &slice.columns).flat_map(|column| &column.values);
        self.has_figures = self.has_figures || values.any(|&value| value > 0);
        self.had_targets |= !update.processes.is_empty();
    }

    pub fn note(&mut self, decision: Decision) {
        self.was_recording |= decision.is_recorded();
        self.hindrance = Some(decision).filter(|it| !it.is_recorded()).or(self.hindrance);
    }

    pub fn why_empty(&self, facts: &Circumstances) -> Option<String> {
        if self.has_figures {
            return None;
        }
        let flag = facts.flag;
        let hindrance = self.hindrance.filter(|_| !self.was_recording);
        let id = match hindrance.map(|decision| decision.level) {
            Some(Level::Process | Level::Thread) => " --pid PID",
            _ => "",
        };
        let reason = match (facts.refused_user, hindrance.map(|decision| decision.state)) {
            (Some(user), _) if !self.had_targets => format!(
                "only processes of the user {user} tried to join, and were refused. Admit them with `vesper session \
                 start{flag} --method instrument --user {user}`, as root"
            ),
            _ if !self.had_targets && facts.is_contention => {
                format!("nothing was launched. After the start, type `vesper session launch{flag} -- PROGRAM`")
            }
            _ if !self.had_targets && facts.has_hooks => {
                format!(
                    "nothing was launched. After the start, type `vesper session launch{flag} -- PROGRAM`. A .NET \
                     program that runs already joins if it was started with the variables of `vesper env --memory`"
                )
            }
            _ if !self.had_targets && !facts.has_probes => format!(
                "nothing was attached or launched. After the start, type `vesper session attach{flag} PID` or \
                 `vesper session launch{flag} -- PROGRAM`"
            ),
            _ if !facts.was_ever_on => format!(
                "recording was never switched on. While the program runs, type `vesper session on{flag}`, or add \
                 --pid PID for one process"
            ),
            _ if !self.had_targets => format!(
                "no instrumented program joined the session. Run one after `vesper instrument FILE`{}, or type \
                 `vesper session launch{flag} -- PROGRAM`. A .NET program joins if it was started with the variables \
                 of `vesper env`, and without DOTNET_EnableDiagnostics=0",
                if flag.is_empty() { String::new() } else { flag.replace(" --session ", " with VESPER_SESSION=") }
            ),
            (_, Some(State::Suspended)) => {
                format!("recording was suspended. Type `vesper session resume{flag}{id}` once for each suspend")
            }
            (_, Some(State::Detached)) => {
                format!("its processes were detached. Type `vesper session attach{flag} PID`")
            }
            (_, Some(State::Stopped)) => format!(
                "the program stopped recording through the API, and did not start it again. Type `vesper session \
                 on{flag}{id}` to overrule it"
            ),
            (_, Some(_)) => format!(
                "recording was switched off while the programs ran. Type `vesper session on{flag}{id}` before the work"
            ),
            _ if let Some((tid, state)) = self.thread_left_off => {
                let (condition, remedy) = match state {
                    State::Suspended => ("suspended", "resume"),
                    State::Stopped => ("stopped by the program, through the API", "on"),
                    _ => ("switched off", "on"),
                };
                format!(
                    "thread {tid} was {condition}, and no other thread gave a figure. Type `vesper session \
                     {remedy}{flag} --tid TID` before the work"
                )
            }
            _ if !facts.is_named && self.hindrance.is_none() => return None,
            _ if facts.is_contention => "no thread waited while recording was on".to_owned(),
            _ if facts.has_hooks => "no hook was called while recording was on".to_owned(),
            _ if facts.has_probes => format!(
                "no function with probes ran while recording was on. Give the program work between `vesper session \
                 on{flag}` and the stop; `vesper session status{flag}` shows who has probes"
            ),
            _ => "the programs gave no sample while recording was on: they were idle, or ran too briefly. Record \
                  for longer, or start with --event wall to see where they wait"
                .to_owned(),
        };
        Some(format!("The profile is empty, because {reason}."))
    }
}
