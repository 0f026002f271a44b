mod requests;

use std::os::fd::BorrowedFd;
use std::time::Duration;

use rustc_hash::FxHashMap;
use vesper_control::Switchboard;
use vesper_instrumenter::dotnet::Chooser;
use vesper_instrumenter::{Decision, Provider};
use vesper_kernel::{Pid, clock};
use vesper_profile::{Notice, Quality, Timing};
use vesper_sampler::{Batch, RootChange};

use crate::census::Census;
use crate::copies::Copies;
use crate::harvest::{Books, End, Harvest, Look};
use crate::ledger::Ledger;
use crate::modules::Keys;
use crate::shortfalls::Shortfalls;
use crate::slicing::{self, READING_DIVISOR, slice_length};
use crate::ticks::{self, Ticks};
use crate::{CollectError, Settings};

const MILLISECOND: u64 = 1_000_000;
pub(crate) const LONGEST_SLEEP_NS: u64 = 20 * MILLISECOND;
pub(crate) const SURVEY_NS: u64 = 100 * MILLISECOND;

/// The time between looks at what the threads are doing: while any moves, and at most.
const BUSY_LOOK_NS: u64 = 700_000;
const IDLE_LOOK_NS: u64 = 4 * MILLISECOND;

/// Collects from the processes that join. It lives on one thread, which reaps every child of this process.
pub struct Collector {
    settings: Settings,
    copies: Option<Copies>,
    chooser: Chooser,
    census: Census,
    books: Books,
    /// By the process's record.
    harvests: FxHashMap<u32, Harvest>,
    /// The record behind each area that has been handed out, by the area's birth.
    areas: FxHashMap<u64, u32>,
    /// A child may join after its parent has ended.
    keys_of_ended: FxHashMap<u32, Keys>,
    call_cost: Option<u64>,
    shortfalls: Shortfalls,
    notices: Vec<Notice>,
    next_survey: u64,
    /// The last look at the threads, and the pause after it.
    look: (u64, u64),
}

pub struct Finished {
    pub batch: Batch,
    /// The names of the descendants that run on.
    pub running: Vec<String>,
    /// A name that the user gave, and that matched nothing in the whole run.
    pub error: Option<CollectError>,
}

impl Collector {
    /// The `provider` answers the auditors of launched programs. The run begins at `origin_ns`, on the monotonic clock.
    pub fn new(
        settings: Settings,
        provider: Option<Provider>,
        switches: Switchboard,
        origin_ns: u64,
    ) -> std::io::Result<Collector> {
        let is_timed = settings.timing != Timing::Counts;
        switches.want_probes();
        let ticks = Ticks::measure(is_timed);
        let unsteady = (is_timed && !ticks::are_steady()).then(|| {
            Notice::warning("This processor's time stamp counter may change its rate, so times may be wrong. Counts hold.")
        });
        Ok(Collector {
            copies: provider.map(Copies::start).transpose()?,
            chooser: Chooser::new(&settings.selection),
            books: Books::new(&settings, Ledger::new(&settings, slice_length(0)), ticks, switches, origin_ns),
            census: Census::new(origin_ns),
            areas: FxHashMap::default(),
            settings,
            harvests: FxHashMap::default(),
            keys_of_ended: FxHashMap::default(),
            call_cost: None,
            shortfalls: Shortfalls::default(),
            notices: unsteady.into_iter().collect(),
            next_survey: LONGEST_SLEEP_NS,
            look: (0, BUSY_LOOK_NS),
        })
    }

    /// For a launched program that is held before its `exec`. Other processes join by themselves.
    pub fn follow(&mut self, pid: Pid) {
        self.census.follow(pid, self.now_ns());
    }

    /// The live ones.
    pub fn processes(&self) -> Vec<Pid> {
        self.census.processes()
    }

    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    pub fn now_ns(&self) -> u64 {
        clock::now_ns() - self.books.origin_ns
    }

    pub fn is_target(&self, pid: Pid) -> bool {
        self.census.knows(pid)
    }

    /// Call [`Collector::step`] when one of these is readable, on SIGCHLD, and after [`Collector::timeout`].
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.census.descriptors().collect()
    }

    pub fn timeout(&self) -> Duration {
        let next_look = if self.is_observing() { self.look.0 + self.look.1 } else { u64::MAX };
        let next = self.books.ledger.slice_end().min(next_look);
        Duration::from_nanos(next.saturating_sub(self.now_ns()).min(LONGEST_SLEEP_NS))
    }

    fn is_observing(&self) -> bool {
        self.settings.timing == Timing::Adaptive && !self.harvests.is_empty()
    }

    /// Only on time, since a look that a target's request has brought on would not be a fair one.
    fn observe(&mut self, now: u64) {
        let (last, pause) = self.look;
        if self.is_observing() && now >= last + pause {
            let harvests = self.harvests.values_mut();
            let moved =
                harvests.map(|harvest| harvest.observe(&mut self.books, now - last)).filter(|&it| it).count();
            let pause = if moved > 0 { BUSY_LOOK_NS } else { (pause + pause / 4).min(IDLE_LOOK_NS) };
            self.look = (now, pause.max((self.now_ns() - now).min(MILLISECOND) * READING_DIVISOR / 2));
        }
    }

    /// Returns what has become of the followed programs that are this process's children.
    pub fn step(&mut self) -> Vec<(Pid, RootChange)> {
        let now = self.now_ns();
        self.observe(now);
        let changes = self.census.reap(now);
        self.take_verdicts();
        if now >= self.next_survey.min(self.books.ledger.slice_end()) {
            self.census.survey(now);
            self.next_survey = now + SURVEY_NS;
        }
        self.close_ended();
        self.read_trees(now);
        changes
    }

    /// Ends the slice now, with every open call charged up to then. Returns that time.
    pub fn cut(&mut self) -> u64 {
        self.books.ticks.refine();
        let now = self.now_ns();
        self.books.ledger.stretch(now);
        self.harvests.values_mut().for_each(|harvest| harvest.reap(&mut self.books, Look::Cut(now)));
        self.books.last_cut = Some(self.books.ticks.at_monotonic(self.books.origin_ns + now));
        self.books.ledger.cut(now, slicing::next_end(now, now));
        now
    }

    fn read_trees(&mut self, now: u64) {
        let is_due = now >= self.books.ledger.slice_end();
        if is_due {
            self.books.ticks.refine();
        }
        for harvest in self.harvests.values_mut() {
            if harvest.wants_a_look() || is_due {
                harvest.reap(&mut self.books, Look::Routine);
            }
        }
        if is_due {
            let after = self.now_ns();
            self.books.ledger.stretch(after);
            self.books.ledger.next_slice(slicing::next_end(now, after));
        }
    }

    fn close_ended(&mut self) {
        for (record, end_ns) in self.census.take_ended() {
            self.close(record, end_ns);
        }
    }

    fn close(&mut self, record: u32, end_ns: u64) {
        let Some(mut harvest) = self.harvests.remove(&record) else { return };
        self.books.ticks.refine();
        let process = &self.census.records.records[record as usize];
        let user_ns = process.cpu_ns.zip(process.kernel_ns).map(|(all, kernel)| all - kernel);
        let runs_on = process.end_ns.is_none();
        harvest.reap(&mut self.books, Look::Last(End { time_ns: end_ns, user_ns, runs_on }));
        self.call_cost = self.call_cost.or(harvest.call_cost());
        self.shortfalls.note_losses(&process.name, &harvest.losses(&self.books.ticks));
        self.keys_of_ended.insert(record, harvest.keys);
    }

    fn take_verdicts(&mut self) {
        for verdict in self.copies.iter().flat_map(Copies::verdicts) {
            self.shortfalls.note_verdict(&verdict);
            if let Decision::Copy(copy) = &verdict.decision {
                self.books.modules.note_copy(copy, verdict.path, verdict.file, &verdict.rights);
            }
        }
    }

    /// Figures reach a batch only once their slice has ended.
    pub fn slice_end(&self) -> u64 {
        self.books.ledger.slice_end()
    }

    pub fn has_new_modules(&self) -> bool {
        self.books.ledger.has_new_modules()
    }

    /// Puts the timeline into the next batch, and begins another.
    pub fn close_timeline(&mut self) {
        self.books.timeline.empty_into(self.books.ledger.single_calls());
    }

    pub fn take_batch(&mut self) -> Batch {
        self.batch(false)
    }

    fn batch(&mut self, is_last: bool) -> Batch {
        self.books.ledger.stretch(self.now_ns());
        let (mut update, new_modules) = self.books.ledger.take();
        let modules = &self.books.modules;
        let images: Vec<_> = new_modules.into_iter().map(|(key, id)| modules.hand_over(key, id)).collect();
        update.modules = images.iter().map(|image| image.module.clone()).collect();
        (update.processes, update.threads) =
            (self.census.records.take_changes(), self.books.threads.take_changes());
        self.call_cost = self.call_cost.or_else(|| self.harvests.values().find_map(Harvest::call_cost));
        let mut notices = self.notices.clone();
        if !is_last {
            let live = self.harvests.iter().map(|(&record, harvest)| {
                (&*self.census.records.records[record as usize].name, harvest.losses(&self.books.ticks))
            });
            notices.extend(self.shortfalls.losses_so_far(live));
        }
        update.quality = Some(Quality {
            notices,
            probe_cost_ps: self.call_cost.map(|cost| self.books.ticks.in_ns(cost * 1000)),
            probed_modules: modules.accounts(is_last),
            ..Quality::default()
        });
        Batch { update, modules: images, events_so_far: 0 }
    }

    /// Closes all open calls. Processes that run on are no longer listened to.
    pub fn finish(mut self) -> Finished {
        let now = self.now_ns();
        self.census.update(now);
        self.census.survey(now);
        self.take_verdicts();
        self.close_ended();
        Vec::from_iter(self.harvests.keys().copied()).into_iter().for_each(|record| self.close(record, now));
        self.close_timeline();
        self.notices.extend(self.books.watchlist.notices(&self.books.modules));
        let mut untimed: Vec<String> =
            self.books.untimed.iter().map(|&it| self.books.modules.name(it)).collect();
        untimed.sort_unstable();
        self.notices.extend(self.shortfalls.notices(&self.census, &untimed));
        self.notices.extend(self.books.modules.sanitizer_warning());
        self.notices.extend(self.books.unsampled.take().map(|obstacle| {
            Notice::fallback(format!(
                "The estimates for hot, short calls are rougher than usual, since they were made without perf events: {}. \
                 They lean towards the functions that are called most. For perf events, {}.",
                obstacle.cause, obstacle.remedy
            ))
        }));
        let (notices, error) = match self
            .copies
            .take()
            .map(|copies| copies.finish().map(|provider| provider.finish(&self.chooser)))
        {
            None => (Vec::new(), None),
            Some(Some(Ok(notices))) => (notices, None),
            Some(Some(Err(error))) => (Vec::new(), Some(error.into())),
            Some(None) => (
                vec![Notice::warning(
                    "Rewriting failed, by a fault in Vesper. Later programs ran without probes.",
                )],
                None,
            ),
        };
        self.notices.extend(notices);
        Finished { batch: self.batch(true), running: self.census.running(), error }
    }
}
