use super::Syntax;
use super::flag::Effect;

const COLUMN: usize = 32;
const WIDTH: usize = 100;

impl<K: Copy> Syntax<K> {
    /// What `/?` prints.
    pub fn help(&self) -> String {
        let mut text = format!("{}\n\nUsage: {} {}\n", self.about, self.tool.name(), self.usage);
        let mut sections = [
            ("Flags", String::new()),
            ("Accepted, with no effect", String::new()),
            ("Refused", String::new()),
        ];
        for flag in self.flags {
            let section = match flag.effect {
                Effect::Does(_) => 0,
                Effect::AlwaysSo | Effect::Noted => 1,
                Effect::Refused => 2,
            };
            let aliases: String = flag.names().skip(1).map(|alias| format!(", /{alias}")).collect();
            sections[section].1 += &row(&(flag.form() + &aliases), flag.help);
        }
        sections[0].1 += &row("@FILE", "Read more arguments from this file, one to a line");
        sections[0].1 += &row("/?, /Help", "Print this");
        for (heading, rows) in sections.iter().filter(|(_, rows)| !rows.is_empty()) {
            text += &format!("\n{heading}:\n{rows}");
        }
        text + "\nA flag can be in any case, and can start with - instead of /.\n"
    }
}

fn row(form: &str, help: &str) -> String {
    let mut lines = vec![format!("  {form:0$}", COLUMN - 2)];
    if form.len() > COLUMN - 3 {
        lines.push(" ".repeat(COLUMN));
    }
    let mut letters = help.chars();
    let help: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    for word in help.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{:COLUMN$} {word}", "")),
        }
    }
    lines.join("\n") + "\n"
}
