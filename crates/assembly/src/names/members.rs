//! Constructors, accessors and operators, as the source declares them.

use super::generated::Generated;

const OPERATORS: &str = "Addition + Subtraction - Multiply * Multiplication * Division / Modulus % BitwiseAnd & \
    BitwiseOr | ExclusiveOr ^ LeftShift << RightShift >> UnsignedRightShift >>> Equality == Inequality != \
    LessThan < GreaterThan > LessThanOrEqual <= GreaterThanOrEqual >= UnaryNegation - UnaryPlus + LogicalNot ! \
    OnesComplement ~ Increment ++ Decrement -- True true False false";

pub(super) struct Member<'a> {
    /// The name of the type that declares it.
    pub class: &'a str,
    /// Whether the metadata marks the name as one that the compiler gave. A method may be called `get_x`.
    pub is_special: bool,
    /// `None` for a member of which only the name is known.
    pub result: Option<&'a str>,
    /// An indexer takes its indices out of these.
    pub parameters: &'a mut Vec<String>,
}

impl Member<'_> {
    pub fn spell(&mut self, name: &str) -> String {
        let class = self.class;
        match name {
            ".ctor" => return class.to_owned(),
            ".cctor" => return format!("static {class}"),
            "Finalize" if self.parameters.is_empty() => return format!("~{class}"),
            _ => {}
        }
        if let Some(generated) = Generated::read(name) {
            return self.spell_generated(generated);
        }
        match name.rsplit_once('.') {
            Some((interface, name)) => {
                // The compiler does not mark the operators of an interface that is implemented explicitly.
                self.is_special |= name.starts_with("op_");
                format!("{}.{}", without_namespaces(interface), self.spell_simple(name))
            }
            None => self.spell_simple(name),
        }
    }

    fn spell_generated(&mut self, generated: Generated<'_>) -> String {
        let origin = || match Generated::read(generated.origin) {
            Some(implied) => implied.origin.to_owned(),
            None => {
                let mut origin =
                    Member { class: self.class, is_special: true, result: None, parameters: &mut Vec::new() };
                origin.spell(&generated.origin.replace('-', "."))
            }
        };
        match generated.kind {
            'b' => format!("{}.{{lambda#{}}}", origin(), generated.ordinal()),
            'g' => format!("{}.{}", origin(), generated.local_name()),
            // The method that waits for an async `Main`.
            '\0' => format!("{}.{{entry}}", origin()),
            '$' => origin(),
            'm' => "{finally}".to_owned(),
            _ => format!("{{{}{}}}", generated.origin, generated.detail),
        }
    }

    fn spell_simple(&mut self, name: &str) -> String {
        let spelt = match name.split_once('_').filter(|_| self.is_special) {
            Some((accessor @ ("get" | "set"), property)) => {
                let count = self.parameters.len().saturating_sub(usize::from(accessor == "set"));
                // With another name, the parameter may be the receiver of an extension property.
                Some(if count > 0 && matches!(property, "Item" | "Chars") {
                    let indices: Vec<String> = self.parameters.drain(..count).collect();
                    format!("this[{}].{accessor}", indices.join(", "))
                } else {
                    format!("{property}.{accessor}")
                })
            }
            Some((accessor @ ("add" | "remove"), event)) => Some(format!("{event}.{accessor}")),
            Some(("op", operator)) => self.spell_operator(operator),
            _ => None,
        };
        spelt.unwrap_or_else(|| name.to_owned())
    }

    fn spell_operator(&self, name: &str) -> Option<String> {
        let (checked, name) = name.strip_prefix("Checked").map_or(("", name), |name| ("checked ", name));
        if let "Implicit" | "Explicit" = name {
            let target = self.result.map(|result| format!(" {checked}{result}")).unwrap_or_default();
            return Some(format!("{} operator{target}", name.to_lowercase()));
        }
        let (name, assigns) = name.strip_suffix("Assignment").map_or((name, false), |name| (name, true));
        let symbol = OPERATORS.split(' ').skip_while(|&word| word != name).nth(1)?;
        let suffix = if assigns && !matches!(symbol, "++" | "--") { "=" } else { "" };
        Some(format!("operator {checked}{symbol}{suffix}"))
    }
}

/// `System.IComparable<Shop.Order>` → `IComparable<Order>`.
fn without_namespaces(name: &str) -> String {
    let parts = name.split_inclusive(['<', '>', ',', '(', ')']);
    let parts = parts.map(|part| part.rsplit(['.', ':']).next().unwrap_or(part).trim_start());
    parts.collect::<String>().replace(',', ", ")
}
