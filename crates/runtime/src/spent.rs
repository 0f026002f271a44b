//! An interval of which only parts were recorded. The clocks tell only of the whole.

use vesper_protocol::area::Node;

use crate::clocks::{LONG_NS, in_ticks, read};
use crate::stretches::is_notable;
use crate::thread::Recording;
use crate::x86_64::PROCESS;

#[derive(Default)]
pub struct Spent {
    whole: u64,
    off_core: u64,
    sampled_user_ns: u64,
    sampled_kernel_ns: u64,
}

/// Where in the interval the thread was on a core.
pub enum Guess {
    /// As little as can be in this part.
    Waiting,
    Even,
    Working,
}

/// Since the last probe.
pub fn until(recording: &Recording, now: u64) -> Spent {
    let thread = recording.thread;
    let (last, whole) = (thread.last.get(), now.saturating_sub(thread.last.get()));
    if last < thread.started.get() {
        // It has a reading only from when it took its place, so the interval is its whole life.
        let whole = now.saturating_sub(PROCESS.born.get()).max(whole);
        let since = now.saturating_sub(thread.reading.at.get());
        let on_core = in_ticks(recording.header(), thread.reading.cpu_ns.get());
        let rest = if since < in_ticks(recording.header(), LONG_NS) {
            0
        } else {
            since - measure(recording, now, since).off_core
        };
        return Spent { whole, off_core: whole.saturating_sub(on_core + rest), ..Spent::default() };
    }
    if whole < in_ticks(recording.header(), LONG_NS) {
        return Spent { whole, ..Spent::default() };
    }
    measure(recording, now, whole)
}

fn measure(recording: &Recording, now: u64, whole: u64) -> Spent {
    let (thread, last) = (recording.thread, recording.thread.last.get());
    // Meanwhile the monitor finds no call open, rather than one with the wrong time.
    let (current, sums) = (thread.current.get(), Node::default());
    thread.current.set(thread.root.get());
    thread.last.set(now);
    read(recording, &sums, whole, true);
    thread.last.set(last);
    thread.current.set(current);
    let Node { off_core, sampled_user_ns: user, sampled_kernel_ns: kernel, .. } = &sums;
    Spent {
        whole,
        off_core: off_core.get().min(whole),
        sampled_user_ns: user.get(),
        sampled_kernel_ns: kernel.get(),
    }
}

impl Spent {
    /// Gives a part to the current call.
    pub fn charge(&self, recording: &Recording, part: u64, guess: Guess) {
        let node = recording.current();
        // Floating point would set the program's flags, or set off its traps.
        let whole = u128::from(self.whole.max(part).max(1));
        let share = |all: u64| (u128::from(all) * u128::from(part) / whole) as u64;
        let (least, most) = (part.saturating_sub(self.whole - self.off_core), self.off_core.min(part));
        let off_core = match guess {
            Guess::Waiting => most,
            Guess::Even => share(self.off_core),
            Guess::Working => least,
        };
        if is_notable(recording, part) && node.parent.get() != 0 {
            recording.header().guessed.update(|sum| sum.saturating_add(most.saturating_sub(least)));
        }
        recording.thread.last.add(part);
        if recording.is_timed() {
            node.off_core.add(off_core);
            node.sampled_user_ns.add(share(self.sampled_user_ns));
            node.sampled_kernel_ns.add(share(self.sampled_kernel_ns));
            node.own.add(part);
        }
    }
}
