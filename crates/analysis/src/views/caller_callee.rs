use vesper_spec::Spec;

use super::summary::Idle;
use crate::{Error, Extent, Function, Row, Selection};

/// The callers, then the chosen functions, then their callees.
#[derive(Clone, Debug, PartialEq)]
pub struct CallerCallee<'a> {
    pub rows: Vec<CallRow<'a>>,
    /// How many rows the limit left out.
    pub omitted: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallRow<'a> {
    pub role: Role,
    pub row: Row<'a>,
}

/// A function's figures when one caller called it.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge<'a> {
    /// For an outermost function, its program.
    pub caller: &'a Function<'a>,
    pub callee: Row<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its figures are the part of the chosen function's that is due to this caller, calls included.
    Caller,
    Function,
    /// Its figures are its own, when the chosen function called it.
    Callee,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Caller => "caller",
            Role::Function => "function",
            Role::Callee => "callee",
        }
    }
}

impl<'a> Selection<'a> {
    /// Who calls the matching functions, and whom they call. Without a spec, it is the function that
    /// heads the functions view, idle threads aside. `limit` applies to each role.
    pub fn caller_callee(
        &self,
        spec: Option<&Spec>,
        limit: Option<usize>,
    ) -> Result<CallerCallee<'a>, Error> {
        let chosen = match spec {
            Some(spec) => self.matching(spec)?,
            None => self.only(self.first_function()),
        };
        Ok(self.around(&chosen, limit))
    }

    /// The same for the one function with this id.
    pub fn caller_callee_of(&self, function: u32) -> CallerCallee<'a> {
        self.around(&self.only(Some(function)), None)
    }

    fn around(&self, chosen: &[bool], limit: Option<usize>) -> CallerCallee<'a> {
        let tree = self.function_tree();
        let (mut rows, mut found) = (Vec::new(), 0);
        for role in [Role::Caller, Role::Function, Role::Callee] {
            let tallies = tree.tally(|node| {
                let (caller, callee) = (tree.step(tree.parent(node)?).function, tree.step(node).function);
                match role {
                    Role::Caller => chosen[callee as usize].then_some(caller),
                    Role::Function => chosen[callee as usize].then_some(callee),
                    Role::Callee => chosen[caller as usize].then_some(callee),
                }
            });
            let mut part: Vec<Row> = tallies.into_iter().map(|tally| self.row(tally.key, tally)).collect();
            if role == Role::Caller {
                // The tally has noted whether the chosen function was inlined, which says nothing of its caller.
                let mut out_of_line = vec![false; chosen.len()];
                let calls = tree.nodes().filter(|&node| chosen[tree.step(node).function as usize]);
                for caller in calls.filter_map(|node| Some(tree.step(tree.parent(node)?))) {
                    out_of_line[caller.function as usize] |= !caller.inlined;
                }
                part.iter_mut().for_each(|row| row.inlined = !out_of_line[row.function.id as usize]);
            }
            part.sort_by_key(|row| self.lead.rank(&row.figures, Extent::Inclusive));
            found += part.len();
            rows.extend(part.into_iter().take(limit.unwrap_or(usize::MAX)).map(|row| CallRow { role, row }));
        }
        CallerCallee { omitted: found - rows.len(), rows }
    }

    /// The callers and callees of every function at once, in no particular order.
    pub fn edges(&self) -> Vec<Edge<'a>> {
        let tree = self.function_tree();
        let tallies =
            tree.tally(|node| Some((tree.step(tree.parent(node)?).function, tree.step(node).function)));
        let edges = tallies.into_iter().map(|tally| Edge {
            caller: &self.catalog.functions[tally.key.0 as usize],
            callee: self.row(tally.key.1, tally),
        });
        edges.collect()
    }

    fn first_function(&self) -> Option<u32> {
        let idle = if self.is_instrumented() { self.idle() } else { Idle::default() };
        let idle = idle.by_function(self.function_tree(), self.catalog.functions.len());
        let is_at_work = |row: &Row| {
            idle[row.function.id as usize].exclusive <= row.figures.exclusive[self.lead.metric] / 2
        };
        self.all_functions().into_iter().find(is_at_work).map(|row| row.function.id)
    }
}
