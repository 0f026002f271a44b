//! Whether an area's header and threads can be what the monitor and the runtime have written.

use vesper_protocol::area::{Area, Header, Thread, Word};

use super::times::plausible_cost;
use crate::damage::{WILD, is_far_ahead};

#[derive(Default)]
pub struct Seal {
    fixed: [u64; 5],
    /// As last seen. Zero until the runtime has set it.
    base: u64,
    threads_used: u64,
    pub is_broken: bool,
}

impl Seal {
    /// Before the process has it.
    pub fn of(header: &Header) -> Seal {
        Seal { fixed: fixed(header), ..Seal::default() }
    }

    pub fn check(&mut self, Area { header, threads, .. }: Area) {
        let base = std::mem::replace(&mut self.base, header.base.get());
        let used = std::mem::replace(&mut self.threads_used, header.threads_used.get());
        let costs = [&header.cost.inner, &header.cost.outer, &header.untimed_cost].map(Word::get);
        let counts =
            [&header.threads_used, &header.threads_reused, &header.threads_missed, &header.calls_missed];
        let is_sound = |thread: &Thread| {
            let times = [&thread.last, &thread.started, &thread.ended];
            thread.state.get() <= Thread::FREE && !times.iter().any(|time| is_far_ahead(time.get()))
        };
        self.is_broken |= fixed(header) != self.fixed
            || base != 0 && base != self.base
            || used > self.threads_used
            || costs[..2].iter().any(|&cost| cost != plausible_cost(cost))
            || counts.map(Word::get).iter().chain(&costs).any(|&count| count >= WILD)
            || !threads.iter().take(self.threads_used as usize).all(is_sound);
    }
}

fn fixed(header: &Header) -> [u64; 5] {
    [&header.birth, &header.size, &header.is_timed, &header.is_adaptive, &header.counter_count].map(Word::get)
}
