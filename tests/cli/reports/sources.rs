use std::time::{Duration, SystemTime};

use super::*;

const LINES: [&str; 4] = ["--view", "lines", "--function", "lookup"];

#[test]
fn source_is_read_only_from_the_folders_that_the_user_allows() {
    let (scratch, elsewhere) = (recorded_shop(), Scratch::new());
    let shown = report(&scratch, &LINES).success();
    assert_has(&shown.stdout, "/* costly */");
    assert!(!shown.stderr.contains("newer"), "{}", shown.stderr);

    let moved = elsewhere.path("shop.c");
    fs::rename(scratch.path("src/shop.c"), &moved).unwrap();
    std::os::unix::fs::symlink(&moved, scratch.path("src/shop.c")).unwrap();
    for format in ["text", "json"] {
        assert!(
            !report(&scratch, &[&LINES[..], &["--format", format]].concat())
                .success()
                .stdout
                .contains("costly")
        );
    }
    assert_has(&report(&scratch, &LINES).stdout, "--source-path");

    fs::remove_file(scratch.path("src/shop.c")).unwrap();
    scratch.tool("mkfifo", &["src/shop.c"]);
    fs::File::open(&moved).unwrap().set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    let found =
        report(&scratch, &[&LINES[..], &["--source-path", elsewhere.path("").to_str().unwrap()]].concat());
    assert_has(&found.stdout, "/* costly */");
    assert_has(&found.stderr, "shop.c is newer than the profile");
}
