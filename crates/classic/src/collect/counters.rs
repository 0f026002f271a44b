//! `/Counter` and `/QueryCounters`.

use vesper_sampler::{counters, machine};

use super::{CheckError, Key, NO_COUNTERS};
use crate::{Given, Numbered};

/// The names that the classic tools had on every processor, and perf's for them.
const PORTABLE: [(&str, &str); 7] = [
    ("InstructionsRetired", "instructions"),
    ("NonHaltedCycles", "cycles"),
    ("ITLBMisses", "iTLB-load-misses"),
    ("BranchesRetired", "branches"),
    ("MispredictedBranches", "branch-misses"),
    ("L2CacheReadMisses", "LLC-load-misses"),
    ("L2CacheReadReferences", "LLC-loads"),
];

pub struct Wanted {
    /// As perf has it.
    pub name: String,
    pub reload: Option<u64>,
}

pub fn wanted(given: &Given<Key>, notes: &mut Vec<String>) -> Result<Wanted, CheckError> {
    let fields = given.fields(',', 3)?;
    let [typed, reload, title] = [0, 1, 2].map(|index| fields.get(index).copied().unwrap_or_default());
    let reload = (!reload.is_empty()).then(|| given.number(reload)).transpose()?;
    let letters = typed.replace([' ', '-', '_'], "");
    let portable = PORTABLE.iter().find(|(classic, _)| classic.eq_ignore_ascii_case(&letters));
    let name = portable.map_or_else(|| typed.to_ascii_lowercase(), |(_, name)| name.to_string());
    if let Some(Err(obstacle)) = counters::find(&name).map(machine::try_counter) {
        let text = format!(
            "the CPU counter {typed} cannot be used: {obstacle} /QueryCounters lists those that work."
        );
        return Err(Numbered::new(NO_COUNTERS, text).into());
    }
    if portable.is_some() && name.starts_with("LLC") {
        notes.push(format!("{typed} is counted at the last level of cache, as {name}"));
    }
    if !title.is_empty() {
        notes.push(format!("the title '{title}' has no effect: reports call the counter {name}"));
    }
    Ok(Wanted { name, reload })
}

pub fn unknown(given: &Given<Key>) -> CheckError {
    let portable = PORTABLE.map(|(classic, _)| classic).join(", ");
    given
        .bad(format!(
            "there is no such counter for this method. Use {portable}, or a name from /QueryCounters"
        ))
        .into()
}

pub struct Listed {
    pub name: String,
    pub classic_name: Option<&'static str>,
    pub samples: bool,
    pub traces: bool,
}

/// The counters that work here and, if none of them is the processor's, why not.
pub fn list_counters() -> (Vec<Listed>, Option<String>) {
    let events = machine::working_events();
    let software = vesper_collector::Counter::software_names();
    let only_traced = software.split(", ").filter(|name| !events.iter().any(|event| event == name));
    let listed = |name: &str, samples| Listed {
        name: name.to_owned(),
        classic_name: PORTABLE.iter().find(|(_, perf)| *perf == name).map(|(classic, _)| *classic),
        samples,
        traces: name.parse::<vesper_collector::Counter>().is_ok(),
    };
    let all = events.iter().map(|name| listed(name, true)).chain(only_traced.map(|name| listed(name, false)));
    let has_hardware = events.iter().any(|name| counters::find(name).is_some());
    let obstacle = counters::find("cycles")
        .filter(|_| !has_hardware)
        .and_then(|cycles| machine::try_counter(cycles).err());
    (all.collect(), obstacle.map(|obstacle| obstacle.to_string()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_portable_name_leads_to_a_counter() {
        assert!(super::PORTABLE.iter().all(|(_, name)| super::counters::find(name).is_some()));
    }
}
