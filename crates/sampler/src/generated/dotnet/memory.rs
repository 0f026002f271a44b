use std::fs::File;
use std::os::unix::fs::FileExt;

use vesper_kernel::proc::{self, Mapping};
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, memory, open_files};

/// The runtime keeps its code and its records of methods in one memory file, unless W^X is switched off.
const HEAPS: &[u8] = b"/memfd:doublemapper";

pub fn is_code_heap(mapping: &Mapping) -> bool {
    mapping.path.starts_with(HEAPS)
}

/// The memory of a .NET process.
///
/// Holding its memory file open keeps the heaps readable after the process has ended, and where Yama forbids
/// reading the process itself.
#[derive(Default)]
pub struct RuntimeMemory {
    heaps: Option<File>,
    /// Sorted. Not only the executable ones.
    mappings: Vec<Mapping>,
    may_reload: bool,
}

impl RuntimeMemory {
    /// Whether the process lives, and may not be read.
    pub fn is_closed(pid: Pid) -> bool {
        proc::auxiliary_value(pid, libc::AT_RANDOM)
            .is_some_and(|known| memory::read(pid, known, &mut [0]) == 0)
            && proc::maps(pid).is_ok_and(|mappings| !mappings.is_empty())
    }

    pub fn hold_heaps(&mut self, pid: Pid) {
        if self.heaps.is_none() {
            self.heaps = open_files::named(pid, HEAPS)
                .find_map(|link| open_files::reopen(&link, &Rights::of_target(pid)));
        }
    }

    /// The list of mappings is read at most once for each call of this.
    pub fn allow_reload(&mut self) {
        self.may_reload = true;
    }

    pub fn reload(&mut self, pid: Pid) {
        if !std::mem::take(&mut self.may_reload) {
            return;
        }
        // The list of a process that is ending is cut short.
        let is_whole = |mappings: &Vec<Mapping>| mappings.iter().any(Mapping::is_vdso);
        if let Some(mappings) = proc::maps(pid).ok().filter(is_whole) {
            self.mappings = mappings;
            if self.mappings.iter().any(is_code_heap) {
                self.hold_heaps(pid);
            }
        }
    }

    pub fn add(&mut self, new: Mapping) {
        let first = self.mappings.partition_point(|old| old.range.end <= new.range.start);
        let end = self.mappings.partition_point(|old| old.range.start < new.range.end);
        self.mappings.splice(first..end, [new]);
    }

    pub fn known_mapping(&self, address: u64) -> Option<&Mapping> {
        let index = self.mappings.partition_point(|mapping| mapping.range.end <= address);
        self.mappings.get(index).filter(|mapping| mapping.range.start <= address)
    }

    /// Address space that was only reserved may have been put to use since.
    pub fn mapping(&mut self, pid: Pid, address: u64) -> Option<&Mapping> {
        if self.known_mapping(address).is_none_or(|mapping| mapping.inode == 0 && !mapping.executable) {
            self.reload(pid);
        }
        self.known_mapping(address)
    }

    /// Learns where an address lies in the memory file, while the process is there to tell.
    pub fn keep_readable(&mut self, pid: Pid, address: u64) {
        if self.heaps.is_some() {
            self.mapping(pid, address);
        }
    }

    /// Up to `length` bytes.
    pub fn read(&mut self, pid: Pid, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let mut done = memory::read(pid, address, &mut bytes);
        while done < length
            && let Some(count @ 1..) =
                self.read_heaps(pid, address.wrapping_add(done as u64), &mut bytes[done..])
        {
            done += count;
        }
        bytes.truncate(done);
        bytes
    }

    fn read_heaps(&mut self, pid: Pid, address: u64, buffer: &mut [u8]) -> Option<usize> {
        let mapping = self.mapping(pid, address).filter(|mapping| is_code_heap(mapping))?;
        let offset = mapping.offset + (address - mapping.range.start);
        let length = buffer.len().min((mapping.range.end - address) as usize);
        self.heaps.as_ref()?.read_at(&mut buffer[..length], offset).ok()
    }

    pub fn array<const N: usize>(&mut self, pid: Pid, address: u64) -> Option<[u8; N]> {
        self.read(pid, address, N).try_into().ok()
    }

    pub fn word(&mut self, pid: Pid, address: u64) -> Option<u64> {
        self.array(pid, address).map(u64::from_le_bytes)
    }

    pub fn u32(&mut self, pid: Pid, address: u64) -> Option<u32> {
        self.array(pid, address).map(u32::from_le_bytes)
    }
}
