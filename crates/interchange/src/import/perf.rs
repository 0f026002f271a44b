use std::io::{Read, Seek};

use vesper_profile::{Profile, Update};
use vesper_sampler::{Batch, ModuleImage, saved};
use vesper_symbols::Symbolizer;

use super::{ImportError, Options};

pub fn read(input: impl Read + Seek, options: &Options) -> Result<Profile, ImportError> {
    let mut symbolizer = Symbolizer::new(options.symbol_paths.clone());
    let find = |module: &_| symbolizer.find_profiled_file(module);
    let Batch { mut update, modules, .. } = saved::read(input, options.event.as_deref(), &find)?;
    for ModuleImage { mut module, image, .. } in modules {
        let outcome = symbolizer.add_module(&module, image, None);
        module.set_symbols(outcome.source);
        update.quality.get_or_insert_default().notices.extend(outcome.notices);
        update.modules.push(module);
    }
    let symbols = symbolizer.describe(&update.locations);
    super::builder::whole(Update { symbols, ..update })
}
