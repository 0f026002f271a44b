//! The order in which the loader searches modules for an import.

use super::Modules;

/// `loaded` is in the order of loading. A plugin's libraries are private to it, so the program's come first,
/// then the importer's own, and the rest last, in case they were loaded with `RTLD_GLOBAL`.
pub fn search_order(modules: &Modules, loaded: &[u32], importer: u32) -> Vec<u32> {
    let of_program =
        loaded.first().map(|&program| with_dependencies(modules, loaded, program)).unwrap_or_default();
    // Preloaded libraries stand between the program and what it needs.
    let at_start = loaded.iter().rposition(|module| of_program.contains(module)).map_or(0, |last| last + 1);
    let plugins = loaded[at_start..].iter().map(|&plugin| with_dependencies(modules, loaded, plugin));
    let private = plugins.into_iter().find(|group| group.contains(&importer)).unwrap_or_default();
    [&loaded[..at_start], &private, &loaded[at_start..]].concat()
}

/// Breadth first.
fn with_dependencies(modules: &Modules, loaded: &[u32], first: u32) -> Vec<u32> {
    let mut group = vec![first];
    for index in 0.. {
        let Some(&module) = group.get(index) else { break };
        for needed in &modules.entries[module as usize].needed {
            let name = needed.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
            let found = loaded.iter().find(|&&other| modules.entries[other as usize].library_name == name);
            group.extend(found.filter(|found| !group.contains(found)));
        }
    }
    group
}
