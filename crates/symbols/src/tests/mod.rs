//! Tests on programs that are compiled on the spot, from `tests/programs/symbols`.

mod damage;
mod debug_files;
mod languages;
mod stripped;
mod stubs;
mod whole_functions;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;
use vesper_image::Image;
use vesper_profile::{Location, LocationKind, Module, Symbols};

use crate::{ModuleOutcome, Symbolizer};

/// A folder to build in. `$SOURCES` names the folder of the programs.
struct Workshop(TempDir);

/// A symbolizer with one module.
struct Loaded {
    symbolizer: Symbolizer,
    outcome: ModuleOutcome,
    symbols: Symbols,
}

#[derive(Clone, Debug, PartialEq)]
struct Seen {
    start: u64,
    names: Vec<String>,
    /// The file and line that each frame has reached.
    lines: Vec<(String, u32)>,
    declared: Vec<u32>,
    instruction: String,
}

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/programs/symbols").canonicalize().unwrap()
}

/// The path of a program, and the line that has this comment.
fn marked(source: &str, comment: &str) -> (String, u32) {
    let path = sources().join(source);
    let text = std::fs::read_to_string(&path).unwrap();
    let line = text.lines().position(|line| line.contains(&format!("/* {comment} */"))).unwrap();
    (path.to_str().unwrap().to_owned(), line as u32 + 1)
}

impl Workshop {
    #[track_caller]
    fn new(script: &str) -> Workshop {
        let workshop = Workshop(TempDir::new().unwrap());
        workshop.run(script);
        workshop
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output =
            shell.args(["-ec", script]).env("SOURCES", sources()).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The addresses of the first symbol whose name contains `part`, according to `nm`.
    #[track_caller]
    fn symbol(&self, file: &str, part: &str) -> Range<u64> {
        let listing = self.run(&format!("nm --portability --defined-only {file}"));
        let mut symbols = listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let fields = symbols.find(|fields| fields[0].contains(part) && "tT".contains(fields[1])).expect(part);
        let number = |index: usize| fields.get(index).map_or(0, |hex| u64::from_str_radix(hex, 16).unwrap());
        number(2)..number(2) + number(3)
    }

    /// Where instructions start, according to `objdump`.
    fn instructions(&self, file: &str, Range { start, end }: Range<u64>) -> Vec<u64> {
        let listing = self.run(&format!(
            "objdump -d --no-show-raw-insn --start-address={start} --stop-address={end} {file}"
        ));
        listing
            .lines()
            .filter_map(|line| u64::from_str_radix(line.split_once(":\t")?.0.trim(), 16).ok())
            .collect()
    }

    fn load(&self, file: &str) -> Loaded {
        self.load_with(file, &[], None)
    }

    fn load_with(&self, file: &str, symbol_paths: &[&str], root: Option<&Path>) -> Loaded {
        let image = crate::search::open(&self.path(file)).unwrap();
        let module = Module { path: self.path(file).to_str().unwrap().into(), ..Module::default() };
        Loaded::new(module, image, symbol_paths.iter().map(|path| self.path(path)).collect(), root)
    }
}

impl Loaded {
    fn new(module: Module, image: Image, symbol_paths: Vec<PathBuf>, root: Option<&Path>) -> Loaded {
        let module = Module { build_id: image.build_id().to_vec(), ..module };
        let mut symbolizer = Symbolizer::new(symbol_paths);
        let outcome = symbolizer.add_module(&module, Some(Arc::new(image)), root);
        Loaded { symbolizer, outcome, symbols: Symbols::default() }
    }

    fn at(&mut self, address: u64) -> Seen {
        let added =
            self.symbolizer.describe(&[Location { module: 0, address, kind: LocationKind::Instruction }]);
        self.symbols.files.extend(added.files);
        self.symbols.functions.extend(added.functions);
        let [site] = &added.sites[..] else { panic!("one location gave {:?}", added.sites) };
        let functions = || site.frames.iter().map(|frame| &self.symbols.functions[frame.function as usize]);
        let path =
            |file: Option<u32>| file.map_or(String::new(), |id| self.symbols.files[id as usize].clone());
        Seen {
            start: functions().next().unwrap().address.unwrap(),
            names: functions().map(|function| function.name.clone()).collect(),
            lines: site.frames.iter().map(|frame| (path(frame.file), frame.line.unwrap_or(0))).collect(),
            declared: functions().map(|function| function.line.unwrap_or(0)).collect(),
            instruction: site.instruction.clone().unwrap_or_default(),
        }
    }

    /// Of the addresses that are on the source's hot line, the one with the most frames.
    #[track_caller]
    fn hot(&mut self, addresses: Range<u64>, source: &str) -> Seen {
        let hot = marked(source, "hot");
        let seen: Vec<_> = addresses.map(|address| self.at(address)).collect();
        let on_hot_line = seen.iter().filter(|seen| seen.lines.last() == Some(&hot));
        on_hot_line.max_by_key(|seen| seen.names.len()).unwrap_or_else(|| panic!("{seen:?}")).clone()
    }

    /// Holds a build of `inlined.c` to all that its source says.
    #[track_caller]
    fn assert_inlined_frames(&mut self, hidden: Range<u64>) {
        let seen = self.hot(hidden.clone(), "inlined.c");
        assert_eq!(seen.names, ["hidden", "middle", "inner"]);
        assert_eq!(seen.lines, ["calls middle", "calls inner", "hot"].map(|mark| marked("inlined.c", mark)));
        assert_eq!(seen.declared[0], marked("inlined.c", "hidden is declared").1);
        assert_eq!(seen.declared[2], marked("inlined.c", "inner is declared").1);
        assert_eq!((seen.start, &self.outcome.notices[..]), (hidden.start, &[][..]));
    }

    #[track_caller]
    fn notice(&self) -> &str {
        let [notice] = &self.outcome.notices[..] else { panic!("{:?}", self.outcome) };
        assert_eq!(notice.module, Some(0));
        &notice.text
    }
}
