use std::borrow::Cow;

/// Writes as an escape each character that could move the cursor, or reorder or hide the text around it.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => safe.extend(character.escape_default()),
            '\0'..='\x7f' if is_unsafe(character) => {
                safe.push_str(&format!("\\x{:02x}", u32::from(character)))
            }
            _ if is_unsafe(character) => safe.extend(character.escape_unicode()),
            _ => safe.push(character),
        }
    }
    Cow::Owned(safe)
}

/// Besides the controls, XML has no way to hold two characters.
pub fn printable_in_xml(text: &str) -> String {
    printable(text).replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}

pub(crate) fn is_unsafe(character: char) -> bool {
    let is_bidirectional = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_invisible = matches!(character, '\u{200b}' | '\u{2028}' | '\u{2029}' | '\u{feff}');
    character.is_control() || is_bidirectional || is_invisible
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_become_visible_and_the_rest_stays() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}\x7f"), r"a\x1b[2J\n\u{9b}\u{202e}\x7f");
        assert!(matches!(printable("größe::計算<T>"), Cow::Borrowed(_)));
    }
}
