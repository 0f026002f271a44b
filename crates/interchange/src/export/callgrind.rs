use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use vesper_analysis::Function;
use vesper_render::printable;

use super::Subject;
use super::measure::Measure;
use crate::interner::Interner;

/// A function's own costs by line, and its calls by line and callee.
struct Entry<'a> {
    function: &'a Function<'a>,
    own: BTreeMap<u32, Vec<u64>>,
    calls: BTreeMap<(u32, u32), (u64, Vec<u64>)>,
}

pub fn write(subject: &Subject, output: &mut dyn Write) -> io::Result<()> {
    let (run, lead) = (&subject.profile.run, subject.lead.metric);
    // Readers sort by the first event.
    let metrics: Vec<usize> =
        [lead].into_iter().chain((0..run.metrics.len()).filter(|&it| it != lead)).collect();
    let costs =
        |values: &[u64]| metrics.iter().map(|&it| values[it].to_string()).collect::<Vec<_>>().join(" ");
    let event =
        |&metric: &usize| Measure::of(run, metric).title().replace(|it: char| !it.is_alphanumeric(), "_");
    writeln!(output, "# callgrind format\nversion: 1\ncreator: Vesper {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(output, "cmd: {}", subject.title())?;
    subject.warnings.iter().try_for_each(|warning| writeln!(output, "desc: Warning: {warning}"))?;
    if subject.report.probed.calls.is_none() {
        writeln!(output, "desc: Calls: not counted. A call's count is its {}.", event(&lead))?;
    }
    writeln!(output, "positions: line\nevents: {}", metrics.iter().map(event).collect::<Vec<_>>().join(" "))?;
    writeln!(output, "summary: {}", costs(&subject.report.totals))?;

    let entries = entries(subject);
    let mut names = Names::default();
    for entry in entries.values() {
        write!(output, "\n{}", names.lines("", entry.function))?;
        for (line, values) in &entry.own {
            writeln!(output, "{line} {}", costs(values))?;
        }
        for ((line, callee), (count, values)) in &entry.calls {
            let callee = entries[callee].function;
            // After a count of 0, `callgrind_annotate` would take the cost for the caller's own.
            let (count, target) = (count.max(&1), callee.line.unwrap_or(0));
            writeln!(output, "{}calls={count} {target}\n{line} {}", names.lines("c", callee), costs(values))?;
        }
    }
    Ok(())
}

fn entries<'a>(subject: &Subject<'a>) -> BTreeMap<u32, Entry<'a>> {
    let zeros = || vec![0; subject.report.totals.len()];
    let add = |sum: &mut [u64], values: &[u64]| sum.iter_mut().zip(values).for_each(|(sum, it)| *sum += it);
    // A line in another file would make a second function of it.
    let line = |node| {
        let frame = subject.frame(node);
        frame.line.filter(|_| frame.file == frame.function.file).unwrap_or(0)
    };
    let (mut entries, mut stack, mut on_stack) =
        (BTreeMap::new(), Vec::new(), FxHashMap::<u32, u32>::default());
    for (node, depth) in subject.stacks.depth_first() {
        let (frame, figures) = (subject.frame(node), subject.stacks.figures(node));
        let function = frame.function;
        stack.drain(depth..).for_each(|left| *on_stack.entry(left).or_default() -= 1);
        stack.push(function.id);
        let levels = on_stack.entry(function.id).or_default();
        *levels += 1;
        let new = || Entry { function, own: BTreeMap::new(), calls: BTreeMap::new() };
        let entry = entries.entry(function.id).or_insert_with(new);
        add(entry.own.entry(line(node)).or_insert_with(zeros), &figures.exclusive);
        let Some(parent) = frame.parent else { continue };
        let Some(caller) = entries.get_mut(&subject.frame(parent).function.id) else { continue };
        let (count, values) = caller.calls.entry((line(parent), function.id)).or_insert_with(|| (0, zeros()));
        // Readers add up the calls into a function, so the inner calls of a recursion must cost nothing.
        if *levels == 1 {
            add(values, &figures.inclusive);
        }
        *count = match subject.report.probed.calls {
            Some(_) => *count + figures.calls.count,
            None => values[subject.lead.metric],
        };
    }
    entries
}

/// Each is written once and then known by its number, which also keeps one that starts with a bracket whole.
#[derive(Default)]
struct Names([Interner<String>; 3]);

impl Names {
    fn lines(&mut self, prefix: &str, function: &Function) -> String {
        let module = function.module.map(|module| module.path().to_string_lossy());
        let texts = [("ob", module.as_deref()), ("fl", function.file), ("fn", Some(&*function.name))];
        let line = |((key, text), known): ((&str, Option<&str>), &mut Interner<String>)| {
            let text = printable(text.map(str::trim).filter(|text| !text.is_empty()).unwrap_or("???"));
            let (next, id) = (known.values.len(), known.id(text.to_string()));
            let definition = if id == next { format!(" {text}") } else { String::new() };
            format!("{prefix}{key}=({}){definition}\n", id + 1)
        };
        texts.into_iter().zip(&mut self.0).map(line).collect()
    }
}
