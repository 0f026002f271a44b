//! The native files that run a .NET program. Probes there would only cost time.

use vesper_profile::is_dotnet_system;

use crate::original::Original;

/// A line of tracing in `dotnet`, in a program's own launcher and in a single-file one, but not in hosts that users write.
const LAUNCHERS_TEXT: &[u8] = b"Invoking fx resolver [%s]";
const MOST_CONSTANTS: u64 = 4 << 20;

pub(crate) fn is_launcher(program: &Original) -> bool {
    let constants = || {
        let image = program.image().ok()?;
        let section = image.section(".rodata")?;
        let addresses = section.addresses();
        (addresses.end.0 - addresses.start.0 <= MOST_CONSTANTS).then(|| image.section_data(section).ok())?
    };
    constants().is_some_and(|bytes| memchr::memmem::find(&bytes, LAUNCHERS_TEXT).is_some())
}

/// An installation under a prefix of its own, as `PREFIX/lib/dotnet`, also has its ICU and its C++ library there.
pub(crate) fn is_its_library(library: &Original) -> bool {
    is_dotnet_system(&library.real_path)
        || library.rights.lend(|| library.real_path.with_file_name("dotnet").join("host/fxr").is_dir())
}
