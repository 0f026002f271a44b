//! What a `perf.data` file says of itself: in sections, or in its first records if perf wrote to a pipe.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::PerfDataError::{self, Damaged};
use super::event::Event;
use super::fields::Fields;
use super::stream::Record;

pub const MAGIC: &[u8] = b"PERFILE2";
pub const BIG_ENDIAN_MAGIC: &[u8] = b"2ELIFREP";

const PIPE_HEADER: u64 = 16;
const FILE_HEADER: u64 = 104;
const LARGEST_SECTION: u64 = 64 << 20;
const MOST_EVENTS: usize = 4096;
const MOST_IDS: u64 = 1 << 22;
const CUT: PerfDataError = Damaged("its header is cut short");

const ATTRIBUTES_RECORD: u32 = 64;
const FEATURE_RECORD: u32 = 80;
const BUILD_ID_HAS_SIZE: u16 = 1 << 15;

const BUILD_IDS: u64 = 2;
const HOST: u64 = 3;
const KERNEL: u64 = 4;
const ARCHITECTURE: u64 = 6;
const CPUS: u64 = 7;
const COMMAND: u64 = 11;
const EVENT_NAMES: u64 = 12;
const FOLDER_FORMAT: u64 = 24;

#[derive(Default)]
pub struct Header {
    /// Never empty.
    pub events: Vec<Event>,
    pub data: Range<u64>,
    /// perf was killed before it wrote the size of the data, or what follows that.
    pub is_unfinished: bool,
    /// By path.
    pub build_ids: FxHashMap<Vec<u8>, Vec<u8>>,
    pub host: Option<String>,
    pub kernel: String,
    pub cores: u32,
    /// perf's own.
    pub command: Vec<String>,
    architecture: Option<String>,
    event_ids: FxHashMap<u64, usize>,
}

impl Header {
    pub fn read(input: &mut (impl Read + Seek)) -> Result<Header, PerfDataError> {
        let length = input.seek(SeekFrom::End(0))?;
        let start = section(input, (0, length.min(FILE_HEADER)))?.ok_or(CUT)?;
        if start.starts_with(BIG_ENDIAN_MAGIC) {
            return Err(PerfDataError::Architecture("a big-endian machine".to_owned()));
        }
        let mut header = Header::default();
        match Fields::at(&start, MAGIC.len()).u64().ok_or(CUT)? {
            PIPE_HEADER => header.read_leading_records(input, length)?,
            _ => header.read_sections(input, &start, length)?,
        }
        match header.architecture.take().filter(|name| name != "x86_64") {
            Some(name) => Err(PerfDataError::Architecture(name)),
            None if header.events.is_empty() => Err(Damaged("it describes no event")),
            None => Ok(header),
        }
    }

    /// By its name, with or without the modifiers such as `:u`.
    pub fn find_event(&self, wanted: &str) -> Result<usize, PerfDataError> {
        let names = || self.events.iter().map(|event| &event.name);
        let is_modified =
            |name: &String| name.strip_prefix(wanted).is_some_and(|rest| rest.starts_with([':', '/']));
        let found = names().position(|name| name == wanted).or_else(|| names().position(is_modified));
        found.ok_or_else(|| PerfDataError::NoEvent {
            wanted: wanted.to_owned(),
            known: names().cloned().collect(),
        })
    }

    pub fn event_of(&self, is_sample: bool, body: &[u8]) -> usize {
        self.events[0].id(is_sample, body).and_then(|id| self.event_ids.get(&id).copied()).unwrap_or(0)
    }

    fn read_sections(
        &mut self,
        input: &mut (impl Read + Seek),
        start: &[u8],
        length: u64,
    ) -> Result<(), PerfDataError> {
        let word = |offset| Fields::at(start, offset).u64().ok_or(CUT);
        let (entry_size, data_start, data_size) = (word(16)? as usize, word(40)?, word(48)?);
        let attributes = section(input, (word(24)?, word(32)?))?.filter(|_| entry_size > 16).ok_or(CUT)?;
        let mut id_bytes = 0;
        for entry in attributes.chunks_exact(entry_size) {
            let (attributes, ids) = entry.split_at(entry_size - 16);
            let ids = section(input, place(&mut Fields(ids)).ok_or(CUT)?)?.ok_or(CUT)?;
            id_bytes += ids.len() as u64;
            if id_bytes > 8 * MOST_IDS {
                return Err(PerfDataError::Limit("4 million event ids"));
            }
            self.add_event(attributes, &ids)?;
        }
        let features = word(72)?;
        if features & (1 << FOLDER_FORMAT) != 0 {
            return Err(PerfDataError::Threads);
        }
        let end = data_start.saturating_add(data_size);
        self.is_unfinished = data_size == 0 || end > length;
        self.data = data_start..if self.is_unfinished { length } else { end };
        let table =
            section(input, (self.data.end, 16 * u64::from(features.count_ones())))?.unwrap_or_default();
        let mut table = Fields(&table);
        for feature in (0..=EVENT_NAMES).filter(|feature| features & (1 << feature) != 0) {
            let bytes = place(&mut table).map(|place| section(input, place)).transpose()?.flatten();
            self.is_unfinished |= bytes.is_none();
            self.add_feature(feature, Fields(&bytes.unwrap_or_default()));
        }
        Ok(())
    }

    fn read_leading_records(
        &mut self,
        input: &mut (impl Read + Seek),
        length: u64,
    ) -> Result<(), PerfDataError> {
        self.data = PIPE_HEADER..length;
        input.seek(SeekFrom::Start(PIPE_HEADER))?;
        while let Ok(Some(Record { kind, body, .. })) = Record::read(input) {
            match kind {
                ATTRIBUTES_RECORD => {
                    let size = Fields::at(&body, 4).u32().ok_or(CUT)?;
                    let (attributes, ids) = body.split_at_checked(size as usize).ok_or(CUT)?;
                    self.add_event(attributes, ids)?;
                }
                FEATURE_RECORD => _ = self.add_feature(Fields(&body).u64().ok_or(CUT)?, Fields::at(&body, 8)),
                ..ATTRIBUTES_RECORD => break,
                _ => {}
            }
        }
        Ok(())
    }

    fn add_event(&mut self, attributes: &[u8], ids: &[u8]) -> Result<(), PerfDataError> {
        if self.events.len() == MOST_EVENTS {
            return Err(PerfDataError::Limit("4,096 events"));
        }
        let ids = ids.as_chunks().0.iter().map(|id| (u64::from_le_bytes(*id), self.events.len()));
        self.event_ids.extend(ids);
        self.events.push(Event::parse(attributes));
        Ok(())
    }

    /// One that is damaged gives what comes before the damage.
    fn add_feature(&mut self, feature: u64, mut fields: Fields) -> Option<()> {
        match feature {
            BUILD_IDS => loop {
                let Record { misc, body, .. } = Record::read(&mut fields.0).ok()??;
                let length = if misc & BUILD_ID_HAS_SIZE == 0 { 20 } else { (*body.get(24)?).min(20) };
                let build_id = Fields::at(&body, 4).bytes(length.into())?;
                self.build_ids.insert(Fields::at(&body, 28).text().to_vec(), build_id.to_vec());
            },
            HOST => self.host = fields.string(),
            KERNEL => self.kernel = fields.string()?,
            ARCHITECTURE => self.architecture = fields.string(),
            CPUS => self.cores = Fields::at(fields.0, 4).u32()?,
            COMMAND => self.command = (0..fields.u32()?).map_while(|_| fields.string()).collect(),
            EVENT_NAMES => {
                let (count, size) = (fields.u32()?, fields.u32()?);
                for event in self.events.iter_mut().take(count as usize) {
                    fields.bytes(size.into())?;
                    let ids = fields.u32()?;
                    event.name = fields.string()?;
                    fields.words(ids.into())?;
                }
            }
            _ => {}
        }
        Some(())
    }
}

fn place(fields: &mut Fields) -> Option<(u64, u64)> {
    Some((fields.u64()?, fields.u64()?))
}

/// `None` if the file does not hold all of it.
fn section(
    input: &mut (impl Read + Seek),
    (offset, size): (u64, u64),
) -> Result<Option<Vec<u8>>, PerfDataError> {
    if offset.saturating_add(size) > input.seek(SeekFrom::End(0))? {
        return Ok(None);
    }
    if size > LARGEST_SECTION {
        return Err(PerfDataError::Limit("64 MiB for a section of its header"));
    }
    let mut bytes = vec![0; size as usize];
    input.seek(SeekFrom::Start(offset))?;
    input.read_exact(&mut bytes)?;
    Ok(Some(bytes))
}
