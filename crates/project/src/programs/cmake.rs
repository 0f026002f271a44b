//! Reads `CMakeLists.txt` far enough for the usual `add_executable`. Asking CMake would configure the project.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Program, files_under, relative, text_of, words};

const DEEPEST: usize = 8;
const LONGEST_VALUE: usize = 4096;

struct Executable {
    target: String,
    /// In the build folder.
    path: PathBuf,
}

pub fn programs(folder: &Path, base: &Path) -> Vec<Program> {
    if !folder.join("CMakeLists.txt").exists() {
        return Vec::new();
    }
    let configured = build_folder(folder);
    let build_folder = configured.clone().unwrap_or_else(|| folder.join("build"));
    let mut executables = Vec::new();
    let variables = ["CMAKE_BINARY_DIR", "PROJECT_BINARY_DIR"].map(|name| (name.to_owned(), ".".to_owned()));
    read_list(folder, Path::new(""), variables.into(), &mut executables);

    let (source, binary) = (relative(folder, base), relative(&build_folder, base));
    let built = files_under(&build_folder, DEEPEST, &["CMakeFiles"]);
    let program = |Executable { target, path }| {
        let configure = words(&["cmake", "-S", &source, "-B", &binary, "-DCMAKE_BUILD_TYPE=RelWithDebInfo"]);
        let build = words(&["cmake", "--build", &binary, "--target", &target]);
        let expected = build_folder.join(&path);
        let found = built.iter().find(|file| !expected.is_file() && file.file_name() == path.file_name());
        Program {
            name: target,
            origin: "CMake program",
            path: found.cloned().unwrap_or(expected),
            build: if configured.is_some() { vec![build] } else { vec![configure, build] },
            content_root: None,
        }
    };
    executables.into_iter().map(program).collect()
}

/// One that is optimised and has source lines, if there is a choice.
fn build_folder(folder: &Path) -> Option<PathBuf> {
    let rank = |cache: &PathBuf| {
        let text = text_of(cache).unwrap_or_default();
        let has = |kind: &&str| text.contains(&format!("CMAKE_BUILD_TYPE:STRING={kind}"));
        ["RelWithDebInfo", "Release", ""].iter().position(has).unwrap_or(usize::MAX)
    };
    let caches =
        files_under(folder, 3, &["_deps"]).into_iter().filter(|file| file.ends_with("CMakeCache.txt"));
    Some(caches.min_by_key(rank)?.parent()?.to_owned())
}

fn read_list(
    root: &Path,
    within: &Path,
    mut variables: HashMap<String, String>,
    found: &mut Vec<Executable>,
) {
    let Some(text) = text_of(&root.join(within).join("CMakeLists.txt")) else { return };
    for (command, arguments) in commands(&text) {
        let arguments: Vec<_> = arguments.iter().map(|argument| expanded(argument, &variables)).collect();
        let Some((first, rest)) = arguments.split_first().filter(|(first, _)| !first.contains('$')) else {
            continue;
        };
        match (command.as_str(), rest.first().map(String::as_str)) {
            ("project", _) => {
                variables.entry("CMAKE_PROJECT_NAME".to_owned()).or_insert(first.clone());
                variables.insert("PROJECT_NAME".to_owned(), first.clone());
            }
            ("set", Some(value)) if value.len() <= LONGEST_VALUE => {
                _ = variables.insert(first.clone(), value.to_owned())
            }
            ("add_executable", Some("IMPORTED" | "ALIAS")) => {}
            ("add_executable", _) if found.iter().all(|it| it.target != *first) => {
                let place = ["CMAKE_RUNTIME_OUTPUT_DIRECTORY", "EXECUTABLE_OUTPUT_PATH"];
                let place = place.iter().find_map(|name| variables.get(*name)).filter(|it| !it.contains('$'));
                found.push(Executable {
                    target: first.clone(),
                    path: place.map_or(within, Path::new).join(first),
                });
            }
            ("set_target_properties", _) => {
                let name = rest.iter().skip_while(|word| *word != "OUTPUT_NAME").nth(1);
                if let Some((executable, name)) = found.iter_mut().find(|it| it.target == *first).zip(name) {
                    executable.path.set_file_name(name);
                }
            }
            ("add_subdirectory", _) if within.iter().count() < DEEPEST && !first.starts_with(['.', '/']) => {
                read_list(root, &within.join(first), variables.clone(), found);
            }
            _ => {}
        }
    }
}

/// Each command's name, in lower case, with its arguments.
fn commands(text: &str) -> Vec<(String, Vec<String>)> {
    let code =
        text.lines().map(|line| line.split('#').next().unwrap_or_default()).collect::<Vec<_>>().join("\n");
    let command = |call: &str| {
        let (before, arguments) = call.split_once('(')?;
        let arguments = arguments.split_whitespace().map(|word| word.trim_matches('"').to_owned());
        Some((before.split_whitespace().last()?.to_lowercase(), arguments.collect()))
    };
    code.split(')').filter_map(command).collect()
}

fn expanded(argument: &str, variables: &HashMap<String, String>) -> String {
    let mut parts = argument.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let known =
            part.split_once('}').and_then(|(name, rest)| Some(format!("{}{rest}", variables.get(name)?)));
        text + &known.unwrap_or_else(|| format!("${{{part}"))
    })
}
