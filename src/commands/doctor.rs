pub fn run() -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("not built yet")
}
