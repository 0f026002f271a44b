use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use vesper_render::{printable, shell_word};

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!("../../sdk/", $name)))),*] };
}

const SOURCES: [(&str, &[u8]); 11] = sources!(
    "dotnet/DataCollection.cs",
    "dotnet/Microsoft.VisualStudio.Profiler.csproj",
    "include/vesper.h",
    "include/VSPerf.h",
    "rust/Cargo.toml",
    "rust/src/guard.rs",
    "rust/src/level.rs",
    "rust/src/lib.rs",
    "rust/src/places.rs",
    "rust/src/runtime.rs",
    "rust/src/status.rs"
);
const PACKAGE: &str = include_str!("../../sdk/vesper.pc.in");

/// The compiler splits a linker option at commas, and the loader a search path at colons, where it also expands `$`.
const UNUSABLE: &[u8] = b",:$";

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write include/, lib/, rust/ and dotnet/. It is made if need be, and other files in it are left alone
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: Arguments) -> anyhow::Result<ExitCode> {
    let folder = std::path::absolute(&folder).context("cannot find the folder")?;
    let bytes = folder.as_os_str().as_bytes();
    if bytes.iter().any(|byte| UNUSABLE.contains(byte) || byte.is_ascii_control()) {
        bail!(
            "programs could not find their library in {}: a run path cannot hold a comma, a colon, a dollar sign \
             or a control character. Choose another folder",
            shown(&folder)
        );
    }
    let package = package(bytes);
    let made = [("lib/libvesper.so", vesper_embedded::RUNTIME), ("lib/pkgconfig/vesper.pc", &package)];
    for (name, contents) in SOURCES.into_iter().chain(made) {
        let path = folder.join(name);
        replace(&path, contents).with_context(|| format!("cannot write {}", shown(&path)))?;
    }
    let word = |name: &str| shell_word(&folder.join(name));
    write!(
        io::stdout(),
        "Wrote the SDK to {}\n\
         C and C++   export PKG_CONFIG_PATH={}\n\
         {:12}cc program.c $(pkg-config --cflags --libs vesper)\n\
         Rust        cargo add vesper --path {}\n\
         C#          dotnet add reference {}\n",
        shown(&folder),
        word("lib/pkgconfig"),
        "",
        word("rust"),
        word("dotnet/Microsoft.VisualStudio.Profiler.csproj")
    )?;
    Ok(ExitCode::SUCCESS)
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// pkg-config splits its values as a shell does.
fn package(prefix: &[u8]) -> Vec<u8> {
    let escaped =
        prefix.iter().flat_map(|&byte| b" '\"\\#".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    let text = PACKAGE.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    let (before, after) = text.split_once("@PREFIX@").expect("the template has a prefix");
    before.bytes().chain(escaped).chain(after.bytes()).collect()
}

/// By a rename, since running programs have the old library mapped. An unchanged file keeps its date, so that
/// nothing is rebuilt.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    if path.is_file() && fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(".vesper-")
        .permissions(Permissions::from_mode(0o644))
        .tempfile_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}
