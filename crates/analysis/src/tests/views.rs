use insta::assert_snapshot;

use super::*;
use crate::TreeOptions;

fn tree(profile: &Profile, filter: Filter, options: TreeOptions) -> String {
    filtered(profile, filter, |selection| {
        let rows = selection.call_tree(options).unwrap().rows;
        let lines = rows.iter().map(|row| {
            let folded: String = row.folded.iter().map(|function| format!(" +{}", function.name)).collect();
            format!("{}{}{folded}\n", "  ".repeat(row.depth), shown(&row.row))
        });
        lines.collect()
    })
}

fn functions(profile: &Profile) -> Vec<String> {
    whole(profile, |selection| selection.functions(None).unwrap().iter().map(shown).collect())
}

#[test]
fn inlined_copies_join_their_only_original() {
    let profile = app(&[("main|hash", 4), ("main;hash", 2), ("main|mix", 1)]);
    assert_eq!(functions(&profile), ["hash 6/6", "mix (inlined) 1/1", "main 7/0"]);
}

#[test]
fn functions_that_demangle_alike_stay_apart() {
    let mut profile = app(&[("main;sort", 4), ("main;other", 2), ("main|sort", 1)]);
    profile.symbols.functions[2].name = "sort".into();
    assert_eq!(functions(&profile), ["sort 4/4", "sort 2/2", "sort (inlined) 1/1", "main 7/0"]);
}

#[test]
fn locations_without_symbols_are_named_by_address() {
    let mut profile = app(&[("[truncated];libc!read", 3)]);
    profile.symbols = Default::default();
    assert_eq!(functions(&profile), ["libc+0x1001 3/3", "[truncated] 3/0"]);
}

#[test]
fn trimming_and_folding_keep_the_program_and_the_truncation_visible() {
    let profile = app(&[
        ("start;main;a;a;a", 60),
        ("start;main;a", 10),
        ("start;main;b", 28),
        ("start;main;c", 1),
        ("[truncated];d", 1),
    ]);
    let options = TreeOptions { trim: Some(2.0), fold: Some(1.0), ..TreeOptions::default() };
    assert_snapshot!(tree(&profile, Filter::default(), options), @r"
    app 100/0
      start 99/0 +main
        a 70/70 +a +a
        b 28/28
      [truncated] 1/0
    ");
}

#[test]
fn a_limit_keeps_the_heaviest_rows_of_a_tree() {
    let profile = app(&[("a;x", 5), ("a;y", 1), ("b", 4), ("[truncated];z", 1)]);
    assert_snapshot!(tree(&profile, Filter::default(), TreeOptions { limit: Some(5), ..TreeOptions::default() }), @r"
    app 11/0
      a 6/0
        x 5/5
      b 4/4
      [truncated] 1/0
    ");
}

#[test]
fn trees_can_be_rerooted_and_inverted() {
    let profile = app(&[("main;a;f;f;g", 5), ("main;b;f", 3), ("main", 1)]);
    let reshaped = |root, invert| {
        tree(&profile, Filter::default(), TreeOptions { root, invert, ..TreeOptions::default() })
    };
    assert_snapshot!(reshaped(spec("f"), false), @r"
    f 8/3
      f 5/0
        g 5/5
    ");
    assert_snapshot!(reshaped(spec("f"), true), @r"
    f 8/3
      a 5/0
        main 5/0
      b 3/0
        main 3/0
    ");
    assert!(reshaped(None, true).ends_with("  f 3/3\n    b 3/0\n      main 3/0\n  main 1/1\n"));
}

#[test]
fn just_my_code_charges_libraries_to_their_caller() {
    let profile = app(&[
        ("libc!start;main;libc!qsort;compare", 5),
        ("libc!start;main;libc!qsort;[kernel]", 4),
        ("[truncated];libc!x", 2),
        ("libc!start", 1),
    ]);
    assert_snapshot!(tree(&profile, Filter { just_my_code: true, ..Filter::default() }, TreeOptions::default()), @r"
    app 12/0
      main 9/4
        compare 5/5
      [truncated] 2/0
        [other code] 2/2
      [other code] 1/1
    ");
}

#[test]
fn the_hot_path_stops_where_the_work_is_done_or_divides() {
    let hot = |stacks: &[(&str, u64)], root: Option<Spec>| {
        whole(&app(stacks), |selection| {
            let hot = selection.hot_path(root.as_ref()).unwrap();
            [hot.path, hot.branches]
                .map(|rows| rows.iter().map(|row| &*row.function.name).collect::<Vec<_>>().join(" "))
        })
    };
    assert_eq!(hot(&[("main;a", 6), ("main;a;b", 4)], None), ["app main a", "b"]);
    let divided = [("main;a", 4), ("main;b;x", 3), ("main;c", 2)];
    assert_eq!(hot(&divided, None), ["app main", "a b c"]);
    assert_eq!(hot(&divided, spec("b")), ["b x", ""]);
}

#[test]
fn each_pair_of_caller_and_callee_counts_once_for_a_stack() {
    let profile = app(&[("main;a;b;a;b;a;c", 10), ("main|wrap;a", 2)]);
    let rows = whole(&profile, |selection| {
        let rows = selection.caller_callee(spec("a").as_ref(), None).unwrap().rows;
        rows.iter().map(|call| format!("{} {}\n", call.role.name(), shown(&call.row))).collect::<String>()
    });
    assert_snapshot!(rows, @r"
    caller main 10/0
    caller b 10/0
    caller wrap (inlined) 2/2
    function a 12/2
    callee c 10/10
    callee b 10/0
    ");
}

#[test]
fn kernel_time_has_its_own_row_and_is_in_the_total_of_the_line_that_caused_it() {
    let profile = app(&[("main@3;[kernel]", 5), ("main@3", 1), ("main@4|mix@9", 2)]);
    let lines = whole(&profile, |selection| {
        let lines = selection.lines(None).unwrap();
        lines.iter().map(|line| format!("{:?} {}", line.line, shown(&line.row))).collect::<Vec<_>>()
    });
    assert_eq!(
        lines,
        ["None [kernel] 5/5", "Some(9) mix (inlined) 2/2", "Some(3) main 6/1", "Some(4) main 2/0"]
    );
    let instructions = whole(&profile, |selection| {
        let rows = selection.instructions(spec("main").as_ref()).unwrap();
        rows.iter().map(|instruction| shown(&instruction.row)).collect::<Vec<_>>()
    });
    assert_eq!(instructions, ["mix (inlined) 2/2", "main 6/1"]);
}

#[test]
fn processes_form_a_tree_and_an_exec_keeps_its_parent() {
    let sketch = Sketch::launch("/bin/sh")
        .spawn(0, "/bin/env")
        .spawn(0, "/bin/true")
        .exec(1, "/src/app")
        .samples("main", 3);
    let rows = whole(&sketch.finish(), |selection| {
        let rows = selection.processes();
        rows.iter()
            .map(|row| (row.depth, row.process.pid, row.parent_pid, row.figures.inclusive[0]))
            .collect::<Vec<_>>()
    });
    assert_eq!(
        rows,
        [(0, 100, None, 3), (1, 101, Some(100), 3), (2, 101, Some(100), 3), (1, 102, Some(100), 0)]
    );
}

#[test]
fn a_stack_100_000_deep_with_work_at_every_level_is_no_trouble() {
    let mut sketch = Sketch::launch("/src/app").samples(&vec!["down"; 100_000].join(";"), 1);
    let slice = &mut sketch.update.slices[0];
    (slice.paths, slice.threads, slice.columns[0].values) =
        ((0..100_000).collect(), vec![0; 100_000], vec![1; 100_000]);
    let profile = sketch.finish();
    assert_eq!(functions(&profile), ["down 100000/100000"]);
    whole(&profile, |selection| {
        assert_eq!(selection.call_tree(TreeOptions::default()).unwrap().rows.len(), 100_001);
        let inverted = selection.call_tree(TreeOptions { invert: true, ..TreeOptions::default() }).unwrap();
        assert_eq!(inverted.depth_limit, Some(inverted.rows.len() - 2));
        assert_eq!(selection.hot_path(None).unwrap().path.len(), 100_001);
        assert_eq!(selection.summary(None, None).unwrap().hot_path.path.len(), 75_002);
    });
}
