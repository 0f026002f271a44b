mod dotnet;
mod report;
pub mod running;
mod scratch;

pub use dotnet::Dotnet;
pub use report::Report;
pub use scratch::{Finished, Scratch, finish};

/// Whether these tools are installed. With `CI=true` a missing one fails the test instead of skipping it.
pub fn have(tools: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let installed = |tool: &str| std::env::split_paths(&path).any(|folder| folder.join(tool).exists());
    let Some(missing) = tools.iter().find(|tool| !installed(tool)) else { return true };
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{missing} is missing; scripts/test installs it");
    eprintln!("skipped: {missing} is missing");
    false
}
