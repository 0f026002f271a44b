//! Has the loader run the stub, and bind the functions that the stub calls.

use std::path::Path;

use object::{LittleEndian as LE, elf};

use super::initialisers::LastInitialiser;
use super::{Places, append};
use crate::Survey;
use crate::elf::{Dynamic, RawSymbol, Relocation};
use crate::writer::Writer;
use crate::x86_64::{ALLOCATOR, Hook, Import, Initialiser, STUB_IMPORTS, Standing, Stub};

/// Where `dlopen` is before glibc 2.34. Later versions keep it as an empty library.
const LIBDL: &[u8] = b"libdl.so.2";

const ENTRY_SIZE: usize = size_of::<elf::Dyn64<LE>>();

pub(super) struct Binding<'b, 'a> {
    dynamic: &'b Dynamic<'a>,
    pub hook: Hook,
    /// The address of the slots for [`STUB_IMPORTS`].
    imports: u64,
    standing: Standing,
    defines_allocator: bool,
    /// Only if it defines the allocator.
    pub last_initialiser: Option<LastInitialiser>,
    adds_libdl: bool,
}

pub(super) struct Stubs {
    /// Runs before the module's initialisers.
    pub early: Stub,
    /// Runs after them, in a module that defines the allocator.
    pub late: Option<Stub>,
}

impl Stubs {
    pub fn iter(&self) -> impl Iterator<Item = &Stub> {
        self.late.iter().chain([&self.early])
    }
}

impl<'b, 'a> Binding<'b, 'a> {
    /// Reserves what it needs in the data segment.
    pub fn plan(survey: &'b Survey<'a>, data: &mut Writer, places: &mut Places) -> Binding<'b, 'a> {
        let (file, dynamic) = (&survey.file, &survey.dynamic);
        let (init, is_recent) = (dynamic.value(elf::DT_INIT), dynamic.needs_glibc_2_34());
        // `__libc_start_main` runs a program's `DT_INIT`, but only if the program was linked against 2.34 or
        // later. An older one calls its `_init` directly.
        let starts_by_libc =
            dynamic.symbols.raw.iter().any(|of| dynamic.symbols.name(of) == b"__libc_start_main");
        let runs_init = !dynamic.is_program(file) || is_recent && starts_by_libc && init.is_some();
        let hook = if runs_init { Hook::Init(init) } else { Hook::Entry(file.entry()) };

        let required = [elf::DT_RELA, elf::DT_RELASZ, elf::DT_RELAENT]
            .into_iter()
            .chain(runs_init.then_some(elf::DT_INIT));
        let count = dynamic.entries.len() + required.filter(|&tag| dynamic.value(tag).is_none()).count();
        // The dynamic section is not moved for its sake alone.
        let adds_libdl = !is_recent
            && count != dynamic.capacity
            && dynamic.names(elf::DT_NEEDED).all(|name| name != LIBDL);
        let imports = append(data, &[&[0; 8 * STUB_IMPORTS.len()]]).start;
        if count > dynamic.capacity {
            places.dynamic =
                Some(append(data, &[&vec![0; (count + usize::from(adds_libdl) + 1) * ENTRY_SIZE]]));
        }
        let is_allocator = |name| ALLOCATOR.iter().any(|of| of.as_bytes() == name);
        let defines_allocator = dynamic.symbols.defined().any(|of| is_allocator(dynamic.symbols.name(of)));
        let last_initialiser =
            defines_allocator.then(|| LastInitialiser::find(file, dynamic, data)).flatten();
        let standing = Standing {
            is_program: dynamic.is_program(file),
            has_initialisers: init.is_some()
                || dynamic.value(elf::DT_INIT_ARRAYSZ).is_some_and(|size| size > 0),
            is_initialised_first: dynamic.has_flag(elf::DT_FLAGS_1, elf::DF_1_INITFIRST.0),
        };
        Binding { dynamic, hook, imports, standing, defines_allocator, last_initialiser, adds_libdl }
    }

    pub fn write_stubs(&self, out: &mut Writer, runtime: Option<&Path>) -> Stubs {
        let mut write = |hook| Stub::write(out, hook, self.standing, self.imports, runtime);
        match (&self.last_initialiser, self.hook) {
            (Some(last), hook) => Stubs { late: Some(write(Hook::After(last.callee))), early: write(hook) },
            (None, Hook::Init(Some(init))) if self.defines_allocator => {
                let late = write(Hook::After(Initialiser::At(init)));
                Stubs { early: write(Hook::Init(Some(late.start))), late: Some(late) }
            }
            (None, hook) => Stubs { early: write(hook), late: None },
        }
    }

    /// Writes longer copies of the loader's tables, and gives the dynamic section that points to them. The hash
    /// tables stay, since they need not list undefined symbols.
    pub fn write_tables(&self, out: &mut Writer, places: &mut Places, stubs: &Stubs) -> Vec<u8> {
        let old = self.dynamic;
        let mut names = Vec::new();
        let mut add_name = |name: &[u8]| {
            let offset = old.symbols.names.len() + names.len();
            names.extend(name.iter().chain(&[0]));
            offset as u32
        };
        let (mut symbols, mut relocations) = (Vec::new(), old.relocations.to_vec());
        if let (Some(last), Some(late)) = (&self.last_initialiser, &stubs.late) {
            last.redirect(&mut relocations, late.start);
        }
        for (index, &(name, import)) in STUB_IMPORTS.iter().enumerate() {
            let mut symbol = RawSymbol::default();
            symbol.st_name.set(LE, add_name(name.as_bytes()));
            symbol.set_st_info(
                elf::STB_WEAK,
                if import == Import::Variable { elf::STT_OBJECT } else { elf::STT_FUNC },
            );
            symbols.push(symbol);
            let kind =
                if import == Import::Definition { elf::R_X86_64_JUMP_SLOT } else { elf::R_X86_64_GLOB_DAT };
            let info = Relocation::r_info(LE, false, (old.symbols.raw.len() + index) as u32, kind);
            let r_offset = object::U64::new(LE, self.imports + 8 * index as u64);
            relocations.push(Relocation { r_offset, r_info: info, r_addend: Default::default() });
        }
        let libdl = self.adds_libdl.then(|| add_name(LIBDL));
        let any_version = elf::VER_NDX_GLOBAL.0.to_le_bytes().repeat(symbols.len());
        places.symbols =
            append(out, &[object::bytes_of_slice(old.symbols.raw), object::bytes_of_slice(&symbols)]);
        places.names = append(out, &[old.symbols.names, &names]);
        places.versions = old.versions.map(|versions| append(out, &[versions, &any_version]));
        places.relocations = append(out, &[object::bytes_of_slice(&relocations)]);
        // When it binds all at once, the loader of glibc 2.17 takes the PLT's relocations from here, whatever `DT_JMPREL` says.
        append(out, &[object::bytes_of_slice(old.plt_relocations)]);

        let mut entries = old.entries.clone();
        let changes = [
            (elf::DT_SYMTAB, Some(places.symbols.start)),
            (elf::DT_STRTAB, Some(places.names.start)),
            (elf::DT_STRSZ, Some(places.names.end - places.names.start)),
            (elf::DT_VERSYM, places.versions.as_ref().map(|versions| versions.start)),
            (elf::DT_RELA, Some(places.relocations.start)),
            (elf::DT_RELASZ, Some(places.relocations.end - places.relocations.start)),
            (elf::DT_RELAENT, Some(size_of::<Relocation>() as u64)),
            (elf::DT_INIT, matches!(self.hook, Hook::Init(_)).then_some(stubs.early.start)),
        ];
        for (tag, value) in changes.into_iter().filter_map(|(tag, value)| Some((tag, value?))) {
            match entries.iter_mut().rfind(|entry| entry.0 == tag) {
                Some(entry) => entry.1 = value,
                None => entries.push((tag, value)),
            }
        }
        entries.extend(libdl.map(|name| (elf::DT_NEEDED, name.into())));
        entries.push((elf::DT_NULL, 0));
        entries.iter().flat_map(|(tag, value)| [tag.0.to_le_bytes(), value.to_le_bytes()]).flatten().collect()
    }
}
