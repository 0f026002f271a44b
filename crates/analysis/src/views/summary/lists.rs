use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_profile::SymbolSource;
use vesper_spec::Outline;

use super::Idle;
use crate::figures::{add, share};
use crate::{Extent, Figures, Function, FunctionKind, Row, Selection};

/// Of the total. A function with less is not worth a line of the summary.
const LEAST_SHARE: f64 = 0.005;

/// Of the total. Own code that causes less than this does not explain the run.
const LEAST_OWN_SHARE: f64 = 0.05;

/// One of the user's functions. Its exclusive values take in its closures and the library code that it called.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnRow<'a> {
    pub row: Row<'a>,

    /// The library function that accounts for most of that, and its part in the leading metric.
    pub library: Option<(&'a Function<'a>, u64)>,
}

impl<'a> OwnRow<'a> {
    /// Its library function, if that has a tenth of the row in the leading metric.
    pub fn notable_library(&self, metric: usize) -> Option<(&'a Function<'a>, u64)> {
        self.library.filter(|&(_, weight)| weight >= self.row.figures.exclusive[metric].div_ceil(10))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct WorkRow<'a> {
    pub row: Row<'a>,
    /// What most of the work was done for: the nearest caller that is the user's, or else has a name.
    pub caller: Option<&'a Function<'a>>,
}

impl<'a> Selection<'a> {
    /// `functions` are this selection's.
    pub(super) fn own_code(&self, functions: &[Row<'a>], idle: &Idle, limit: usize) -> Vec<OwnRow<'a>> {
        let (tree, metric) = (self.function_tree(), self.lead.metric);
        let mut own = vec![vec![0; self.metrics()]; self.catalog.functions.len()];
        let mut idle_parts = vec![0; own.len()];
        let mut libraries: FxHashMap<(u32, u32), u64> = FxHashMap::default();
        // For each node: the nearest of the user's functions, and the library function to blame beneath it.
        let mut charges: Vec<Option<(u32, Option<u32>)>> = Vec::with_capacity(tree.len());
        for node in tree.nodes() {
            let function = self.function(tree.step(node));
            let charge = match tree.parent(node).and_then(|parent| charges[parent as usize]) {
                Some((owner, _)) if is_named_own(function) && self.is_closure_of(Some(owner), function) => {
                    Some((owner, None))
                }
                _ if is_named_own(function) => Some((function.id, None)),
                Some((owner, blamed)) => {
                    Some((owner, self.blame(owner, blamed, function, tree.step(node).inlined)))
                }
                None => None,
            };
            if let Some((owner, blamed)) = charge {
                add(&mut own[owner as usize], tree.exclusive(node));
                idle_parts[owner as usize] += idle.exclusive(node);
                if let Some(blamed) = blamed {
                    *libraries.entry((owner, blamed)).or_default() += tree.exclusive(node)[metric];
                }
            }
            charges.push(charge);
        }

        let mut rows: Vec<OwnRow> = Vec::new();
        for row in functions.iter().filter(|row| is_named_own(row.function)) {
            let exclusive = std::mem::take(&mut own[row.function.id as usize]);

            let figures = Figures { exclusive, ..row.figures.clone() };
            rows.push(OwnRow { row: Row { figures, ..*row }, library: None });
        }

        let weight = rows.iter().map(|own| own.row.figures.exclusive[metric]).sum();
        // Where JIT code does more, the named functions are the runtime's, and the user's have no names.
        if share(weight, self.total()) < LEAST_OWN_SHARE || weight < self.anonymous_weight(functions) {
            return Vec::new();
        }
        rows.sort_by_key(|own| self.rank_by_work(&own.row, &idle_parts));
        rows.retain(|own| self.is_notable(&own.row));
        rows.truncate(limit);
        let heaviest = heaviest_by_owner(libraries);
        for own in &mut rows {
            let library = heaviest.get(&own.row.function.id);
            own.library = library.map(|&(id, weight)| (&self.catalog.functions[id as usize], weight));
        }
        rows
    }

    pub(crate) fn is_closure_of(&self, owner: Option<u32>, function: &Function) -> bool {
        let owner = owner.map(|owner| &self.catalog.functions[owner as usize].name);
        function.enclosing.as_ref().zip(owner).is_some_and(|(path, owner)| *path == Outline::of(owner).path)
    }

    /// The first real call into a library says most, such as `malloc` or `qsort`. Inlined library code,
    /// such as an iterator's, is blamed only until such a call is found.
    fn blame(&self, owner: u32, blamed: Option<u32>, function: &Function, inlined: bool) -> Option<u32> {
        let module = |id: u32| self.catalog.functions[id as usize].module.map(|module| module.id);
        let left_the_module = blamed.is_some_and(|blamed| module(blamed) != module(owner));
        let is_outside = module(function.id) != module(owner);
        match blamed {
            Some(_) if left_the_module || inlined || !is_outside || function.is_nameless() => blamed,
            _ => Some(function.id),
        }
    }

    /// `functions` are this selection's.
    pub(super) fn most_work(&self, functions: &[Row<'a>], idle: &Idle, limit: usize) -> Vec<WorkRow<'a>> {
        let tree = self.function_tree();
        let mut idle_parts = vec![0; self.catalog.functions.len()];
        tree.nodes().for_each(|node| idle_parts[tree.step(node).function as usize] += idle.exclusive(node));
        let mut rows: Vec<&Row> = functions.iter().filter(|row| self.is_notable(row)).collect();
        rows.sort_by_key(|row| self.rank_by_work(row, &idle_parts));
        rows.truncate(limit);
        let listed: FxHashSet<u32> = rows.iter().map(|row| row.function.id).collect();
        let mut weights: FxHashMap<(u32, u32), u64> = FxHashMap::default();
        // For each node: the nearest function above it that is the user's, and the nearest with a name.
        let mut above: Vec<(Option<u32>, Option<u32>)> = Vec::with_capacity(tree.len());
        for node in tree.nodes() {
            let (mine, named) = tree.parent(node).map_or((None, None), |parent| {
                let (caller, (mine, named)) = (self.function(tree.step(parent)), above[parent as usize]);
                let is_named = matches!(caller.kind, FunctionKind::Mine | FunctionKind::Library)
                    && !caller.is_nameless();
                let is_mine = is_named_own(caller) && !self.is_closure_of(mine, caller);
                (is_mine.then_some(caller.id).or(mine), is_named.then_some(caller.id).or(named))
            });
            above.push((mine, named));
            let weight = tree.exclusive(node)[self.lead.metric];
            if let Some(caller) = mine.or(named).filter(|_| listed.contains(&tree.step(node).function)) {
                *weights.entry((tree.step(node).function, caller)).or_default() += weight;
            }
        }
        let heaviest = heaviest_by_owner(weights);
        let with_caller = |row: &Row<'a>| {
            let for_most = |&&(id, weight): &&(u32, u64)| {
                id != row.function.id && weight > row.figures.exclusive[self.lead.metric] / 2
            };
            let caller = heaviest.get(&row.function.id).filter(for_most);
            WorkRow { row: row.clone(), caller: caller.map(|&(id, _)| &self.catalog.functions[id as usize]) }
        };
        rows.into_iter().map(with_caller).collect()
    }

    /// `idle_parts` has an item for each function.
    fn rank_by_work(&self, row: &Row, idle_parts: &[u64]) -> Reverse<(u64, u64)> {
        let Reverse((weight, tie_breaker)) = self.lead.rank(&row.figures, Extent::Exclusive);
        Reverse((weight.saturating_sub(idle_parts[row.function.id as usize]), tie_breaker))
    }

    fn is_notable(&self, row: &Row) -> bool {
        let Reverse((weight, _)) = self.lead.rank(&row.figures, Extent::Exclusive);
        share(weight, self.total()) >= LEAST_SHARE
    }
}

/// A stripped program outside the system's folders is seldom the user's, and would tell them little.
pub(crate) fn is_named_own(function: &Function) -> bool {
    function.is_mine()
        && function.module.is_some_and(|module| module.symbols() >= SymbolSource::SymbolTable)
        && !function.is_nameless()
}

/// From the weights of pairs of functions, each first function's heaviest partner.
pub(super) fn heaviest_by_owner(weights: FxHashMap<(u32, u32), u64>) -> FxHashMap<u32, (u32, u64)> {
    let mut heaviest = FxHashMap::default();
    for ((owner, partner), weight) in weights {
        let best = heaviest.entry(owner).or_insert((partner, weight));
        if (weight, partner) > (best.1, best.0) {
            *best = (partner, weight);
        }
    }
    heaviest
}
