use std::sync::Arc;

use vesper_assembly::Assembly;
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, proc};
use vesper_profile::Notice;
use vesper_unwind::{CodeAddress, Generated};

use super::{Assemblies, ManagedCode, Role};
use crate::code::{AddressMap, Modules};
use crate::generated::Context;

/// The code of a .NET process that waits while it asks about an address. Nothing reports its mappings.
pub struct AskedCode {
    pid: Pid,
    rights: Rights,
    map: AddressMap,
    code: Option<ManagedCode>,
    /// How many assemblies it had loaded when the mappings were read.
    loads: Option<u64>,
    pub notices: Vec<Notice>,
}

impl AskedCode {
    pub fn new(pid: Pid) -> AskedCode {
        let (rights, map, code, loads, notices) = Default::default();
        AskedCode { pid, rights, map, code, loads, notices }
    }

    pub fn map(&self) -> &AddressMap {
        &self.map
    }

    /// Before each question.
    pub fn note_loads(&mut self, loads: u64, modules: &mut Modules) {
        if self.loads.replace(loads) != Some(loads) {
            self.read_mappings(modules);
        }
    }

    fn read_mappings(&mut self, modules: &mut Modules) {
        self.map = AddressMap::of_process(self.pid, modules, &mut self.rights);
        let mut roles = self.map.regions().iter().filter_map(|region| modules.role(region.module));
        if let Some(version) = roles.find_map(Role::version).filter(|_| self.code.is_none()) {
            self.notices.extend(version.doubt());
            self.code = Some(ManagedCode::new(version));
        }
        if let Some(code) = &mut self.code {
            code.memory.allow_reload();
            code.memory.reload(proc::live_thread(self.pid));
        }
    }

    fn with<T>(
        &mut self,
        (modules, assemblies): (&mut Modules, &mut Assemblies),
        work: impl FnOnce(&mut ManagedCode, &mut Context) -> Option<T>,
    ) -> Option<T> {
        let AskedCode { pid, rights, map, code, notices, .. } = self;
        let code = code.as_mut()?;
        code.begin_sample();
        let found =
            work(code, &mut Context { pid: *pid, time_ns: 0, map, rights, modules, assemblies, notices });
        notices.dedup();
        found
    }

    /// Also tells whether the code is never freed.
    pub fn at(
        &mut self,
        address: CodeAddress,
        modules: &mut Modules,
        assemblies: &mut Assemblies,
    ) -> Option<(Generated, bool)> {
        if self.map.find(address.lookup().0).is_none() {
            self.read_mappings(modules);
        }
        self.map.find(address.lookup().0)?;
        self.with((modules, assemblies), |code, context| {
            Some((code.at(address, context)?, code.lasting.contains_key(&address)))
        })
    }

    /// The one that is mapped at that address.
    pub fn assembly(
        &mut self,
        address: u64,
        modules: &mut Modules,
        assemblies: &mut Assemblies,
    ) -> Option<Arc<Assembly>> {
        self.with((modules, assemblies), |code, context| {
            let mapping = code.memory.mapping(context.pid, address)?.clone();
            Some(Assemblies::at(&mapping, address, context)?.0.parsed.assembly.clone())
        })
    }
}
