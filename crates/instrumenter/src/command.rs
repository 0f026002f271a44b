//! Which ELF file a command will run, found without running it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::fs::Access;

use crate::role::Launched;

/// The kernel's limits on `#!` lines.
const MOST_INTERPRETERS: usize = 5;
const LONGEST_LINE: u64 = 256;

/// `None` where the launch will fail, or `execvp` will hand the file to a shell.
pub(crate) fn resolve(command: &[OsString]) -> Option<Launched> {
    resolve_within(command.to_vec(), MOST_INTERPRETERS)
}

fn resolve_within(mut words: Vec<OsString>, mut allowance: usize) -> Option<Launched> {
    let mut path = find(words.first()?)?;
    let name = path.file_name()?.to_string_lossy().into_owned();
    loop {
        let mut start = Vec::new();
        let read = File::open(&path).and_then(|file| file.take(LONGEST_LINE).read_to_end(&mut start));
        if read.is_err() || start.starts_with(b"\x7fELF") {
            let arguments = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
            return Some(Launched { path: path.canonicalize().ok()?, name, arguments, parent: None });
        }
        allowance = allowance.checked_sub(1)?;
        let line = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
        let line = line.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty());
        words.splice(..1, line.map(|word| OsStr::from_bytes(word).to_owned()).chain([path.into()]));
        path = Some(PathBuf::from(&words[0])).filter(|path| is_executable(path))?;
        let is_plain_word =
            |word: &OsString| !word.as_bytes().starts_with(b"-") && !word.as_bytes().contains(&b'=');
        if path.ends_with("env") && words.get(1).is_some_and(is_plain_word) {
            return resolve_within(words.split_off(1), allowance);
        }
    }
}

/// The tool that rustup's stand-in will become.
pub(crate) fn behind_rustup(stand_in: &Launched) -> Option<Launched> {
    let mut which = Command::new(stand_in.path.with_file_name("rustup"));
    which.arg("which").env("RUSTUP_AUTO_INSTALL", "0");
    if let Some(toolchain) = stand_in.arguments.get(1).and_then(|word| word.strip_prefix('+')) {
        which.args(["--toolchain", toolchain]);
    }
    let answer = output_of(which.args(["--", &stand_in.name]))?;
    let path = Path::new(OsStr::from_bytes(answer.trim_ascii_end())).canonicalize().ok()?;
    Some(Launched { path, ..stand_in.clone() })
}

/// Whatever its exit status, which cannot be had where Vesper inherited an ignored `SIGCHLD`.
pub(crate) fn output_of(command: &mut Command) -> Option<Vec<u8>> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut output = Vec::new();
    let read = child.stdout.take().map(|mut stdout| stdout.read_to_end(&mut output));
    child.wait().ok();
    read?.ok().map(|_| output)
}

fn find(program: &OsStr) -> Option<PathBuf> {
    if program.as_bytes().contains(&b'/') {
        return Some(PathBuf::from(program)).filter(|path| is_executable(path));
    }
    let folders = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}
