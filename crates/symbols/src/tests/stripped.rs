use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use vesper_image::{Image, ImageAddress};
use vesper_profile::{Module, ModuleKind, SymbolSource};

use super::{Loaded, Workshop};

#[test]
fn a_stripped_program_splits_into_functions() {
    for flags in ["", "-no-pie", "-static", "-fno-asynchronous-unwind-tables"] {
        let workshop = Workshop::new(&format!("gcc -O2 {flags} $SOURCES/inlined.c -o full; strip full -o a"));
        let mut loaded = workshop.load("a");
        for function in ["hidden.constprop", "exported"].map(|name| workshop.symbol("full", name)) {
            assert_eq!(loaded.at(function.end - 1).names, [format!("a+{:#x}", function.start)], "{flags}");
        }
        let address = |name| workshop.run(&format!("nm full | sed -n 's/ T {name}$//p'"));
        for name in ["main", "_start"] {
            assert_eq!(loaded.at(u64::from_str_radix(address(name).trim(), 16).unwrap() + 4).names, [name]);
        }
        assert_eq!((loaded.outcome.source, loaded.outcome.notices), (SymbolSource::None, vec![]));
    }
}

#[test]
fn a_static_function_does_not_take_the_name_of_the_export_before_it() {
    let workshop = Workshop::new(
        "gcc -O1 -fno-toplevel-reorder -shared -fPIC $SOURCES/inlined.c -o full; strip full -o a",
    );
    let (exported, hidden) = (workshop.symbol("full", "exported"), workshop.symbol("full", "hidden"));
    assert_eq!(exported.end, hidden.start);
    let mut loaded = workshop.load("a");
    assert_eq!(loaded.at(exported.end - 1).names, ["exported"]);
    assert_eq!(loaded.at(hidden.start).names, [format!("a+{:#x}", hidden.start)]);
    assert_eq!(loaded.outcome.source, SymbolSource::Exports);
}

#[test]
fn a_label_reaches_to_the_next_only_while_all_labels_are_known() {
    let workshop = Workshop::new("gcc -rdynamic $SOURCES/labels.s -o full; strip full -o a");
    let private = workshop.symbol("full", "private").start;
    let mut full = workshop.load("full");
    assert_eq!([private - 1, private + 5].map(|address| full.at(address).names), [["main"], ["private"]]);
    assert_eq!(workshop.load("a").at(private + 5).names, [format!("a+{private:#x}")]);
}

#[test]
fn the_vdso_lends_an_export_s_name_to_the_function_it_jumps_to() {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let mut bounds = maps.lines().find(|line| line.ends_with("[vdso]")).unwrap().split([' ', '-']);
    let [start, end] = [(); 2].map(|()| u64::from_str_radix(bounds.next().unwrap(), 16).unwrap());
    let mut bytes = vec![0; (end - start) as usize];
    File::open("/proc/self/mem").unwrap().read_exact_at(&mut bytes, start).unwrap();
    let image = Image::from_bytes(bytes).unwrap();
    let exports = image.dynamic_symbols().unwrap();
    let export = exports.symbols().find(|symbol| exports.name(symbol) == b"clock_gettime").unwrap();
    let ImageAddress(entry) = export.address.unwrap();
    // Whether it is a bare jump depends on the kernel's build.
    let body = crate::x86::forwarded_to(&image.read(ImageAddress(entry), export.size as usize), entry);

    let module = Module { kind: ModuleKind::Vdso.into(), path: "[vdso]".into(), ..Module::default() };
    let seen = Loaded::new(module, image, Vec::new(), None).at(body.unwrap_or(entry) + 1);
    assert_eq!((&seen.names[0][..], seen.start), ("__vdso_clock_gettime", entry));
}

#[test]
fn a_file_overwritten_after_it_was_added_keeps_its_names_and_code() {
    let workshop = Workshop::new("gcc -O2 -g -shared -fPIC $SOURCES/inlined.c -o a");
    let hidden = workshop.symbol("a", "hidden");
    let (mut loaded, too_late) = (workshop.load("a"), crate::search::open(&workshop.path("a")).unwrap());
    workshop.run("echo rebuilt > a");
    loaded.assert_inlined_frames(hidden.clone());
    assert_eq!(loaded.at(hidden.end - 1).instruction, "ret");

    let module = Module { path: "/gone/a".into(), ..Module::default() };
    let mut late = Loaded::new(module, too_late, Vec::new(), None);
    assert!(late.notice().contains("a was overwritten before its symbols could be read"));
    assert_eq!(late.at(hidden.start).instruction, "");
}
