//! The functions of `VSPerf.h`, on top of those of `vesper.h`.
//!
//! A marker is declared `long`, which has 32 bits on Windows. Only those are read, so a caller in another
//! language may pass either size.

#![allow(non_snake_case)]

mod text;

use vesper_protocol::api::{LONGEST_MARK_TEXT, LONGEST_NAME, Status};
use vesper_protocol::switch::Level;

use self::text::{Text, Unit};
use crate::exports;

const MOST_COMMENT_CHARACTERS: usize = 255;
const MOST_NAME_CHARACTERS: usize = 31;
const NOT_IN_NAMES: &[u8] = b" \t\n\x0b\x0c\r,;.`~!@#$%^&*()=[]{}|\\?/<>";

#[repr(i32)]
pub enum ControlResult {
    Ok,
    NotYetImplemented,
    ModeNever,
    NoSuchLevel,
    NoSuchId,
}

#[repr(i32)]
pub enum MarkResult {
    Ok,
    ModeNever,
    ModeOff,
    Reserved,
    TextTooLong,
    OutOfMemory = 6,
}

#[repr(i32)]
pub enum NameResult {
    Ok,
    Truncated,
    Redefinition,
    NoSuchLevel,
    NoSuchId,
    InvalidName,
    NoSupport,
    OutOfMemory,
}

macro_rules! switches {
    ($($name:ident => $modern:ident),*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(level: u32, id: u32) -> ControlResult {
            match exports::$modern(modern_level(level), id) {
                Status::Ok => ControlResult::Ok,
                Status::NoSession => ControlResult::ModeNever,
                Status::NoSuchLevel => ControlResult::NoSuchLevel,
                Status::NoSuchId => ControlResult::NoSuchId,
                _ => ControlResult::NotYetImplemented,
            }
        }
    )*};
}

switches!(
    StartProfile => vesper_start,
    StopProfile => vesper_stop,
    SuspendProfile => vesper_suspend,
    ResumeProfile => vesper_resume
);

#[unsafe(no_mangle)]
pub extern "C" fn MarkProfile(marker: i32) -> MarkResult {
    // SAFETY: a comment may be null.
    unsafe { mark(None, marker, core::ptr::null::<u8>()) }
}

/// The text of each is null, or ends in a zero.
macro_rules! with_text {
    ($unit:ty: $mark:ident, $mark_at:ident, $name:ident) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $mark(marker: i32, comment: *const $unit) -> MarkResult {
            // SAFETY: the caller's promise.
            unsafe { mark(None, marker, comment) }
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $mark_at(time_ns: i64, marker: i32, comment: *const $unit) -> MarkResult {
            // SAFETY: the caller's promise.
            unsafe { mark(Some(time_ns), marker, comment) }
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(text: *const $unit, level: u32, id: u32) -> NameResult {
            // SAFETY: the caller's promise.
            unsafe { name(text, level, id) }
        }
    };
}

with_text!(u8: CommentMarkProfile, CommentMarkAtProfile, NameProfile);
with_text!(u8: CommentMarkProfileA, CommentMarkAtProfileA, NameProfileA);
with_text!(u32: CommentMarkProfileW, CommentMarkAtProfileW, NameProfileW);

/// The classic levels count from one.
fn modern_level(level: u32) -> u32 {
    level.wrapping_sub(1)
}

/// # Safety
/// The comment is null, or ends in a zero.
unsafe fn mark(time_ns: Option<i64>, marker: i32, comment: *const impl Unit) -> MarkResult {
    match exports::vesper_is_recording() {
        ..0 => return MarkResult::ModeNever,
        _ if marker <= 0 => return MarkResult::Reserved,
        0 => return MarkResult::ModeOff,
        _ => {}
    }
    // SAFETY: the caller's promise.
    let units = unsafe { text::units(comment) };
    let text = Text::<{ LONGEST_MARK_TEXT + 1 }>::new(units, MOST_COMMENT_CHARACTERS);
    // SAFETY: the text ends in a zero.
    let status = unsafe {
        match time_ns {
            None => exports::vesper_mark(marker, text.as_ptr()),
            // No result stands for a bad time, so it is treated as any other from before the run.
            Some(time_ns) => exports::vesper_mark_at(time_ns.max(1), marker, text.as_ptr()),
        }
    };
    match status {
        Status::Ok if !text.was_cut => MarkResult::Ok,
        Status::Ok | Status::Truncated => MarkResult::TextTooLong,
        Status::NoRoom => MarkResult::OutOfMemory,
        _ => MarkResult::ModeNever,
    }
}

/// # Safety
/// The name is null, or ends in a zero.
unsafe fn name(name: *const impl Unit, level: u32, id: u32) -> NameResult {
    // SAFETY: the caller's promise.
    let units = unsafe { text::units(name) };
    let ascii = || units.clone().map(|unit| u8::try_from(unit.into()).unwrap_or(u8::MAX));
    if exports::vesper_is_recording() < 0 {
        return NameResult::NoSupport;
    } else if Level::from_number(modern_level(level)).is_none() {
        return NameResult::NoSuchLevel;
    } else if ascii().next().is_none_or(|first| first.is_ascii_digit())
        || ascii().any(|byte| NOT_IN_NAMES.contains(&byte))
    {
        return NameResult::InvalidName;
    }
    let text = Text::<{ LONGEST_NAME + 1 }>::new(units, MOST_NAME_CHARACTERS);
    // SAFETY: the text ends in a zero.
    match unsafe { exports::vesper_name(modern_level(level), id, text.as_ptr()) } {
        Status::Ok if !text.was_cut => NameResult::Ok,
        Status::Ok | Status::Truncated => NameResult::Truncated,
        Status::AlreadyNamed => NameResult::Redefinition,
        Status::NoSuchLevel => NameResult::NoSuchLevel,
        Status::NoSuchId => NameResult::NoSuchId,
        Status::InvalidArgument => NameResult::InvalidName,
        Status::NoSession => NameResult::NoSupport,
        Status::NoRoom => NameResult::OutOfMemory,
    }
}
