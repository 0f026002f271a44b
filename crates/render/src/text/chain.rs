//! A run of calls on a line or a few: `main › parse ×40 › 9 library frames › memcmp`.

use anstyle::Style;
use vesper_analysis::{Function, FunctionKind};

use super::fit;
use super::page::{BOLD, DIM, Line, PLAIN, width};
use crate::quantity::{count, counted};

const ELLIPSIS: &str = "…";
const LONGEST_CYCLE: usize = 12;

/// `times` copies of the `length` calls from `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Repeat {
    pub start: usize,
    pub length: usize,
    pub times: usize,
}

/// Divides calls into recursions, direct or mutual, and single calls.
pub(super) fn repeats(functions: &[&Function]) -> Vec<Repeat> {
    let ids: Vec<u32> = functions.iter().map(|function| function.id).collect();
    let mut repeats = Vec::new();
    let mut start = 0;
    while start < ids.len() {
        let rest = &ids[start..];
        let cycle = |length: usize| Repeat {
            start,
            length,
            times: rest.chunks(length).take_while(|&chunk| chunk == &rest[..length]).count(),
        };
        let repeat = (1..=LONGEST_CYCLE.min(rest.len() / 2)).map(cycle).find(|repeat| repeat.times > 1);
        let repeat = repeat.unwrap_or(Repeat { start, length: 1, times: 1 });
        start += repeat.length * repeat.times;
        repeats.push(repeat);
    }
    repeats
}

#[derive(Clone)]
struct Link {
    text: String,
    frames: usize,
    is_mine: bool,
    is_marker: bool,
    is_nameless: bool,
    style: Style,
}

pub(super) struct Chain {
    links: Vec<Link>,
    arrow: &'static str,
}

impl Chain {
    /// Each function calls the next.
    pub fn new(functions: &[&Function]) -> Chain {
        Chain::joined(functions, " › ")
    }

    /// Each function is called by the next.
    pub fn of_callers(functions: &[&Function]) -> Chain {
        Chain::joined(functions, " ‹ ")
    }

    fn joined(functions: &[&Function], arrow: &'static str) -> Chain {
        let link = |repeat: Repeat| {
            let cycle = &functions[repeat.start..][..repeat.length];
            let has_mine = cycle.iter().any(|function| function.is_mine() && !function.is_nameless());
            let shown = cycle.iter().filter(|function| function.is_mine() || !has_mine || repeat.length <= 2);
            // A type at a root keeps its brackets.
            let name = |function: &&Function| match function.kind {
                FunctionKind::Program => function.name.to_string(),
                _ => fit::brief_name(&function.name),
            };
            let names = shown.map(name).collect::<Vec<_>>().join(arrow);
            let text = match repeat {
                Repeat { times: 1, .. } => names,
                Repeat { length: 1, times, .. } => format!("{names} ×{}", count(times as u64)),
                Repeat { times, .. } => format!("({names}) ×{}", count(times as u64)),
            };
            let is_nameless = cycle.iter().all(|function| function.is_nameless());
            Link {
                text,
                frames: repeat.length * repeat.times,
                style: if has_mine { BOLD } else { PLAIN },
                is_mine: has_mine,
                is_marker: cycle[0].module.is_none(),
                is_nameless,
            }
        };
        Chain { links: repeats(functions).into_iter().map(link).collect(), arrow }
    }

    /// Counts the library frames between the user's own. The last call stays, and so does the first
    /// call that the user's code makes on the way to it.
    pub fn count_library_frames(&mut self) {
        if let Some(last_mine) = self.links.iter().rposition(|link| link.is_mine) {
            let goes = |index, link: &Link| !link.is_mine && !link.is_marker && index != last_mine + 1;
            self.replace_runs(goes, 2, |frames| counted(frames, "library frame"));
        }
    }

    pub fn count_nameless_frames(&mut self) {
        self.replace_runs(|_, link| link.is_nameless, 2, |frames| counted(frames, "nameless frame"));
    }

    fn omit_library_frames(&mut self) {
        if self.links.iter().any(|link| link.is_mine) {
            self.replace_runs(|_, link| !link.is_mine && !link.is_marker, 1, |_| ELLIPSIS.to_owned());
        }
    }

    /// Puts one link in the place of each run of at least `shortest` links that may go. The last link stays.
    fn replace_runs(
        &mut self,
        may_go: impl Fn(usize, &Link) -> bool,
        shortest: usize,
        text: impl Fn(u64) -> String,
    ) {
        let goes = |index, link| index + 1 < self.links.len() && may_go(index, link);
        let marked: Vec<(bool, &Link)> =
            self.links.iter().enumerate().map(|(index, link)| (goes(index, link), link)).collect();
        let joined = marked.chunk_by(|a, b| a.0 && b.0).map(|run| {
            let frames = run.iter().map(|(_, link)| link.frames).sum();
            if run[0].0 && run.len() >= shortest {
                Link::standing_for(frames, text(frames as u64))
            } else {
                run[0].1.clone()
            }
        });
        self.links = joined.collect();
    }

    /// Gives up library frames, and then the middle, until the chain fits. `ending` follows its last link.
    pub fn lines(mut self, columns: usize, most_lines: usize, ending: Line) -> Vec<Line> {
        let reserved = ending.width();
        for shorten in [Chain::count_library_frames, Chain::count_nameless_frames, Chain::omit_library_frames]
        {
            if self.wrapped(columns, reserved).len() > most_lines {
                shorten(&mut self);
            }
        }
        let all = std::mem::take(&mut self.links);
        // No link is narrower than its arrow, which bounds the search.
        let mut kept = all.len().min(columns * most_lines / width(self.arrow));
        let mut lines = loop {
            let (head, tail) = (kept / 3, all.len() - (kept - kept / 3));
            let middle = (head < tail).then(|| Link::standing_for(0, ELLIPSIS.to_owned()));
            self.links =
                all[..head].iter().cloned().chain(middle).chain(all[tail..].iter().cloned()).collect();
            self.links.dedup_by(|a, b| a.text == ELLIPSIS && b.text == ELLIPSIS);
            let lines = self.wrapped(columns, reserved);
            if lines.len() <= most_lines || kept <= 1 {
                break lines;
            }
            kept -= 1;
        };
        let last = lines.pop().unwrap_or_default();
        lines.push(last.then(ending));
        lines
    }

    fn wrapped(&self, columns: usize, reserved: usize) -> Vec<Line> {
        let mut lines: Vec<Line> = Vec::new();
        for (index, link) in self.links.iter().enumerate() {
            let room = columns.saturating_sub(if index + 1 == self.links.len() { reserved } else { 0 });
            let line = match lines.pop_if(|line| line.width() + width(self.arrow) + width(&link.text) <= room)
            {
                Some(line) => line.and(DIM, self.arrow),
                None => Line::of(DIM, if index == 0 { "" } else { self.arrow.trim_start() }),
            };
            let text = fit::start(&link.text, room.saturating_sub(line.width()));
            lines.push(line.and(link.style, &text));
        }
        lines
    }
}

impl Link {
    fn standing_for(frames: usize, text: String) -> Link {
        Link { text, frames, style: DIM, is_mine: false, is_marker: false, is_nameless: false }
    }
}
