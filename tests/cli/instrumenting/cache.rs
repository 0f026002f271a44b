//! Where instrumented copies are kept, and for how long.

use super::shop::{OUTPUT, Shop};

/// The inode and path of each copy of the program.
fn copies(shop: &Shop) -> Vec<String> {
    let found = shop.shell("find .cache -name shop -printf '%i %p\\n' | sort").stdout;
    found.lines().map(String::from).collect()
}

#[test]
fn a_copy_is_reused_until_the_file_or_the_selection_changes() {
    let shop = Shop::new();
    let original = shop.read("shop");
    shop.shell("record -- ./shop");
    let first = copies(&shop);
    shop.shell("touch shop; record -- ./shop");
    assert!(first.len() == 1 && copies(&shop) == first && shop.read("shop") == original);

    shop.shell("record --include-small -- ./shop");
    shop.build("-DBUILD=2");
    assert_eq!(shop.shell("record -- ./shop").stdout, "build 2: 161\n");
    assert_eq!(copies(&shop).len(), 3);

    // The second time, the verdict on the spec comes from the cache.
    for _ in 0..2 {
        shop.refuses("record --include 'checkout;chekout' -- ./shop", 125, "Did you mean checkout?");
    }
}

#[test]
fn a_program_that_is_overwritten_during_the_run_gets_a_new_copy() {
    let shop = Shop::new();
    shop.shell("mv shop first");
    shop.build("-DBUILD=2");
    let ran = shop.shell("record --program first -- sh -c './first; cat shop > first; ./first'");
    assert_eq!(ran.stdout, format!("{OUTPUT}build 2: 161\n"));
    assert_eq!(shop.calls(["cbrt"]), [2]);
}

#[test]
fn damage_is_repaired() {
    let shop = Shop::new();
    shop.shell("record -- ./shop");
    for damage in [
        "for file in .cache/vesper/copies/*/shop; do dd if=/dev/zero of=$file bs=4096 seek=1 count=1 conv=notrunc; done",
        "rm .cache/vesper/copies/*/.outcome",
        "truncate -s 100 .cache/vesper/lib/*/*.so",
    ] {
        assert_eq!(shop.shell(&format!("{damage}; record -- ./shop")).stdout, OUTPUT);
        assert_eq!(shop.calls(["price_of"]), [10], "{damage}");
    }
}

#[test]
fn the_limit_drops_old_copies_but_none_that_is_in_use() {
    let shop = Shop::new();
    shop.shell("export VESPER_CACHE_LIMIT=1K; record -- ./shop; record --include-small -- ./shop");
    assert_eq!((copies(&shop).len(), shop.calls(["stock_level"])), (1, [10]));

    shop.shell(
        "export VESPER_CACHE_LIMIT=0; mkfifo ran again
         record -o held.vsp -- sh -c './shop; echo > ran; read line < again; ./shop' &
         read line < ran; record --include checkout -- ./shop
         held=$(find .cache -name shop | wc -l); echo > again; wait $!; test $held = 2",
    );
    shop.refuses("VESPER_CACHE_LIMIT=lots record -- ./shop", 125, "not a size");
}

#[test]
fn recordings_at_the_same_time_share_one_copy() {
    let shop = Shop::new();
    let ran = shop.shell("for n in 1 2 3 4; do record -o $n.vsp -- ./shop & done; wait");
    assert_eq!((ran.stdout, copies(&shop).len()), (OUTPUT.repeat(4), 1));
    for profile in ["1.vsp", "2.vsp", "3.vsp", "4.vsp"] {
        assert_eq!(shop.report("functions", &[profile]).row("price_of")["calls"], 10);
    }
}

#[test]
fn an_unfit_place_is_passed_over_and_the_summary_says_why() {
    let shop = Shop::new();
    shop.shell("mkdir -m 777 open; mkdir -m 555 shut");
    for (place, why) in [("open/c", "written by other users"), ("shut/c", "denied"), ("a:b", "colon")] {
        let said =
            shop.shell(&format!("VESPER_CACHE_DIR={place} record -- ./shop; test ! -e {place}")).stderr;
        assert!(said.contains(why) && said.contains("/tmp/vesper-"), "{said}");
        assert_eq!(shop.calls(["price_of"]), [10], "{place}");
    }
}

#[test]
fn a_private_program_has_a_private_copy() {
    let shop = Shop::new();
    let mode =
        shop.shell("chmod 700 shop; record -- ./shop > /dev/null; stat -c %a .cache/vesper/copies/*/shop");
    assert_eq!(mode.stdout, "700\n");
}
