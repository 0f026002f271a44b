"""Building C# with no project and no network."""

import functools
import json
import re
import subprocess
from pathlib import Path


@functools.cache
def root() -> Path:
    script = Path(__file__).resolve().parent.parent / "scripts/dotnet-root"
    return Path(subprocess.run([script], check=True, stdout=subprocess.PIPE, text=True).stdout.strip())


def host() -> str:
    return str(root() / "dotnet")


def newest(folder: str) -> Path:
    return max((root() / folder).iterdir(), key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])


def compiler() -> list[str]:
    """The command for the SDK's C# compiler, with the options that stand in for a project."""
    references = [f"-r:{file}" for file in sorted(newest("packs/Microsoft.NETCore.App.Ref").glob("ref/*/*.dll"))]
    options = ["-nologo", "-noconfig", "-nostdlib", "-o+", "-unsafe", "-debug:portable"]
    return [host(), str(newest("sdk") / "Roslyn/bincore/csc.dll"), *options, *references]


def compile(name: str, source: Path) -> None:
    """Builds NAME.dll in the working folder."""
    subprocess.run([*compiler(), f"-out:{name}.dll", source], check=True)
    major = newest("packs/Microsoft.NETCore.App.Ref").name.split(".")[0]
    framework = {"name": "Microsoft.NETCore.App", "version": f"{major}.0.0"}
    Path(f"{name}.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))
