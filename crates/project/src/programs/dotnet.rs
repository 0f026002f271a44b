use std::path::Path;

use super::{Program, files_under, relative, text_of, words};

const PROJECTS: [&str; 3] = ["csproj", "fsproj", "vbproj"];
const SOLUTIONS: [&str; 2] = ["sln", "slnx"];

pub fn is_in(folder: &Path) -> bool {
    files_under(folder, 0, &[])
        .iter()
        .any(|file| has_extension(file, &PROJECTS) || has_extension(file, &SOLUTIONS))
}

pub fn programs(folder: &Path, base: &Path) -> Vec<Program> {
    // Projects are often in src/NAME, with or without a solution.
    let files =
        files_under(folder, if is_in(folder) { 4 } else { 2 }, &["bin", "obj", "node_modules", "target"]);
    files
        .iter()
        .filter(|file| has_extension(file, &PROJECTS))
        .filter_map(|file| program(file, base))
        .collect()
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|extension| extensions.iter().any(|it| extension == *it))
}

/// `None` for a library.
fn program(file: &Path, base: &Path) -> Option<Program> {
    let (folder, text) = (file.parent()?, text_of(file)?);
    let shared = folder.ancestors().find_map(|folder| text_of(&folder.join("Directory.Build.props")));
    let project = roxmltree::Document::parse(&text).ok()?;
    let shared = shared.as_deref().and_then(|text| roxmltree::Document::parse(text).ok());
    let property = |name: &str| {
        let mut nodes = std::iter::once(&project).chain(&shared).flat_map(|document| document.descendants());
        Some(nodes.find(|node| node.has_tag_name(name))?.text()?.trim()).filter(|it| !it.contains('$'))
    };
    let sdk = project.root_element().attribute("Sdk").unwrap_or_default();
    let is_service = sdk.starts_with("Microsoft.NET.Sdk.Web");
    let is_program = match property("OutputType") {
        Some(kind) => kind.to_lowercase().ends_with("exe"),
        None => is_service || sdk.starts_with("Microsoft.NET.Sdk.Worker"),
    };
    is_program.then_some(())?;

    let name =
        property("AssemblyName").map(str::to_owned).or(Some(file.file_stem()?.display().to_string()))?;
    let frameworks = property("TargetFrameworks").unwrap_or_default().split(';').map(str::trim);
    let newest =
        frameworks.filter(|it| it.contains('.') && !it.contains('-')).max_by_key(|it| (it.len(), *it));
    // Naming the folder makes it right whatever else the project sets.
    let output = folder.join("bin/Release").join(newest.or(property("TargetFramework")).unwrap_or_default());
    let mut build =
        words(&["dotnet", "build", &relative(file, base), "-c", "Release", "-o", &relative(&output, base)]);
    build.extend(newest.into_iter().flat_map(|framework| words(&["-f", framework])));
    Some(Program {
        origin: if is_service { "ASP.NET service" } else { ".NET program" },
        path: output.join(format!("{name}.dll")),
        name,
        build: vec![build],
        content_root: is_service.then(|| folder.to_owned()),
    })
}
