use std::io::{self, Write};

use vesper_analysis::Function;

use super::Subject;
use crate::folded::disguise;

pub fn write(subject: &Subject, output: &mut dyn Write) -> io::Result<()> {
    lines(subject, |function| disguise(&function.name), |line| writeln!(output, "{line}"))
}

/// A line for each stack that has a weight of its own, starting with its program.
pub fn lines(
    subject: &Subject,
    name: impl Fn(&Function) -> String,
    mut take: impl FnMut(String) -> io::Result<()>,
) -> io::Result<()> {
    let (mut path, mut ends) = (String::new(), Vec::new());
    for (node, depth) in subject.stacks.depth_first() {
        ends.truncate(depth);
        path.truncate(ends.last().copied().unwrap_or(0));
        path.push_str(if depth == 0 { "" } else { ";" });
        path.push_str(&name(subject.frame(node).function));
        ends.push(path.len());
        match subject.stacks.exclusive(node)[subject.lead.metric] {
            0 => {}
            weight => take(format!("{path} {weight}"))?,
        }
    }
    Ok(())
}
