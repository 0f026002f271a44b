use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prost::Message;

use super::chunk::{self, Chunk};
use super::wire::StoredUpdate;
use super::*;
use crate::*;

fn update(rows: &[(u32, u64)]) -> Update {
    let location = |address| Location { module: 0, address, kind: LocationKind::Call };
    let site = Site { frames: vec![Frame::default()], instruction: Some("ret".into()) };
    let slice = |(i, &(path, value)): (usize, &(u32, u64))| Slice {
        start_ns: i as u64 * 10,
        length_ns: 10,
        threads: vec![0],
        paths: vec![path],
        columns: vec![Column { values: vec![value] }],
        ..Slice::default()
    };
    let usage = Usage { cpu_ns: Some(3), ..Usage::default() };
    Update {
        run: Some(Run { metrics: vec![Metric::count(Metric::SAMPLES)], ..Run::default() }),
        quality: Some(Quality { samples_taken: 7, ..Quality::default() }),
        processes: vec![Process { name: "shop".into(), ..Process::default() }],
        threads: vec![Thread::default()],
        modules: vec![Module { path: b"/bin/\xffshop".to_vec(), ..Module::default() }],
        locations: vec![location(16), location(u64::MAX)],
        paths: [(None, 0), (Some(0), 1), (Some(0), 0), (None, 1)]
            .map(|(parent, location)| PathNode { parent, location })
            .to_vec(),
        slices: rows.iter().enumerate().map(slice).collect(),
        extremes: vec![Extremes { thread: 0, path: 1, min_ns: None, max_ns: 9 }],
        marks: vec![Mark { id: Some(1), time_ns: 14, cuts: true, usage: Some(usage), ..Mark::default() }],
        symbols: Symbols { files: vec![], functions: vec![Function::default()], sites: vec![site] },
        ..Update::default()
    }
}

fn stored(rows: &[(u32, u64)]) -> (Profile, Vec<u8>) {
    let mut profile = Profile::default();
    profile.apply(update(rows)).unwrap();
    let mut bytes = Vec::new();
    write(&profile, &mut bytes).unwrap();
    (profile, bytes)
}

fn file_of(chunks: &[Chunk]) -> Vec<u8> {
    let mut bytes = [&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat();
    bytes.extend(chunks.iter().zip(0..).flat_map(|(chunk, sequence)| chunk.encode(sequence)));
    bytes
}

fn packed(message: &[u8]) -> Chunk {
    Chunk { kind: chunk::UPDATE, payload: zstd::bulk::compress(message, 1).unwrap() }
}

fn whole_chunk() -> Chunk {
    packed(&StoredUpdate::new(update(&[(1, 5)]), 0).encode_to_vec())
}

fn empty_chunk(kind: u32) -> Chunk {
    Chunk { kind, payload: Vec::new() }
}

fn assert_refused_or_a_declared_part(bytes: &[u8], whole: &Profile) {
    if let Ok(Opened { profile, damage }) = read(bytes) {
        assert!(damage.is_some());
        assert!(whole.slices.starts_with(&profile.slices) && whole.paths.starts_with(&profile.paths));
    }
}

#[test]
fn no_cut_and_no_flipped_bit_goes_unnoticed() {
    let (profile, bytes) = stored(&[(1, 5); 600]);
    for at in 0..bytes.len() {
        assert_refused_or_a_declared_part(&bytes[..at], &profile);
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert_refused_or_a_declared_part(&flipped, &profile);
    }
}

#[test]
fn single_calls_are_merged_bounded_checked_and_stored() {
    use crate::{CallLengths, CallSpan, KeptCall, KeptRow, SingleCalls};

    let (mut profile, _) = stored(&[(1, 5)]);
    let update = |start_ns: u64, path| {
        let kept = |elapsed_ns| KeptCall {
            start_ns,
            elapsed_ns,
            rows: vec![KeptRow { path, ..KeptRow::default() }],
            ..KeptCall::default()
        };
        let single_calls = SingleCalls {
            lengths: vec![CallLengths {
                thread: 0,
                location: 1,
                lengths_ns: vec![start_ns, 50],
                counts: vec![1, 2],
            }],
            kept: (1..=8).map(kept).collect(),
            spans: vec![CallSpan { path, start_ns, ..CallSpan::default() }],
            dropped_spans: 2,
            spans_whole_from_ns: start_ns,
        };
        Update { single_calls, ..Update::default() }
    };
    assert!(profile.apply(update(1, 4)).is_err());
    // The last comes after the mark.
    [1, 2, 20].into_iter().for_each(|start_ns| profile.apply(update(start_ns, 1)).unwrap());
    let calls = &profile.single_calls;
    let kept = Vec::from_iter(calls.kept.iter().map(|call| call.elapsed_ns));
    assert_eq!(kept, [4, 5, 6, 7, 8, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(Vec::from_iter(calls.lengths[0].pairs()), [(1, 1), (2, 1), (20, 1), (50, 6)]);
    assert_eq!((calls.lengths.len(), calls.dropped_spans, calls.spans_whole_from_ns), (1, 6, 20));
    let mut late = update(3, 1);
    profile.drop_outranked(&mut late);
    assert_eq!(Vec::from_iter(late.single_calls.kept.iter().map(|call| call.elapsed_ns)), [6, 7, 8]);

    let mut bytes = Vec::new();
    write(&profile, &mut bytes).unwrap();
    assert_eq!(read(&bytes[..]).unwrap().profile.single_calls, profile.single_calls);
}

#[test]
fn a_cut_file_keeps_its_whole_chunks() {
    let (mut profile, _) = stored(&[(1, 5); 600]);
    // Without them the last slices end the file, so the cut falls in their chunk.
    profile.extremes.clear();
    let mut bytes = Vec::new();
    write(&profile, &mut bytes).unwrap();
    let opened = read(&bytes[..bytes.len() - 20]).unwrap();
    assert_eq!((opened.profile.slices.len(), opened.damage), (512, Some(Damage::Cut)));
}

#[test]
fn a_mark_cuts_the_slices_before_it_and_packing_cuts_no_others() {
    let (mut profile, _) = stored(&[(1, 5); 3]);
    profile.apply(Update { slices: update(&[(1, 5); 2]).slices, ..Update::default() }).unwrap();
    assert_eq!(profile.slices.iter().map(|slice| slice.length_ns).collect::<Vec<_>>(), [10, 4, 10, 10, 10]);
    let mut bytes = Vec::new();
    write(&profile, &mut bytes).unwrap();
    assert_eq!(read(&bytes[..]).unwrap().profile, profile);
}

#[test]
fn an_unknown_chunk_is_skipped_unless_it_is_required() {
    let with = |kind| read(&file_of(&[empty_chunk(kind), whole_chunk(), empty_chunk(chunk::END)])[..]);
    assert_eq!(with(99).unwrap().damage, None);
    assert!(matches!(with(chunk::REQUIRED | 99), Err(ReadError::UnknownChunk(_))));
}

#[test]
fn a_repeated_chunk_is_not_counted_twice() {
    let bytes = [file_of(&[whole_chunk()]), whole_chunk().encode(0)].concat();
    let opened = read(&bytes[..]).unwrap();
    assert!(matches!(opened.damage, Some(Damage::Corrupt { chunk: 1, .. })));
    assert_eq!(opened.profile.slices.len(), 1);
}

#[test]
fn a_chunk_that_unpacks_without_bound_is_refused() {
    let opened = read(&file_of(&[whole_chunk(), packed(&vec![0; 40 << 20])])[..]).unwrap();
    assert!(opened.damage.unwrap().to_string().contains("limit"));
}

#[test]
fn an_update_that_does_not_fit_changes_nothing() {
    for rows in [&[(4, 1)][..], &[(0, u64::MAX), (0, 1)]] {
        let mut profile = Profile::default();
        assert!(profile.apply(update(rows)).is_err());
        assert_eq!(profile, Profile::default());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_profile_reads_back_as_written(rows in prop::collection::vec((0..4u32, 0..1u64 << 40), 0..400)) {
        let (profile, bytes) = stored(&rows);
        let opened = read(&bytes[..]).unwrap();
        prop_assert_eq!((opened.profile, opened.damage), (profile, None));
    }

    #[test]
    fn bad_data_under_a_good_checksum_gives_no_id_out_of_range(at: prop::sample::Index, byte: u8) {
        let mut message = StoredUpdate::new(update(&[(1, 5), (3, 2)]), 0).encode_to_vec();
        *at.get_mut(&mut message) = byte;
        if let Ok(Opened { profile, .. }) = read(&file_of(&[packed(&message)])[..]) {
            for &path in profile.slices.iter().flat_map(|slice| &slice.paths) {
                let location = profile.locations[profile.paths[path as usize].location as usize];
                prop_assert!((location.module as usize) < profile.modules.len());
            }
        }
    }
}
