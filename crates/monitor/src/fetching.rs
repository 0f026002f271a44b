//! Debug files that arrive from servers while the recording goes on. They are applied to a profile as it is closed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use vesper_debuginfod::Downloads;
use vesper_image::Image;
use vesper_profile::{Module, Profile};

pub struct Fetching {
    pub downloads: Downloads,
    /// By module. They were opened with the targets' rights, and their paths may lead to other builds by now.
    images: HashMap<u32, Option<Arc<Image>>>,
}

impl Fetching {
    pub fn from_environment() -> Option<Fetching> {
        Some(Fetching { downloads: Downloads::from_environment()?, images: HashMap::new() })
    }

    pub fn symbol_paths(&self) -> Vec<PathBuf> {
        Vec::from_iter(self.downloads.cache())
    }

    pub fn request(&mut self, module: &Module, image: Option<Arc<Image>>) {
        if self.downloads.request(module) {
            self.images.insert(module.id, image);
        }
    }

    /// Those that have arrived.
    pub fn apply(&mut self, profile: &mut Profile) {
        let fetched = self.downloads.fetched().iter();
        let images: HashMap<_, _> =
            fetched.filter_map(|id| Some((*id, self.images.get(id)?.clone()?))).collect();
        if !images.is_empty() {
            vesper_symbols::improve_opened(profile, self.symbol_paths(), &images);
        }
        profile.quality.notices.extend(self.downloads.notices());
    }
}
