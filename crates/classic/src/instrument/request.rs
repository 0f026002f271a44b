use std::path::PathBuf;

use vesper_instrumenter::{Insertion, Position, Selection, Side};
use vesper_protocol::api::Control;
use vesper_protocol::switch::Level;
use vesper_spec::Spec;

use super::Key;
use crate::{Given, Line, LineError};

const POSITIONS: [(&str, Position); 4] = [
    ("Before", Position::Before),
    ("Top", Position::Top),
    ("Bottom", Position::Bottom),
    ("After", Position::After),
];
const SIDES: [(&str, Side); 2] = [("Inside", Side::Inside), ("Outside", Side::Outside)];
const LEVELS: [(&str, Level); 3] =
    [("Thread", Level::Thread), ("Process", Level::Process), ("Global", Level::Session)];

#[derive(Debug, Default)]
pub struct Request {
    pub files: Vec<PathBuf>,
    pub output_folder: Option<PathBuf>,
    /// No spec in it has alternatives.
    pub selection: Selection,
    pub only_lists: bool,
    pub is_verbose: bool,
    pub silenced: Silenced,
}

/// What `/NoWarn` names.
#[derive(Debug, Default)]
pub struct Silenced {
    all: bool,
    numbers: Vec<u16>,
}

impl Silenced {
    pub fn includes(&self, number: Option<u16>) -> bool {
        self.all || number.is_some_and(|number| self.numbers.contains(&number))
    }
}

pub fn request(line: &Line<Key>, notes: &mut Vec<String>) -> Result<Request, LineError> {
    if line.files.is_empty() {
        return Err(LineError::Combination(
            "VSInstr needs a file: the program or library to instrument".into(),
        ));
    }
    let level = line.find(Key::Control).map(|given| given.choice(given.text()?, &LEVELS)).transpose()?;
    let level = level.unwrap_or(Level::Thread);
    let mut request = Request { files: line.files.clone(), ..Request::default() };
    let selection = &mut request.selection;
    selection.include_small = true;
    for given in &line.flags {
        match given.key {
            Key::OutputPath => request.output_folder = Some(given.path()?),
            Key::Include => selection.include.extend(specs(given, given.text()?)?),
            Key::Exclude => selection.exclude.extend(specs(given, given.text()?)?),
            Key::ExcludeSmallFuncs => selection.include_small = false,
            Key::DumpFuncs => request.only_lists = true,
            Key::Control => {}
            Key::Start | Key::Suspend => {
                let (side, functions) = halves(given)?;
                let side = given.choice(side, &SIDES)?;
                let pair = if given.key == Key::Start { Insertion::start } else { Insertion::suspend };
                selection
                    .insertions
                    .extend(specs(given, functions)?.into_iter().flat_map(|spec| pair(side, spec, level)));
            }
            Key::Only(call) => {
                let (position, functions) = halves(given)?;
                selection.insertions.extend(singles(
                    given,
                    position,
                    functions,
                    Control::Switch(call, level),
                )?);
            }
            Key::Mark => {
                // The spec may hold commas.
                let (position, rest) = halves(given)?;
                let (functions, id) = rest.rsplit_once(',').ok_or_else(|| given.bad("a part is missing"))?;
                selection.insertions.extend(singles(
                    given,
                    position,
                    functions,
                    Control::Mark(given.mark_id(id)?),
                )?);
            }
            Key::NoWarn => silence(given, &mut request.silenced)?,
            Key::Verbose => request.is_verbose = true,
        }
    }
    let moves_a_switch = selection.insertions.iter().any(|of| matches!(of.control, Control::Switch(..)));
    if line.has(Key::Control) && !moves_a_switch && !request.only_lists {
        notes.push("/Control has no effect: no call that moves a switch is inserted".into());
    }
    let idle =
        line.flags.iter().filter(|given| !matches!(given.key, Key::DumpFuncs | Key::NoWarn | Key::Verbose));
    let idle: Vec<_> = idle.map(Given::to_string).collect();
    if request.only_lists && !idle.is_empty() {
        notes.push(format!(
            "/DumpFuncs lists every function and writes nothing, so these have no effect: {}",
            idle.join(" ")
        ));
    }
    Ok(request)
}

fn halves(given: &Given<Key>) -> Result<(&str, &str), LineError> {
    match given.fields(',', 2)?[..] {
        [first, rest] => Ok((first, rest)),
        _ => Err(given.bad("a part is missing")),
    }
}

/// No function's name holds a quote.
fn specs(given: &Given<Key>, text: &str) -> Result<Vec<Spec>, LineError> {
    let spec: Spec = text.replace('"', "").parse().map_err(|error| given.bad(error))?;
    Ok(spec.alternatives().collect())
}

fn singles(
    given: &Given<Key>,
    position: &str,
    functions: &str,
    control: Control,
) -> Result<Vec<Insertion>, LineError> {
    let position = given.choice(position, &POSITIONS)?;
    Ok(specs(given, functions)?
        .into_iter()
        .map(|function| Insertion { position, function, control })
        .collect())
}

fn silence(given: &Given<Key>, silenced: &mut Silenced) -> Result<(), LineError> {
    silenced.all |= !given.has_value();
    for item in given.text()?.split([';', ',']).filter(|item| !item.trim().is_empty()) {
        match given.number(item.trim().to_ascii_uppercase().trim_start_matches("VSP"))? {
            number @ 2000..3000 => silenced.numbers.push(number),
            _ => return Err(given.bad("warnings have numbers from 2000 to 2999")),
        }
    }
    Ok(())
}
