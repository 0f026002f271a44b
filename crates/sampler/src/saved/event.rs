//! A `perf_event_attr`, and the layout that it gives to records.

use super::fields::Fields;

const IP: u64 = 1;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDR: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALLCHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
const RAW: u64 = 1 << 10;
const BRANCH_STACK: u64 = 1 << 11;
const REGS_USER: u64 = 1 << 12;
const STACK_USER: u64 = 1 << 13;
const IDENTIFIER: u64 = 1 << 16;

const READ_TIMES: u64 = 0b11;
const READ_ID_AND_LOST: u64 = 0b10100;
const READ_GROUP: u64 = 1 << 3;
const BRANCH_INDEX: u64 = 1 << 17;
const BRANCH_COUNTERS: u64 = 1 << 19;

const EXCLUDE_KERNEL: u64 = 1 << 5;
const FREQUENCY: u64 = 1 << 10;
const SAMPLE_ID_ALL: u64 = 1 << 18;

const SOFTWARE: u32 = 1;
const ABI_64: u64 = 2;
/// The flags and the segment registers, which lie between the instruction pointer and `r8`.
const UNWANTED_REGISTERS: std::ops::Range<usize> = 9..16;

pub struct Event {
    pub name: String,
    pub is_clock: bool,
    period: u64,
    fields: u64,
    read_format: u64,
    flags: u64,
    branch_format: u64,
    register_mask: u64,
}

#[derive(Default)]
pub struct Sample<'a> {
    pub ip: u64,
    pub pid: u32,
    pub tid: u32,
    pub period: u64,
    pub chain: &'a [[u8; 8]],
    /// Of a 64-bit thread, in the order of `x86_64::from_perf`.
    pub registers: Option<[u64; 17]>,
    pub stack: &'a [u8],
}

impl Event {
    /// Older kernels have shorter attributes, and what they lack counts as zero.
    pub fn parse(bytes: &[u8]) -> Event {
        let word = |offset| Fields::at(bytes, offset).u64().unwrap_or(0);
        let (kind, config, flags) = (word(0) as u32, word(8), word(40));
        let is_clock = kind == SOFTWARE && config <= 1;
        Event {
            name: if is_clock { "cpu-clock".to_owned() } else { format!("event-{kind}-{config}") },
            is_clock,
            period: if flags & FREQUENCY == 0 { word(16) } else { 1 },
            fields: word(24),
            read_format: word(32),
            flags,
            branch_format: word(72),
            register_mask: word(80),
        }
    }

    pub fn includes_kernel(&self) -> bool {
        self.flags & EXCLUDE_KERNEL == 0
    }

    pub fn has_chains(&self) -> bool {
        self.has(CALLCHAIN)
    }

    pub fn has_stack_copies(&self) -> bool {
        self.has(STACK_USER) && self.has(REGS_USER)
    }

    fn has(&self, field: u64) -> bool {
        self.fields & field != 0
    }

    /// The bytes that these fields take, as far as the event has them.
    fn width(&self, fields: u64) -> usize {
        8 * (self.fields & fields).count_ones() as usize
    }

    /// The id is in the same place for all events of a file.
    pub fn id(&self, is_sample: bool, body: &[u8]) -> Option<u64> {
        match self.has(IDENTIFIER) {
            true => self.find(IDENTIFIER, is_sample, body, 0, 0),
            false => self.find(ID, is_sample, body, IP | TID | TIME | ADDR, STREAM_ID | CPU),
        }
    }

    pub fn time(&self, is_sample: bool, body: &[u8]) -> Option<u64> {
        self.find(TIME, is_sample, body, IDENTIFIER | IP | TID, ID | STREAM_ID | CPU | IDENTIFIER)
    }

    /// A sample has the field after those of `before`. Other records have it at their end, before those of `after`.
    fn find(&self, field: u64, is_sample: bool, body: &[u8], before: u64, after: u64) -> Option<u64> {
        let offset = match is_sample {
            _ if !self.has(field) => return None,
            true => self.width(before),
            false if self.flags & SAMPLE_ID_ALL == 0 => return None,
            false => body.len().checked_sub(self.width(after) + 8)?,
        };
        Fields::at(body, offset).u64()
    }

    pub fn sample<'a>(&self, body: &'a [u8]) -> Option<Sample<'a>> {
        let (mut rest, mut sample) = (Fields::at(body, self.width(IDENTIFIER)), Sample::default());
        if self.has(IP) {
            sample.ip = rest.u64()?;
        }
        if self.has(TID) {
            (sample.pid, sample.tid) = (rest.u32()?, rest.u32()?);
        }
        rest.bytes(self.width(TIME | ADDR | ID | STREAM_ID | CPU) as u64)?;
        sample.period = if self.has(PERIOD) { rest.u64()? } else { self.period };
        if self.has(READ) {
            let counters = if self.read_format & READ_GROUP == 0 { 1 } else { rest.u64()? };
            let words = |flags: u64| u64::from((self.read_format & flags).count_ones());
            rest.words(words(READ_TIMES))?;
            rest.words(counters.checked_mul(1 + words(READ_ID_AND_LOST))?)?;
        }
        if self.has(CALLCHAIN) {
            let length = rest.u64()?;
            sample.chain = rest.words(length)?;
        }
        if self.has(RAW) {
            let length = rest.u32()?;
            rest.bytes(length.into())?;
        }
        if self.has(BRANCH_STACK) {
            let (branches, has) = (rest.u64()?, |flag| u64::from(self.branch_format & flag != 0));
            rest.words(has(BRANCH_INDEX))?;
            rest.words(branches.checked_mul(3 + has(BRANCH_COUNTERS))?)?;
        }
        if self.has(REGS_USER)
            && let abi @ 1.. = rest.u64()?
        {
            let values = rest.words(self.register_mask.count_ones().into())?;
            let numbers = (0..64).filter(|number| self.register_mask & (1 << number) != 0).zip(values);
            let wanted = numbers.filter(|(number, _)| *number < 24 && !UNWANTED_REGISTERS.contains(number));
            let wanted: Vec<u64> = wanted.map(|(_, value)| u64::from_le_bytes(*value)).collect();
            sample.registers = wanted.try_into().ok().filter(|_| abi == ABI_64);
        }
        if self.has(STACK_USER)
            && let size @ 1.. = rest.u64()?
        {
            sample.stack = Fields(rest.bytes(size)?).bytes(rest.u64()?)?;
        }
        Some(sample)
    }
}
