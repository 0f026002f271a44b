//! Profiles written as text, for tests.

mod calls;
mod heap;
mod sessions;

use std::collections::HashMap;

use vesper_profile::{
    Column, Frame, Function, Location, LocationKind, Marker, Metric, Module, ModuleKind, PathNode, Process,
    Profile, Run, Sampling, Site, Slice, SymbolSource, Thread, Update,
};

pub const MS: u64 = 1_000_000;

/// A CPU profile at one sample a millisecond. Samples go to the process that was added last.
pub struct Sketch {
    pub update: Update,
    now_ns: u64,
    locations: HashMap<String, u32>,
    functions: HashMap<(String, u32, bool), u32>,
    paths: HashMap<PathNode, u32>,
}

impl Sketch {
    /// The command's first word is the path of the program.
    pub fn launch(command: &str) -> Sketch {
        let sampling = Sampling {
            event: "cpu".into(),
            period_ns: Some(MS),
            sampler: "perf".into(),
            ..Sampling::default()
        };
        let run = Run {
            metrics: vec![Metric::count(Metric::SAMPLES)],
            sampling: Some(sampling),
            command: command.split(' ').map(str::to_owned).collect(),
            cores: 2,
            ..Run::default()
        };
        let update = Update { run: Some(run), ..Update::default() };
        let sketch = Sketch {
            update,
            now_ns: 0,
            locations: HashMap::new(),
            functions: HashMap::new(),
            paths: HashMap::new(),
        };
        sketch.start(None, command)
    }

    /// A child of the record with this id.
    pub fn spawn(self, parent: u32, command: &str) -> Sketch {
        self.start(Some(parent), command)
    }

    /// Replaces the record with this id.
    pub fn exec(self, parent: u32, command: &str) -> Sketch {
        let mut sketch = self.spawn(parent, command);
        let (new, old) = sketch.update.processes.split_last_mut().expect("one was just added");
        let old = &mut old[parent as usize];
        (new.pid, old.replaced, old.exit_code) = (old.pid, true, None);
        sketch
    }

    fn start(mut self, parent: Option<u32>, command: &str) -> Sketch {
        let arguments: Vec<String> = command.split(' ').map(str::to_owned).collect();
        let (id, name) = (
            self.update.processes.len() as u32,
            arguments[0].rsplit('/').next().unwrap_or_default().to_owned(),
        );
        self.update.processes.push(Process {
            id,
            pid: 100 + id,
            parent,
            name: name.clone(),
            executable: Some(arguments[0].clone()),
            arguments,
            start_ns: self.now_ns,
            end_ns: Some(self.now_ns),
            cpu_ns: Some(0),
            kernel_ns: Some(0),
            exit_code: Some(0),
            ..Process::default()
        });
        self.thread(&name)
    }

    pub fn thread(mut self, name: &str) -> Sketch {
        let (id, process) = (self.update.threads.len() as u32, self.update.processes.len() as u32 - 1);
        self.update.threads.push(Thread {
            id,
            process,
            tid: 100 + id,
            name: name.into(),
            start_ns: self.now_ns,
            end_ns: None,
        });
        self
    }

    /// Adds a slice as long as its samples. Frames are divided by `;`, outermost first. `a|b` is `b` inlined
    /// in `a`, `a@7` is at line 7 of `/src/app.c`, `libc!a` is in a system library, and `[kernel]` is a marker.
    pub fn samples(mut self, stack: &str, count: u64) -> Sketch {
        let path = self.path(stack);
        self.update.slices.push(Slice {
            start_ns: self.now_ns,
            length_ns: count * MS,
            threads: vec![self.update.threads.len() as u32 - 1],
            paths: vec![path],
            columns: vec![Column { values: vec![count] }],
            ..Slice::default()
        });
        self.spend(count, count, 0)
    }

    /// Lets milliseconds pass, of which the last process spends some in user mode and some in the kernel.
    pub fn spend(mut self, wall: u64, user: u64, kernel: u64) -> Sketch {
        self.now_ns += wall * MS;
        let process = self.update.processes.last_mut().expect("the launched one is always there");
        process.cpu_ns = process.cpu_ns.map(|ns| ns + (user + kernel) * MS);
        process.kernel_ns = process.kernel_ns.map(|ns| ns + kernel * MS);
        process.end_ns = Some(self.now_ns);
        self
    }

    pub fn in_wall_time(mut self) -> Sketch {
        let samplings = self.update.run.iter_mut().flat_map(|run| &mut run.sampling);
        samplings.for_each(|sampling| sampling.event = "wall".into());
        self
    }

    pub fn finish(mut self) -> Profile {
        self.update.symbols.files = vec!["/src/app.c".into()];
        self.update.run.iter_mut().for_each(|run| run.duration_ns = self.now_ns);
        let mut profile = Profile::default();
        profile.apply(self.update).expect("a sketch is consistent");
        profile
    }

    fn path(&mut self, stack: &str) -> u32 {
        let mut parent = None;
        for frame in stack.split(';') {
            let node = PathNode { parent, location: self.location(frame) };
            parent = Some(*self.paths.entry(node).or_insert_with(|| {
                self.update.paths.push(node);
                self.update.paths.len() as u32 - 1
            }));
        }
        parent.expect("a split gives at least one part")
    }

    fn location(&mut self, text: &str) -> u32 {
        if let Some(&id) = self.locations.get(text) {
            return id;
        }
        let (module, names) = match text.split_once('!') {
            _ if Marker::ALL.iter().any(|marker| marker.name() == text) => {
                (self.module(text, ModuleKind::Marker), text)
            }
            Some((library, names)) => (self.module(&format!("/usr/lib/{library}"), ModuleKind::File), names),
            None => (self.module("/src/app", ModuleKind::File), text),
        };
        let frames =
            names.split('|').enumerate().map(|(depth, frame)| self.frame(frame, module, depth > 0)).collect();
        let id = self.update.locations.len() as u32;
        self.update.locations.push(Location {
            module,
            address: 0x1000 + u64::from(id),
            kind: LocationKind::Instruction,
        });
        self.update.symbols.sites.push(Site { frames, instruction: Some("nop".into()) });
        self.locations.insert(text.to_owned(), id);
        id
    }

    fn frame(&mut self, text: &str, module: u32, inlined: bool) -> Frame {
        let at_line = text.rsplit_once('@').and_then(|(name, line)| Some((name, Some(line.parse().ok()?))));
        let (name, line) = at_line.unwrap_or((text, None));
        let (file, functions) = (line.map(|_| 0), &mut self.update.symbols.functions);
        let function = *self.functions.entry((name.to_owned(), module, inlined)).or_insert_with(|| {
            let address = (!inlined).then_some(functions.len() as u64);
            functions.push(Function {
                name: name.to_owned(),
                module,
                address,
                file,
                line,
                ..Function::default()
            });
            functions.len() as u32 - 1
        });
        Frame { function, file, line }
    }

    fn module(&mut self, path: &str, kind: ModuleKind) -> u32 {
        let modules = &mut self.update.modules;
        let known = modules.iter().find(|module| module.path == path.as_bytes()).map(|module| module.id);
        known.unwrap_or_else(|| {
            let symbols =
                if path.starts_with("/usr/") { SymbolSource::Exports } else { SymbolSource::DebugInfo };
            let id = modules.len() as u32;
            modules.push(Module {
                id,
                kind: kind.into(),
                path: path.into(),
                symbols: symbols.into(),
                ..Module::default()
            });
            id
        })
    }
}
