//! The other ways to write a .NET method, whose name reads as in C#.

use crate::Outline;

#[rustfmt::skip]
const KEYWORDS: &[(&str, &str)] = &[
    ("Boolean", "bool"), ("Char", "char"), ("SByte", "sbyte"), ("Byte", "byte"), ("Int16", "short"),
    ("UInt16", "ushort"), ("Int32", "int"), ("UInt32", "uint"), ("Int64", "long"), ("UInt64", "ulong"),
    ("Single", "float"), ("Double", "double"), ("float32", "float"), ("float64", "double"), ("Decimal", "decimal"),
    ("String", "string"), ("Object", "object"), ("IntPtr", "nint"), ("UIntPtr", "nuint"),
];

/// A pattern in the form of the classic tools and of IL, such as ``Shop.Cart`1+Line::Add(System.Int32)``, as C#
/// would have it.
pub(crate) fn in_csharp(pattern: &str) -> String {
    let (path, parameters) = pattern.split_at(pattern.find('(').unwrap_or(pattern.len()));
    let mut pieces = path.split('`');
    let first = pieces.next().unwrap_or_default();
    let without_counts = pieces.map(|piece| piece.trim_start_matches(|next: char| next.is_ascii_digit()));
    let mut path = [first].into_iter().chain(without_counts).collect::<String>().replace("::", ".");
    if !path.contains("operator") && !path.contains("+0x") {
        path = path.replace(['+', '/'], ".");
    }
    let divides = |next: char| "()<>[],?*& ".contains(next);
    let types = parameters.split_inclusive(divides).flat_map(|piece| {
        let (name, divider) = piece.split_at(piece.find(divides).unwrap_or(piece.len()));
        let name = name.rsplit('.').next().unwrap_or(name);
        let keyword = KEYWORDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        [keyword.map_or(name, |(_, keyword)| keyword), divider]
    });
    path.extend(types);
    path
}

/// A constructor or an accessor as metadata calls it, and an accessor's property.
pub(crate) fn aliases<'a>(outline: &Outline<'a>) -> Vec<Outline<'a>> {
    let Some((owner, last)) = outline.path.rsplit_once('.') else { return Vec::new() };
    let (outer, member) = owner.split_at(owner.rfind('.').map_or(0, |dot| dot + 1));
    let paths = match last {
        "get" | "set" | "add" | "remove" => {
            let stored = if member == "this" { "Item" } else { member };
            vec![owner.to_owned(), format!("{outer}{last}_{stored}")]
        }
        _ if last == member => vec![format!("{owner}..ctor")],
        _ if last.strip_prefix("static ") == Some(member) => vec![format!("{owner}..cctor")],
        _ if last.strip_prefix('~') == Some(member) => vec![format!("{owner}.Finalize")],
        _ => Vec::new(),
    };
    paths.into_iter().map(|path| Outline { path, parameters: outline.parameters }).collect()
}
