//! `vesper run` builds a target of `vesper.toml`, and then becomes `vesper record`.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::process::{ExitCode, Stdio};

use anyhow::{anyhow, bail};
use vesper_project::{Launch, Project, Target, words};
use vesper_render::printable;

use super::record::{self, OWN_FAILURE, say};
use super::session::shortened;

#[derive(clap::Args)]
#[command(override_usage = "vesper run [TARGET] [OPTION OF RECORD]...\n       vesper run --list [TARGET]")]
pub struct Arguments {
    /// List the targets and their past profiles, newest first, and run nothing
    #[arg(long)]
    list: bool,

    /// A target's name, unless there is only one; then any options of record, which win over its keys
    #[arg(value_name = "TARGET", trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> ExitCode {
    run_or_list(arguments).unwrap_or_else(|error| {
        say(&error.to_string());
        ExitCode::from(OWN_FAILURE)
    })
}

fn run_or_list(Arguments { list, words: mut options }: Arguments) -> anyhow::Result<ExitCode> {
    let (here, keys) = (std::env::current_dir()?, record::Arguments::as_keys());
    let project = Project::find(&here, &keys)?;
    let has_name = options.first().is_some_and(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let name = has_name.then(|| options.remove(0).display().to_string());
    if list || options == ["--list"] {
        match (&name, &project.targets[..]) {
            (None, all @ [_, ..]) => all.iter().for_each(|target| print(&project, target)),
            _ => print(&project, project.target(name.as_deref())?),
        }
        return Ok(ExitCode::SUCCESS);
    }

    let target = project.target(name.as_deref())?.with_options(&options, &keys)?;
    for key in target.left_out(&keys) {
        let (methods, method) = (key.methods.join(" or "), target.method(&keys));
        say(&format!(
            "`{}` is left out, since it is for the method {methods} and this run's is {method}",
            key.name
        ));
    }
    let launch = Launch::new(&project, &target);
    build(&launch)?;
    let cause = launch.record(&std::env::current_exe()?, &here)?.exec();
    Err(anyhow!("cannot start the recording: {cause}"))
}

/// Standard input and output are the target's alone.
fn build(launch: &Launch) -> anyhow::Result<()> {
    for (words, mut command) in launch.builds() {
        let (tool, line) = (&words[0], words::join(words));
        say(&format!("building: {line}"));
        match command.stdin(Stdio::null()).stdout(io::stderr()).status() {
            Ok(status) if status.success() => {}
            Ok(status) => {
                bail!("the build failed ({status}), so nothing was recorded. Mend it, or change `build`")
            }
            Err(error) if error.kind() == ErrorKind::NotFound && launch.is_built() => {
                say(&format!(
                    "warning: {tool} was not found, so the program is recorded as it was last built"
                ));
                break;
            }
            Err(error) => {
                bail!("cannot run {tool} to build the target: {error}. Install it, or change `build`")
            }
        }
    }
    Ok(())
}

fn print(project: &Project, target: &Target) {
    let properties = target.properties();
    let subject = ["process", "pid"].iter().find_map(|key| Some(format!("{key} {}", properties.get(key)?)));
    let subject = subject.or_else(|| properties.get("command").cloned()).unwrap_or_default();
    let profiles = project.profiles_of(target).into_iter().map(|profile| {
        let method = profile.run().map_or("unreadable", |run| run.method().name());
        let time = humantime::format_rfc3339_seconds(profile.modified);
        format!("    {time}  {method:10}  {}", shortened(&profile.path).display())
    });
    for line in std::iter::once(format!("{}: {subject}", target.name())).chain(profiles) {
        // A reader that has had enough is no error.
        let _ = writeln!(io::stdout(), "{}", printable(&line));
    }
}
