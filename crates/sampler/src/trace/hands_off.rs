//! Programs that must not be traced.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use vesper_image::{Image, ImageError, is_sanitizer_library};
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::{Pid, memory, proc};

use super::inject;
use super::stop::Stop;
use super::x86_64::RED_ZONE;
use crate::recorder::Recorder;

/// Only the program's symbols are searched, since samples are cut meanwhile and a library's can be huge.
pub fn has_leak_sanitizer(pid: Pid, recorder: &Recorder) -> bool {
    let environment = fs::read(proc::path(pid, "environ")).unwrap_or_default();
    let preload = environment.split(|&byte| byte == 0).find_map(|entry| entry.strip_prefix(b"LD_PRELOAD="));
    let preloaded = preload.into_iter().flat_map(|list| list.split(|byte| b": ".contains(byte)));
    let mut paths = recorder.mapped_modules(pid).map(|module| &module.path[..]).chain(preloaded);
    paths.any(|path| path.rsplit(|&byte| byte == b'/').next().is_some_and(is_sanitizer_library))
        || program(pid).is_some_and(|program| program.is_ok_and(|program| program.has_leak_sanitizer()))
}

fn program(pid: Pid) -> Option<Result<Image, ImageError>> {
    fs::File::open(proc::path(pid, "exe")).map(Image::open).ok()
}

/// Why the process and its children may not be followed with ptrace.
pub fn objection(pid: Pid, recorder: &Recorder) -> Option<String> {
    match program(pid) {
        Some(Err(error)) => Some(error.to_string()),
        Some(Ok(program)) if program.uses_ptrace() => {
            Some("it uses ptrace itself, as a debugger does".to_owned())
        }
        _ => has_leak_sanitizer(pid, recorder)
            .then(|| "its LeakSanitizer fails in a program that is traced".to_owned()),
    }
}

/// At the `exec` of a set-uid program. The kernel has withheld its privileges because it is traced, so the
/// thread is set to make the same `exec` again as soon as it is let go.
pub fn repeat_exec(stop: &mut Stop) -> io::Result<()> {
    let tracee = stop.tracee;
    let instruction = inject::syscall_instruction(tracee.0)?;
    inject::pause(tracee, stop.changes)?;
    let context = stop.context()?;
    let argv = context.sp() + 8;
    let envp = argv + 8 * (tracee.read_word(context.sp())? + 1);
    let path =
        match proc::auxiliary_value(tracee.0, libc::AT_EXECFN).filter(|&name| names_program(tracee, name)) {
            Some(name) => name,
            // The name is a script's, whose interpreter the arguments already include.
            None => {
                let address = context.sp() - RED_ZONE - 16;
                tracee.write_word(address, u64::from_ne_bytes(*b"/proc/se"))?;
                tracee.write_word(address + 8, u64::from_ne_bytes(*b"lf/exe\0\0")).map(|()| address)?
            }
        };
    tracee.set_registers(&context.calling(instruction, libc::SYS_execve, [path, argv, envp, 0]).0)
}

fn names_program(Tracee(pid): Tracee, address: u64) -> bool {
    let bytes = memory::read_to_vec(pid, address, libc::PATH_MAX as usize);
    let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    let (base, name) = name.strip_prefix(b"/").map_or(("cwd", name), |name| ("root", name));
    let identity = |path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(proc::path(pid, base).join(OsStr::from_bytes(name))) == identity(proc::path(pid, "exe"))
}
