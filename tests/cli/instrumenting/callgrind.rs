//! Counts on real programs, against how often callgrind saw each function's first instruction run.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use super::probed::record_unchanged;
use crate::support::{Scratch, finish, have};

/// How often each instruction of the module ran.
fn executions(scratch: &Scratch, module: &str, command: &[&str]) -> HashMap<u64, u64> {
    let options =
        ["--dump-instr=yes", "--dump-line=no", "--skip-plt=no", "--compress-pos=no", "--compress-strings=no"];
    let mut valgrind = scratch.command("valgrind");
    finish(valgrind.args(["--tool=callgrind", "--callgrind-out-file=counted"]).args(options).args(command))
        .success();
    let (text, module) =
        (fs::read_to_string(scratch.path("counted")).unwrap(), Path::new(module).canonicalize().unwrap());
    let (mut counts, mut is_ours, mut is_inclusive) = (HashMap::new(), false, false);
    for line in text.lines() {
        if let Some(object) = line.strip_prefix("ob=") {
            is_ours = Path::new(object) == module;
        } else if let Some((address, count)) = line.strip_prefix("0x").and_then(|line| line.split_once(' '))
            && is_ours
            && !is_inclusive
        {
            *counts.entry(u64::from_str_radix(address, 16).unwrap()).or_default() +=
                count.parse::<u64>().unwrap();
        }
        is_inclusive = line.starts_with("calls=");
    }
    counts
}

/// Whether the code from `start` to `end` has a jump to `start`: a loop, which is no call.
fn loops_to_its_start(scratch: &Scratch, module: &str, start: u64, end: u64) -> bool {
    let range = [format!("--start-address={start}"), format!("--stop-address={end}")];
    let listing = scratch.tool("objdump", &["-d", "--no-show-raw-insn", &range[0], &range[1], module]).stdout;
    let instructions = listing.lines().map(|line| Vec::from_iter(line.split_whitespace().skip(1).take(2)));
    instructions
        .into_iter()
        .any(|words| matches!(words[..], [jump, to] if jump.starts_with('j') && to == format!("{start:x}")))
}

/// The number of functions that ran, and the two counts of each that differs for no reason in its code.
fn compare(
    scratch: &Scratch,
    module: &str,
    options: &[&str],
    command: &[&str],
) -> (usize, BTreeMap<String, (u64, u64)>) {
    let executed = executions(scratch, module, command);
    record_unchanged(scratch, &[&["--include-small", "--timing", "counts"], options].concat(), command);
    let listing = scratch.vesper(&["instrument", "--list", "--include-small", module]).success().stdout;
    let functions = listing.lines().skip(1).map(|line| {
        let (address, rest) = line.trim_start().trim_start_matches("0x").split_once("  ").unwrap();
        let (fate, name) = rest.split_once(' ').unwrap();
        (u64::from_str_radix(address, 16).unwrap(), fate == "probed", name.trim_start())
    });
    let functions = Vec::from_iter(functions);

    // Several functions may have one name.
    let mut counts: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for &(address, _, name) in
        functions.iter().filter(|(address, is_probed, _)| *is_probed && executed.contains_key(address))
    {
        counts.entry(name).or_default().0 += executed[&address];
    }
    let (report, file) = (scratch.report("functions", &[]), Path::new(module).canonicalize().unwrap());
    let is_probed = |name| functions.iter().any(|&(_, is_probed, known)| is_probed && known == name);
    for row in report.rows().iter().filter(|row| file.ends_with(row["module"].as_str().unwrap())) {
        let name = row["function"].as_str().unwrap();
        if is_probed(name) {
            counts.entry(name).or_default().1 += row["calls"].as_u64().unwrap();
        }
    }
    let loops = |name| {
        let mut namesakes = functions.windows(2).filter(|pair| pair[0].2 == name);
        namesakes.any(|pair| loops_to_its_start(scratch, module, pair[0].0, pair[1].0))
    };
    let differing = Vec::from_iter(counts.iter().filter(|(_, (theirs, ours))| theirs != ours));
    let (looping, others): (Vec<_>, Vec<_>) =
        differing.into_iter().partition(|(name, (theirs, ours))| theirs > ours && *ours > 0 && loops(**name));
    println!("{module}: {} functions ran; loops: {looping:?}; others: {others:?}", counts.len());
    (counts.len(), others.into_iter().map(|(name, counts)| (name.to_string(), *counts)).collect())
}

fn installed(program: &str) -> String {
    format!("/usr/bin/{program}")
}

#[test]
fn sqlite_agrees() {
    if !have(&["valgrind", "objdump", "sqlite3"]) {
        return;
    }
    let query = "create table t(k, v); with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000) \
                 insert into t select printf('key%05d', i * 7919 % 1003), i from n; create index tk on t(k); \
                 select k, sum(v) s from t where k like '%1%' group by k order by s desc limit 3;";
    let (library, command) = ("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0", ["sqlite3", ":memory:", query]);
    let (ran, differing) = compare(&Scratch::new(), library, &["--module", "libsqlite3.so.0"], &command);
    assert!(ran > 500 && differing.is_empty(), "{ran} {differing:?}");
}

#[test]
fn zstd_agrees() {
    if !have(&["valgrind", "objdump", "zstd"]) {
        return;
    }
    let scratch = Scratch::new();
    let text: String = (0..40_000u64).map(|number| format!("{} ", number * number % 9973)).collect();
    fs::write(scratch.path("text"), text).unwrap();
    // Its threads and its choice of code would differ under valgrind, which has a processor of its own.
    let command = ["zstd", "-9", "--single-thread", "--no-asyncio", "-q", "-c", "text"];
    let (ran, differing) = compare(&scratch, &installed("zstd"), &[], &command);
    assert!(ran > 50 && differing.is_empty(), "{ran} {differing:?}");
}

/// Lua seeds its hashes from the clock and from addresses, so the functions that handle collisions vary.
#[test]
fn lua_agrees_but_for_its_hash_collisions() {
    if !have(&["valgrind", "objdump", "lua5.4"]) {
        return;
    }
    let script = "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end \
                  local t = {} for i = 1, 90 do t[i] = ('k%d'):format(i * 7919 % 1003) end table.sort(t) \
                  for i = 1, 200 do pcall(error, 'x') end print(fib(18), t[1], coroutine.wrap(function() coroutine.yield(1) end)())";
    let (ran, differing) = compare(&Scratch::new(), &installed("lua5.4"), &[], &["lua5.4", "-e", script]);
    let is_near = |&(theirs, ours): &(u64, u64)| theirs.abs_diff(ours) <= 10 + theirs / 4;
    assert!(ran > 250 && differing.len() <= 4 && differing.values().all(is_near), "{ran} {differing:?}");
}

#[test]
fn a_rust_release_build_agrees() {
    if !have(&["valgrind", "objdump"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.tool("rustc", &[&Scratch::source("instrumenting/words.rs"), "-Copt-level=3"]);
    let program = scratch.path("words");
    let (ran, differing) = compare(&scratch, program.to_str().unwrap(), &[], &["./words"]);
    assert!(ran > 50 && differing.is_empty(), "{ran} {differing:?}");
}
