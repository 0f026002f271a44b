//! Types, by their tokens and in signatures.

use super::generated::Generated;
use crate::cursor::Cursor;
use crate::metadata::schema::*;
use crate::metadata::{Metadata, decode};

/// These keep made-up metadata from exhausting the stack or the memory.
const MAX_DEPTH: usize = 64;
const MAX_PARTS: u32 = 4096;

const GENERIC_METHOD: u8 = 0x10;
/// `ValueTuple` holds what follows its seventh element in another tuple.
const TUPLE_WIDTH: usize = 7;

/// A type and those around it, the outermost first.
pub(super) fn nesting(metadata: Metadata<'_>, token: u32) -> Option<Vec<u32>> {
    let outwards = std::iter::successors(Some(token), |&inner| metadata.enclosing_type(inner));
    let mut types: Vec<u32> = outwards.take(MAX_DEPTH).collect();
    types.reverse();
    (types.len() < MAX_DEPTH).then_some(types)
}

/// Without the count of generic parameters, and without the hash that a `file` type has.
pub(super) fn plain_name(name: &str) -> &str {
    let name = name.split('`').next().unwrap_or(name);
    Generated::read(name).filter(|name| name.kind == 'F').map_or(name, |name| name.detail)
}

/// `Outer<A>.Inner<B>`: each type takes as many of the arguments as its name counts.
pub(super) fn nested_name(
    metadata: Metadata<'_>,
    types: &[u32],
    mut arguments: &[impl AsRef<str>],
    with_namespace: bool,
) -> Option<String> {
    let namespace = metadata.type_name(*types.first()?)?.0;
    let mut parts = Vec::from_iter((with_namespace && !namespace.is_empty()).then(|| namespace.to_owned()));
    for &token in types {
        let name = metadata.type_name(token)?.1;
        let count = name.rsplit_once('`').and_then(|(_, count)| count.parse().ok()).unwrap_or(0);
        let own = arguments.split_off(..arguments.len().min(count))?;
        parts.push(match Generated::read(name) {
            Some(name) if name.is_anonymous_type() => "{anonymous}".to_owned(),
            Some(name) if name.kind == 'c' => "{closure}".to_owned(),
            Some(name) if name.kind == 'd' => format!("{{state of {}}}", name.origin),
            Some(name) if name.kind == 'G' => "{extension}".to_owned(),
            Some(name) if name.kind == '\0' => format!("{{{}}}", name.origin),
            Some(name) if name.origin.is_empty() && !name.detail.is_empty() => {
                format!("{{{}}}{}", plain_name(name.detail), in_angles(own))
            }
            _ => format!("{}{}", plain_name(name), in_angles(own)),
        });
    }
    Some(parts.join("."))
}

pub(super) fn in_angles(arguments: &[impl AsRef<str>]) -> String {
    let arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
    if arguments.is_empty() { String::new() } else { format!("<{}>", arguments.join(", ")) }
}

pub(super) struct Signature<'a> {
    metadata: Metadata<'a>,
    cursor: Cursor<'a>,
    pub type_parameters: Vec<&'a str>,
    pub method_parameters: Vec<&'a str>,
    pub with_namespaces: bool,
    parts: u32,
}

impl<'a> Signature<'a> {
    pub fn new(metadata: Metadata<'a>, blob: &'a [u8]) -> Signature<'a> {
        let (type_parameters, method_parameters) = Default::default();
        let cursor = Cursor(blob);
        Signature { metadata, cursor, type_parameters, method_parameters, with_namespaces: false, parts: 0 }
    }

    /// The result's type and those of the parameters.
    pub fn method(&mut self, depth: usize) -> Option<(String, Vec<String>)> {
        if self.cursor.u8()? & GENERIC_METHOD != 0 {
            self.cursor.compressed()?;
        }
        let count = self.cursor.compressed()?;
        Some((self.next_type(depth)?, self.types(count, depth)?))
    }

    fn types(&mut self, count: u32, depth: usize) -> Option<Vec<String>> {
        (0..count).map(|_| self.next_type(depth)).collect()
    }

    pub fn next_type(&mut self, depth: usize) -> Option<String> {
        self.parts += 1;
        let depth = (depth < MAX_DEPTH && self.parts < MAX_PARTS).then_some(depth + 1)?;
        let element = self.cursor.u8()?;
        Some(match element {
            0x0f => format!("{}*", self.next_type(depth)?),
            0x10 => format!("ref {}", self.next_type(depth)?),
            0x11 | 0x12 => self.token().and_then(|token| self.instance(token, Vec::new()))?,
            0x13 | 0x1e => {
                let index = self.cursor.compressed()?;
                let names = if element == 0x13 { &self.type_parameters } else { &self.method_parameters };
                // An anonymous type's parameters have made-up names.
                let written = names.get(index as usize).filter(|name| !name.starts_with('<'));
                written.map_or_else(|| format!("T{index}"), |&name| name.to_owned())
            }
            0x14 => array_of(self.next_type(depth)?, self.array_shape()?),
            0x15 => {
                let (_class_or_struct, token, count) =
                    (self.cursor.u8()?, self.token()?, self.cursor.compressed()?);
                let arguments = self.types(count, depth)?;
                self.instance(token, arguments)?
            }
            0x1b => {
                let (result, mut types) = self.method(depth)?;
                types.push(result);
                format!("delegate*{}", in_angles(&types))
            }
            0x1d => array_of(self.next_type(depth)?, 1),
            // A custom modifier.
            0x1f | 0x20 => self.token().and_then(|_| self.next_type(depth))?,
            _ => keyword(element)?.to_owned(),
        })
    }

    fn token(&mut self) -> Option<u32> {
        decode(TYPE_DEF_OR_REF, self.cursor.compressed()?)
    }

    /// The rank. The sizes and the lower bounds after it are passed over.
    fn array_shape(&mut self) -> Option<usize> {
        let rank = self.cursor.compressed().filter(|rank| (1..=32).contains(rank))?;
        for _ in 0..2 {
            (0..self.cursor.compressed()?).try_for_each(|_| self.cursor.compressed().map(drop))?;
        }
        Some(rank as usize)
    }

    pub fn instance(&self, token: u32, mut arguments: Vec<String>) -> Option<String> {
        Some(match (self.metadata.type_name(token)?, arguments.as_mut_slice()) {
            (("System", "Decimal"), []) => "decimal".to_owned(),
            (("System", "Nullable`1"), [value]) => format!("{value}?"),
            (("System", name), elements @ [_, _, ..]) if name.starts_with("ValueTuple`") => {
                if let Some(rest) = elements.get_mut(TUPLE_WIDTH) {
                    let inner = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
                    let inner = inner.or_else(|| rest.split_once("ValueTuple<")?.1.strip_suffix('>'));
                    *rest = inner.unwrap_or(rest).to_owned();
                }
                format!("({})", elements.join(", "))
            }
            _ => {
                nested_name(self.metadata, &nesting(self.metadata, token)?, &arguments, self.with_namespaces)?
            }
        })
    }
}

/// The keyword for a type of the namespace `System`.
pub(super) fn keyword_for(name: &str) -> Option<&'static str> {
    const FIRST: [&str; 14] = [
        "Void", "Boolean", "Char", "SByte", "Byte", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64",
        "Single", "Double", "String",
    ];
    keyword(match name {
        "IntPtr" => 0x18,
        "UIntPtr" => 0x19,
        "Object" => 0x1c,
        _ => FIRST.iter().position(|it| *it == name)? as u8 + 1,
    })
}

/// C# puts the outer array's brackets first: `int[][,]` is a vector of matrices.
pub fn array_of(mut element: String, rank: usize) -> String {
    let end = element.trim_end_matches(['[', ',', ']']).len();
    element.insert_str(end, &format!("[{}]", ",".repeat(rank - 1)));
    element
}

fn keyword(element: u8) -> Option<&'static str> {
    const FIRST: [&str; 14] = [
        "void", "bool", "char", "sbyte", "byte", "short", "ushort", "int", "uint", "long", "ulong", "float",
        "double", "string",
    ];
    match element {
        0x16 => Some("TypedReference"),
        0x18 => Some("nint"),
        0x19 => Some("nuint"),
        0x1c => Some("object"),
        _ => FIRST.get(usize::from(element).checked_sub(1)?).copied(),
    }
}
