use vesper_image::ImageAddress;
use vesper_profile::SymbolSource;

use super::{Workshop, marked};

#[test]
fn c_has_inlined_frames_and_lines_from_every_toolchain() {
    for compiler in [
        "gcc",
        "gcc -gdwarf-4 -no-pie",
        "gcc -flto",
        "gcc -gz -static",
        "gcc -fuse-ld=mold -ffunction-sections -Wl,--gc-sections",
        "clang -fuse-ld=lld",
        "clang -gdwarf-4",
    ] {
        let workshop = Workshop::new(&format!("{compiler} -O2 -g $SOURCES/inlined.c -o a"));
        workshop.load("a").assert_inlined_frames(workshop.symbol("a", "hidden"));
    }
}

#[test]
fn lines_agree_with_addr2line() {
    let workshop = Workshop::new("g++ -O2 -gdwarf-4 $SOURCES/shop.cpp -o a");
    let mut loaded = workshop.load("a");
    let addresses = workshop.instructions("a", workshop.symbol("a", "total"));
    assert!(addresses.len() > 10);
    for address in addresses {
        let listing = workshop.run(&format!("addr2line --inlines -e a {address:x}"));
        let theirs: Vec<_> =
            listing.lines().rev().map(|line| line.split(" (discriminator").next().unwrap()).collect();
        let ours: Vec<_> =
            loaded.at(address).lines.iter().map(|(file, line)| format!("{file}:{line}")).collect();
        assert_eq!(ours, theirs);
    }
}

#[test]
fn cpp_names_are_qualified_with_or_without_a_linkage_name() {
    for compiler in ["g++", "clang++"] {
        let workshop = Workshop::new(&format!("{compiler} -O2 -g $SOURCES/shop.cpp -o a"));
        let names = workshop.load("a").hot(workshop.symbol("a", "total"), "shop.cpp").names;
        let [total, repeat, lambda, add] = &names[..] else { panic!("{names:?}") };
        assert_eq!(total, "Shop::Order::total(int, double)");
        assert!(repeat.starts_with("(anonymous namespace)::repeat<"), "{repeat}");
        assert!(
            lambda.starts_with("Shop::Order::total(int, double)::") && lambda.contains("::operator()"),
            "{lambda}"
        );
        assert_eq!(add, "Shop::Price::add(long) const");
    }
}

#[test]
fn rust_names_have_no_hash_in_either_mangling() {
    for flags in
        ["", "-C symbol-mangling-version=v0", "-C split-debuginfo=packed", "-C split-debuginfo=unpacked"]
    {
        let workshop = Workshop::new(&format!("rustc --edition 2024 -O -g {flags} $SOURCES/shop.rs -o a"));
        let seen = workshop.load("a").hot(workshop.symbol("a", "5order5total"), "shop.rs");
        assert_eq!(seen.names, ["shop::order::total", "shop::order::add"], "{flags}");
    }
}

#[test]
fn go_needs_only_its_own_table() {
    for (flags, cgo) in [
        ("", ""),
        ("-buildmode=pie", ""),
        ("", "with_c.go"),
        ("-buildmode=pie", "with_c.go"),
        ("-buildmode=pie -ldflags=-extldflags=-fuse-ld=lld", "with_c.go"),
    ] {
        let script = format!("here=$PWD; cd $SOURCES; go build {flags} -o $here/full shop.go {cgo}");
        let workshop = Workshop::new(&format!("{script}; strip $here/full -o $here/a"));
        let total = workshop.symbol("full", "main.total");
        let mut loaded = workshop.load("a");
        let seen = loaded.hot(total.clone(), "shop.go");
        assert_eq!(seen.names, ["main.total", "main.add"], "{flags} {cgo}");
        assert_eq!(seen.lines[0], marked("shop.go", "calls add"));
        assert_eq!((seen.start, seen.declared[0]), (total.start, marked("shop.go", "total is declared").1));
        assert_eq!(loaded.outcome.source, SymbolSource::DebugInfo);

        let image = crate::search::open(&workshop.path("a")).unwrap();
        let frame = |address| image.go_table().unwrap().frame(ImageAddress(address)).unwrap();
        let main = workshop.symbol("full", "main.main");
        assert_eq!(frame(main.start).sp_delta, 0);
        assert!(frame(main.start.midpoint(main.end)).sp_delta > 144, "it holds a Rusage");
        assert!(frame(workshop.symbol("full", "runtime.goexit.abi0").start).top_frame);
        assert!(frame(workshop.symbol("full", "runtime.systemstack.abi0").start).writes_sp);
        if !cgo.is_empty() {
            let from_c = workshop.run("nm full | sed -n 's/ T from_c$//p'");
            let seen = workshop.load("full").at(u64::from_str_radix(from_c.trim(), 16).unwrap());
            assert_eq!((&seen.names[0][..], seen.declared[0]), ("from_c", 4));
        }
    }
}

#[test]
fn a_cold_part_belongs_to_its_function() {
    for finish in ["true", "strip --strip-debug a", "objcopy --strip-symbol=work.cold a"] {
        let workshop = Workshop::new(&format!("gcc -O2 -g $SOURCES/cold.c -o a; cp a full; {finish}"));
        let cold = workshop.symbol("full", "work.cold");
        let seen = workshop.load("a").at(cold.end - 1);
        assert_eq!(
            (&seen.names[0][..], seen.start),
            ("work", workshop.symbol("full", "work").start),
            "{finish}"
        );
    }
}

#[test]
fn the_cold_parts_of_static_namesakes_are_kept_apart() {
    let workshop = Workshop::new(
        "for n in 1 2; do
           sed 's/OUTLINED void work/OUTLINED static void work/' $SOURCES/cold.c > $n.c
           gcc -O2 -I$SOURCES -c $n.c -Dmain=main$n -Drarely=rarely$n -Dsink=sink$n -fPIC
         done
         gcc -shared 1.o 2.o -o a",
    );
    let starts = |name: &str| -> Vec<u64> {
        let listing = workshop.run(&format!("nm -n a | sed -n 's/ t {name}$//p'"));
        listing.lines().map(|hex| u64::from_str_radix(hex, 16).unwrap()).collect()
    };
    let mut loaded = workshop.load("a");
    let owners: Vec<_> = starts("work.cold").into_iter().map(|part| loaded.at(part).start).collect();
    assert_eq!((owners.len(), owners), (2, starts("work")));
}

#[test]
fn the_c_library_goes_by_its_public_names() {
    let workshop = Workshop::new("cp -L $(gcc -print-file-name=libc.so.6) libc.so.6");
    let mut loaded = workshop.load("libc.so.6");
    for name in ["malloc", "free", "read", "printf", "puts", "fopen", "pthread_mutex_lock"] {
        let address = workshop.run(&format!("nm -D libc.so.6 | sed -n 's/ . {name}@@.*//p'"));
        assert_eq!(loaded.at(u64::from_str_radix(address.trim(), 16).unwrap()).names[0], name);
    }
}
