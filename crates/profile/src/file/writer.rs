use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use prost::Message;

use super::allowance::{Allowance, noise};
use super::chunk::{self, Chunk};
use super::wire::StoredUpdate;
use super::{FORMAT_VERSION, MAGIC, Replacement};
use crate::{Column, Profile, SingleCalls, Slice, Symbols, Update};

const COMPRESSION_LEVEL: i32 = 3;

/// Records of a table to one chunk. It bounds the memory for packing, and what one bad byte costs.
const RECORDS_PER_CHUNK: usize = 1 << 16;
const SLICES_PER_CHUNK: usize = 256;
/// Fewer records go in a chunk where they would take more bytes than this.
const USUAL_PAYLOAD: usize = 32 << 20;

/// Appends updates to a file. Each is one write, so what a killed writer leaves can be read.
pub struct Writer<W: Write> {
    output: W,
    sequence: u32,
    paths: u32,
    allowance: Allowance,
}

impl<W: Write> Writer<W> {
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all(&[&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat())?;
        Ok(Writer { output, sequence: 0, paths: 0, allowance: Allowance::new() })
    }

    pub fn append(&mut self, update: Update) -> io::Result<()> {
        let paths = update.paths.len() as u32;
        self.append_message(StoredUpdate::new(update, self.paths).encode_to_vec(), paths)
    }

    fn append_message(&mut self, mut message: Vec<u8>, paths: u32) -> io::Result<()> {
        self.paths += paths;
        loop {
            let payload = zstd::bulk::compress(&message, COMPRESSION_LEVEL)?;
            if message.len().max(payload.len()) > chunk::MAX_PAYLOAD as usize {
                return Err(io::Error::other("a chunk is past the limit of 256 MiB"));
            }
            match self.allowance.spend(&payload, &message) {
                Ok(()) => return self.put(Chunk { kind: chunk::UPDATE, payload }),
                Err(lack) => {
                    message.extend(StoredUpdate::padding(noise(lack + 64, message.len())).encode_to_vec())
                }
            }
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.put(Chunk { kind: chunk::END, payload: Vec::new() })?;
        self.output.flush()
    }

    fn put(&mut self, chunk: Chunk) -> io::Result<()> {
        self.output.write_all(&chunk.encode(self.sequence))?;
        self.sequence += 1;
        Ok(())
    }
}

/// Writes a whole profile. Slices come last, so a cut file loses its end in time and not its names.
pub fn write(profile: &Profile, output: impl Write) -> io::Result<()> {
    let mut writer = Writer::new(output)?;
    append_run(&mut writer, profile)?;
    for rerun in &profile.reruns {
        writer.put(Chunk { kind: chunk::NEXT_RUN, payload: Vec::new() })?;
        writer.paths = 0;
        append_run(&mut writer, rerun)?;
    }
    writer.finish()
}

fn append_run(writer: &mut Writer<impl Write>, profile: &Profile) -> io::Result<()> {
    writer.append(Update {
        run: Some(profile.run.clone()),
        quality: Some(profile.quality.clone()),
        modules: profile.modules.clone(),
        ..Update::default()
    })?;
    let Symbols { files, functions, sites } = &profile.symbols;
    append_table(writer, &profile.processes, RECORDS_PER_CHUNK / 64, |update| &mut update.processes)?;
    append_table(writer, &profile.threads, RECORDS_PER_CHUNK, |update| &mut update.threads)?;
    append_table(writer, &profile.locations, RECORDS_PER_CHUNK, |update| &mut update.locations)?;
    append_table(writer, files, RECORDS_PER_CHUNK, |update| &mut update.symbols.files)?;
    append_table(writer, functions, RECORDS_PER_CHUNK / 4, |update| &mut update.symbols.functions)?;
    append_table(writer, sites, RECORDS_PER_CHUNK, |update| &mut update.symbols.sites)?;
    append_table(writer, &profile.paths, RECORDS_PER_CHUNK, |update| &mut update.paths)?;
    append_table(writer, &profile.heap.classes, RECORDS_PER_CHUNK / 4, |update| &mut update.heap.classes)?;
    append_table(writer, &profile.heap.sizes, RECORDS_PER_CHUNK, |update| &mut update.heap.sizes)?;
    append_table(writer, &profile.heap.deaths, RECORDS_PER_CHUNK, |update| &mut update.heap.deaths)?;
    append_table(writer, &profile.lock_waits, RECORDS_PER_CHUNK, |update| &mut update.lock_waits)?;
    // Before the slices, which have been cut already.
    append_table(writer, &profile.marks, RECORDS_PER_CHUNK / 16, |update| &mut update.marks)?;
    append_table(writer, &in_small_pieces(&profile.slices), SLICES_PER_CHUNK, |update| &mut update.slices)?;
    append_table(writer, &profile.extremes, RECORDS_PER_CHUNK, |update| &mut update.extremes)?;
    append_single_calls(writer, &profile.single_calls)
}

fn append_single_calls(writer: &mut Writer<impl Write>, calls: &SingleCalls) -> io::Result<()> {
    let SingleCalls { lengths, kept, spans, dropped_spans, spans_whole_from_ns } = calls;
    append_table(writer, lengths, RECORDS_PER_CHUNK / 4, |update| &mut update.single_calls.lengths)?;
    append_table(writer, kept, SLICES_PER_CHUNK, |update| &mut update.single_calls.kept)?;
    if *dropped_spans > 0 {
        let (dropped_spans, spans_whole_from_ns) = (*dropped_spans, *spans_whole_from_ns);
        let single_calls = SingleCalls { dropped_spans, spans_whole_from_ns, ..SingleCalls::default() };
        writer.append(Update { single_calls, ..Update::default() })?;
    }
    append_table(writer, spans, RECORDS_PER_CHUNK, |update| &mut update.single_calls.spans)
}

fn append_table<T: Clone>(
    writer: &mut Writer<impl Write>,
    table: &[T],
    records_per_chunk: usize,
    place: fn(&mut Update) -> &mut Vec<T>,
) -> io::Result<()> {
    table.chunks(records_per_chunk).try_for_each(|records| {
        let mut update = Update::default();
        *place(&mut update) = records.to_vec();
        let paths = update.paths.len() as u32;
        let stored = StoredUpdate::new(update, writer.paths);
        let pieces = stored.encoded_len().div_ceil(USUAL_PAYLOAD);
        if pieces == 1 || records.len() == 1 {
            return writer.append_message(stored.encode_to_vec(), paths);
        }
        drop(stored);
        append_table(writer, records, records.len().div_ceil(pieces), place)
    })
}

/// One that might not fit in a chunk becomes several for the same stretch, which add up.
fn in_small_pieces(slices: &[Slice]) -> Cow<'_, [Slice]> {
    const LONGEST_NUMBER: usize = 10;
    let most_rows = |slice: &Slice| 4 * USUAL_PAYLOAD / (LONGEST_NUMBER * (slice.columns.len() + 3));
    if slices.iter().all(|slice| slice.paths.len() <= most_rows(slice)) {
        return slices.into();
    }
    let piece = |slice: &Slice, first: usize| {
        let rows = first..slice.paths.len().min(first + most_rows(slice));
        let ids = |ids: &[u32]| ids.get(rows.clone()).unwrap_or_default().to_vec();
        let columns =
            slice.columns.iter().map(|column| Column { values: column.values[rows.clone()].to_vec() });
        let (threads, paths, classes) = (ids(&slice.threads), ids(&slice.paths), ids(&slice.classes));
        Slice { threads, paths, classes, columns: columns.collect(), ..*slice }
    };
    let firsts = |slice: &Slice| (0..slice.paths.len().max(1)).step_by(most_rows(slice));
    slices.iter().flat_map(|slice| firsts(slice).map(move |first| piece(slice, first))).collect()
}

/// Writes the profile as a [`Replacement`].
pub fn save(profile: &Profile, path: &Path) -> io::Result<()> {
    let mut new = Replacement::of(path)?;
    write(profile, &mut new)?;
    new.commit()
}
