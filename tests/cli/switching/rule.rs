//! Random commands, calls of the API, forks and ends, held against the model.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use vesper_protocol::switch::{Change, Decision, Switch};

use super::model::{Id, Model, SESSION, Verb};
use super::{built_with_api, session};
use crate::support::Scratch;
use crate::support::running::{Running, until};

/// Resumes are the likelier, or nearly everything would soon be suspended.
const COMMANDS: [Verb; 8] =
    [Verb::On, Verb::On, Verb::Off, Verb::Reset, Verb::Suspend, Verb::Resume, Verb::Resume, Verb::Resume];
const CALLS: [Verb; 8] = [
    Verb::Start,
    Verb::Start,
    Verb::Start,
    Verb::Stop,
    Verb::Stop,
    Verb::Suspend,
    Verb::Resume,
    Verb::Resume,
];

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

fn at_level(level: usize, (pid, tid): Id) -> Id {
    [SESSION, (pid, 0), (pid, tid)][level]
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn stamps_decide_as_the_model_does(steps in prop::collection::vec((0..16usize, 0..3usize, 1..3u32, 1..3u32), 1..60)) {
        let (mut model, mut switches) = (Model::default(), BTreeMap::<Id, Switch>::new());
        for ((verb, level, pid, tid), stamp) in steps.into_iter().zip(1..) {
            let (verb, id) = ([COMMANDS, CALLS].as_flattened()[verb], at_level(level, (pid, tid)));
            model.apply(verb, id, 0);
            let switch = switches.entry(id).or_default();
            let change = match verb {
                Verb::Start if switch.is_stopped() => Change::Undo,
                Verb::Stop if id != SESSION => Change::Stop,
                Verb::On | Verb::Start => Change::On,
                Verb::Off | Verb::Stop => Change::Off,
                Verb::Reset => Change::Reset,
                Verb::Suspend => Change::Suspend,
                Verb::Resume => Change::Resume,
            };
            *switch = switch.after(change, stamp);
            for thread in [(1, 1), (1, 2), (2, 1), (2, 2)] {
                let levels = [0, 1, 2].map(|level| switches.get(&at_level(level, thread)).copied().unwrap_or_default());
                prop_assert_eq!(Decision::of(levels).is_recorded(), model.records(thread), "{:?} at {}", thread, stamp);
            }
        }
    }
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn real_processes_are_recorded_as_the_model_says(steps in prop::collection::vec(any::<[u8; 5]>(), 150)) {
        let mut stage = Stage::new();
        for (choices, weight) in steps.into_iter().zip(1..) {
            stage.act(choices.map(usize::from));
            stage.tick(weight);
        }
        stage.check_profile();
    }
}

struct Puppet {
    pid: u32,
    second: u32,
    /// `None` for the first, which has the standard input.
    input: Option<File>,
}

struct Stage {
    first: Running,
    puppets: Vec<Puppet>,
    model: Model,
    /// By thread.
    expected: BTreeMap<u32, u64>,
    story: Vec<String>,
    scratch: Scratch,
}

impl Stage {
    fn new() -> Stage {
        let scratch = built_with_api("puppet");
        scratch.vesper(&["instrument", "puppet"]).success();
        session(&scratch, "start --method instrument --paused");
        let first = Running::start(&mut scratch.command("./puppet"));
        let (puppets, model, expected, story) = Default::default();
        let mut stage = Stage { first, puppets, model, expected, story, scratch };
        let (pid, second) = stage.new_ids();
        stage.puppets.push(Puppet { pid, second, input: None });
        stage
    }

    fn new_ids(&mut self) -> Id {
        let line = self.first.output.expect("done");
        line.split_once(' ').map(|(pid, tid)| (pid.parse().unwrap(), tid.parse().unwrap())).unwrap()
    }

    fn id(&self, puppet: usize, thread: usize) -> Id {
        let Puppet { pid, second, .. } = self.puppets[puppet];
        (pid, [pid, second][thread])
    }

    fn tell(&mut self, puppet: usize, line: &str) {
        match &mut self.puppets[puppet].input {
            Some(input) => input.write_all(line.as_bytes()).unwrap(),
            None => self.first.send(line),
        }
    }

    fn act(&mut self, [kind, verb, level, puppet, other]: [usize; 5]) {
        let (level, thread, puppet) = (level % 3, puppet / 128, puppet % self.puppets.len());
        let own = self.id(puppet, thread);
        self.story.push(format!("{own:?}:"));
        match kind % 32 {
            0..12 => self.command(COMMANDS[verb % 8], at_level(level, own)),
            12..29 => {
                // Mostly its own switch, and else another process's or its other thread's.
                let others = [own, self.id(other % self.puppets.len(), 0), self.id(puppet, 1 - thread)];
                let id = at_level(level, if other < 192 { own } else { others[level] });
                let named = if id == at_level(level, own) { u32::MAX } else { [0, id.0, id.1][level] };
                let line = format!("{thread} {:?} {level} {named}", CALLS[verb % 8]).to_lowercase();
                self.tell(puppet, &line);
                assert_eq!(self.first.output.expect("done"), "0", "{line}");
                self.model.apply(CALLS[verb % 8], id, own.0);
                self.story.push(line);
            }
            29 if self.puppets.len() < 4 => self.fork(puppet),
            30 => {
                self.story.push("exec".into());
                self.tell(puppet, "0 exec");
                self.puppets[puppet].second = self.new_ids().1;
            }
            31 if puppet != 0 => self.end(puppet),
            _ => {}
        }
    }

    fn command(&mut self, verb: Verb, id: Id) {
        let line = match id {
            SESSION if verb == Verb::Reset => return,
            SESSION => format!("{verb:?}"),
            (pid, 0) => format!("{verb:?} --pid {pid}"),
            (_, tid) => format!("{verb:?} --tid {tid}"),
        };
        session(&self.scratch, &line.to_lowercase());
        self.model.apply(verb, id, 0);
        self.story.push(line);
    }

    fn fork(&mut self, parent: usize) {
        let pipe = format!("pipe-{}", self.story.len());
        self.scratch.tool("mkfifo", &["-m", "666", &pipe]);
        self.tell(parent, &format!("0 fork {pipe}"));
        let input = Some(File::options().write(true).open(self.scratch.path(pipe)).unwrap());
        let (pid, second) = self.new_ids();
        self.model.fork(self.puppets[parent].pid, pid);
        self.puppets.push(Puppet { pid, second, input });
        self.story.push(format!("fork {pid}"));
    }

    fn end(&mut self, puppet: usize) {
        let pid = self.puppets.remove(puppet).pid;
        until("the session has seen the end", || {
            !session(&self.scratch, "status").contains(&pid.to_string())
        });
        self.model.end(pid);
        self.story.push("end".into());
    }

    fn tick(&mut self, weight: u64) {
        for (puppet, thread) in (0..self.puppets.len()).flat_map(|puppet| [(puppet, 0), (puppet, 1)]) {
            let id = self.id(puppet, thread);
            let is_recorded = u64::from(self.model.records(id));
            self.tell(puppet, &format!("{thread} tick {weight}"));
            assert_eq!(
                self.first.output.expect("done"),
                is_recorded.to_string(),
                "{id:?} after {:?}",
                self.story
            );
            *self.expected.entry(id.1).or_default() += weight * is_recorded;
        }
    }

    fn check_profile(&self) {
        session(&self.scratch, "stop");
        let ticks = |filter: &[&str]| {
            self.scratch
                .report("functions", filter)
                .find("tick")
                .map_or(0, |row| row["calls"].as_u64().unwrap())
        };
        assert!(self.expected.values().any(|&ticks| ticks > 0), "{:?}", self.story);
        assert_eq!(ticks(&[]), self.expected.values().sum::<u64>(), "{:?}", self.story);
        for (tid, &expected) in self.expected.iter().filter(|(_, expected)| **expected > 0) {
            assert_eq!(
                ticks(&["--thread", &tid.to_string()]),
                expected,
                "thread {tid} after {:?}",
                self.story
            );
        }
    }
}
