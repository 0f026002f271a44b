//! All that can be made of a profile. A view may refuse it, but writing one may not fail.

use std::io::sink;

use vesper_analysis::{
    Analysis, Bound, Budget, Comparison, DiffOptions, DiffView, Error, Field, Filter, Increase, MarkName,
    Recording, Selection, TreeOptions, View,
};
use vesper_classic::report as classic;
use vesper_interchange::export::{Export, Format};
use vesper_profile::Opened;
use vesper_render::{self as render, Options, Terminal, page};

use crate::faults::step;

const TERMINAL: Terminal = Terminal { width: 80, colour: true };

type Viewer = for<'a> fn(&Selection<'a>) -> Result<View<'a>, Error>;

const VIEWS: [Viewer; 16] = [
    |of| Ok(View::Summary(Box::new(of.summary(None, None)?))),
    |of| of.functions(None).map(View::Functions),
    |of| of.call_tree(usual_tree()).map(View::CallTree),
    |of| of.call_tree(TreeOptions { invert: true, ..TreeOptions::default() }).map(View::CallTree),
    |of| of.hot_path(None).map(View::HotPath),
    |of| of.caller_callee(None, None).map(View::CallerCallee),
    |of| Ok(View::Modules(of.modules())),
    |of| of.lines(None).map(View::Lines),
    |of| of.instructions(None).map(View::Instructions),
    |of| Ok(View::Processes(of.processes())),
    |of| Ok(View::Build(of.build(None))),
    |of| Ok(View::Marks(of.marks(None))),
    |of| of.slowest(None, None, None).map(View::Slowest),
    |of| of.allocations(usual_tree()).map(View::Allocations),
    |of| of.resources(usual_tree()).map(View::Resources),
    |of| of.lifetimes().map(View::Lifetimes),
];

fn usual_tree() -> TreeOptions {
    let (trim, fold) = (Some(TreeOptions::USUAL_TRIM), Some(TreeOptions::USUAL_FOLD));
    TreeOptions { trim, fold, ..TreeOptions::default() }
}

/// The summary and the exports.
pub fn chief(opened: &Opened) {
    let analysis = Analysis::new(&opened.profile);
    let selection = analysis.select(&Filter::default(), None).unwrap();
    selection.summary(None, None).unwrap();
    export(&selection, &[Format::Chrome, Format::Firefox, Format::Callgrind]);
}

/// `baseline` is for comparisons.
pub fn all(opened: &Opened, baseline: &Opened) {
    let (profile, options) = (&opened.profile, Options::default());
    let analysis = Analysis::new(profile);
    let mark = Bound::Mark(MarkName { id: 1, occurrence: None });
    let later = Some(Bound::Time(profile.run.duration_ns / 2));
    let filters = [
        Filter::default(),
        Filter { from: later, just_my_code: true, ..Filter::default() },
        Filter { to: Some(mark), hide_idle: true, threads: vec!["*".into()], ..Filter::default() },
    ];
    for filter in &filters {
        let Ok(selection) = analysis.select(filter, None) else { continue };
        let is_whole = *filter == Filter::default();
        for viewer in VIEWS {
            step(|| {
                let Ok(view) = viewer(&selection) else { return };
                let report = selection.report(view, opened.damage.as_ref());
                render::warnings(&report);
                if is_whole || matches!(report.view, View::Summary(_)) {
                    step(|| drop(render::to_text(&report, &options, TERMINAL)));
                    step(|| drop(page::view(&report, &options)));
                    render::write_json(&report, &options, &mut sink()).unwrap();
                    render::write_csv(&report, &options, &mut sink()).unwrap();
                }
            });
        }
        step(|| drop(page::timeline(&profile.run, &selection.timeline(50, 8), &selection.marks(None).rows)));
        if is_whole {
            step(|| tables(&selection));
            use Format::*;
            export(&selection, &[Pprof, Firefox, Speedscope, Chrome, Folded, Callgrind, Svg]);
        }
    }
    step(|| drop((classic::condensed(profile), classic::without_names(profile))));
    step(|| compare(opened, baseline));
}

fn export(selection: &Selection, formats: &[Format]) {
    for &format in formats {
        step(|| {
            if let Ok(export) = Export::new(selection, None, format, Vec::new()) {
                export.write(&mut sink()).unwrap();
            }
        });
    }
}

/// Those of `VSPerfReport`, and the flame chart.
fn tables(selection: &Selection) {
    let Ok(functions) = selection.functions(None) else { return };
    let report = selection.report(View::Functions(functions), None);
    let line = classic::SYNTAX.read(&["a.vsp".into(), "/Summary:All".into()]).unwrap().unwrap();
    for kind in classic::Request::new(&line).unwrap().summaries.of(report.profile).unwrap_or_default() {
        step(|| {
            if let Ok(table) = kind.table(selection, &report, classic::Format::Csv) {
                table.write(classic::Format::Csv, sink()).unwrap();
            }
        });
    }
    classic::mark_lines(selection);
    if let Ok(spans) = selection.call_spans(None) {
        page::flame_chart(&report, &spans);
        classic::call_trace(&spans, selection.marks(None).rows).write(classic::Format::Xml, sink()).unwrap();
    }
}

fn compare(opened: &Opened, baseline: &Opened) {
    let [new, base] = [opened, baseline].map(|opened| [Recording::new("a.vsp".into(), opened)]);
    let Ok(comparison) = Comparison::new(vec![&base[0]], vec![&new[0]], &Filter::default()) else { return };
    for view in DiffView::ALL {
        step(|| {
            let Ok(diff) = comparison.diff(&DiffOptions { view, ..DiffOptions::default() }) else { return };
            render::diff_text(&diff, None, TERMINAL);
            render::diff_markdown(&diff, None);
            render::diff_page(&diff, view == DiffView::CallTree);
            render::write_diff_json(&diff, None, &mut sink()).unwrap();
        });
    }
    let budgets = Vec::from_iter(Field::all(&opened.profile.run).into_iter().take(2).map(|field| Budget {
        function: "*".parse().ok(),
        metric: field.name,
        max_increase: Some(Increase::Percent(5.0)),
        max: Some(1),
        line: 1,
    }));
    let verdicts = vesper_analysis::check(&budgets, &new, &base);
    render::check_text(&verdicts, "vesper.toml");
    render::write_junit(&verdicts, "vesper.toml", &mut sink()).unwrap();
}
