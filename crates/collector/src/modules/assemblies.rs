//! The assemblies that .NET processes have loaded, and the methods that are chosen in each.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use vesper_assembly::{Assembly, ReadyToRun};
use vesper_instrumenter::dotnet::{Chooser, Chosen};
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, proc};
use vesper_profile::ModuleKind;
use vesper_sampler::ModuleImage;

use super::{Entry, Modules};

const LARGEST_ASSEMBLY: u64 = 1 << 30;

impl Modules {
    /// `None` if the file is not the build with this MVID.
    pub(super) fn key_of_assembly(
        &mut self,
        chooser: &mut Chooser,
        pid: Pid,
        (path, file): (&Path, File),
        mvid: [u8; 16],
    ) -> Option<u32> {
        if let Some(&key) = self.by_mvid.get(&mvid) {
            return Some(key);
        }
        let size = file.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_ASSEMBLY)?.len();
        let mut bytes = vec![0; size as usize];
        file.read_exact_at(&mut bytes, 0).ok()?;
        let assembly = Assembly::parse(bytes).ok().filter(|assembly| assembly.mvid() == mvid)?;
        let in_memory = format!("{}.dll", assembly.name());
        let path = if path.is_absolute() { path } else { Path::new(&in_memory) };

        let mut described = ModuleImage::new(ModuleKind::Assembly, path.as_os_str().as_bytes(), None);
        described.module.build_id = mvid.into();
        described.root = proc::has_other_mounts(pid).then(|| proc::path(pid, "root"));
        described.rights = Rights::for_file(pid, Some(&file));
        let chosen = described.rights.lend(|| chooser.choose(file, path, &assembly, &described.rights));
        let is_precompiled = chosen.is_some() && ReadyToRun::parse(&assembly).is_some();
        described.assembly = Some(Arc::new(assembly));
        let (methods, account) = chosen.map(|Chosen { methods, account }| (methods, account)).unzip();
        let has_run_probed = account.as_ref().is_some_and(|account| !account.probed.is_empty());
        self.entries.push(Entry {
            methods,
            has_run_probed,
            is_precompiled,
            ..Entry::new(described, account)
        });
        self.by_mvid.insert(mvid, self.entries.len() as u32 - 1);
        Some(self.entries.len() as u32 - 1)
    }

    pub(super) fn assembly(&self, key: u32) -> Option<&Assembly> {
        self.entries[key as usize].described.assembly.as_deref()
    }

    /// Their rising tokens. `None` for an assembly that is not the user's.
    pub(super) fn chosen_methods(&self, key: u32) -> Option<&[u32]> {
        self.entries[key as usize].methods.as_deref()
    }

    pub(super) fn is_chosen(&self, key: u32, method: u32) -> bool {
        self.chosen_methods(key).is_some_and(|methods| methods.binary_search(&method).is_ok())
    }
}
