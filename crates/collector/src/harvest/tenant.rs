//! The thread that has a place in the area.

use vesper_kernel::{Pid, proc};
use vesper_protocol::area;

use super::Books;
use super::evidence::Observer;
use super::times::Interrupts;

/// The probes' clock and the switchboard's may differ by this much.
const CLOCK_ERROR_NS: u64 = 1_000_000;

pub struct Tenant {
    pub record: u32,
    /// As Vesper knows it.
    pub tid: Option<Pid>,
    pub is_gone: bool,
    /// It was gone at the last look, with a call open and no word of its end.
    pub has_vanished: bool,
    looks: u32,
    pub silence: Silence,
    pub observer: Observer,
}

/// The time since a thread's last probe.
#[derive(Clone, Copy, Default)]
pub struct Silence {
    /// In ticks.
    pub since: u64,
    /// On the monotonic clock: how far the switches have been followed.
    followed_to: u64,
    /// For how long it stayed on. It may have moved on unseen since, so only this can go to its open call.
    pub stayed_on_ns: u64,
    pub has_been_off: bool,
    /// For how long it has been on again.
    pub unseen_ns: u64,
    /// The share of the time that was in user mode.
    pub user_share: Option<f64>,
}

impl Tenant {
    pub fn new(record: u32, tid: Option<Pid>) -> Tenant {
        Tenant {
            record,
            tid,
            is_gone: false,
            has_vanished: false,
            looks: 0,
            silence: Silence::default(),
            observer: Observer::default(),
        }
    }

    pub fn is_unseen(&self) -> bool {
        self.silence.unseen_ns >= area::LEAST_NOTABLE_NS
    }

    pub fn look(&mut self, place: &area::Thread, pid: Pid, books: &mut Books, end: Option<u64>) {
        // If the process ended right after, the thread went with it.
        let vanished = (self.has_vanished && end.is_none()).then(|| place.last.get());
        let ended = Some(place.ended.get()).filter(|&ended| ended != 0).or(vanished);
        self.looks += 1;
        // Threads name themselves early, so the name is read ever more seldom.
        let name = match ended {
            Some(_) => Some(name_in(place)),
            None => self.tid.filter(|_| self.looks.is_power_of_two() && end.is_none()).and_then(proc::name),
        };
        if let Some(name) = name.filter(|name| *name != books.threads.records[self.record as usize].name) {
            books.threads.edit(self.record).name = name;
        }
        // Its last destructors may still run probes, so only the kernel can say that the place is free.
        self.is_gone =
            ended.is_some() && (end.is_some() || self.tid.is_some_and(|tid| !proc::has_thread(pid, tid)));
        if let Some(end) = ended.filter(|_| self.is_gone).or(end) {
            books.threads.edit(self.record).end_ns = Some(books.time_ns(end));
        }
    }
}

impl Silence {
    /// `last` and `now` are ticks. A thread that is off, or between its outermost calls, has no call open.
    pub fn follow(&mut self, (pid, tid): (Pid, Pid), books: &Books, [last, now]: [u64; 2], is_off: bool) {
        let now_ns = books.ticks.monotonic_ns(now);
        if self.since != last {
            let followed_to = books.ticks.monotonic_ns(last).max(books.origin_ns);
            *self = Silence { since: last, followed_to, ..Silence::default() };
        }
        self.has_been_off |= is_off;
        let mut reached = self.followed_to;
        books.switches.stretches(pid, tid, self.followed_to..now_ns, |stretch| {
            let slack = if self.stayed_on_ns == 0 { CLOCK_ERROR_NS } else { 0 };
            self.has_been_off |= stretch.start > reached + slack;
            let sum = if self.has_been_off { &mut self.unseen_ns } else { &mut self.stayed_on_ns };
            *sum += stretch.end - stretch.start;
            reached = stretch.end;
        });
        self.has_been_off |= reached < now_ns;
        self.followed_to = self.followed_to.max(now_ns);
    }
}

/// For an interval that is still open, from what the kernel has counted since the thread's own last reading.
pub fn user_share(pid: Pid, tid: Pid, place: &area::Thread, length: u64, books: &Books) -> Option<f64> {
    let (times, reading) = (proc::ThreadTimes::of(pid, tid)?, &place.reading);
    let before_interval = books.ticks.in_ns(place.last.get().saturating_sub(reading.at.get()));
    let on_core = times.cpu_ns.saturating_sub(reading.cpu_ns.get()).saturating_sub(before_interval);
    let known_user = reading.sampled_user_ns.get();
    let interrupts = Interrupts {
        user: times.user_ns.saturating_sub(known_user),
        kernel: times.kernel_ns.saturating_sub(reading.sampled_ns.get().saturating_sub(known_user)),
    };
    let on_core = (on_core as f64 / books.ticks.in_ns(length).max(1) as f64).min(1.0);
    Some(on_core * (1.0 - interrupts.kernel_share().unwrap_or(1.0)))
}

pub fn name_in(place: &area::Thread) -> String {
    let bytes = place.name.each_ref().map(|word| word.get().to_ne_bytes());
    String::from_utf8_lossy(bytes.as_flattened().split(|&byte| byte == 0).next().unwrap_or_default())
        .into_owned()
}
