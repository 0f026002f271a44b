use perf_event_open_sys::bindings as sys;

use crate::Pid;
use crate::proc::Mapping;

/// The most that the kernel copies. A record takes this room in its ring however little of it is used.
pub const STACK_COPY: u32 = 65_528;

/// Every record has these: at the start of a sample, and at the end of any other.
pub(super) const IDENTITY_FIELDS: u64 =
    (sys::PERF_SAMPLE_TID | sys::PERF_SAMPLE_TIME | sys::PERF_SAMPLE_ID) as u64;
const IDENTITY_LENGTH: usize = 24;
pub(super) const HEADER_LENGTH: usize = 8;

/// ax, bx, cx, dx, si, di, bp, sp, ip, then r8 to r15.
pub(super) const REGISTER_MASK: u64 = 0x00ff_01ff;

pub(super) fn sample_fields(with_period: bool) -> u64 {
    let period = if with_period { sys::PERF_SAMPLE_PERIOD } else { 0 };
    IDENTITY_FIELDS | u64::from(period | sys::PERF_SAMPLE_REGS_USER | sys::PERF_SAMPLE_STACK_USER)
}

/// Where a record's time is, given its header.
pub(super) fn time_offset(kind: u32, length: usize) -> usize {
    let identity =
        if kind == sys::PERF_RECORD_SAMPLE { HEADER_LENGTH } else { length.saturating_sub(IDENTITY_LENGTH) };
    identity + 8
}

#[derive(Debug)]
pub struct Sample<'a> {
    pub pid: Pid,
    pub tid: Pid,
    pub event: u64,
    pub period: Option<u64>,
    pub in_kernel: bool,
    /// The user-mode registers, in the order ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15.
    pub registers: Option<[u64; 17]>,
    /// From the stack pointer up. It stops at the first page that is not in memory.
    pub stack: &'a [u8],
}

#[derive(Debug)]
pub enum Record<'a> {
    Sample(Sample<'a>),
    Fork { pid: Pid, tid: Pid, parent_pid: Pid, parent_tid: Pid },
    Name { pid: Pid, tid: Pid, name: &'a [u8], exec: bool },
    Map { pid: Pid, tid: Pid, mapping: Mapping },
    Exit { pid: Pid, tid: Pid },
    FinalCount { pid: Pid, count: u64 },
    Lost(u64),
    Throttled,
}

impl<'a> Record<'a> {
    /// `None` for a kind that Vesper has no use for. `with_period` is for events with a frequency.
    pub fn parse(bytes: &'a [u8], with_period: bool) -> Option<Record<'a>> {
        let mut fields = Fields(bytes);
        let (kind, misc) = (fields.u32()?, fields.u32()? & 0xffff);
        Some(match kind {
            sys::PERF_RECORD_SAMPLE => Record::Sample(fields.sample(misc, with_period)?),
            sys::PERF_RECORD_FORK | sys::PERF_RECORD_EXIT => {
                let (pid, parent_pid, tid, parent_tid) =
                    (fields.u32()?, fields.u32()?, fields.u32()?, fields.u32()?);
                match kind {
                    sys::PERF_RECORD_FORK => Record::Fork { pid, tid, parent_pid, parent_tid },
                    _ => Record::Exit { pid, tid },
                }
            }
            sys::PERF_RECORD_COMM => {
                let exec = misc & sys::PERF_RECORD_MISC_COMM_EXEC != 0;
                Record::Name { pid: fields.u32()?, tid: fields.u32()?, name: fields.text()?, exec }
            }
            sys::PERF_RECORD_MMAP2 => {
                Record::Map { pid: fields.u32()?, tid: fields.u32()?, mapping: fields.mapping()? }
            }
            sys::PERF_RECORD_READ => Record::FinalCount { pid: fields.u32()?, count: fields.skip(4)?.u64()? },
            sys::PERF_RECORD_LOST => Record::Lost(fields.skip(8)?.u64()?),
            sys::PERF_RECORD_THROTTLE => Record::Throttled,
            _ => return None,
        })
    }
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn u32(&mut self) -> Option<u32> {
        self.0.split_off(..4)?.try_into().ok().map(u32::from_ne_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.0.split_off(..8)?.try_into().ok().map(u64::from_ne_bytes)
    }

    fn skip(&mut self, length: usize) -> Option<&mut Self> {
        self.0.split_off(..length).map(|_| self)
    }

    fn text(&self) -> Option<&'a [u8]> {
        self.0.split(|&byte| byte == 0).next()
    }

    fn mapping(&mut self) -> Option<Mapping> {
        let (start, length, offset) = (self.u64()?, self.u64()?, self.u64()?);
        let (device, inode) = ((self.u32()?, self.u32()?), self.u64()?);
        let path = self.skip(16)?.text()?.to_vec();
        Some(Mapping {
            range: start..start.checked_add(length)?,
            offset,
            executable: true,
            device,
            inode,
            path,
        })
    }

    fn sample(&mut self, misc: u32, with_period: bool) -> Option<Sample<'a>> {
        let (pid, tid, event) = (self.u32()?, self.u32()?, self.skip(8)?.u64()?);
        let period = if with_period { Some(self.u64()?) } else { None };
        let mut registers = None;
        if self.u64()? != u64::from(sys::PERF_SAMPLE_REGS_ABI_NONE) {
            for register in registers.insert([0; 17]) {
                *register = self.u64()?;
            }
        }
        let room = self.u64()? as usize;
        let copy = self.0.split_off(..room)?;
        let stack = if room == 0 { copy } else { copy.get(..self.u64()? as usize)? };
        let in_kernel = misc & sys::PERF_RECORD_MISC_CPUMODE_MASK != sys::PERF_RECORD_MISC_USER;
        Some(Sample { pid, tid, event, period, in_kernel, registers, stack })
    }
}
