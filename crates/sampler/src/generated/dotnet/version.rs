//! What differs between versions of the runtime, in the few records that Vesper reads.

use vesper_assembly::IlMapFormat;
use vesper_profile::Notice;

const KNOWN: std::ops::RangeInclusive<u32> = 8..=10;

/// The major version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    /// From the stamp in the runtime's data.
    pub fn find(data: &[u8]) -> Option<Version> {
        const STAMP: &[u8] = b"@(#)Version ";
        let text = &data[memchr::memmem::find(data, STAMP)? + STAMP.len()..];
        str::from_utf8(text.split(|&byte| byte == b'.').next()?).ok()?.parse().ok().map(Version)
    }

    pub fn doubt(self) -> Option<Notice> {
        (!KNOWN.contains(&self.0)).then(|| {
            Notice::warning(format!(
                "Vesper knows .NET {} to {}. Under .NET {}, methods may lack names or lines.",
                KNOWN.start(),
                KNOWN.end(),
                self.0
            ))
        })
    }

    /// Before .NET 8 a token was split differently, and would be read as another method's.
    pub fn has_readable_tokens(self) -> bool {
        self.0 >= 8
    }

    /// In a `DynamicMethodDesc`.
    pub fn dynamic_name_offset(self) -> u64 {
        if self.0 >= 9 { 32 } else { 24 }
    }

    /// In a `MethodTable`'s first word.
    pub fn collectible_flag(self) -> u32 {
        if self.0 >= 9 { 0x0020_0000 } else { 0x1000_0000 }
    }

    /// Whether a `MethodTable` names the module that loaded the type, which for a generic one may not define it.
    pub fn names_loader_module(self) -> bool {
        self.0 < 9
    }

    /// In a `Module`.
    pub fn module_name_offset(self) -> Option<u64> {
        KNOWN.contains(&self.0).then_some(if self.0 >= 10 { 192 } else { 264 })
    }

    pub fn il_map_format(self) -> Option<IlMapFormat> {
        KNOWN.contains(&self.0).then_some(if self.0 >= 10 {
            IlMapFormat::Packed
        } else {
            IlMapFormat::Nibbles
        })
    }

    /// Where a `PatchpointInfo` has its number of locals. Five further numbers follow, and one for each local.
    pub fn patchpoint_count_offset(self) -> u64 {
        if self.0 >= 10 { 16 } else { 8 }
    }
}
