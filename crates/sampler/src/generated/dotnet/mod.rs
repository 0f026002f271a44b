//! .NET's code, read from outside. The target is neither configured nor stopped, and writes no file.
//!
//! `body` finds a compiled method's header from any address in it, and `method` follows that to the token and the
//! assembly. Precompiled code is looked up in its file (`assemblies`). `role` and `presentation` deal with the
//! runtime's own native frames. `asked` does all this for a process that unwinds for itself.

mod asked;
mod assemblies;
mod body;
mod collector;
mod memory;
mod method;
mod presentation;
mod role;
mod version;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use vesper_image::MappedAddress;
use vesper_kernel::proc::Mapping;
use vesper_profile::{GeneratedFunction, ManagedAddress, Marker, Notice};
use vesper_unwind::{CodeAddress, CodeSlice, Exit, Frame, Generated};

pub use self::asked::AskedCode;
pub use self::assemblies::Assemblies;
use self::assemblies::Loaded;
use self::body::Body;
use self::memory::RuntimeMemory;
pub use self::memory::is_code_heap;
use self::method::{Identity, Method};
pub use self::presentation::present;
pub use self::role::Role;
use self::version::Version;
use super::Context;
use crate::code::Modules;

/// Nothing says when a stub is freed, so what is known of them is forgotten after this many samples.
const STUB_LIFETIME: u64 = 256;
const STUB_REACH: u64 = 256;
const PAGE: u64 = 4096;

pub struct ManagedCode {
    version: Version,
    memory: RuntimeMemory,
    /// By the address of their code.
    methods: BTreeMap<u64, Method>,
    /// The keys of the assemblies that are never unloaded, by the runtime's record of each.
    modules: FxHashMap<u64, u32>,
    /// The places in code that is never freed.
    lasting: FxHashMap<CodeAddress, Generated>,
    stubs: FxHashMap<CodeAddress, Generated>,
    samples: u64,
}

impl ManagedCode {
    pub fn new(version: Version) -> ManagedCode {
        let (memory, methods, modules, lasting, stubs) = Default::default();
        ManagedCode { version, memory, methods, modules, lasting, stubs, samples: 0 }
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn note_mapping(&mut self, mapping: &Mapping, context: &mut Context) {
        if is_code_heap(mapping) {
            self.memory.hold_heaps(context.pid);
        } else if mapping.inode != 0 && context.map.is_generated(mapping.range.start) {
            self.memory.add(mapping.clone());
            Assemblies::open(mapping, context);
        }
    }

    pub fn begin_sample(&mut self) {
        self.memory.allow_reload();
        self.samples += 1;
        if self.samples.is_multiple_of(STUB_LIFETIME) {
            self.stubs.clear();
        }
    }

    pub fn at(&mut self, address: CodeAddress, context: &mut Context) -> Option<Generated> {
        if let Some(known) = self.lasting.get(&address).or_else(|| self.stubs.get(&address)) {
            return Some(known.clone());
        }
        let lookup = address.lookup().0;
        if let Some(found) = self.in_known_method(address, context) {
            return Some(found);
        }
        let mapping = self.memory.mapping(context.pid, lookup).cloned();
        if let Some(mapping) = mapping.filter(|mapping| mapping.inode != 0 && !is_code_heap(mapping)) {
            let (loaded, offset) = Assemblies::at(&mapping, lookup, context)?;
            let found = precompiled(&loaded, offset, address, context)?;
            self.lasting.insert(address, found.clone());
            return Some(found);
        }
        match Body::around(lookup, context.map.start_of_run(lookup), &mut self.memory, context.pid) {
            Some(body) => {
                let method = Method::read(body, self, context);
                let range = method.body.range();
                self.methods.extract_if(range.clone(), |_, _| true).for_each(drop);
                self.methods.insert(range.start, method);
                self.in_known_method(address, context)
            }
            None => self.in_stub(address, context),
        }
    }

    fn in_known_method(&mut self, address: CodeAddress, context: &mut Context) -> Option<Generated> {
        let lookup = address.lookup().0;
        let (&start, method) = self.methods.range_mut(..=lookup).next_back()?;
        method.body.range().contains(&lookup).then_some(())?;
        if !method.is_still_there(&mut self.memory, context.pid, self.samples) {
            self.methods.remove(&start);
            context.notices.push(Notice::warning(
                ".NET freed code that had been sampled, of a dynamic method or an unloaded assembly. Samples from its \
                 last few milliseconds may have the name of the code that took its place.",
            ));
            return None;
        }
        let is_call = address.is_call();
        let frame = match method.identity {
            Identity::Defined { module, token } => {
                let il_offset = method.il_map.il_offset((lookup - start) as u32);
                Frame { module, address: ManagedAddress { token, il_offset }.into(), is_call }
            }
            Identity::Named(frame) => Frame { is_call, ..frame },
        };
        let (exit, is_handler) = method.body.exit(address);
        if is_handler {
            context.assemblies.handlers.insert(frame);
        }
        let found = Generated { frame, exit };
        if method.is_lasting() {
            self.lasting.insert(address, found.clone());
        }
        Some(found)
    }

    fn in_stub(&mut self, address: CodeAddress, context: &mut Context) -> Option<Generated> {
        let lookup = address.lookup().0;
        let start = lookup.saturating_sub(STUB_REACH).max(lookup - lookup % PAGE);
        let bytes = self.memory.read(context.pid, start, 2 * STUB_REACH as usize);
        if bytes.is_empty() {
            if RuntimeMemory::is_closed(context.pid) {
                context.notices.push(Notice::warning(
                    ".NET methods have no names or callers, because Vesper may not read the program's memory. Launch \
                     it from Vesper, or leave DOTNET_EnableWriteXorExecute unset.",
                ));
            }
            return None;
        }
        let found = stub(CodeSlice { start, bytes: &bytes }, address);
        self.stubs.insert(address, found.clone());
        Some(found)
    }
}

fn stub(around: CodeSlice, address: CodeAddress) -> Generated {
    Generated { frame: Modules::marker_frame(Marker::Stub), exit: Exit::of_stub(around, address) }
}

/// `offset` is where the address lies in the assembly's file.
fn precompiled(
    loaded: &Loaded,
    offset: u64,
    mapped: CodeAddress,
    context: &mut Context,
) -> Option<Generated> {
    let (assembly, is_call) = (&loaded.parsed.assembly, mapped.is_call());
    let rva = assembly.rva_of_file_offset(offset)?;
    let address = match is_call {
        true => CodeAddress::ReturnAddress(MappedAddress(u64::from(rva) + 1)),
        false => CodeAddress::InstructionPointer(MappedAddress(rva.into())),
    };
    let Some(code) = loaded.parsed.ready_to_run.as_ref()?.code_at(assembly, rva) else {
        return Some(stub(CodeSlice { start: rva.into(), bytes: assembly.at_rva(rva)? }, address));
    };
    let bytes = assembly.at_rva(code.method.start)?.get(..code.method.len())?;
    let (method, part) = (CodeSlice { start: code.method.start.into(), bytes }, code.function.range.start);
    let exit =
        Exit::by_unwind_info(method, part.into(), assembly.at_rva(code.function.unwind_info)?, address);
    let frame = match code.token {
        Some(token) => {
            let address = ManagedAddress { token, il_offset: code.il_offset }.into();
            Frame { module: loaded.key, address, is_call }
        }
        None => named(format!("[generic method compiled into {}]", assembly.name()), context),
    };
    if part != code.method.start {
        context.assemblies.handlers.insert(frame);
    }
    Some(Generated { frame, exit })
}

fn named(name: String, context: &mut Context) -> Frame {
    context.modules.generated_frame(GeneratedFunction { name, ..GeneratedFunction::default() })
}
