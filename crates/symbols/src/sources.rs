use std::sync::Arc;

use vesper_image::{Image, ImageError};
use vesper_profile::SymbolSource;

use crate::dwarf::DebugInfo;
use crate::function_table::FunctionTable;
use crate::plt::Plt;
use crate::problem::Problem;
use crate::search::Search;

/// All that names a module's code, read from its own file and its debug files.
pub(crate) struct Sources {
    /// The module's file or, where that is gone, its debug file.
    pub image: Arc<Image>,
    pub functions: FunctionTable,
    /// Whether `functions` has the static ones too.
    pub complete_symbols: bool,
    pub plt: Option<Plt>,
    pub debug_info: Option<DebugInfo>,
}

/// How much of a module's files is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// The symbol tables alone.
    Names,
    Everything,
}

impl Sources {
    /// Reads now whatever a rebuild could overwrite. `None` when there is no file at all.
    pub fn load(
        binary: Option<Arc<Image>>,
        search: &Search,
        extent: Extent,
        problems: &mut Vec<Problem>,
    ) -> Option<Sources> {
        let everything = extent == Extent::Everything;
        let mut first_error = None;
        let (mut tables, mut complete_symbols, mut plt, mut debug_info) = (Vec::new(), false, None, None);
        if let Some(binary) = &binary {
            if everything {
                noting(binary.retain(), &mut first_error);
                plt = noting(Plt::load(binary), &mut first_error);
            }
            tables.extend(noting(binary.symbol_table(), &mut first_error).flatten());
            complete_symbols = !tables.is_empty();
            tables.extend(noting(binary.dynamic_symbols(), &mut first_error));
            if everything && needs_dwarf(binary) {
                let loaded = DebugInfo::load(binary, search.module.path(), search, problems);
                debug_info = noting(loaded, &mut first_error).flatten();
            }
        }

        let mut debug_image = None;
        let link = binary.as_ref().and_then(|binary| binary.debug_link());
        if ((everything && debug_info.is_none()) || !complete_symbols)
            && let Some(file) = search.debug_file(link.as_ref(), problems)
        {
            let mut error = None;
            if !complete_symbols && let Some(table) = noting(file.image.symbol_table(), &mut error).flatten()
            {
                tables.push(table);
                complete_symbols = true;
            }
            if everything && debug_info.is_none() {
                debug_info =
                    noting(DebugInfo::load(&file.image, &file.path, search, problems), &mut error).flatten();
            }
            problems.extend(error.map(|error| Problem::UnreadableDebugFile(file.path, error)));
            debug_image = Some(file.image);
        }

        if !complete_symbols && let Some(binary) = &binary {
            let mini =
                binary.mini_debug_info().and_then(|mini| mini.map_or(Ok(None), |mini| mini.symbol_table()));
            if let Some(table) = noting(mini, &mut first_error).flatten() {
                tables.push(table);
                complete_symbols = true;
            }
        }
        problems.extend(first_error.map(Problem::Unreadable));
        let image = binary.or(debug_image.map(Arc::new))?;
        Some(Sources {
            functions: FunctionTable::new(tables, &image),
            image,
            complete_symbols,
            plt,
            debug_info,
        })
    }

    pub fn best(&self) -> SymbolSource {
        if self.debug_info.is_some() || self.image.go_table().is_some() {
            SymbolSource::DebugInfo
        } else if self.functions.is_empty() {
            SymbolSource::None
        } else if self.complete_symbols {
            SymbolSource::SymbolTable
        } else {
            SymbolSource::Exports
        }
    }
}

/// Go's own table covers a program that has no C in it. Only the C linker makes an `.eh_frame`.
fn needs_dwarf(binary: &Image) -> bool {
    binary.go_table().is_none() || binary.section(".eh_frame").is_some()
}

/// One part that cannot be read does not cost the others.
fn noting<T>(result: Result<T, ImageError>, first_error: &mut Option<ImageError>) -> Option<T> {
    result.map_err(|error| first_error.get_or_insert(error)).ok()
}
