"""Interpreters, compilers, compressors and other tools, each with some seconds of work at most."""

import random
import shutil
import subprocess
from pathlib import Path

import dotnet
from case import Case

ROOT = Path(__file__).resolve().parent.parent
FILES = {
    "small.c": "int main(void) { return 0; }",
    "Makefile": "all: a b c d\na b c d: ; @gcc -O1 -c -o $@.o small.c\n.PHONY: a b c d",
    "sum.tcl": "proc f {n} { expr {$n < 2 ? $n : [f [expr {$n-1}]] + [f [expr {$n-2}]]} }; puts [f 22]; catch {error x} e; puts $e",
    "sum.cmake": 'foreach(i RANGE 3000)\nstring(SHA1 h "${h}${i}")\nendforeach()\nmessage(STATUS ${h})',
    "pi.bc": "scale=600; 4*a(1)",
    "sum.y": "%token N\n%left '+'\n%left '*'\n%%\ne: e '+' e | e '*' e | '(' e ')' | N;",
    "graph.dot": "digraph { " + " ".join(f"n{i} -> n{i * 7 % 60}; n{i} -> n{(i + 1) % 60};" for i in range(60)) + " }",
    "list.xml": "<list>" + "".join(f'<item n="{i}">{i * i}</item>' for i in range(30_000)) + "</list>",
    "Sum.java": "class Sum { public static void main(String[] a) { System.out.println("
    "java.util.stream.LongStream.range(0, 50_000_000).parallel().map(x -> x * x % 7).sum()); } }",
    "sum.go": "package main\nfunc main(){println( 1+2 )}",
    "Sum.cs": "using System.Linq; class Sum { static int Main() => Enumerable.Range(0, 9).Where(x => x % 2 == 0).Sum(); }",
    "Sum.vb": "Module Sum\nSub Main()\nSystem.Console.WriteLine(1)\nEnd Sub\nEnd Module",
}
PYTHON = """
import concurrent.futures, hashlib, json, os, subprocess
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(hashlib.sha1("".join(pool.map(lambda n: json.dumps(list(range(n))), range(900))).encode()).hexdigest(), flush=True)
print(os.waitpid(os.fork() or os._exit(3), 0)[1], subprocess.check_output(["echo", "child"]))
"""
LUA = """
local n = 0
for i in coroutine.wrap(function() for i = 1, 200000 do coroutine.yield(i) end end) do n = n + #select(2, pcall(error, "e" .. i)) end
print(n)
"""
SQL = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 90000) select count(distinct i * i % 977) from n"
RUBY = "f = Fiber.new { 50_000.times { |i| Fiber.yield i } }; p 50_000.times.sum { f.resume }, 4.times.map { |i| Thread.new { (1..99_999).sum { _1 * i } } }.map(&:value)"
PERL = 'my %h; $h{$_ % 997} .= $_ for 1..300000; eval { die "x\\n" }; print length(join "", values %h), $@'
PHP = '$a = []; for ($i = 0; $i < 300000; $i++) $a[] = md5($i); sort($a); echo $a[9], "\\n";'
NODE = "let n = 0; for (let i = 0; i < 2e5; i++) n += JSON.stringify({ i }).length; setTimeout(() => console.log(n), 20)"


def write_inputs() -> None:
    for name, text in FILES.items():
        Path(name).write_text(text + "\n")
    for source in ["recording/stacks.c", "recording/spin.h", "rewriting/exceptions.cpp", "memory/words.rs"]:
        shutil.copy(ROOT / "tests/programs" / source, ".")
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshr", k=chance.randint(2, 9))) for _ in range(3000)]
    Path("text").write_text("".join(" ".join(chance.choices(words, k=9)) + "\n" for _ in range(40_000)))


def rust_compiler() -> str:
    """A copy, since the user who runs it may have no way into the toolchain's folder."""
    toolchain = Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip())
    for part in ["bin", "lib"]:
        shutil.copytree(toolchain / part, f"rust/{part}")
    return "rust/bin/rustc"


def quick() -> list[Case]:
    return [
        Case("CPython", "C", ["python3", "-c", PYTHON]),
        Case("Lua", "C", ["lua5.4", "-e", LUA]),
        Case("SQLite", "C", ["sqlite3", ":memory:", SQL], ["--module=libsqlite3"]),
        Case("xz", "C", ["xz", "-T2", "-0", "--block-size=300k", "-c", "text"], ["--module=liblzma"]),
        Case("zstd", "C", ["zstd", "-T2", "-9", "-c", "text"]),
        Case("sort", "C", ["sort", "--parallel=2", "text"]),
        Case("Git", "C", ["git", "diff", "--no-index", "--word-diff", "stacks.c", "exceptions.cpp"], status=1),
    ]


def others() -> list[Case]:
    host, compiler = dotnet.host(), dotnet.compiler()
    references = [option for option in compiler if option.startswith("-r:")]
    basic = [host, compiler[1].replace("csc.dll", "vbc.dll"), "-nologo", "-noconfig", "-nostdlib", "-vbruntime*", "-define:_MYTYPE=\"Empty\"", *references]
    conda_python = subprocess.check_output([ROOT / "scripts/conda-tool", "python=3.13", "bin/python3.13"], text=True).strip()
    return [
        Case("CPython 3.13, from conda-forge", "C", [f"{conda_python}/python3.13", "-c", PYTHON]),
        Case("Perl", "C", ["perl", "-e", PERL]),
        Case("Ruby", "C", ["ruby", "-e", RUBY], ["--module=libruby*"]),
        Case("PHP", "C", ["php", "-r", PHP]),
        Case("Tcl", "C", ["tclsh", "sum.tcl"], ["--module=libtcl*"]),
        Case("LuaJIT", "C", ["luajit", "-e", LUA]),
        Case("Node.js", "C++", ["node", "-e", NODE]),
        Case("Java", "C++", ["java", "Sum.java"]),
        Case("gawk", "C", ["gawk", "{ for (i = 1; i <= NF; i++) n[$i]++ } END { print length(n) }", "text"]),
        Case("bc", "C", ["bc", "-lq", "pi.bc"]),
        Case("jq", "C", ["jq", "-Rn", "[inputs | length] | add", "text"], ["--module=libjq"]),
        Case("GCC", "C++", ["g++", "-std=c++14", "-O2", "-S", "-o", "-", "exceptions.cpp"]),
        Case("Clang", "C++", ["clang", "-O2", "-S", "-o", "-", "stacks.c"]),
        Case("rustc", "Rust", [rust_compiler(), "-O", "--edition=2021", "--emit=asm", "words.rs"], product="words.s"),
        Case("The C# compiler", "C#", [*compiler, "-deterministic", "-out:Sum.dll", "Sum.cs"], product="Sum.dll"),
        Case("The Visual Basic compiler", ".NET", [*basic, "-deterministic", "-out:Sum.exe", "Sum.vb"], product="Sum.exe"),
        Case("gofmt", "Go", ["gofmt", "sum.go"]),
        Case("Bison", "C", ["bison", "-o", "sum.tab.c", "sum.y"], product="sum.tab.c"),
        Case("make", "C", ["make", "-j2"], product="d.o", probes=["--program=cc1"]),
        Case("CMake", "C++", ["cmake", "-P", "sum.cmake"], ["--program=cmake"]),
        Case("GDB", "C++", ["gdb", "-nx", "-batch", "-ex", "print nothing", "-ex", "print 6 * 7"]),
        Case("objdump", "C", ["objdump", "-d", "/usr/bin/sort"], ["--module=libopcodes*", "--module=libbfd*"]),
        Case("gzip", "C", ["gzip", "-nc", "text"]),
        Case("pigz", "C", ["pigz", "-nc", "-p3", "text"], ["--module=libz"]),
        Case("bzip2", "C", ["bzip2", "-c", "text"], ["--module=libbz2"]),
        Case("Brotli", "C", ["brotli", "-6c", "text"]),
        Case("LZ4", "C", ["lz4", "-9c", "text"]),
        Case("OpenSSL", "C", ["openssl", "enc", "-aes-256-ctr", "-pbkdf2", "-nosalt", "-k", "word", "-in", "text"], ["--module=libcrypto"]),
        Case("Graphviz", "C", ["dot", "-Tplain", "graph.dot"], ["--module=libgvc", "--module=libcgraph"]),
        Case("ImageMagick", "C", ["convert", "rose:", "-resize", "900%", "-blur", "0x3", "ppm:-"], ["--module=libMagickCore*"]),
        Case("xmllint", "C", ["xmllint", "--xpath", "sum(//item[@n mod 7 = 0])", "list.xml"], ["--module=libxml2"]),
        Case("ripgrep", "Rust", ["rg", "-c", r"(\w+)a\s+e\w{3}", "text"]),
        Case("fd", "Rust", ["fdfind", "--max-results=1", r"^sum\.tcl$"]),
    ]
