//! The functions that have done the most work so far.

use std::path::Path;
use std::time::{Instant, SystemTime};

use serde::Serialize;
use vesper_analysis::{Analysis, Filter, View};
use vesper_render::printable;

const SHOWN: usize = 5;
/// Reading a large profile again and again would take a core from the target.
const REST_PER_READING: u32 = 20;

#[derive(Default)]
pub struct Leaders {
    rows: Vec<Leader>,
    modified: Option<SystemTime>,
    rest_until: Option<Instant>,
}

#[derive(Clone, Serialize)]
pub struct Leader {
    function: String,
    share: f64,
    is_estimate: bool,
}

impl Leaders {
    pub fn of(&mut self, file: &Path, is_growing: bool) -> Vec<Leader> {
        let (start, modified) = (Instant::now(), file.metadata().and_then(|file| file.modified()).ok());
        if modified != self.modified && !(is_growing && self.rest_until.is_some_and(|until| start < until)) {
            (self.rows, self.modified) = (read(file).unwrap_or_default(), modified);
            self.rest_until = Some(start + start.elapsed() * REST_PER_READING);
        }
        self.rows.clone()
    }
}

fn read(file: &Path) -> Option<Vec<Leader>> {
    let profile = vesper_profile::open(file).ok()?.profile;
    let analysis = Analysis::new(&profile);
    let selection = analysis.select(&Filter::default(), None).ok()?;
    let report = selection.report(View::Functions(selection.functions(None).ok()?), None);
    let metric = report.lead.metric;
    let rows = report.view.rows().into_iter().filter(|row| row.figures.exclusive[metric] > 0).take(SHOWN);
    let leaders = rows.map(|row| Leader {
        function: printable(&row.function.name).into_owned(),
        share: row.figures.exclusive[metric] as f64 / report.totals[metric] as f64,
        is_estimate: report.probed.has_estimates(&row.figures.exclusive),
    });
    Some(leaders.collect())
}
