//! The machine code that an assembly was given ahead of time, as the whole framework is.

mod native_format;
mod signature;

use std::ops::Range;

use self::native_format::{element, unsigned};
use crate::cursor::Cursor;
use crate::{Assembly, IlMap, IlMapFormat};

const RUNTIME_FUNCTIONS: u32 = 102;
const METHOD_ENTRY_POINTS: u32 = 103;
const DEBUG_INFO: u32 = 105;
const INSTANCE_ENTRY_POINTS: u32 = 109;
const METHOD_TABLE: u32 = 0x0600_0000;

/// A method's body, or one of its handlers. Addresses count from the start of the image or the code heap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuntimeFunction {
    pub range: Range<u32>,
    pub unwind_info: u32,
}

impl RuntimeFunction {
    pub const SIZE: usize = 12;

    pub fn parse_all(bytes: &[u8]) -> Vec<RuntimeFunction> {
        let mut cursor = Cursor(bytes);
        let next =
            || Some(RuntimeFunction { range: cursor.u32()?..cursor.u32()?, unwind_info: cursor.u32()? });
        std::iter::from_fn(next).collect()
    }
}

pub struct ReadyToRun {
    functions: Vec<RuntimeFunction>,
    /// Each method's first function, in order, and its token. Its handlers follow it.
    methods: Vec<(u32, Option<u32>)>,
    debug_info: Option<(u32, IlMapFormat)>,
}

/// What lies at one address.
pub struct Precompiled<'a> {
    /// `None` for an instantiation of another assembly's method.
    pub token: Option<u32>,
    pub il_offset: Option<u32>,
    /// The whole method, with its handlers.
    pub method: Range<u32>,
    pub function: &'a RuntimeFunction,
}

impl ReadyToRun {
    /// `None` for an assembly of IL alone, or a damaged one.
    pub fn parse(assembly: &Assembly) -> Option<ReadyToRun> {
        let mut header = Cursor(assembly.at_rva(assembly.native_header_rva()?)?.strip_prefix(b"RTR\0")?);
        let (major, _minor, _flags, count) = (header.u16()?, header.u16()?, header.u32()?, header.u32()?);
        let sections = (0..count).map(|_| Some((header.u32()?, header.u32()?, header.u32()?)));
        let sections: Vec<_> = sections.collect::<Option<_>>()?;
        let section =
            |wanted| sections.iter().find(|(kind, ..)| *kind == wanted).map(|&(_, rva, size)| (rva, size));
        let bytes = |kind| assembly.at_rva(section(kind)?.0);

        let plain = bytes(METHOD_ENTRY_POINTS)?;
        let entry = |token| Some((first_function(element(plain, token - METHOD_TABLE - 1)?)?, Some(token)));
        let mut methods: Vec<_> = assembly.methods().filter_map(entry).collect();
        for mut instance in bytes(INSTANCE_ENTRY_POINTS).map_or(Some(Vec::new()), native_format::values)? {
            let token = signature::method_row(&mut instance)?.map(|row| METHOD_TABLE | row);
            methods.push((first_function(instance)?, token));
        }
        methods.sort_unstable();

        let format = match major {
            ..16 => Some(IlMapFormat::Nibbles),
            16 => Some(IlMapFormat::Packed),
            _ => None,
        };
        let table = bytes(RUNTIME_FUNCTIONS)?.get(..section(RUNTIME_FUNCTIONS)?.1 as usize)?;
        let debug_info = section(DEBUG_INFO).map(|(rva, _)| rva).zip(format);
        Some(ReadyToRun { functions: RuntimeFunction::parse_all(table), methods, debug_info })
    }

    /// `None` outside every method, where the image has its stubs.
    pub fn code_at(&self, assembly: &Assembly, rva: u32) -> Option<Precompiled<'_>> {
        let index = self.functions.partition_point(|function| function.range.start <= rva).checked_sub(1)?;
        let function = Some(&self.functions[index]).filter(|function| function.range.contains(&rva))?;
        let after = self.methods.partition_point(|&(first, _)| first as usize <= index);
        let (first, token) = *self.methods[..after].last()?;
        let end = self.methods.get(after).map_or(self.functions.len(), |&(next, _)| next as usize);
        let method = self.functions[first as usize].range.start..self.functions.get(end - 1)?.range.end;
        let il_offset =
            self.il_map(assembly, first).and_then(|map| map.il_offset(rva.checked_sub(method.start)?));
        Some(Precompiled { token, il_offset, method, function })
    }

    fn il_map(&self, assembly: &Assembly, function: u32) -> Option<IlMap> {
        let (rva, format) = self.debug_info?;
        let array = assembly.at_rva(rva)?;
        let mut entry = element(array, function)?;
        let position = array.len() - entry.0.len();
        match unsigned(&mut entry)? as usize {
            0 => IlMap::parse(entry.0, format),
            // Methods with the same information share it.
            back => IlMap::parse(&array[position.checked_sub(back)?..], format),
        }
    }
}

/// The low bits tell whether the method has fix-ups.
fn first_function(mut entry: Cursor) -> Option<u32> {
    unsigned(&mut entry).map(|value| value >> (1 + (value & 1)))
}
