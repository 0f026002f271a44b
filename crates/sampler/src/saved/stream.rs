//! The records of a `perf.data` file, unpacked and in order of time.

use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};

use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use super::PerfDataError;
use super::fields::Fields;
use super::header::Header;

pub const SAMPLE: u32 = 9;
const FIRST_OF_PERFS_OWN: u32 = 64;
const TRACING_DATA: u32 = 66;
const END_OF_ROUND: u32 = 68;
const AUX_DATA: u32 = 71;
const PACKED: u32 = 81;
const PACKED_AND_PADDED: u32 = 83;

const RECORD_HEADER: usize = 8;
/// A file with no rounds is sorted in pieces of this size.
const MOST_WAITING_BYTES: usize = 512 << 20;
/// Stack copies are mostly zeros, and pack up to some hundred times.
const MOST_EXPANSION: u64 = 4096;
const FREE_EXPANSION: u64 = 16 << 20;

pub struct Record {
    pub kind: u32,
    pub misc: u16,
    pub body: Vec<u8>,
    /// An index into the header's.
    pub event: usize,
    pub time: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Whole,
    Broken,
}

impl Record {
    /// `None` at the end.
    pub fn read(input: &mut impl Read) -> io::Result<Option<Record>> {
        let mut header = [0; RECORD_HEADER];
        if input.read(&mut header[..1])? == 0 {
            return Ok(None);
        }
        input.read_exact(&mut header[1..])?;
        let mut fields = Fields(&header);
        let mut parse =
            || Some((fields.u32()?, fields.u16()?, usize::from(fields.u16()?).checked_sub(RECORD_HEADER)?));
        let (kind, misc, length) = parse().ok_or(ErrorKind::InvalidData)?;
        let mut body = vec![0; length];
        input.read_exact(&mut body)?;
        Ok(Some(Record { kind, misc, body, event: 0, time: 0 }))
    }
}

/// perf copies each CPU's ring in turn. Once a round has ended, nothing older than the round before is to come.
struct Sorter<'a, F> {
    header: &'a Header,
    take: F,
    waiting: Vec<Record>,
    waiting_bytes: usize,
    latest: u64,
    latest_of_last_round: u64,
}

/// Stops at the first record that is cut or makes no sense.
pub fn each_record(
    input: &mut (impl Read + Seek),
    header: &Header,
    take: impl FnMut(&Record) -> Result<(), PerfDataError>,
) -> Result<Ending, PerfDataError> {
    let length = header.data.end.saturating_sub(header.data.start);
    input.seek(SeekFrom::Start(header.data.start.min(header.data.end)))?;
    let mut input = BufReader::with_capacity(1 << 18, input.take(length));
    let mut sorter =
        Sorter { header, take, waiting: Vec::new(), waiting_bytes: 0, latest: 0, latest_of_last_round: 0 };
    let ending = match sorter.read_all(&mut input) {
        Ok(()) => Ending::Whole,
        Err(PerfDataError::Io(error)) if error.raw_os_error().is_none() => Ending::Broken,
        Err(error) => return Err(error),
    };
    sorter.release(u64::MAX)?;
    Ok(ending)
}

impl<F: FnMut(&Record) -> Result<(), PerfDataError>> Sorter<'_, F> {
    fn read_all(&mut self, input: &mut impl Read) -> Result<(), PerfDataError> {
        // One stream runs through all packed records, and a record in it can straddle two of them.
        let (mut decoder, mut unpacked, mut allowance) = (Decoder::new()?, Vec::new(), FREE_EXPANSION);
        while let Some(record) = Record::read(input)? {
            let mut fields = Fields(&record.body);
            let packed = match record.kind {
                PACKED => Some(fields.0),
                PACKED_AND_PADDED => fields.u64().and_then(|length| fields.bytes(length)),
                TRACING_DATA | AUX_DATA => {
                    let length =
                        if record.kind == AUX_DATA { fields.u64() } else { fields.u32().map(u64::from) };
                    io::copy(&mut input.take(length.unwrap_or(0)), &mut io::sink())?;
                    continue;
                }
                _ => {
                    self.add(record)?;
                    continue;
                }
            };
            let mut packed = InBuffer::around(packed.ok_or(io::Error::from(ErrorKind::InvalidData))?);
            allowance += packed.src.len() as u64 * MOST_EXPANSION;
            loop {
                unpacked.reserve(1 << 18);
                let before = unpacked.len();
                decoder.run(&mut packed, &mut OutBuffer::around_pos(&mut unpacked, before))?;
                let gained = (unpacked.len() - before) as u64;
                allowance = allowance
                    .checked_sub(gained)
                    .ok_or(PerfDataError::Limit("4,096 times its size, unpacked"))?;
                self.add_whole_records(&mut unpacked)?;
                if gained == 0 && packed.pos() == packed.src.len() {
                    break;
                }
            }
        }
        if unpacked.is_empty() { Ok(()) } else { Err(io::Error::from(ErrorKind::UnexpectedEof).into()) }
    }

    fn add_whole_records(&mut self, bytes: &mut Vec<u8>) -> Result<(), PerfDataError> {
        let mut rest = &bytes[..];
        while Fields::at(rest, 6).u16().is_some_and(|length| usize::from(length) <= rest.len()) {
            Record::read(&mut rest)?.map_or(Ok(()), |record| self.add(record))?;
        }
        bytes.drain(..bytes.len() - rest.len());
        Ok(())
    }

    fn add(&mut self, mut record: Record) -> Result<(), PerfDataError> {
        if record.kind == END_OF_ROUND {
            let until = std::mem::replace(&mut self.latest_of_last_round, self.latest);
            return self.release(until);
        }
        if record.kind >= FIRST_OF_PERFS_OWN {
            return Ok(());
        }
        record.event = self.header.event_of(record.kind == SAMPLE, &record.body);
        record.time = self.header.events[record.event].time(record.kind == SAMPLE, &record.body).unwrap_or(0);
        self.latest = self.latest.max(record.time);
        self.waiting_bytes += record.body.len() + size_of::<Record>();
        self.waiting.push(record);
        if self.waiting_bytes > MOST_WAITING_BYTES { self.release(u64::MAX) } else { Ok(()) }
    }

    fn release(&mut self, until: u64) -> Result<(), PerfDataError> {
        self.waiting.sort_by_key(|record| record.time);
        let due = self.waiting.partition_point(|record| record.time <= until);
        self.waiting.drain(..due).try_for_each(|record| {
            self.waiting_bytes -= record.body.len() + size_of::<Record>();
            (self.take)(&record)
        })
    }
}
