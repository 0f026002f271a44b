use super::*;
use crate::support::finish;

#[test]
fn the_classic_calls_keep_their_results_and_limits_narrow_and_wide() {
    let scratch = with_sdk();
    for (compiler, method) in
        [("cc -std=c89", "instrument"), ("g++ -x c++ -U_GNU_SOURCE -DUNICODE", "sample")]
    {
        build(&scratch, compiler, "classic");
        finish(&mut scratch.command("./classic")).success();
        in_paused_session(&scratch, method, &["./classic", "recorded"]);
        assert_recorded(
            &scratch.report("functions", &[]),
            &["before", "in_region", "suspended", "after"],
            method,
        );
        let expected =
            [(1, "early".to_owned()), (2, String::new()), (3, "é".repeat(255)), (4, "é".repeat(255))];
        assert_eq!(marks(&scratch), expected, "{compiler}");
        assert!(["--process", "--thread"].iter().all(|filter| is_known(&scratch, filter, &"é".repeat(31))));
    }
}

#[test]
fn another_language_can_call_them_by_their_plain_names() {
    let scratch = with_sdk();
    let script = "import ctypes, sys
vesper = ctypes.CDLL(sys.argv[1])
print(vesper.StartProfile(3, -1), vesper.CommentMarkProfile(1, b'narrow'), vesper.CommentMarkProfileW(2, 'wide'))";
    let command = ["/usr/bin/python3", "-c", script, &format!("./{SDK}/lib/libvesper.so")];
    assert_eq!(finish(scratch.command(command[0]).args(&command[1..])).success().stdout, "2 1 1\n");
    assert_eq!(scratch.record(&[&["--paused", "--"], &command[..]].concat()).stdout, "0 0 0\n");
    assert_eq!(marks(&scratch), [(1, "narrow".to_owned()), (2, "wide".to_owned())]);
}

#[test]
fn int64_has_64_bits_under_every_standard() {
    let scratch = with_sdk();
    let source =
        "#include <VSPerf.h>\ntypedef char check[sizeof(__int64) + sizeof(unsigned __int64) == 16 ? 1 : -1];";
    for compiler in ["cc -x c -std=c89", "cc -x c -std=c11", "g++ -x c++ -std=c++98", "g++ -x c++ -std=c++17"]
    {
        let script = format!(r#"echo "$2" | {compiler} -pedantic-errors -fsyntax-only -I "$1/include" -"#);
        scratch.tool("sh", &["-ec", &script, "sh", SDK, source]);
    }
}
