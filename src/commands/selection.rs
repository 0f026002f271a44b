use clap::builder::TypedValueParser;
use vesper_instrumenter::Selection;
use vesper_spec::Spec;

use super::names;

/// The flags that choose functions, which `record` and `instrument` share.
#[derive(clap::Args)]
pub struct SelectionArguments {
    /// Probe only these functions, such as 'Shop::*'; can be repeated
    #[arg(long, value_name = "SPEC")]
    include: Vec<Spec>,

    /// Do not probe these functions; can be repeated, and wins over --include
    #[arg(long, value_name = "SPEC")]
    exclude: Vec<Spec>,

    /// Also probe functions that call nothing, have no loop and have at most 20 instructions
    #[arg(long)]
    include_small: bool,

    /// Also instrument this library, by file name, soname, path or wildcard; can be repeated
    #[arg(long = "module", value_name = "NAME", value_parser = names::parser().try_map(not_empty))]
    modules: Vec<String>,
}

fn not_empty(name: String) -> Result<String, &'static str> {
    if name.is_empty() { Err("it is empty") } else { Ok(name) }
}

impl SelectionArguments {
    pub fn into_selection(self) -> Selection {
        let SelectionArguments { include, exclude, include_small, modules } = self;
        Selection { include, exclude, include_small, modules, insertions: Vec::new() }
    }

    pub fn is_default(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty() && !self.include_small && self.modules.is_empty()
    }
}
