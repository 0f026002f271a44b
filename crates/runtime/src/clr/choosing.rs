//! Choosing the methods of an assembly as it is loaded, since none can be given hooks once it has code.
//!
//! The monitor chooses, if there is one. Otherwise every method that a later one may want gets hooks, and that one
//! passes over the rest.

use core::ffi::CStr;

use vesper_bare::system::{self, Descriptor};
use vesper_protocol::area::Area;
use vesper_protocol::dotnet::{
    self, CHOOSE, LONGEST_ANSWER, LONGEST_PATH, MOST_METHODS, OTHER_BUILD, SELECTION_SUFFIX,
};
use vesper_protocol::message::{Kind, LONGEST_REQUEST};
use vesper_protocol::{Plain, il};

use super::assemblies::{Assembly, Hooks, Loaded, Method};
use super::image::Image;
use super::info::{Info, ModuleId};
use crate::session::{self, Session};
use crate::{area, kernel, switches};

/// In pages of their own, since a hook may have little stack.
struct Buffers {
    name: [u16; LONGEST_PATH],
    request: [u8; LONGEST_REQUEST],
    answer: [u8; LONGEST_ANSWER],
}

fn with_buffers<T>(work: impl FnOnce(&mut Buffers) -> T) -> Option<T> {
    let pages = system::map_private(size_of::<Buffers>()).ok()?;
    // SAFETY: the pages are fresh and large enough, zeros are buffers, and nothing keeps them.
    unsafe {
        let result = work(&mut *pages.cast());
        kernel::unmap(pages as u64, size_of::<Buffers>());
        Some(result)
    }
}

pub fn loaded(module: ModuleId) {
    // It may be due to join or to leave.
    Session::get();
    let add = || with_buffers(|buffers| add(module, buffers));
    if super::open_calls().next().is_some() || crate::module::any_has_probes() {
        switches::unmeasured(add);
    } else {
        add();
    }
}

fn add(module: ModuleId, buffers: &mut Buffers) -> Option<()> {
    let info = Info::get()?;
    let found = info.module(module, &mut buffers.name)?;
    // SAFETY: it is used until the module is unloaded.
    let image = unsafe { Image::new(found.base, found.is_flat) };
    let (mvid, method_count) = image.identity()?;
    let length = found.path(&mut buffers.answer).len();
    let (assembly, is_chosen) = session::exclusively(|| {
        let is_same = |it: &&Assembly| (it.described.mvid, it.described.method_count) == (mvid, method_count);
        let known = Assembly::all().find(is_same);
        let path = &buffers.answer[..length.min(LONGEST_PATH)];
        let assembly = known.or_else(|| Assembly::add(mvid, method_count, path))?;
        Loaded::add(module, assembly, image)?;
        let area = area::current();
        area.inspect(|&area| announce(area, assembly, image, known.is_none(), buffers));
        Some((assembly, known.is_some() || area.is_some()))
    })?;
    if !is_chosen && session::may_join_later() {
        choose_alone(info, module, assembly, buffers);
    }
    Some(())
}

/// Call it exclusively.
pub fn announce_all(area: Area) {
    for (assembly, image) in Loaded::all() {
        with_buffers(|buffers| announce(area, assembly, image, false, buffers));
    }
}

fn announce(area: Area, assembly: &'static Assembly, image: Image, is_new: bool, buffers: &mut Buffers) {
    if assembly.announced_to.get() != area.header.birth.get() {
        assembly.announced_to.set(area.header.birth.get());
        if ask(assembly, image, is_new, buffers).is_none() {
            area.header.modules_missed.increment();
        }
    }
}

fn ask(assembly: &'static Assembly, image: Image, is_new: bool, buffers: &mut Buffers) -> Option<()> {
    let (described, Buffers { request, answer, .. }) = (&assembly.described, buffers);
    (described.method_count as usize <= MOST_METHODS).then_some(())?;
    let file = open(assembly.path(), "", request);
    let start = concatenate(&[described.as_bytes(), assembly.path()], request).len();
    let body = &mut request[..start + described.size_of_bits()];
    dotnet::write_bits(&mut body[start..], assembly.methods().map(|method| method.hooks() == Hooks::Own));
    let question = (Kind::Assembly, if is_new { CHOOSE } else { 0 });
    let mut send = |file: Descriptor| session::exchange(question, (body, Some(&file)), answer);
    let reply = match file.map(&mut send) {
        Some(reply) if reply.as_ref().is_none_or(|reply| reply.value != OTHER_BUILD) => reply?,
        _ => send(image.copy()?).filter(|reply| reply.value != OTHER_BUILD)?,
    };
    if let Some((own, imports)) = answer.get(..reply.length)?.split_at_checked(described.size_of_bits()) {
        let chosen = assembly.methods().zip(dotnet::bits(own)).filter(|(_, is_chosen)| *is_chosen);
        chosen.for_each(|(method, _)| method.give(Hooks::Own));
        let imports =
            imports.as_chunks().0.iter().filter_map(|&key| Method::with_key(u32::from_ne_bytes(key)));
        imports.for_each(|method| method.give(Hooks::Import));
    }
    Some(())
}

fn choose_alone(info: Info, module: ModuleId, assembly: &'static Assembly, buffers: &mut Buffers) {
    let has_selection = open(assembly.path(), SELECTION_SUFFIX, &mut buffers.request).is_some();
    if has_selection || !is_surely_dotnets(assembly.path()) {
        let is_wanted = |method: &Method| {
            let code = info.il_body(module, method.token()).and_then(il::code);
            code.is_some_and(|code| has_selection || !il::is_small(code))
        };
        assembly.methods().filter(is_wanted).for_each(|method| method.give(Hooks::Own));
    }
}

/// The monitor has a finer rule, and says where this one has left out too much.
pub fn is_surely_dotnets(path: &[u8]) -> bool {
    let mut parts = path.rsplit(|&byte| byte == b'/');
    let name = parts.next().unwrap_or_default();
    let is_version_of_sdk =
        |(inner, outer): (&[u8], &[u8])| outer == b"sdk" && inner.first().is_some_and(u8::is_ascii_digit);
    name.starts_with(b"System.")
        || name.starts_with(b"Microsoft.")
        || parts.clone().zip(parts.skip(1)).any(is_version_of_sdk)
}

/// `None` for a mere name, which an assembly with no file has.
fn open(path: &[u8], suffix: &str, buffer: &mut [u8]) -> Option<Descriptor> {
    let path = concatenate(&[path, suffix.as_bytes(), b"\0"], buffer);
    kernel::open(CStr::from_bytes_with_nul(path).ok().filter(|_| path.starts_with(b"/"))?).ok()
}

fn concatenate<'a>(parts: &[&[u8]], buffer: &'a mut [u8]) -> &'a [u8] {
    let length =
        buffer.iter_mut().zip(parts.iter().copied().flatten()).map(|(place, byte)| *place = *byte).count();
    &buffer[..length]
}
