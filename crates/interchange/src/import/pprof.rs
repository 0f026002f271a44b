use std::borrow::Cow;

use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use rustc_hash::FxHashMap;
use vesper_profile::{Marker, Metric, Notice, Profile, Run, Sampling, Unit};

use super::builder::Builder;
use super::{ImportError, Options};
use crate::pprof::{self, Sample, ValueType};

/// A record of two bytes takes up to eighty in memory, so they are counted before any is decoded.
const MOST_RECORDS: usize = 20_000_000;
/// What a record, and a label or a line in one, take in memory, in numbers of eight bytes.
const NUMBERS_IN_RECORD: usize = 10;
const NUMBERS_IN_PART: usize = 4;
const MOST_METRICS: usize = 64;
const MOST_COMMENTS: usize = 20;

/// The tags of the fields that hold lists, and of the records in those.
const SAMPLE: u32 = 2;
const LOCATION: u32 = 4;
const COMMENT: u32 = 13;
const LABEL: u32 = 3;
const LINE: u32 = 4;

struct Source(pprof::Profile);

/// Every pprof file has an empty first string, which no text has.
pub fn is_likely(bytes: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(bytes).is_none() && bytes.contains(&0)
}

pub fn read(bytes: &[u8], options: &Options) -> Result<Profile, ImportError> {
    check_size(bytes)?;
    let source = Source(pprof::Profile::decode(bytes).map_err(|_| ImportError::UnknownFormat)?);
    let Source(file) = &source;
    if file.sample_types.is_empty() || file.strings.first().is_none_or(|first| !first.is_empty()) {
        return Err(ImportError::UnknownFormat);
    }
    if file.sample_types.len() > MOST_METRICS {
        return Err(ImportError::Limit("64 sample types"));
    }
    if file.samples.iter().any(|sample| sample.values.len() != file.sample_types.len()) {
        return Err(ImportError::Damaged("a sample has the wrong number of values"));
    }
    let (sampling, columns) = source.columns()?;
    let mut builder = Builder::new(columns.len());
    let comments = file.comments.iter().take(MOST_COMMENTS);
    let mut notices =
        comments.map(|&id| Ok(Notice::warning(source.text(id)?))).collect::<Result<Vec<_>, ImportError>>()?;
    let locations = source.locations(&mut builder)?;
    if file.locations.iter().any(|location| location.lines.is_empty()) {
        notices.push(Notice::warning(
            "Some addresses have no names in the file. `pprof -proto PROGRAM FILE` writes a copy that has them.",
        ));
    }

    let program = file.mappings.first().map(|mapping| source.text(mapping.file)).transpose()?;
    let program = program.as_deref().and_then(|path| path.rsplit('/').next()).filter(|name| !name.is_empty());
    let (mut no_stack, mut host) = (None, None);
    for sample in &file.samples {
        let label = |key| source.label(sample, key);
        let id = |key| label(key).and_then(|text| text.parse().ok()).unwrap_or(0);
        let process = label("process").unwrap_or(program.unwrap_or(&options.name).into());
        let thread =
            builder.thread(id("pid"), &process, id("tid"), label("thread").as_ref().unwrap_or(&process))?;
        host = host.or_else(|| label("host"));
        let stack = sample.locations.iter().rev().map(|id| locations.get(id).copied());
        let stack: Option<Vec<u32>> = stack.collect();
        let mut stack = stack.ok_or(ImportError::Damaged("a sample names a location that is not there"))?;
        if stack.is_empty() {
            let module = builder.module(b"[unknown]", &[]);
            let function = builder.function(Marker::Truncated.name(), module, "", 0)?;
            stack.push(*no_stack.get_or_insert_with(|| builder.location(0, &[(function, 0)])));
        }
        let values = columns.iter().map(|column| {
            let value = u64::try_from(sample.values[column.index]).map_err(|_| ImportError::Comparison)?;
            value.checked_mul(column.factor).ok_or(ImportError::Damaged("a value is too large"))
        });
        builder.add(thread, &stack, &values.collect::<Result<Vec<_>, _>>()?)?;
    }
    let run = Run {
        metrics: columns.into_iter().map(|column| column.metric).collect(),
        sampling,
        started_unix_ns: file.time_nanos,
        duration_ns: file.duration_nanos,
        host: host.map(Cow::into_owned),
        imported_from: Some("pprof".to_owned()),
        ..Run::default()
    };
    builder.finish(run, notices)
}

fn check_size(bytes: &[u8]) -> Result<(), ImportError> {
    let mut left = MOST_RECORDS * NUMBERS_IN_RECORD;
    let mut spend = |numbers: usize| {
        left = left.checked_sub(numbers).ok_or(ImportError::Limit("20 million records"))?;
        Ok(())
    };
    let packed = |content: &[u8]| content.iter().filter(|&&byte| byte < 0x80).count().max(1);
    for_each_field(bytes, |tag, content| {
        spend(NUMBERS_IN_RECORD)?;
        match tag {
            SAMPLE => for_each_field(content, |tag, content| {
                spend(if tag == LABEL { NUMBERS_IN_PART } else { packed(content) })
            }),
            LOCATION => {
                for_each_field(content, |tag, _| spend(if tag == LINE { NUMBERS_IN_PART } else { 0 }))
            }
            COMMENT => spend(packed(content)),
            _ => Ok(()),
        }
    })
}

/// Gives each field's tag and, if it has a length, its content.
fn for_each_field(
    mut bytes: &[u8],
    mut take: impl FnMut(u32, &[u8]) -> Result<(), ImportError>,
) -> Result<(), ImportError> {
    let unknown = |_: prost::DecodeError| ImportError::UnknownFormat;
    while !bytes.is_empty() {
        let (tag, wire_type) = decode_key(&mut bytes).map_err(unknown)?;
        let before = bytes;
        skip_field(wire_type, tag, &mut bytes, DecodeContext::default()).map_err(unknown)?;
        let mut content = &before[..before.len() - bytes.len()];
        match wire_type {
            WireType::LengthDelimited => _ = decode_varint(&mut content).map_err(unknown)?,
            _ => content = &[],
        }
        take(tag, content)?;
    }
    Ok(())
}

/// One of the file's sample types.
struct Column {
    index: usize,
    metric: Metric,
    /// To the metric's unit.
    factor: u64,
}

impl Source {
    fn text(&self, id: u64) -> Result<Cow<'_, str>, ImportError> {
        let bytes = self.0.strings.get(id as usize).ok_or(ImportError::Damaged("a string is missing"))?;
        Ok(String::from_utf8_lossy(bytes))
    }

    fn label(&self, sample: &Sample, key: &str) -> Option<Cow<'_, str>> {
        let label = sample.labels.iter().find(|label| self.text(label.key).is_ok_and(|text| text == key))?;
        if label.text == 0 { Some(label.number.to_string().into()) } else { self.text(label.text).ok() }
    }

    fn column(&self, index: usize, of: ValueType) -> Result<Column, ImportError> {
        let (unit, factor) = match self.text(of.unit)?.to_lowercase().trim_end_matches('s') {
            "nanosecond" | "n" => (Unit::Nanoseconds, 1),
            "microsecond" | "u" => (Unit::Nanoseconds, 1_000),
            "millisecond" | "m" => (Unit::Nanoseconds, 1_000_000),
            "second" => (Unit::Nanoseconds, 1_000_000_000),
            "byte" => (Unit::Bytes, 1),
            "kilobyte" | "kb" => (Unit::Bytes, 1 << 10),
            "megabyte" | "mb" => (Unit::Bytes, 1 << 20),
            _ => (Unit::Count, 1),
        };
        let name = self.text(of.name)?.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let name = match &*name {
            "" | "sample" if unit == Unit::Count => Metric::SAMPLES.to_owned(),
            _ => name,
        };
        Ok(Column { index, metric: Metric { name, unit: unit.into(), estimated: false }, factor })
    }

    /// The one that leads comes first.
    fn columns(&self) -> Result<(Option<Sampling>, Vec<Column>), ImportError> {
        let Source(file) = self;
        let columns = file.sample_types.iter().enumerate().map(|(index, &of)| self.column(index, of));
        let mut columns = columns.collect::<Result<Vec<_>, _>>()?;
        for later in 1..columns.len() {
            if columns[..later].iter().any(|earlier| earlier.metric.name == columns[later].metric.name) {
                columns[later].metric.name += &format!("_{}", later + 1);
            }
        }
        let period = file.period_type.map(|of| self.column(0, of)).transpose()?;
        // Go samples its heap by bytes, and scales the figures up.
        if period.as_ref().is_some_and(|period| period.metric.unit() == Unit::Bytes && file.period > 1) {
            columns.iter_mut().for_each(|column| column.metric.estimated = true);
        }

        // Samples and the time that they stand for become one metric, as in a profile that Vesper recorded.
        let is_time = |samples: &Column, time: &Column| {
            let agree = |sample: &Sample| {
                sample.values[samples.index].checked_mul(file.period as i64)
                    == Some(sample.values[time.index])
            };
            samples.metric.name == Metric::SAMPLES
                && time.metric.unit() == Unit::Nanoseconds
                && file.period_type.is_some_and(|of| of.unit == file.sample_types[time.index].unit)
                && file.samples.iter().all(agree)
        };
        if let [samples, time] = &columns[..]
            && is_time(samples, time)
        {
            let sampling = Sampling {
                event: time.metric.name.clone(),
                period_ns: Some(file.period.saturating_mul(time.factor)),
                sampler: "pprof".to_owned(),
                includes_kernel: true,
                ..Sampling::default()
            };
            columns.truncate(1);
            return Ok((Some(sampling), columns));
        }
        let named = file.sample_types.iter().position(|of| of.name == file.default_sample_type);
        let lead = named.unwrap_or(columns.len() - 1);
        columns[..=lead].rotate_right(1);
        Ok((None, columns))
    }

    /// From the file's ids to the profile's.
    fn locations(&self, builder: &mut Builder) -> Result<FxHashMap<u64, u32>, ImportError> {
        let Source(file) = self;
        let mut mappings = FxHashMap::default();
        for mapping in &file.mappings {
            let (path, hex) = (self.text(mapping.file)?, self.text(mapping.build_id)?);
            builder.count_text(path.len() + hex.len())?;
            let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
            let build_id: Option<Vec<u8>> = bytes.collect();
            if !path.is_empty() {
                let module = builder.module(path.as_bytes(), &build_id.unwrap_or_default());
                mappings.insert(mapping.id, (module, path, mapping.file_offset.wrapping_sub(mapping.start)));
            }
        }
        let unmapped = (builder.module(b"[unknown]", &[]), Cow::from("[unknown]"), 0);
        let functions: FxHashMap<u64, _> = file.functions.iter().map(|it| (it.id, it)).collect();
        let (mut known, mut locations) = (FxHashMap::default(), FxHashMap::default());
        for location in &file.locations {
            let (module, path, bias) = mappings.get(&location.mapping).unwrap_or(&unmapped);
            let offset = location.address.wrapping_add(*bias);
            let nameless = || format!("{}+{offset:#x}", path.rsplit('/').next().unwrap_or_default());
            let mut frames = Vec::new();
            Builder::check_depth(location.lines.len())?;
            for line in location.lines.iter().rev() {
                let function = match known.get(&(line.function, *module)) {
                    Some(&function) => function,
                    None => {
                        let of = functions
                            .get(&line.function)
                            .ok_or(ImportError::Damaged("a function is missing"))?;
                        let name = self.text(if of.name == 0 { of.system_name } else { of.name })?;
                        let name = if name.is_empty() { "[unknown]".into() } else { name };
                        let name = vesper_symbols::demangle(&name).map_or(name, Cow::from);
                        let function =
                            builder.function(&name, *module, &self.text(of.file)?, of.start_line)?;
                        *known.entry((line.function, *module)).or_insert(function)
                    }
                };
                frames.push((function, line.line));
            }
            if frames.is_empty() {
                frames.push((builder.function(&nameless(), *module, "", 0)?, 0));
            }
            locations.insert(location.id, builder.location(offset, &frames));
        }
        Ok(locations)
    }
}
