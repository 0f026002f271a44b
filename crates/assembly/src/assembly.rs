use std::sync::OnceLock;

use vesper_protocol::il;

use crate::metadata::schema::*;
use crate::metadata::{Layout, Metadata, token};
use crate::names::{Names, StateMachines};
use crate::pe::Pe;
use crate::{Error, Pdb, PdbReference, is_assembly};

/// The bits that are clear when a body is IL.
const CODE_TYPE: u32 = 0x3;

/// Methods and types are named by their metadata tokens. A token that names none gives `None` or `false`.
pub struct Assembly {
    pe: Pe,
    layout: Layout,
    name: String,
    mvid: [u8; 16],
    state_machines: OnceLock<StateMachines>,
}

impl Assembly {
    pub fn parse(bytes: Vec<u8>) -> Result<Assembly, Error> {
        if !is_assembly(&bytes) {
            return Err(Error::NotAnAssembly);
        }
        let assembly = Assembly::read(bytes).ok_or(Error::Damaged)?;
        if assembly.metadata().rows(METHOD_PTR).is_empty() {
            Ok(assembly)
        } else {
            Err(Error::IndirectTables)
        }
    }

    fn read(bytes: Vec<u8>) -> Option<Assembly> {
        let pe = Pe::read(bytes)?;
        let layout = Layout::read(&pe.bytes, pe.range_at(pe.metadata()?.rva)?)?;
        let metadata = Metadata { file: &pe.bytes, layout: &layout };
        let module = token(MODULE, 1);
        let name = metadata.text(ASSEMBLY_NAME, token(ASSEMBLY, 1)).or(metadata.text(MODULE_NAME, module))?;
        let (name, mvid) = (name.to_owned(), metadata.guid(MODULE_MVID, module)?);
        Some(Assembly { pe, layout, name, mvid, state_machines: OnceLock::new() })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.pe.bytes
    }

    /// The id of this build, in the order of bytes that a GUID has in memory.
    pub fn mvid(&self) -> [u8; 16] {
        self.mvid
    }

    /// Such as `System.Private.CoreLib`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it says that Microsoft made it, as the framework does in any distribution's build.
    pub fn is_microsofts(&self) -> bool {
        // Between the prologue and the text's length, and the count of named arguments.
        const COMPANY: &[u8] = b"\x01\0\x15Microsoft Corporation\0\0";
        let metadata = self.metadata();
        metadata.attributes(token(ASSEMBLY, 1)).any(|it| metadata.blob(ATTRIBUTE_VALUE, it) == Some(COMPANY))
    }

    /// Whether it tells the JIT compiler not to optimise.
    pub fn is_debug_build(&self) -> bool {
        let metadata = self.metadata();
        let mut attributes = metadata.attributes(token(ASSEMBLY, 1));
        let debuggable = attributes.find(|&it| metadata.attribute_name(it) == Some("DebuggableAttribute"));
        // With either constructor the second byte of the arguments says so: 0x100 in the flags, or the second bool.
        let value = debuggable.and_then(|it| metadata.blob(ATTRIBUTE_VALUE, it));
        matches!(value, Some([1, 0, _, disables, ..]) if disables & 1 == 1)
    }

    pub fn methods(&self) -> impl Iterator<Item = u32> + use<> {
        self.metadata().rows(METHOD_DEF)
    }

    /// The name of the [source method](Self::source_method) as C# reads: `Shop.Orders.Check(int)`.
    pub fn method_name(&self, method: u32) -> Option<String> {
        self.names().method(self.source_method(method))
    }

    /// For the `MoveNext` that holds the body of an async method or an iterator, that method. Else the method itself.
    pub fn source_method(&self, method: u32) -> u32 {
        self.state_machines().kickoff_of(method).unwrap_or(method)
    }

    /// The way back: the method that holds the statements of this one.
    pub fn body_method(&self, method: u32) -> u32 {
        self.state_machines().move_next_of(method).unwrap_or(method)
    }

    /// Whether the compiler made the method up and it holds none of the source's statements, as with the constructor
    /// of a closure or the `Current` of an iterator.
    pub fn is_plumbing(&self, method: u32) -> bool {
        self.names().is_plumbing(method) == Some(true)
    }

    /// `None` for a method with no body.
    pub fn il(&self, method: u32) -> Option<&[u8]> {
        let metadata = self.metadata();
        metadata.number(METHOD_IMPL_FLAGS, method).filter(|flags| flags & CODE_TYPE == 0)?;
        il::code(self.at_rva(metadata.number(METHOD_RVA, method).filter(|&rva| rva != 0)?)?)
    }

    /// Whether it calls nothing, has no loop, and has at most 20 instructions.
    pub fn is_small(&self, method: u32) -> bool {
        self.il(method).is_some_and(il::is_small)
    }

    /// A TypeDef, TypeRef or TypeSpec, with its namespace: `Shop.Cache<T>.Entry`.
    pub fn type_name(&self, token: u32) -> Option<String> {
        self.names().any_type(token)
    }

    /// A TypeDef with the names of its type arguments: `Shop.Cache<int>.Entry`, `(int, string)`, `string`.
    pub fn instance_name(&self, token: u32, arguments: Vec<String>) -> Option<String> {
        self.names().instance(token, arguments)
    }

    /// From the address to the end of its section.
    pub fn at_rva(&self, rva: u32) -> Option<&[u8]> {
        self.pe.at_rva(rva)
    }

    pub fn rva_of_file_offset(&self, offset: u64) -> Option<u32> {
        self.pe.rva_of_file_offset(offset)
    }

    /// Where the ReadyToRun header is, if the assembly holds precompiled code.
    pub fn native_header_rva(&self) -> Option<u32> {
        self.pe.native_header().map(|header| header.rva)
    }

    /// The Portable PDB that the compiler wrote along with the assembly.
    pub fn pdb_reference(&self) -> Option<PdbReference<'_>> {
        self.pe.debug_entries().find_map(PdbReference::read)
    }

    pub fn embedded_pdb(&self) -> Option<Result<Pdb, Error>> {
        self.pe.debug_entries().find_map(Pdb::embedded)
    }

    pub(crate) fn metadata(&self) -> Metadata<'_> {
        Metadata { file: &self.pe.bytes, layout: &self.layout }
    }

    fn state_machines(&self) -> &StateMachines {
        self.state_machines.get_or_init(|| StateMachines::find(self.metadata()))
    }

    fn names(&self) -> Names<'_> {
        Names { metadata: self.metadata(), state_machines: self.state_machines() }
    }
}
