//! Inlined calls in a unit with line tables only. Nothing ties such a call to the function's own copy but a
//! bare name, such as `new`, and the lines that both were compiled from.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::DebugInfo;
use crate::description::Position;

/// A function's last line is sought at no more addresses than this.
const MOST_LOOKS: u64 = 512;

#[derive(Default)]
pub(super) struct BareCalls(FxHashMap<Arc<str>, Namesakes>);

#[derive(Default)]
struct Namesakes {
    /// Some of the code of each call.
    code: Vec<Range<u64>>,
    /// A line of the function that each one calls.
    lines: OnceCell<Vec<Position>>,
}

impl BareCalls {
    pub fn add(&mut self, name: Arc<str>, code: Range<u64>) {
        self.0.entry(name).or_default().code.push(code);
    }

    /// Those of this name that run lines of the function with this code.
    pub fn count(&self, name: &str, code: Range<u64>, debug_info: &DebugInfo) -> Option<u32> {
        let namesakes = self.0.get(name)?;
        let line_at = |address| {
            let frames = debug_info.find(address)?.inlined.into_iter().rev();
            frames
                .filter(|frame| *frame.name == *name)
                .map(|frame| frame.reached)
                .find(|at| at.line.is_some())
        };
        let lines = namesakes.lines.get_or_init(|| {
            namesakes
                .code
                .iter()
                .filter_map(|code| line_at(code.start).or_else(|| line_at(code.end - 1)))
                .collect()
        });

        let step = code.end.saturating_sub(code.start) / MOST_LOOKS + 1;
        let own = code.step_by(step as usize).filter_map(|address| Some(debug_info.find(address)?.reached));
        let mut own = own.filter(|at| at.line.is_some());
        let start = own.next()?;
        let nearby: Vec<_> = lines.iter().filter(|at| at.file == start.file).map(|at| at.line).collect();
        if nearby.is_empty() {
            return None;
        }
        let own = own.filter(|at| at.file == start.file);
        let (first, last) =
            own.fold((start.line, start.line), |(first, last), at| (first.min(at.line), last.max(at.line)));
        Some(nearby.iter().filter(|line| (first..=last).contains(line)).count() as u32)
    }
}
