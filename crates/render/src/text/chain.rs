//! A run of calls on a line or a few: `main › parse ×40 › 9 library frames › memcmp`.

use vesper_analysis::{Function, FunctionKind};

use super::fit;
use super::page::{BOLD, DIM, Line, PLAIN, width};
use crate::quantity::{count, counted};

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
    /// A marker, or a stand-in for frames that were left out.
    is_faint: bool,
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
            let has_mine = cycle.iter().any(|function| function.is_mine());
            let shown = cycle.iter().filter(|function| function.is_mine() || !has_mine || repeat.length <= 2);
            let names = shown.map(|function| fit::brief_name(&function.name)).collect::<Vec<_>>().join(arrow);
            let text = match repeat {
                Repeat { times: 1, .. } => names,
                Repeat { length: 1, times, .. } => format!("{names} ×{}", count(times as u64)),
                Repeat { times, .. } => format!("({names}) ×{}", count(times as u64)),
            };
            let is_faint = !matches!(cycle[0].kind, FunctionKind::Mine | FunctionKind::Library);
            Link { text, frames: repeat.length * repeat.times, is_mine: has_mine, is_faint }
        };
        Chain { links: repeats(functions).into_iter().map(link).collect(), arrow }
    }

    /// Counts the library frames between the user's own. The last call stays, and so does the first
    /// call that the user's code makes on the way to it.
    pub fn count_library_frames(&mut self) {
        let Some(last_mine) = self.links.iter().rposition(|link| link.is_mine) else { return };
        let last = self.links.len() - 1;
        let stays = |index: usize, link: &Link| {
            link.is_mine || link.is_faint || index == last || index == last_mine + 1
        };
        let marked: Vec<(bool, &Link)> =
            self.links.iter().enumerate().map(|(index, link)| (stays(index, link), link)).collect();
        let mut links = Vec::new();
        for run in marked.chunk_by(|a, b| !a.0 && !b.0) {
            let frames = run.iter().map(|(_, link)| link.frames).sum();
            links.push(if let [(_, only)] = run {
                (*only).clone()
            } else {
                Link::standing_for(frames, "library frame")
            });
        }
        self.links = links;
    }

    /// Gives up library frames, and then the middle, until the chain fits. `ending` follows its last link.
    pub fn lines(mut self, columns: usize, most_lines: usize, ending: Line) -> Vec<Line> {
        let reserved = ending.width();
        if self.wrapped(columns, reserved).len() > most_lines {
            self.count_library_frames();
        }
        let all = std::mem::take(&mut self.links);
        // No link is narrower than its arrow, which bounds the search.
        let mut kept = all.len().min(columns * most_lines / width(self.arrow));
        let mut lines = loop {
            let (head, tail) = (kept / 3, all.len() - (kept - kept / 3));
            let frames: usize = all[head..tail].iter().map(|link| link.frames).sum();
            let middle = (frames > 0).then(|| Link::standing_for(frames, "frame"));
            self.links =
                all[..head].iter().cloned().chain(middle).chain(all[tail..].iter().cloned()).collect();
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
            let style = match link {
                Link { is_mine: true, .. } => BOLD,
                Link { is_faint: true, .. } => DIM,
                _ => PLAIN,
            };
            let line = match lines.pop_if(|line| line.width() + width(self.arrow) + width(&link.text) <= room)
            {
                Some(line) => line.and(DIM, self.arrow),
                None => Line::of(DIM, if index == 0 { "" } else { self.arrow.trim_start() }),
            };
            let text = fit::start(&link.text, room.saturating_sub(line.width()));
            lines.push(line.and(style, &text));
        }
        lines
    }
}

impl Link {
    fn standing_for(frames: usize, noun: &str) -> Link {
        Link { text: counted(frames as u64, noun), frames, is_mine: false, is_faint: true }
    }
}
