//! `vesper view`.

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::Context;
use vesper_viewer::{Explorer, Profiles, Server, SourceFolders};

use super::record;
use super::report::working_folder;
use crate::messages::{eprintln, println};

#[derive(clap::Args)]
pub struct Arguments {
    /// The profiles to show [default: the Explorer, with this folder's targets and profiles]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Open on the first FILE's comparison with this profile
    #[arg(long, value_name = "FILE", requires = "files")]
    baseline: Option<PathBuf>,
    /// Listen on this port of 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "PORT", default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Print the address, and open no browser
    #[arg(long)]
    no_browser: bool,
    /// Another folder from which the page may show source; can be repeated
    #[arg(long, value_name = "DIR")]
    source_path: Vec<PathBuf>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let profiles = Profiles::new(SourceFolders::new(working_folder(), &arguments.source_path)?);
    let mut ids = Vec::new();
    for file in arguments.files.iter().chain(&arguments.baseline) {
        let id = profiles.add(&std::path::absolute(file)?);
        profiles.load(id)?;
        ids.push(id);
    }
    let server = Server::bind(arguments.port).with_context(|| {
        format!("cannot listen on port {}. Choose another with --port, or leave that out", arguments.port)
    })?;
    let place = match ids[..] {
        [first, .., baseline] if arguments.baseline.is_some() => first.address_against(baseline),
        [first, ..] => first.address(),
        [] => String::new(),
    };
    println!("{}{place}", server.address());
    let is_opened =
        !arguments.no_browser && open_browser(&format!("{}{place}", server.address_for_one_use()));
    match forwarding_command(server.port()).filter(|_| !is_opened) {
        Some(command) => {
            eprintln!("On your own machine, run this, and then open the address above:\n  {command}")
        }
        None if is_opened => eprintln!("Opening that address in your browser."),
        None => eprintln!("Open that address in a browser on this machine."),
    }
    eprintln!("Ctrl-C stops the viewer.");
    let explorer =
        Explorer::new(env::current_dir()?, env::current_exe()?, record::Arguments::as_keys(), &profiles);
    server.run(&profiles, explorer.routes(), Explorer::interruption())?;
    explorer.close().iter().for_each(|news| record::say(news));
    Ok(ExitCode::SUCCESS)
}

/// `BROWSER` is heeded over SSH too, where an editor sets it to a program that reaches the user's own.
fn open_browser(address: &str) -> bool {
    let given = |name| env::var_os(name).filter(|value| !value.is_empty());
    let has_desktop =
        given("SSH_CONNECTION").is_none() && given("DISPLAY").or(given("WAYLAND_DISPLAY")).is_some();
    let named = given("BROWSER").unwrap_or_default();
    let mut browsers = env::split_paths(&named).chain(has_desktop.then(|| "xdg-open".into()));
    browsers.any(|browser| {
        let mut command = Command::new(browser);
        command.arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // Ctrl-C is for the viewer alone.
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.spawn().map(|mut child| std::thread::spawn(move || child.wait())).is_ok()
    })
}

fn forwarding_command(port: u16) -> Option<String> {
    let connection = env::var("SSH_CONNECTION").ok()?;
    let mut server = connection.split_whitespace().skip(2);
    let host = server.next()?;
    let ssh_port =
        server.next().filter(|&port| port != "22").map(|port| format!(" -p {port}")).unwrap_or_default();
    let user = env::var("USER").map(|user| format!("{user}@")).unwrap_or_default();
    Some(format!("ssh -N -L {port}:127.0.0.1:{port}{ssh_port} {user}{host}"))
}
