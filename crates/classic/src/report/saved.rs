//! A profile in its other saved forms: as a `.vsps` file, and without its symbols.

use std::collections::{BTreeMap, HashMap};

use vesper_profile::{
    Column, Frame, Function, Module, ModuleKind, Notice, Profile, Site, Slice, SymbolSource, Symbols,
};

/// The same figures, with one slice for each stretch between the marks that cut.
pub fn condensed(profile: &Profile) -> Profile {
    let mut cuts: Vec<u64> = profile.marks.iter().filter(|mark| mark.cuts).map(|mark| mark.time_ns).collect();
    cuts.sort_unstable();
    let mut stretches: BTreeMap<(usize, Option<u64>), Vec<&Slice>> = BTreeMap::new();
    for slice in &profile.slices {
        let stretch = cuts.partition_point(|&cut| cut <= slice.start_ns);
        stretches.entry((stretch, slice.held_until_ns)).or_default().push(slice);
    }
    let mut condensed = profile.clone();
    condensed.slices = stretches.values().map(|slices| joined(slices, profile.run.metrics.len())).collect();
    condensed.reruns = profile.reruns.iter().map(self::condensed).collect();
    condensed
}

fn joined(slices: &[&Slice], metrics: usize) -> Slice {
    let mut sums: BTreeMap<(u32, u32, Option<u32>), Vec<u64>> = BTreeMap::new();
    for slice in slices {
        for (row, (&thread, &path)) in slice.threads.iter().zip(&slice.paths).enumerate() {
            let sum = sums
                .entry((thread, path, slice.classes.get(row).copied()))
                .or_insert_with(|| vec![0; metrics]);
            sum.iter_mut().zip(&slice.columns).for_each(|(sum, column)| *sum += column.values[row]);
        }
    }
    let start_ns = slices.iter().map(|slice| slice.start_ns).min().unwrap_or(0);
    Slice {
        start_ns,
        length_ns: slices.iter().map(|slice| slice.end_ns() - start_ns).max().unwrap_or(0),
        threads: sums.keys().map(|&(thread, ..)| thread).collect(),
        paths: sums.keys().map(|&(_, path, _)| path).collect(),
        classes: sums.keys().filter_map(|&(.., class)| class).collect(),
        held_until_ns: slices.first().and_then(|slice| slice.held_until_ns),
        columns: (0..metrics)
            .map(|metric| Column { values: sums.values().map(|sum| sum[metric]).collect() })
            .collect(),
    }
}

/// As if every file had been stripped: its functions keep their bounds, and are known by address.
pub fn without_names(profile: &Profile) -> Profile {
    let mut symbols = Symbols::default();
    let mut ids = HashMap::new();
    let mut is_cleared = vec![false; profile.modules.len()];
    for site in &profile.symbols.sites {
        let old = site.frames[0].function;
        let function = *ids.entry(old).or_insert_with(|| {
            let Function { name, module, address, .. } = &profile.symbols.functions[old as usize];
            let bare = by_address(&profile.modules[*module as usize], *address);
            is_cleared[*module as usize] |= bare.as_ref().is_some_and(|bare| bare != name);
            let name = bare.unwrap_or_else(|| name.clone());
            symbols.functions.push(Function {
                name,
                module: *module,
                address: *address,
                ..Function::default()
            });
            symbols.functions.len() as u32 - 1
        });
        symbols
            .sites
            .push(Site { frames: vec![Frame { function, file: None, line: None }], instruction: None });
    }
    let mut cleared = profile.clone();
    cleared.symbols = symbols;
    cleared.reruns = profile.reruns.iter().map(without_names).collect();
    for module in cleared.modules.iter_mut().filter(|module| is_cleared[module.id as usize]) {
        module.set_symbols(SymbolSource::None);
        let text = format!("The names of {} were cleared. `vesper symbolize` puts them back.", module.name());
        cleared.quality.notices.push(Notice { module: Some(module.id), ..Notice::warning(text) });
    }
    cleared
}

/// `None` for what no file could name again.
fn by_address(module: &Module, address: Option<u64>) -> Option<String> {
    address
        .filter(|_| module.kind() == ModuleKind::File)
        .map(|address| format!("{}+{address:#x}", module.name()))
}

/// A module of which `restored` knows less than `original` did: a name, or a line.
pub fn lost_names<'a>(original: &'a Profile, restored: &Profile) -> Option<&'a Module> {
    let knowledge = |profile: &Profile, site: &Site| {
        let function = &profile.symbols.functions[site.frames[0].function as usize];
        let bare = by_address(&profile.modules[function.module as usize], function.address);
        [bare.as_ref() != Some(&function.name), site.frames.iter().any(|frame| frame.file.is_some())]
    };
    let sites = original.symbols.sites.iter().zip(&restored.symbols.sites);
    let modules = original.locations.iter().map(|location| &original.modules[location.module as usize]);
    sites.zip(modules).find_map(|((old, new), module)| {
        let mut both = knowledge(original, old).into_iter().zip(knowledge(restored, new));
        both.any(|(knew, knows)| knew && !knows).then_some(module)
    })
}
