//! Names as C# reads.

mod generated;
mod members;
mod state_machines;
mod types;

use crate::metadata::schema::*;
use crate::metadata::{Metadata, table_of};
use generated::Generated;
use members::Member;
pub(crate) use state_machines::StateMachines;
pub use types::array_of;
use types::{Signature, in_angles, keyword_for, nested_name, nesting, plain_name};

const SPECIAL_NAME: u32 = 0x0800;
const PARAM_IN: u32 = 1;
const PARAM_OUT: u32 = 2;

pub(crate) struct Names<'a> {
    pub metadata: Metadata<'a>,
    pub state_machines: &'a StateMachines,
}

impl Names<'_> {
    pub fn any_type(&self, token: u32) -> Option<String> {
        let metadata = self.metadata;
        if let Some(blob) = metadata.blob(TYPE_SPEC_SIGNATURE, token) {
            let mut signature = Signature::new(metadata, blob);
            signature.with_namespaces = true;
            return signature.next_type(0);
        }
        let is_defined = table_of(token) == TYPE_DEF;
        let parameters = if is_defined { metadata.generic_parameters(token) } else { Vec::new() };
        nested_name(metadata, &nesting(metadata, token)?, &parameters, true)
    }

    pub fn instance(&self, token: u32, arguments: Vec<String>) -> Option<String> {
        if let ("System", name) = self.metadata.type_name(token)?
            && let Some(keyword) = keyword_for(name)
        {
            return Some(keyword.to_owned());
        }
        let mut signature = Signature::new(self.metadata, &[]);
        signature.with_namespaces = true;
        signature.instance(token, arguments)
    }

    pub fn method(&self, method: u32) -> Option<String> {
        let owner = self.metadata.declaring_type(method)?;
        let (mut class, member, parameters) = self.parts(method)?;
        if let Some(kickoff) = self.state_machines.kickoff_of(owner) {
            let (outer, source, _) = self.parts(kickoff)?;
            class = format!("{outer}.{source}.{{state}}");
        }
        Some(format!("{class}.{member}({})", parameters.join(", ")))
    }

    pub fn is_plumbing(&self, method: u32) -> Option<bool> {
        let owner = self.metadata.declaring_type(method)?;
        Some(match Generated::read(self.metadata.text(METHOD_NAME, method)?) {
            Some(name) => !matches!(name.kind, 'b' | 'g' | 'm' | '$'),
            None if self.state_machines.kickoff_of(method).is_some() => false,
            None => {
                let class = self.metadata.text(TYPE_NAME, owner)?;
                class == "<PrivateImplementationDetails>"
                    || Generated::read(class)
                        .is_some_and(|class| class.kind == 'c' || class.is_anonymous_type())
                    || self.state_machines.kickoff_of(owner).is_some()
            }
        })
    }

    fn is_closure(&self, class: u32) -> bool {
        self.metadata.text(TYPE_NAME, class).and_then(Generated::read).is_some_and(|name| name.kind == 'c')
    }

    /// The class, the member and its parameters.
    fn parts(&self, method: u32) -> Option<(String, String, Vec<String>)> {
        let metadata = self.metadata;
        let (owner, name) = (metadata.declaring_type(method)?, metadata.text(METHOD_NAME, method)?);
        let mut signature = Signature::new(metadata, metadata.blob(METHOD_SIGNATURE, method)?);
        signature.type_parameters = metadata.generic_parameters(owner);
        signature.method_parameters = metadata.generic_parameters(method);
        let (result, mut parameters) = signature.method(0)?;
        self.tell_references_apart(method, &mut parameters);

        let mut types = nesting(metadata, owner)?;
        let generated = Generated::read(name);
        if generated.is_some() {
            // A lambda lives in a class of captured variables, and a local function is handed structs of them.
            types.pop_if(|&mut class| self.is_closure(class));
            parameters.retain(|parameter| !parameter.ends_with("{closure}"));
        }
        let class = metadata.text(TYPE_NAME, *types.last()?).map(plain_name)?;
        let mut member = Member {
            class: if class.starts_with('<') { "new" } else { class },
            is_special: metadata.number(METHOD_FLAGS, method)? & SPECIAL_NAME != 0,
            result: Some(&result),
            parameters: &mut parameters,
        };
        let mut member = member.spell(name);
        if generated.is_none_or(|name| name.kind != 'b') {
            member += &in_angles(&signature.method_parameters);
        }
        Some((nested_name(metadata, &types, &signature.type_parameters, true)?, member, parameters))
    }

    /// A signature spells `ref`, `out` and `in` alike.
    fn tell_references_apart(&self, method: u32, parameters: &mut [String]) {
        let metadata = self.metadata;
        for row in metadata.list(METHOD_PARAMS, method) {
            let keyword = match metadata.number(PARAM_FLAGS, row).map(|flags| flags & (PARAM_IN | PARAM_OUT))
            {
                Some(PARAM_IN) => "in",
                Some(PARAM_OUT) => "out",
                _ => continue,
            };
            let index = metadata.number(PARAM_SEQUENCE, row).and_then(|sequence| sequence.checked_sub(1));
            if let Some(parameter) = index.and_then(|index| parameters.get_mut(index as usize))
                && parameter.starts_with("ref ")
            {
                parameter.replace_range(.."ref".len(), keyword);
            }
        }
    }
}
