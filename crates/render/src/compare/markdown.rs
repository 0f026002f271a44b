//! Markdown for a pull request. Whatever could be markup, a link or a mention is put in a code span.

use vesper_analysis::{Diff, Standing, Verdict};

use super::verdicts::{account, grown_path, standing_name, subject, tally, warnings};
use crate::{compare, printable};

pub fn diff_markdown(diff: &Diff, limit: Option<usize>) -> String {
    let mut blocks =
        vec![format!("### {}: {}", compare::view_title(diff.view), prose(&compare::scope(diff)))];
    let headlines = compare::diff_headlines(diff).into_iter();
    blocks.extend(headlines.map(|(label, text)| format!("**{label}:** {}", prose(&text))));

    let (rows, omitted) = compare::shown_rows(diff, limit);
    let figures: Vec<_> = rows.iter().map(|row| compare::figure_cells(diff, row)).collect();
    let used: Vec<usize> = (0..compare::figure_titles(diff).len())
        .filter(|&column| figures.iter().any(|cells| !cells[column].is_empty()))
        .collect();
    let titles = used.iter().map(|&column| (compare::figure_titles(diff)[column].0, "--:"));
    let titles = [(compare::name_title(diff.view), "---"), ("where", "---"), ("verdict", "---")]
        .into_iter()
        .chain(titles);
    let cells = rows.iter().zip(&figures).map(|(row, figures)| {
        let note = compare::row_note(row).map(|note| format!(" ({})", prose(&note))).unwrap_or_default();
        let name = code(&compare::row_name(diff, row, usize::MAX)) + &note;
        let verdict = compare::verdict_name(&diff.judged(row)).to_owned();
        let figures = used.iter().map(|&column| figures[column].replace('~', r"\~").replace('<', "&lt;"));
        [name, code(&compare::row_place(row)), verdict].into_iter().chain(figures).collect()
    });
    blocks.extend((!rows.is_empty()).then(|| table(&titles.collect::<Vec<_>>(), cells)));
    blocks.extend(omitted.into_iter().chain(compare::footnotes(diff)).map(|note| prose(&note)));
    blocks.extend(diff.flaws.iter().map(|flaw| warning(&flaw.to_string())));
    blocks.join("\n\n") + "\n"
}

pub fn check_markdown(verdicts: &[Verdict]) -> String {
    let mut ordered: Vec<&Verdict> = verdicts.iter().collect();
    ordered.sort_by_key(|verdict| std::cmp::Reverse(verdict.standing().unwrap_or(Standing::TooNoisy)));
    let rows = ordered.iter().map(|verdict| {
        let standing = match verdict.standing() {
            Some(Standing::Kept | Standing::Unresolved) => standing_name(verdict).to_owned(),
            _ => format!("**{}**", standing_name(verdict)),
        };
        vec![standing, code(&subject(verdict)), prose(&account(verdict))]
    });
    let mut blocks = vec![
        format!("### {}", tally(verdicts).trim_end_matches('.')),
        table(&[("result", "---"), ("budget", "---"), ("figures", "---")], rows),
    ];
    blocks.extend(ordered.iter().filter_map(|verdict| {
        let (label, chain, figures) = grown_path(verdict)?;
        Some(format!("{}: {label} {}: {}", code(&subject(verdict)), code(&chain), prose(&figures)))
    }));
    blocks.extend(warnings(verdicts).iter().map(|text| warning(text)));
    blocks.join("\n\n") + "\n"
}

fn warning(text: &str) -> String {
    format!("> Warning: {}", prose(text))
}

fn table(titles: &[(&str, &str)], rows: impl Iterator<Item = Vec<String>>) -> String {
    let (titles, rules) = titles.iter().map(|&(title, rule)| (title.to_owned(), rule.to_owned())).unzip();
    // A backslash of the text's own would undo the escape of a bar that follows it.
    let cell = |text: &String| text.replace(r"\|", r"\ |").replace('|', r"\|");
    let line = |cells: Vec<String>| format!("| {} |", cells.iter().map(cell).collect::<Vec<_>>().join(" | "));
    [titles, rules].into_iter().chain(rows).map(line).collect::<Vec<_>>().join("\n")
}

fn code(text: &str) -> String {
    let text = printable(text);
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    match "`".repeat(longest_run + 1) {
        _ if text.is_empty() => String::new(),
        fence if longest_run == 0 => format!("{fence}{text}{fence}"),
        fence => format!("{fence} {text} {fence}"),
    }
}

fn prose(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches(['.', ',', ':', ';']);
        let is_plain = |character: char| character.is_alphanumeric() || ",.%'()+-→±›×…".contains(character);
        match bare.chars().all(is_plain) && !bare.to_lowercase().contains("www.") {
            true => word.to_owned(),
            false => code(bare.trim_matches('`')) + &word[bare.len()..],
        }
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_mentions_and_links_stay_text() {
        assert_eq!(
            prose("See `a_b`, <img> @all [x](y) www.example.com and 5% (+1)."),
            "See `a_b`, `<img>` `@all` `[x](y)` `www.example.com` and 5% (+1)."
        );
        let row = vec![code("a|b``\n"), code(r"c\|d")];
        let written = table(&[("x", "---"), ("y", "---")], [row].into_iter());
        assert_eq!(written.lines().last(), Some(r"| ``` a\|b``\n ``` | `c\ \|d` |"));
    }
}
