//! Taking apart the names that Node.js and Python give, so that a function's tiers are one.

use percent_encoding::percent_decode_str;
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
    Some(GeneratedFunction {
        name: name.to_owned(),
        file: Some(file.to_owned()),
        ..GeneratedFunction::default()
    })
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
    // Node.js 18 gives no column.
    let (end, line, column) = match numbered(place).map(|(end, last)| (end, last, numbered(&place[..end]))) {
        Some((_, column, Some((end, line)))) => (end, Some(line), Some(column)),
        Some((end, line, None)) => (end, Some(line), None),
        None => (place.len(), None, None),
    };
    let file = place[..end].trim_start();
    let file =
        file.strip_prefix("file://").map_or(file.into(), |path| percent_decode_str(path).decode_utf8_lossy());
    Some(GeneratedFunction {
        name: if name.is_empty() { "(anonymous)" } else { name }.to_owned(),
        file: Some(file.into_owned()).filter(|file| !file.is_empty()),
        line,
        column,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_tier_and_give_their_place() {
        for (given, name, file, line) in [
            ("JS:*get size /my src/a.js:12:3", "get size", Some("/my src/a.js"), Some(12)),
            ("JS:~ file:///a%20b.mjs:1:1", "(anonymous)", Some("/a b.mjs"), Some(1)),
            ("LazyCompile:^emit node:events:5:4", "emit", Some("node:events"), Some(5)),
            ("LazyCompile:*leaf /a.js:2", "leaf", Some("/a.js"), Some(2)),
            ("py::Shop.check:/src/shop.py", "Shop.check", Some("/src/shop.py"), None),
            ("Builtin:ArrayMap", "Builtin:ArrayMap", None, None),
        ] {
            let found = function(given.as_bytes());
            assert_eq!((&*found.name, found.file.as_deref(), found.line), (name, file, line));
        }
    }

    #[test]
    fn tiers_are_one_function_and_neighbours_on_a_line_are_two() {
        assert_eq!(function(b"JS:* /a.js:1:9"), function(b"JS:~ /a.js:1:9"));
        assert_ne!(function(b"JS:* /a.js:1:9"), function(b"JS:* /a.js:1:30"));
    }
}
