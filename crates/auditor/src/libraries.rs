//! Hands the loader the copy of each library that has one.
//!
//! A file that the loader found by searching keeps the name that it was found by. One that was asked for by
//! its path takes the name that we give, and with it another `$ORIGIN`, so that name is padded with slashes
//! until the real one can be written over it.

use core::ffi::c_char;

use vesper_protocol::probes::RUNTIME_VARIABLE;

use crate::adviser::{self, Adviser, NO_MEMORY, Reason};
use crate::file::{self, File, FileId, Status};
use crate::link_map::LinkMap;
use crate::loaded::{Copy, Library, Loaded};
use crate::process::Process;
use crate::text::{Pages, Path, folder};

/// The file that the loader was last sent to. It may yet turn it down, or find that it has it.
struct Offer {
    original: FileId,
    copy: Option<Copy>,
    is_by_path: bool,
}

pub struct Libraries {
    adviser: Option<Adviser>,
    runtime: Option<FileId>,
    loaded: Loaded,
    offer: Option<Offer>,
    /// Of the offer: the name that the library would have with no auditor, its absolute path, and its copy's.
    name: Path,
    path: Path,
    copy: Path,
}

impl Libraries {
    pub const NONE: Libraries = Libraries {
        adviser: None,
        runtime: None,
        loaded: Loaded::NONE,
        offer: None,
        name: Path::EMPTY,
        path: Path::EMPTY,
        copy: Path::EMPTY,
    };

    pub fn ask_from_now_on(&mut self, adviser: Adviser, process: Process) {
        let runtime = process.variable(RUNTIME_VARIABLE.to_bytes());
        self.runtime = runtime.and_then(|path| Status::of(path.as_ptr().cast())).map(|status| status.id);
        self.loaded = Loaded::new();
        self.adviser = Some(adviser);
    }

    pub fn are_wanted(&self) -> bool {
        self.adviser.is_some()
    }

    /// For a name as it was given to `dlopen` or stands in `DT_NEEDED`. Null makes the loader fail.
    pub fn replace_request(&mut self, name: &[u8], asker: Option<LinkMap>) -> Option<*const c_char> {
        self.offer = None;
        (self.are_wanted() && name.contains(&b'/')).then_some(())?;
        expand(name, asker, &mut self.name)?;
        // A namespace would get a runtime of its own, which the monitor would take for a new program.
        if let Some(asker) = asker.filter(|asker| asker.is_apart())
            && Status::of(self.name.pointer()).is_some_and(|status| Some(status.id) == self.runtime)
        {
            self.adviser?.say_unused(asker.name(), "it was loaded with dlmopen");
            return Some(core::ptr::null());
        }
        self.offer(true)
    }

    /// For a place where the loader is looking.
    pub fn replace_candidate(&mut self, path: &[u8]) -> Option<*const c_char> {
        self.offer = None;
        self.name.set(&[path])?;
        self.offer(false)
    }

    /// Gives the path of the copy, if that is what the loader opened.
    pub fn note_opened(&mut self, map: LinkMap) -> Option<*const c_char> {
        let is_renamed = |offer: &Offer| offer.is_by_path && offer.copy.is_some();
        let expected = |offer: &Offer| if is_renamed(offer) { self.copy.bytes() } else { self.name.bytes() };
        let Some(offer) = self.offer.take().filter(|offer| map.name() == expected(offer)) else {
            self.note_unforeseen(map);
            return None;
        };
        if is_renamed(&offer) {
            map.rename(self.name.bytes(), folder(self.path.bytes()));
        }
        let copy = offer.copy.is_some().then(|| self.copy.pointer());
        self.loaded.add(Library { map, original: offer.original, copy: offer.copy });
        copy
    }

    pub fn note_closed(&mut self, map: LinkMap) -> Option<()> {
        self.loaded.remove(map).map(drop)
    }

    /// For when the process goes on with no auditor, and so with no copy of any library.
    pub fn say_all_unused(&self, program: &[u8], reason: Reason) -> Option<()> {
        let adviser = self.adviser?;
        self.loaded.copies().for_each(|copy| adviser.say_unused(copy.original(), reason));
        let mut rest = Path::EMPTY;
        rest.set(&[b"the libraries of ", program.rsplit(|&byte| byte == b'/').next()?])?;
        adviser.say_unused(rest.bytes(), reason);
        Some(())
    }

    pub fn forget_all(&mut self) {
        self.loaded = Loaded::NONE;
    }

    fn offer(&mut self, is_by_path: bool) -> Option<*const c_char> {
        let (adviser, file) = (self.adviser?, self.consult()?);
        let copy = (!self.copy.bytes().is_empty()).then(|| self.prepare_copy(&file, is_by_path));
        let copy = copy.and_then(|copy| copy.map_err(|why| adviser.say_unused(self.path.bytes(), why)).ok());
        let path = copy.is_some().then(|| self.copy.pointer());
        self.offer = Some(Offer { original: file.status.id, copy, is_by_path });
        path
    }

    /// Opens the file that `name` names, and sets `path` and `copy`.
    fn consult(&mut self) -> Option<File> {
        let adviser = self.adviser?;
        Status::of(self.name.pointer())
            .filter(|status| status.is_regular && Some(status.id) != self.runtime)?;
        file::set_absolute(&mut self.path, self.name.bytes())?;
        let file = File::open(self.name.pointer()).ok()?;
        match self.loaded.all().iter().find(|library| library.original == file.status.id) {
            Some(library) => self.copy.set(&[library.copy.as_ref().map_or(b"", Copy::path)])?,
            None => adviser.ask_about_library(self.path.bytes(), &file, &mut self.copy),
        }
        Some(file)
    }

    fn prepare_copy(&mut self, original: &File, is_by_path: bool) -> Result<Copy, Reason> {
        let id = adviser::open_copy(&self.copy)?.0.status.id;
        let is_others = |library: &Library| {
            library.original != original.status.id && library.copy.as_ref().is_some_and(|copy| copy.id == id)
        };
        if self.loaded.all().iter().any(is_others) {
            return Err("another file with the same contents was loaded already");
        }
        let copy = Copy {
            id,
            path: Pages::joining(&[self.copy.bytes()]).filter(|_| self.loaded.has_room()).ok_or(NO_MEMORY)?,
            original: Pages::joining(&[self.path.bytes()]).ok_or(NO_MEMORY)?,
            _hold: original.hold().ok_or(NO_MEMORY)?,
        };
        if is_by_path {
            if !copy.path().starts_with(b"/") || copy.path().contains(&b'$') {
                return Err("the loader would misread the path of the instrumented copy");
            }
            self.copy.clear();
            let padding = self.path.bytes().len().saturating_sub(folder(copy.path()).len());
            let padded = (0..padding).try_for_each(|_| self.copy.push(b"/"));
            padded.and_then(|()| self.copy.push(copy.path())).ok_or("its path is too long")?;
        }
        Ok(copy)
    }

    /// The loader asks no auditor for `dlmopen` of a path, and only it knows what `$LIB` stands for.
    fn note_unforeseen(&mut self, map: LinkMap) -> Option<()> {
        self.name.set(&[map.name()])?;
        let file = self.consult()?;
        if !self.copy.bytes().is_empty() {
            let reason = "it was loaded with dlmopen, or by a path that has $LIB or $PLATFORM in it";
            self.adviser?.say_unused(self.path.bytes(), reason);
        }
        self.loaded.add(Library { map, original: file.status.id, copy: None });
        Some(())
    }
}

/// Puts the asker's folder in place of `$ORIGIN`, as the loader would.
fn expand(name: &[u8], asker: Option<LinkMap>, expanded: &mut Path) -> Option<()> {
    let mut pieces = name.split(|&byte| byte == b'$');
    expanded.set(&[pieces.next()?])?;
    for piece in pieces {
        if let Some(rest) = after_token(piece, b"ORIGIN") {
            asker?.push_origin(expanded)?;
            expanded.push(rest)?;
        } else if after_token(piece, b"LIB").or(after_token(piece, b"PLATFORM")).is_some() {
            return None;
        } else {
            expanded.push(b"$")?;
            expanded.push(piece)?;
        }
    }
    Some(())
}

fn after_token<'a>(text: &'a [u8], token: &[u8]) -> Option<&'a [u8]> {
    let goes_on =
        |rest: &[u8]| rest.first().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match text.strip_prefix(b"{") {
        Some(text) => text.strip_prefix(token)?.strip_prefix(b"}"),
        None => text.strip_prefix(token).filter(|rest| !goes_on(rest)),
    }
}
