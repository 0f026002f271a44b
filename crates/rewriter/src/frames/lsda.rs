//! Exception tables, in the layout that the personality routines of C, C++ and Rust share.

use gimli::constants as dw;

use super::Fde;
use crate::elf::Elf;
use crate::reader::{BASE_MASK, INDIRECT, OMITTED, PC_RELATIVE, RELATIVE_32, Reader};
use crate::writer::Writer;

/// More actions than this in one chain can only be a cycle.
const LONGEST_CHAIN: usize = 4096;

pub(crate) struct Lsda<'a> {
    call_sites: Vec<CallSite>,
    /// Landing pads are counted from an address of its own, and may lie in another part of the function.
    has_own_base: bool,
    actions: &'a [u8],
    types: Option<Types<'a>>,
}

struct CallSite {
    /// Offsets in the FDE's code.
    start: u64,
    end: u64,
    landing_pad: Option<u64>,
    action: u64,
}

struct Types<'a> {
    indirection: u8,
    /// From the highest index down, as they are stored.
    addresses: Vec<u64>,
    /// The lists of C++ exception specifications.
    specifications: &'a [u8],
}

/// How much of each table the actions reach. The LSDA states no sizes.
#[derive(Clone, Copy, Default)]
struct Extent {
    action_bytes: u64,
    types: u64,
    specification_bytes: u64,
}

impl<'a> Lsda<'a> {
    pub fn read(file: &Elf<'a>, fde: &Fde) -> Option<Lsda<'a>> {
        // An absolute pointer would need a relocation at its new place.
        let is_movable =
            |encoding: u8| encoding & BASE_MASK == PC_RELATIVE || !file.is_position_independent();
        let mut reader = file.reader(fde.lsda)?;
        let base_encoding = reader.u8()?;
        let own_base = match base_encoding {
            OMITTED => None,
            encoding if is_movable(encoding) && encoding & INDIRECT == 0 => Some(reader.pointer(encoding)?),
            _ => return None,
        };
        let type_encoding = reader.u8()?;
        let type_base = match type_encoding {
            OMITTED => None,
            _ => Some(reader.uleb().and_then(|offset| reader.after(offset))?),
        };
        let site_encoding = reader.u8().filter(|encoding| encoding & BASE_MASK == 0)?;
        let length = reader.uleb()?;
        let (mut sites, actions) = (reader.take(length)?, reader);

        let (mut call_sites, mut extent) = (Vec::<CallSite>::new(), Extent::default());
        while !sites.bytes.is_empty()
            && own_base.is_none_or(|base| !is_next_header(sites, base_encoding, base))
        {
            let site = CallSite::read(&mut sites, site_encoding, own_base.unwrap_or(fde.start))?;
            extent = extent.with(actions, site.action, type_base).filter(|_| site.end <= fde.size)?;
            call_sites.push(site);
        }
        let types = match type_base {
            Some(_) if extent.types > 0 && !is_movable(type_encoding) => return None,
            Some(base) => Some(Types::read(file, base, type_encoding, &extent)?),
            None => None,
        };
        let actions = actions.bytes.get(..extent.action_bytes as usize)?;
        Some(Lsda { call_sites, has_own_base: own_base.is_some(), actions, types })
    }

    pub fn landing_pads(&self) -> impl Iterator<Item = u64> {
        self.call_sites.iter().filter_map(|site| site.landing_pad)
    }

    /// Writes the table for a copy at `start`. `moved` takes an offset to its offset in the copy, and
    /// `moved_pad` takes an address to its copy's, which lies above `floor`.
    pub fn write(
        &self,
        out: &mut Writer,
        (start, floor): (u64, u64),
        moved: impl Fn(u64) -> u64,
        moved_pad: impl Fn(u64) -> u64,
    ) {
        let needs_base = self.has_own_base || self.landing_pads().any(|pad| moved_pad(pad) <= start);
        let base = if needs_base { floor } else { start };
        let mut sites = Writer::at(0);
        for site in &self.call_sites {
            sites.uleb(moved(site.start));
            sites.uleb(moved(site.end).saturating_sub(moved(site.start)));
            sites.uleb(site.landing_pad.map_or(0, |pad| moved_pad(pad) - base));
            sites.uleb(site.action);
        }
        let mut body = Writer::at(0);
        body.u8(dw::DW_EH_PE_uleb128.0);
        body.uleb(sites.here());
        body.put(&sites.bytes);
        body.put(self.actions);

        out.u8(if needs_base { RELATIVE_32 } else { OMITTED });
        if needs_base {
            out.pointer(base);
        }
        let Some(types) = &self.types else {
            out.u8(OMITTED);
            return out.put(&body.bytes);
        };
        out.u8(RELATIVE_32 | types.indirection);
        out.uleb(body.here() + 4 * types.addresses.len() as u64);
        out.put(&body.bytes);
        types.addresses.iter().for_each(|&address| out.pointer(address));
        out.put(types.specifications);
    }
}

/// Where clang splits a function, each part's call sites run on into the next part's header, which may be
/// aligned, and which names the same base.
fn is_next_header(rest: Reader, base_encoding: u8, base: u64) -> bool {
    let zeros = rest.bytes.iter().take(3).take_while(|&&byte| byte == 0).count() as u64;
    let mut starts = (0..=zeros).filter_map(|padding| rest.after(padding));
    starts.any(|mut header| header.u8() == Some(base_encoding) && header.pointer(base_encoding) == Some(base))
}

impl CallSite {
    fn read(table: &mut Reader, encoding: u8, base: u64) -> Option<CallSite> {
        let start = table.number(encoding)?;
        let end = start.checked_add(table.number(encoding)?)?;
        let landing_pad =
            Some(table.number(encoding)?).filter(|&pad| pad != 0).map(|pad| base.wrapping_add(pad));
        Some(CallSite { start, end, landing_pad, action: table.uleb()? })
    }
}

impl<'a> Types<'a> {
    fn read(file: &Elf<'a>, base: Reader<'a>, encoding: u8, extent: &Extent) -> Option<Types<'a>> {
        let width = match gimli::DwEhPe(encoding).format() {
            dw::DW_EH_PE_udata4 | dw::DW_EH_PE_sdata4 => 4,
            dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => 8,
            _ => return None,
        };
        let entry =
            |index: u64| file.reader(base.address.checked_sub(index.checked_mul(width)?)?)?.pointer(encoding);
        Some(Types {
            indirection: encoding & INDIRECT,
            addresses: (1..=extent.types).rev().map(entry).collect::<Option<_>>()?,
            specifications: base.bytes.get(..extent.specification_bytes as usize)?,
        })
    }
}

impl Extent {
    /// Widened by one chain of actions.
    fn with(mut self, actions: Reader, action: u64, type_base: Option<Reader>) -> Option<Extent> {
        let Some(mut offset) = action.checked_sub(1) else { return Some(self) };
        for _ in 0..LONGEST_CHAIN {
            let mut record = actions.after(offset)?;
            match (record.sleb()?, type_base) {
                (filter @ 0.., _) => self.types = self.types.max(filter as u64),
                (filter, Some(base)) => {
                    let mut list = base.after(!filter as u64)?;
                    while let index @ 1.. = list.uleb()? {
                        self.types = self.types.max(index);
                    }
                    self.specification_bytes = self.specification_bytes.max(list.address - base.address);
                }
                (_, None) => {}
            }
            let (link, step) = (record.address - actions.address, record.sleb()?);
            self.action_bytes = self.action_bytes.max(record.address - actions.address);
            if step == 0 {
                return Some(self);
            }
            offset = link.checked_add_signed(step)?;
        }
        None
    }
}
