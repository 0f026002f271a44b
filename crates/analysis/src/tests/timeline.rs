use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sketch::Sketch;
use crate::{Analysis, Filter, Heat, TreeOptions};

#[test]
fn lanes_show_when_each_thread_ran() {
    let sketch = Sketch::launch("/bin/app").samples("main;a", 30).thread("worker").samples("run;b", 10);
    let profile = sketch.finish();
    let analysis = Analysis::new(&profile);
    let timeline = analysis.select(&Filter::default(), None).unwrap().timeline(2, 10);
    let lanes: Vec<_> = timeline
        .lanes
        .iter()
        .map(|lane| (lane.thread.map(|thread| &*thread.name), &lane.values[..]))
        .collect();
    assert_eq!(
        lanes,
        [(None, &[20.0, 20.0][..]), (Some("app"), &[20.0, 10.0]), (Some("worker"), &[0.0, 10.0])]
    );
}

#[test]
fn a_line_that_functions_share_counts_each_stack_once() {
    let profile = Sketch::launch("/bin/app").samples("main@3;a@7|b@7", 5).samples("main@3;a@7", 2).finish();
    let analysis = Analysis::new(&profile);
    let rows = analysis.select(&Filter::default(), None).unwrap().lines_of_file("/src/app.c");
    let figures: Vec<_> =
        rows.iter().map(|at| (at.line, at.row.figures.inclusive[0], at.row.figures.exclusive[0])).collect();
    assert_eq!(figures, [(Some(3), 7, 0), (Some(7), 7, 7)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn buckets_add_up_and_hot_rows_are_the_hot_path(
        stacks in prop::collection::vec(("[abc](;[abc]){0,4}", 1..40u64), 1..12),
        buckets in 1..50usize,
    ) {
        let sketch = stacks.iter().fold(Sketch::launch("/bin/app"), |sketch, (stack, count)| sketch.samples(stack, *count));
        let profile = sketch.finish();
        let analysis = Analysis::new(&profile);
        let selection = analysis.select(&Filter::default(), None).unwrap();
        let sum: f64 = selection.timeline(buckets, 1).all.iter().sum();
        prop_assert!((sum - stacks.iter().map(|(_, count)| *count as f64).sum::<f64>()).abs() < 1e-6);

        let rows = selection.call_tree_of(None, TreeOptions::default()).rows;
        let hot = rows.into_iter().enumerate().take_while(|(index, row)| row.depth == *index && row.heat == Heat::Hot);
        prop_assert_eq!(hot.map(|(_, row)| row.row).collect::<Vec<_>>(), selection.hot_path(None).unwrap().path);
    }
}
