//! A command as one line of text. Quotes and backslashes group as in a shell; nothing is ever expanded, and `#`
//! starts no comment.

pub fn split(line: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        let mut push = |character| word.get_or_insert_default().push(character);
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('"'), '\\') => push(characters.next_if(|next| "\"\\$`".contains(*next)).unwrap_or('\\')),
            (None, '\\') => push(characters.next().unwrap_or('\\')),
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, _) if character.is_ascii_whitespace() => words.extend(word.take()),
            _ => push(character),
        }
    }
    match quote {
        Some(open) => Err(format!("a {open} is never closed. Close it, or put a \\ before it")),
        None => Ok(words.into_iter().chain(word).collect()),
    }
}

pub fn join(words: &[impl AsRef<str>]) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "_-+./:@,%=".contains(character);
    let quoted = words.iter().map(AsRef::as_ref).map(|word| match word.chars().all(is_plain) {
        true if !word.is_empty() => word.to_owned(),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    });
    quoted.collect::<Vec<_>>().join(" ")
}
