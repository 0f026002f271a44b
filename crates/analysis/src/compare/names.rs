//! Names without the parts that a rebuild changes.

use vesper_spec::without_clone_suffix;

/// What comes before the number that a compiler gives a closure or a nameless type: Rust's, GCC's and C#'s,
/// Clang's two, and Go's three.
const BEFORE_NUMBER: [&str; 6] = ["#", "$_", "'lambda", ".func", ".gowrap", ".deferwrap"];

/// A symbol table gives names in this form already. An imported profile may not.
pub(super) fn without_hashes(name: &str) -> String {
    let is_hash = |text: &str| text.len() >= 12 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let name = without_clone_suffix(name);
    let name = name.rsplit_once("::h").filter(|(_, hash)| is_hash(hash)).map_or(name, |(path, _)| path);
    // As in `shop[1f3a9c0b5e7d2468]::total`.
    let mut parts = name.split('[');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |plain, part| match part.split_once(']').filter(|(hash, _)| is_hash(hash)) {
        Some((_, rest)) => plain + rest,
        None => plain + "[" + part,
    })
}

/// The name with `*` for each closure's number, and those numbers.
pub(super) fn unnumbered(name: &str) -> (String, Vec<u64>) {
    let (mut plain, mut numbers, mut rest) = (String::new(), Vec::new(), name);
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        let digits = rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        let (number, after) = rest[start..].split_at(digits);
        plain.push_str(&rest[..start]);
        let is_whole_word = !after.starts_with(|next: char| next.is_alphanumeric() || next == '_');
        match number.parse() {
            Ok(number) if is_whole_word && BEFORE_NUMBER.iter().any(|marker| plain.ends_with(marker)) => {
                plain.push('*');
                numbers.push(number);
            }
            _ => plain.push_str(number),
        }
        rest = after;
    }
    (plain + rest, numbers)
}

/// `libshop` for `libshop-1.2.so.3`, and `shop` for Cargo's `shop-1f3a9c0b5e7d2468`.
pub(super) fn unversioned(file: &str) -> String {
    let is_version = |word: &&str| {
        let is_hash = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash || word.trim_start_matches('v').bytes().all(|byte| byte.is_ascii_digit())
    };
    let words = file.split(['-', '.', '_']).filter(|word| !is_version(word) && *word != "so");
    words.map(|word| word.trim_end_matches(|last: char| last.is_ascii_digit())).collect::<Vec<_>>().join("-")
}

/// The last `count` parts of a path.
pub(super) fn tail(path: &str, count: usize) -> &str {
    &path[path.rmatch_indices('/').nth(count - 1).map_or(0, |(at, _)| at + 1)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_rebuild_changes_is_left_out() {
        for (name, lasting) in [
            ("parse.constprop.0.isra.1", "parse"),
            ("parse.part.3.cold", "parse"),
            ("step(int) [clone .llvm.4711]", "step(int)"),
            ("wc::count::h0123456789abcdef", "wc::count"),
            ("wc[1f3a9c0b5e7d2468]::sum::<[u8; 4]>::{closure#2}", "wc::sum::<[u8; 4]>::{closure#*}"),
            ("run()::{lambda(int)#12}::operator()(int)", "run()::{lambda(int)#*}::operator()(int)"),
            ("main::$_3::operator()", "main::$_*::operator()"),
            ("main.main.func2", "main.main.func*"),
            ("main.func2d", "main.func2d"),
            ("sha256::hash", "sha256::hash"),
        ] {
            assert_eq!(unnumbered(&without_hashes(name)).0, lasting);
        }
    }

    #[test]
    fn files_lose_their_versions() {
        let files = ["libshop-1.2.so.3", "libshop.so", "shop-1f3a9c0b5e7d2468", "shop_v2", "python3.12"];
        assert_eq!(files.map(unversioned), ["libshop", "libshop", "shop", "shop", "python"]);
    }
}
