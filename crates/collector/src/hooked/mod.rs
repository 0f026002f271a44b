//! From processes with hooks on the C library to call paths with figures.
//!
//! | Module | Its job |
//! |---|---|
//! | `tenant` | One process's shared memory: its threads, its sites, and what those have gained |
//! | `stacks` | Its nodes as the profile's call paths |
//! | `heap` | What its sites and cohorts mean under `--method memory` |
//! | `locks`, `resources` | What its sites mean under `--method contention`, and which lock each waited for |
//! | `managed` | What it asks about .NET's code and types |
//! | `books` | Rows by slice of time |
//! | `gaps` | Which programs' figures are missing, and why |

mod books;
mod gaps;
mod heap;
mod locks;
mod managed;
mod resources;
mod stacks;
mod tenant;

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_control::{Request, Switchboard};
use vesper_instrumenter::dotnet::why_not_loaded;
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, clock, proc};
use vesper_profile::{HeapMetric, LockMetric, Method, Metric, Notice};
use vesper_protocol::message::Kind;
use vesper_sampler::{Batch, RootChange, facts};

use self::books::Books;
use self::gaps::Gaps;
use self::locks::Locks;
use self::managed::Managed;
use self::tenant::Tenant;
use crate::Finished;
use crate::census::Census;
use crate::collector::{LONGEST_SLEEP_NS, SURVEY_NS};
use crate::slicing::{self, slice_length};

#[derive(Clone)]
pub struct HookSettings {
    /// Memory or contention.
    pub method: Method,
    /// The mean number of bytes between samples. `None` records every allocation.
    pub period: Option<u64>,
    /// For the tables of each process, in bytes.
    pub tree_limit: usize,
}

impl HookSettings {
    pub const DEFAULT_TREE_LIMIT: usize = 1 << 30;
    pub const LONGEST_PERIOD: u64 = 1 << 32;

    pub fn new(method: Method) -> HookSettings {
        HookSettings { method, period: None, tree_limit: HookSettings::DEFAULT_TREE_LIMIT }
    }

    pub fn metrics(&self) -> Vec<Metric> {
        match self.method {
            Method::Contention => LockMetric::metrics(),
            _ => HeapMetric::metrics(self.period.is_some()),
        }
    }
}

/// It is driven as a [`Collector`](crate::Collector) is.
pub struct HookCollector {
    settings: HookSettings,
    origin_ns: u64,
    census: Census,
    books: Books,
    locks: Option<Locks>,
    /// By the process's record.
    tenants: FxHashMap<u32, Tenant>,
    joined: FxHashSet<u32>,
    gaps: Gaps,
    notices: Vec<Notice>,
    next_survey: u64,
    next_size: u64,
}

impl HookCollector {
    pub fn new(settings: HookSettings, switches: Switchboard, origin_ns: u64) -> HookCollector {
        let method = settings.method;
        HookCollector {
            settings,
            origin_ns,
            census: Census::new(origin_ns),
            books: Books::new(method, slice_length(0)),
            locks: (method == Method::Contention).then(|| Locks::new(switches, origin_ns)),
            tenants: FxHashMap::default(),
            joined: FxHashSet::default(),
            gaps: Gaps::new(method),
            notices: Vec::new(),
            next_survey: LONGEST_SLEEP_NS,
            next_size: 0,
        }
    }

    pub fn follow(&mut self, pid: Pid) {
        self.census.follow(pid, self.now_ns());
    }

    pub fn processes(&self) -> Vec<Pid> {
        self.census.processes()
    }

    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    fn now_ns(&self) -> u64 {
        clock::now_ns() - self.origin_ns
    }

    pub fn is_target(&self, pid: Pid) -> bool {
        self.census.knows(pid)
    }

    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.census.descriptors().collect()
    }

    pub fn timeout(&self) -> Duration {
        let next_size =
            if self.tenants.is_empty() || self.locks.is_some() { u64::MAX } else { self.next_size };
        Duration::from_nanos(self.books.slice().end.min(next_size).saturating_sub(self.now_ns()))
    }

    pub fn serve(&mut self, request: Request) {
        match request.kind {
            Kind::Tallies => self.join(request),
            Kind::Load => {
                if let Some(tenant) = self.tenants.values_mut().find(|tenant| tenant.pid == request.pid) {
                    tenant.stacks.read_mappings(&mut self.books, request.value as u32);
                }
                request.answer(0, &[], None);
            }
            Kind::Code | Kind::Type => {
                if let Some(tenant) = self.tenants.values_mut().find(|tenant| tenant.pid == request.pid) {
                    let managed = tenant.stacks.managed.get_or_insert_with(|| Managed::new(request.pid));
                    managed.answer(request, &mut self.books);
                }
            }
            _ => {}
        }
    }

    fn join(&mut self, request: Request) {
        let (pid, now) = (request.pid, self.now_ns());
        let mut record = self.census.record_of(pid, None, now);
        if request.body == [1] {
            record =
                self.census.announced(pid, proc::name(pid).unwrap_or_default(), proc::arguments(pid), now);
            facts::complete_name(self.census.records.edit(record));
        }
        self.census.keep(pid);
        self.close_ended();
        self.close(record, now);
        self.joined.insert(record);
        let name = &self.census.records.records[record as usize].name;
        match Tenant::new(record, &request, &self.settings, &self.books, now) {
            Ok((mut tenant, memory)) => {
                self.locks.iter().for_each(|locks| locks.prepare(tenant.tallies()));
                tenant.seal();
                tenant.stacks.read_mappings(&mut self.books, request.value as u32);
                if tenant.stacks.modules().any(|module| self.books.modules.role(module).is_some()) {
                    tenant.tallies().header.is_managed.set(1);
                    if let Some(why) = Rights::of_target(pid).lend(|| why_not_loaded(proc::variables(pid))) {
                        self.gaps.note_absent(name, why);
                    }
                }
                request.answer(tenant.size(), &[], Some(memory.as_fd()));
                self.gaps.inspect(name, pid, &self.books.modules, &tenant.stacks);
                tenant.note_size(&mut self.books, now);
                self.tenants.insert(record, tenant);
            }
            Err(error) => {
                self.gaps.note_absent(name, format!("Vesper could not make memory to share: {error}"))
            }
        }
    }

    pub fn step(&mut self) -> Vec<(Pid, RootChange)> {
        let now = self.now_ns();
        let changes = self.census.reap(now);
        if now >= self.next_survey {
            self.census.survey(now);
            self.next_survey = now + SURVEY_NS;
        }
        self.close_ended();
        if let Some(locks) = &mut self.locks {
            locks.catch_up();
            self.tenants.values_mut().for_each(|tenant| tenant.read_log(&mut self.books, locks, false));
        } else if now >= self.next_size {
            self.tenants.values_mut().for_each(|tenant| tenant.note_size(&mut self.books, now));
            self.next_size = now + heap::size_interval(now);
        }
        if now >= self.books.slice().end {
            self.read_sites(None);
        }
        changes
    }

    /// Ends the slice now, and notes what is live. Returns that time.
    pub fn cut(&mut self) -> u64 {
        let now = self.catch_up_slices();
        self.read_sites(Some(now));
        for tenant in self.tenants.values_mut().filter(|_| self.locks.is_none()) {
            tenant.note_size(&mut self.books, now);
            tenant.note_mark(&mut self.books, now);
        }
        now
    }

    /// Waits past the present slice's end are booked to the next, so that must have begun. Returns the time.
    fn catch_up_slices(&mut self) -> u64 {
        if self.locks.is_some() && self.now_ns() >= self.books.slice().end {
            self.read_sites(None);
        }
        self.now_ns()
    }

    fn read_sites(&mut self, cut_ns: Option<u64>) {
        let (before, next) = (self.now_ns(), self.books.slice_number() + 1);
        self.tenants.values().for_each(|tenant| tenant.begin_slice(next));
        self.locks.iter_mut().for_each(Locks::catch_up);
        for tenant in self.tenants.values_mut() {
            tenant.read_sites(&mut self.books, self.locks.as_mut(), before, false);
        }
        self.locks.iter_mut().for_each(|locks| locks.read_ns = before);
        let after = self.now_ns();
        self.books.stretch(cut_ns.unwrap_or(after));
        let next_start_ns = cut_ns.unwrap_or(self.books.slice().end);
        self.books.next_slice(next_start_ns..slicing::next_end(before, after));
    }

    fn close_ended(&mut self) {
        for (record, end_ns) in self.census.take_ended() {
            self.close(record, end_ns);
        }
    }

    fn close(&mut self, record: u32, end_ns: u64) {
        let Some(mut tenant) = self.tenants.remove(&record) else { return };
        let process = &self.census.records.records[record as usize];
        self.locks.iter_mut().for_each(Locks::catch_up);
        tenant.close(&mut self.books, self.locks.as_mut(), end_ns, process.end_ns.is_none());
        self.books.stretch(self.now_ns());
        self.notices
            .extend(tenant.stacks.managed.take().into_iter().flat_map(|managed| managed.code.notices));
        self.gaps.note_losses(&process.name, tenant.tallies());
    }

    pub fn slice_end(&self) -> u64 {
        self.books.slice().end
    }

    pub fn has_new_modules(&self) -> bool {
        self.books.tally.has_new_modules()
    }

    pub fn take_batch(&mut self) -> Batch {
        for (&record, tenant) in &self.tenants {
            self.gaps.note_losses(&self.census.records.records[record as usize].name, tenant.tallies());
        }
        let mut batch = self.books.take([&self.notices[..], &self.gaps.notices()].concat());
        batch.update.processes = self.census.records.take_changes();
        batch.update.lock_waits.extend(self.locks.iter_mut().flat_map(Locks::take_waits));
        batch
    }

    /// What is live in processes that run on counts as live at the end.
    pub fn finish(mut self) -> Finished {
        let now = self.now_ns();
        self.census.update(now);
        self.census.survey(now);
        self.close_ended();
        Vec::from_iter(self.tenants.keys().copied()).into_iter().for_each(|record| self.close(record, now));
        self.catch_up_slices();
        for &record in self.census.programs.iter().filter(|record| !self.joined.contains(record)) {
            self.gaps
                .note_unjoined(&self.census.records.records[record as usize], &self.census.rights(record));
        }
        self.locks
            .iter()
            .flat_map(|locks| &locks.resources.unreadable)
            .for_each(|name| self.gaps.note_stripped(name));
        self.gaps.look_into_programs();
        Finished { batch: self.take_batch(), running: self.census.running(), error: None }
    }
}
