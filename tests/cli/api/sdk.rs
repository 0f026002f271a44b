use std::fs;
use std::os::unix::fs::MetadataExt;

use super::*;

#[test]
fn a_changed_library_is_replaced_by_a_new_file_and_the_rest_is_left_alone() {
    let scratch = with_sdk();
    let [library, header] = ["lib/libvesper.so", "include/vesper.h"].map(|name| scratch.path(SDK).join(name));
    let (good, header_inode) = (fs::read(&library).unwrap(), fs::metadata(&header).unwrap().ino());
    fs::write(&library, "old").unwrap();
    fs::hard_link(&library, scratch.path("in use")).unwrap();
    scratch.vesper(&["sdk", SDK]).success();
    assert!(fs::read(&library).unwrap() == good);
    assert_eq!(fs::read_to_string(scratch.path("in use")).unwrap(), "old");
    assert_eq!(fs::metadata(&header).unwrap().ino(), header_inode);
}

#[test]
fn the_line_that_it_prints_can_be_pasted() {
    let scratch = Scratch::new();
    let output = scratch.vesper(&["sdk", SDK]).success().stdout;
    let export = output.lines().find_map(|line| line.strip_prefix("C and C++")).unwrap();
    let version = scratch.tool("sh", &["-ec", &format!("{export}\npkg-config --modversion vesper")]).stdout;
    assert_eq!(version.trim(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_folder_that_cannot_serve_is_refused() {
    let scratch = Scratch::new();
    fs::write(scratch.path("file"), "").unwrap();
    for (folder, phrase) in [("a:b", "a run path cannot hold"), ("file", "cannot write")] {
        let output = scratch.vesper(&["sdk", folder]);
        assert!(output.code == Some(2) && output.stderr.contains(phrase), "{output:?}");
    }
    assert!(!scratch.path("a:b").exists());
}
