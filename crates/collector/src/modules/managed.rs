//! The method behind each managed key, and behind each address of compiled code, in one process.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use vesper_assembly::References;
use vesper_control::Request;
use vesper_instrumenter::dotnet::Chooser;
use vesper_profile::ManagedAddress;
use vesper_protocol::Plain;
use vesper_protocol::area::Area;
use vesper_protocol::dotnet::{self, CHOOSE, FIRST_METHOD, IMPORT, LONGEST_ANSWER, LoadedAssembly};

use super::{Callee, Function, Modules};

#[derive(Clone)]
struct Loaded {
    keys: Range<u32>,
    module: u32,
}

#[derive(Clone, Default)]
pub struct ManagedKeys {
    loaded: Vec<Loaded>,
    /// What the chosen methods call in other assemblies.
    references: References,
}

pub enum Admission {
    /// The body of the answer.
    Choice(Vec<u8>),
    /// It was given its hooks before the session, and lacks this many of them.
    Late {
        name: String,
        missing: usize,
    },
    OtherBuild,
}

impl ManagedKeys {
    /// `None` for a request that makes no sense.
    pub fn admit(
        &mut self,
        modules: &mut Modules,
        chooser: &mut Chooser,
        request: &mut Request,
    ) -> Option<Admission> {
        let (described, rest) = LoadedAssembly::split_from(&request.body)?;
        let (path, hooked) = rest.split_at_checked(described.path_length as usize)?;
        (hooked.len() == described.size_of_bits()).then_some(())?;
        let keys = described.first_key..described.first_key.checked_add(described.method_count)?;
        let file = (Path::new(OsStr::from_bytes(path)), request.file.take()?);
        let Some(module) = modules.key_of_assembly(chooser, request.pid, file, described.mvid) else {
            return Some(Admission::OtherBuild);
        };
        self.loaded.push(Loaded { keys, module });
        let chosen = modules.chosen_methods(module).unwrap_or_default();
        let references = modules.assembly(module)?.references(chosen.iter().copied());
        self.references.extend(references.iter().copied());

        let wanted = (FIRST_METHOD..).map(|method| modules.is_chosen(module, method));
        if request.value != CHOOSE {
            let missing = dotnet::bits(hooked).zip(wanted).filter(|&(has, wants)| wants && !has).count();
            return Some(Admission::Late { name: modules.module(module).name().into_owned(), missing });
        }
        let mut answer = vec![0; hooked.len()];
        dotnet::write_bits(&mut answer, wanted);
        let imports = if modules.chosen_methods(module).is_some() {
            let mut new = References::default();
            new.extend(references);
            imports(modules, &self.loaded, &new)
        } else {
            imports(modules, &self.loaded[self.loaded.len() - 1..], &self.references)
        };
        let room = (LONGEST_ANSWER - answer.len()) / size_of::<u32>();
        answer.extend(imports.into_iter().take(room).flat_map(u32::to_ne_bytes));
        Some(Admission::Choice(answer))
    }

    /// Of each assembly, with its module.
    pub fn first_keys(&self) -> impl Iterator<Item = (u64, u32)> {
        self.loaded.iter().map(|loaded| (loaded.keys.start.into(), loaded.module))
    }

    /// Its module and its token.
    fn method(&self, key: u32) -> Option<(u32, u32)> {
        let loaded = self.loaded.iter().find(|loaded| loaded.keys.contains(&key))?;
        Some((loaded.module, FIRST_METHOD + (key - loaded.keys.start)))
    }

    /// `None` if its assembly could not be read.
    pub fn callee(&self, modules: &Modules, key: u32, callers_key: u32) -> Option<Callee> {
        let (module, method) = self.method(key & !IMPORT)?;
        let (assembly, caller) = (modules.assembly(module)?, self.method(callers_key));
        let source = assembly.source_method(method);
        let function = Function { module, address: ManagedAddress::method(source).into() };
        let is_import = key & IMPORT != 0;
        let is_shown = if is_import {
            // It may also be reached through a delegate, or through code that the JIT inlines only in its last tier.
            caller.filter(|&(module, caller)| modules.is_chosen(module, caller)).is_some_and(
                |(module, caller)| {
                    modules
                        .assembly(module)
                        .is_some_and(|it| assembly.is_reached_by(method, &it.references([caller])))
                },
            )
        } else {
            // An async method's first stretch runs inside the call of it.
            modules.is_chosen(module, method) && (source == method || caller != Some((module, source)))
        };
        Some(Callee {
            is_import,
            is_hidden: !is_shown,
            is_counted: is_shown && source == method,
            is_whole_call: is_shown && (is_import || assembly.body_method(source) == source),
            function,
        })
    }
}

/// The keys of the methods that deserve a row, in those of the assemblies that have no probes of their own.
fn imports(modules: &Modules, loaded: &[Loaded], references: &References) -> Vec<u32> {
    let foreign = loaded.iter().filter(|loaded| modules.chosen_methods(loaded.module).is_none());
    let keys = foreign.flat_map(|Loaded { keys, module }| {
        let methods = modules.assembly(*module).map(|it| it.costly_methods(references)).unwrap_or_default();
        methods.into_iter().filter_map(|method| keys.clone().nth((method - FIRST_METHOD) as usize))
    });
    keys.collect()
}

/// The compiled code of the methods with probes.
#[derive(Default)]
pub struct Bodies {
    /// The end and the key, by the start.
    by_start: BTreeMap<u64, (u64, u32)>,
    seen: usize,
}

impl Bodies {
    pub fn catch_up(&mut self, area: Area) {
        for body in area.bodies.iter().take(area.header.bodies_used.get() as usize).skip(self.seen) {
            let (start, size_and_key) = (body.start.get(), body.size_and_key.get());
            let end = start.saturating_add(size_and_key >> 32);
            self.by_start.extract_if(start..end, |_, _| true).for_each(drop);
            self.by_start.insert(start, (end, size_and_key as u32));
            self.seen += 1;
        }
    }

    pub fn exist(&self) -> bool {
        self.seen > 0
    }

    pub fn key_at(&self, address: u64) -> Option<u32> {
        let (_, &(end, key)) = self.by_start.range(..=address).next_back()?;
        (address < end).then_some(key)
    }
}
