/// Whether the pattern covers the whole text. A `*` stands for any run of characters.
pub fn wildcard_matches(pattern: &str, text: &str) -> bool {
    pieces_match(&pattern.split('*').collect::<Vec<_>>(), text)
}

/// Whether the text is these pieces in order, with anything between them.
pub(crate) fn pieces_match(pieces: &[impl AsRef<str>], text: &str) -> bool {
    match pieces {
        [] => text.is_empty(),
        [only] => only.as_ref() == text,
        [first, middle @ .., last] => {
            let between = text.strip_prefix(first.as_ref()).and_then(|rest| rest.strip_suffix(last.as_ref()));
            let Some(between) = between else { return false };
            middle.iter().try_fold(between, |rest, piece| Some(rest.split_once(piece.as_ref())?.1)).is_some()
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn by_backtracking(pattern: &[u8], text: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'*', rest @ ..] => (0..=text.len()).any(|skipped| by_backtracking(rest, &text[skipped..])),
            [byte, rest @ ..] => text.first() == Some(byte) && by_backtracking(rest, &text[1..]),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_backtracking(pattern in "[ab*]{0,6}", text in "[ab]{0,8}") {
            prop_assert_eq!(wildcard_matches(&pattern, &text), by_backtracking(pattern.as_bytes(), text.as_bytes()));
        }
    }
}
