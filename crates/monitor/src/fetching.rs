//! Debug files that arrive from servers while the recording goes on. They are applied to a profile as it is closed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use vesper_debuginfod::Downloads;
use vesper_image::Image;
use vesper_profile::{Module, Profile};
use vesper_symbols::Places;

pub struct Fetching {
    pub downloads: Downloads,
    /// By module. They were opened with the targets' rights, and their paths may lead to other builds by now.
    images: HashMap<u32, (Option<Arc<Image>>, Places)>,
}

impl Fetching {
    pub fn from_environment() -> Option<Fetching> {
        Some(Fetching { downloads: Downloads::from_environment()?, images: HashMap::new() })
    }

    pub fn symbol_paths(&self) -> Vec<PathBuf> {
        Vec::from_iter(self.downloads.cache())
    }

    /// Only root can read root's cache, so for another user's module the search may go nowhere that the module names.
    pub fn request(&mut self, module: &Module, image: Option<Arc<Image>>, is_own: bool) {
        if self.downloads.request(module) {
            self.images.insert(module.id, (image, if is_own { Places::All } else { Places::Given }));
        }
    }

    /// Those that have arrived.
    pub fn apply(&mut self, profile: &mut Profile) {
        let fetched = self.downloads.fetched().to_vec();
        for places in [Places::All, Places::Given] {
            let image = |id| self.images.get(id).filter(|(_, its)| *its == places)?.0.clone();
            let images: HashMap<_, _> = fetched.iter().filter_map(|id| Some((*id, image(id)?))).collect();
            if !images.is_empty() {
                vesper_symbols::improve_opened(profile, self.symbol_paths(), places, &images);
            }
        }
        profile.quality.notices.extend(self.downloads.notices());
    }
}
