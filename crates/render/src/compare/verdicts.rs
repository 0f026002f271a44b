//! What became of each budget, in sentences.

use vesper_analysis::{Finding, Increase, Limit, RUNS_FOR_A_SPREAD, Standing, Verdict};

use super::Scale;
use crate::printable;
use crate::quantity::counted;
use crate::text::plain_chain;

/// A path is seldom cut at this width, and no recursion fills a log.
const PATH_COLUMNS: usize = 400;

pub(crate) fn standing_name(verdict: &Verdict) -> &'static str {
    match verdict.standing() {
        Some(Standing::Kept) => "kept",
        Some(Standing::Unresolved) => "unresolved",
        Some(Standing::Broken) => "broken",
        Some(Standing::TooNoisy) | None => "error",
    }
}

/// `calls of lookup`.
pub(crate) fn subject(verdict: &Verdict) -> String {
    let function = verdict.budget.function.as_ref().map_or("the whole run".to_owned(), ToString::to_string);
    let workload = verdict.workload.map(|file| format!(" in {file}")).unwrap_or_default();
    format!("{} of {function}{workload}", verdict.budget.metric)
}

pub(crate) fn limit_key(verdict: &Verdict) -> &'static str {
    if matches!(verdict.limit, Limit::Max(_)) { "max" } else { "max_increase" }
}

fn scale<'r>(finding: &'r Finding) -> Scale<'r> {
    Scale { run: finding.run, measure: &finding.measure }
}

/// The figures against the limit, or why there are none.
pub(crate) fn account(verdict: &Verdict) -> String {
    let finding = match &verdict.outcome {
        Ok(finding) => finding,
        Err(obstacle) => return obstacle.to_string(),
    };
    let scale = scale(finding);
    let figures = match finding.change.base.filter(|_| finding.runs[0] > 0) {
        Some(_) => scale.story(&finding.change),
        None => scale.known(finding.change.new),
    };
    let limit = match verdict.limit {
        Limit::Max(max) => format!("at most {}", scale.value(max as f64)),
        Limit::Increase(Increase::Percent(percent)) => format!("+{percent}%"),
        Limit::Increase(Increase::Amount(amount)) => format!("+{}", scale.value(amount as f64)),
    };
    let over = finding.change.new.map(|new| (new, new - finding.allowed));
    let hidden = over.filter(|&(new, over)| over > 0.0 && scale.value(new) == scale.value(finding.allowed));
    let excess =
        hidden.map(|(_, over)| format!(", which is {} less", scale.distance(over))).unwrap_or_default();
    let noise = scale.value(finding.noise);
    let doubt = match finding.standing {
        _ if finding.noise == 0.0 => String::new(),
        Standing::Broken => format!(" The noise is ±{noise}."),
        Standing::Kept | Standing::Unresolved => {
            let over =
                if finding.standing == Standing::Kept { "" } else { " It is over, but inside the noise." };
            let breaking = scale.value(finding.allowed + finding.noise);
            format!("{over} With a noise of ±{noise}, it breaks above {breaking}.")
        }
        Standing::TooNoisy => {
            let runs = if finding.runs[1] < RUNS_FOR_A_SPREAD { 5 } else { 2 * finding.runs[1] };
            format!(
                " A noise of ±{noise} is too much to judge by. Record a longer run, or use --repeat {runs}, or set \
                 the budget on calls."
            )
        }
    };
    format!("{figures}; the budget is {limit}{excess}.{doubt}")
}

/// For a broken budget: a label, the call path, and its figures.
pub(crate) fn grown_path(verdict: &Verdict) -> Option<(&'static str, String, String)> {
    let finding = verdict.outcome.as_ref().ok()?;
    let path = finding.path.as_ref()?;
    let chain = plain_chain(&path.functions.iter().collect::<Vec<_>>(), PATH_COLUMNS);
    Some(match finding.runs[0] > 0 && path.change.difference() > Some(0.0) {
        true => ("grew most on", chain, scale(finding).story(&path.change)),
        false => ("most is on", chain, scale(finding).known(path.change.new)),
    })
}

/// `3 limits: 1 broken, 2 kept.`
pub(crate) fn tally(verdicts: &[Verdict]) -> String {
    let names =
        [("broken", "broken"), ("error", "not judged"), ("unresolved", "unresolved"), ("kept", "kept")];
    let counts = names.iter().filter_map(|(name, words)| {
        let count = verdicts.iter().filter(|verdict| standing_name(verdict) == *name).count();
        (count > 0).then(|| format!("{count} {words}"))
    });
    format!("{}: {}.", counted(verdicts.len() as u64, "budget"), counts.collect::<Vec<_>>().join(", "))
}

pub(crate) fn warnings(verdicts: &[Verdict]) -> Vec<String> {
    let mut warnings = Vec::new();
    for flaw in verdicts.iter().flat_map(|verdict| &verdict.outcome).flat_map(|finding| &finding.warnings) {
        if !warnings.contains(&flaw.to_string()) {
            warnings.push(flaw.to_string());
        }
    }
    warnings
}

/// One line that an editor or a log's reader can follow to the budget in `file`, and one for the path.
pub(crate) fn lines(verdict: &Verdict, file: &str) -> Vec<String> {
    let (line, standing) = (verdict.budget.line, standing_name(verdict));
    let first = format!("{file}:{line}: {standing}: {}: {}", subject(verdict), account(verdict));
    let path = grown_path(verdict).map(|(label, chain, figures)| format!("    {label} {chain}: {figures}"));
    std::iter::once(first).chain(path).map(|line| printable(&line).into_owned()).collect()
}

/// Each broken budget with its call path, and a count of all.
pub fn check_text(verdicts: &[Verdict], file: &str) -> String {
    let broken = verdicts.iter().filter(|verdict| verdict.standing() == Some(Standing::Broken));
    broken.flat_map(|verdict| lines(verdict, file)).chain([tally(verdicts)]).map(|line| line + "\n").collect()
}

/// All that [`check_text`] leaves out, for standard error. Safe to print.
pub fn check_remarks(verdicts: &[Verdict], file: &str) -> Vec<String> {
    let others = verdicts.iter().filter(|verdict| verdict.standing() != Some(Standing::Broken));
    let warnings =
        warnings(verdicts).into_iter().map(|text| format!("vesper: warning: {}", printable(&text)));
    warnings.chain(others.flat_map(|verdict| lines(verdict, file))).collect()
}
