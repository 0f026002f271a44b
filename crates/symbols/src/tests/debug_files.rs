use vesper_profile::SymbolSource;

use super::Workshop;

/// Builds `full`, and splits it into the stripped `a` and `a.sym`.
fn split(flags: &str) -> Workshop {
    Workshop::new(&format!(
        "gcc -O2 -g {flags} $SOURCES/inlined.c -o full; objcopy --only-keep-debug full a.sym; strip full -o a"
    ))
}

const BUILD_ID: &str = "-Wl,--build-id=0xabcdef0123456789";

#[test]
fn a_debug_link_is_followed_to_each_usual_place() {
    for flags in [BUILD_ID, "-Wl,--build-id=none"] {
        for folder in [".", ".debug", "store"] {
            let workshop = split(flags);
            workshop.run(&format!(
                "objcopy --add-gnu-debuglink=a.sym a; mv a.sym x; mkdir -p {folder}; mv x {folder}/a.sym"
            ));
            workshop
                .load_with("a", &["store"], None)
                .assert_inlined_frames(workshop.symbol("full", "hidden"));
        }
    }
}

#[test]
fn a_stale_debug_file_is_refused() {
    for flags in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let workshop = split(flags);
        workshop.run(&format!(
            "objcopy --add-gnu-debuglink=a.sym a; gcc -O1 -g {flags} $SOURCES/inlined.c -o a.sym"
        ));
        let loaded = workshop.load("a");
        assert_eq!(loaded.outcome.source, SymbolSource::None);
        assert!(loaded.notice().contains("a.sym was refused: it is from another build of a"));
    }
}

#[test]
fn a_build_id_finds_the_debug_file_whatever_its_name() {
    for place in [".build-id/ab/cdef0123456789.debug", "abcdef0123456789/debuginfo", "anything"] {
        let workshop = split(BUILD_ID);
        workshop.run(&format!("install -D a.sym store/{place}"));
        assert_eq!(workshop.load("a").outcome.source, SymbolSource::None);
        workshop.load_with("a", &["store"], None).assert_inlined_frames(workshop.symbol("full", "hidden"));
    }
}

#[test]
fn a_container_s_own_debug_folder_is_searched() {
    let workshop = split(BUILD_ID);
    workshop.run("install -D a.sym root/usr/lib/debug/.build-id/ab/cdef0123456789.debug");
    workshop
        .load_with("a", &[], Some(&workshop.path("root")))
        .assert_inlined_frames(workshop.symbol("full", "hidden"));
}

#[test]
fn split_units_are_read_loose_and_packaged() {
    for (compiler, packer) in [
        ("gcc -gdwarf-4", "dwp"),
        ("gcc -gdwarf-5", ""),
        ("clang -gdwarf-4", "llvm-dwp"),
        ("clang -gdwarf-5", "llvm-dwp"),
    ] {
        let workshop =
            Workshop::new(&format!("{compiler} -O2 -gsplit-dwarf -c $SOURCES/inlined.c; gcc inlined.o -o a"));
        let hidden = workshop.symbol("a", "hidden");
        workshop.load("a").assert_inlined_frames(hidden.clone());
        if !packer.is_empty() {
            workshop.run(&format!("{packer} inlined.dwo -o a.dwp; rm inlined.dwo"));
            workshop.load("a").assert_inlined_frames(hidden);
        }
    }
}

#[test]
fn a_missing_or_stale_split_unit_costs_only_the_inlined_frames() {
    for spoil in ["rm inlined.dwo", "gcc -O1 -g -gsplit-dwarf -c $SOURCES/inlined.c"] {
        let workshop = Workshop::new(&format!(
            "gcc -O2 -g -gsplit-dwarf -c $SOURCES/inlined.c; gcc inlined.o -o a; {spoil}"
        ));
        let mut loaded = workshop.load("a");
        assert!(loaded.notice().contains("inlined.dwo is gone or from another build"));
        assert_eq!(loaded.hot(workshop.symbol("a", "hidden"), "inlined.c").names, ["hidden"]);
    }
}

#[test]
fn what_dwz_moved_is_found_in_its_file() {
    let workshop = Workshop::new("gcc -O2 -g $SOURCES/inlined.c -o a; cp a b; dwz -m shared.debug a b");
    workshop.load("a").assert_inlined_frames(workshop.symbol("a", "hidden"));
    workshop.run("rm shared.debug");
    assert!(workshop.load("a").notice().contains("needs shared.debug"));
}

#[test]
fn mini_debug_info_names_static_functions() {
    let workshop = split("");
    workshop.run("strip --strip-debug a.sym; xz a.sym; objcopy --add-section .gnu_debugdata=a.sym.xz a");
    let mut loaded = workshop.load("a");
    assert_eq!(loaded.at(workshop.symbol("full", "hidden").start).names, ["hidden"]);
    assert_eq!(loaded.outcome.source, SymbolSource::SymbolTable);
}

#[test]
fn a_pipe_in_place_of_a_debug_file_is_not_opened() {
    let workshop = split("");
    workshop.run("objcopy --add-gnu-debuglink=a.sym a; rm a.sym; mkfifo a.sym");
    assert_eq!(workshop.load("a").outcome.source, SymbolSource::None);
}
