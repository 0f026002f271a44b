//! The other crates' messages advise modern commands and flags, which a classic line cannot take.

/// A phrase comes before any that it contains.
const PHRASES: [(&str, &str); 10] = [
    ("--output-dir", "/OutputPath"),
    ("--include ", "/Include:"),
    ("--exclude ", "/Exclude:"),
    ("vesper instrument --list FILE", "`VSInstr FILE /DumpFuncs`"),
    ("with --undo", "with `vesper instrument --undo FILE`"),
    ("add --module", "name the library's file too"),
    ("with -o FILE", "with /Output"),
    ("file with -o", "file with /Output"),
    ("add --pid PID", "use /ProcessOn:PID"),
    ("--event wall", "/Counter:wall"),
];

/// Makes a message's advice fit a classic line. A command with no classic form stays as it is.
pub fn in_classic_terms(message: &str) -> String {
    let pieces = message.split('`').map(|piece| command(piece).unwrap_or_else(|| piece.to_owned()));
    let message = pieces.collect::<Vec<_>>().join("`");
    PHRASES.iter().fold(message, |message, (modern, classic)| message.replace(modern, classic))
}

fn command(modern: &str) -> Option<String> {
    if modern == "vesper instrument FILE" {
        return Some("VSInstr FILE".into());
    }
    let mut words: Vec<&str> = modern.strip_prefix("vesper session ")?.split(' ').collect();
    // The classic line has found this session by VESPER_SESSION, and so will the next.
    if let Some(index) = words.windows(2).position(|pair| pair[0] == "--session") {
        words.drain(index..index + 2);
    }
    let flags = match words[..] {
        ["start"] => "/Start:Sample|Trace|Concurrency".into(),
        ["start", "--method", "instrument", "--user", user] => format!("/Start:Trace /User:{user}"),
        ["launch"] | ["launch", "--", "PROGRAM"] => "/Launch:PROGRAM".into(),
        ["attach", process] => format!("/Attach:{process}"),
        ["on"] => "/GlobalOn".into(),
        ["on", "--pid", pid] => format!("/ProcessOn:{pid}"),
        ["on", "--tid", tid] => format!("/ThreadOn:{tid}"),
        ["status"] => "/Status".into(),
        _ => return None,
    };
    Some(format!("VSPerfCmd {flags}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_commands_with_a_classic_form_change() {
        assert_eq!(
            super::in_classic_terms(
                "Type `vesper session on --session a --pid 7`, or `vesper session resume`."
            ),
            "Type `VSPerfCmd /ProcessOn:7`, or `vesper session resume`."
        );
    }
}
