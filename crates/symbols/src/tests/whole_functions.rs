//! Locations that stand for a whole function, as an instrumented profile has them.

use std::fs;

use vesper_profile::{Function, ProbedModule, Profile, Site};

use super::*;
use crate::FunctionNames;

fn build(compiler: &str) -> Workshop {
    Workshop::new(&format!(
        "{compiler} -O2 -g -ffunction-sections -c $SOURCES/twice.c -o one.o
         {compiler} -O2 -g -ffunction-sections -c $SOURCES/twice.c -o two.o -DSECOND
         {compiler} one.o two.o -Wl,--gc-sections -o a"
    ))
}

fn whole(loaded: &mut Loaded, address: u64) -> (Function, Site) {
    let mut added =
        loaded.symbolizer.describe(&[Location { module: 0, address, kind: LocationKind::Function }]);
    loaded.symbols.functions.extend(added.functions);
    let site = added.sites.remove(0);
    let [frame] = &site.frames[..] else { panic!("{site:?}") };
    (loaded.symbols.functions[frame.function as usize].clone(), site)
}

/// For each function of this name, in rising order.
fn inlined_at(workshop: &Workshop, loaded: &mut Loaded, name: &str) -> Vec<u32> {
    let listing = workshop.run(&format!("nm a | sed -n 's/ [tT] {name}$//p'"));
    let starts = listing.lines().map(|hex| u64::from_str_radix(hex, 16).unwrap());
    let mut counts: Vec<_> = starts.map(|start| whole(loaded, start).0.inlined_at).collect();
    counts.sort();
    counts
}

fn names_of(path: &Path) -> FunctionNames {
    FunctionNames::new(Arc::new(crate::search::open(path).unwrap()), path)
}

#[test]
fn a_function_is_one_frame_at_its_declaration_and_counts_its_inlined_copies() {
    for compiler in ["gcc", "clang", "gcc -gsplit-dwarf", "gcc -gdwarf-4"] {
        let workshop = build(compiler);
        let mut loaded = workshop.load("a");
        loaded.symbolizer.count_inlining(0);

        let (first, site) = whole(&mut loaded, workshop.symbol("a", "first").start);
        let declared = Some(marked("twice.c", "first is declared").1);
        assert_eq!((&*first.name, first.line, site.frames[0].line), ("first", declared, declared));
        assert!(site.instruction.is_some() && first.inlined_at == 0, "{compiler}: {site:?}");

        assert_eq!(inlined_at(&workshop, &mut loaded, "shared"), [3], "{compiler}");
        assert_eq!(inlined_at(&workshop, &mut loaded, "local"), [1, 2], "{compiler}");
    }
}

#[test]
fn with_line_tables_only_namesakes_are_told_apart_by_their_lines() {
    let workshop = Workshop::new(
        "clang -O2 -gline-tables-only -ffunction-sections -c $SOURCES/twice.c -o one.o
         clang -O2 -gline-tables-only -ffunction-sections -c $SOURCES/twice.c -o two.o -DSECOND
         clang one.o two.o -Wl,--gc-sections -o a",
    );
    let mut loaded = workshop.load("a");
    loaded.symbolizer.count_inlining(0);
    assert_eq!(inlined_at(&workshop, &mut loaded, "shared"), [3]);
    assert_eq!(inlined_at(&workshop, &mut loaded, "local"), [1, 2]);
}

#[test]
fn a_slot_is_named_after_its_import() {
    let workshop = build("gcc");
    let slot = workshop.run("objdump -R a | sed -n 's/ .* strlen.*//p'");
    let (function, site) = whole(&mut workshop.load("a"), u64::from_str_radix(slot.trim(), 16).unwrap());
    assert_eq!((&*function.name, site.instruction), ("strlen", None));
}

#[test]
fn a_system_librarys_exports_have_the_names_that_callers_write() {
    let c = "read write open close memcmp memcpy memmove memset strlen strchr strcmp malloc calloc realloc free puts \
             printf fopen fwrite strtol strdup lseek signal fork mmap time qsort nanosleep pthread_mutex_lock _exit";
    let c: Vec<_> = c.split(' ').map(|name| (name, name)).collect();
    let cpp = [("_Znwm", "operator new(unsigned long)"), ("_ZdlPv", "operator delete(void*)")];
    let maths = ["sqrt", "sin", "pow", "floor", "exp"].map(|name| (name, name));
    for (library, symbols) in [("libc.so.6", &c[..]), ("libstdc++.so.6", &cpp), ("libm.so.6", &maths)] {
        let workshop = Workshop::new(&format!("ln -s $(gcc -print-file-name={library}) library"));
        let (mut loaded, names) = (workshop.load("library"), names_of(&workshop.path("library")));
        let exports = workshop.run("nm -D --defined-only library");
        for (symbol, name) in symbols {
            let line = exports.lines().find(|line| line.contains(&format!(" {symbol}@@"))).expect(symbol);
            let address = u64::from_str_radix(&line[..16], 16).unwrap();
            assert_eq!([&whole(&mut loaded, address).0.name, &names.name(address)], [name, name]);
        }
    }
}

#[test]
fn names_before_a_run_come_from_a_debug_file_or_else_the_address() {
    let workshop = build("gcc");
    let first = workshop.symbol("a", "first").start;
    workshop.run("strip a -o bare");
    let bare = names_of(&workshop.path("bare"));
    assert_eq!(bare.aliases(first), [format!("bare+{first:#x}")]);
    assert_eq!(bare.name(workshop.symbol("a", "main").start), "main");
    workshop.run("objcopy --only-keep-debug a bare.debug");
    assert_eq!(names_of(&workshop.path("bare")).name(first), "first");
}

#[test]
fn later_symbols_count_inlining_in_probed_modules_and_are_never_lost() {
    let workshop = build("gcc");
    let address = workshop.symbol("a", "shared").start;
    workshop.run("mkdir store; mv a store; strip store/a -o a");
    let path = workshop.path("a").to_str().unwrap().to_owned();
    let build_id = crate::search::open(path.as_ref()).unwrap().build_id().to_vec();
    let mut profile = Profile::default();
    profile.modules.push(Module { path: path.clone().into(), build_id, ..Module::default() });
    profile.quality.probed_modules.push(ProbedModule { path, ..ProbedModule::default() });
    profile.locations.push(Location { module: 0, address, kind: LocationKind::Function });
    profile.symbols = workshop.load("a").symbolizer.describe(&profile.locations);

    for _ in 0..2 {
        crate::improve(&mut profile, vec![workshop.path("store")], |_| {});
        let [Function { name, line, inlined_at, .. }] = &profile.symbols.functions[..] else { panic!() };
        assert_eq!(
            (&**name, *line, *inlined_at),
            ("shared", Some(marked("twice.c", "shared is declared").1), 3)
        );
        fs::remove_file(workshop.path("store/a")).ok();
    }
}
