//! From what a node holds to its figures.

use vesper_protocol::area::{Cost, Header, Node};

use crate::ledger::Figures;
use crate::ticks::Ticks;

const MOST_PLAUSIBLE_COST: u64 = 1 << 20;

/// The kernel's timer interrupts that found some code in each mode, as nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interrupts {
    pub user: u64,
    pub kernel: u64,
}

impl Interrupts {
    pub fn kernel_share(self) -> Option<f64> {
        let all = self.user as f64 + self.kernel as f64;
        (all > 0.0).then(|| self.kernel as f64 / all)
    }
}

/// A node's sums, as read at one time. Times are ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sums {
    pub calls: u64,
    pub timed_calls: u64,
    pub own: u64,
    pub off_core: u64,
    pub interrupts: Interrupts,
}

/// The sums of a timed node and of the untimed ones beneath it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pool {
    pub sums: Sums,
    /// The timed calls that they made.
    pub calls_made: u64,
}

impl Pool {
    pub fn join(&mut self, other: &Pool) {
        self.sums = self.sums.combine(&other.sums, u64::saturating_add);
        self.calls_made = self.calls_made.saturating_add(other.calls_made);
    }
}

impl Sums {
    /// `None` if the target has written over the node.
    pub fn of(node: &Node, is_demoted: bool, ticks: &Ticks) -> Option<Sums> {
        let words = [&node.calls, &node.own, &node.off_core, &node.sampled_user_ns, &node.sampled_kernel_ns];
        let values @ [calls, own, off_core, user, kernel] = words.map(|word| word.get());
        let timed_calls = if is_demoted { node.timed_calls().get().min(calls) } else { calls };
        let sums = Sums { calls, timed_calls, own, off_core, interrupts: Interrupts { user, kernel } };
        values.iter().all(|&value| value < ticks.most_plausible()).then_some(sums)
    }

    pub fn combine(&self, other: &Sums, with: impl Fn(u64, u64) -> u64) -> Sums {
        let (ours, theirs) = (self.interrupts, other.interrupts);
        Sums {
            calls: with(self.calls, other.calls),
            timed_calls: with(self.timed_calls, other.timed_calls),
            own: with(self.own, other.own),
            off_core: with(self.off_core, other.off_core),
            interrupts: Interrupts {
                user: with(ours.user, theirs.user),
                kernel: with(ours.kernel, theirs.kernel),
            },
        }
    }
}

/// The part of a thread's time that no probe has charged yet, in ticks.
#[derive(Clone, Copy, Default)]
pub struct Uncharged {
    pub elapsed: u64,
    pub application: u64,
}

pub fn plausible_cost(cost: u64) -> u64 {
    if cost < MOST_PLAUSIBLE_COST { cost } else { 0 }
}

/// `calls_made` is the number of calls to the node's children.
pub fn probes_share(cost: &Cost, calls: u64, calls_made: u64) -> u64 {
    let share = |cost: u64, calls: u64| plausible_cost(cost).saturating_mul(calls);
    share(cost.inner.get(), calls).saturating_add(share(cost.outer.get(), calls_made))
}

pub struct Measured<'a> {
    pub node: &'a Node,
    pub pool: Pool,
    /// For a node that no interrupt has fallen in.
    pub usual_kernel_share: f64,
    pub uncharged: Uncharged,
}

impl Measured<'_> {
    /// From the start of the process.
    pub fn figures(&self, header: &Header, ticks: &Ticks) -> Figures {
        let Measured { node, pool: Pool { sums, calls_made }, usual_kernel_share, uncharged } = *self;
        let probe = probes_share(&header.cost, sums.timed_calls, calls_made).min(sums.own);
        let on_core = sums.own.saturating_sub(sums.off_core);
        // A share is steadier than a count of interrupts, and is exact for code that never leaves one mode.
        let kernel = on_core as f64 * sums.interrupts.kernel_share().unwrap_or(usual_kernel_share);
        let application = on_core.saturating_sub(kernel as u64).saturating_sub(probe);
        let counted = |index: usize| {
            let count =
                Some(node.counted[index].get()).filter(|&count| count < ticks.most_plausible()).unwrap_or(0);
            count.saturating_sub(probes_share(&header.counters[index].cost, sums.calls, calls_made))
        };
        Figures {
            elapsed: ticks.in_ns(sums.own - probe + uncharged.elapsed),
            application: ticks.in_ns(application + uncharged.application),
            calls: sums.calls,
            probe: ticks.in_ns(probe),
            counted: std::array::from_fn(counted),
            ..Figures::default()
        }
    }
}

/// One call's length, from the signed ticks that a node has for it.
pub fn duration_ns(ticks_with_cost: u64, header: &Header, ticks: &Ticks) -> u64 {
    let length = (ticks_with_cost as i64).saturating_sub_unsigned(plausible_cost(header.cost.inner.get()));
    ticks.in_ns(length.clamp(0, ticks.most_plausible() as i64) as u64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use vesper_kernel::shared::SharedMemory;
    use vesper_protocol::area::Area;

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_parts_of_a_time_add_up(
            [own, off_core, user, kernel] in [0..1u64 << 34, 0..1u64 << 34, 0..3u64, 0..3u64],
            [calls, calls_made, cost] in [0..1u64 << 28, 0..1u64 << 28, 0..60u64],
        ) {
            let (memory, _) = SharedMemory::new("test", Area::NODES_OFFSET).unwrap();
            let (header, node, ticks) = (Area::new(memory.words()).unwrap().header, Node::default(), Ticks::measure(false));
            header.cost.inner.set(cost);
            header.cost.outer.set(cost / 2);
            let sums = Sums { calls, timed_calls: calls, own, off_core, interrupts: Interrupts { user, kernel } };
            let measured = Measured { node: &node, pool: Pool { sums, calls_made }, usual_kernel_share: 0.0, uncharged: Uncharged::default() };
            let Figures { elapsed, application, probe, .. } = measured.figures(header, &ticks);
            prop_assert!(ticks.in_ns(own).abs_diff(elapsed + probe) <= 1);
            prop_assert_eq!(probe, ticks.in_ns(own.min(calls * cost + calls_made * (cost / 2))));
            let on_core = elapsed.saturating_sub(ticks.in_ns(off_core));
            match (user, kernel) {
                (_, 0) => prop_assert!(application.abs_diff(on_core) <= 1),
                (0, _) => prop_assert_eq!(application, 0),
                _ => prop_assert!(application <= on_core),
            }
        }
    }
}
