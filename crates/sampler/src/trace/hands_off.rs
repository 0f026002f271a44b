//! Programs that must not be traced.

use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use rustc_hash::FxHashMap;
use vesper_image::{Image, ImageError, is_sanitizer_library};
use vesper_kernel::inode::Inode;
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, memory, proc};

use super::inject;
use super::stop::Stop;
use super::x86_64::RED_ZONE;
use crate::recorder::Recorder;

const LEAK_SANITIZER: &str = "its LeakSanitizer fails in a program that is traced";

/// Only the program's symbols are searched, since samples are cut meanwhile and a library's can be huge.
pub fn has_leak_sanitizer(pid: Pid, recorder: &Recorder) -> bool {
    loads_leak_sanitizer(pid, recorder)
        || program(pid).is_some_and(|program| program.is_ok_and(|program| program.has_leak_sanitizer()))
}

fn loads_leak_sanitizer(pid: Pid, recorder: &Recorder) -> bool {
    let environment = fs::read(proc::path(pid, "environ")).unwrap_or_default();
    let preload = environment.split(|&byte| byte == 0).find_map(|entry| entry.strip_prefix(b"LD_PRELOAD="));
    let preloaded = preload.into_iter().flat_map(|list| list.split(|byte| b": ".contains(byte)));
    let mut paths = recorder.mapped_modules(pid).map(|module| &module.path[..]).chain(preloaded);
    paths.any(|path| path.rsplit(|&byte| byte == b'/').next().is_some_and(is_sanitizer_library))
}

fn program(pid: Pid) -> Option<Result<Image, ImageError>> {
    fs::File::open(proc::path(pid, "exe")).map(Image::open).ok()
}

/// Remembers what it found in each file, since a build runs the same few programs again and again.
#[derive(Default)]
pub struct Objections {
    /// By device, inode, size and time of the last change.
    by_file: FxHashMap<(u64, u64, u64, i64, i64), Option<String>>,
}

impl Objections {
    /// Why the process and its children may not be followed with ptrace.
    pub fn to(&mut self, pid: Pid, recorder: &Recorder) -> Option<String> {
        let of_program = fs::metadata(proc::path(pid, "exe")).ok().and_then(|file| {
            let key = (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec());
            if let Entry::Vacant(entry) = self.by_file.entry(key) {
                entry.insert(objection_to(program(pid)?));
            }
            self.by_file[&key].clone()
        });
        of_program.or_else(|| loads_leak_sanitizer(pid, recorder).then(|| LEAK_SANITIZER.to_owned()))
    }
}

fn objection_to(program: Result<Image, ImageError>) -> Option<String> {
    match program {
        Err(error) => Some(error.to_string()),
        Ok(program) if program.uses_ptrace() => Some("it uses ptrace itself, as a debugger does".to_owned()),
        Ok(program) => program.has_leak_sanitizer().then(|| LEAK_SANITIZER.to_owned()),
    }
}

pub fn objection(pid: Pid, recorder: &Recorder) -> Option<String> {
    Objections::default().to(pid, recorder)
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
    let named = proc::path(pid, base).join(OsStr::from_bytes(name));
    Rights::of_target(pid).lend(|| Inode::at(named)) == Inode::at(proc::path(pid, "exe"))
}
