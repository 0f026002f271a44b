//! Holds the messages in `docs/format.md` against those in the code.

use std::collections::BTreeSet;

const MANUAL: &str = include_str!("../../../../docs/format.md");
const SOURCES: &[&str] = &[
    include_str!("wire.rs"),
    include_str!("../code.rs"),
    include_str!("../heap.rs"),
    include_str!("../locks.rs"),
    include_str!("../mark.rs"),
    include_str!("../process.rs"),
    include_str!("../quality.rs"),
    include_str!("../run.rs"),
    include_str!("../single_calls.rs"),
    include_str!("../slice.rs"),
    include_str!("../symbols.rs"),
];

/// Each field as `Message: repeated uint32 name = 1`.
fn documented() -> BTreeSet<String> {
    let proto = MANUAL.split("```proto").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let proto: String = proto.lines().map(|line| line.split("//").next().unwrap()).collect();
    let mut fields = BTreeSet::new();
    for message in proto.split("message ").skip(1) {
        let (name, body) = message.split_once(" {").unwrap();
        let declarations = body.split(';').filter(|field| field.contains('='));
        fields.extend(declarations.map(|field| format!("{name}: {}", field.trim())));
    }
    fields
}

fn declared() -> BTreeSet<String> {
    let lines: Vec<&str> = SOURCES.iter().flat_map(|source| source.lines()).map(str::trim).collect();
    let (mut message, mut fields) = ("", BTreeSet::new());
    for pair in lines.windows(2) {
        if let Some(name) = pair[0].strip_prefix("pub struct ") {
            message = name.trim_start_matches("Stored").trim_end_matches(" {");
        }
        let Some(attribute) = pair[0].strip_prefix("#[prost(") else { continue };
        let (name, rust_type) = pair[1].trim_start_matches("pub ").split_once(": ").unwrap();
        let tag = attribute.rsplit('"').nth(1).unwrap();
        let (label, kind) = match attribute.split([',', ' ']).next().unwrap() {
            "message" => ("", rust_type.split(['<', '>']).nth(1).unwrap()),
            "enumeration" => ("", "uint32"),
            scalar => (if attribute.contains("optional") { "optional " } else { "" }, scalar),
        };
        let label = if attribute.contains("repeated") { "repeated " } else { label };
        fields.insert(format!("{message}: {label}{kind} {name} = {tag}"));
    }
    fields
}

#[test]
fn the_manual_has_every_field_with_its_type_and_number() {
    let (documented, declared) = (documented(), declared());
    assert!(declared.len() > 50);
    assert_eq!(documented.symmetric_difference(&declared).collect::<Vec<_>>(), Vec::<&String>::new());
}
