use super::Workshop;

/// What the calls in `calls` are said to go to: the address, where there is one, and the name.
fn callees(workshop: &Workshop) -> Vec<(Option<u64>, String)> {
    let mut loaded = workshop.load("a");
    let instructions = workshop.instructions("a", workshop.symbol("a", "calls"));
    let texts = instructions.into_iter().map(|address| loaded.at(address).instruction);
    let calls = texts.filter(|text| text.starts_with("call ")).map(|text| {
        let (operand, name) = text.strip_suffix('>').and_then(|text| text.split_once(" <")).expect(&text);
        (u64::from_str_radix(operand.trim_start_matches("call 0x"), 16).ok(), name.to_owned())
    });
    calls.collect()
}

#[test]
fn stubs_are_named_under_every_linker() {
    for linker in ["bfd", "lld", "mold"] {
        for flags in
            ["", "-no-pie -Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt", "-fcf-protection -Wl,-z,force-ibt"]
        {
            if (linker == "lld") != flags.ends_with("force-ibt") && flags.contains("ibt") {
                continue;
            }
            let workshop = Workshop::new(&format!(
                "gcc -O2 -fno-builtin -fuse-ld={linker} {flags} $SOURCES/stubs.c -o a"
            ));
            let callees = callees(&workshop);
            let names: Vec<_> = callees.iter().map(|(_, name)| name).collect();
            assert_eq!(names, ["labs@plt", "abs@plt", "pick@plt"], "{linker} {flags}");
            let mut loaded = workshop.load("a");
            for (stub, name) in callees {
                let seen = loaded.at(stub.unwrap() + 5);
                assert_eq!((Some(seen.start), seen.names), (stub, vec![name]), "{linker} {flags}");
            }
        }
    }
}

#[test]
fn the_lazy_half_of_a_stub_is_named_and_the_shared_header_is_not() {
    let workshop = Workshop::new("gcc -O2 -fno-builtin -fcf-protection -Wl,-z,ibtplt $SOURCES/stubs.c -o a");
    let image = crate::search::open(&workshop.path("a")).unwrap();
    let [lazy, second] = [".plt", ".plt.sec"].map(|name| image.section(name).unwrap().addresses().start.0);
    let mut loaded = workshop.load("a");
    assert_eq!(loaded.at(lazy + 6).names, [format!("a+{lazy:#x}")]);
    assert!(loaded.at(second).names[0].ends_with("@plt"));
    assert_eq!(loaded.at(lazy + 16).names, loaded.at(second).names);
}

#[test]
fn a_call_through_the_offset_table_is_named() {
    let workshop = Workshop::new("gcc -O2 -fno-builtin -fno-plt $SOURCES/stubs.c -o a");
    assert_eq!(callees(&workshop)[0], (None, "labs".to_owned()));
}

#[test]
fn a_static_program_has_stubs_for_its_indirect_functions() {
    let workshop = Workshop::new(
        "gcc -O2 -fno-builtin -static $SOURCES/stubs.c -o full; objcopy -w -K calls -K pick -K labs -K abs -S full a",
    );
    let names: Vec<_> = callees(&workshop).into_iter().map(|(_, name)| name).collect();
    assert_eq!(names, ["labs", "abs", "pick@plt"]);
}
