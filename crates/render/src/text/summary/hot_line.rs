//! The hot path, in a line or three.

use std::collections::HashSet;

use vesper_analysis::{Extent, Function, HotPath, Row};
use vesper_spec::Outline;

use super::LABEL_WIDTH;
use crate::quantity::whole_percent;
use crate::text::chain::Chain;
use crate::text::page::{DIM, Line, PLAIN, width};
use crate::text::{Text, fit};

impl Text<'_> {
    pub(in crate::text) fn hot_line(&mut self, hot: &HotPath, has_own_code: bool, names_root: bool) {
        let Some(last) = hot.path.last().filter(|_| !self.is_contention() || self.total() > 0) else {
            return;
        };
        let mut functions: Vec<&Function> = hot.path.iter().map(|row| row.function).collect();
        // Every program starts with the same few frames of its runtime. A marker at the root does say something.
        // The closure that a thread starts in says less than the function that it calls.
        let has_own_function = functions.iter().any(|f| f.is_mine() && f.enclosing.is_none());
        let is_telling = |function: &&Function| match has_own_code {
            true => function.is_mine() && (function.enclosing.is_none() || !has_own_function),
            false => !function.is_nameless() && !function.name.starts_with('_'),
        };
        let start =
            functions.iter().skip(1).position(|f| is_telling(f) || f.module.is_none()).map_or(0, |at| at + 1);
        functions.drain(usize::from(names_root).min(start)..start);
        // A closure adds nothing to the function that it is written in.
        let mut passed = HashSet::new();
        functions.retain(|function| {
            let adds_nothing = function.enclosing.as_ref().is_some_and(|path| passed.contains(path));
            passed.insert(Outline::of(&function.name).path);
            !adds_nothing || function.id == last.function.id
        });

        let mut chain = Chain::new(&functions);
        if has_own_code {
            chain.count_library_frames();
        }
        chain.count_nameless_frames();
        let room = self.page.width - LABEL_WIDTH;
        let share = |row: &Row| {
            let mark = if self.doubts_share(&row.figures, Extent::Inclusive) { "~" } else { "" };
            format!("{mark}{}", whole_percent(self.inclusive(&row.figures), self.total()))
        };
        let mut lines = chain.lines(room, 2, Line::of(PLAIN, &format!(" {}", share(last))));
        let outweighs_own_work = hot
            .branches
            .first()
            .is_some_and(|first| self.inclusive(&first.figures) > self.exclusive(&last.figures));
        if outweighs_own_work {
            let mut line = Line::of(DIM, "then ");
            for (rank, row) in hot.branches.iter().enumerate() {
                let name = fit::name(&fit::brief_name(&row.function.name), room / 2);
                let item = format!("{}{name} {}", if rank == 0 { "" } else { ", " }, share(row));
                if line.width() + width(&item) > room {
                    break;
                }
                line = line.and(PLAIN, &item);
            }
            lines.push(line);
        }
        self.page.hanging("Hot path", LABEL_WIDTH, lines);
    }
}
