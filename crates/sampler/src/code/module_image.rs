use std::path::PathBuf;
use std::sync::Arc;

use vesper_assembly::Assembly;
use vesper_image::Image;
use vesper_kernel::rights::Rights;
use vesper_profile::{GeneratedFunctions, Module, ModuleKind};

/// What can be read while the targets wait.
const QUICK_COPY_BYTES: u64 = 4 << 20;

/// A module, with what is needed to name its addresses.
#[derive(Clone)]
pub struct ModuleImage {
    pub module: Module,
    pub image: Option<Arc<Image>>,
    /// In place of the image, for a module of that kind.
    pub assembly: Option<Arc<Assembly>>,
    /// The names, for a module of generated code.
    pub generated: Option<GeneratedFunctions>,
    /// The root of the target's files, when they are not the ones that Vesper sees.
    pub root: Option<PathBuf>,
    /// For opening its debug files.
    pub rights: Rights,
    /// Its functions' calls are counted, so it matters where they are inlined.
    pub is_probed: bool,
}

impl ModuleImage {
    pub fn new(kind: ModuleKind, path: &[u8], image: Option<Image>) -> ModuleImage {
        let (file_size, modified_unix_ns) = image.as_ref().and_then(Image::file_stamp).unwrap_or_default();
        let build_id = image.as_ref().map(|image| image.build_id().to_vec()).unwrap_or_default();
        let module = Module {
            kind: kind.into(),
            path: path.to_vec(),
            build_id,
            file_size,
            modified_unix_ns,
            ..Module::default()
        };
        ModuleImage {
            module,
            image: image.map(Arc::new),
            assembly: None,
            generated: None,
            root: None,
            rights: Rights::default(),
            is_probed: false,
        }
    }

    /// For a module that has just appeared in a call path, and got this id in the profile.
    pub fn hand_over(&self, id: u32) -> ModuleImage {
        self.retain_if_quick();
        ModuleImage { module: Module { id, ..self.module.clone() }, ..self.clone() }
    }

    /// Its symbols may wait behind larger ones, and a plugin can be overwritten meanwhile. Installed files
    /// are only ever replaced, which leaves the open one whole. A failure shows when the symbols are read.
    pub fn retain_if_quick(&self) {
        if let Some(image) = self.image.as_ref().filter(|_| !self.module.path().starts_with("/usr")) {
            let _ = image.retain_whole(QUICK_COPY_BYTES);
        }
    }
}
