//! The functions that `--slowest` names.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use vesper_profile::Notice;
use vesper_protocol::dotnet::FIRST_METHOD;
use vesper_sampler::ModuleImage;
use vesper_spec::{Spec, near_names};
use vesper_symbols::{FunctionNames, demangle};

use super::Modules;

pub struct Watchlist {
    /// Each with whether it has matched.
    specs: Vec<(Spec, bool)>,
    /// By module, the matches, counted from its first key.
    matches: FxHashMap<u32, Vec<u32>>,
    /// The matches that can end in a tail call.
    tail_callers: BTreeSet<String>,
}

impl Watchlist {
    pub fn new(specs: &[Spec]) -> Watchlist {
        let specs = specs.iter().flat_map(Spec::alternatives).map(|spec| (spec, false)).collect();
        Watchlist { specs, matches: FxHashMap::default(), tail_callers: BTreeSet::new() }
    }

    pub(super) fn matches(&mut self, modules: &Modules, module: u32) -> &[u32] {
        if self.specs.is_empty() {
            return &[];
        }
        self.matches.entry(module).or_insert_with(|| {
            let mut found = Vec::new();
            for (index, name) in candidates(modules, module) {
                for (_, has_matched) in self.specs.iter_mut().filter(|(spec, _)| spec.matches(&name)) {
                    *has_matched = true;
                    found.push(index);
                    if modules.account(module).is_some_and(|it| it.tail_callers.binary_search(&index).is_ok())
                    {
                        self.tail_callers.insert(name.clone());
                    }
                }
            }
            found
        })
    }

    pub fn notices(&self, modules: &Modules) -> Vec<Notice> {
        let unmatched = self.specs.iter().filter(|(_, has_matched)| !has_matched);
        let describe = |(spec, _): &(Spec, bool)| {
            let names: Vec<_> = self.matches.keys().flat_map(|&module| candidates(modules, module)).collect();
            let near = near_names(&spec.to_string(), names.iter().map(|(_, name)| &**name));
            let hint =
                if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(", ")) };
            Notice::warning(format!(
                "--slowest {spec} matches no function whose calls are timed.{hint} An inlined function has no probes, \
                 a small one needs --include-small, and an async method or an iterator does not run as one call."
            ))
        };
        let cut_short = self.tail_callers.first().map(|name| {
            let others = if self.tail_callers.len() > 1 { ", like others that --slowest names," } else { "" };
            Notice::warning(format!(
                "{name}{others} can end in a tail call. Its times stop at that jump, so a call that is slow after it \
                 is not kept. Name the last callee with --slowest too, or build with -fno-optimize-sibling-calls."
            ))
        });
        unmatched.map(describe).chain(cut_short).collect()
    }
}

/// Each name of each function that has probes in the module, or that it calls in another.
fn candidates(modules: &Modules, module: u32) -> Vec<(u32, String)> {
    if let Some(assembly) = modules.assembly(module) {
        let chosen = modules.chosen_methods(module).unwrap_or_default().iter();
        let whole = chosen.filter(|&&it| assembly.source_method(it) == it && assembly.body_method(it) == it);
        return whole
            .filter_map(|&method| Some((method - FIRST_METHOD, assembly.method_name(method)?)))
            .collect();
    }
    let ModuleImage { module: described, image, rights, .. } = &modules.entries[module as usize].described;
    let Some((account, image)) = modules.account(module).zip(image.clone()) else { return Vec::new() };
    rights.lend(|| {
        let names = FunctionNames::new(image, described.path());
        let imports = account.imports.iter().map(|import| String::from_utf8_lossy(&import.symbol));
        let imports = imports.map(|symbol| vec![demangle(&symbol).unwrap_or_else(|| symbol.into_owned())]);
        let all = account.probed.iter().map(|&address| names.aliases(address)).chain(imports);
        (0..)
            .zip(all)
            .flat_map(|(index, aliases)| aliases.into_iter().map(move |name| (index, name)))
            .collect()
    })
}
