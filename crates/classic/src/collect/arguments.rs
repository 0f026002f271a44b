use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Splits one string into arguments, as Microsoft's C runtime does.
pub fn split(text: &OsStr) -> Vec<OsString> {
    let mut bytes = text.as_bytes().iter().copied().peekable();
    let (mut arguments, mut argument, mut is_quoted) = (Vec::new(), None::<Vec<u8>>, false);
    while let Some(byte) = bytes.next() {
        if matches!(byte, b' ' | b'\t') && !is_quoted {
            arguments.extend(argument.take());
            continue;
        }
        let argument = argument.get_or_insert_default();
        match byte {
            b'"' if is_quoted && bytes.next_if_eq(&b'"').is_some() => argument.push(b'"'),
            b'"' => is_quoted = !is_quoted,
            b'\\' => {
                let run = 1 + std::iter::from_fn(|| bytes.next_if_eq(&b'\\')).count();
                // Backslashes escape only where a quote follows them.
                let escapes = bytes.peek() == Some(&b'"');
                argument.extend(std::iter::repeat_n(b'\\', if escapes { run / 2 } else { run }));
                if escapes && run % 2 == 1 {
                    argument.extend(bytes.next());
                }
            }
            _ => argument.push(byte),
        }
    }
    arguments.into_iter().chain(argument).map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn quotes_group_and_backslashes_escape_only_quotes() {
        for (text, expected) in [
            (r#" one	"two three" "" 'x y'"#, &["one", "two three", "", "'x", "y'"][..]),
            (r#"dir\\file --name="x y"z"#, &[r"dir\\file", "--name=x yz"]),
            (r#"\"x \\\"y "z\\" w"#, &["\"x", "\\\"y", "z\\", "w"]),
            (r#""say ""hi"" twice" "open end"#, &["say \"hi\" twice", "open end"]),
            ("", &[]),
        ] {
            assert_eq!(split(text.as_ref()), expected, "{text}");
        }
    }

    fn quoted(argument: &str) -> String {
        let doubled = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
        format!("\"{}\"", argument.split('"').map(doubled).collect::<Vec<_>>().join("\\\""))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn quoted_arguments_come_back(arguments in prop::collection::vec(r#"[a é"\\]{0,6}"#, 0..5)) {
            let text = arguments.iter().map(|argument| quoted(argument)).collect::<Vec<_>>().join(" ");
            prop_assert_eq!(split(text.as_ref()), arguments.iter().map(OsString::from).collect::<Vec<_>>());
        }
    }
}
