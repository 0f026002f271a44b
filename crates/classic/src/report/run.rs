//! The summaries of the run itself: its header, marks, processes and threads.

use vesper_analysis::{Field, MarkRow, ProcessRow, Report, Selection};
use vesper_profile::{Method, Usage};

use super::table::Cell;
use super::{Kind, Table};

pub(super) fn header<'a>(report: &Report) -> Table<'a> {
    let (run, quality) = (&report.profile.run, &report.profile.quality);
    let text = |text: Option<&String>| text.filter(|text| !text.is_empty()).map(|text| Cell::from(&**text));
    let number = |number: Option<u64>| number.map(Cell::Number);
    let sampling = run.sampling.as_ref();
    let is_sampled = run.method() == Method::Sample;
    let method = match run.method() {
        Method::Sample => "Sampling",
        Method::Instrument => "Instrumentation",
        Method::Memory => "Memory",
        Method::Contention => "Concurrency",
    };
    let facts = [
        ("Method", Some(method.into())),
        ("Name", text(run.name.as_ref())),
        ("Session", text(run.session.as_ref())),
        ("Command", text(Some(&run.command.join(" ")))),
        ("Time Unit", Some("nanoseconds".into())),
        ("Start Time Since 1970", number(Some(run.started_unix_ns))),
        ("Duration", number(Some(run.duration_ns))),
        ("Partly Switched Off", Some(if run.was_switched { "Yes" } else { "No" }.into())),
        ("Filter Begin Time", number(report.range.map(|range| range.from_ns))),
        ("Filter End Time", number(report.range.map(|range| range.to_ns))),
        ("Sample Event", text(sampling.map(|sampling| &sampling.event))),
        (
            "Sample Interval",
            number(sampling.and_then(|sampling| sampling.period_ns.or(sampling.period_events))),
        ),
        ("Samples Lost", number(is_sampled.then_some(quality.samples_lost))),
        ("Cores", number(Some(run.cores.into()))),
        ("Kernel", text(Some(&run.kernel))),
        ("Vesper Version", text(Some(&run.vesper_version))),
    ];
    let mut rows: Vec<Vec<Cell>> =
        facts.into_iter().filter_map(|(name, value)| Some(vec![name.into(), value?])).collect();
    for (metric, &total) in run.metrics.iter().zip(&report.totals) {
        rows.push(vec![Cell::Text(format!("Total {}", Field::total_name(metric))), Cell::Number(total)]);
    }
    rows.extend(quality.notices.iter().map(|notice| vec!["Notice".into(), Cell::from(&*notice.text)]));
    Table::new(Kind::Header, ["Name", "Value"], rows.into_iter())
}

/// The counters' columns come only where there are any, and the `Counter` type has only such marks.
pub(super) fn marks<'a>(kind: Kind, selection: &Selection<'a>) -> Table<'a> {
    let mut rows = selection.marks(None).rows;
    rows.retain(|row| kind == Kind::Mark || row.interval_ns.is_some());
    let has_counters = kind == Kind::Counter || rows.iter().any(|row| row.interval_ns.is_some());
    let mut titles = vec!["Mark ID", "Mark Name", "Timestamp"];
    if has_counters {
        titles.extend([
            "Interval",
            "Processor Time",
            "Working Set",
            "Context Switches",
            "Read Bytes",
            "Written Bytes",
        ]);
    }
    let cells = move |row: MarkRow| {
        let Usage { cpu_ns, resident_bytes, context_switches, read_bytes, written_bytes } = row.usage;
        let counters = [row.interval_ns, cpu_ns, resident_bytes, context_switches, read_bytes, written_bytes];
        let mut cells = vec![
            row.mark.id.map(u64::from).into(),
            Cell::from(&*row.mark.text),
            Cell::Number(row.mark.time_ns),
        ];
        cells.extend(counters.into_iter().filter(|_| has_counters).map(Cell::from));
        cells
    };
    Table::new(kind, titles, rows.into_iter().map(cells))
}

/// What `/PrintMarks` prints, in the unit of `/StartTime`. The marks' text is as the user gave it.
pub fn mark_lines(selection: &Selection) -> Vec<String> {
    let line = |row: &MarkRow| {
        let name = row.mark.id.map_or("Automatic mark".to_owned(), |id| format!("Mark {id}"));
        let (ns, colon) = (row.mark.time_ns, if row.mark.text.is_empty() { "" } else { ": " });
        format!("{name} at {}.{:06} ms{colon}{}", ns / 1_000_000, ns % 1_000_000, row.mark.text)
    };
    selection.marks(None).rows.iter().map(line).collect()
}

const LIFE: [&str; 5] = ["Unique ID", "ID", "Name", "Begin Time", "End Time"];

fn life(unique_id: u32, id: u32, name: &str, start_ns: u64, end_ns: Option<u64>) -> Vec<Cell> {
    vec![
        Cell::Number(unique_id.into()),
        Cell::Number(id.into()),
        name.into(),
        Cell::Number(start_ns),
        end_ns.into(),
    ]
}

pub(super) fn processes<'a>(selection: &Selection<'a>) -> Table<'a> {
    let processes = selection.processes().into_iter().map(|row| row.process);
    Table::new(Kind::Process, LIFE, processes.map(|of| life(of.id, of.pid, &of.name, of.start_ns, of.end_ns)))
}

pub(super) fn threads<'a>(selection: &Selection<'a>) -> Table<'a> {
    let rows = selection.processes().into_iter().flat_map(|ProcessRow { process, threads, .. }| {
        threads.into_iter().map(|row| row.thread).map(move |of| {
            let mut cells = life(of.id, of.tid, &of.name, of.start_ns, of.end_ns);
            cells.extend([Cell::from(&*process.name), Cell::Number(process.pid.into())]);
            cells
        })
    });
    Table::new(Kind::Thread, LIFE.into_iter().chain(["Process Name", "Process ID"]), rows)
}
