//! From a compiled body to the method that it is: `MethodDesc` → its chunk → `MethodTable` → `Module`.

use std::ffi::CStr;

use vesper_assembly::IlMap;
use vesper_kernel::Pid;
use vesper_unwind::Frame;

use super::assemblies::Assemblies;
use super::body::Body;
use super::memory::{RuntimeMemory, is_code_heap};
use super::version::Version;
use super::{ManagedCode, named};
use crate::generated::Context;

const METHOD_TABLE: u32 = 0x0600_0000;
/// The method has the low half of its row number, and its chunk the high half.
const ROW_BITS: u32 = 12;
const CHUNK_HEADER: u64 = 24;
const CHUNK_ROWS: u64 = 18;
const KIND_MASK: u8 = 7;
const DYNAMIC: u8 = 7;

/// Offsets in a `MethodTable`.
const TABLE_FLAGS_2: u64 = 8;
const TABLE_VIRTUALS: u64 = 12;
const TABLE_MODULE: u64 = 24;
const TABLE_CANONICAL: u64 = 40;
const TABLE_SLOTS: u64 = 48;

/// A `Module` points to its name within this many bytes.
const MODULE_FIELDS: usize = 512;
const MAX_NAME: usize = 512;
const EVIDENCE_LENGTH: usize = 256;
const PATCHPOINTS: u8 = 1;
const RICH_INFO: u8 = 2;
/// No instruction has more than about this much in the map.
const MAP_BYTES_PER_CODE_BYTE: usize = 4;

#[derive(Clone, Copy)]
pub enum Identity {
    Defined { module: u32, token: u32 },
    Named(Frame),
}

pub struct Method {
    pub body: Body,
    pub identity: Identity,
    pub il_map: IlMap,
    /// For code that can be freed: bytes of memory that would change if other code took its place.
    evidence: Vec<(u64, Vec<u8>)>,
    last_checked: u64,
}

struct Reader<'a, 'b> {
    code: &'a mut ManagedCode,
    context: &'a mut Context<'b>,
    evidence: Vec<(u64, Vec<u8>)>,
    can_be_freed: bool,
}

impl Method {
    pub fn read(body: Body, code: &mut ManagedCode, context: &mut Context) -> Method {
        code.memory.keep_readable(context.pid, body.header);
        let il_map = il_map(&body, code.version, &mut code.memory, context.pid).unwrap_or_default();
        let mut reader = Reader { code, context, evidence: Vec::new(), can_be_freed: true };
        let identity = reader.identify(body.method_desc);
        let identity =
            identity.unwrap_or_else(|| Identity::Named(named("[.NET method]".into(), reader.context)));
        match reader.can_be_freed {
            true => {
                reader.witness(body.start - 8, EVIDENCE_LENGTH.min(8 + body.range().count()));
                reader.witness(body.header, 32);
            }
            false => reader.evidence.clear(),
        }
        Method { body, identity, il_map, evidence: reader.evidence, last_checked: reader.code.samples }
    }

    pub fn is_lasting(&self) -> bool {
        self.evidence.is_empty()
    }

    /// What cannot be read any more has not been replaced.
    pub fn is_still_there(&mut self, memory: &mut RuntimeMemory, pid: Pid, sample: u64) -> bool {
        std::mem::replace(&mut self.last_checked, sample) == sample
            || self
                .evidence
                .iter()
                .all(|(address, old)| old.starts_with(&memory.read(pid, *address, old.len())))
    }
}

impl Reader<'_, '_> {
    fn witness(&mut self, address: u64, length: usize) {
        self.evidence.push((address, self.code.memory.read(self.context.pid, address, length)));
    }

    fn word(&mut self, address: u64) -> Option<u64> {
        self.code.memory.word(self.context.pid, address)
    }

    fn u16(&mut self, address: u64) -> Option<u16> {
        self.code.memory.array(self.context.pid, address).map(u16::from_le_bytes)
    }

    fn identify(&mut self, method: u64) -> Option<Identity> {
        let (pid, version) =
            (self.context.pid, Some(self.code.version).filter(|it| it.has_readable_tokens())?);
        let [low, high, distance, _, _, _, kind, _] = self.code.memory.array(pid, method)?;
        if kind & KIND_MASK == DYNAMIC {
            let name = self.dynamic_name(method + version.dynamic_name_offset());
            return Some(Identity::Named(named(
                name.unwrap_or_else(|| "[dynamic method]".into()),
                self.context,
            )));
        }
        let chunk = method.checked_sub(CHUNK_HEADER + 8 * u64::from(distance))?;
        let half = |bits: u16| u32::from(bits) & ((1 << ROW_BITS) - 1);
        let row = half(self.u16(chunk + CHUNK_ROWS)?) << ROW_BITS | half(u16::from_le_bytes([low, high]));
        let table = self.word(chunk)?;
        self.can_be_freed = self.code.memory.u32(pid, table)? & version.collectible_flag() != 0;
        let module = self.module_of(table)?;
        match self.assembly(module) {
            Some(module) => Some(Identity::Defined { module, token: METHOD_TABLE | row }),
            None => {
                let name = self.emitted_assembly(module)?;
                Some(Identity::Named(named(format!("[method {row} of {name}]"), self.context)))
            }
        }
    }

    fn dynamic_name(&mut self, field: u64) -> Option<String> {
        let address = self.word(field)?;
        let name = self.text(address)?;
        self.witness(field, 8);
        self.witness(address, name.len() + 1);
        Some(name)
    }

    fn text(&mut self, address: u64) -> Option<String> {
        let bytes = self.code.memory.read(self.context.pid, address, MAX_NAME);
        let text = CStr::from_bytes_until_nul(&bytes).ok()?.to_str().ok()?;
        (!text.is_empty() && !text.contains(char::is_control)).then(|| text.to_owned())
    }

    fn module_of(&mut self, mut table: u64) -> Option<u64> {
        const DEFINED_ELSEWHERE: u16 = 0x10;
        if self.code.version.names_loader_module() {
            let canonical = self.word(table + TABLE_CANONICAL)?;
            table = if canonical & 3 == 0 { table } else { canonical & !3 };
            let flags = self.u16(table + TABLE_FLAGS_2)?;
            if flags & DEFINED_ELSEWHERE != 0 {
                // Optional fields take two fixed slots as they come, and then those after the virtual methods.
                // Only the interface map has a claim to the second.
                let earlier = flags & (DEFINED_ELSEWHERE - 1);
                let slot = if earlier == 2 { 0 } else { u64::from(earlier.count_ones()) };
                let virtuals = if slot < 2 { 0 } else { self.u16(table + TABLE_VIRTUALS)?.div_ceil(8) };
                return self.word(table + TABLE_SLOTS + 8 * (slot + u64::from(virtuals)));
            }
        }
        self.word(table + TABLE_MODULE)
    }

    /// One of the module's fields points to its name, inside the mapped assembly.
    fn assembly(&mut self, module: u64) -> Option<u32> {
        if let Some(&key) = self.code.modules.get(&module) {
            return Some(key);
        }
        let pid = self.context.pid;
        self.code.memory.allow_reload();
        self.code.memory.reload(pid);
        let fields = self.code.memory.read(pid, module, MODULE_FIELDS);
        let (key, image) = fields.as_chunks().0.iter().find_map(|&field| {
            let pointer = u64::from_le_bytes(field);
            let mapping =
                self.code.memory.known_mapping(pointer).filter(|it| it.inode != 0 && !is_code_heap(it))?;
            let (loaded, offset) = Assemblies::at(mapping, pointer, self.context)?;
            let assembly = &loaded.parsed.assembly;
            let name = CStr::from_bytes_until_nul(assembly.bytes().get(offset as usize..)?).ok()?;
            (name.to_bytes() == assembly.name().as_bytes()).then_some((loaded.key, pointer - offset))
        })?;
        match self.can_be_freed {
            // The headers hold a hash of the assembly, or the time at which it was built.
            true => self.witness(image, EVIDENCE_LENGTH),
            false => _ = self.code.modules.insert(module, key),
        }
        Some(key)
    }

    /// The name of an assembly that has no image, since the program made it with `Reflection.Emit`.
    fn emitted_assembly(&mut self, module: u64) -> Option<String> {
        let name = self.word(module + self.code.version.module_name_offset()?)?;
        self.text(name)
    }
}

fn il_map(body: &Body, version: Version, memory: &mut RuntimeMemory, pid: Pid) -> Option<IlMap> {
    let [extras] = memory.array(pid, Some(body.debug_info).filter(|&address| address != 0)?)?;
    let mut address = body.debug_info + 1;
    if extras & PATCHPOINTS != 0 {
        address += version.patchpoint_count_offset();
        address += 4 * (6 + u64::from(memory.u32(pid, address)?));
    }
    if extras & RICH_INFO != 0 {
        address += 4 + u64::from(memory.u32(pid, address)?);
    }
    let bytes = memory.read(pid, address, 64 + MAP_BYTES_PER_CODE_BYTE * body.range().count());
    IlMap::parse(&bytes, version.il_map_format()?)
}
