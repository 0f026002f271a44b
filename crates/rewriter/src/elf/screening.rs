//! The reasons to refuse a file that show without a look at its code.

use object::{LittleEndian as LE, elf};
use vesper_protocol::probes::PT_VESPER;

use super::{Dynamic, Elf, Symbols, string_at};
use crate::Refusal;

const GO_SECTIONS: [&[u8]; 4] = [b".go.buildinfo", b".gopclntab", b".note.go.buildid", b".go_export"];

/// Before glibc 2.34, the last two hold parts of `dlopen`.
const SYSTEM_CORE: [&[u8]; 4] = [b"ld-linux-x86-64.so.2", b"libc.so.6", b"libdl.so.2", b"libpthread.so.0"];

const TELLTALE_SECTIONS: [(&[u8], &str); 5] = [
    (b"__managedcode", ".NET code compiled ahead of time"),
    (b"__rseq_cs", "code with restartable sequences"),
    (b"xray_instr_map", "LLVM XRay"),
    (b".llvm_stackmaps", "code with LLVM stack maps"),
    (b".llvm_faultmaps", "code with LLVM fault maps"),
];

const TELLTALE_SYMBOLS: [(&[u8], &str); 7] = [
    (b"caml_frametable", "native OCaml"),
    (b"caml_plugin_header", "native OCaml"),
    (b"coreclr_initialize", "the .NET runtime"),
    (b"mono_aot_file_info", "Mono code compiled ahead of time"),
    (b"gHotSpotVMStructs", "the HotSpot virtual machine"),
    (b"_kDartVmSnapshotInstructions", "a Dart snapshot"),
    (b"jl_image_pointers", "a Julia image"),
];

impl<'a> Elf<'a> {
    pub fn screen(&self) -> Result<Dynamic<'a>, Refusal> {
        if self.segment(elf::ProgramType(PT_VESPER)).is_some() {
            return Err(Refusal::AlreadyInstrumented);
        }
        if GO_SECTIONS.iter().any(|name| self.has_section(name)) {
            return Err(Refusal::Go);
        }
        let dynamic = Dynamic::parse(self)?;
        if dynamic.names(elf::DT_SONAME).any(|name| SYSTEM_CORE.contains(&name)) {
            return Err(Refusal::SystemCore);
        }
        self.check_loader(&dynamic)?;
        if dynamic.value(elf::DT_TEXTREL).is_some() || dynamic.has_flag(elf::DT_FLAGS, elf::DF_TEXTREL.0) {
            return Err(Refusal::TextRelocations);
        }
        if let Some((_, holder)) = TELLTALE_SECTIONS.iter().find(|(name, _)| self.has_section(name)) {
            return Err(Refusal::PrivateTables(holder));
        }
        dynamic.symbols.screen()?;
        self.segment(elf::PT_GNU_EH_FRAME).ok_or(Refusal::NoUnwindTables)?;
        Ok(dynamic)
    }

    fn has_section(&self, name: &[u8]) -> bool {
        self.sections.iter().any(|section| self.section_name(section) == name)
    }

    fn check_loader(&self, dynamic: &Dynamic) -> Result<(), Refusal> {
        let Some(segment) = self.segment(elf::PT_INTERP) else {
            let is_musl = |name: &[u8]| name == b"libc.so" || name.starts_with(b"libc.musl-");
            return match dynamic.is_program(self) {
                true => Err(Refusal::Static),
                false if dynamic.names(elf::DT_NEEDED).any(is_musl) => Err(Refusal::Musl),
                false => Ok(()),
            };
        };
        let path = String::from_utf8_lossy(string_at(self.bytes, segment.p_offset.get(LE)));
        match path.rsplit('/').next().unwrap_or_default() {
            "" => Err(Refusal::Damaged("interpreter's name")),
            name if name.starts_with("ld-musl") => Err(Refusal::Musl),
            name if ["ld-linux", "ld-lsb", "ld-2.", "ld.so"].iter().any(|of| name.starts_with(of)) => Ok(()),
            _ => Err(Refusal::ForeignLoader(path.escape_default().to_string())),
        }
    }
}

impl Symbols<'_> {
    pub fn screen(&self) -> Result<(), Refusal> {
        let mut names = self.defined().map(|symbol| self.name(symbol));
        let telltale = names.find_map(|name| TELLTALE_SYMBOLS.iter().find(|telltale| telltale.0 == name));
        telltale.map_or(Ok(()), |(_, holder)| Err(Refusal::PrivateTables(holder)))
    }
}
