use std::fs;

use vesper_fuzz::file_of_updates;
use vesper_fuzz::protobuf::{Value, message};
use vesper_profile::{
    Column, Frame, Function, Location, LocationKind, Metric, Module, PathNode, Process, Profile, Run, Site,
    Slice, Symbols, Thread, Update,
};

use crate::support::{Finished, Scratch, finish, have};

/// With 500 MB of address space.
fn capped(scratch: &Scratch, arguments: &str) -> Finished {
    finish(scratch.command("sh").args(["-c", &format!("ulimit -v 500000; exec ./.vesper {arguments}")]))
}

#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &str, limit: &str) {
    let outcome = capped(scratch, arguments);
    assert!(outcome.code != Some(0) && outcome.stderr.contains(limit), "{outcome:?}");
}

fn run(metrics: usize) -> Option<Run> {
    Some(Run { metrics: vec![Metric::count(Metric::SAMPLES); metrics], ..Run::default() })
}

/// One sample, at the end of a recursion.
fn recursion(depth: u32, inlined: usize) -> Update {
    let columns = vec![Column { values: vec![1] }];
    let sites = vec![Site { frames: vec![Frame::default(); inlined], instruction: None }];
    Update {
        run: run(1),
        processes: vec![Process::default()],
        threads: vec![Thread::default()],
        modules: vec![Module::default()],
        locations: vec![Location { module: 0, address: 0, kind: LocationKind::Call }],
        paths: (0..depth).map(|id| PathNode { parent: id.checked_sub(1), location: 0 }).collect(),
        slices: vec![Slice { threads: vec![0], paths: vec![depth - 1], columns, ..Slice::default() }],
        symbols: Symbols { files: Vec::new(), functions: vec![Function::default()], sites },
        ..Update::default()
    }
}

fn written(update: Update) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = vesper_profile::Writer::new(&mut bytes).unwrap();
    writer.append(update).and_then(|()| writer.finish()).unwrap();
    bytes
}

#[test]
fn a_small_profile_cannot_ask_for_much_memory() {
    let scratch = Scratch::new();
    // Each of these empty processes would take 200 bytes.
    let processes = message([(3, Value::Bytes(Vec::new()))]).repeat(3_000_000);
    for (bytes, limit) in [
        (file_of_updates(&message([(1, Value::Bytes(processes))])), "200 times the file's size"),
        (written(recursion(10_000, 10_000)), "limit of 20 million"),
        (written(Update { run: run(129), ..Update::default() }), "limit of 128"),
    ] {
        fs::write(scratch.path("bomb.vsp"), bytes).unwrap();
        assert_refused(&scratch, "report bomb.vsp", limit);
    }
}

#[test]
fn figures_that_an_export_cannot_hold_leave_the_older_one_whole() {
    let (scratch, mut update) = (Scratch::new(), recursion(1, 1));
    update.slices[0].columns[0].values[0] = 1 << 63;
    fs::write(scratch.path("large.vsp"), written(update)).unwrap();
    finish(scratch.command("sh").args(["-c", "printf older >out"])).success();
    assert_refused(&scratch, "export large.vsp --format pprof -o out", "limit of 63 bits");
    assert_eq!(fs::read(scratch.path("out")).unwrap(), b"older");
}

#[test]
fn a_profile_that_packs_too_well_still_opens() {
    let process = |id| Process { id, arguments: vec!["x".repeat(1 << 20)], ..Process::default() };
    let mut profile = Profile::default();
    // They take two chunks, too.
    profile.apply(Update { processes: (0..34).map(process).collect(), ..recursion(1, 1) }).unwrap();
    let mut bytes = Vec::new();
    vesper_profile::write(&profile, &mut bytes).unwrap();
    let opened = vesper_profile::read(&bytes[..]).unwrap();
    assert!(opened.damage.is_none() && opened.profile == profile && bytes.len() < 200_000);
}

#[test]
fn a_slice_that_might_not_fit_in_a_chunk_is_divided() {
    const ROWS: usize = 110_000;
    let columns = vec![Column { values: vec![1; ROWS] }; 128];
    let slice =
        Slice { length_ns: 9, threads: vec![0; ROWS], paths: vec![0; ROWS], columns, ..Slice::default() };
    let mut profile = Profile::default();
    profile.apply(Update { run: run(128), slices: vec![slice], ..recursion(1, 1) }).unwrap();
    let mut bytes = Vec::new();
    vesper_profile::write(&profile, &mut bytes).unwrap();
    let slices = vesper_profile::read(&bytes[..]).unwrap().profile.slices;
    assert!(slices.len() == 2 && slices.iter().all(|slice| slice.length_ns == 9));
    assert_eq!(slices.iter().flat_map(|slice| &slice.columns[127].values).sum::<u64>(), ROWS as u64);
}

#[test]
fn response_files_and_projects_have_limits() {
    let scratch = Scratch::new();
    let write = |name: &str, text: String| fs::write(scratch.path(name), text).unwrap();
    (0..6).for_each(|level| write(&level.to_string(), format!("@{}\n", level + 1).repeat(100)));
    write("6", "/Status".into());
    assert_refused(&scratch, "classic VSPerfCmd @0", "limit of 1,000 response files");
    write("large", "#".repeat(16 << 20));
    assert_refused(&scratch, "classic VSPerfCmd @6 @large", "limit of 16 MiB");
    write(
        "vesper.toml",
        (0..1001).map(|id| format!("[[target]]\nname = 'a{id}'\ncommand = ['true']\n")).collect(),
    );
    assert_refused(&scratch, "run a0", "limit of 1,000");
}

#[test]
fn packed_symbols_that_unpack_without_bound_are_left_out() {
    if !have(&["xz", "objcopy"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.compile("cc", "interchange/orders.c", "orders", &[]);
    // 200 chunks that each state 2 MiB, after the headers of a real stream and its first block.
    scratch.tool("sh", &["-c", "echo a | xz -T1 | head -c 24 > bomb.xz"]);
    let chunks = [0xff, 0xff, 0xff, 0, 0, 0x5d, 0].repeat(200);
    let stream = [fs::read(scratch.path("bomb.xz")).unwrap(), chunks, vec![0; 32]].concat();
    fs::write(scratch.path("bomb.xz"), stream).unwrap();
    fs::write(scratch.path("bomb.z"), [&b"ZLIB"[..], &(1u64 << 30).to_be_bytes(), &[0; 1 << 20]].concat())
        .unwrap();
    let sections = "-S --add-section .gnu_debugdata=bomb.xz --add-section .zdebug_bomb=bomb.z";
    scratch.tool("sh", &["-c", &format!("objcopy {sections} orders")]);
    let image = vesper_image::Image::open(fs::File::open(scratch.path("orders")).unwrap()).unwrap();
    let errors =
        [image.mini_debug_info().err(), image.section_data(image.section(".zdebug_bomb").unwrap()).err()];
    assert!(
        errors.iter().all(|error| matches!(error, Some(vesper_image::ImageError::Limit(_)))),
        "{errors:?}"
    );
}
