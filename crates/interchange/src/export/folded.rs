use std::io::{self, Write};

use vesper_analysis::Function;

use super::Subject;
use crate::folded::disguise;

pub fn write(subject: &Subject, output: &mut dyn Write) -> io::Result<()> {
    lines(subject, 0, |function| disguise(&function.name), |line| writeln!(output, "{line}"))
}

/// A line for each stack that has a weight of its own, starting with its program. A subtree that weighs less than
/// `lightest` counts as its caller's own.
pub fn lines(
    subject: &Subject,
    lightest: u64,
    name: impl Fn(&Function) -> String,
    mut take: impl FnMut(String) -> io::Result<()>,
) -> io::Result<()> {
    let (mut path, mut ends) = (String::new(), Vec::new());
    let (stacks, metric) = (&subject.stacks, subject.lead.metric);
    let is_kept = |node| subject.frame(node).parent.is_none() || stacks.inclusive(node)[metric] >= lightest;
    let mut weights =
        Vec::from_iter((0..stacks.frames.len() as u32).map(|node| stacks.exclusive(node)[metric]));
    for (node, frame) in (0..).zip(&stacks.frames).filter(|&(node, _)| !is_kept(node)) {
        frame
            .parent
            .into_iter()
            .for_each(|parent| weights[parent as usize] += stacks.inclusive(node)[metric]);
    }
    for (node, depth) in stacks.depth_first().into_iter().filter(|&(node, _)| is_kept(node)) {
        ends.truncate(depth);
        path.truncate(ends.last().copied().unwrap_or(0));
        path.push_str(if depth == 0 { "" } else { ";" });
        path.push_str(&name(subject.frame(node).function));
        ends.push(path.len());
        match weights[node as usize] {
            0 => {}
            weight => take(format!("{path} {weight}"))?,
        }
    }
    Ok(())
}
