//! Applies symbols to a finished profile.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vesper_image::Image;
use vesper_profile::{
    Function, Location, LocationKind, Module, ModuleKind, Notice, Profile, SymbolSource, Symbols,
};

use crate::catalog::Catalog;
use crate::description::{Description, Position, SourceFrame, placeholder};
use crate::managed::ManagedSymbols;
use crate::module::ModuleSymbols;
use crate::search::{Attempt, Places, Search, SymbolPaths};
use crate::sources::Extent;
use crate::x86::Disassembler;

/// What [`improve`] did for one module.
#[derive(Debug)]
pub struct ModuleReport {
    pub module: u32,
    pub before: SymbolSource,
    pub verdict: Verdict,
    /// Files that were refused or missed on the way.
    pub notices: Vec<Notice>,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// More is now known about `improved` of the module's `locations`.
    Improved {
        improved: usize,
        locations: usize,
    },
    NothingBetter,
    /// The file is gone, and no copy or debug file was found.
    Gone,
    /// The file is another build now, and no copy or debug file was found.
    Rebuilt,
    /// It could not be read during the recording, so its addresses cannot be tied to a build.
    NeverRead,
}

/// Looks for each module's files again, and keeps for each location the better of its old and new
/// descriptions. Only symbols and their notices change: no figure does.
pub fn improve(
    profile: &mut Profile,
    symbol_paths: Vec<PathBuf>,
    on_module: impl FnMut(&Module),
) -> Vec<ModuleReport> {
    improve_some(profile, SymbolPaths::new(symbol_paths), None, on_module)
}

/// As [`improve`], for only the modules with these ids, whose own files are open already.
pub fn improve_opened(
    profile: &mut Profile,
    symbol_paths: Vec<PathBuf>,
    places: Places,
    images: &HashMap<u32, Arc<Image>>,
) {
    improve_some(profile, SymbolPaths::new(symbol_paths).with_places(places), Some(images), |_| {});
}

fn improve_some(
    profile: &mut Profile,
    paths: SymbolPaths,
    only: Option<&HashMap<u32, Arc<Image>>>,
    mut on_module: impl FnMut(&Module),
) -> Vec<ModuleReport> {
    let paths = paths.with_log();
    for rerun in &mut profile.reruns {
        improve_run(rerun, &paths, only, &mut on_module);
    }
    improve_run(profile, &paths, only, &mut on_module)
}

fn improve_run(
    profile: &mut Profile,
    paths: &SymbolPaths,
    only: Option<&HashMap<u32, Arc<Image>>>,
    on_module: &mut dyn FnMut(&Module),
) -> Vec<ModuleReport> {
    let mut descriptions = recall(profile);
    let mut by_module: Vec<Vec<_>> = profile.modules.iter().map(|_| Vec::new()).collect();
    for (location, description) in profile.locations.iter().zip(&mut descriptions) {
        by_module[location.module as usize].push((location, description));
    }

    let mut reports = Vec::new();
    for (module, sites) in profile.modules.iter_mut().zip(by_module) {
        if matches!(module.kind(), ModuleKind::Marker | ModuleKind::Generated) || sites.is_empty() {
            continue;
        }
        let opened = only.and_then(|images| images.get(&module.id).cloned());
        if only.is_some() && opened.is_none() {
            continue;
        }
        on_module(module);
        let mut probed = profile.quality.probed_modules.iter();
        let is_probed =
            probed.any(|probed| Path::new(&probed.path) == Path::new(&*module.path().to_string_lossy()));
        let report = improve_module(module, opened, is_probed, sites, paths);
        if matches!(report.verdict, Verdict::Improved { .. }) {
            profile.quality.notices.retain(|notice| notice.module != Some(module.id));
            profile.quality.notices.extend(report.notices.iter().cloned());
        }
        reports.push(report);
    }

    let mut catalog = Catalog::default();
    for (location, description) in profile.locations.iter().zip(descriptions) {
        catalog.add(location.module, description);
    }
    profile.symbols = catalog.take_additions();
    reports
}

enum Found {
    Native(Box<ModuleSymbols>),
    Managed(Box<ManagedSymbols>),
}

fn improve_module(
    module: &mut Module,
    opened: Option<Arc<Image>>,
    is_probed: bool,
    sites: Vec<(&Location, &mut Description)>,
    paths: &SymbolPaths,
) -> ModuleReport {
    let mut report = ModuleReport {
        module: module.id,
        before: module.symbols(),
        verdict: Verdict::NeverRead,
        notices: Vec::new(),
        attempts: Vec::new(),
    };
    if module.kind() == ModuleKind::Unreadable {
        return report;
    }
    let search = Search { paths, module, root: None };
    let mut problems = Vec::new();
    let symbols = match module.kind() {
        ModuleKind::Assembly => (search.assembly()).map(|assembly| {
            Found::Managed(Box::new(ManagedSymbols::load(Arc::new(assembly), &search, &mut problems)))
        }),
        _ => ModuleSymbols::load(
            opened.or_else(|| search.binary().map(Arc::new)),
            &search,
            Extent::Everything,
            &mut problems,
        )
        .map(|symbols| Found::Native(Box::new(symbols))),
    };
    report.notices = problems.iter().map(|problem| problem.notice(module)).collect();
    report.attempts = paths.take_log();
    let Some(mut symbols) = symbols else {
        report.verdict = match module.kind() {
            ModuleKind::Vdso => Verdict::NothingBetter,
            _ if module.path().exists() => Verdict::Rebuilt,
            _ => Verdict::Gone,
        };
        return report;
    };

    if is_probed && let Found::Native(symbols) = &mut symbols {
        symbols.count_inlining();
    }
    let (mut disassembler, name) = (Disassembler::new(), module.name());
    let (locations, mut improved) = (sites.len(), 0);
    for (location, old) in sites {
        let mut new = match &mut symbols {
            Found::Native(symbols) => symbols.describe(location, &mut disassembler),
            Found::Managed(symbols) => symbols.describe(location),
        };
        if Detail::of(&new, &name) > Detail::of(old, &name) {
            new.instruction = match location.kind {
                // The file may have been instrumented since, which puts a jump at each function's start.
                LocationKind::Function => old.instruction.take().or(new.instruction),
                _ => new.instruction.or(old.instruction.take()),
            };
            new.is_unoptimised |= old.is_unoptimised;
            *old = new;
            improved += 1;
        }
    }
    report.verdict =
        if improved == 0 { Verdict::NothingBetter } else { Verdict::Improved { improved, locations } };
    if improved > 0 {
        module.set_symbols(report.before.max(match symbols {
            Found::Native(symbols) => symbols.source(),
            Found::Managed(symbols) => symbols.source(),
        }));
    }
    report
}

/// How much a description tells, from what matters most.
#[derive(PartialEq, PartialOrd)]
struct Detail {
    named: bool,
    has_file: bool,
    frames: usize,
    inlined_at: u32,
    disassembled: bool,
}

impl Detail {
    fn of(description: &Description, module_name: &str) -> Detail {
        let Description { start, frames, instruction, inlined_at, .. } = description;
        Detail {
            named: start.is_none_or(|start| *frames[0].name != placeholder(module_name, start)),
            has_file: frames.iter().any(|frame| frame.reached.file.is_some()),
            frames: frames.len(),
            inlined_at: *inlined_at,
            disassembled: instruction.is_some(),
        }
    }
}

/// What the profile says of each location now. A recording that was cut off says nothing of the last ones.
fn recall(profile: &Profile) -> Vec<Description> {
    let Symbols { files, functions, sites } = &profile.symbols;
    let files: Vec<Arc<str>> = files.iter().map(|file| file.as_str().into()).collect();
    let names: Vec<Arc<str>> = functions.iter().map(|function| function.name.as_str().into()).collect();
    let position =
        |file: Option<u32>, line| Position { file: file.map(|id| files[id as usize].clone()), line };
    let described = sites.iter().map(|site| {
        let frames = site.frames.iter().map(|frame| {
            let function = &functions[frame.function as usize];
            SourceFrame {
                name: names[frame.function as usize].clone(),
                declared: position(function.file, function.line),
                reached: position(frame.file, frame.line),
            }
        });
        let Function { address: start, inlined_at, is_unoptimised, .. } =
            functions[site.frames[0].function as usize];
        Description {
            start,
            frames: frames.collect(),
            instruction: site.instruction.clone(),
            inlined_at,
            is_unoptimised,
        }
    });
    let undescribed = profile.locations[sites.len()..].iter().map(|location| {
        let module = &profile.modules[location.module as usize];
        let name = module
            .marker()
            .map_or_else(|| placeholder(&module.name(), location.address), |m| m.name().into());
        Description::name_only(&name, Some(location.address))
    });
    described.chain(undescribed).collect()
}
