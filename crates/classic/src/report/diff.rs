//! `/Diff` and `/QueryDiffTables`.

use vesper_analysis::{Comparison, Diff, DiffOptions, DiffRow, DiffView, Measure};

use super::table::Cell;
use super::{Key, Table};
use crate::{Given, LineError};

const TABLES: [(&str, DiffView); 5] = [
    ("Function", DiffView::Functions),
    ("Module", DiffView::Modules),
    ("Line", DiffView::Lines),
    ("CallTree", DiffView::CallTree),
    ("Type", DiffView::Allocations),
];

#[derive(Debug, Default)]
pub struct DiffRequest {
    pub lists_tables: bool,
    view: DiffView,
    column: Option<String>,
    threshold: f64,
}

impl DiffRequest {
    pub(super) fn take(&mut self, given: &Given<Key>) -> Result<(), LineError> {
        let text = given.text()?;
        match given.key {
            Key::QueryDiffTables => self.lists_tables = true,
            Key::DiffColumn => self.column = Some(text.to_owned()),
            Key::DiffTable => {
                let name = text.trim().trim_end_matches(['s', 'S']);
                if name.eq_ignore_ascii_case("Ip") {
                    return Err(
                        given.refused("an address means nothing in another build. Use /DiffTable:Line")
                    );
                }
                self.view = given.choice(name, &TABLES)?;
            }
            _ if given.has_value() => match given.number::<f64>(text)? {
                threshold if threshold.is_finite() && threshold >= 0.0 => self.threshold = threshold,
                _ => return Err(given.bad("a threshold is a number from 0 up")),
            },
            _ => {}
        }
        Ok(())
    }

    /// The default column is the first metric's exclusive percentage.
    pub fn options(&self, comparison: &Comparison) -> Result<DiffOptions, LineError> {
        let usual = DiffOptions { view: self.view, by_share: true, ..DiffOptions::default() };
        let Some(typed) = &self.column else { return Ok(usual) };
        let plain = |name: &str| {
            identifier(&name.replace(' ', "_").replace('%', "_percent").to_lowercase()).to_lowercase()
        };
        let is_typed = |(name, ..): &(String, Measure, bool)| plain(name) == plain(typed);
        let (_, measure, by_share) =
            columns(comparison).find(is_typed).ok_or_else(|| LineError::Refused {
                flag: format!("/DiffColumn:{typed}"),
                why: "these profiles have no such column. /QueryDiffTables lists those that they have".into(),
            })?;
        Ok(DiffOptions { metric: Some(measure.field.name), by_share, ..usual })
    }

    pub fn table<'a>(&self, diff: &'a Diff<'a>) -> Table<'a> {
        let threshold = self.threshold;
        let passes = |row: &DiffRow| diff.judged(row).size() >= threshold;
        let rows: Vec<(u32, &DiffRow)> = match diff.view {
            DiffView::CallTree => diff.tree(|_, row| passes(row)),
            _ => diff.rows.iter().filter(|row| passes(row)).map(|row| (0, row)).collect(),
        };
        let (titles, of_view): (&[&str], &[usize]) = match diff.view {
            DiffView::Functions => (&["Function Name", "Module Name", "Source File"], &[1, 2, 3]),
            DiffView::Resources => (&["Resource Name"], &[1]),
            DiffView::Allocations => (&["Type Name"], &[1]),
            DiffView::Modules => (&["Module Name"], &[1]),
            DiffView::Lines => {
                (&["Function Name", "Module Name", "Source File", "Source Line"], &[1, 2, 3, 4])
            }
            DiffView::CallTree => (&["Level", "Function Name", "Module Name"], &[0, 1, 2]),
        };
        let cells = move |(depth, row): (u32, &DiffRow)| {
            let name = |column: &usize| match column {
                0 => Cell::Number(depth.into()),
                1 => row.name.into(),
                2 => row.identity.and_then(|it| it.module.as_deref()).unwrap_or_default().into(),
                3 => row.file.unwrap_or_default().into(),
                _ => row.lines[1].or(row.lines[0]).map(u64::from).into(),
            };
            let change = diff.judged(row);
            let figures = [change.difference(), change.base, change.new, Some(change.noise)];
            let figures = figures.map(|figure| figure.map_or(Cell::Unknown, Cell::Decimal));
            of_view
                .iter()
                .map(name)
                .chain(figures)
                .chain([vesper_render::verdict_name(&change).into()])
                .collect()
        };
        let figures = ["Delta", "Baseline Value", "Comparison Value", "Noise", "Verdict"];
        let row_name = TABLES.iter().find(|(_, view)| *view == diff.view).map_or("Row", |(name, _)| name);
        Table::named(
            ["DiffSummary", row_name].map(str::to_owned),
            titles.iter().copied().chain(figures),
            rows.into_iter().map(cells),
        )
    }
}

/// Each with its identifier, and whether it is a percentage.
fn columns(comparison: &Comparison) -> impl Iterator<Item = (String, Measure, bool)> + use<> {
    comparison.measures().into_iter().flat_map(|measure| {
        let name = identifier(&measure.field.name);
        let percent = measure.is_sum().then(|| (format!("{name}Percent"), measure.clone(), true));
        [Some((name, measure, false)), percent].into_iter().flatten()
    })
}

/// A field as the XML summaries name it: `ExclSamples`, `ElapsedInclTime`.
fn identifier(field: &str) -> String {
    let word = |word: &str| match word {
        "inclusive" => "Incl".to_owned(),
        "exclusive" => "Excl".to_owned(),
        "ns" => "Time".to_owned(),
        word => word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect(),
    };
    if field == "calls" { "NumberOfCalls".to_owned() } else { field.split('_').map(word).collect() }
}

/// What `/QueryDiffTables` prints.
pub fn diff_tables(comparison: &Comparison) -> Vec<String> {
    let tables = TABLES.iter().filter(|(_, view)| comparison.has_view(*view));
    let tables = tables.map(|(name, _)| format!("  {name}"));
    let columns = columns(comparison).map(|(name, ..)| format!("  {name}"));
    let title = |text: &str| std::iter::once(text.to_owned());
    title("Tables, for /DiffTable:")
        .chain(tables)
        .chain(title("Columns of each, for /DiffColumn:"))
        .chain(columns)
        .collect()
}
