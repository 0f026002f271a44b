//! The two files in which a compiler announces its code. Both are read while they grow.

use std::ffi::CStr;
use std::ops::Range;

pub const JITDUMP_MAGIC: &[u8] = b"DTiJ";
const USES_TIME_STAMP_COUNTER: u64 = 1;
const CODE_LOAD: u64 = 0;
const CODE_MOVE: u64 = 1;
const RECORD_HEADER: usize = 16;
const LOAD_FIELDS: usize = 56;
/// A record that claims to be further ahead of a sample was timed by another clock.
const MAX_LEAD_NS: u64 = 10_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    PerfMap,
    JitdumpHeader,
    JitdumpRecords { has_times: bool },
}

#[derive(Debug, PartialEq, Eq)]
pub enum Announcement<'a> {
    Load {
        range: Range<u64>,
        name: &'a [u8],
        code: Option<&'a [u8]>,
    },
    Move {
        from: u64,
        to: Range<u64>,
    },
    /// Or a damaged one.
    Other,
}

impl Format {
    /// Takes the next entry off `bytes`, if it is whole and was not written after `time_ns`.
    pub fn next<'a>(&mut self, bytes: &mut &'a [u8], time_ns: u64) -> Option<Announcement<'a>> {
        let announcement = match *self {
            Format::PerfMap => line(bytes.split_off(..=memchr::memchr(b'\n', bytes)?)?),
            Format::JitdumpHeader => {
                let flags = number::<8>(bytes, 32).filter(|_| bytes.starts_with(JITDUMP_MAGIC))?;
                bytes.split_off(..number::<4>(bytes, 8)? as usize)?;
                *self = Format::JitdumpRecords { has_times: flags & USES_TIME_STAMP_COUNTER == 0 };
                None
            }
            Format::JitdumpRecords { has_times } => {
                let lead = number::<8>(bytes, 8)?.saturating_sub(time_ns);
                let is_due = !has_times || !(1..MAX_LEAD_NS).contains(&lead);
                let length = number::<4>(bytes, 4).filter(|_| is_due)? as usize;
                record(bytes.split_off(..length.max(RECORD_HEADER))?)
            }
        };
        Some(announcement.unwrap_or(Announcement::Other))
    }
}

/// `START SIZE name`, with both numbers in hexadecimal.
fn line(line: &[u8]) -> Option<Announcement<'_>> {
    let mut rest = line.trim_ascii();
    let mut hex = || {
        let field = rest.split_off(..rest.iter().position(u8::is_ascii_whitespace)?)?;
        rest = rest.trim_ascii_start();
        u64::from_str_radix(str::from_utf8(field).ok()?.trim_start_matches("0x"), 16).ok()
    };
    let range = range(hex()?, hex()?)?;
    Some(Announcement::Load { range, name: rest, code: None })
}

fn record(bytes: &[u8]) -> Option<Announcement<'_>> {
    let word = |offset| number::<8>(bytes, offset);
    match number::<4>(bytes, 0)? {
        CODE_LOAD => {
            let rest = bytes.get(LOAD_FIELDS..)?;
            let name = CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
            let code = rest[name.len() + 1..].get(..word(40)? as usize);
            Some(Announcement::Load { range: range(word(32)?, word(40)?)?, name, code })
        }
        CODE_MOVE => Some(Announcement::Move { from: word(32)?, to: range(word(40)?, word(48)?)? }),
        _ => None,
    }
}

fn range(start: u64, size: u64) -> Option<Range<u64>> {
    Some(start..start.checked_add(size)?).filter(|range| !range.is_empty())
}

fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(
        bytes.get(offset..)?.first_chunk::<N>()?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn all(mut format: Format, mut bytes: &[u8], time_ns: u64) -> Vec<Announcement<'_>> {
        let announcements = std::iter::from_fn(|| format.next(&mut bytes, time_ns));
        announcements.filter(|announcement| *announcement != Announcement::Other).collect()
    }

    #[test]
    fn a_perf_map_may_be_untidy_and_unfinished() {
        let text = b"0x10 4 a b\r\n\nrubbish\n  20\t8   c\nffffffffffffffff 2 d\n30 4 cut o";
        let load = |range, name| Announcement::Load { range, name, code: None };
        assert_eq!(all(Format::PerfMap, text, 0), [load(0x10..0x14, b"a b"), load(0x20..0x28, b"c")]);
    }

    #[test]
    fn a_jitdump_record_counts_once_it_is_whole_and_its_time_has_come() {
        let words = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
        let header = [JITDUMP_MAGIC, &[1, 0, 0, 0], &words(&[40, 0, 0, 0])].concat();
        let file = [header, words(&[59 << 32, 500, 0, 0x10, 0x10, 1, 0]), b"f\0\xc3".to_vec()].concat();
        let load = Announcement::Load { range: 0x10..0x11, name: b"f", code: Some(b"\xc3") };
        assert_eq!(all(Format::JitdumpHeader, &file, 500), [load]);
        assert_eq!(all(Format::JitdumpHeader, &file, 499), []);
        (0..file.len()).for_each(|length| assert_eq!(all(Format::JitdumpHeader, &file[..length], 500), []));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_records_give_only_real_ranges(bytes in prop::collection::vec(prop_oneof![9 => Just(0), 1 => any::<u8>()], 0..600)) {
            for announcement in all(Format::JitdumpRecords { has_times: false }, &bytes, 0) {
                if let Announcement::Load { range, .. } | Announcement::Move { to: range, .. } = announcement {
                    prop_assert!(range.start < range.end);
                }
            }
        }
    }
}
