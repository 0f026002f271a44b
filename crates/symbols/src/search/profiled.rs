use std::path::PathBuf;

use vesper_image::Image;
use vesper_profile::hex;

use super::{Search, open};

impl Search<'_> {
    /// The file that perf saw, also from the cache where it keeps a copy. Without a build id, any file at the
    /// module's places will do.
    pub fn profiled_file(&self) -> Option<Image> {
        let build_id = &self.module.build_id;
        if build_id.is_empty() {
            return self.own_places().find_map(|path| open(&path).ok());
        }
        self.binary().or_else(|| {
            let in_home = || Some(std::env::home_dir()?.join(".debug"));
            let cache = std::env::var_os("PERF_BUILDID_DIR").map(PathBuf::from).or_else(in_home)?;
            let folder = cache.join(".build-id").join(hex(&build_id[..1])).join(hex(&build_id[1..]));
            let copies = ["elf", "vdso"].into_iter().filter_map(|name| open(&folder.join(name)).ok());
            copies.into_iter().find(|image| image.build_id() == build_id)
        })
    }
}
