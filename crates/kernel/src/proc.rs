//! Files under `/proc`. They are read as bytes, since names and paths in them need not be UTF-8.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use crate::inode::Inode;
use crate::signal::SignalSet;
use crate::{Pid, accounts, clock};

/// Any thread can be named here, although only processes are listed.
pub fn path(id: Pid, name: &str) -> PathBuf {
    format!("/proc/{id}/{name}").into()
}

pub(crate) fn text(id: Pid, name: &str) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path(id, name))?).into_owned())
}

/// False where `/proc` is missing, or is that of another PID namespace, so that its ids name other processes.
pub fn is_own() -> bool {
    let status = fs::read("/proc/self/status").unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let ids = |name| status.lines().find_map(|line| line.strip_prefix(name));
    ids("NSpid:").or_else(|| ids("Pid:")).is_some_and(|ids| ids.trim() == std::process::id().to_string())
}

pub fn processes() -> Vec<Pid> {
    ids_in("/proc".into())
}

/// Whether it runs the same file as this process.
pub fn is_vesper(pid: Pid) -> bool {
    Inode::at(path(pid, "exe")) == Inode::at(path(std::process::id(), "exe"))
}

pub fn threads(pid: Pid) -> Vec<Pid> {
    ids_in(path(pid, "task"))
}

fn ids_in(folder: PathBuf) -> Vec<Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn children(pid: Pid) -> Vec<Pid> {
    let lists = threads(pid).into_iter().filter_map(|tid| text(pid, &format!("task/{tid}/children")).ok());
    lists.flat_map(|list| list.split_whitespace().flat_map(str::parse).collect::<Vec<Pid>>()).collect()
}

pub fn name(tid: Pid) -> Option<String> {
    Some(text(tid, "comm").ok()?.strip_suffix('\n')?.to_owned())
}

/// Whether `short` is what the kernel keeps of the name `whole`. It cuts by bytes, so perhaps within a character.
pub fn is_cut_from(short: &str, whole: &str) -> bool {
    const KEPT_BYTES: usize = 15;
    // Each U+FFFD stands for one to three bytes.
    let fewest_bytes = short.len() - 2 * short.matches(char::REPLACEMENT_CHARACTER).count();
    (fewest_bytes..=short.len()).contains(&KEPT_BYTES)
        && whole.starts_with(short.strip_suffix(char::REPLACEMENT_CHARACTER).unwrap_or(short))
}

pub fn arguments(pid: Pid) -> Vec<String> {
    CommandLine::open(pid).and_then(|file| file.read()).unwrap_or_default()
}

/// The file of a process's arguments. It stays with that process, even if the id is used again.
pub struct CommandLine(File);

impl CommandLine {
    pub fn open(pid: Pid) -> io::Result<CommandLine> {
        File::open(path(pid, "cmdline")).map(CommandLine)
    }

    /// Empty in the midst of an `exec` or an exit. They are read in one go, so that an exit cannot cut them short.
    pub fn read(&self) -> io::Result<Vec<String>> {
        let mut bytes = vec![0; 4096];
        loop {
            let length = self.0.read_at(&mut bytes, 0)?;
            if length < bytes.len() {
                let text = String::from_utf8_lossy(&bytes[..length]);
                return Ok(text.split_terminator('\0').map(str::to_owned).collect());
            }
            bytes.resize(4 * length, 0);
        }
    }
}

/// Looks up variables in the environment that it was started with.
pub fn variables(pid: Pid) -> impl Fn(&str) -> Option<std::ffi::OsString> {
    let all = text(pid, "environ").unwrap_or_default();
    move |name| all.split('\0').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')).map(Into::into)
}

/// The value of an entry of the auxiliary vector.
pub fn auxiliary_value(pid: Pid, key: u64) -> Option<u64> {
    let bytes = fs::read(path(pid, "auxv")).ok()?;
    let words: Vec<u64> = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
    words.as_chunks().0.iter().find(|[found, _]| *found == key).map(|[_, value]| *value)
}

pub fn has_other_mounts(pid: Pid) -> bool {
    let namespace = |pid| fs::metadata(path(pid, "ns/mnt")).map(|metadata| metadata.ino());
    matches!((namespace(pid), namespace(std::process::id())), (Ok(theirs), Ok(ours)) if theirs != ours)
}

/// Whether the process's program has a set-uid or set-gid bit, or file capabilities.
pub fn runs_privileged_file(pid: Pid) -> bool {
    let program = path(pid, "exe");
    fs::metadata(&program).is_ok_and(|metadata| metadata.mode() & (libc::S_ISUID | libc::S_ISGID) != 0)
        || rustix::fs::getxattr(&program, "security.capability", &mut [0u8; 64]).is_ok()
}

/// Whether the thread exists and has not begun to exit.
pub fn is_alive(tid: Pid) -> bool {
    const PF_EXITING: u64 = 4;
    let flags = |stat: String| stat.rsplit_once(')')?.1.split_whitespace().nth(6)?.parse::<u64>().ok();
    match text(tid, "stat") {
        Ok(stat) => flags(stat).is_some_and(|flags| flags & PF_EXITING == 0),
        Err(error) => !matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH)),
    }
}

/// Whether the thread is in the kind of wait that signals do not end, as for a disk.
pub fn is_uninterruptible(tid: Pid) -> bool {
    let status = text(tid, &format!("task/{tid}/stat")).unwrap_or_default();
    status.rsplit_once(')').is_some_and(|(_, rest)| rest.starts_with(" D"))
}

/// The function of the kernel in which a blocked thread waits.
pub fn wait_channel(tid: Pid) -> Option<String> {
    text(tid, "wchan").ok()
}

/// A process lives on after its first thread has exited.
pub fn has_live_thread(pid: Pid) -> bool {
    is_alive(pid) || threads(pid).into_iter().any(is_alive)
}

/// The first thread, unless that has exited, after which its files in `/proc` tell nothing of the process.
pub fn live_thread(pid: Pid) -> Pid {
    if is_alive(pid) { pid } else { threads(pid).into_iter().find(|&tid| is_alive(tid)).unwrap_or(pid) }
}

/// For how long the thread has been ready to run, and had no core.
pub fn ready_ns(tid: Pid) -> Option<u64> {
    Some(Schedule::parse(&text(tid, "schedstat").ok()?)?.ready_ns)
}

/// When the process began, on the monotonic clock. The kernel tells it only roughly.
pub fn start_ns(pid: Pid) -> Option<Range<u64>> {
    let asleep = accounts::since_boot_ns().saturating_sub(clock::now_ns());
    let start = accounts::Stat::of(pid)?.started_ns.saturating_sub(asleep);
    Some(start..start + accounts::tick_ns())
}

pub fn has_thread(pid: Pid, tid: Pid) -> bool {
    fs::exists(path(pid, &format!("task/{tid}"))).unwrap_or(true)
}

/// In bytes; `None` when there is none.
pub fn address_space_limit(pid: Pid) -> Option<u64> {
    let limits = text(pid, "limits").ok()?;
    limits
        .lines()
        .find_map(|line| line.strip_prefix("Max address space"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// The CPU time of one thread. The kernel splits it by its timer interrupts, and rounds the two parts.
pub struct ThreadTimes {
    pub cpu_ns: u64,
    pub user_ns: u64,
    pub kernel_ns: u64,
}

impl ThreadTimes {
    pub fn of(pid: Pid, tid: Pid) -> Option<ThreadTimes> {
        const FIELDS_BEFORE_TIMES: usize = 11;
        let stat = text(pid, &format!("task/{tid}/stat")).ok()?;
        let unit_ns = 1_000_000_000 / rustix::param::clock_ticks_per_second();
        let mut times = stat.rsplit_once(')')?.1.split_whitespace().skip(FIELDS_BEFORE_TIMES);
        let mut next = || Some(times.next()?.parse::<u64>().ok()? * unit_ns);
        let (user_ns, kernel_ns) = (next()?, next()?);
        let exact = text(pid, &format!("task/{tid}/schedstat")).ok();
        let exact = exact.and_then(|line| Some(Schedule::parse(&line)?.running_ns));
        Some(ThreadTimes { cpu_ns: exact.unwrap_or(0).max(user_ns + kernel_ns), user_ns, kernel_ns })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub pid: Pid,
    pub parent: Pid,
    pub tracer: Pid,
    pub uid: u32,
    /// The thread's id as its own process knows it.
    pub inner_tid: Pid,
    pub pending: SignalSet,
    pub blocked: SignalSet,
    pub ignored: SignalSet,
    pub caught: SignalSet,
    pub seccomp_filters: u32,
    /// How many more signals may be queued for its user, where that is known.
    pub signal_room: Option<u64>,
}

impl Status {
    pub fn of(tid: Pid) -> io::Result<Status> {
        let text = text(tid, "status")?;
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        let number = |name| field(name)?.split_whitespace().last()?.parse().ok();
        let set = |name| {
            SignalSet(field(name).and_then(|hex| u64::from_str_radix(hex.trim(), 16).ok()).unwrap_or(0))
        };
        let room = |(queued, most): (&str, &str)| {
            Some(most.parse::<u64>().ok()?.saturating_sub(queued.parse().ok()?))
        };
        Ok(Status {
            signal_room: field("SigQ").and_then(|queue| room(queue.trim().split_once('/')?)),
            pid: number("Tgid").ok_or(io::ErrorKind::InvalidData)?,
            parent: number("PPid").unwrap_or(0),
            tracer: number("TracerPid").unwrap_or(0),
            uid: number("Uid").unwrap_or(0),
            inner_tid: number("NSpid").unwrap_or(tid),
            pending: set("SigPnd"),
            blocked: set("SigBlk"),
            ignored: set("SigIgn"),
            caught: set("SigCgt"),
            // Before Linux 5.9 only the mode is given, and the strict mode has no filter.
            seccomp_filters: number("Seccomp_filters")
                .unwrap_or(0)
                .max(number("Seccomp").unwrap_or(0).min(1)),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub range: Range<u64>,
    pub offset: u64,
    pub executable: bool,
    pub device: (u32, u32),
    /// 0 where no file is mapped.
    pub inode: u64,
    pub path: Vec<u8>,
}

impl Mapping {
    pub fn is_vdso(&self) -> bool {
        self.inode == 0 && self.path == b"[vdso]"
    }

    fn parse(line: &[u8]) -> Option<Mapping> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut next = || std::str::from_utf8(fields.next()?).ok();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let pair = |field: Option<_>, separator| {
            str::split_once(field?, separator).and_then(|(first, second)| hex(first).zip(hex(second)))
        };
        Some(Mapping {
            range: pair(next(), '-').map(|(start, end)| start..end)?,
            executable: next()?.contains('x'),
            offset: hex(next()?)?,
            device: pair(next(), ':').map(|(major, minor)| (major as u32, minor as u32))?,
            inode: next()?.parse().ok()?,
            path: fields.next().unwrap_or_default().trim_ascii_start().to_vec(),
        })
    }
}

pub fn maps(tid: Pid) -> io::Result<Vec<Mapping>> {
    Ok(fs::read(path(tid, "maps"))?.split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect())
}

/// A thread that is not running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocked {
    /// -1 outside a system call.
    pub syscall: i64,
    pub arguments: [u64; 4],
    pub sp: u64,
    pub ip: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    pub running_ns: u64,
    pub ready_ns: u64,
    pub turns: u64,
}

impl Schedule {
    fn parse(schedstat: &str) -> Option<Schedule> {
        let mut next = schedstat.split_whitespace().flat_map(str::parse);
        Some(Schedule { running_ns: next.next()?, ready_ns: next.next()?, turns: next.next()? })
    }
}

/// The scheduler's view of one thread. The files stay open, since opening costs more than reading.
pub struct ThreadWatch {
    syscall: File,
    schedstat: Option<File>,
}

impl ThreadWatch {
    pub fn open(tid: Pid) -> io::Result<ThreadWatch> {
        Ok(ThreadWatch {
            syscall: File::open(path(tid, "syscall"))?,
            schedstat: File::open(path(tid, "schedstat")).ok(),
        })
    }

    pub fn may_keep(&self) -> bool {
        crate::descriptors::may_keep(&self.syscall)
    }

    /// `None` while the thread runs or is ready to. It needs the right to trace the thread.
    pub fn blocked(&self) -> io::Result<Option<Blocked>> {
        reread(&self.syscall, |line| {
            let mut fields = line.split_whitespace();
            let syscall = fields.next()?.parse().ok()?;
            let word = |field: Option<&str>| u64::from_str_radix(field?.strip_prefix("0x")?, 16).ok();
            let (ip, sp) = (word(fields.next_back())?, word(fields.next_back())?);
            Some(Blocked { syscall, arguments: [(); 4].map(|()| word(fields.next()).unwrap_or(0)), sp, ip })
        })
    }

    /// `None` on a kernel that keeps no such figures.
    pub fn schedule(&self) -> Option<Schedule> {
        reread(self.schedstat.as_ref()?, Schedule::parse).ok()?
    }
}

fn reread<T>(file: &File, parse: impl FnOnce(&str) -> Option<T>) -> io::Result<Option<T>> {
    let mut line = [0; 256];
    let length = file.read_at(&mut line, 0)?;
    Ok(parse(&String::from_utf8_lossy(&line[..length])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_path_keeps_its_spaces_and_its_bytes() {
        let mapping =
            Mapping::parse(b"1000-3000 r-xp 0000a000 fe:01 77     /tmp/a b/\xff.so (deleted)").unwrap();
        let path = b"/tmp/a b/\xff.so (deleted)".to_vec();
        let (range, device) = (0x1000..0x3000, (254, 1));
        assert_eq!(mapping, Mapping { range, offset: 0xa000, executable: true, device, inode: 77, path });
    }
}
