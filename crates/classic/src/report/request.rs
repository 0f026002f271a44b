use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use vesper_analysis::{Bound, Filter, Neighbours};
use vesper_profile::Profile;

use super::{DiffRequest, Format, Key, Kind, kind};
use crate::{Given, Line, LineError};

/// What a VSPerfReport line asks for.
#[derive(Debug, Default)]
pub struct Request {
    pub file: PathBuf,
    /// Only for a comparison.
    pub baseline: Option<PathBuf>,
    pub diff: DiffRequest,
    pub summaries: Summaries,
    pub format: Format,
    pub filter: Filter,
    pub symbol_paths: Vec<PathBuf>,
    pub traces_calls: bool,
    pub saves_analysis: bool,
    pub prints_marks: bool,
    pub shows_search: bool,
    pub packs: bool,
    pub clears: bool,
    output: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Summaries {
    named: Vec<Kind>,
    all: bool,
}

impl Summaries {
    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && !self.all
    }

    /// `All` passes over what the profile has no data for, but a type that was named must be there.
    pub fn of(&self, profile: &Profile) -> Result<Vec<Kind>, LineError> {
        if let Some((kind, why)) = self.named.iter().find_map(|kind| Some((kind, kind.lack(profile)?))) {
            return Err(LineError::Refused { flag: format!("/Summary:{}", kind.name()), why: why.into() });
        }
        let is_wanted = |kind: &Kind| self.named.contains(kind) || self.all && kind.lack(profile).is_none();
        Ok(Kind::ALL.into_iter().filter(is_wanted).collect())
    }

    fn add(&mut self, given: &Given<Key>) -> Result<(), LineError> {
        let mut choices = Vec::from(Kind::ALL.map(|kind| (kind.name(), Some(kind))));
        choices.extend([("Lifetime", Some(Kind::Life)), ("All", None)]);
        for name in given.list(',')? {
            if let Some((_, why)) = kind::ABSENT.iter().find(|(absent, _)| absent.eq_ignore_ascii_case(name))
            {
                return Err(given.refused(why));
            }
            match given.choice(name, &choices)? {
                Some(kind) => self.named.push(kind),
                None => self.all = true,
            }
        }
        Ok(())
    }
}

const TIME_FILTERS: [Key; 3] = [Key::StartTime, Key::EndTime, Key::MsFilter];

impl Request {
    pub fn new(line: &Line<Key>) -> Result<Request, LineError> {
        let (compares, count) = (line.has(Key::Diff) || line.has(Key::QueryDiffTables), line.files.len());
        let (baseline, file) = match &line.files[..] {
            [file] if !compares => (None, file.clone()),
            [baseline, file] if compares => (Some(baseline.clone()), file.clone()),
            _ if compares => {
                return Err(LineError::Combination(format!(
                    "a comparison takes two profiles, not {count}. For example: VSPerfReport /Diff old.vsp new.vsp"
                )));
            }
            _ => {
                return Err(LineError::Combination(format!(
                    "VSPerfReport takes one profile, and {count} were given. For example: VSPerfReport shop.vsp /Summary:All"
                )));
            }
        };
        if compares {
            check_comparison(line)?
        } else {
            check_combination(line)?
        }
        let mut request = Request { file, baseline, ..Request::default() };
        line.flags.iter().try_for_each(|given| request.take(given))?;
        Ok(request)
    }

    fn take(&mut self, given: &Given<Key>) -> Result<(), LineError> {
        match given.key {
            Key::Summary => self.summaries.add(given)?,
            Key::Diff | Key::DiffTable | Key::DiffColumn | Key::DiffThreshold | Key::QueryDiffTables => {
                self.diff.take(given)?
            }
            Key::CallTrace => self.traces_calls = true,
            Key::Xml => self.format = Format::Xml,
            Key::Output => self.output = Some(given.path()?),
            Key::SummaryFile => self.saves_analysis = true,
            Key::PrintMarks => self.prints_marks = true,
            Key::SymbolPath => {
                let (folders, servers) = symbol_folders(given.raw());
                if !servers.is_empty() {
                    return Err(given.refused(
                        "symbol servers are not used. Fetch the debug files, and name their folder",
                    ));
                }
                self.symbol_paths.extend(folders);
            }
            Key::DebugSymPath => self.shows_search = true,
            Key::PackSymbols => self.packs = true,
            Key::ClearPackedSymbols => self.clears = true,
            Key::StartTime => self.filter.from = Some(Bound::Time(nanoseconds(given, given.text()?)?)),
            Key::EndTime => self.filter.to = Some(Bound::Time(nanoseconds(given, given.text()?)?)),
            Key::MsFilter => {
                let [start, duration] = given.list(',')?[..] else {
                    return Err(given.bad("it needs two numbers"));
                };
                let (start, duration) = (nanoseconds(given, start)?, nanoseconds(given, duration)?);
                self.filter.from = Some(Bound::Time(start));
                self.filter.to = Some(Bound::Time(start.saturating_add(duration)));
            }
            Key::Process => self.keep_process(given, given.text()?)?,
            Key::Thread => {
                let fields = given.fields(',', 2)?;
                self.filter.threads = vec![given.number::<u32>(fields.first().unwrap_or(&""))?.to_string()];
                fields.iter().skip(1).try_for_each(|pid| self.keep_process(given, pid))?;
            }
            Key::JustMyCode => {
                let sides = given.list(',')?.into_iter().filter(|side| !side.is_empty());
                let sides = sides.map(|side| given.choice(side, &[("caller", true), ("callee", false)]));
                let is_caller: Vec<bool> = sides.collect::<Result<_, _>>()?;
                self.filter.just_my_code = true;
                self.filter.neighbours =
                    Neighbours { callers: is_caller.contains(&true), callees: is_caller.contains(&false) };
            }
        }
        Ok(())
    }

    fn keep_process(&mut self, given: &Given<Key>, pid: &str) -> Result<(), LineError> {
        let pid = given.number::<u32>(pid)?.to_string();
        if self.filter.processes.iter().any(|other| *other != pid) {
            return Err(LineError::Combination(
                "/Process and /Thread name different processes. Leave out one".into(),
            ));
        }
        self.filter.processes = vec![pid];
        Ok(())
    }

    /// Where a file goes whose name ends so.
    pub fn destination(&self, ending: &str) -> PathBuf {
        let stem = Path::new(self.file.file_stem().unwrap_or_default());
        let is_folder = |path: &Path| path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let mut name = match &self.output {
            None => stem.as_os_str().to_owned(),
            Some(folder) if is_folder(folder) => folder.join(stem).into(),
            Some(base) => base.into(),
        };
        name.push(ending);
        name.into()
    }
}

/// The folders of a list like `_NT_SYMBOL_PATH`, and apart from them its entries for servers.
pub fn symbol_folders(list: &OsStr) -> (Vec<PathBuf>, Vec<String>) {
    let (mut folders, mut servers) = (Vec::new(), Vec::new());
    for entry in list.as_bytes().split(|&byte| byte == b';').map(<[u8]>::trim_ascii) {
        let entry = entry.strip_prefix(b"\"").unwrap_or(entry);
        let entry = OsStr::from_bytes(entry.strip_suffix(b"\"").unwrap_or(entry));
        match entry.to_string_lossy() {
            text if text.contains('*') || text.contains("://") => servers.push(text.into_owned()),
            text if text.is_empty() => {}
            _ => folders.push(entry.into()),
        }
    }
    (folders, servers)
}

fn nanoseconds(given: &Given<Key>, text: &str) -> Result<u64, LineError> {
    match given.number::<f64>(text)? {
        ms if ms.is_finite() && ms >= 0.0 => Ok((ms * 1e6).round() as u64),
        _ => Err(given.bad(format!("{text} is not a time in milliseconds"))),
    }
}

fn check_comparison(line: &Line<Key>) -> Result<(), LineError> {
    use Key::*;
    let of_one_profile = [
        CallTrace,
        SummaryFile,
        PrintMarks,
        SymbolPath,
        DebugSymPath,
        PackSymbols,
        ClearPackedSymbols,
        Process,
        Thread,
    ];
    match line.flags.iter().find(|given| of_one_profile.contains(&given.key)) {
        Some(given) => Err(LineError::Combination(format!(
            "/{} is about one profile, so it does not go with a comparison. Leave it out",
            given.name()
        ))),
        None => check_time_range(line),
    }
}

/// Refuses a flag that nothing else on the line would use.
fn check_combination(line: &Line<Key>) -> Result<(), LineError> {
    use Key::*;
    let refuse = |sentence: String| Err(LineError::Combination(sentence));
    let has_any = |keys: &[Key]| keys.iter().any(|&key| line.has(key));
    if !has_any(&[Summary, CallTrace, SummaryFile, PrintMarks, DebugSymPath, PackSymbols, ClearPackedSymbols])
    {
        return refuse(
            "there is nothing to do. Add /Summary:All to write the summaries, or see the profile with `vesper report`".into(),
        );
    }
    for given in &line.flags {
        let is_filter =
            TIME_FILTERS.contains(&given.key) || [Process, Thread, JustMyCode].contains(&given.key);
        let (users, names): (&[Key], _) = match given.key {
            _ if is_filter && line.has(SummaryFile) => {
                return refuse(format!(
                    "/SummaryFile saves the whole run, so it does not go with /{}. Filter when you read the .vsps file",
                    given.name()
                ));
            }
            DiffTable | DiffColumn | DiffThreshold => (&[Diff], "/Diff"),
            Xml | Thread | JustMyCode => (&[Summary, CallTrace], "/Summary"),
            Output => (&[Summary, CallTrace, SummaryFile], "/Summary or /SummaryFile"),
            StartTime | EndTime | MsFilter | Process => {
                (&[Summary, CallTrace, PrintMarks], "/Summary or /PrintMarks")
            }
            SymbolPath => (
                &[Summary, CallTrace, SummaryFile, DebugSymPath, PackSymbols, ClearPackedSymbols],
                "/Summary or /PackSymbols",
            ),
            _ => continue,
        };
        if !has_any(users) {
            return refuse(format!(
                "/{} has no use without {names}. Add that, or leave it out",
                given.name()
            ));
        }
    }
    check_time_range(line)
}

fn check_time_range(line: &Line<Key>) -> Result<(), LineError> {
    match line.has(Key::MsFilter) && (line.has(Key::StartTime) || line.has(Key::EndTime)) {
        true => Err(LineError::Combination(
            "/MsFilter sets both ends of the time range, so leave out /StartTime and /EndTime".into(),
        )),
        false => Ok(()),
    }
}
