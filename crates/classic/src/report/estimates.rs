//! The files' layouts have no place to mark an estimate, so a note goes with them.

use vesper_analysis::Report;

/// `None` if every elapsed time was read from the clock, and every allocation was recorded.
pub fn estimates_note(report: &Report) -> Option<String> {
    if let Some(period) = report.profile.run.period_bytes {
        return Some(format!(
            "Allocations were sampled every {period} bytes, so all these figures are estimates."
        ));
    }
    let (probed, totals) = (report.probed, &report.totals);
    let percent = 100.0 * totals[probed.estimated?] as f64 / totals[probed.elapsed?].max(1) as f64;
    probed.has_estimates(totals).then(|| {
        format!(
            "Hot, short calls were counted but not timed. Their times, and their callers' exclusive, least and \
             greatest times, are estimates: {percent:.1}% of the elapsed time. `vesper report --view functions` \
             marks each one."
        )
    })
}
