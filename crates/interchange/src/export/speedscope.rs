use std::io::{self, Write};

use serde_json::{Value, json};
use vesper_profile::Unit;

use super::Subject;
use crate::interner::Interner;

pub fn write(subject: &Subject, output: &mut dyn Write) -> io::Result<()> {
    let unit = if subject.lead.unit == Unit::Count { "none" } else { subject.lead.unit_name() };
    let mut functions = Interner::default();
    let frames: Vec<usize> = (subject.stacks.frames.iter())
        .map(|frame| functions.id((&*frame.function.name, frame.function.file, frame.function.line)))
        .collect();
    let mut threads = subject.weighed_by_thread();
    let total = |charges: &[(_, u64)]| charges.iter().map(|&(_, weight)| weight).fold(0, u64::saturating_add);
    threads.sort_by_cached_key(|(_, charges)| std::cmp::Reverse(total(charges)));
    // The page shows no other text.
    let flag = if subject.warnings.is_empty() { "" } else { ", has warnings" };

    // Written piece by piece, since the stacks can be many times the size of the profile.
    write!(output, r#"{{"$schema":"https://www.speedscope.app/file-format-schema.json","profiles":["#)?;
    for (index, (thread, charges)) in threads.iter().enumerate() {
        let (process, measure) = (&subject.process(thread).name, &subject.lead.name);
        let name = json!(format!("{process}: {} {} ({measure}{flag})", thread.name, thread.tid));
        let weights: Value = charges.iter().map(|&(_, weight)| weight).collect();
        write!(
            output,
            r#"{}{{"type":"sampled","name":{name},"unit":"{unit}","startValue":0,"endValue":{},"weights":{weights},"samples":["#,
            if index == 0 { "" } else { "," },
            total(charges)
        )?;
        for (index, (charge, _)) in charges.iter().enumerate() {
            let mut stack: Vec<usize> =
                subject.stack(charge.node).map(|node| frames[node as usize]).collect();
            stack.reverse();
            output.write_all(if index == 0 { b"" } else { b"," })?;
            serde_json::to_writer(&mut *output, &stack)?;
        }
        write!(output, "]}}")?;
    }
    let described = functions.values.iter().map(|&(name, file, line)| match (file, line) {
        (Some(file), Some(line)) => json!({"name": name, "file": file, "line": line}),
        (Some(file), None) => json!({"name": name, "file": file}),
        _ => json!({"name": name}),
    });
    writeln!(
        output,
        r#"],"shared":{{"frames":{}}},"name":{},"activeProfileIndex":0,"exporter":"Vesper {}","warnings":{}}}"#,
        described.collect::<Value>(),
        json!(subject.title()),
        env!("CARGO_PKG_VERSION"),
        json!(subject.warnings)
    )
}
