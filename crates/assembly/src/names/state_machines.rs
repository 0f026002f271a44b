use rustc_hash::FxHashMap;

use super::generated::Generated;
use crate::cursor::Cursor;
use crate::metadata::Metadata;
use crate::metadata::schema::*;

/// The compiler moves the body of an async method or an iterator to the `MoveNext` of a nested type. What is left,
/// the kickoff method, only sets that up.
#[derive(Default)]
pub(crate) struct StateMachines {
    /// By the nested type, and by its `MoveNext`.
    kickoffs: FxHashMap<u32, u32>,
    move_nexts: FxHashMap<u32, u32>,
}

impl StateMachines {
    pub fn find(metadata: Metadata<'_>) -> StateMachines {
        let declared: FxHashMap<(u32, String), u32> = metadata
            .rows(CUSTOM_ATTRIBUTE)
            .filter_map(|attribute| declared_by(metadata, attribute))
            .collect();
        let find_one = |nested| {
            let (machine, outer) =
                (metadata.reference(NESTED_TYPE, nested)?, metadata.reference(NESTED_ENCLOSING, nested)?);
            let name = metadata.text(TYPE_NAME, machine).filter(|name| name.starts_with(['<', 'V']))?;
            // A trimmed assembly may have lost the attribute. The name is then enough, but for overloads.
            let kickoff = declared.get(&(outer, name.to_owned())).copied().or_else(|| {
                let generated = Generated::read(name).filter(|generated| generated.kind == 'd')?;
                only_method(metadata, outer, &generated.origin.replace('-', "."))
            })?;
            Some((machine, only_method(metadata, machine, "MoveNext")?, kickoff))
        };

        let mut found = StateMachines::default();
        for (machine, move_next, kickoff) in metadata.rows(NESTED_CLASS).filter_map(find_one) {
            found.kickoffs.extend([(machine, kickoff), (move_next, kickoff)]);
            found.move_nexts.insert(kickoff, move_next);
        }
        found
    }

    /// Takes a state machine's type or its `MoveNext`.
    pub fn kickoff_of(&self, token: u32) -> Option<u32> {
        self.kickoffs.get(&token).copied()
    }

    pub fn move_next_of(&self, kickoff: u32) -> Option<u32> {
        self.move_nexts.get(&kickoff).copied()
    }
}

/// For `[AsyncStateMachine(typeof(Outer.Machine))] Method` and its like: `((Outer, "Machine"), Method)`.
fn declared_by(metadata: Metadata<'_>, attribute: u32) -> Option<((u32, String), u32)> {
    let method = metadata.reference(ATTRIBUTE_PARENT, attribute)?;
    metadata.rows(METHOD_DEF).contains(&method).then_some(())?;
    metadata.attribute_name(attribute).filter(|name| name.ends_with("StateMachineAttribute"))?;
    let path = str::from_utf8(Cursor::at(metadata.blob(ATTRIBUTE_VALUE, attribute)?, 2)?.counted()?).ok()?;
    Some(((metadata.declaring_type(method)?, path.rsplit('+').next()?.replace('\\', "")), method))
}

fn only_method(metadata: Metadata<'_>, owner: u32, name: &str) -> Option<u32> {
    let mut named =
        metadata.list(TYPE_METHODS, owner).filter(|&method| metadata.text(METHOD_NAME, method) == Some(name));
    named.next().filter(|_| named.next().is_none())
}
