"""Find the compilers, and build the commands that turn generated sources into one library."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roqsim.errors import InputError

GENERATORS = (  # Slowest first, which packs parallel jobs best.
    "rosidl_typesupport_fastrtps_c",
    "rosidl_generator_py",
    "rosidl_generator_c",
    "rosidl_typesupport_introspection_c",
    "rosidl_typesupport_c",
)

_RUNTIME_LIBRARIES = (
    "fastcdr",
    "rcutils",
    "rosidl_runtime_c",
    "rosidl_typesupport_c",
    "rosidl_typesupport_fastrtps_c",
    "rosidl_typesupport_fastrtps_cpp",
    "rosidl_typesupport_introspection_c",
)
_FILE_SCOPE_STATIC = re.compile(r"^static [\w :*]*?(\w+)(?:\[\w*\])? =", re.MULTILINE)


def library_name(package: str) -> str:
    """The Python extension module, which holds the code of every generator."""
    return f"{package}_s__rosidl_typesupport_c.so"


def library_alias(package: str, generator: str) -> str:
    """The name under which ROS looks for one generator's code."""
    return f"lib{package}__{generator}.so"


@dataclass(frozen=True)
class Toolchain:
    """Commands that build against the ROS wheels of this interpreter, run in the work directory."""

    c: Sequence[str]
    cxx: Sequence[str]
    includes: Sequence[Path]

    @classmethod
    def find(cls) -> "Toolchain":
        """Honours `CC` and `CXX`. Raises `InputError` naming what to install."""
        import numpy

        c = _compiler("CC", "C", ("cc", "gcc", "clang"))
        cxx = _compiler("CXX", "C++", ("c++", "g++", "clang++"))
        python = Path(sysconfig.get_path("include"))
        if not (python / "Python.h").is_file():
            raise InputError(
                f"The Python headers are missing: there is no Python.h in {python}. Install them, "
                f"for example with `sudo apt install python{sysconfig.get_python_version()}-dev`."
            )
        ros = Path(sys.prefix, "include")
        # Most packages nest their headers as include/<package>/<package>.
        nested = sorted(path for path in ros.iterdir() if (path / path.name).is_dir())
        return cls(c, cxx, [*nested, ros, python, Path(numpy.get_include())])

    def compile(self, work: Path, generator: str) -> list[str]:
        """Write one source that includes all of a generator's, so that headers are read once."""
        sources = sorted(p for p in (work / generator).rglob("*") if p.suffix in (".c", ".cpp"))
        unit = work / f"{generator}{sources[0].suffix}"
        unit.write_text(_unity_source(work, sources))
        compiler = [*self.c, "-std=gnu11"] if unit.suffix == ".c" else [*self.cxx, "-std=gnu++17"]
        includes = [f"-I{path}" for path in (*GENERATORS, *self.includes)]
        # The code only forwards to optimised libraries, so optimising it buys little.
        flags = ["-O0", "-DNDEBUG", "-fPIC", "-pipe", "-w"]
        return [*compiler, *flags, *includes, "-c", unit.name, "-o", f"{generator}.o"]

    def link(self, package: str, dependencies: Sequence[str]) -> list[list[str]]:
        """Commands to run in order; the last writes `library_name(package)`.

        ROS opens type supports by alias through `LD_LIBRARY_PATH`, which the wheels shuffle at
        start-up, and another layout's code under the same alias would corrupt memory. So the
        library depends on its own aliases, found beside it: once it is imported, the loader
        answers those names with it and searches no path. Empty stubs record the dependencies.
        """
        aliases = [library_alias(package, generator) for generator in GENERATORS]
        stubs = [
            [*self.c, "-shared", "-x", "c", os.devnull, f"-Wl,-soname,{alias}", "-o", alias]
            for alias in aliases
        ]
        libraries = [f"{name}__{generator}" for name in dependencies for generator in GENERATORS]
        link = [
            *self.cxx,
            "-shared",
            *(f"{generator}.o" for generator in GENERATORS),
            "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN",
            *aliases,
            f"-L{Path(sys.prefix, 'lib')}",
            *(f"-l{library}" for library in (*libraries, *_RUNTIME_LIBRARIES)),
            *("-o", library_name(package)),
        ]
        return [*stubs, link]


def _compiler(variable: str, language: str, defaults: Sequence[str]) -> list[str]:
    if chosen := shlex.split(os.environ.get(variable, "")):
        if path := shutil.which(chosen[0]):
            return [os.path.abspath(path), *chosen[1:]]
        raise InputError(
            f"{variable} names {chosen[0]!r}, which is not a program. "
            f"Set {variable} to a {language} compiler, or unset it."
        )
    for name in defaults:
        if path := shutil.which(name):
            return [os.path.abspath(path)]
    raise InputError(
        f"No {language} compiler found (tried {', '.join(defaults)}). Install one, for example "
        f"with `sudo apt install build-essential`, or set {variable}."
    )


def _unity_source(work: Path, sources: Sequence[Path]) -> str:
    """Include every source, renaming the static variables that more than one of them defines."""
    statics = [set(_FILE_SCOPE_STATIC.findall(source.read_text())) for source in sources]
    uses = Counter(name for names in statics for name in names)
    lines = []
    for index, (source, names) in enumerate(zip(sources, statics, strict=True)):
        clashes = sorted(name for name in names if uses[name] > 1)
        lines += [f"#define {name} {name}_{index}" for name in clashes]
        lines.append(f'#include "{source.relative_to(work)}"')
        lines += [f"#undef {name}" for name in clashes]
    return "\n".join(lines) + "\n"
