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
        let (mut start, mut inlined_at) = (description.start, description.inlined_at);
        let frames = description.frames.into_iter().map(|frame| Frame {
            function: self.function(module, start.take(), mem::take(&mut inlined_at), &frame),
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

    fn function(&mut self, module: u32, address: Option<u64>, inlined_at: u32, frame: &SourceFrame) -> u32 {
        let file = frame.declared.file.as_ref().map(|path| self.file(path));
        let identity = address.map_or(Identity::DeclaredIn(file), Identity::Start);
        let next = self.functions.len() as u32;
        *self.functions.entry((module, identity, frame.name.clone())).or_insert_with(|| {
            let name = frame.name.to_string();
            self.additions.functions.push(Function {
                inlined_at,
                name,
                module,
                address,
                file,
                line: frame.declared.line,
            });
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
