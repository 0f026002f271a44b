//! The Firefox Profiler's processed format, at a version that it upgrades on loading. Tables are stored by column,
//! and each thread has its own.

use std::borrow::Cow;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use vesper_analysis::{Charge, FunctionKind};
use vesper_profile::{Marker, Thread, Unit};

use super::Subject;
use crate::interner::Interner;

const PROCESSED_VERSION: u32 = 49;
const GECKO_VERSION: u32 = 24;
const LIBRARY_RESOURCE: u32 = 1;
const CATEGORIES: [(&str, &str); 4] =
    [("Other", "grey"), ("My code", "yellow"), ("Libraries", "blue"), ("Kernel", "orange")];

#[derive(Default)]
struct Tables<'a> {
    strings: Interner<Cow<'a, str>>,
    /// Module and name.
    resources: Interner<(u32, usize)>,
    /// Name, resource, file and line.
    functions: Interner<(usize, i64, Option<usize>, Option<u32>)>,
    /// Function, line and category.
    frames: Interner<(usize, Option<u32>, usize)>,
    /// Prefix, frame and category.
    stacks: Vec<(Option<usize>, usize, usize)>,
    stack_of_node: FxHashMap<u32, usize>,
}

pub fn write(subject: &Subject, output: &mut dyn Write) -> io::Result<()> {
    let libraries = subject.profile.modules.iter().map(|module| {
        let (name, path) = (module.name(), module.path().to_string_lossy());
        json!({"name": name, "path": path, "debugName": name, "debugPath": path, "breakpadId": "", "arch": "x86_64",
            "codeId": vesper_profile::hex(&module.build_id)})
    });
    let libraries: Value = libraries.collect();
    write!(output, r#"{{"meta":{},"libs":{libraries},"pages":[],"counters":[],"threads":["#, meta(subject))?;
    for (index, (of, charges)) in subject.weighed_by_thread().into_iter().enumerate() {
        write!(output, "{}{}", if index == 0 { "" } else { "," }, thread(subject, of, &charges, index == 0))?;
    }
    writeln!(output, "]}}")
}

fn meta(subject: &Subject) -> Value {
    let run = &subject.profile.run;
    let entry = |label: &str, value: &str| json!({"label": label, "format": "string", "value": value});
    let warnings = subject.warnings.iter().map(|warning| entry("Warning", warning));
    let entries: Value = [entry("Metric", &subject.lead.title())].into_iter().chain(warnings).collect();
    json!({
        "product": subject.title(),
        "interval": interval_ms(subject),
        "startTime": millis(run.started_unix_ns),
        "version": GECKO_VERSION,
        "preprocessedProfileVersion": PROCESSED_VERSION,
        "processType": 0,
        "stackwalk": 1,
        "symbolicated": true,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
        "categories": CATEGORIES.map(|(name, color)| json!({"name": name, "color": color, "subcategories": ["Other"]})),
        "markerSchema": [],
        "extra": [{"label": "Vesper", "entries": entries}],
    })
}

fn interval_ms(subject: &Subject) -> f64 {
    subject.profile.run.sampling.as_ref().and_then(|sampling| sampling.period_ns).map_or(1.0, millis)
}

fn thread<'a>(subject: &Subject<'a>, of: &Thread, charges: &[(&Charge, u64)], has_marks: bool) -> Value {
    let mut tables = Tables::default();
    let (weight_type, divisor) = match subject.lead.unit {
        Unit::Count => ("samples", 1.0),
        Unit::Nanoseconds => ("tracing-ms", 1e6),
        Unit::Bytes => ("bytes", 1.0),
    };
    // A slice's stacks are spread over it, or the activity graph would show a spike at its start.
    let mut times: Vec<f64> = Vec::new();
    for slice in charges.chunk_by(|(a, _), (b, _)| a.slice.start_ns == b.slice.start_ns) {
        let (start_ms, length_ms) = (millis(slice[0].0.slice.start_ns), millis(slice[0].0.slice.length_ns));
        let earliest = times.last().copied().unwrap_or(0.0);
        times.extend(
            (0..slice.len()).map(|at| earliest.max(start_ms + length_ms * at as f64 / slice.len() as f64)),
        );
    }
    let stacks: Vec<_> = charges.iter().map(|(charge, _)| tables.stack(subject, charge.node)).collect();
    let marks = subject.marks().map(|(mark, title)| (millis(mark.time_ns), title));
    let warnings = subject.warnings.iter().map(|warning| (times[0], format!("Warning: {warning}")));
    let marks: Vec<(f64, usize)> =
        warnings.chain(marks).filter(|_| has_marks).map(|(time, text)| (time, tables.text(text))).collect();
    let process = subject.process(of);
    // The records on either side of an `exec` are two programs.
    let pid = if process.replaced || process.pid == 0 {
        format!("{}.{}", process.pid, process.id)
    } else {
        process.pid.to_string()
    };
    let tid =
        if process.replaced || of.tid == 0 { json!(format!("{}.{}", of.tid, of.id)) } else { json!(of.tid) };
    let Tables { strings, resources, functions, frames, stacks: nodes, .. } = tables;
    json!({
        "name": of.name, "tid": tid, "pid": pid, "processName": process.name, "processType": "default",
        "isMainThread": of.tid == process.pid, "pausedRanges": [],
        "processStartupTime": millis(process.start_ns), "processShutdownTime": process.end_ns.map(millis),
        "registerTime": millis(of.start_ns), "unregisterTime": of.end_ns.map(millis),
        "samples": {
            "length": stacks.len(), "stack": stacks, "time": times, "weightType": weight_type,
            "weight": charges.iter().map(|&(_, weight)| weight as f64 / divisor).collect::<Value>(),
        },
        "markers": table(&marks, ["startTime", "name", "endTime", "phase", "category", "data"],
            |&(time, name)| json!([time, name, null, 0, 0, null])),
        "stackTable": table(&nodes, ["prefix", "frame", "category", "subcategory"],
            |&(prefix, frame, category)| json!([prefix, frame, category, 0])),
        "frameTable": table(&frames.values,
            ["func", "line", "category", "subcategory", "address", "inlineDepth", "innerWindowID", "nativeSymbol",
                "implementation", "column"],
            |&(function, line, category)| json!([function, line, category, 0, -1, 0, 0, null, null, null])),
        "funcTable": table(&functions.values,
            ["name", "resource", "fileName", "lineNumber", "columnNumber", "isJS", "relevantForJS"],
            |&(name, resource, file, line)| json!([name, resource, file, line, null, false, false])),
        "resourceTable": table(&resources.values, ["lib", "name", "type", "host"],
            |&(module, name)| json!([module, name, LIBRARY_RESOURCE, null])),
        "nativeSymbols": {"length": 0, "address": [], "functionSize": [], "libIndex": [], "name": []},
        "stringArray": strings.values,
    })
}

/// `cells` gives a row as an array, in the order of `columns`.
fn table<T, const N: usize>(rows: &[T], columns: [&str; N], cells: impl Fn(&T) -> Value) -> Value {
    let mut values = columns.map(|_| Vec::with_capacity(rows.len()));
    for mut row in rows.iter().map(cells) {
        values.iter_mut().enumerate().for_each(|(index, column)| column.push(row[index].take()));
    }
    columns.into_iter().zip(values.map(Value::Array)).chain([("length", json!(rows.len()))]).collect()
}

impl<'a> Tables<'a> {
    fn text(&mut self, text: impl Into<Cow<'a, str>>) -> usize {
        self.strings.id(text.into())
    }

    fn stack(&mut self, subject: &Subject<'a>, node: u32) -> Option<usize> {
        let new: Vec<u32> =
            subject.stack(node).take_while(|it| !self.stack_of_node.contains_key(it)).collect();
        for node in new.into_iter().rev() {
            let frame = subject.frame(node);
            let function = frame.function;
            let resource = function.module.map_or(-1, |module| {
                let name = self.text(module.name());
                self.resources.id((module.id, name)) as i64
            });
            let category = match function.kind {
                FunctionKind::Mine => 1,
                FunctionKind::Library | FunctionKind::OtherCode => 2,
                FunctionKind::Marker(Marker::Kernel) => 3,
                _ => 0,
            };
            let key =
                (self.text(&*function.name), resource, function.file.map(|it| self.text(it)), function.line);
            let line = frame.line.filter(|_| frame.file == function.file);
            let id = self.frames.id((self.functions.id(key), line, category));
            let prefix = frame.parent.and_then(|parent| self.stack_of_node.get(&parent).copied());
            self.stack_of_node.insert(node, self.stacks.len());
            self.stacks.push((prefix, id, category));
        }
        self.stack_of_node.get(&node).copied()
    }
}

fn millis(ns: u64) -> f64 {
    ns as f64 / 1e6
}
