use std::borrow::Cow;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use vesper_analysis::{FunctionKind, StackFrame};
use vesper_profile::{Module, Thread};

use super::Subject;
use super::measure::Measure;
use crate::interner::Interner;
use crate::pprof::{Function, Label, Line, Location, Mapping, Profile, Sample, ValueType};

#[derive(Default)]
struct Tables<'a> {
    strings: Interner<Cow<'a, str>>,
    modules: Interner<u32>,
    /// Name, file and first line.
    functions: Interner<(u64, u64, i64)>,
    /// Mapping and lines.
    locations: Interner<(u64, Vec<Line>)>,
}

pub fn write(subject: &Subject, output: &mut dyn Write) -> io::Result<()> {
    let run = &subject.profile.run;
    let mut tables = Tables::default();
    tables.text("");
    // Readers take the first mapping for the program.
    let mut frames = subject.stacks.frames.iter();
    tables.mapping(frames.find(|frame| frame.function.is_mine()).and_then(|frame| frame.function.module));

    let metrics = 0..run.metrics.len();
    let mut measures: Vec<Measure> = metrics.clone().map(|metric| Measure::of(run, metric)).collect();
    measures.extend(metrics.filter_map(|metric| Measure::sampled_time(run, metric)));
    let sites = tables.sites(subject);
    let mut samples = Vec::new();
    for ((thread, node), values) in subject.by_thread_and_node() {
        let stack = std::iter::successors(sites[node as usize], |(_, caller)| sites[(*caller)? as usize]);
        let value = |measure: &Measure| i64::try_from(measure.scaled(values[measure.metric]));
        samples.push(Sample {
            locations: stack.map(|(location, _)| location).collect(),
            values: measures.iter().map(value).collect::<Result<_, _>>().map_err(io::Error::other)?,
            labels: tables.labels(subject, &subject.profile.threads[thread as usize]),
        });
    }

    let (from_ns, to_ns) = subject.span_ns();
    let period = run.sampling.as_ref().and_then(|sampling| sampling.period_ns.or(sampling.period_events));
    let mut profile = Profile {
        sample_types: measures.iter().map(|measure| tables.value_type(measure)).collect(),
        samples,
        time_nanos: if run.started_unix_ns == 0 { 0 } else { run.started_unix_ns.saturating_add(from_ns) },
        duration_nanos: to_ns.saturating_sub(from_ns),
        period_type: Some(tables.value_type(&Measure::sampled_time(run, 0).unwrap_or(Measure::of(run, 0)))),
        period: period.unwrap_or(1),
        comments: subject.warnings.iter().map(|warning| tables.text(warning.clone())).collect(),
        default_sample_type: tables.text(subject.lead.name.clone()),
        ..Profile::default()
    };
    tables.put_in(&mut profile, &subject.profile.modules);
    let mut packed = GzEncoder::new(output, Compression::default());
    packed.write_all(&profile.encode_to_vec())?;
    packed.finish().map(drop)
}

impl<'a> Tables<'a> {
    fn text(&mut self, text: impl Into<Cow<'a, str>>) -> u64 {
        self.strings.id(text.into()) as u64
    }

    fn value_type(&mut self, measure: &Measure) -> ValueType {
        ValueType { name: self.text(measure.name.clone()), unit: self.text(measure.unit_name()) }
    }

    fn mapping(&mut self, module: Option<&Module>) -> u64 {
        module.map_or(0, |module| self.modules.id(module.id) as u64 + 1)
    }

    fn line(&mut self, frame: &StackFrame<'a>) -> Line {
        let function = frame.function;
        let file = frame.file.or(function.file);
        let first_line = function.line.filter(|_| file == function.file).unwrap_or(0);
        let key = (self.text(&*function.name), self.text(file.unwrap_or_default()), first_line.into());
        Line { function: self.functions.id(key) as u64 + 1, line: frame.line.unwrap_or(0).into() }
    }

    /// For each node, its location and the node that called that. A location also holds the frames that the node is
    /// inlined in.
    fn sites(&mut self, subject: &Subject<'a>) -> Vec<Option<(u64, Option<u32>)>> {
        let mut sites: Vec<Option<(u64, Option<u32>)>> = Vec::new();
        for frame in &subject.stacks.frames {
            if frame.function.kind == FunctionKind::Program {
                sites.push(None);
                continue;
            }
            let (mapping, mut lines) = (self.mapping(frame.function.module), vec![self.line(frame)]);
            let mut caller = frame.parent;
            if let Some((host, its_caller)) =
                caller.filter(|_| frame.inlined).and_then(|it| sites[it as usize])
            {
                let (its_mapping, its_lines) = &self.locations.values[host as usize - 1];
                if *its_mapping == mapping {
                    lines.extend(its_lines);
                    caller = its_caller;
                }
            }
            sites.push(Some((self.locations.id((mapping, lines)) as u64 + 1, caller)));
        }
        sites
    }

    fn labels(&mut self, subject: &Subject<'a>, thread: &Thread) -> Vec<Label> {
        let (process, run) = (subject.process(thread), &subject.profile.run);
        let id = |id: u32| (id > 0).then(|| id.to_string());
        let usual = [
            ("host", run.host.clone()),
            ("session", run.session.clone()),
            ("process", Some(process.name.clone())),
            ("pid", id(process.pid)),
            ("thread", Some(thread.name.clone())),
            ("tid", id(thread.tid)),
        ];
        let usual = usual.into_iter().filter(|(key, _)| subject.labels.iter().all(|(given, _)| given != key));
        let usual = usual.filter_map(|(key, text)| Some((key.to_owned(), text?)));
        let labels = usual.chain(subject.labels.iter().cloned()).filter(|(_, text)| !text.is_empty());
        labels.map(|(key, text)| Label { key: self.text(key), text: self.text(text), number: 0 }).collect()
    }

    fn put_in(mut self, profile: &mut Profile, modules: &[Module]) {
        for (module, id) in std::mem::take(&mut self.modules.values).into_iter().zip(1..) {
            let module = &modules[module as usize];
            // With these flags a reader leaves the names alone, and looks for no binary.
            profile.mappings.push(Mapping {
                id,
                file: self.text(module.path().to_string_lossy().into_owned()),
                build_id: self.text(vesper_profile::hex(&module.build_id)),
                has_functions: true,
                has_filenames: true,
                has_line_numbers: true,
                has_inline_frames: true,
                ..Mapping::default()
            });
        }
        for ((name, file, start_line), id) in self.functions.values.into_iter().zip(1..) {
            // A system name equal to the name would have pprof cut the parameters off.
            profile.functions.push(Function { id, name, system_name: 0, file, start_line });
        }
        for ((mapping, lines), id) in self.locations.values.into_iter().zip(1..) {
            profile.locations.push(Location { id, mapping, address: 0, lines });
        }
        profile.strings = self.strings.values.iter().map(|text| text.as_bytes().to_vec()).collect();
    }
}
