//! Shares the measured time of each timed path with the untimed ones beneath it, for one thread and one slice.
//! `docs/timing.md` gives the reasons.

use rustc_hash::FxHashMap;

use super::evidence::{Evidence, Looks};
use crate::ledger::Figures;
use crate::modules::Hit;

/// With fewer, the samples cannot tell the probes' share.
const FEWEST_SAMPLES: u32 = 8;
/// Samples are stretched to fit the measured time by at most this much. The rest was not sampled.
const MOST_STRETCH: f64 = 1.25;
/// A call's share of its function's calls weighs as much as a look of this length.
const CALLS_AS_NS: f64 = 1e6;
/// Of a pool, for the timed path itself, when its callees seem to account for all.
const LEAST_OWN_SHARE: f64 = 0.05;
/// Without samples, subtracting the probes' cost leaves at least this of what was seen.
const LEAST_KEPT: f64 = 0.1;

/// The part of the probes' samples that is the program's own work, which a processor does meanwhile. It is a fit, to
/// the programs of the benchmark.
const OVERLAP: f64 = 0.2;

/// A node that was active in the slice.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sharer {
    /// The index of the sharer that is its nearest timed caller, or its own if it is timed.
    pub bearer: usize,
    pub key: u32,
    pub parent_key: u32,
    pub is_import: bool,
    pub calls: u64,
    /// Those of its calls that were not timed, and those that it made.
    pub untimed: u64,
    pub untimed_made: u64,
    /// What its untimed calls would have taken, without callees, at the length that they had while timed.
    pub usual_ns: f64,
    pub looks: Looks,
    /// For a timed one: what was measured of it and the untimed ones beneath it.
    pub pool: Figures,
}

/// Each sharer's times. `call_cost_ns` is what an untimed call's probes were calibrated to take.
pub fn share(sharers: &[Sharer], evidence: &Evidence, call_cost_ns: f64) -> Vec<Figures> {
    let hits = &evidence.hits;
    let waiting: f64 = sharers.iter().map(|it| it.pool.elapsed as f64 - running_ns(&it.pool)).sum();
    let preempted_share = (evidence.preempted_ns as f64 / waiting.max(1.0)).min(1.0);
    let running: f64 = sharers.iter().map(|it| running_ns(&it.pool)).sum();
    let samples: u32 = hits.iter().filter(|(hit, _)| **hit != Hit::Runtime).map(|(_, count)| count).sum();
    let untimed: u64 = sharers.iter().map(|it| it.untimed).sum();
    let sampled = (samples >= FEWEST_SAMPLES).then(|| {
        let unit_ns = running.min(evidence.sampled_ns as f64 * MOST_STRETCH) / f64::from(samples);
        let in_probes_ns =
            f64::from(hits.get(&Hit::Probe).copied().unwrap_or(0)) * unit_ns / untimed.max(1) as f64;
        let work =
            |(samples, it): (f64, &Sharer)| samples * unit_ns + OVERLAP * in_probes_ns * it.untimed as f64;
        let work: Vec<f64> = samples_by_path(sharers, hits).into_iter().zip(sharers).map(work).collect();
        (work, (1.0 - OVERLAP) * in_probes_ns)
    });
    let call_cost_ns = sampled.as_ref().map_or(call_cost_ns, |(_, cost)| *cost);

    let mut groups = vec![Vec::new(); sharers.len()];
    sharers.iter().enumerate().for_each(|(index, it)| groups[it.bearer].push(index));
    let mut shares: Vec<Figures> = sharers.iter().map(|it| it.pool).collect();
    for (bearer, group) in groups.iter().enumerate().filter(|(_, group)| group.len() > 1) {
        let members: Vec<&Sharer> = group.iter().map(|&index| &sharers[index]).collect();
        let work = sampled.as_ref().map(|(work, _)| group.iter().map(|&index| work[index]).collect());
        let own = group.iter().position(|&index| index == bearer).unwrap_or(0);
        let parts = share_pool(&members, own, work, call_cost_ns, preempted_share);
        group.iter().zip(parts).for_each(|(&index, part)| shares[index] = part);
    }
    shares
}

fn running_ns(pool: &Figures) -> f64 {
    pool.application.min(pool.elapsed) as f64
}

/// A sample knows only its function. The looks, and else the counts, divide that among the function's paths.
fn samples_by_path(sharers: &[Sharer], hits: &FxHashMap<Hit, u32>) -> Vec<f64> {
    let mut by_key: FxHashMap<u32, Vec<usize>> = FxHashMap::default();
    sharers.iter().enumerate().for_each(|(index, it)| by_key.entry(it.key).or_default().push(index));
    // As those that a tail jump reaches, whose samples have no site of theirs to go by.
    let is_unsampled =
        |index: &usize| sharers[*index].is_import && !hits.contains_key(&Hit::Own(sharers[*index].key));
    let unsampled: Vec<usize> = (0..sharers.len()).filter(is_unsampled).collect();
    let mut samples = vec![0.0; sharers.len()];
    for (&hit, &count) in hits {
        let paths_of = |key| by_key.get(&key).cloned().unwrap_or_default();
        let paths: Vec<usize> = match hit {
            Hit::Own(key) => paths_of(key),
            Hit::Beyond(0) => (0..sharers.len()).filter(|&index| sharers[index].is_import).collect(),
            Hit::Beyond(key) => {
                let imports = unsampled.iter().copied().filter(|&index| sharers[index].parent_key == key);
                Some(Vec::from_iter(imports)).filter(|it| !it.is_empty()).unwrap_or_else(|| paths_of(key))
            }
            Hit::Probe | Hit::Runtime | Hit::Unplaced => continue,
        };
        let calls = paths.iter().map(|&index| sharers[index].calls).sum::<u64>().max(1) as f64;
        let weight =
            |it: &Sharer| (it.looks.all - it.looks.stuck) as f64 + CALLS_AS_NS * it.calls as f64 / calls;
        let weights: Vec<f64> = paths.iter().map(|&index| weight(&sharers[index])).collect();
        paths.iter().zip(scaled(&weights, count.into())).for_each(|(&index, part)| samples[index] += part);
    }
    place_the_rest(sharers, hits, &mut samples);
    samples
}

/// Samples that know no function go to the paths that have more looks than their own samples and their probes explain.
fn place_the_rest(sharers: &[Sharer], hits: &FxHashMap<Hit, u32>, samples: &mut [f64]) {
    let Some(&unplaced) = hits.get(&Hit::Unplaced) else { return };
    let shares = |weight: fn(&Sharer) -> u64, total: u32| {
        scaled(&Vec::from_iter(sharers.iter().map(|it| weight(it) as f64)), total.into())
    };
    let seen = shares(|it| it.looks.all - it.looks.stuck, hits.values().sum());
    let in_probes = shares(|it| it.untimed + it.untimed_made, hits.get(&Hit::Probe).copied().unwrap_or(0));
    let surplus =
        Vec::from_iter((0..sharers.len()).map(|at| (seen[at] - in_probes[at] - samples[at]).max(0.0)));
    samples.iter_mut().zip(scaled(&surplus, unplaced.into())).for_each(|(samples, more)| *samples += more);
}

/// `own` is the timed one among the members, and `work` what the samples gave to each.
fn share_pool(
    members: &[&Sharer],
    own: usize,
    work: Option<Vec<f64>>,
    call_cost_ns: f64,
    preempted_share: f64,
) -> Vec<Figures> {
    let each = |value: &dyn Fn(usize, &Sharer) -> f64| {
        Vec::from_iter(members.iter().enumerate().map(|(at, it)| value(at, it)))
    };
    let pool = members[own].pool;
    let (running, waiting) = (running_ns(&pool), pool.elapsed as f64 - running_ns(&pool));
    let probes = each(&|_, it| call_cost_ns * (it.untimed + it.untimed_made) as f64 / 2.0);
    let probes = scaled(&probes, probes.iter().sum::<f64>().min(running * (1.0 - LEAST_KEPT)));
    let all_work = running - probes.iter().sum::<f64>();

    // Where a thread lost its core says nothing, so that time goes by how long each ran, in the kernel too.
    let (preempted, own_waits) = (waiting * preempted_share, waiting * (1.0 - preempted_share));
    let stuck = each(&|_, it| it.looks.stuck as f64);
    // With no samples, a long call that runs looks stuck too.
    let off_core =
        scaled(&stuck, stuck.iter().sum::<f64>().min(if work.is_some() { waiting } else { own_waits }));
    let seen = each(&|at, it| it.looks.all as f64 - off_core[at]);
    let stuck = scaled(&stuck, stuck.iter().sum::<f64>().min(own_waits));
    let mut work = work.unwrap_or_else(|| {
        let seen = scaled(&seen, seen.iter().sum::<f64>().min(running));
        each(&|at, _| (seen[at] - probes[at]).max(seen[at] * LEAST_KEPT))
    });
    // What nothing has seen goes by the length that the calls had while they were timed.
    let mut usual = each(&|_, it| it.usual_ns);
    usual[own] = (all_work - usual.iter().sum::<f64>()).max(all_work * LEAST_OWN_SHARE);
    let unexplained = (all_work - work.iter().sum::<f64>()).max(0.0);
    work.iter_mut().zip(scaled(&usual, unexplained)).for_each(|(work, more)| *work += more);
    let work = scaled(&work, all_work);

    // Short waits and the kernel show as more looks than the work explains. Squaring keeps noise from drawing any.
    let surplus = each(&|at, _| (seen[at] - work[at] - probes[at]).max(0.0).powi(2) + work[at]);
    let short_waits = scaled(&surplus, own_waits - stuck.iter().sum::<f64>());
    let preempted = scaled(&each(&|at, _| work[at].max(seen[at] - probes[at])), preempted);
    let application = scaled(&work, pool.application as f64 - (running - all_work));
    let mut parts = Vec::from_iter((0..members.len()).map(|at| Figures {
        // Never zero, which would not show as an estimate.
        elapsed: (work[at] + stuck[at] + short_waits[at] + preempted[at]).max(1.0) as u64,
        application: application[at] as u64,
        probe: probes[at] as u64,
        ..Figures::default()
    }));
    parts[own].probe += pool.probe;
    parts.iter_mut().for_each(|part| part.estimated = part.elapsed);
    parts
}

/// To a sum of `total`, and evenly if all are zero.
fn scaled(weights: &[f64], total: f64) -> Vec<f64> {
    let sum: f64 = weights.iter().sum();
    weights
        .iter()
        .map(|weight| total * if sum > 0.0 { weight / sum } else { 1.0 / weights.len() as f64 })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const MS: u64 = 1_000_000;

    fn pool(elapsed: u64, application: u64) -> Figures {
        Figures { elapsed, application, ..Figures::default() }
    }

    fn untimed(key: u32, all: u64, stuck: u64) -> Sharer {
        Sharer { key, calls: 1000, untimed: 1000, looks: Looks { all, stuck }, ..Sharer::default() }
    }

    #[test]
    fn work_goes_by_samples_and_looks_and_a_wait_to_where_the_thread_was_stuck() {
        let caller = Sharer { key: 1, pool: pool(100 * MS, 60 * MS), ..Sharer::default() };
        let sharers =
            [caller, untimed(2, 300 * MS, 0), untimed(2, 100 * MS, 0), untimed(3, 40 * MS, 40 * MS)];
        let hits = [(Hit::Own(1), 40), (Hit::Own(2), 80)].into_iter().collect();
        let in_ms = |figures: &Figures| [figures.elapsed, figures.application].map(|ns| (ns + MS / 2) / MS);
        let shares: Vec<_> =
            share(&sharers, &Evidence { hits, sampled_ns: 60 * MS, ..Evidence::default() }, 5.0)
                .iter()
                .map(in_ms)
                .collect();
        assert_eq!(shares, [[20, 20], [30, 30], [10, 10], [40, 0]]);
    }

    #[test]
    fn a_wait_for_a_core_goes_to_time_in_the_kernel_too() {
        let caller = Sharer { key: 1, pool: pool(200 * MS, 50 * MS), ..Sharer::default() };
        let sharers = [caller, untimed(2, 50 * MS, 0), untimed(3, 50 * MS, 0)];
        let hits = [(Hit::Own(2), 50)].into_iter().collect();
        let evidence = Evidence { hits, sampled_ns: 50 * MS, preempted_ns: 100 * MS, ..Evidence::default() };
        let elapsed = share(&sharers, &evidence, 5.0).into_iter().map(|it| (it.elapsed + MS / 2) / MS);
        assert_eq!(Vec::from_iter(elapsed), [0, 100, 100]);
    }

    proptest! {
        #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_pool_is_shared_whole(
            [elapsed, application, sampled_ns, preempted_ns] in prop::array::uniform4(0..100 * MS),
            members in prop::collection::vec((2..6u32, 0..50 * MS, 0..3u64), 1..8),
            hits in prop::collection::vec((0..4usize, 0..7u32, 1..20u32), 0..6),
            cost_ns in 0.0..20_000.0,
        ) {
            let caller = Sharer { key: 1, pool: pool(elapsed, application), ..Sharer::default() };
            let members = members.into_iter().map(|(key, all, halves)| untimed(key, all, all * halves / 2));
            let sharers: Vec<_> = [caller].into_iter().chain(members).collect();
            let hits = hits.into_iter().map(|(kind, key, count)| ([Hit::Own(key), Hit::Probe, Hit::Beyond(key), Hit::Unplaced][kind], count));
            let evidence = Evidence { hits: hits.collect(), sampled_ns, preempted_ns, ..Evidence::default() };
            let shares = share(&sharers, &evidence, cost_ns);
            let sum = |figure: fn(&Figures) -> u64| shares.iter().map(|it| figure(it) + it.probe).sum::<u64>();
            prop_assert!(sum(|it| it.elapsed).abs_diff(elapsed) <= 20, "{:?}", shares);
            prop_assert!(sum(|it| it.application).abs_diff(application) <= 20, "{:?}", shares);
        }
    }
}
