use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::Relaxed;

use vesper_control::Request;
use vesper_kernel::shared::SharedMemory;
use vesper_kernel::{Pid, proc};
use vesper_profile::{Method, Thread};
use vesper_protocol::area::Word;
use vesper_protocol::doorbell::read_text;
use vesper_protocol::tallies::{ADDRESS_DIVISOR, Header, MOST_THREADS, Node, STACKS, Site, Tallies};

use super::HookSettings;
use super::books::{Books, Row};
use super::heap::{self, Watch};
use super::locks::{LockSite, Locks};
use super::stacks::Stacks;
use crate::damage::{self, WILD};
use crate::harvest::{AREA_NAME, leaves_room_for_others};

/// A process that records. All that is read from its memory is untrusted.
pub struct Tenant {
    pub pid: Pid,
    pub record: u32,
    pub stacks: Stacks,
    pub(super) heap: Watch,
    pub(super) memory: SharedMemory,
    /// By the site's index, once it has been read.
    pub(super) sites: Vec<Option<KnownSite>>,
    /// The same under `--method contention`.
    pub(super) lock_sites: Vec<Option<LockSite>>,
    /// How many of the log's waits have been read.
    pub(super) waits_read: u64,
    /// What the monitor has written for good.
    fixed: [u64; 2],
    /// Whether its ids of threads are Vesper's.
    shares_ids: bool,
    joined_ns: u64,
    /// By place, the profile's ids.
    threads: Vec<Option<u32>>,
    running: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct KnownSite {
    pub row: Row,
    pub class: u32,
    cut_in: Option<u32>,
    sums: [u64; 4],
}

pub fn tallies_in(memory: &SharedMemory) -> Tallies<'_> {
    Tallies::new(memory.words()).expect("it is aligned to a page, and has room")
}

impl Tenant {
    pub fn new(
        record: u32,
        request: &Request,
        settings: &HookSettings,
        books: &Books,
        now_ns: u64,
    ) -> io::Result<(Tenant, OwnedFd)> {
        let allowed =
            proc::address_space_limit(request.pid).map_or(u64::MAX, |limit| limit / ADDRESS_DIVISOR);
        let mut room = allowed.min(settings.tree_limit as u64).max(1).next_multiple_of(1 << 20);
        while room > 1 << 20 && !leaves_room_for_others(room as usize) {
            room = (room / 2).next_multiple_of(1 << 20);
        }
        // Vesper's own `ulimit -f` and `ulimit -v` bound it too.
        let (memory, descriptor) = loop {
            match SharedMemory::new(AREA_NAME, Tallies::size(room as usize)) {
                Err(_) if room > 1 << 20 => room = (room / 2).next_multiple_of(1 << 20),
                made => break made?,
            }
        };
        tallies_in(&memory).prepare(settings.period.unwrap_or(0), books.slice_number().into());
        let (heap, sites, lock_sites, threads, running) = Default::default();
        let (pid, stacks) = (request.pid, Stacks::new(request.pid));
        let shares_ids = pid == request.inner_pid;
        let tenant = Tenant {
            pid,
            record,
            stacks,
            heap,
            memory,
            sites,
            lock_sites,
            waits_read: 0,
            fixed: [0; 2],
            shares_ids,
            joined_ns: now_ns,
            threads,
            running,
        };
        Ok((tenant, descriptor))
    }

    pub fn size(&self) -> u64 {
        size_of_val(self.memory.words()) as u64
    }

    pub fn tallies(&self) -> Tallies<'_> {
        tallies_in(&self.memory)
    }

    /// Call it before the process has the memory.
    pub fn seal(&mut self) {
        self.fixed = fixed(self.tallies().header);
    }

    fn has_sound_header(&self) -> bool {
        let Tallies { header, sites, .. } = self.tallies();
        let counts = [&header.threads_used, &header.nodes_used, &header.cohorts_used, &header.missed];
        fixed(header) == self.fixed
            && (1..=sites.len() as u64).contains(&header.room.get())
            && counts.into_iter().all(|count| count.get() < WILD)
    }

    /// Only the target follows them. Past a bad one, its stacks go to `[more call paths]` though there is room.
    fn check_links(&self, books: &mut Books) {
        let Tallies { header, nodes, .. } = self.tallies();
        let is_blank = |node: &Node| node.key.get() == 0;
        let used = damage::in_use(nodes, 0, header.nodes_used.get(), is_blank, &mut books.is_damaged);
        let mut links = nodes[..used].iter().flat_map(|node| node.siblings.iter().chain([&node.children]));
        books.is_damaged |= links.any(|link| link.load(Relaxed) as usize >= nodes.len());
    }

    /// `known` is how many there were.
    pub(super) fn sites_in_use(&self, known: usize, books: &mut Books) -> usize {
        let Tallies { header, sites, .. } = self.tallies();
        let is_blank = |site: &Site| site.node.get() == 0;
        damage::in_use(sites, known, header.sites_used.get(), is_blank, &mut books.is_damaged)
    }

    pub fn begin_slice(&self, number: u32) {
        self.tallies().header.slice.set(number.into());
    }

    /// Gives the present slice what the sites have gained.
    pub fn read_sites(&mut self, books: &mut Books, locks: Option<&mut Locks>, now_ns: u64, is_end: bool) {
        books.is_damaged |= !self.has_sound_header();
        self.read_threads(books);
        self.follow_threads(books, now_ns);
        if let Some(locks) = locks {
            return self.read_waits(books, locks, now_ns, is_end);
        }
        let tallies = tallies_in(&self.memory);
        self.sites.resize(self.sites_in_use(self.sites.len(), books), None);
        for (site, known) in tallies.sites.iter().zip(&mut self.sites) {
            let sums = site.sums.each_ref().map(Word::get);
            if known.is_none() && sums != [0; 4] {
                books.is_damaged |= !is_sound(site, &tallies);
                // A thread that is newer than the look at them waits for the next.
                let thread = self.threads.get(site.thread.get() as usize).copied().flatten();
                *known = thread.map(|thread| describe(site, thread, &tallies, &mut self.stacks, books));
            }
            let Some(known) = known.as_mut().filter(|known| known.sums != sums) else { continue };
            let gains: [u64; 4] = std::array::from_fn(|index| sums[index].saturating_sub(known.sums[index]));
            books.is_damaged |= sums.iter().zip(known.sums).any(|(&new, old)| new < old);
            known.sums = sums;
            books.count_stacks(gains[STACKS], known.cut_in, gains[0]);
            books.add((books.slice_number(), None), known.row, heap::gained(known.class, gains));
        }
    }

    /// The profile's id.
    pub(super) fn thread_at(&self, place: u64) -> Option<u32> {
        self.threads.get(place as usize).copied().flatten()
    }

    pub(super) fn read_threads(&mut self, books: &mut Books) {
        let tallies = tallies_in(&self.memory);
        let used = MOST_THREADS.min(tallies.header.threads_used.get() as usize);
        self.threads.resize(self.threads.len().max(used), None);
        for (thread, id) in tallies.threads.iter().zip(&mut self.threads) {
            if id.is_none() && thread.tid.get() != 0 {
                let name = String::from_utf8_lossy(&Vec::from_iter(read_text(&thread.name))).into_owned();
                let start_ns = books.slice_at(thread.slice.get()).start.max(self.joined_ns);
                let (process, tid) = (self.record, thread.tid.get() as u32);
                *id =
                    Some(books.threads.push(|id| Thread { id, process, tid, name, start_ns, end_ns: None }));
                self.running.extend(*id);
            }
        }
    }

    /// A thread is often named after its first allocation.
    fn follow_threads(&mut self, books: &mut Books, now_ns: u64) {
        if !self.shares_ids {
            return;
        }
        self.running.retain(|&id| {
            let thread = &books.threads.records[id as usize];
            match proc::has_thread(self.pid, thread.tid).then(|| proc::name(thread.tid)).flatten() {
                Some(name) if name != thread.name => books.threads.edit(id).name = name,
                Some(_) => {}
                None => books.threads.edit(id).end_ns = Some(now_ns),
            }
            books.threads.records[id as usize].end_ns.is_none()
        });
    }

    pub fn close(&mut self, books: &mut Books, locks: Option<&mut Locks>, end_ns: u64, runs_on: bool) {
        // Its ids may be another program's by now.
        self.shares_ids &= runs_on;
        self.read_sites(books, locks, end_ns, true);
        self.check_links(books);
        if books.method == Method::Memory {
            self.note_size(books, end_ns);
            self.note_end(books);
            self.stacks
                .managed
                .iter()
                .for_each(|managed| managed.note_deaths(self.record, self.tallies(), books));
        }
        for id in self.running.drain(..).filter(|_| !runs_on) {
            books.threads.edit(id).end_ns = Some(end_ns);
        }
    }
}

fn fixed(header: &Header) -> [u64; 2] {
    [header.period.get(), header.log.long_wait.get()]
}

/// For one that has been used.
pub(super) fn is_sound(site: &Site, tallies: &Tallies) -> bool {
    site.thread.get() < MOST_THREADS as u64
        && site.class.get() <= u32::MAX.into()
        && (1..tallies.header.nodes_used.get().min(tallies.nodes.len() as u64)).contains(&site.node.get())
}

fn describe(
    site: &Site,
    thread: u32,
    tallies: &Tallies,
    stacks: &mut Stacks,
    books: &mut Books,
) -> KnownSite {
    let (path, class) = (stacks.path(books, tallies.nodes, site.node.get() as u32), site.class.get() as u32);
    let type_id = stacks.managed.as_ref().and_then(|managed| managed.class(class));
    let row =
        Row { thread, path: path.id, class: type_id.unwrap_or_else(|| books.class(heap::class(class))) };
    KnownSite { row, class, cut_in: path.cut_in, sums: [0; 4] }
}
