use crate::instrumenting::probed::{figure, notices};
use crate::support::{Finished, Scratch, finish};

/// The bytes that docs/memory.md allows a hook, and docs/contention.md allows `sem_post`.
const HOOK_BYTES: u64 = 768;
const POST_BYTES: u64 = 16;

fn depths(run: &Finished) -> Vec<(&str, u64)> {
    let pairs = run.stdout.lines().filter_map(|line| line.split_once(' '));
    pairs.filter(|(name, _)| *name != "scene").map(|(name, bytes)| (name, bytes.parse().unwrap())).collect()
}

#[test]
fn hooks_fit_on_small_stacks_and_still_unwind_them() {
    let scratch = Scratch::new();
    scratch.compile("cc", "hazards/small_stacks.c", "small", &["-Wl,-z,now"]);
    let plain = finish(&mut scratch.command("./small")).success();
    for (method, function, noun) in
        [("memory", "allocates", "allocations"), ("contention", "waits", "contentions")]
    {
        let hooked = scratch.record(&["--method", method, "./small"]);
        assert_eq!(depths(&hooked).len(), 13);
        for ((place, own), (_, bytes)) in depths(&plain).into_iter().zip(depths(&hooked)) {
            let most = own + if place == "post" { POST_BYTES } else { HOOK_BYTES };
            assert!(bytes <= most, "{method}, {place}:\n{}\n{}", plain.stdout, hooked.stdout);
        }
        let (functions, field) = (scratch.report("functions", &[]), format!("inclusive_{noun}"));
        assert_eq!(functions.0["quality"][format!("truncated_{noun}")], 0);
        assert_eq!(figure(&functions, function, &field), 7, "{method}");
        assert_eq!(figure(&functions, "handler", &field), figure(&functions, "in_a_storm", &field) + 2);
    }
    assert!(figure(&scratch.report("functions", &[]), "post_in_handler", "inclusive_caused_ns") > 0);
}

#[test]
fn a_library_that_binds_past_the_hooks_is_owned_up_to() {
    let scratch = Scratch::new();
    scratch.compile("cc", "memory/plugin.c", "libplugin.so", &["-shared", "-fPIC", "-DNAME=one", "-DSIZE=1"]);
    scratch.compile("cc", "hazards/bypass.c", "bypass", &["-ldl", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"]);
    for (method, way) in [("memory", "plain"), ("memory", "deep"), ("contention", "apart")] {
        scratch.record(&["--method", method, "./bypass", way]);
        assert_eq!(notices(&scratch).contains("RTLD_DEEPBIND"), way != "plain", "{way}");
    }
}

#[test]
fn the_runtime_needs_no_glibc_version_and_no_wide_or_x87_register() {
    let scratch = Scratch::new();
    scratch.vesper(&["sdk", "sdk"]).success();
    let imports = scratch.tool("nm", &["--dynamic", "--undefined-only", "sdk/lib/libvesper.so"]).stdout;
    assert!(imports.contains("dlsym") && !imports.contains('@'), "{imports}");

    let code =
        scratch.tool("objdump", &["--disassemble", "--no-show-raw-insn", "sdk/lib/libvesper.so"]).stdout;
    let instructions = Vec::from_iter(code.lines().filter_map(|line| Some(line.split_once(":\t")?.1)));
    assert!(instructions.len() > 10_000);
    // Every AVX mnemonic starts with a v, and every x87 one with an f.
    assert_eq!(instructions.iter().find(|text| text.starts_with(['v', 'f']) || text.contains("%mm")), None);
}
