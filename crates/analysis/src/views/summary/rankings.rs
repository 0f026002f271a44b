//! The three lists of an instrumented run.

use std::cmp::Reverse;

use super::Idle;
use crate::figures::share;
use crate::{Row, Selection};

const TIMED_ROWS: usize = 5;
const UNTIMED_ROWS: usize = 10;

/// Of the time that is not idle. A function with less is not worth a line.
const LEAST_SHARE: f64 = 0.001;

/// Of a function's total. With less work of its own, it only passes the call on.
const PASSING_SHARE: f64 = 0.01;

#[derive(Clone, Debug, PartialEq)]
pub struct Rankings<'a> {
    pub most_called: Vec<Row<'a>>,
    /// What the other two lists go by: elapsed time, unless another was asked for. Without it they are empty.
    pub metric: Option<usize>,
    pub most_work: Vec<Row<'a>>,
    pub longest: Vec<Row<'a>>,
}

impl<'a> Selection<'a> {
    /// `functions` are this selection's.
    pub(super) fn rankings(
        &self,
        functions: &[Row<'a>],
        idle: &Idle,
        limit: Option<usize>,
    ) -> Option<Rankings<'a>> {
        let calls = self.probed.calls?;
        let metric = if self.lead.metric == calls { self.probed.elapsed } else { Some(self.lead.metric) };
        let limit = limit.unwrap_or(if metric.is_some() { TIMED_ROWS } else { UNTIMED_ROWS });
        let top = |least: u64, weight: &dyn Fn(&Row) -> u64| -> Vec<Row<'a>> {
            let code = functions.iter().filter(|row| row.function.module.is_some());
            let mut rows: Vec<&Row> = code.filter(|row| weight(row) > least).collect();
            rows.sort_by_key(|row| Reverse(weight(row)));
            rows.into_iter().take(limit).cloned().collect()
        };
        let most_called = top(0, &|row| row.figures.calls.count);
        let mut rankings = Rankings { most_called, metric, most_work: Vec::new(), longest: Vec::new() };
        if let Some(metric) = metric {
            let least = (LEAST_SHARE * (self.totals[metric] - idle.total()) as f64) as u64;
            let idle = idle.by_function(self.function_tree(), self.catalog.functions.len());
            let idle = |row: &Row| idle[row.function.id as usize];
            let scaffolding = self.scaffolding(functions, metric);
            rankings.most_work = top(least, &|row| row.figures.exclusive[metric] - idle(row).exclusive);
            rankings.longest = top(least, &|row| match scaffolding[row.function.id as usize] {
                true => 0,
                false => row.figures.inclusive[metric] - idle(row).inclusive,
            });
            // Idle time has no say in who is listed, but the figures that are shown hold it.
            rankings.most_work.sort_by_key(|row| Reverse(row.figures.exclusive[metric]));
            rankings.longest.sort_by_key(|row| Reverse(row.figures.inclusive[metric]));
        }
        Some(rankings)
    }

    /// For each function, whether it only leads to the code of interest, as a runtime's start does. These
    /// take as long as the whole program, and would fill the list.
    fn scaffolding(&self, functions: &[Row], metric: usize) -> Vec<bool> {
        let tree = self.function_tree();
        let mut is_used = vec![false; self.catalog.functions.len()];
        let mut under_mine: Vec<bool> = Vec::with_capacity(tree.len());
        for node in tree.nodes() {
            let function = self.function(tree.step(node));
            let inherits = tree.parent(node).is_some_and(|parent| under_mine[parent as usize]);
            under_mine.push(inherits || (function.is_mine() && !function.is_nameless()));
            is_used[function.id as usize] |= under_mine[node as usize];
        }
        let has_mine = is_used.contains(&true);
        let mut scaffolding = vec![false; is_used.len()];
        for Row { function, figures, .. } in functions {
            let tells_little = function.is_nameless()
                || (!is_used[function.id as usize] && (has_mine || function.name.starts_with('_')));
            scaffolding[function.id as usize] =
                tells_little && share(figures.exclusive[metric], figures.inclusive[metric]) < PASSING_SHARE;
        }
        scaffolding
    }
}
