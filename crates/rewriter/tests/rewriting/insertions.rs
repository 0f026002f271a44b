//! Where the sites of inserted calls stand among the probes.

use vesper_protocol::api::{Call, Control};
use vesper_protocol::switch::Level;
use vesper_rewriter::Position::{After, Before, Bottom, Top};
use vesper_rewriter::{Choice, Inserted, Plan, Position, Survey};

use crate::workshop::{Instrumented, Workshop, function_names};

pub const EVERYWHERE: [(Position, Control); 4] = [
    (After, Control::Mark(4)),
    (Bottom, Control::Mark(3)),
    (Top, Control::Mark(2)),
    (Before, Control::Mark(1)),
];

/// Puts the calls into each function of the file `original` that `is_chosen`, and probes those or all.
pub fn insert(
    workshop: &Workshop,
    is_chosen: impl Fn(&str) -> bool,
    calls: &[(Position, Control)],
    others: Choice,
) -> Instrumented {
    let bytes = workshop.read("original");
    let (survey, names) = (Survey::of(&bytes).unwrap(), function_names(&bytes));
    let (mut choices, mut insertions) = (vec![others; survey.functions().len()], Vec::new());
    for (function, of) in survey.functions().iter().enumerate() {
        if names.get(&of.address).is_some_and(|name| is_chosen(name)) {
            choices[function] = Choice::Probe;
            insertions.extend(calls.iter().map(|&(position, control)| Inserted {
                function,
                position,
                control,
            }));
        }
    }
    let rewritten =
        survey.rewrite(&Plan { choices: &choices, insertions: &insertions, seed: 1, runtime: None }).unwrap();
    Instrumented { path: workshop.write("instrumented", &rewritten.bytes), account: rewritten.account, names }
}

/// The sites that run when the function alone is probed. A mark shows as its id.
fn sites(workshop: &Workshop, function: &str, calls: &[(Position, Control)], variables: &[&str]) -> String {
    let instrumented = insert(workshop, |name| name == function, calls, Choice::Excluded);
    workshop.compare(&workshop.path("original"), &instrumented, &[]);
    let mut command = workshop.command(&instrumented.path);
    let output = workshop.record(command.env("TRACE", "1").envs(variables.iter().map(|name| (name, "1"))));
    let site = |&[probe, argument]: &[[u8; 4]; 2]| {
        let control = match Control::decode(u32::from_le_bytes(argument)) {
            Some(Control::Mark(id)) => id.to_string(),
            Some(Control::Switch(call, _)) => format!("{call:?}"),
            None => String::new(),
        };
        match probe[0] {
            5 => control,
            6 => format!("later:{control}"),
            other => ["enter", "leave", "call", "tail", "resume"][usize::from(other)].to_owned(),
        }
    };
    output.stderr.as_chunks().0.as_chunks().0.iter().map(site).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_position_is_met_once_on_every_way_out() {
    let workshop = Workshop::new();
    for compiler in ["gcc", "clang -fcf-protection=full -fno-plt"] {
        workshop.build(compiler, &["exits.c"], "original");
        for (function, expected) in [
            ("returns", "1 enter 2 3 leave 4"),
            ("loops", "1 enter 2 3 leave 4"),
            ("jumps", "1 enter 2 leave later:3 later:4"),
            ("jumps_through", "1 enter 2 leave later:3 later:4"),
            ("jumps_to_import", "1 enter 2 leave later:3 later:4 tail"),
        ] {
            assert_eq!(sites(&workshop, function, &EVERYWHERE, &[]), expected, "{compiler}: {function}");
        }
        assert_eq!(sites(&workshop, "returns", &EVERYWHERE, &["GATE_CLOSED"]), "1 2 3 4");
    }
}

#[test]
fn a_conditional_tail_jump_takes_any_number_of_calls() {
    let workshop = Workshop::new();
    workshop.build("gcc", &["exits.c"], "original");
    let calls = (1..=6).map(|id| (Bottom, Control::Mark(id))).collect::<Vec<_>>();
    let expected = "1 2 3 4 5 6 later:1 later:2 later:3 later:4 later:5 later:6";
    assert_eq!(sites(&workshop, "may_jump", &calls, &["GATE_CLOSED"]), expected);
}

#[test]
fn suspend_comes_before_start_and_resume_after_stop() {
    let workshop = Workshop::new();
    workshop.build("gcc", &["exits.c"], "original");
    let calls = [(Top, Call::Start), (Bottom, Call::Resume), (Bottom, Call::Stop), (Top, Call::Suspend)];
    let calls = calls.map(|(position, call)| (position, Control::Switch(call, Level::Process)));
    assert_eq!(sites(&workshop, "returns", &calls, &[]), "enter Suspend Start Stop Resume leave");
}

#[test]
fn calls_in_every_function_change_nothing_and_pair_up() {
    let workshop = Workshop::new();
    for compiler in ["gcc", "gcc -O0", "clang -Os"] {
        let original = workshop.build(compiler, &["calls.c"], "original");
        let instrumented = insert(&workshop, |_| true, &EVERYWHERE, Choice::Probe);
        let counts = workshop.compare(&original, &instrumented, &["100"]);
        counts.expect(&[("fib", 177)]).expect_balance();
        let entries: u64 = instrumented
            .account
            .probed
            .iter()
            .filter_map(|at| counts.0.get(instrumented.names.get(at)?))
            .sum();
        counts.expect(&[("control", 4 * entries)]);
    }
}
