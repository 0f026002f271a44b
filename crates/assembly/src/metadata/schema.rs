//! The columns of every table, as ECMA-335 II.22 and the Portable PDB format list them. Tables lie end to end, so
//! finding one needs the row size of all before it.

/// A table's number, which is also the top byte of its rows' tokens.
pub(crate) type Table = u8;

pub(crate) const MODULE: Table = 0x00;
pub(crate) const TYPE_REF: Table = 0x01;
pub(crate) const TYPE_DEF: Table = 0x02;
const FIELD: Table = 0x04;
pub(crate) const METHOD_PTR: Table = 0x05;
pub(crate) const METHOD_DEF: Table = 0x06;
pub(crate) const PARAM: Table = 0x08;
const INTERFACE_IMPL: Table = 0x09;
pub(crate) const MEMBER_REF: Table = 0x0a;
pub(crate) const CUSTOM_ATTRIBUTE: Table = 0x0c;
const DECL_SECURITY: Table = 0x0e;
const STAND_ALONE_SIG: Table = 0x11;
const EVENT: Table = 0x14;
const PROPERTY: Table = 0x17;
const MODULE_REF: Table = 0x1a;
pub(crate) const TYPE_SPEC: Table = 0x1b;
pub(crate) const ASSEMBLY: Table = 0x20;
const ASSEMBLY_REF: Table = 0x23;
const FILE: Table = 0x26;
const EXPORTED_TYPE: Table = 0x27;
const MANIFEST_RESOURCE: Table = 0x28;
pub(crate) const NESTED_CLASS: Table = 0x29;
pub(crate) const GENERIC_PARAM: Table = 0x2a;
const METHOD_SPEC: Table = 0x2b;
const GENERIC_PARAM_CONSTRAINT: Table = 0x2c;
pub(crate) const DOCUMENT: Table = 0x30;
pub(crate) const METHOD_DEBUG_INFORMATION: Table = 0x31;
/// A tag of a coded index that stands for no table.
const UNUSED: Table = 0x3f;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Fixed(u8),
    Text,
    Guid,
    Blob,
    /// A row of one of these tables. Which one is told by the lowest bits.
    Row(&'static [Table]),
}

use Kind::{Blob, Fixed, Guid, Row, Text};

pub(crate) const TYPE_DEF_OR_REF: &[Table] = &[TYPE_DEF, TYPE_REF, TYPE_SPEC];
const TYPE: Kind = Row(TYPE_DEF_OR_REF);
const METHOD: Kind = Row(&[METHOD_DEF, MEMBER_REF]);
const IMPLEMENTATION: Kind = Row(&[FILE, ASSEMBLY_REF, EXPORTED_TYPE]);
#[rustfmt::skip]
const HAS_CUSTOM_ATTRIBUTE: Kind = Row(&[
    METHOD_DEF, FIELD, TYPE_REF, TYPE_DEF, PARAM, INTERFACE_IMPL, MEMBER_REF, MODULE, DECL_SECURITY, PROPERTY, EVENT,
    STAND_ALONE_SIG, MODULE_REF, TYPE_SPEC, ASSEMBLY, ASSEMBLY_REF, FILE, EXPORTED_TYPE, MANIFEST_RESOURCE,
    GENERIC_PARAM, GENERIC_PARAM_CONSTRAINT, METHOD_SPEC,
]);

/// `None` for a table that lies after all that are read.
pub(super) fn columns(table: Table) -> Option<&'static [Kind]> {
    Some(match table {
        MODULE => &[Fixed(2), Text, Guid, Guid, Guid],
        TYPE_REF => &[Row(&[MODULE, MODULE_REF, ASSEMBLY_REF, TYPE_REF]), Text, Text],
        TYPE_DEF => &[Fixed(4), Text, Text, TYPE, Row(&[FIELD]), Row(&[METHOD_DEF])],
        0x03 => &[Row(&[FIELD])],
        FIELD | PROPERTY => &[Fixed(2), Text, Blob],
        METHOD_PTR => &[Row(&[METHOD_DEF])],
        METHOD_DEF => &[Fixed(4), Fixed(2), Fixed(2), Text, Blob, Row(&[PARAM])],
        0x07 => &[Row(&[PARAM])],
        PARAM => &[Fixed(2), Fixed(2), Text],
        INTERFACE_IMPL => &[Row(&[TYPE_DEF]), TYPE],
        MEMBER_REF => &[Row(&[TYPE_DEF, TYPE_REF, MODULE_REF, METHOD_DEF, TYPE_SPEC]), Text, Blob],
        0x0b => &[Fixed(2), Row(&[FIELD, PARAM, PROPERTY]), Blob],
        CUSTOM_ATTRIBUTE => {
            &[HAS_CUSTOM_ATTRIBUTE, Row(&[UNUSED, UNUSED, METHOD_DEF, MEMBER_REF, UNUSED]), Blob]
        }
        0x0d => &[Row(&[FIELD, PARAM]), Blob],
        DECL_SECURITY => &[Fixed(2), Row(&[TYPE_DEF, METHOD_DEF, ASSEMBLY]), Blob],
        0x0f => &[Fixed(6), Row(&[TYPE_DEF])],
        0x10 | 0x1d => &[Fixed(4), Row(&[FIELD])],
        STAND_ALONE_SIG | TYPE_SPEC => &[Blob],
        0x12 => &[Row(&[TYPE_DEF]), Row(&[EVENT])],
        0x13 => &[Row(&[EVENT])],
        EVENT => &[Fixed(2), Text, TYPE],
        0x15 => &[Row(&[TYPE_DEF]), Row(&[PROPERTY])],
        0x16 => &[Row(&[PROPERTY])],
        0x18 => &[Fixed(2), Row(&[METHOD_DEF]), Row(&[EVENT, PROPERTY])],
        0x19 => &[Row(&[TYPE_DEF]), METHOD, METHOD],
        MODULE_REF => &[Text],
        0x1c => &[Fixed(2), Row(&[FIELD, METHOD_DEF]), Text, Row(&[MODULE_REF])],
        0x1e => &[Fixed(8)],
        0x1f | 0x21 => &[Fixed(4)],
        ASSEMBLY => &[Fixed(16), Blob, Text, Text],
        0x22 => &[Fixed(12)],
        ASSEMBLY_REF => &[Fixed(12), Blob, Text, Text, Blob],
        0x24 => &[Fixed(4), Row(&[ASSEMBLY_REF])],
        0x25 => &[Fixed(12), Row(&[ASSEMBLY_REF])],
        FILE => &[Fixed(4), Text, Blob],
        EXPORTED_TYPE => &[Fixed(8), Text, Text, IMPLEMENTATION],
        MANIFEST_RESOURCE => &[Fixed(8), Text, IMPLEMENTATION],
        NESTED_CLASS => &[Row(&[TYPE_DEF]), Row(&[TYPE_DEF])],
        GENERIC_PARAM => &[Fixed(2), Fixed(2), Row(&[TYPE_DEF, METHOD_DEF]), Text],
        METHOD_SPEC => &[METHOD, Blob],
        GENERIC_PARAM_CONSTRAINT => &[Row(&[GENERIC_PARAM]), TYPE],
        DOCUMENT => &[Blob, Guid, Blob, Guid],
        METHOD_DEBUG_INFORMATION => &[Row(&[DOCUMENT]), Blob],
        _ => return None,
    })
}

/// A table, and a place in its list of [`columns`].
#[derive(Clone, Copy)]
pub(crate) struct Column(pub Table, pub usize);

pub(crate) const MODULE_NAME: Column = Column(MODULE, 1);
pub(crate) const MODULE_MVID: Column = Column(MODULE, 2);
pub(crate) const TYPE_REF_SCOPE: Column = Column(TYPE_REF, 0);
pub(crate) const TYPE_REF_NAME: Column = Column(TYPE_REF, 1);
pub(crate) const TYPE_REF_NAMESPACE: Column = Column(TYPE_REF, 2);
pub(crate) const TYPE_NAME: Column = Column(TYPE_DEF, 1);
pub(crate) const TYPE_NAMESPACE: Column = Column(TYPE_DEF, 2);
pub(crate) const TYPE_BASE: Column = Column(TYPE_DEF, 3);
pub(crate) const TYPE_METHODS: Column = Column(TYPE_DEF, 5);
pub(crate) const METHOD_RVA: Column = Column(METHOD_DEF, 0);
pub(crate) const METHOD_IMPL_FLAGS: Column = Column(METHOD_DEF, 1);
pub(crate) const METHOD_FLAGS: Column = Column(METHOD_DEF, 2);
pub(crate) const METHOD_NAME: Column = Column(METHOD_DEF, 3);
pub(crate) const METHOD_SIGNATURE: Column = Column(METHOD_DEF, 4);
pub(crate) const METHOD_PARAMS: Column = Column(METHOD_DEF, 5);
pub(crate) const PARAM_FLAGS: Column = Column(PARAM, 0);
pub(crate) const PARAM_SEQUENCE: Column = Column(PARAM, 1);
pub(crate) const MEMBER_REF_CLASS: Column = Column(MEMBER_REF, 0);
pub(crate) const MEMBER_REF_NAME: Column = Column(MEMBER_REF, 1);
pub(crate) const MEMBER_REF_SIGNATURE: Column = Column(MEMBER_REF, 2);
pub(crate) const METHOD_SPEC_METHOD: Column = Column(METHOD_SPEC, 0);
pub(crate) const ATTRIBUTE_PARENT: Column = Column(CUSTOM_ATTRIBUTE, 0);
pub(crate) const ATTRIBUTE_CONSTRUCTOR: Column = Column(CUSTOM_ATTRIBUTE, 1);
pub(crate) const ATTRIBUTE_VALUE: Column = Column(CUSTOM_ATTRIBUTE, 2);
pub(crate) const TYPE_SPEC_SIGNATURE: Column = Column(TYPE_SPEC, 0);
pub(crate) const ASSEMBLY_NAME: Column = Column(ASSEMBLY, 2);
pub(crate) const NESTED_TYPE: Column = Column(NESTED_CLASS, 0);
pub(crate) const NESTED_ENCLOSING: Column = Column(NESTED_CLASS, 1);
pub(crate) const GENERIC_OWNER: Column = Column(GENERIC_PARAM, 2);
pub(crate) const GENERIC_NAME: Column = Column(GENERIC_PARAM, 3);
pub(crate) const DOCUMENT_NAME: Column = Column(DOCUMENT, 0);
pub(crate) const DEBUG_DOCUMENT: Column = Column(METHOD_DEBUG_INFORMATION, 0);
pub(crate) const DEBUG_SEQUENCE_POINTS: Column = Column(METHOD_DEBUG_INFORMATION, 1);
