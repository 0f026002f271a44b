//! Profiles: Vesper's own, and other tools'.

use std::io::Cursor;

use vesper_interchange::import::Options;
use vesper_profile::{FORMAT_VERSION, Opened, Profile};

use crate::protobuf::{self, Value};
use crate::views;

const MAGIC: &[u8] = b"\x89VESPER\r\n\x1a\n\0";
const UPDATE: u32 = 0x8000_0001;
const END: u32 = 0x8000_0002;
const NEXT_RUN: u32 = 0x8000_0003;

pub fn vsp_file(bytes: &[u8]) -> bool {
    vesper_profile::read(bytes).map(|opened| show(&opened)).is_ok()
}

/// As [`file_of_updates`] takes them, or in a file, as a seed has them. Returns whether all were accepted.
pub fn vsp_updates(bytes: &[u8]) -> bool {
    let file = file_of_updates(updates_of_file(bytes).as_deref().unwrap_or(bytes));
    let opened = vesper_profile::read(&file[..]);
    opened.inspect(show).is_ok_and(|opened| opened.damage.is_none())
}

pub fn import(bytes: &[u8]) -> bool {
    let imported = vesper_interchange::import::import(Cursor::new(bytes), &Options::default());
    imported.map(|profile| views::chief(&reopened(&profile))).is_ok()
}

fn show(opened: &Opened) {
    views::all(opened, &reopened(&opened.profile));
}

fn reopened(profile: &Profile) -> Opened {
    let mut saved = Vec::new();
    vesper_profile::write(profile, &mut saved).unwrap();
    let opened = vesper_profile::read(&saved[..]).unwrap();
    assert!(opened.damage.is_none() && opened.profile.paths == profile.paths, "{:?}", opened.damage);
    opened
}

/// A file with good checksums, as `docs/format.md` has it. In `updates`, which is a message, each field with a length
/// is an update, and each number begins the next run.
pub fn file_of_updates(updates: &[u8]) -> Vec<u8> {
    let chunks = protobuf::fields(updates).unwrap_or_default().into_iter().map(|(_, value)| match value {
        Value::Bytes(update) => (UPDATE, zstd::bulk::compress(&update, -5).unwrap()),
        Value::Number(_) => (NEXT_RUN, Vec::new()),
    });
    let mut file = [MAGIC, &FORMAT_VERSION.to_le_bytes()].concat();
    for ((kind, payload), sequence) in chunks.chain([(END, Vec::new())]).zip(0..) {
        let header = [kind, payload.len() as u32, sequence].map(u32::to_le_bytes).concat();
        let checksum = crc32fast::hash(&[&header[..], &payload].concat());
        file.extend([header, checksum.to_le_bytes().into(), payload].concat());
    }
    file
}

/// The way back. `None` unless it is a whole file.
pub fn updates_of_file(file: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut fields) = (file.strip_prefix(MAGIC)?.get(4..)?, Vec::new());
    loop {
        let header = rest.split_off(..16)?.as_chunks().0;
        let payload = rest.split_off(..u32::from_le_bytes(header[1]) as usize)?;
        fields.push(match u32::from_le_bytes(header[0]) {
            UPDATE => (1, Value::Bytes(zstd::decode_all(payload).ok()?)),
            NEXT_RUN => (2, Value::Number(0)),
            _ => return Some(protobuf::message(fields)),
        });
    }
}
