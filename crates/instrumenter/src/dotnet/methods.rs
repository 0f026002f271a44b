//! Which methods of an assembly get probes.

use vesper_assembly::Assembly;
use vesper_rewriter::{Account, Choice};

use crate::selection::Rules;

const CONTROL_API: &str = "Microsoft.VisualStudio.Profiler.";

pub(crate) struct ChosenMethods {
    /// By rising token. The `MoveNext` of an async method or an iterator has the fate of that method.
    pub choices: Vec<(u32, Choice)>,
    /// For each rule, whether it matched.
    pub matched: Vec<bool>,
}

/// The token and the name of each method that has a body in the source.
pub(crate) fn named_methods(assembly: &Assembly) -> impl Iterator<Item = (u32, String)> {
    let written =
        assembly.methods().filter(|&method| assembly.il(method).is_some() && !assembly.is_plumbing(method));
    written
        .filter_map(|method| Some((method, assembly.method_name(method)?)))
        .filter(|(_, name)| !name.starts_with(CONTROL_API))
}

impl Rules {
    pub fn choose_methods(&self, assembly: &Assembly) -> ChosenMethods {
        let mut matched = vec![false; self.rules.len()];
        let choices = named_methods(assembly).map(|(method, name)| {
            let is_small = assembly.is_small(assembly.source_method(method));
            (method, self.choose_one(&[name], is_small, &mut matched))
        });
        ChosenMethods { choices: choices.collect(), matched }
    }
}

impl ChosenMethods {
    /// Tokens stand for addresses, and a method of the source counts once.
    pub fn account(&self, assembly: &Assembly) -> Account {
        let [probed, small_at, excluded_at] =
            [Choice::Probe, Choice::Small, Choice::Excluded].map(|wanted| {
                let chosen = (self.choices.iter()).filter(|&&(method, choice)| {
                    choice == wanted && assembly.source_method(method) == method
                });
                chosen.map(|&(method, _)| u64::from(method)).collect::<Vec<_>>()
            });
        let (small, excluded) = (small_at.len() as u32, excluded_at.len() as u32);
        Account { probed, small, small_at, excluded, excluded_at, ..Account::default() }
    }
}
