//! Taking apart the names that Node.js and Python give, so that a function's tiers are one.

use vesper_profile::GeneratedFunction;

const JAVASCRIPT_KINDS: [&str; 6] =
    ["JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:"];

pub fn function(name: &[u8]) -> GeneratedFunction {
    let name = String::from_utf8_lossy(name);
    let as_given = || GeneratedFunction { name: name.to_string(), ..GeneratedFunction::default() };
    python(&name).or_else(|| javascript(&name)).unwrap_or_else(as_given)
}

/// `py::Shop.check:/src/shop.py`
fn python(text: &str) -> Option<GeneratedFunction> {
    let (name, file) = text.strip_prefix("py::")?.split_once(':')?;
    Some(GeneratedFunction { name: name.to_owned(), file: Some(file.to_owned()), line: None })
}

/// `JS:*check /src/shop.js:12:3`, where the star is the tier. Both a name and a path can hold spaces.
fn javascript(text: &str) -> Option<GeneratedFunction> {
    let text = JAVASCRIPT_KINDS.iter().find_map(|kind| text.strip_prefix(kind))?;
    let text = text.trim_start_matches(['~', '^', '+', '*', '\'']);
    let space = [" /", " file://", " node:"].iter().filter_map(|start| text.find(start)).min();
    let (name, place) = text.split_at(space.or_else(|| text.rfind(' '))?);
    let numbered = |text: &str| {
        text.rsplit_once(':').and_then(|(rest, number)| Some((rest.len(), number.parse().ok()?)))
    };
    let line = numbered(place).and_then(|(end, _column)| numbered(&place[..end]));
    let file = place[..line.map_or(place.len(), |(end, _)| end)].trim_start().trim_start_matches("file://");
    Some(GeneratedFunction {
        name: if name.is_empty() { "(anonymous)" } else { name }.to_owned(),
        file: Some(file.to_owned()).filter(|file| !file.is_empty()),
        line: line.map(|(_, line)| line),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_tier_and_give_their_place() {
        for (given, name, file, line) in [
            ("JS:*get size /my src/a.js:12:3", "get size", Some("/my src/a.js"), Some(12)),
            ("JS:~ file:///a.mjs:1:1", "(anonymous)", Some("/a.mjs"), Some(1)),
            ("LazyCompile:^emit node:events:5:4", "emit", Some("node:events"), Some(5)),
            ("py::Shop.check:/src/shop.py", "Shop.check", Some("/src/shop.py"), None),
            ("Builtin:ArrayMap", "Builtin:ArrayMap", None, None),
        ] {
            let expected = GeneratedFunction { name: name.into(), file: file.map(Into::into), line };
            assert_eq!(function(given.as_bytes()), expected);
        }
    }
}
