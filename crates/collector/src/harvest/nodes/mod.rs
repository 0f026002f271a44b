//! A process's nodes. Their sums only grow, and the ledger gets what each has gained.

mod untimed;

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_profile::{Extremes, PathNode};
use vesper_protocol::area::{Area, MORE_PATHS_KEY, NO_FRAME, Node, ROOT_KEY, TRUNCATED_KEY};
use vesper_protocol::dotnet::LEAST_MANAGED_KEY;

use self::untimed::Activity;
use super::Books;
use super::single_calls::Lengths;
use super::threads::{OpenInterval, Threads};
use super::times::{Measured, Pool, Sums, Uncharged, duration_ns};
use crate::damage;
use crate::ledger::Figures;
use crate::modules::{Callee, Function, Keys};

/// A figure that is merely an estimate may be lowered later, but what the ledger has got stays there.
#[derive(Default)]
struct Known {
    kind: Kind,
    parent: u32,
    place: u32,
    key: u32,
    sums: Sums,
    /// Once it is no longer timed: a caller that was timed when last asked, and the length of a call until then.
    bearer: Option<u32>,
    usual_ns: f32,
    pool: Pool,
    given: Figures,
    extremes: (u64, u64),
    has_changed: bool,
}

#[derive(Clone, Copy, Default)]
enum Kind {
    /// The runtime has not finished making it.
    #[default]
    Unready,
    Root,
    MorePaths {
        path: u32,
    },
    /// A hidden callee has its caller's path, or none.
    Call {
        path: Option<u32>,
        callee: Callee,
    },
    Damaged,
}

#[derive(Default)]
pub struct Nodes {
    known: Vec<Known>,
    changed: Vec<u32>,
    /// By the key and, for a managed one, its caller's.
    callees: FxHashMap<(u64, u32), Option<Callee>>,
    user_ns_given: u64,
    is_damaged: bool,
    /// Under adaptive timing, gains wait here to be shared.
    is_adaptive: bool,
    active: FxHashMap<u32, Activity>,
    pub lengths: Lengths,
}

impl Nodes {
    pub fn new(is_adaptive: bool) -> Nodes {
        Nodes { is_adaptive, ..Nodes::default() }
    }

    pub fn user_ns(&self) -> u64 {
        self.user_ns_given
    }

    pub fn is_damaged(&self) -> bool {
        self.is_damaged || self.lengths.is_damaged
    }

    /// The path, the callee and the parent of a node that stands for calls.
    pub fn call(&self, index: usize) -> Option<(Option<u32>, Callee, usize)> {
        let known = self.known.get(index)?;
        let Kind::Call { path, callee } = known.kind else { return None };
        Some((path, callee, known.parent as usize))
    }

    pub fn read(&mut self, area: Area, books: &mut Books, keys: &Keys) {
        let (stated, is_blank) = (area.header.nodes_used.get(), |node: &Node| node.key.get() == 0);
        let used = damage::in_use(area.nodes, self.known.len(), stated, is_blank, &mut self.is_damaged);
        self.known.resize_with(used, Known::default);
        for (index, node) in area.nodes[..self.known.len()].iter().enumerate() {
            if let Kind::Unready = self.known[index].kind {
                self.identify(index, area, books, keys);
            }
            let known = &self.known[index];
            let Kind::Call { callee, .. } = known.kind else { continue };
            let (old, parent) = (known.sums, known.parent as usize);
            if (node.calls.get(), node.own.get()) == (old.calls, old.own) && !self.has_news(index, node) {
                continue;
            }
            let is_demoted = self.is_adaptive && !node.is_timed();
            let Some(new) = Sums::of(node, is_demoted, &books.ticks).filter(|new| new.calls >= old.calls)
            else {
                (self.known[index].kind, self.is_damaged) = (Kind::Damaged, true);
                continue;
            };
            if callee.is_whole_call {
                self.lengths.note_change(node.histogram(), known.place, callee.function);
            }
            let gained = new.combine(&old, u64::saturating_sub);
            self.known[index].sums = new;
            if is_demoted && self.known[index].bearer.is_none() {
                let usual = node.trial_time().get();
                self.known[index].usual_ns = duration_ns(usual, area.header, &books.ticks) as f32;
                self.demote(index);
            }
            let bearer = self.bearer(index);
            if bearer == index {
                let usual = books.interrupts.entry(callee.function).or_default();
                usual.user = usual.user.saturating_add(gained.interrupts.user);
                usual.kernel = usual.kernel.saturating_add(gained.interrupts.kernel);
            }
            // Beneath `MorePaths` the callers are not known, so each function bears the whole cost.
            let caller = if let Kind::MorePaths { .. } = self.known[parent].kind {
                index
            } else {
                self.bearer(parent)
            };
            self.known[bearer].pool.join(&Pool { sums: gained, calls_made: 0 });
            self.known[caller].pool.join(&Pool { calls_made: gained.timed_calls, ..Pool::default() });
            if self.is_adaptive {
                let (untimed, activity) = (
                    gained.calls.saturating_sub(gained.timed_calls),
                    self.active.entry(index as u32).or_default(),
                );
                (activity.calls, activity.untimed) =
                    (activity.calls + gained.calls, activity.untimed + untimed);
                if untimed > 0 {
                    self.active.entry(parent as u32).or_default().untimed_made += untimed;
                }
            }
            [index, bearer, caller].into_iter().for_each(|index| self.mark(index));
        }
    }

    /// A probe writes the time first, so the rest may have come after the last look.
    fn has_news(&self, index: usize, node: &Node) -> bool {
        self.known[index].extremes != (node.min.get(), node.max.get())
    }

    fn mark(&mut self, index: usize) {
        if !std::mem::replace(&mut self.known[index].has_changed, true) {
            self.changed.push(index as u32);
        }
    }

    fn identify(&mut self, index: usize, area: Area, books: &mut Books, keys: &Keys) {
        let node = &area.nodes[index];
        let key = node.function_key();
        let parent = area.index_of(node.parent.get()).filter(|&parent| parent < index);
        let callers_key =
            parent.filter(|_| key >= u64::from(LEAST_MANAGED_KEY)).map_or(0, |it| self.known[it].key);
        let kind = match (key, parent.map(|parent| self.known[parent].kind)) {
            (0, _) | (_, Some(Kind::Unready)) => return,
            (ROOT_KEY, _) => Kind::Root,
            (MORE_PATHS_KEY, _) => {
                let location = books.ledger.location(Function::MORE_PATHS);
                Kind::MorePaths { path: books.ledger.path(PathNode { parent: None, location }) }
            }
            (TRUNCATED_KEY, _) => {
                let location = books.ledger.location(Function::TRUNCATED);
                let path = Some(books.ledger.path(PathNode { parent: None, location }));
                Kind::Call { path, callee: Callee::hidden(Function::TRUNCATED) }
            }
            (_, None | Some(Kind::Damaged)) => Kind::Damaged,
            (_, Some(above)) => {
                let parent = match above {
                    Kind::MorePaths { path } => Some(path),
                    Kind::Call { path, .. } => path,
                    _ => None,
                };
                let callee = self.callees.entry((key, callers_key));
                let callee = *callee.or_insert_with(|| keys.callee(&books.modules, key, callers_key));
                callee.map_or(Kind::Damaged, |callee| {
                    let location = (!callee.is_hidden).then(|| books.ledger.location(callee.function));
                    let path =
                        location.map(|location| books.ledger.path(PathNode { parent, location })).or(parent);
                    Kind::Call { path, callee }
                })
            }
        };
        let (parent, place) = (parent.unwrap_or(0) as u32, node.thread.get() as u32);
        let kind = if (place as usize) < area.threads.len() { kind } else { Kind::Damaged };
        self.is_damaged |= matches!(kind, Kind::Damaged);
        self.known[index] = Known {
            kind,
            parent,
            place,
            key: key as u32,
            extremes: (Node::NO_MIN, Node::NO_MAX),
            ..Known::default()
        };
    }

    /// The time of the open intervals, by node. `user_ns` is the process's time in user mode, once it has ended.
    pub fn charge_open(
        &mut self,
        area: Area,
        books: &mut Books,
        threads: &Threads,
        open: &[OpenInterval],
        user_ns: Option<u64>,
    ) -> FxHashMap<usize, Uncharged> {
        let unseen: u64 =
            open.iter().filter(|interval| interval.user_share.is_none()).map(|it| it.length).sum();
        let spare_share = user_ns.map(|all| {
            let spare = books.ticks.of_ns(all.saturating_sub(self.user_ns_given));
            (spare as f64 / unseen.max(1) as f64).min(1.0)
        });
        let mut uncharged = FxHashMap::default();
        for interval in open {
            let Some(Kind::Call { callee, .. }) = self.known.get(interval.node).map(|known| known.kind)
            else {
                continue;
            };
            // A library call that never returned was waiting, or ending the process. Own code was more likely at
            // work, as far as the process has user time left to explain.
            let is_last = interval.ends_calls_at.is_some();
            let guess = if callee.is_import && self.known[interval.node].bearer.is_none() || !is_last {
                0.0
            } else {
                spare_share.unwrap_or(1.0 / open.len() as f64)
            };
            let application = (interval.length as f64 * interval.user_share.unwrap_or(guess)) as u64;
            let bearer = self.bearer(interval.node);
            uncharged.insert(bearer, Uncharged { elapsed: interval.length, application });
            self.mark(bearer);
            if let Some(end) = interval.ends_calls_at {
                self.close_calls(area, books, threads, interval, end);
            }
        }
        uncharged
    }

    /// Gives the ledger what the nodes that have changed have gained.
    pub fn settle(
        &mut self,
        area: Area,
        books: &mut Books,
        threads: &Threads,
        uncharged: &FxHashMap<usize, Uncharged>,
        is_timed: bool,
    ) {
        for index in std::mem::take(&mut self.changed).into_iter().map(|index| index as usize) {
            let (known, node) = (&mut self.known[index], &area.nodes[index]);
            known.has_changed = false;
            let Kind::Call { path: Some(path), callee } = known.kind else { continue };
            let Some(thread) = threads.record(known.place) else {
                // Its thread began after the threads were looked at.
                self.mark(index);
                continue;
            };
            let measured = Measured {
                node,
                pool: known.pool,
                usual_kernel_share: books
                    .interrupts
                    .get(&callee.function)
                    .and_then(|it| it.kernel_share())
                    .unwrap_or(0.0),
                uncharged: uncharged.get(&index).copied().unwrap_or_default(),
            };
            let mut figures = measured.figures(area.header, &books.ticks);
            figures.calls *= u64::from(callee.is_counted);
            let gained = figures.combine(&known.given, u64::saturating_sub);
            self.user_ns_given = self.user_ns_given.saturating_add(gained.application + gained.probe);
            if self.is_adaptive {
                let pool = &mut self.active.entry(index as u32).or_default().pool;
                *pool = pool.combine(&gained, u64::saturating_add);
            } else {
                books.ledger.add(thread, path, gained);
            }
            known.given = figures.combine(&known.given, u64::max);

            let extremes @ (min, max) = (node.min.get(), node.max.get());
            let are_new = std::mem::replace(&mut known.extremes, extremes) != extremes;
            if !is_timed || known.sums.calls == 0 || !callee.is_whole_call {
                continue;
            }
            let is_wild =
                |length: u64| length != Node::NO_MIN && length as i64 > books.ticks.most_plausible() as i64;
            if is_wild(min) || is_wild(max) {
                self.is_damaged = true;
            } else if are_new && max != Node::NO_MAX {
                let in_ns = |length| duration_ns(length, area.header, &books.ticks);
                let min_ns = (min != Node::NO_MIN).then(|| in_ns(min));
                books.ledger.add_extremes(Extremes { thread, path, min_ns, max_ns: in_ns(max) });
            }
            if node.thread.get() & Node::UNENDED != 0 {
                books.untimed.insert(callee.function);
            }
        }
    }

    /// `end` is on the thread's clock for calls.
    fn close_calls(
        &self,
        area: Area,
        books: &mut Books,
        threads: &Threads,
        interval: &OpenInterval,
        end: u64,
    ) {
        let mut index = interval.node;
        while let Known { kind: Kind::Call { path, callee, .. }, parent, place, sums, .. } = self.known[index]
        {
            let node = &area.nodes[index];
            let is_beyond_tree = matches!(self.known[parent as usize].kind, Kind::MorePaths { .. });
            let was_timed =
                sums.calls > 0 && node.is_timed() && node.frame.get() != NO_FRAME && callee.is_whole_call;
            let age = node.age(end).filter(|_| was_timed && !is_beyond_tree);
            if let Some(((thread, path), age)) = threads.record(place).zip(path).zip(age) {
                let max_ns = duration_ns(age as u64, area.header, &books.ticks);
                let min_ns = Some(max_ns).filter(|_| !interval.calls_go_on);
                books.ledger.add_extremes(Extremes { thread, path, min_ns, max_ns });
                if let Some(length_ns) = min_ns {
                    Lengths::add(books, thread, callee.function, [(length_ns, 1)]);
                }
            }
            index = parent as usize;
        }
    }

    /// The next thread in each of these places carries on its sums, but has calls of its own.
    pub fn forget_extremes(&mut self, area: Area, places: &FxHashSet<u32>) {
        let nodes = self.known.iter_mut().zip(area.nodes);
        for (known, node) in nodes.filter(|(known, _)| matches!(known.kind, Kind::Call { .. })) {
            if places.contains(&known.place) {
                known.extremes = (Node::NO_MIN, Node::NO_MAX);
                node.min.set(Node::NO_MIN);
                node.max.set(Node::NO_MAX);
            }
        }
    }
}
