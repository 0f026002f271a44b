//! Which programs, libraries and functions `vesper record --method instrument` gives probes.

use super::shop::{OUTPUT, Shop};
use crate::support::have;

const FUNCTIONS: [&str; 3] = ["checkout", "price_of", "stock_level"];

#[test]
fn flags_choose_functions() {
    let shop = Shop::new();
    for (flags, calls) in [
        ("", [1, 10, 0]),
        ("--include-small", [1, 10, 10]),
        ("--include stock_level", [0, 0, 10]),
        ("--include '*_*'", [0, 10, 0]),
        ("--include 'checkout;price_of' --exclude 'p*'", [1, 0, 0]),
    ] {
        assert_eq!(shop.shell(&format!("record {flags} -- ./shop")).stdout, OUTPUT);
        assert_eq!(shop.calls(FUNCTIONS), calls, "{flags}");
    }
}

#[test]
fn own_libraries_are_instrumented_and_the_systems_only_by_name() {
    let shop = Shop::new();
    shop.shell("record --include tax_on -- ./shop");
    assert_eq!(shop.calls(["tax_on", "price_of"]), [10, 0]);

    shop.refuses("record --include cbrt -- ./shop", 125, "add --module");
    for name in ["libm.so.6", "libm", "'libm.*'", "$(gcc -print-file-name=libm.so.6)"] {
        assert_eq!(shop.shell(&format!("record --include cbrt --module {name} -- ./shop")).stdout, OUTPUT);
        assert_eq!(shop.calls(["cbrt", "checkout"]), [1, 0], "{name}");
    }
}

#[test]
fn a_mistake_is_found_before_the_program_runs() {
    let shop = Shop::new();
    shop.shell("echo 'int main(){}' | gcc -static -xc - -o fixed; cp shop mighty; chmod u+s mighty");
    shop.shell("echo \"#!$PWD/fixed\" > script; chmod +x script");
    for (arguments, words) in [
        ("--include price_off -- ./shop", "Did you mean price_of?"),
        (
            "--exclude 'checkout;zebra' -- ./shop",
            "--exclude zebra matches no function in shop, libtax.so.1.0",
        ),
        ("--module libtux.so -- ./shop", "Those are libtax.so.1,"),
        ("--module libc.so.6 -- ./shop", "it is the C library"),
        ("-- ./fixed", "static executable"),
        ("-- ./script", "To sample it instead"),
        ("-- ./mighty", "set-uid"),
    ] {
        shop.refuses(&format!("record {arguments}"), 125, words);
    }
    shop.refuses("record -- ./missing", 127, "cannot run");
    shop.refuses("record -- ./shop.c", 126, "cannot run");
    shop.shell("test -z \"$(find . -name '*.vsp')\"");
}

#[test]
fn a_name_may_be_a_plugins_and_is_an_error_only_at_the_end() {
    let shop = Shop::new();
    shop.build("-DPLUGINS");
    shop.shell("gcc -O2 -shared -fPIC plugin.c -o sale.so");
    shop.shell("record --include discount --module sale.so -- ./shop ./sale.so");
    assert_eq!(shop.calls(["discount", "checkout"]), [1, 0]);

    for (flags, words) in
        [("--include discout", "Did you mean discount?"), ("--module sail.so", "are sale.so")]
    {
        let ended = shop.try_shell(&format!("record {flags} -- ./shop ./sale.so"));
        assert!(ended.stdout.starts_with(OUTPUT) && ended.stderr.contains(words), "{ended:?}");
    }
}

#[test]
fn identical_plugins_stay_apart_and_links_to_one_stay_together() {
    let shop = Shop::new();
    shop.build("-DPLUGINS");
    shop.shell(
        "mkdir a b; gcc -O2 -shared -fPIC plugin.c -o a/sale.so; cp a/sale.so b; ln a/sale.so link.so",
    );
    let ran = shop.shell("record -- ./shop a/sale.so b/sale.so ./link.so");
    assert_eq!(ran.stdout, format!("{OUTPUT}5\n5\n10\n"));
    assert_eq!(shop.calls(["discount"]), [3]);
}

#[test]
fn launchers_and_builds_get_no_probes_but_what_they_start_does() {
    if !have(&["make"]) {
        return;
    }
    let shop = Shop::new();
    shop.shell(r"printf 'all:\n\tgcc -O2 shop.c tax.c -lm -o made\n\t./made\n' > Makefile");
    for command in ["env A=1 timeout 60 ./shop", "sh -c './shop; exit'", "make -s"] {
        assert_eq!(shop.shell(&format!("record -- {command}")).stdout, OUTPUT);
        assert_eq!(shop.calls(FUNCTIONS), [1, 10, 0], "{command}");
    }
    assert_eq!(
        shop.shell("ls .cache/vesper/copies/* | grep -v : | sort -u | xargs").stdout,
        "libtax.so.1.0 made shop\n"
    );
}

#[test]
fn a_named_program_is_the_only_one() {
    let shop = Shop::new();
    shop.shell("cp shop other; record --program other -- sh -c './shop; ./other; ./shop'");
    assert_eq!(shop.calls(FUNCTIONS), [1, 10, 0]);
    let ended = shop.try_shell("record --program shpo -- sh -c './shop; exit'");
    assert!(ended.stderr.contains("--program shpo matches no program"), "{ended:?}");
    let ended = shop.try_shell("record -- sh -c true");
    assert!(ended.stderr.contains("name it with --program"), "{ended:?}");
}

#[test]
fn a_file_that_was_instrumented_on_disk_keeps_its_own_choice() {
    let shop = Shop::new();
    let said =
        shop.shell("vesper instrument shop --include price_of; record --include checkout -- ./shop").stderr;
    assert!(said.contains("kept its own choice"), "{said}");
    assert_eq!(shop.calls(FUNCTIONS), [0, 10, 0]);
}
