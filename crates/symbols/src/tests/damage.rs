use std::fs;
use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use vesper_image::{Image, ImageAddress};
use vesper_profile::Module;

use super::{Loaded, Workshop};

/// Overwrites a few places of a real binary, within `targets`, and asks all that can be asked of it.
fn survives_damage(bytes: &[u8], targets: Range<usize>, function: Range<u64>, cases: u32) {
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases, ..Config::default() };
    let filling = prop_oneof![Just(0), Just(1), Just(0x7f), Just(0xff), any::<u8>()];
    let edits = prop::collection::vec((targets, filling, 1..9_usize), 1..24);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut bytes = bytes.to_vec();
        for (start, filling, length) in edits {
            bytes.iter_mut().skip(start).take(length).for_each(|byte| *byte = filling);
        }
        let Ok(image) = Image::from_bytes(bytes) else { return Ok(()) };
        let plt = image.section(".plt").map(|plt| plt.addresses().start.0);
        let addresses: Vec<_> =
            function.clone().step_by(7).chain(plt).chain([0, image.entry().0, u64::MAX]).collect();
        image.has_leak_sanitizer();
        for &address in &addresses {
            image.unwind_tables().row(ImageAddress(address));
        }
        let mut loaded =
            Loaded::new(Module { path: "/gone/a".into(), ..Module::default() }, image, Vec::new(), None);
        for address in addresses {
            prop_assert!(!loaded.at(address).names[0].is_empty());
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn damaged_elf_and_dwarf_still_give_every_address_a_function() {
    for (compiler, finish) in [("g++", "true"), ("clang++", "true"), ("g++ -gz", "true"), ("g++", "strip a")]
    {
        let workshop = Workshop::new(&format!(
            "{compiler} -O2 -g -Wl,-z,noseparate-code $SOURCES/shop.cpp -o a; cp a full; {finish}"
        ));
        let bytes = fs::read(workshop.path("a")).unwrap();
        survives_damage(&bytes, 0..bytes.len(), workshop.symbol("full", "total"), 1500);
    }
}

#[test]
fn a_damaged_go_table_still_gives_every_address_a_function() {
    let workshop = Workshop::new("go build -o full $SOURCES/shop.go; strip full -o a");
    let bytes = fs::read(workshop.path("a")).unwrap();
    let image = Image::from_bytes(bytes.clone()).unwrap();
    let table = image.section_data(image.section(".gopclntab").unwrap()).unwrap();
    let start = bytes.windows(64).position(|window| window == &table[..64]).unwrap();
    // The header, and the records of package main, which come last.
    for targets in [start..start + 400, start + table.len() - 400..start + table.len()] {
        survives_damage(&bytes, targets, workshop.symbol("full", "main.total"), 100);
    }
}
