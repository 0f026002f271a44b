//! Nodes that are no longer timed. Whatever is measured of one goes into the pool of its *bearer*, its nearest timed
//! caller, and comes back to it by [`share`].

use rustc_hash::FxHashMap;
use vesper_protocol::area::Area;

use super::{Kind, Nodes};
use crate::harvest::Books;
use crate::harvest::evidence::Evidence;
use crate::harvest::sharing::{Sharer, share};
use crate::harvest::threads::Threads;
use crate::harvest::times::plausible_cost;
use crate::ledger::Figures;

/// What a node has gained since the last sharing.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub calls: u64,
    pub untimed: u64,
    pub untimed_made: u64,
    pub pool: Figures,
}

impl Nodes {
    pub(super) fn bearer(&mut self, index: usize) -> usize {
        let mut bearer = index;
        while let Some(above) = self.known[bearer].bearer {
            bearer = above as usize;
        }
        self.known[index].bearer = (bearer != index).then_some(bearer as u32);
        bearer
    }

    /// Its pool joins its bearer's, with what the ledger has had of it, so that no open call's time is given twice.
    pub(super) fn demote(&mut self, index: usize) {
        let bearer = self.bearer(self.known[index].parent as usize);
        if let Kind::Call { path: Some(_), .. } = self.known[bearer].kind {
            let known = &mut self.known[index];
            known.bearer = Some(bearer as u32);
            let (pool, given) = (std::mem::take(&mut known.pool), std::mem::take(&mut known.given));
            let known = &mut self.known[bearer];
            known.pool.join(&pool);
            known.given = known.given.combine(&given, u64::saturating_add);
        }
    }

    pub fn share_pools(&mut self, area: Area, books: &mut Books, threads: &mut Threads) {
        let mut by_place: FxHashMap<u32, FxHashMap<u32, Activity>> = FxHashMap::default();
        for (index, activity) in std::mem::take(&mut self.active) {
            by_place.entry(self.known[index as usize].place).or_default().insert(index, activity);
        }
        let cost_ns = books.ticks.in_ns(1000 * plausible_cost(area.header.untimed_cost.get())) as f64 / 1e6;
        let mut evidence = threads.take_evidence();
        for (place, active) in by_place {
            match threads.record(place) {
                Some(thread) => self.share_thread(
                    books,
                    thread,
                    active,
                    evidence.remove(&place).unwrap_or_default(),
                    cost_ns,
                ),
                None => self.active.extend(active),
            }
        }
    }

    fn share_thread(
        &mut self,
        books: &mut Books,
        thread: u32,
        active: FxHashMap<u32, Activity>,
        evidence: Evidence,
        cost_ns: f64,
    ) {
        let is_call = |index: &u32| {
            self.known.get(*index as usize).is_some_and(|it| matches!(it.kind, Kind::Call { .. }))
        };
        let mut nodes: Vec<u32> =
            active.keys().chain(evidence.looks.keys()).copied().filter(is_call).collect();
        nodes.extend(nodes.clone().into_iter().map(|index| self.bearer(index as usize) as u32));
        nodes.sort_unstable();
        nodes.dedup();
        let mut in_callees: FxHashMap<u32, f64> = FxHashMap::default();
        let usual_ns = |index: u32| {
            f64::from(self.known[index as usize].usual_ns)
                * active.get(&index).map_or(0, |it| it.untimed) as f64
        };
        nodes.iter().for_each(|&index| {
            *in_callees.entry(self.known[index as usize].parent).or_default() += usual_ns(index)
        });
        let sharer = |&index: &u32| {
            let (known, activity) =
                (&self.known[index as usize], active.get(&index).copied().unwrap_or_default());
            Sharer {
                bearer: nodes.partition_point(|&other| other < known.bearer.unwrap_or(index)),
                key: known.key,
                parent_key: self.known[known.parent as usize].key,
                is_import: matches!(known.kind, Kind::Call { callee, .. } if callee.is_import),
                calls: activity.calls,
                untimed: activity.untimed,
                untimed_made: activity.untimed_made,
                usual_ns: (usual_ns(index) - in_callees.get(&index).unwrap_or(&0.0)).max(0.0),
                looks: evidence.looks.get(&index).copied().unwrap_or_default(),
                pool: activity.pool,
            }
        };
        let sharers: Vec<Sharer> = nodes.iter().map(sharer).collect();
        for ((&index, sharer), mut figures) in
            nodes.iter().zip(&sharers).zip(share(&sharers, &evidence, cost_ns))
        {
            let Kind::Call { path: Some(path), callee } = self.known[index as usize].kind else { continue };
            if callee.is_counted {
                (figures.calls, figures.untimed) = (sharer.calls, sharer.untimed);
            }
            books.ledger.add(thread, path, figures);
        }
    }
}
