use vesper_profile::{Process, Thread};

use crate::figures::add;
use crate::{Calls, Figures, Probed, Selection};

#[derive(Clone, Debug, PartialEq)]
pub struct ProcessRow<'a> {
    pub process: &'a Process,
    /// The process that forked it. An `exec` keeps it.
    pub parent_pid: Option<u32>,
    pub depth: usize,
    /// Exclusive values are its own threads'; inclusive ones add its descendants'.
    pub figures: Figures,
    pub threads: Vec<ThreadRow<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ThreadRow<'a> {
    pub thread: &'a Thread,
    /// One for each metric.
    pub values: Vec<u64>,
}

impl ThreadRow<'_> {
    pub fn figures(&self, probed: Probed) -> Figures {
        Figures {
            inclusive: self.values.clone(),
            exclusive: self.values.clone(),
            calls: calls_of(&self.values, probed),
        }
    }
}

fn calls_of(values: &[u64], probed: Probed) -> Calls {
    let value = |metric: Option<usize>| metric.map_or(0, |metric| values[metric]);
    Calls {
        count: value(probed.calls),
        untimed: value(probed.untimed),
        is_of_threads: true,
        ..Calls::default()
    }
}

impl<'a> Selection<'a> {
    /// Every chosen process, sampled or not, depth first and in the order in which they started.
    pub fn processes(&self) -> Vec<ProcessRow<'a>> {
        let mut rows: Vec<ProcessRow> = Vec::new();
        for process in &self.profile.processes {
            let parent = process.parent.map(|parent| &rows[parent as usize]);
            let parent_pid = parent.and_then(|parent| match parent.process.pid {
                pid if pid == process.pid => parent.parent_pid,
                pid => Some(pid),
            });
            rows.push(ProcessRow {
                process,
                parent_pid,
                depth: 0,
                figures: Figures::zero(self.metrics()),
                threads: vec![],
            });
        }
        for (thread, values) in self.profile.threads.iter().zip(&self.by_thread) {
            if self.threads[thread.id as usize] {
                let row = &mut rows[thread.process as usize];
                add(&mut row.figures.exclusive, values);
                add(&mut row.figures.inclusive, values);
                row.figures.calls.add(&calls_of(values, self.probed));
                row.figures.calls.is_of_threads = true;
                row.threads.push(ThreadRow { thread, values: values.clone() });
            }
        }

        let mut children = vec![Vec::new(); rows.len()];
        let mut pending = Vec::new();
        for id in (0..rows.len()).rev() {
            let Some(parent) = rows[id].process.parent else {
                pending.push((id, 0));
                continue;
            };
            let (before, from_child) = rows.split_at_mut(id);
            add(&mut before[parent as usize].figures.inclusive, &from_child[0].figures.inclusive);
            children[parent as usize].push(id);
        }

        let mut ordered = Vec::new();
        while let Some((id, depth)) = pending.pop() {
            let shown =
                self.processes[id] && (self.filter.threads.is_empty() || !rows[id].threads.is_empty());
            if shown {
                ordered.push(ProcessRow { depth, ..rows[id].clone() });
            }
            pending.extend(children[id].iter().map(|&child| (child, depth + usize::from(shown))));
        }
        ordered
    }
}
