use vesper_protocol::probes::{ModuleHeader, Origin};

/// The [`Origin`] that an address in a loaded module's copied code goes by, and how far past it the address lies.
pub fn find(module: &ModuleHeader, address: u64, is_return: bool) -> Option<(Origin, u64)> {
    let bias = (module as *const ModuleHeader as u64).wrapping_sub(module.address);
    let offset = address.wrapping_sub(bias.wrapping_add(module.code_start));
    if offset > module.code_end.wrapping_sub(module.code_start) {
        return None;
    }
    let origins = bias.wrapping_add(module.origins) as *const Origin;
    // SAFETY: the rewriter put the table in the header's own segment.
    let origins = unsafe { core::slice::from_raw_parts(origins, module.origin_count as usize) };
    let mut earlier =
        origins.get(..origins.partition_point(|origin| u64::from(origin.copy) <= offset))?.iter();
    let last = earlier.next_back()?;
    // A part that ends in a call returns to where the next one starts.
    let call = earlier.next_back().filter(|origin| is_return && u64::from(origin.copy) == offset);
    Some((*call.unwrap_or(last), offset - u64::from(last.copy)))
}
