//! The README, the manual and `ARCHITECTURE.md`, held against the product.

mod architecture;
mod examples;
mod reference;
mod tutorial;

use std::fs;
use std::path::Path;

use crate::support::{Finished, Scratch, finish};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Page {
    /// From the project's root.
    path: String,
    text: String,
}

impl Page {
    fn read(path: &str) -> Page {
        Page { path: path.to_owned(), text: fs::read_to_string(Path::new(ROOT).join(path)).unwrap() }
    }

    fn all() -> Vec<Page> {
        let files = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
        let paths = files.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
        let paths = paths.filter(|path| path.ends_with(".md"));
        paths.chain(["README.md".into(), "ARCHITECTURE.md".into()]).map(|path| Page::read(&path)).collect()
    }

    fn name(&self) -> &str {
        self.path.trim_start_matches("docs/").trim_end_matches(".md")
    }

    /// Each one's language and text.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
    }

    /// What stands between backticks, outside the blocks.
    fn code_spans(&self) -> impl Iterator<Item = &str> {
        self.text.split("```").step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2))
    }

    /// The lines that a reader would type.
    fn commands(&self) -> Vec<&str> {
        let lines = self.blocks().flat_map(|(language, text)| text.lines().map(move |line| (language, line)));
        let typed = lines.filter_map(|(language, line)| match language {
            "sh" => Some(line),
            "console" => line.strip_prefix("$ "),
            _ => None,
        });
        typed.collect()
    }
}

/// Runs it in a new folder of the scratch, with `vesper` on the path. That folder's name is `name`.
fn run_script(scratch: &Scratch, name: &str, script: &str) -> Finished {
    let prelude = include_str!("../../programs/manual/prelude.sh");
    let enter = format!(
        "mkdir -p bin {name}; ln -sf ../.vesper bin/vesper; PATH=$PWD/bin:$PATH; cd {name}; HOME=$PWD"
    );
    finish(scratch.command("timeout").args(["200", "bash", "-c", &format!("{enter}\n{prelude}\n{script}")]))
}
