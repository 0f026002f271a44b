//! `vesper instrument`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::shop::{OUTPUT, Shop};

/// Every file's name and checksum, apart from the runtime's.
fn state(shop: &Shop) -> String {
    shop.shell("find . -type f ! -path './.local/*' ! -name .vesper -exec cksum {} + | sort").stdout
}

#[track_caller]
fn refuses_and_changes_nothing(shop: &Shop, arguments: &str, words: &str) {
    let before = state(shop);
    shop.refuses(&format!("vesper instrument {arguments}"), 2, words);
    assert_eq!(state(shop), before, "{arguments}");
}

#[track_caller]
fn fates<const N: usize>(shop: &Shop, arguments: &str, functions: [&str; N]) -> [String; N] {
    let listing = shop.shell(&format!("vesper instrument --list {arguments}")).stdout;
    let rows: Vec<Vec<&str>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    functions.map(|name| rows.iter().find(|row| row.get(2) == Some(&name)).expect(&listing)[1].to_owned())
}

#[test]
fn a_file_is_replaced_runs_as_before_and_is_restored() {
    let shop = Shop::new();
    shop.shell("chmod 750 shop; touch -d 2020-01-01 shop");
    let has_xattrs =
        rustix::fs::setxattr(shop.path("shop"), "user.note", b"kept", rustix::fs::XattrFlags::empty())
            .is_ok();
    let (original, before) = (shop.read("shop"), fs::metadata(shop.path("shop")).unwrap());

    let said = shop.shell("vesper instrument shop");
    assert!(said.stdout.contains("Next: vesper record --method instrument -- ./shop\n"), "{said:?}");
    assert_eq!(said.stderr, "");
    assert!(shop.read("shop") != original && shop.read("shop.orig") == original);
    let after = fs::metadata(shop.path("shop")).unwrap();
    assert_eq!((after.mode(), after.uid(), after.mtime()), (before.mode(), before.uid(), before.mtime()));
    assert_eq!(rustix::fs::getxattr(shop.path("shop"), "user.note", &mut [0u8; 8]).is_ok(), has_xattrs);

    for script in ["./shop", "rm .local/share/vesper/libvesper.so; ./shop"] {
        let ran = shop.shell(script);
        assert_eq!((&*ran.stdout, &*ran.stderr), (OUTPUT, ""));
    }
    refuses_and_changes_nothing(&shop, "shop", "already instrumented");
    refuses_and_changes_nothing(&shop, "shop.orig", "is the backup of");

    shop.shell("vesper instrument --undo shop; test ! -e shop.orig");
    assert!(shop.read("shop") == original);
    refuses_and_changes_nothing(&shop, "--undo shop", "nothing to undo");
}

#[test]
fn a_rebuilt_file_and_a_stale_backup_are_both_kept() {
    let shop = Shop::new();
    shop.shell("vesper instrument shop");
    shop.build("-DBUILD=2");
    refuses_and_changes_nothing(&shop, "shop", "shop.orig is in the way");
    refuses_and_changes_nothing(&shop, "--undo shop", "not instrumented");

    shop.shell("mv shop.orig old; cp shop shop.orig; vesper instrument shop; mv shop.orig new");
    refuses_and_changes_nothing(&shop, "--undo shop", "shop.orig cannot be read");
    shop.shell("cp old shop.orig");
    refuses_and_changes_nothing(&shop, "--undo shop", "is not the file that");
    shop.shell("cp new shop.orig; vesper instrument --undo shop; cmp shop new; ln -s shop shop.orig");
    refuses_and_changes_nothing(&shop, "shop", "shop.orig is in the way");
}

#[test]
fn one_bad_file_or_name_changes_none() {
    let shop = Shop::new();
    shop.shell("echo 'int main(){}' | gcc -static -xc - -o fixed; mkfifo pipe; head -c 900 shop > cut");
    for (arguments, words) in [
        ("shop missing", "cannot read missing"),
        ("shop tax.c", "not an ELF file"),
        ("shop fixed", "static executable"),
        ("shop cut", "damaged"),
        ("shop pipe", "not a regular file"),
        ("shop tmp", "not a regular file"),
        ("shop libtax.so.1 --include 'tax_on;price_off'", "Did you mean price_of?"),
        ("shop --exclude '*'", "no function is left"),
        ("shop --module libtux", "libtax.so.1"),
        ("shop --module libm", "Add --output-dir"),
        ("shop --undo --include-small", "cannot be used with"),
    ] {
        refuses_and_changes_nothing(&shop, arguments, words);
    }
}

#[test]
fn links_keep_their_meaning() {
    let shop = Shop::new();
    let said = shop.shell("ln shop twin; vesper instrument shop libtax.so.1 libtax.so.1.0");
    assert!(said.stderr.contains("other hard links to shop"), "{said:?}");
    shop.shell("test -L libtax.so.1; test -f libtax.so.1.0.orig; cmp twin shop.orig");
    assert_eq!(shop.shell("./shop").stdout, OUTPUT);
    shop.shell("vesper instrument --undo shop libtax.so.1; test shop -ef twin; test -L libtax.so.1");
}

#[test]
fn a_running_file_can_be_replaced_and_restored() {
    let shop = Shop::new();
    let script = "cp /bin/cat cat; mkfifo in; ./cat in & exec 3> in
                  vesper instrument cat > /dev/null; vesper instrument --undo cat > /dev/null
                  echo alive >&3; exec 3>&-; wait $!; cmp cat /bin/cat";
    assert_eq!(shop.shell(script).stdout, "alive\n");
}

#[test]
fn runs_at_the_same_time_never_lose_the_original() {
    let shop = Shop::new();
    let original = shop.read("shop");
    shop.shell(
        "for worker in 1 2 3 4; do
             for round in 1 2 3 4 5; do vesper instrument shop || :; vesper instrument --undo shop || :; done &
         done; wait; vesper instrument --undo shop || :; test -z \"$(find . -name '.vesper-*')\"",
    );
    assert!(shop.read("shop") == original);
}

#[test]
fn an_output_folder_takes_copies_and_overwrites_only_its_own() {
    let shop = Shop::new();
    let original = shop.read("shop");
    for _ in 0..2 {
        let said = shop.shell("vesper instrument shop --module libtax --output-dir 'out/a b'").stdout;
        assert!(
            said.contains("LD_LIBRARY_PATH='out/a b' vesper record --method instrument -- 'out/a b/shop'"),
            "{said}"
        );
    }
    assert_eq!(shop.shell("'out/a b/shop'").stdout, OUTPUT);
    assert!(shop.read("shop") == original && !shop.path("shop.orig").exists());

    refuses_and_changes_nothing(&shop, "shop --output-dir .", "would overwrite");
    shop.shell("cp shop out");
    refuses_and_changes_nothing(&shop, "shop --output-dir out", "not an earlier result");
    refuses_and_changes_nothing(&shop, "shop out/shop --output-dir new", "would both become");
    shop.shell("chmod 555 out");
    refuses_and_changes_nothing(&shop, "out/shop", "cannot write out/shop");
    shop.shell("chmod 755 out");
}

#[test]
fn the_list_gives_each_functions_fate_before_and_after() {
    let shop = Shop::new();
    let (functions, before) = (["checkout", "price_of", "stock_level"], state(&shop));
    assert_eq!(fates(&shop, "shop", functions), ["probed", "probed", "small"]);
    assert_eq!(fates(&shop, "shop --include stock_level", functions), ["excluded", "excluded", "probed"]);
    assert_eq!(fates(&shop, "shop --module libtax", ["tax_on"]), ["probed"]);
    let address = shop.shell("nm shop | sed -n 's/^0*\\(.*\\) T checkout/0x\\1/p'").stdout;
    shop.shell(&format!("vesper instrument --list shop | grep '{}  probed  *checkout$'", address.trim()));
    assert!(state(&shop) == before && !shop.path(".local").exists());

    let planned = shop.shell("vesper instrument --list shop --exclude price_of | tail -n +2").stdout;
    shop.shell("vesper instrument shop --exclude price_of; rm shop.orig");
    assert_eq!(fates(&shop, "shop", functions), ["probed", "excluded", "small"]);
    assert_eq!(shop.shell("vesper instrument --list shop | tail -n +2").stdout, planned);
}

#[test]
fn the_list_survives_a_closed_pipe() {
    let shop = Shop::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let listed =
        crate::support::finish(shop.vesper_command(&["instrument", "--list", "shop"]).stdout(writer));
    assert_eq!(listed.success().stderr, "");
}
