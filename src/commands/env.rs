use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, anyhow};
use vesper_instrumenter::dotnet::{self, Shell};
use vesper_instrumenter::on_disk::install_lastingly;
use vesper_protocol::message::{MEMORY_VARIABLE, SESSION_VARIABLE};
use vesper_render::printable;

#[derive(clap::Args)]
pub struct Arguments {
    /// The form of the lines: sh, fish or systemd [default: sh, or fish when fish runs the command]
    #[arg(long, value_name = "NAME")]
    pub shell: Option<Shell>,

    /// Print the lines that remove the variables
    #[arg(long)]
    pub off: bool,

    /// Have the programs record their objects in place of their calls, also for a session that starts after them
    #[arg(long, conflicts_with = "off")]
    pub memory: bool,

    /// Have the programs join this session [default: $VESPER_SESSION, or default]
    #[arg(long, value_name = "NAME", conflicts_with = "off")]
    pub session: Option<String>,
}

pub enum Remark {
    Note(String),
    Warning(String),
}

type Variables = Vec<(String, Option<String>)>;

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let typed: Vec<_> = env::args_os().skip(1).collect();
    for remark in print(arguments, "vesper", &typed)? {
        let (label, text) = match &remark {
            Remark::Note(text) => ("", text),
            Remark::Warning(text) => ("warning: ", text),
        };
        writeln!(io::stderr(), "vesper: {label}{}", printable(text)).ok();
    }
    Ok(ExitCode::SUCCESS)
}

/// `command` and `typed` are the line that the user gave, to be shown inside `eval`.
pub fn print(arguments: Arguments, command: &str, typed: &[OsString]) -> anyhow::Result<Vec<Remark>> {
    let shell = arguments.shell.unwrap_or_else(calling_shell);
    // A service inherits nothing from here.
    let inherited = |name: &str| env::var_os(name).filter(|_| shell != Shell::Systemd);
    let mut remarks = Vec::new();
    let mut variables =
        if arguments.off { off(inherited, &mut remarks) } else { on(inherited, &mut remarks)? };
    let memory = MEMORY_VARIABLE.to_string_lossy();
    if arguments.memory || inherited(&memory).is_some() || arguments.off && shell == Shell::Systemd {
        variables.push((memory.into(), arguments.memory.then(|| "1".into())));
    }
    let name = SESSION_VARIABLE.to_string_lossy();
    let own_session = env::var(&*name).ok().filter(|_| shell == Shell::Systemd && !arguments.off);
    variables.extend(arguments.session.or(own_session).map(|session| (name.into(), Some(session))));
    io::stdout().write_all(shell.lines(&variables).as_bytes()).context("cannot write the lines")?;

    let line = typed.iter().fold(command.to_owned(), |line, word| line + " " + &word.to_string_lossy());
    let nothing_changed = "these lines have changed nothing yet, as no program can set its shell's variables";
    remarks.extend(match shell {
        Shell::Systemd => Some(Remark::Note(
            "these lines are for a unit, not a shell: add them with `systemctl edit NAME`, and restart the service".into(),
        )),
        _ if !io::stdout().is_terminal() => None,
        Shell::Sh => Some(Remark::Note(format!("{nothing_changed}. Run: eval \"$({line})\""))),
        Shell::Fish => Some(Remark::Note(format!("{nothing_changed}. Run: eval ({line})"))),
    });
    Ok(remarks)
}

fn on(
    inherited: impl Fn(&str) -> Option<OsString> + Copy,
    remarks: &mut Vec<Remark>,
) -> anyhow::Result<Variables> {
    let (runtime, place_warning) = install_lastingly();
    let runtime =
        runtime.ok_or_else(|| anyhow!("{}", printable(&place_warning.clone().unwrap_or_default())))?;
    let (variables, rival_warning) = dotnet::variables(&runtime, inherited);
    let afterwards = |name: &str| {
        let set = variables.iter().find(|(set, _)| set == name);
        set.map(|(_, value)| value.clone()).or_else(|| inherited(name))
    };
    let obstacle = dotnet::why_not_loaded(afterwards)
        .map(|why| format!("Programs will not be recorded, because {why}."));
    remarks.extend([place_warning, rival_warning, obstacle].into_iter().flatten().map(Remark::Warning));
    let as_text = |(name, value): (OsString, OsString)| {
        let value = value
            .into_string()
            .ok()
            .context("the runtime's path is not UTF-8, which .NET needs. Set XDG_DATA_HOME")?;
        Ok((name.to_string_lossy().into_owned(), Some(value)))
    };
    variables.into_iter().map(as_text).collect()
}

fn off(inherited: impl Fn(&str) -> Option<OsString>, remarks: &mut Vec<Remark>) -> Variables {
    let (variables, rival_warning) = dotnet::variables(Path::new(""), inherited);
    if rival_warning.is_some() {
        remarks.push(Remark::Note("the variables are another profiler's, so they stay as they are".into()));
        return Vec::new();
    }
    variables.into_iter().map(|(name, _)| (name.to_string_lossy().into_owned(), None)).collect()
}

/// `SHELL` would mislead a script for sh whose user logs in with fish.
fn calling_shell() -> Shell {
    let name = fs::read_to_string(format!("/proc/{}/comm", std::os::unix::process::parent_id()));
    if name.is_ok_and(|name| name.trim_end() == "fish") { Shell::Fish } else { Shell::Sh }
}
