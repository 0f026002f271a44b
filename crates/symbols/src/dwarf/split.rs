//! `-gsplit-dwarf` leaves only skeletons and lines in the program. The rest is in a `.dwo` file for each
//! unit, or in one `.dwp` package.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::{Dwarf, DwarfPackage, DwoId, LittleEndian, Reader as _, Section as _, SectionId, UnitType};
use rustc_hash::FxHashMap;

use super::Reader;
use super::file::{DwarfFile, read_section, read_sections};
use super::unit::{Unit, UnitView};
use crate::problem::Problem;
use crate::search::{self, Search};

/// So many `.dwo` files are read at once, which keeps them from a rebuild and shows a stale one. The
/// rest of a large program's are read when an address needs them.
const MOST_READ_AHEAD: usize = 200;

pub(super) struct SplitUnits {
    packages: Vec<DwarfPackage<Reader>>,
    /// By the index of the skeleton.
    units: FxHashMap<usize, SplitUnit>,
}

struct SplitUnit {
    id: DwoId,
    candidates: Vec<PathBuf>,
    /// Its file, and its index there.
    loaded: OnceCell<Option<(DwarfFile, usize)>>,
}

impl SplitUnits {
    pub fn find(file: &DwarfFile, path: &Path, search: &Search, problems: &mut Vec<Problem>) -> SplitUnits {
        let skeletons = (0..file.unit_count()).filter_map(|index| Some((index, read_skeleton(file, index)?)));
        let skeletons: Vec<_> = skeletons.collect();
        let mut split = SplitUnits { packages: Vec::new(), units: FxHashMap::default() };
        if skeletons.is_empty() {
            return split;
        }
        let mut candidates: Vec<_> =
            search.package_candidates(path).iter().filter_map(|p| p.canonicalize().ok()).collect();
        candidates.sort();
        candidates.dedup();
        split.packages = candidates.iter().filter_map(|path| read_package(path)).collect();

        let mut missing = Vec::new();
        for (index, (id, build_folder, name)) in skeletons {
            let candidates = search.split_unit_candidates(&build_folder, &name);
            let unit = SplitUnit { id, candidates, loaded: OnceCell::new() };
            let is_there = if split.packages.iter().any(|package| package.cu_index.find(id.0).is_some()) {
                true
            } else if split.units.len() < MOST_READ_AHEAD {
                split.load(&unit, &file.dwarf).is_some()
            } else {
                unit.candidates.iter().any(|path| path.is_file())
            };
            missing.extend((!is_there).then(|| build_folder.join(name)));
            split.units.insert(index, unit);
        }
        let count = missing.len();
        problems.extend(missing.into_iter().next().map(|first| Problem::MissingSplitUnits { count, first }));
        split
    }

    /// The full unit that belongs to a skeleton.
    pub fn unit(&self, index: usize, skeleton: UnitView) -> Option<UnitView<'_>> {
        let (file, index) = self.load(self.units.get(&index)?, &skeleton.file.dwarf)?;
        file.unit_with(*index, || {
            let mut unit = file.parse(*index)?;
            unit.copy_relocated_attributes(&skeleton.unit.parsed);
            Some(Unit::with_paths(unit, skeleton.all_paths()))
        })
    }

    fn load<'a>(&self, unit: &'a SplitUnit, parent: &Dwarf<Reader>) -> Option<&'a (DwarfFile, usize)> {
        let load = || {
            let packaged =
                self.packages.iter().filter_map(|package| package.find_cu(unit.id, parent).ok()?);
            let loose = unit.candidates.iter().filter_map(|path| {
                let mut dwarf = read_sections(&search::open(path).ok()?, true).ok()?;
                dwarf.make_dwo(parent);
                Some(dwarf)
            });
            packaged.chain(loose).find_map(|dwarf| {
                let file = DwarfFile::new(Arc::new(dwarf));
                let is_it =
                    |&index: &usize| file.parse(index).is_some_and(|found| found.dwo_id == Some(unit.id));
                let index = (0..file.unit_count()).find(is_it)?;
                Some((file, index))
            })
        };
        unit.loaded.get_or_init(load).as_ref()
    }
}

/// A skeleton's id, build folder and file name.
fn read_skeleton(file: &DwarfFile, index: usize) -> Option<(DwoId, PathBuf, PathBuf)> {
    let header = file.header(index)?;
    // Before DWARF 5 only an attribute tells, but such a skeleton always comes with a table of addresses.
    let may_be_old_skeleton = header.version() < 5 && !file.dwarf.debug_addr.reader().is_empty();
    if !may_be_old_skeleton && !matches!(header.type_(), UnitType::Skeleton(_)) {
        return None;
    }
    let unit = file.parse(index)?;
    let name = file.dwarf.attr_string(&unit, unit.dwo_name().ok()??).ok()?;
    let path = |string: &Reader| Some(PathBuf::from(OsStr::from_bytes(&string.to_slice().ok()?)));
    Some((unit.dwo_id?, unit.comp_dir.as_ref().and_then(path).unwrap_or_default(), path(&name)?))
}

fn read_package(path: &Path) -> Option<DwarfPackage<Reader>> {
    let image = search::open(path).ok()?;
    // The index gives each unit a share of every section, so none can be left out.
    let section = |id: SectionId| read_section(&image, id.dwo_name()).map_err(|_| gimli::Error::Io);
    DwarfPackage::load(section, Reader::new(Arc::default(), LittleEndian)).ok()
}
