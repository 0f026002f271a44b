//! Code that no ELF file describes: what it is called, and the way out of it.
//!
//! - `dotnet` reads the runtime's own records of each method.
//! - `named` reads the perf map or the jitdump that any other JIT compiler writes.

pub mod dotnet;
pub mod named;

use std::sync::{Arc, LazyLock};

use vesper_kernel::Pid;
use vesper_kernel::proc::Mapping;
use vesper_kernel::rights::Rights;
use vesper_profile::Notice;
use vesper_unwind::{CodeAddress, Generated};

use self::dotnet::{Assemblies, ManagedCode};
use self::named::NamedCode;
use crate::code::{AddressMap, Modules};

/// The generated code of one process.
#[derive(Default)]
pub struct GeneratedCode {
    managed: Option<Box<ManagedCode>>,
    named: NamedCode,
}

/// What a look-up needs besides.
pub struct Context<'a> {
    pub pid: Pid,
    /// Of the sample, on the monotonic clock.
    pub time_ns: u64,
    pub map: &'a AddressMap,
    pub rights: &'a Rights,
    pub modules: &'a mut Modules,
    pub assemblies: &'a mut Assemblies,
    pub notices: &'a mut Vec<Notice>,
}

impl GeneratedCode {
    /// What a forked child starts with.
    pub fn inherited(&mut self, child: Pid) -> GeneratedCode {
        let managed = self.managed.as_ref().map(|parent| Box::new(ManagedCode::new(parent.version())));
        GeneratedCode { managed, named: self.named.inherited(child) }
    }

    pub fn exec(&mut self) {
        self.managed = None;
        self.named.exec();
    }

    /// Once the program's environment is in place.
    pub fn note_program(&mut self, pid: Pid, program: &str) {
        self.named.note_program(pid, program);
    }

    /// For each executable mapping, once it is in the map as `module`.
    pub fn note_mapping(&mut self, mapping: &Mapping, module: u32, context: &mut Context) {
        match (&mut self.managed, context.modules.role(module).and_then(dotnet::Role::version)) {
            (Some(managed), _) => managed.note_mapping(mapping, context),
            (None, Some(version)) => {
                context.notices.extend(version.doubt());
                self.managed = Some(Box::new(ManagedCode::new(version)));
            }
            (None, None) => self.named.note_mapping(mapping, context),
        }
    }

    /// Before each stack, since code may have been replaced meanwhile.
    pub fn begin_sample(&mut self) {
        self.managed.iter_mut().for_each(|managed| managed.begin_sample());
        self.named.begin_sample();
    }

    /// `is_in_elf` is for code in an ELF file that its unwind tables leave out.
    pub fn at(&mut self, address: CodeAddress, is_in_elf: bool, context: &mut Context) -> Option<Generated> {
        match &mut self.managed {
            Some(_) if is_in_elf => None,
            Some(managed) => managed.at(address, context),
            None => self.named.at(address, is_in_elf, context),
        }
    }
}

/// A value that is worked out when it is first needed, unless another thread has got there by then.
type Deferred<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

/// For work that would hold the sampler up for so long that the kernel drops samples.
fn work_ahead<T: Send + Sync + 'static>(value: &Arc<Deferred<T>>) {
    let value = value.clone();
    // Without a thread it is only done later.
    let _ = std::thread::Builder::new().spawn(move || _ = LazyLock::force(&value));
}
