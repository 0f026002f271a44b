use crate::instrumenting::probed::{assert_calls, paths_to, record};
use crate::support::{Dotnet, Scratch};

#[test]
fn a_managed_switch_holds_for_both_kinds_of_code_and_one_tree_shows_the_whole_path() {
    let Some(dotnet) = Dotnet::find() else { return };
    let scratch = Scratch::new();
    let api = format!("{}/sdk/dotnet/DataCollection.cs", env!("CARGO_MANIFEST_DIR"));
    dotnet.compile(&scratch, "mixed", &["probed_dotnet/mixed.cs", &api], &["-t:library"]);
    scratch.compile("cc", "probed_dotnet/host.c", "host", &["-ldl"]);
    scratch.compile("cc", "probed_dotnet/walk.c", "libwalk.so", &["-shared", "-fPIC"]);
    let resolver = dotnet.newest("host/fxr").join("libhostfxr.so");
    scratch.vesper(&["sdk", "kit"]).success();

    for has_stray_copy in [false, true] {
        if has_stray_copy {
            scratch.tool("cp", &["kit/lib/libvesper.so", "."]);
        }
        let run = record(&scratch, &["--paused", "--include-small"], &["./host", resolver.to_str().unwrap()]);
        assert_eq!(run.success().stdout, "OK\n0\n30\n");
        let path = "main host_call Mixed.Entry() Mixed.Region() native_walk native_step Mixed.Visit(int) Mixed.Fib(int)";
        assert_eq!(paths_to(&scratch, "Mixed.Fib(int)"), [(path.to_owned(), 10)].into());
        assert_calls(
            &scratch,
            &[("host_call", 0), ("Mixed.Region()", 0), ("native_walk", 1), ("native_step", 10)],
        );
        assert!(scratch.report("marks", &[]).0.to_string().contains("walked"));
    }
}
