//! The on/off rule, written out as the manual tells it: each change visits the switches that it bears on.

use std::collections::BTreeMap;

/// A process and a thread, where zero stands for the wider level.
pub type Id = (u32, u32);
pub const SESSION: Id = (0, 0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    On,
    Off,
    Reset,
    Suspend,
    Resume,
    Start,
    Stop,
}

#[derive(Clone, Copy, Default)]
struct Switch {
    setting: Option<bool>,
    /// Its "on" is unset until the Stop of its process is undone.
    is_set_aside: bool,
    /// The API has stopped it, and whether no command has overruled that since.
    stop: Option<bool>,
    suspends: u32,
}

#[derive(Default)]
pub struct Model {
    switches: BTreeMap<Id, Switch>,
    /// By the process that made them.
    held: BTreeMap<(u32, Id), u32>,
}

impl Model {
    /// `actor` is the process that calls the API, or zero.
    pub fn apply(&mut self, verb: Verb, id: Id, actor: u32) {
        let switch = self.switches.entry(id).or_default();
        match verb {
            Verb::Start if switch.stop.is_some() => {
                switch.stop = None;
                self.beneath(id).for_each(|switch| switch.is_set_aside = false);
            }
            Verb::Stop if id != SESSION => {
                switch.stop = Some(true);
                self.beneath(id).for_each(|switch| switch.is_set_aside = true);
            }
            Verb::On | Verb::Start => switch.set(Some(true)),
            Verb::Reset => switch.set(None),
            Verb::Off | Verb::Stop => {
                switch.set(Some(false));
                self.beneath(id).for_each(|switch| switch.setting = switch.setting.filter(|is_on| !is_on));
            }
            Verb::Suspend | Verb::Resume => {
                let step = if verb == Verb::Suspend { 1 } else { -1 };
                for count in [&mut switch.suspends, self.held.entry((actor, id)).or_default()] {
                    *count = count.saturating_add_signed(step);
                }
            }
        }
    }

    fn beneath(&mut self, above: Id) -> impl Iterator<Item = &mut Switch> {
        let is_beneath = move |id: &Id| *id != above && above.1 == 0 && (above == SESSION || id.0 == above.0);
        self.switches.iter_mut().filter(move |(id, _)| is_beneath(id)).map(|(_, switch)| switch)
    }

    pub fn fork(&mut self, parent: u32, child: u32) {
        let switch = self.switches.get(&(parent, 0)).copied().unwrap_or_default();
        self.switches.insert((child, 0), Switch { suspends: 0, ..switch });
    }

    pub fn end(&mut self, pid: u32) {
        for ((_, id), count) in self.held.extract_if(.., |(actor, _), _| *actor == pid) {
            self.switches
                .entry(id)
                .and_modify(|switch| switch.suspends = switch.suspends.saturating_sub(count));
        }
    }

    pub fn records(&self, (pid, tid): Id) -> bool {
        let levels =
            [(pid, tid), (pid, 0), SESSION].map(|id| self.switches.get(&id).copied().unwrap_or_default());
        levels.iter().all(|switch| switch.suspends == 0)
            && levels.iter().find_map(Switch::value) == Some(true)
    }
}

impl Switch {
    fn set(&mut self, setting: Option<bool>) {
        (self.setting, self.is_set_aside, self.stop) = (setting, false, self.stop.map(|_| false));
    }

    fn value(&self) -> Option<bool> {
        if self.stop == Some(true) {
            Some(false)
        } else {
            self.setting.filter(|&is_on| !(is_on && self.is_set_aside))
        }
    }
}
