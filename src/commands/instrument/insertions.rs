use anyhow::ensure;
use vesper_instrumenter::{Insertion, Position, Side};
use vesper_protocol::api::{Call, Control};
use vesper_protocol::switch::Level;
use vesper_spec::Spec;

/// The flags that put calls of the control API into a file.
#[derive(clap::Args)]
pub struct InsertionArguments {
    /// Switch recording on while these functions run, and off afterwards; can be repeated
    #[arg(long, value_name = "SPEC")]
    start: Vec<Spec>,

    /// Suspend recording while these functions run; can be repeated
    #[arg(long, value_name = "SPEC")]
    suspend: Vec<Spec>,

    /// Insert one call. POSITION is before, top, bottom or after; CALL is start, stop, suspend, resume or
    /// mark:ID; can be repeated
    #[arg(long, value_name = "POSITION,CALL,SPEC", value_parser = parse_insertion)]
    insert: Vec<Insertion>,

    /// Whose switch the inserted calls move [default: thread]
    #[arg(long, value_name = "LEVEL")]
    control: Option<Scope>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scope {
    Thread,
    Process,
    Session,
}

impl InsertionArguments {
    pub fn into_insertions(self) -> anyhow::Result<Vec<Insertion>> {
        let level = match self.control {
            None | Some(Scope::Thread) => Level::Thread,
            Some(Scope::Process) => Level::Process,
            Some(Scope::Session) => Level::Session,
        };
        // Outside, so that a started function's own call is counted, and a suspended one's is not.
        let starts = self.start.into_iter().flat_map(|spec| Insertion::start(Side::Outside, spec, level));
        let suspends =
            self.suspend.into_iter().flat_map(|spec| Insertion::suspend(Side::Outside, spec, level));
        let singles = self.insert.into_iter().map(|insertion| match insertion.control {
            Control::Switch(call, _) => Insertion { control: Control::Switch(call, level), ..insertion },
            Control::Mark(_) => insertion,
        });
        let insertions: Vec<_> = starts.chain(suspends).chain(singles).collect();
        ensure!(
            self.control.is_none() || insertions.iter().any(|of| matches!(of.control, Control::Switch(..))),
            "--control has no call to apply to. Add --start, --suspend or an --insert that is not a mark"
        );
        Ok(insertions)
    }
}

/// The spec comes last, since it may hold commas.
fn parse_insertion(text: &str) -> Result<Insertion, String> {
    let [position, call, spec] = text.splitn(3, ',').map(str::trim).collect::<Vec<_>>()[..] else {
        return Err("it takes three parts, as in top,mark:1,checkout".into());
    };
    let position = match position {
        "before" => Position::Before,
        "top" => Position::Top,
        "bottom" => Position::Bottom,
        "after" => Position::After,
        _ => return Err("the position is before, top, bottom or after".into()),
    };
    let switch = |call| Control::Switch(call, Level::Thread);
    let control = match (call, call.strip_prefix("mark:").map(str::parse::<i32>)) {
        ("start", _) => switch(Call::Start),
        ("stop", _) => switch(Call::Stop),
        ("suspend", _) => switch(Call::Suspend),
        ("resume", _) => switch(Call::Resume),
        (_, Some(Ok(id @ 1..))) => Control::Mark(id.unsigned_abs()),
        (_, Some(_)) => return Err(format!("a mark's id is a number from 1 to {}", i32::MAX)),
        (_, None) => return Err("the call is start, stop, suspend, resume or mark:ID".into()),
    };
    Ok(Insertion { position, control, function: spec.parse::<Spec>().map_err(|error| error.to_string())? })
}
