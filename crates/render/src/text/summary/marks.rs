//! The user's marks, and the command that looks between them.

use vesper_analysis::MarkRow;

use super::LABEL_WIDTH;
use crate::printable;
use crate::quantity::{count, moment};
use crate::text::page::PLAIN;
use crate::text::{Text, command, fit};

const MOST_MARKS: usize = 3;
const LONGEST_TEXT: usize = 24;

impl Text<'_> {
    pub(super) fn marks_lines(&mut self, rows: &[MarkRow]) {
        let Some(first) = rows.first().filter(|_| self.report.range.is_none()) else { return };
        let name = |row: &MarkRow| row.name().map(|name| name.to_string()).unwrap_or_default();
        let each = rows.iter().take(MOST_MARKS).map(|row| {
            let text = fit::start(&printable(&row.mark.text), LONGEST_TEXT);
            let text = if text.is_empty() { text } else { format!(" \"{text}\"") };
            format!("{}{text} at {}", name(row), moment(row.mark.time_ns))
        });
        let mut text = each.collect::<Vec<_>>().join(", ");
        if rows.len() > MOST_MARKS {
            text += &format!(", and {} more in `--view marks`", count((rows.len() - MOST_MARKS) as u64));
        }
        self.page.labelled("Marks", LABEL_WIDTH, &text, PLAIN);

        let from = name(first);
        let to = rows.iter().find(|row| row.mark.time_ns > first.mark.time_ns).map(name);
        let is_at_end = to.is_none() && first.mark.time_ns >= self.report.profile.run.duration_ns;
        let mut flags = vec![(if is_at_end { "--to" } else { "--from" }, &*from)];
        flags.extend(to.as_deref().map(|to| ("--to", to)));
        let invocation = &self.options.invocation;
        flags.extend(invocation.filters.iter().map(|(flag, value)| (*flag, &**value)));
        self.command("", &command::with_flags(&flags, invocation));
    }
}
