use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vesper_profile::{Frame, Function, Site, Symbols};

use crate::description::{Description, SourceFrame};

/// Gives each file and function of a profile one id.
#[derive(Default)]
pub(crate) struct Catalog {
    files: FxHashMap<Arc<str>, u32>,
    functions: FxHashMap<(u32, Identity, Arc<str>), u32>,
    additions: Symbols,
}

/// What tells apart the functions of one name in one module.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Start(u64),
    DeclaredIn(Option<u32>),
}

impl Catalog {
    /// Adds the site of the next location.
    pub fn add(&mut self, module: u32, description: Description) {
        let Description { start: address, inlined_at, is_unoptimised, .. } = description;
        // Only the outermost frame has code of its own.
        let mut host = Function { address, inlined_at, is_unoptimised, ..Function::default() };
        let frames = description.frames.into_iter().map(|frame| Frame {
            function: self.function(module, mem::take(&mut host), &frame),
            file: frame.reached.file.as_ref().map(|path| self.file(path)),
            line: frame.reached.line,
        });
        let site = Site { frames: frames.collect(), instruction: description.instruction };
        self.additions.sites.push(site);
    }

    /// All that was added since the last call.
    pub fn take_additions(&mut self) -> Symbols {
        mem::take(&mut self.additions)
    }

    fn function(&mut self, module: u32, code: Function, frame: &SourceFrame) -> u32 {
        let file = frame.declared.file.as_ref().map(|path| self.file(path));
        let identity = code.address.map_or(Identity::DeclaredIn(file), Identity::Start);
        let next = self.functions.len() as u32;
        *self.functions.entry((module, identity, frame.name.clone())).or_insert_with(|| {
            let name = frame.name.to_string();
            self.additions.functions.push(Function { name, module, file, line: frame.declared.line, ..code });
            next
        })
    }

    fn file(&mut self, path: &Arc<str>) -> u32 {
        let next = self.files.len() as u32;
        *self.files.entry(path.clone()).or_insert_with(|| {
            self.additions.files.push(path.to_string());
            next
        })
    }
}
