//! What belongs to what.

use std::ops::Range;

use super::schema::*;
use super::{Metadata, row_of, table_of};

impl<'a> Metadata<'a> {
    pub fn declaring_type(self, method: u32) -> Option<u32> {
        let owner = self.first_from(TYPE_METHODS, row_of(method) + 1) - 1;
        (self.rows(METHOD_DEF).contains(&method) && self.rows(TYPE_DEF).contains(&owner)).then_some(owner)
    }

    /// The rows that a type's list of methods, or a method's of parameters, holds. It ends where the next starts.
    pub fn list(self, column: Column, owner: u32) -> Range<u32> {
        let Some(start) = self.reference(column, owner) else { return 0..0 };
        let table_end = self.rows(table_of(start)).end;
        start..self.reference(column, owner + 1).map_or(table_end, |next| next.min(table_end))
    }

    pub fn enclosing_type(self, nested: u32) -> Option<u32> {
        if table_of(nested) == TYPE_REF {
            return self.reference(TYPE_REF_SCOPE, nested).filter(|&scope| table_of(scope) == TYPE_REF);
        }
        let row = self.first_from(NESTED_TYPE, row_of(nested));
        (self.reference(NESTED_TYPE, row)? == nested).then(|| self.reference(NESTED_ENCLOSING, row))?
    }

    /// The namespace and the name of a definition or a reference.
    pub fn type_name(self, token: u32) -> Option<(&'a str, &'a str)> {
        let (namespace, name) = match table_of(token) {
            TYPE_REF => (TYPE_REF_NAMESPACE, TYPE_REF_NAME),
            _ => (TYPE_NAMESPACE, TYPE_NAME),
        };
        Some((self.text(namespace, token)?, self.text(name, token)?))
    }

    /// The names of a type's or a method's generic parameters. A nested type repeats those of its outer types.
    pub fn generic_parameters(self, owner: u32) -> Vec<&'a str> {
        let coded = row_of(owner) << 1 | u32::from(table_of(owner) == METHOD_DEF);
        (self.first_from(GENERIC_OWNER, coded)..)
            .take_while(|&row| self.number(GENERIC_OWNER, row) == Some(coded))
            .map_while(|row| self.text(GENERIC_NAME, row))
            .collect()
    }

    /// The custom attributes of a type or a method.
    pub fn attributes(self, owner: u32) -> impl Iterator<Item = u32> {
        let coded = row_of(owner) << 5
            | match table_of(owner) {
                TYPE_DEF => 3,
                ASSEMBLY => 14,
                _ => 0,
            };
        (self.first_from(ATTRIBUTE_PARENT, coded)..)
            .take_while(move |&row| self.number(ATTRIBUTE_PARENT, row) == Some(coded))
    }

    /// The name of an attribute's class.
    pub fn attribute_name(self, attribute: u32) -> Option<&'a str> {
        let constructor = self.reference(ATTRIBUTE_CONSTRUCTOR, attribute)?;
        let class =
            self.reference(MEMBER_REF_CLASS, constructor).or_else(|| self.declaring_type(constructor));
        Some(self.type_name(class?)?.1)
    }
}
