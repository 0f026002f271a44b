//! Calls `rustc` directly, with flags of its own: whatever profile and `RUSTFLAGS` Vesper is built with,
//! code in a target must be optimised, must not unwind, and must use no vector register beyond SSE's.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    for name in ["protocol", "bare"] {
        run(rustc(name, &out).args(["--crate-type=rlib", "--out-dir"]).arg(&out));
    }
    // The runtime calls the C library, which every target has loaded by then. That may be older than this machine's,
    // and would refuse its symbols' versions. An empty stand-in leaves them with none.
    let stand_in = out.join("stand-in.so");
    run(cc()
        .args(["-shared", "-nostdlib", "-Wl,-soname,libc.so.6", "-xassembler", "/dev/null", "-o"])
        .arg(&stand_in));
    run(library("runtime", "libvesper.so", &out)
        .arg("-Clink-arg=-Wl,-z,nodelete,-z,noexecstack,-e,vesper_entries,--no-as-needed")
        .arg(format!("-Clink-arg={}", stand_in.display())));
    run(&mut library("auditor", "libvesper-audit.so", &out));

    println!("cargo::rerun-if-changed=hooks_x86_64.s\ncargo::rerun-if-changed=lock_hooks.map");
    run(&mut hooks("heap_hooks_x86_64.s", "libvesper-heap.so", &out));
    // Before glibc 2.34, that library has the functions that the hooks lead to.
    run(hooks("lock_hooks_x86_64.s", "libvesper-locks.so", &out)
        .args(["-Wl,--version-script=lock_hooks.map", "-l:libpthread.so.0"]));

    // This needs no 32-bit library or header.
    let source = "idle_auditor_i386.s";
    println!("cargo::rerun-if-changed={source}");
    run(cc()
        .args(["-m32", "-shared", "-nostdlib", "-s", source, "-o"])
        .arg(out.join("idle-auditor-i386.so")));
}

fn cc() -> Command {
    Command::new(env::var_os("RUSTC_LINKER").unwrap_or("cc".into()))
}

fn hooks(source: &str, file: &str, out: &Path) -> Command {
    println!("cargo::rerun-if-changed={source}");
    let mut cc = cc();
    cc.args(["-shared", "-nostdlib", "-s", "-Wl,-z,now,-z,initfirst,--eh-frame-hdr", source, "-o"]);
    // Before glibc 2.34, that library has the runtime's `dlsym`.
    cc.arg(out.join(file)).args(["-Wl,--no-as-needed", "-l:libdl.so.2"]);
    cc
}

fn library(name: &str, file: &str, out: &Path) -> Command {
    let mut command = rustc(name, out);
    command.args(["--crate-type=cdylib", "-Clto", "-Cstrip=debuginfo", "-Clink-arg=-nostdlib"]);
    command.arg(format!("-Clink-arg=-Wl,-z,now,-soname,{file}")).arg("-o").arg(out.join(file));
    command
}

fn rustc(name: &str, out: &Path) -> Command {
    println!("cargo::rerun-if-changed=../{name}/src");
    let mut command = Command::new(env::var_os("RUSTC").expect("Cargo sets it"));
    command.arg(format!("../{name}/src/lib.rs")).arg(format!("--crate-name=vesper_{name}"));
    command.args([
        "--edition=2024",
        "--cfg=freestanding",
        "-Copt-level=3",
        "-Cpanic=abort",
        "-Ccodegen-units=1",
    ]);
    // A signal handler's backtrace, or a cancelled thread, may have to pass through a probe.
    command
        .args(["-Cforce-unwind-tables", "--extern=vesper_protocol", "--extern=vesper_bare", "-L"])
        .arg(out);
    command
}

fn run(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "failed: {command:?}");
}
