//! Calls from one assembly to another.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use vesper_protocol::il;

use crate::Assembly;
use crate::cursor::Cursor;
use crate::metadata::schema::*;
use crate::metadata::{Metadata, decode, table_of};

const SPECIAL_NAME: u32 = 0x0800;
const AGGRESSIVE_INLINING: u32 = 0x0100;

/// Their methods are the compiler's scaffolding, or take less time than a probe.
const CHEAP_NAMESPACES: [&str; 3] =
    ["System.Runtime.CompilerServices", "System.Runtime.InteropServices", "System.Runtime.Intrinsics"];
const CHEAP_TYPES: [&str; 10] = [
    "Math",
    "MathF",
    "Span",
    "ReadOnlySpan",
    "Memory",
    "ReadOnlyMemory",
    "Nullable",
    "ValueTuple",
    "Interlocked",
    "Volatile",
];

/// A method as other assemblies know it: by the hashes of its type's name, and of its own with the number of its
/// parameters. So it holds for any assembly that the type is forwarded to, and for overloads of one length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    class: u64,
    member: u64,
}

impl Reference {
    fn new(class: (&str, &str), name: &str, signature: &[u8]) -> Option<Reference> {
        const GENERIC: u8 = 0x10;
        let mut cursor = Cursor(signature);
        let type_parameters = if cursor.u8()? & GENERIC != 0 { cursor.compressed()? } else { 0 };
        let member = FxBuildHasher.hash_one((name, type_parameters, cursor.compressed()?));
        Some(Reference { class: FxBuildHasher.hash_one(class), member })
    }
}

#[derive(Clone, Default)]
pub struct References(FxHashMap<u64, FxHashSet<u64>>);

impl Extend<Reference> for References {
    fn extend<T: IntoIterator<Item = Reference>>(&mut self, references: T) {
        references.into_iter().for_each(|it| _ = self.0.entry(it.class).or_default().insert(it.member));
    }
}

impl Assembly {
    /// The methods of other assemblies that any of these calls by name.
    pub fn references(&self, methods: impl IntoIterator<Item = u32>) -> Vec<Reference> {
        let code = methods.into_iter().filter_map(|method| self.il(method));
        let callees: FxHashSet<u32> = code.flat_map(il::instructions).filter_map(|it| it.callee()).collect();
        callees.into_iter().filter_map(|callee| referred(self.metadata(), callee)).collect()
    }

    pub fn reference_to(&self, method: u32) -> Option<Reference> {
        let metadata = self.metadata();
        let class = metadata.type_name(metadata.declaring_type(method)?)?;
        Reference::new(class, metadata.text(METHOD_NAME, method)?, metadata.blob(METHOD_SIGNATURE, method)?)
    }

    /// Those of its methods that are referred to, less any that the JIT may replace or that are too cheap to probe.
    pub fn costly_methods(&self, references: &References) -> Vec<u32> {
        let metadata = self.metadata();
        let of_type = |class| {
            let (namespace, name) = metadata.type_name(class)?;
            let members = references.0.get(&FxBuildHasher.hash_one((namespace, name)))?;
            let is_cheap = CHEAP_NAMESPACES.iter().any(|cheap| namespace.starts_with(cheap))
                || namespace.starts_with("System") && CHEAP_TYPES.contains(&name.split('`').next()?)
                || is_intrinsic(metadata, class);
            let is_wanted = move |&method: &u32| {
                self.reference_to(method).is_some_and(|it| members.contains(&it.member))
                    && self.is_costly(method) == Some(true)
            };
            (!is_cheap).then(|| metadata.list(TYPE_METHODS, class).filter(is_wanted))
        };
        metadata.rows(TYPE_DEF).filter_map(of_type).flatten().collect()
    }

    fn is_costly(&self, method: u32) -> Option<bool> {
        let metadata = self.metadata();
        let is_accessor = metadata.number(METHOD_FLAGS, method)? & SPECIAL_NAME != 0
            && metadata.text(METHOD_NAME, method)? != ".ctor";
        let is_inlined = metadata.number(METHOD_IMPL_FLAGS, method)? & AGGRESSIVE_INLINING != 0;
        Some(!(is_accessor || is_inlined || il::is_small(self.il(method)?) || is_intrinsic(metadata, method)))
    }
}

fn is_intrinsic(metadata: Metadata<'_>, owner: u32) -> bool {
    metadata
        .attributes(owner)
        .any(|attribute| metadata.attribute_name(attribute) == Some("IntrinsicAttribute"))
}

/// `None` for the assembly's own methods, and for those of nested types, which are mostly enumerators.
fn referred(metadata: Metadata<'_>, callee: u32) -> Option<Reference> {
    const GENERIC_INSTANCE: u8 = 0x15;
    let member = metadata.reference(METHOD_SPEC_METHOD, callee).unwrap_or(callee);
    let mut class = metadata.reference(MEMBER_REF_CLASS, member)?;
    if let Some([GENERIC_INSTANCE, _, generic @ ..]) = metadata.blob(TYPE_SPEC_SIGNATURE, class) {
        class = decode(TYPE_DEF_OR_REF, Cursor(generic).compressed()?)?;
    }
    (table_of(class) == TYPE_REF && metadata.enclosing_type(class).is_none()).then_some(())?;
    let (name, signature) =
        (metadata.text(MEMBER_REF_NAME, member)?, metadata.blob(MEMBER_REF_SIGNATURE, member)?);
    Reference::new(metadata.type_name(class)?, name, signature)
}
