//! Calls from one assembly to another.

use std::hash::BuildHasher;
use std::iter::successors;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use vesper_protocol::il;

use crate::Assembly;
use crate::cursor::Cursor;
use crate::metadata::schema::*;
use crate::metadata::{Metadata, decode, table_of};

const VIRTUAL: u32 = 0x0040;
const NEW_SLOT: u32 = 0x0100;
const SPECIAL_NAME: u32 = 0x0800;
const AGGRESSIVE_INLINING: u32 = 0x0100;

/// Their methods are the compiler's scaffolding, or take less time than a probe.
const CHEAP_NAMESPACES: [&str; 4] = [
    "System.Runtime.CompilerServices",
    "System.Runtime.InteropServices",
    "System.Runtime.Intrinsics",
    "System.Threading.Tasks.Sources",
];
const CHEAP_METHODS: [&str; 2] = ["GetAwaiter", "ConfigureAwait"];
/// Their methods have thousands of overrides, most of them trivial.
const ROOT_CLASSES: [(&str, &str); 4] =
    [("System", "Object"), ("System", "ValueType"), ("System", "Exception"), ("System", "Type")];
/// A damaged assembly may have a class that derives from itself.
const MOST_BASES: usize = 16;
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

    fn reference_to(&self, method: u32) -> Option<Reference> {
        let metadata = self.metadata();
        let class = metadata.type_name(metadata.declaring_type(method)?)?;
        Reference::new(class, metadata.text(METHOD_NAME, method)?, metadata.blob(METHOD_SIGNATURE, method)?)
    }

    /// Whether one of these names the method or, if it is virtual, may lead to it through a base class or an interface.
    pub fn is_reached_by(&self, method: u32, references: &[Reference]) -> bool {
        let is_virtual =
            self.metadata().number(METHOD_FLAGS, method).is_some_and(|flags| flags & VIRTUAL != 0);
        self.reference_to(method).is_some_and(|own| {
            references.iter().any(|it| it.member == own.member && (is_virtual || it.class == own.class))
        })
    }

    /// Those of its methods that are referred to or override one that is, less any that the JIT may replace or that
    /// are too cheap to probe.
    pub fn costly_methods(&self, references: &References) -> Vec<u32> {
        let metadata = self.metadata();
        let members_of = |class: (&str, &str)| references.0.get(&FxBuildHasher.hash_one(class));
        let of_type = |class| {
            let (namespace, name) = metadata.type_name(class)?;
            let named = members_of((namespace, name));
            let inherited: Vec<_> = bases(metadata, class).filter_map(members_of).collect();
            (named.is_some() || !inherited.is_empty()).then_some(())?;
            let is_cheap = CHEAP_NAMESPACES.iter().any(|cheap| namespace.starts_with(cheap))
                || namespace.starts_with("System") && CHEAP_TYPES.contains(&name.split('`').next()?)
                || is_intrinsic(metadata, class);
            let is_wanted = move |&method: &u32| {
                let flags = metadata.number(METHOD_FLAGS, method).unwrap_or(0);
                let overridden = inherited.iter().filter(|_| flags & (VIRTUAL | NEW_SLOT) == VIRTUAL);
                let mut wanted = named.iter().chain(overridden);
                self.reference_to(method).is_some_and(|it| wanted.any(|members| members.contains(&it.member)))
                    && self.is_costly(method) == Some(true)
            };
            (!is_cheap).then(|| metadata.list(TYPE_METHODS, class).filter(is_wanted))
        };
        metadata.rows(TYPE_DEF).filter_map(of_type).flatten().collect()
    }

    fn is_costly(&self, method: u32) -> Option<bool> {
        let metadata = self.metadata();
        let name = metadata.text(METHOD_NAME, method)?;
        let is_accessor = metadata.number(METHOD_FLAGS, method)? & SPECIAL_NAME != 0 && name != ".ctor";
        let is_inlined = metadata.number(METHOD_IMPL_FLAGS, method)? & AGGRESSIVE_INLINING != 0;
        let is_cheap = is_accessor || is_inlined || CHEAP_METHODS.contains(&name);
        Some(!(is_cheap || il::is_small(self.il(method)?) || is_intrinsic(metadata, method)))
    }
}

/// The names of its base classes, as far as the first that another assembly defines.
fn bases(metadata: Metadata<'_>, class: u32) -> impl Iterator<Item = (&str, &str)> {
    let chain = successors(Some(class), move |&class| metadata.reference(TYPE_BASE, class));
    let names = chain.skip(1).take(MOST_BASES).map_while(move |base| metadata.type_name(base));
    names.take_while(|name| !ROOT_CLASSES.contains(name))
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
