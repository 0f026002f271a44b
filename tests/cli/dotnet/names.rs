use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use vesper_assembly::{Assembly, Pdb};
use vesper_profile::{Location, LocationKind, ManagedAddress, Module, ModuleKind};
use vesper_symbols::Symbolizer;

use crate::support::{Dotnet, Scratch};

const SOURCE: &str = include_str!("../../programs/dotnet/names.cs");

fn open(path: &Path) -> Assembly {
    Assembly::parse(fs::read(path).unwrap()).unwrap()
}

/// Each method's name and first line, and the warnings.
fn described(path: &Path) -> (BTreeSet<(String, Option<u32>)>, Vec<String>) {
    let assembly = open(path);
    let module = Module {
        kind: ModuleKind::Assembly as i32,
        path: path.to_str().unwrap().into(),
        build_id: assembly.mvid().into(),
        ..Module::default()
    };
    let mut symbolizer = Symbolizer::new(Vec::new());
    let notices = symbolizer.add_assembly(&module, None, None).notices;
    let whole = |token| Location {
        module: 0,
        address: ManagedAddress::method(token).into(),
        kind: LocationKind::Function,
    };
    let functions = symbolizer.describe(&assembly.methods().map(whole).collect::<Vec<_>>()).functions;
    let names: BTreeSet<_> =
        functions.iter().map(|function| (function.name.clone(), function.line)).collect();
    assert_eq!(names.len(), functions.len(), "a state machine and its method are one function");
    (names, notices.into_iter().map(|notice| notice.text).collect())
}

#[track_caller]
fn assert_as_in_source(path: &Path) {
    let (found, warnings) = described(path);
    let commented =
        SOURCE.lines().zip(1..).filter_map(|(text, line)| Some((text.split_once("// = ")?.1, line)));
    let missing: Vec<_> =
        commented.filter(|&(name, line)| !found.contains(&(name.into(), Some(line)))).collect();
    assert!(missing.is_empty() && warnings.is_empty(), "{missing:#?} {warnings:?} {found:#?}");
}

#[test]
fn methods_have_the_names_and_lines_of_the_source() {
    let (Some(dotnet), scratch) = (Dotnet::find(), Scratch::new()) else { return };
    dotnet.compile(&scratch, "beside", &["dotnet/names.cs"], &[]);
    dotnet.compile(&scratch, "embedded", &["dotnet/names.cs"], &["-debug:embedded"]);
    assert_as_in_source(&scratch.path("beside.dll"));
    assert_as_in_source(&scratch.path("embedded.dll"));

    let stale = fs::read(scratch.path("beside.pdb")).unwrap();
    let id = Pdb::parse(stale.clone()).unwrap().id().guid;
    let mut other = stale.clone();
    other[stale.windows(16).position(|window| window == id).unwrap()] ^= 1;
    for (bytes, reason) in
        [(&other[..], "from another build"), (b"Microsoft C/C++ MSF", "not a Portable PDB")]
    {
        fs::write(scratch.path("beside.pdb"), bytes).unwrap();
        let (found, warnings) = described(&scratch.path("beside.dll"));
        assert!(found.iter().all(|(_, line)| line.is_none()) && warnings[0].contains(reason), "{warnings:?}");
    }

    let files = [fs::read(scratch.path("beside.dll")).unwrap(), stale];
    for file in files {
        let accepted =
            (0..1000).filter(|&seed| vesper_fuzz::assembly(&vesper_fuzz::damaged(&file, seed, 40)));
        assert!((100..1000).contains(&accepted.count()));
    }
}

#[test]
fn lines_agree_with_the_frameworks_own_reader() {
    let (Some(dotnet), scratch) = (Dotnet::find(), Scratch::new()) else { return };
    let api = format!("{}/sdk/dotnet/DataCollection.cs", env!("CARGO_MANIFEST_DIR"));
    dotnet.compile(&scratch, "lines", &["dotnet/lines.cs", &api], &[]);
    let pdb = Pdb::parse(fs::read(scratch.path("lines.pdb")).unwrap()).unwrap();
    let mut ours = String::new();
    for method in open(&scratch.path("lines.dll")).methods() {
        for point in pdb.lines(method) {
            let (line, file) = (point.line.unwrap_or(0), pdb.document(point.document).unwrap());
            ours += &format!("{method:x} {} {line} {file}\n", point.il_offset);
        }
    }
    assert!(ours.contains(" 70000 ") && ours.lines().count() > 100);
    assert_eq!(ours, scratch.tool("dotnet", &["lines.dll", "lines.pdb"]).stdout);
}

#[test]
fn every_method_of_the_core_library_has_a_name_without_the_compilers_marks() {
    let Some(dotnet) = Dotnet::find() else { return };
    let core = open(&dotnet.newest("shared/Microsoft.NETCore.App").join("System.Private.CoreLib.dll"));
    let names: BTreeSet<String> = core.methods().map(|method| core.method_name(method).unwrap()).collect();
    let is_raw = |name: &&String| {
        ["`", "<>", ".<", ">d__", ">b__", "|0", ".ctor", "op_Add"].iter().any(|mark| name.contains(mark))
    };
    assert_eq!(names.iter().filter(is_raw).take(20).collect::<Vec<_>>(), [""; 0]);
    for name in [
        "System.String.Concat(string, string)",
        "System.Collections.Generic.Dictionary<TKey, TValue>.TryGetValue(TKey, out TValue)",
        "System.Collections.Generic.List<T>.this[int].get()",
    ] {
        assert!(names.contains(name), "{name}");
    }
    assert!(names.len() > 20_000 && core.native_header_rva().is_some());
}
