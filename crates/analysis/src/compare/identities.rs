//! Gives the functions of different runs and builds common ids. Where it cannot tell which is which, it gives
//! them all one id, since a sum is true and a guess may not be.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_profile::{Module, SymbolSource};
use vesper_spec::Outline;

use super::names::{tail, unnumbered, without_hashes};
use super::pairing::{self, Pairing};
use crate::{Function, FunctionKind, Selection};

/// The most parts of a path that are used to tell source files apart.
const LONGEST_TAIL: usize = 8;

/// A function of either build, or of both.
#[derive(Clone, Debug)]
pub struct Identity<'a> {
    /// As the new build has it, if it does. Its id is the common one.
    pub function: Function<'a>,
    /// The name of its module in the new build.
    pub module: Option<String>,
    /// Its name in the baseline, if that was another.
    pub was: Option<String>,
    /// The most functions of one run that were added up in it.
    pub parts: usize,
    /// It is all the functions of a module that have no name to go by.
    pub is_lump: bool,
}

pub(super) struct Identities<'a> {
    pub all: Vec<Identity<'a>>,
    /// For each run, the common id of each of its functions.
    pub of_runs: Vec<Vec<u32>>,
    pub modules: Pairing<String>,
}

/// The functions that only their files or their closures' numbers can tell apart.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    Program(String),
    Marker(String),
    Named { module: String, name: String },
    Address { module: String, address: String },
    Lump { module: String },
}

struct Member<'a> {
    run: usize,
    side: usize,
    function: &'a Function<'a>,
    numbers: Vec<u64>,
}

impl<'a> Identities<'a> {
    pub fn new(runs: &[Selection<'a>], base_runs: usize) -> Identities<'a> {
        let side_of = |run: usize| usize::from(run >= base_runs);
        let functions = || {
            let catalogs = runs.iter().map(|run| run.catalog).enumerate();
            catalogs.flat_map(|(run, catalog)| catalog.functions.iter().map(move |function| (run, function)))
        };
        let sided = || functions().map(|(run, function)| (side_of(run), function));
        let mut executables: [FxHashSet<&[u8]>; 2] = Default::default();
        for (index, run) in runs.iter().enumerate() {
            let paths = run.profile.processes.iter().filter_map(|process| process.executable.as_deref());
            executables[side_of(index)].extend(paths.map(str::as_bytes));
        }
        // A class of allocations is a root too, but one that comes is never one that went.
        let unclassed = functions().filter(|(run, it)| !runs[*run].catalog.class_ids.contains_key(&it.id));
        let programs = pairing::programs(unclassed.map(|(run, function)| (side_of(run), function)));
        let modules = pairing::modules(sided(), &executables);
        let module_name = |module: &Module| modules.now(&module.name().into_owned()).clone();
        let mut builds: FxHashMap<String, Vec<&Module>> = FxHashMap::default();
        for module in runs.iter().flat_map(|run| &run.profile.modules) {
            builds.entry(module_name(module)).or_default().push(module);
        }
        let has_names = |module: &Module| module.symbols() >= SymbolSource::SymbolTable;
        let nameless = functions().filter(|(_, it)| it.is_nameless()).filter_map(|(_, it)| it.module);
        let stripped: FxHashSet<String> =
            nameless.filter(|module| !has_names(module)).map(module_name).collect();
        let lost_names =
            |module: &str| stripped.contains(module) && builds[module].iter().any(|it| has_names(it));

        let mut families: BTreeMap<Family, Vec<Member>> = BTreeMap::new();
        for (run, function) in functions() {
            let (name, numbers) = unnumbered(&without_hashes(&function.name));
            let family = match function.module.map(module_name) {
                None if function.kind == FunctionKind::Program => {
                    Family::Program(programs.now(&function.name.to_string()).clone())
                }
                None => Family::Marker(function.name.to_string()),
                Some(module) if !function.is_nameless() => Family::Named { module, name },
                Some(module) if is_one_build(&builds[&module]) && !lost_names(&module) => {
                    Family::Address { module, address: name.rsplit('+').next().unwrap_or_default().into() }
                }
                Some(module) => Family::Lump { module },
            };
            families.entry(family).or_default().push(Member { run, side: side_of(run), function, numbers });
        }

        let heirs = heirs(&families);
        let mut joined: BTreeMap<Family, Vec<Member>> = BTreeMap::new();
        for (family, members) in families {
            joined.entry(heirs.now(&family).clone()).or_default().extend(members);
        }
        // Where one build is stripped, the other's functions are not new or gone, but among its nameless ones.
        let is_hidden = |family: &Family, members: &mut Vec<Member>| {
            matches!(family, Family::Named { module, .. } if lost_names(module))
                && members.iter().all(|member| member.function.module.is_some_and(has_names))
        };
        for (family, members) in joined.extract_if(.., is_hidden).collect::<Vec<_>>() {
            if let Family::Named { module, .. } = family {
                joined.entry(Family::Lump { module }).or_default().extend(members);
            }
        }

        let of_runs = runs.iter().map(|run| vec![0; run.catalog.functions.len()]).collect();
        let mut identities = Identities { all: Vec::new(), of_runs, modules };
        for (family, members) in joined {
            let parts = match family {
                Family::Named { .. } => by_file(members).into_iter().flat_map(by_number).collect(),
                _ => vec![members],
            };
            parts.iter().for_each(|members| identities.add(&family, members));
        }
        identities
    }

    fn add(&mut self, family: &Family, members: &[Member<'a>]) {
        let id = self.all.len() as u32;
        let mut per_run: FxHashMap<usize, usize> = FxHashMap::default();
        for member in members {
            self.of_runs[member.run][member.function.id as usize] = id;
            *per_run.entry(member.run).or_default() += 1;
        }
        let parts = per_run.into_values().max().unwrap_or(1);
        let of_side = |side| members.iter().find(|member| member.side == side);
        let shown = of_side(1).unwrap_or(&members[0]);
        let mut function = shown.function.clone();
        function.id = id;
        let is_one_number = members.iter().all(|it| it.side != shown.side || it.numbers == shown.numbers)
            && members.iter().all(|it| it.side != members[0].side || it.numbers == members[0].numbers);
        let mut was = None;
        match family {
            Family::Lump { module } => {
                (function.name, function.file, function.line) =
                    (format!("[nameless code in {module}]").into(), None, None)
            }
            Family::Named { name, .. } if !is_one_number => function.name = name.clone().into(),
            Family::Named { .. } | Family::Program(_) => {
                function.name = without_hashes(&function.name).into();
                was = of_side(0)
                    .map(|old| without_hashes(&old.function.name))
                    .filter(|old| *old != function.name);
            }
            Family::Marker(_) | Family::Address { .. } => {}
        }
        let module = function.module.map(|module| self.modules.now(&module.name().into_owned()).clone());
        self.all.push(Identity {
            function,
            module,
            was,
            parts,
            is_lump: matches!(family, Family::Lump { .. }),
        });
    }
}

fn is_one_build(modules: &[&Module]) -> bool {
    let stamp = |module: &Module| (module.file_size, module.modified_unix_ns);
    modules.windows(2).all(|pair| match pair[0].build_id.is_empty() {
        true => pair[0].file_size > 0 && stamp(pair[0]) == stamp(pair[1]),
        false => pair[0].build_id == pair[1].build_id,
    })
}

/// Follows a function that has moved to another module, or whose parameters have changed.
fn heirs(families: &BTreeMap<Family, Vec<Member>>) -> Pairing<Family> {
    let of_side = |side| {
        let present = families.iter().filter(|(_, members)| members.iter().any(|member| member.side == side));
        present.map(|(family, _)| family.clone()).collect()
    };
    let named = |family: &Family| match family {
        Family::Named { module, name } => Some((module.clone(), name.clone())),
        _ => None,
    };
    Pairing::new([0, 1].map(of_side))
        .by(|_, family| named(family).map(|(_, name)| name))
        .by(|_, family| named(family).map(|(module, name)| (module, Outline::with_generics(&name).path)))
}

fn sides<T: Ord>(members: &[Member], of: impl Fn(&Member) -> T) -> [BTreeSet<T>; 2] {
    [0, 1].map(|side| members.iter().filter(|member| member.side == side).map(&of).collect())
}

fn divided<'a, K: Ord>(members: Vec<Member<'a>>, key: impl Fn(&Member) -> K) -> Vec<Vec<Member<'a>>> {
    let mut parts: BTreeMap<K, Vec<Member>> = BTreeMap::new();
    members.into_iter().for_each(|member| parts.entry(key(&member)).or_default().push(member));
    parts.into_values().collect()
}

/// Namesakes in different source files. The builds may lie in different folders, so only the paths' ends count.
fn by_file(members: Vec<Member>) -> Vec<Vec<Member>> {
    let file = |member: &Member, parts| tail(member.function.file.unwrap_or_default(), parts).to_owned();
    let distinct = |parts| members.iter().map(|it| (it.run, file(it, parts))).collect::<FxHashSet<_>>().len();
    if members.iter().any(|member| member.function.file.is_none()) {
        return vec![members];
    }
    let most = distinct(LONGEST_TAIL);
    let parts = (1..LONGEST_TAIL).find(|&parts| distinct(parts) == most).unwrap_or(LONGEST_TAIL);
    let files = Pairing::new(sides(&members, |member| file(member, parts))).by(|_, _| Some(()));
    divided(members, |member| files.now(&file(member, parts)).clone())
}

/// Closures keep their order when their numbers shift. But a profile has only those that ran, so where the sides
/// share just some numbers, any closure could be any other.
fn by_number(members: Vec<Member>) -> Vec<Vec<Member>> {
    let numbers = sides(&members, |member| member.numbers.clone());
    let is_shifted = numbers[0].len() == numbers[1].len() && numbers[0].is_disjoint(&numbers[1]);
    if numbers[0] != numbers[1] && !is_shifted && numbers.iter().all(|side| !side.is_empty()) {
        return vec![members];
    }
    divided(members, |member| numbers[member.side].range(..member.numbers.clone()).count())
}
