//! The copies do what the originals did, and their counts are exact.

use vesper_protocol::Plain;
use vesper_protocol::probes::{ModuleHeader, Origin, PT_VESPER};
use vesper_rewriter::{Choice, Obstacle, Plan, Survey};

use crate::workshop::{Instrumented, Workshop, function_names, succeed};

pub const CALLS: [(&str, u64); 15] = [
    ("main", 1),
    ("fib", 177),
    ("twice", 16),
    ("maybe_twice", 10),
    ("is_even", 501),
    ("is_odd", 500),
    ("choose", 10),
    ("complain", 1),
    ("interpret", 1),
    ("through", 10),
    ("length_of", 10),
    ("mix", 10),
    ("total", 1),
    ("@strlen", 10),
    ("@printf", 1),
];

const EXCEPTIONS: [(&str, u64); 8] = [
    ("once", 4),
    ("specified", 10),
    ("rethrows", 10),
    ("guarded", 10),
    ("cleaned", 10),
    ("ends_in_call", 8),
    ("fail", 8),
    ("main", 1),
];

/// Checks it with its symbols, and again without.
fn check_both_ways(workshop: &Workshop, compiler: &str, source: &str, expected: &[(&str, u64)]) {
    println!("{compiler}");
    let original = workshop.build(compiler, &[source], "original");
    let named = workshop.instrument(&original, "instrumented");
    workshop.compare(&original, &named, &["1000"]).expect(expected).expect_balance();
    workshop.tool("strip original");
    let stripped = Instrumented { names: named.names, ..workshop.instrument(&original, "instrumented") };
    workshop.compare(&original, &stripped, &["1000"]).expect(expected).expect_balance();
    let is_cold = |address: &&u64| stripped.names.get(address).is_some_and(|name| name.ends_with(".cold"));
    assert_eq!(stripped.account.probed.iter().find(is_cold), None);
}

#[test]
fn counts_are_exact_with_each_compiler_and_linker() {
    let workshop = Workshop::new();
    for compiler in [
        "gcc -fuse-ld=bfd",
        "gcc -fuse-ld=bfd -no-pie -fno-pie",
        "gcc -fuse-ld=bfd -fcf-protection=full -Wl,-z,ibtplt,-z,now",
        "gcc -fuse-ld=bfd -fno-plt -Wl,-z,pack-relative-relocs",
        "gcc -fuse-ld=bfd -O0 -Wl,-z,noseparate-code,--hash-style=sysv",
        "gcc -fuse-ld=gold -fno-omit-frame-pointer",
        "gcc -fuse-ld=lld -O3 -no-pie -fno-pie -fcf-protection=full -Wl,-z,force-ibt",
        "gcc -fuse-ld=mold",
        "clang -fuse-ld=lld -Os",
        "clang -fuse-ld=lld -no-pie -fno-pie -fno-plt",
        "clang -fuse-ld=mold -Os -no-pie -fno-pie -fcf-protection=full",
        "clang -fuse-ld=bfd -O0",
    ] {
        check_both_ways(&workshop, compiler, "calls.c", &CALLS);
    }
}

#[test]
fn a_function_that_is_never_called_by_name_is_not_taken_for_its_cold_part() {
    let workshop = Workshop::new();
    let expected = [("framed", 100), ("frameless", 100), ("jumped_to", 200), ("rarely", 60)];
    for compiler in ["gcc", "gcc -no-pie -fno-pie", "gcc -fuse-ld=lld -ffunction-sections"] {
        check_both_ways(&workshop, compiler, "cold_parts.c", &expected);
        let bytes = workshop.read("original");
        let survey = Survey::of(&bytes).unwrap();
        let split = (0..survey.functions().len()).filter(|&of| survey.ranges_of(of).count() == 2);
        assert_eq!(split.count(), 3, "{compiler}");
    }
}

#[test]
fn tail_recursion_does_not_grow_the_stack() {
    let (_, counts) = Workshop::new().check("clang -Os", &["calls.c"]);
    counts.expect(&[("is_even", 5_000_001), ("is_odd", 5_000_000)]).expect_balance();
}

#[test]
fn exceptions_are_caught() {
    let workshop = Workshop::new();
    for compiler in [
        "g++",
        "g++ -no-pie -fno-pie -fuse-ld=lld",
        "g++ -O0 -fcf-protection=full",
        "clang++ -fuse-ld=lld",
        "clang++ -no-pie -fno-pie -Os -fuse-ld=mold",
    ] {
        let expected = [&EXCEPTIONS[..], &[("@__cxa_throw", 8), ("@__cxa_rethrow", 2)]].concat();
        check_both_ways(&workshop, &format!("{compiler} -std=c++14"), "exceptions.cpp", &expected);
    }
}

#[test]
fn exceptions_pass_through_a_rewritten_unwinder() {
    let (_, counts) =
        Workshop::new().check("g++ -std=c++14 -static-libstdc++ -static-libgcc", &["exceptions.cpp"]);
    counts.expect(&EXCEPTIONS).expect(&[("__cxa_throw", 8)]);
}

#[test]
fn landing_pads_may_lie_in_another_part() {
    let workshop = Workshop::new();
    for compiler in ["clang++", "clang++ -O0"] {
        let (_, counts) =
            workshop.check(&format!("{compiler} -std=c++14 -fbasic-block-sections=all"), &["exceptions.cpp"]);
        counts.expect(&EXCEPTIONS).expect_balance();
    }
}

#[test]
fn jumps_into_the_original_are_harmless() {
    let workshop = Workshop::new();
    for compiler in ["gcc", "gcc -no-pie -fno-pie -fcf-protection=full"] {
        let (_, counts) = workshop.check(compiler, &["nested.c"]);
        counts.expect(&[("outer", 5), ("inner", 20), ("catches", 5), ("jump_back", 5), ("counted", 10)]);
    }
}

#[test]
fn rust_keeps_its_panics_and_bcmp_is_counted() {
    let (_, counts) = Workshop::new().check("rustc --edition=2024 -Copt-level=3", &["words.rs"]);
    counts.expect(&[("count_matches", 1), ("pick", 6), ("dropped", 6)]).expect_balance();
    // The standard library makes a few calls of its own.
    assert!((100_000..100_020).contains(&counts.of("@bcmp")), "{counts:?}");
}

#[test]
fn assembly_is_probed_only_where_that_is_safe() {
    let (instrumented, counts) = Workshop::new().check("gcc", &["assembly.c", "assembly.s"]);
    let obstacles = [
        ("calls_itself_inside", Obstacle::InnerCall),
        ("cramped", Obstacle::TooShort),
        ("entered_and_loops", Obstacle::EntryIsTarget),
        ("entered_at_3", Obstacle::EntryIsTarget),
        ("entered_without_cfi", Obstacle::EntryIsTarget),
        ("fills_red_zone", Obstacle::NoScratch),
        ("has_no_cfi", Obstacle::NoUnwindTable),
        ("is_read", Obstacle::ReadAsData),
        ("returns_flags", Obstacle::PrivateConvention),
        ("takes_flags", Obstacle::PrivateConvention),
        ("takes_red_zone", Obstacle::PrivateConvention),
    ];
    let found: Vec<_> =
        instrumented.unprobed().into_iter().map(|(name, reason)| (name, reason.to_owned())).collect();
    assert_eq!(found, obstacles.map(|(name, obstacle)| (name, obstacle.to_string())));
    let probed = "loops_at_3 loops_at_0 enters_at_3 entered_in_middle enters_middle enters_loop padded tests_flags \
        passes_red_zone jumps_with_state counts_in_rcx falls_through reads_code calls_through_stack";
    counts.expect(&probed.split(' ').map(|name| (name, 5)).collect::<Vec<_>>());
    counts.expect(&[("fallen_into", 10), ("@labs", 10)]);
}

#[test]
fn small_functions_call_nothing_and_have_no_loop() {
    let workshop = Workshop::new();
    workshop.build("gcc", &["assembly.c", "assembly.s"], "original");
    let bytes = workshop.read("original");
    let (survey, names) = (Survey::of(&bytes).unwrap(), function_names(&bytes));
    let is_small = |name| survey.functions().iter().find(|of| names[&of.address] == name).unwrap().is_small;
    assert_eq!(["padded", "fallen_into", "entered_in_middle"].map(is_small), [true; 3]);
    assert_eq!(
        ["loops_at_0", "loops_at_3", "passes_red_zone", "tests_flags", "main"].map(is_small),
        [false; 5]
    );
}

#[test]
fn any_choice_of_functions_keeps_counts_exact() {
    let workshop = Workshop::new();
    let original = workshop.build("gcc", &["calls.c"], "original");
    let bytes = workshop.read("original");
    let (survey, names) = (Survey::of(&bytes).unwrap(), function_names(&bytes));
    for seed in (1..=8u64).map(|round| round.wrapping_mul(0x9e37_79b9_7f4a_7c15)) {
        let kinds = [Choice::Probe, Choice::Probe, Choice::Small, Choice::Excluded];
        let choices: Vec<_> =
            (0..survey.functions().len()).map(|at| kinds[(seed >> (2 * at)) as usize % 4]).collect();
        let plan = Plan { insertions: &[], choices: &choices, seed, runtime: None };
        let rewritten = survey.rewrite(&plan).unwrap();
        assert!(rewritten.bytes == Survey::of(&bytes).unwrap().rewrite(&plan).unwrap().bytes);
        let account = rewritten.account;
        assert_eq!(account.probed.len() + (account.small + account.excluded) as usize, choices.len());

        let probed: Vec<_> =
            account.probed.iter().map(|address| names[address].split('.').next().unwrap()).collect();
        let functions = CALLS.iter().filter(|(name, _)| !name.starts_with('@'));
        let expected: Vec<_> =
            functions.map(|&(name, count)| (name, count * u64::from(probed.contains(&name)))).collect();
        let path = workshop.write("instrumented", &rewritten.bytes);
        let instrumented = Instrumented { path, account, names: names.clone() };
        workshop.compare(&original, &instrumented, &["1000"]).expect(&expected);
    }
}

#[test]
fn every_new_instruction_can_be_unwound() {
    let workshop = Workshop::new();
    let stepper = workshop.build("gcc -shared -fPIC -mno-red-zone", &["stepper.c"], "stepper.so");
    for compiler in ["gcc", "gcc -O0 -fcf-protection=full", "clang -Os -no-pie -fno-pie"] {
        let instrumented =
            workshop.instrument(&workshop.build(compiler, &["calls.c"], "original"), "instrumented");
        let output =
            workshop.record(workshop.command(&instrumented.path).arg("4").env("LD_PRELOAD", &stepper));
        let report = String::from_utf8(output.stderr).unwrap();
        let (whole, cut) = report.split_once(' ').expect(compiler);
        assert!(whole.parse::<u32>().unwrap() > 3000 && cut == "0", "{compiler}: {report}");
    }
}

#[test]
fn no_probe_runs_while_the_gate_is_closed() {
    let workshop = Workshop::new();
    let (instrumented, counts) = workshop.check("gcc", &["allocating.c"]);
    counts.expect(&[("main", 1)]);
    assert!(workshop.record(workshop.command(&instrumented.path).env("GATE_CLOSED", "1")).status.success());
    assert!(!workshop.read("counts").is_empty() && workshop.counts(&instrumented).0.is_empty());
}

#[test]
fn origins_lead_return_addresses_back() {
    let workshop = Workshop::new();
    let original = workshop.build("gcc -no-pie -fno-pie", &["returns.c"], "original");
    let instrumented = workshop.instrument(&original, "instrumented");
    let image = vesper_image::Image::from_bytes(workshop.read("instrumented")).unwrap();
    assert_eq!(vesper_rewriter::Account::read(&image), Some(instrumented.account.clone()));

    let header = image.read(image.segment_address(PT_VESPER).unwrap(), size_of::<ModuleHeader>());
    let (header, _) = ModuleHeader::split_from(&header).unwrap();
    let table = image
        .read(vesper_image::ImageAddress(header.origins), header.origin_count as usize * size_of::<Origin>());
    let origins: Vec<_> =
        table.chunks(size_of::<Origin>()).map(|of| Origin::split_from(of).unwrap().0).collect();
    assert!(origins.is_sorted_by(|low, high| low.copy <= high.copy));
    let account = &instrumented.account;
    let (first_import, mut imports) = (account.first_key + account.probed.len() as u32, Vec::new());
    for origin in origins.iter().filter(|origin| origin.key != 0) {
        let original = header.code_start - u64::from(origin.original);
        let function = account.probed.partition_point(|&start| start < original) - 1;
        assert_eq!(origin.key, account.first_key + function as u32);
        imports
            .extend(origin.import.checked_sub(first_import).map(|of| &account.imports[of as usize].symbol));
    }
    assert!(imports.contains(&&b"printf".to_vec()), "{imports:?}");
    let original_of = |address: u64| {
        let origin =
            origins.iter().rfind(|origin| header.code_start + u64::from(origin.copy) <= address).unwrap();
        header.code_start - u64::from(origin.original)
    };
    let addresses = |path| -> Vec<u64> {
        succeed(&mut workshop.command(path)).lines().map(|line| line.parse().unwrap()).collect()
    };
    let mapped: Vec<u64> = addresses(&instrumented.path).into_iter().map(original_of).collect();
    assert_eq!((mapped.len(), mapped), (3, addresses(&original)));
}
