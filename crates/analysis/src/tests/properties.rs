use proptest::prelude::*;

use super::*;
use crate::{Figures, TreeOptions};

type Stacks = Vec<(Vec<&'static str>, u64, bool)>;

/// Each stack with its samples, and whether a new process starts before it.
fn stacks() -> impl Strategy<Value = Stacks> {
    let frames = ["a@1", "a@2", "b@5", "b@6|c@9", "c@9", "libc!d", "libc!e|d", "[kernel]", "[truncated]"];
    let stack = prop::collection::vec(prop::sample::select(frames.to_vec()), 1..8);
    prop::collection::vec((stack, 1..50u64, prop::bool::weighted(0.2)), 1..20)
}

fn sketched(stacks: &Stacks) -> Profile {
    let add = |sketch: Sketch, (frames, count, spawns): &(Vec<&str>, u64, bool)| {
        let sketch = if *spawns { sketch.spawn(0, &format!("/src/helper{}", count % 2)) } else { sketch };
        sketch.samples(&frames.join(";"), *count)
    };
    stacks.iter().fold(Sketch::launch("/src/app"), add).finish()
}

fn own_sum<R>(rows: &[R], figures: impl Fn(&R) -> &Figures) -> u64 {
    rows.iter().map(|row| figures(row).exclusive[0]).sum()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn own_values_add_up_to_the_total_in_every_view(stacks in stacks(), just_my_code: bool) {
        let total: u64 = stacks.iter().map(|(_, count, _)| count).sum();
        let sums = filtered(&sketched(&stacks), Filter { just_my_code, ..Filter::default() }, |selection| {
            let tree = |invert, fold| selection.call_tree(TreeOptions { invert, fold, ..TreeOptions::default() }).unwrap().rows;
            [
                own_sum(&selection.functions(None).unwrap(), |row| &row.figures),
                own_sum(&selection.modules(), |row| &row.figures),
                own_sum(&selection.lines(None).unwrap(), |line| &line.row.figures),
                own_sum(&selection.instructions(None).unwrap(), |instruction| &instruction.row.figures),
                own_sum(&selection.processes(), |row| &row.figures),
                own_sum(&tree(false, None), |node| &node.row.figures),
                own_sum(&tree(false, Some(30.0)), |node| &node.row.figures),
                own_sum(&tree(true, Some(30.0)), |node| &node.row.figures),
            ]
        });
        prop_assert_eq!(sums, [total; 8]);
    }

    #[test]
    fn a_function_counts_once_for_each_stack_that_holds_it(stacks in stacks()) {
        whole(&sketched(&stacks), |selection| {
            for row in selection.functions(None).unwrap() {
                let is_it = |frame: &&str| frame.split(['|', '!', '@']).any(|name| name == row.function.name);
                let expected = stacks.iter().filter(|(frames, ..)| frames.iter().any(is_it)).map(|(_, count, _)| count);
                assert_eq!(row.figures.inclusive[0], expected.sum::<u64>(), "{}", row.function.name);
            }
        });
    }

    #[test]
    fn a_node_is_its_own_work_and_its_children(stacks in stacks()) {
        whole(&sketched(&stacks), |selection| {
            let rows = selection.call_tree(TreeOptions::default()).unwrap().rows;
            for (index, node) in rows.iter().enumerate() {
                let children = rows[index + 1..].iter().take_while(|row| row.depth > node.depth).filter(|row| row.depth == node.depth + 1);
                let beneath: u64 = children.map(|child| child.row.figures.inclusive[0]).sum();
                assert_eq!(node.row.figures.inclusive[0], node.row.figures.exclusive[0] + beneath);
            }
        });
    }
}
