mod insertions;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use vesper_instrumenter::Selection;
use vesper_instrumenter::on_disk::{self, Account, DiskError, Fate, Instrumented, Listed, Listing};
use vesper_protocol::api::{Call, Control};
use vesper_render::{printable, shell_word};

use self::insertions::InsertionArguments;
use super::selection::SelectionArguments;
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// Programs and shared libraries. Each is replaced, and its original kept as FILE.orig. A .NET assembly stays as
    /// it is, and its selection is recorded as FILE.vesper
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Write the results here, and leave the files alone
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    /// Print each function and whether it gets probes, and change nothing
    #[arg(long, conflicts_with = "output_dir")]
    list: bool,

    /// Put each FILE.orig back, or remove FILE.vesper
    #[arg(long, conflicts_with_all = ["output_dir", "list", "SelectionArguments", "InsertionArguments"])]
    undo: bool,

    #[command(flatten)]
    selection: SelectionArguments,

    #[command(flatten)]
    insertions: InsertionArguments,
}

pub fn run(
    Arguments { files, output_dir, list, undo, selection, insertions }: Arguments,
) -> anyhow::Result<ExitCode> {
    let selection = Selection { insertions: insertions.into_insertions()?, ..selection.into_selection() };
    if undo {
        on_disk::undo(&files, &mut |path| say(&format!("Restored {}.", path.display())))
            .map_err(for_terminal)?;
    } else if list {
        let progress = Progress::new();
        let listings = on_disk::list(&files, &selection, &mut |step| progress.show(printable(step)));
        drop(progress);
        match print_listings(&listings.map_err(for_terminal)?) {
            // The reader has seen enough, as `head` has.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            printed => printed.context("cannot write the list")?,
        }
    } else {
        instrument(&files, output_dir.as_deref(), &selection).map_err(for_terminal)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn instrument(files: &[PathBuf], folder: Option<&Path>, selection: &Selection) -> Result<(), DiskError> {
    let (progress, mut outcomes) = (Progress::new(), Vec::new());
    let mut show = |step: &str| progress.show(printable(step));
    let result =
        on_disk::instrument(files, folder, selection, &mut show, &mut |outcome| outcomes.push(outcome));
    drop(progress);
    for Instrumented { path, account, backup, selection_file, warnings, .. } in &outcomes {
        let kept = backup.as_ref().map(|backup| format!(" The original is {}.", backup.display()));
        let kept = kept.or(selection_file.as_deref().map(|file| format!(" {}", only_recorded(file))));
        say(&match account {
            Some(account) => format!("{}: {}.{}", path.display(), tally(account), kept.unwrap_or_default()),
            None => format!("{}: no function is selected, so it was left alone.", path.display()),
        });
        for warning in warnings {
            writeln!(io::stderr(), "vesper: warning: {}", printable(warning)).ok();
        }
    }
    result.map(|()| say_what_next(&outcomes, folder, selection))
}

fn say_what_next(outcomes: &[Instrumented], folder: Option<&Path>, selection: &Selection) {
    let changed = || outcomes.iter().filter(|outcome| outcome.account.is_some());
    let program = outcomes.iter().find(|outcome| outcome.is_program);
    let program = program.map_or("PROGRAM".into(), |program| {
        let host = if program.selection_file.is_some() { "dotnet " } else { "" };
        format!("{host}{}", shell_word(&program.path))
    });
    let search =
        folder.filter(|_| changed().any(|outcome| !outcome.is_program && outcome.selection_file.is_none()));
    let search = search.map(|folder| format!("LD_LIBRARY_PATH={} ", shell_word(folder))).unwrap_or_default();
    let starts = selection.insertions.iter().any(|of| matches!(of.control, Control::Switch(Call::Start, _)));
    let paused = if starts { " --paused" } else { "" };
    say(&format!("Next: {search}vesper record --method instrument{paused} -- {program}"));
    if changed().any(|outcome| outcome.selection_file.is_some()) {
        say("In a session: start the program after eval \"$(vesper env)\"");
    }
    if folder.is_none() {
        let files: Vec<_> = changed().map(|outcome| shell_word(&outcome.path)).collect();
        say(&format!("Undo: vesper instrument --undo {}", files.join(" ")));
    }
}

pub fn only_recorded(selection_file: &Path) -> String {
    format!(
        "The assembly is unchanged, since .NET adds the probes as it runs; the selection is recorded in {}.",
        selection_file.display()
    )
}

pub fn print_listings(listings: &[Listing]) -> io::Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    for (index, Listing { path, is_instrumented, account, functions }) in listings.iter().enumerate() {
        let (gap, state) =
            (if index == 0 { "" } else { "\n" }, if *is_instrumented { " (instrumented)" } else { "" });
        writeln!(output, "{gap}{}{state}: {}", printable(&path.to_string_lossy()), tally(account))?;
        let width = functions.last().map_or(0, |last| format!("{:#x}", last.address).len());
        for Listed { address, name, fate } in functions {
            let (fate, reason) = match fate {
                Fate::Probed => ("probed", String::new()),
                Fate::Small => ("small", String::new()),
                Fate::Excluded => ("excluded", String::new()),
                Fate::Unprobed(reason) => ("unprobed", format!("  (because {})", printable(reason))),
            };
            writeln!(output, "{address:#width$x}  {fate:8}  {}{reason}", printable(name))?;
        }
    }
    output.flush()
}

pub fn tally(account: &Account) -> String {
    let (probed, unprobed) = (account.probed.len(), account.unprobed.len());
    let others = [
        (account.small as usize, "small"),
        (account.excluded as usize, "excluded"),
        (unprobed, "unsafe to probe"),
    ];
    let others =
        others.iter().filter(|(count, _)| *count > 0).map(|(count, fate)| format!(", {count} {fate}"));
    format!("{probed} function{} probed{}", if probed == 1 { "" } else { "s" }, others.collect::<String>())
}

fn for_terminal(error: DiskError) -> anyhow::Error {
    anyhow!("{}", printable(&error.to_string()))
}

/// The files have changed by now, so a closed pipe is no failure.
fn say(line: &str) {
    writeln!(io::stdout(), "{}", printable(line)).ok();
}
