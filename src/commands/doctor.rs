use std::io::Write;
use std::process::ExitCode;

use vesper_sampler::machine::{self, Check};

pub fn run() -> anyhow::Result<ExitCode> {
    let checks = machine::examine();
    let width = checks.iter().map(|check| check.subject.len()).max().unwrap_or(0);
    let mut text = String::new();
    for Check { subject, outcome } in checks {
        text += &match outcome {
            Ok(how) => format!("{subject:width$}  yes  {how}\n"),
            Err(obstacle) => format!(
                "{subject:width$}  no   {}\n{:width$}       remedy: {}\n",
                obstacle.cause, "", obstacle.remedy
            ),
        };
    }
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
